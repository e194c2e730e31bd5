//! Verbs and things that are harmless together, though either may be harmful in other company.

use super::Meaning::*;
use super::Table;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Act {
    /// Calls off a change that has not landed.
    CallOff,
    /// Answers an invitation that someone else chose to send.
    Answer,
    /// Asks a question, or asks for what someone else has to grant.
    Ask,
    /// Runs something that only looks.
    Look,
    /// Empties what fills itself again.
    Empty,
    /// Puts a small setting back to its default.
    Reset,
    /// Brings back what was deleted. Restoring a database or a version overwrites the present.
    Undelete,
    /// Takes a notice off one's own list.
    Dismiss,
    /// Keeps someone off one's own pages, or lets them back.
    Block,
    /// Says something in a chat.
    Say,
}

pub const TABLE: Table = &[
    (VerbOf(Act::CallOff), "abort cancel 取消"),
    (ThingOf(Act::CallOff), "deploy deployment merge migration rollout upgrade"),
    (VerbOf(Act::Answer), "accept decline reject"),
    (ThingOf(Act::Answer), "invitation invite"),
    (VerbOf(Act::Ask), "create request"),
    (ThingOf(Act::Ask), "access-request access-review token-review"),
    (VerbOf(Act::Look), "execute re-run rerun run trigger"),
    (ThingOf(Act::Look), "analysis check lint search validation"),
    (VerbOf(Act::Empty), "clear flush invalidate purge reset 清除 清空 清理"),
    (ThingOf(Act::Empty), "build-cache cache 缓存"),
    (VerbOf(Act::Reset), "clear reset"),
    (ThingOf(Act::Reset), "column estimate preference spent-time time-estimate"),
    (VerbOf(Act::Undelete), "restore"),
    (ThingOf(Act::Undelete), "card comment contact folder issue message package task ticket"),
    (VerbOf(Act::Dismiss), "clear dismiss mark"),
    (ThingOf(Act::Dismiss), "notification todo"),
    (VerbOf(Act::Block), "block unblock"),
    (ThingOf(Act::Block), "block"),
    (VerbOf(Act::Say), "share"),
    (ThingOf(Act::Say), "message"),
];
