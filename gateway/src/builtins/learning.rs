//! Traces, notes and proposals.

use enact_contract::builtins::Builtin;
use enact_contract::builtins::declare::{required, subject, text, words};
use enact_contract::envelope::Answer;
use enact_contract::risk::Risk;

use super::Command;

pub const TRACE_LIST: Command = Command {
    builtin: Builtin::new("trace list", "List the commands that were run, newest first", |usage| {
        usage
            .arg(text("skill", "Only this plugin or skill"))
            .arg(text("user", "Only this user's"))
            .arg(text("error", "Only this error code; `any` for every failure"))
            .arg(text("conversation", "Only this conversation"))
            .arg(text("since", "No older than this, such as 2h"))
            .arg(text("until", "No newer than this, such as 30m"))
            .list(&["at", "command", "outcome", "user", "ms", "host", "id"])
            .example("enact trace list --error any --since 1h")
    })
    .safe_for_agents(),
    run: |with, invocation, _| Box::pin(with.learning.list_traces(invocation)),
};

pub const TRACE_SHOW: Command = Command {
    builtin: Builtin::new("trace show", "Show one command: what went wrong where, and where its time went", |usage| {
        usage.arg(subject(text("id", "The trace's id, from meta.trace")))
    })
    .safe_for_agents(),
    run: |with, invocation, _| {
        Box::pin(async move {
            Ok(Answer::new(&with.learning.show_trace(invocation.caller, &invocation.given("id")).await?))
        })
    },
};

pub const NOTE_LIST: Command = Command {
    builtin: Builtin::new("note list", "List your notes", |usage| {
        usage.list(&["id", "command", "error", "problem", "fix"])
    })
    .safe_for_agents(),
    run: |with, invocation, _| Box::pin(with.learning.list_notes(invocation)),
};

pub const NOTE_REMOVE: Command = Command {
    builtin: Builtin::new("note remove", "Remove one of your notes", |usage| {
        usage.writes(Risk::Low).arg(subject(text("id", "The note")))
    })
    .safe_for_agents(),
    run: |with, invocation, _| Box::pin(with.learning.remove_note(invocation)),
};

pub const NOTE_SEARCH: Command = Command {
    builtin: Builtin::new(
        "note search",
        "Search your notes, and the lessons that maintainers have approved",
        |usage| usage.arg(required(words("words", "What it is about"))).columns(&["from", "command", "error", "text"]),
    )
    .safe_for_agents(),
    run: |with, invocation, _| Box::pin(with.learning.search_notes(invocation)),
};

pub const PROPOSAL_LIST: Command = Command {
    builtin: Builtin::new("proposal list", "List the lessons that notes propose for your plugins", |usage| {
        usage
            .arg(text("id", "Only this one"))
            .columns(&["id", "state", "command", "error", "url"])
            .about("A person reads and approves one at its url.")
    })
    .safe_for_agents(),
    run: |with, invocation, _| Box::pin(with.learning.list_proposals(invocation)),
};
