//! The vocabulary, with no logic and no product's name.
//!
//! Write a word in the singular and in lower case. A pair such as `ssh-key` also matches `sshKey` and "SSH keys", and
//! hides the meanings of its two words. A word may be in several tables.

mod acts;
mod arguments;
mod grammar;
mod secrets;
mod things;
mod verbs;

use self::acts::Act;
use super::Harm;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    /// A verb that is harmful whatever it acts on: purge, grant, pay.
    Harms(Harm),
    /// A verb that is harmful unless it acts on something trivial.
    Removes,
    /// A verb that changes nothing.
    Asks,
    /// A verb that edits what is there.
    Updates,
    /// A verb that ends or holds some work.
    Halts,
    /// A verb that takes back something trivial: unstar, unfollow.
    TakesBack,
    /// A verb that may take a thing off a `Listing` and leave it whole: remove, but not delete.
    TakesOff,
    /// A verb that makes a new thing: create.
    Creates,
    /// A verb that puts someone in a group: add.
    Joins,
    /// A verb that overwrites the present, unless it takes something out of the `Bin`.
    Restores,
    /// Any other verb that changes something.
    Changes,
    /// A verb that, on a GET, usually only works something out: generate.
    Computes,
    /// A verb that a path may use as a noun: release, merge.
    AlsoNoun,
    /// A verb that is harmless on a `ThingOf` the same act: "cancel", on a deployment.
    VerbOf(Act),
    ThingOf(Act),

    /// Any write to it, or to a part of it, is harmful: a permission, a webhook.
    Guarded(Harm),
    /// A write to the thing itself is harmful: a key, a member.
    Sensitive(Harm),
    /// Making, starting or ending one is harmful, and editing one is not: a payment, a server.
    Costly(Harm),
    /// Harmful only if something says more of it: an order, a reset.
    Vague,
    /// An argument that shows that money moves: amount.
    Money,
    /// Starting one runs code, and stopping one is harmless: a build.
    Job,
    /// Harmless to write, whatever it belongs to: a comment.
    Minor,
    /// Harmless to write even on what is guarded: a description.
    Caption,
    /// Its name may be a pattern or a reference that decides what it does: a policy.
    ActsByName,
    /// Harmless even to remove: a star.
    Trivial,
    /// Harmless to delete as a whole, though one that has a name may be a server: a cache.
    Cache,
    /// Where deleted things wait.
    Bin,
    /// Trivial when it is on an `Item`: a label.
    Mark,
    /// A piece of work or talk: an issue, a card.
    Item,
    /// Trivial when it is on what is `Tagged`. A repository's own tag is not.
    Tag,
    /// Wears tags that are kept elsewhere: a contact, a video.
    Tagged,
    /// Only points at its entries, and gives them no access: a playlist.
    Listing,
    /// Keeps records of equipment, and runs none of it.
    Inventory,
    /// Only a record when it is in an `Inventory`: a server.
    Equipment,
    /// Where no money is real: test mode.
    Rehearsal,
    /// One who may be put in a `Group`.
    Person,
    /// Gives access to whoever is in it: a team.
    Group,
    /// What a `Group` is given access to, by being given it: a repository.
    Shared,
    /// Takes its weight from the word before it, as in "visibility settings".
    Setting,
    /// A pair that is listed only to hide the meanings of its words: a "device role" grants nothing.
    Neutral,

    /// Whoever reads it has a secret: a password.
    Secret,
    /// A secret only if the summary says so: a key.
    MaybeSecret,
    /// The secret itself: its value.
    Contents,
    /// Says that the answer only describes a secret: metadata.
    AboutSecret,
    /// Its secrets can be written but not read back.
    KeepsSecrets,
    /// Asks for what is otherwise hidden: reveal.
    Reveals,
    /// Asks for a thing itself, where "list" may give only names.
    Fetches,
    /// Asks for many, and so probably for names.
    Lists,
    /// Its `token` endpoint hands one out.
    IssuesTokens,
    /// Often holds a secret, and is listed with its value: a variable.
    Variable,
    /// Its variables configure code that runs: a project.
    HasVariables,
    /// Its `Person` may be shown it again in a list.
    Token,

    /// An argument that is harmful whenever it is given: a password.
    HarmfulArgument(Harm),
    /// A `HarmfulArgument` that takes nothing from anyone when the thing is new: an owner, a password.
    HandsOver,
    /// An argument that is harmful when it is on: force.
    HarmfulSwitch(Harm),
    /// An argument that is harmful when it is off: private.
    Safeguard,
    /// Turns a switch's name round: skip.
    Negates,
    /// An argument's choice that is harmful: public.
    HarmfulValue(Harm),
    /// An argument that says what to do: action.
    ChoosesAction,
    /// An argument that says who may see: visibility.
    ChoosesAudience,
    /// An argument that says what a thing becomes: status.
    ChoosesState,

    /// Says nothing, and is dropped.
    Filler,
    /// Ends a phrase's object.
    Preposition,
    /// Adds nothing to the noun before it, as in "a Refund object".
    Suffix,
    /// May be followed by another verb.
    Conjunction,
}

impl Meaning {
    pub fn is_verb(&self) -> bool {
        use Meaning::{Asks, Changes, Halts, Harms, Removes, TakesBack, Updates};
        matches!(self, Harms(_) | Removes | Asks | Updates | Halts | TakesBack | Changes)
    }
}

/// Each meaning, with its words between spaces.
type Table = &'static [(Meaning, &'static str)];

pub fn all() -> impl Iterator<Item = (Meaning, &'static str)> {
    let tables = [verbs::TABLE, things::TABLE, acts::TABLE, secrets::TABLE, arguments::TABLE, grammar::TABLE];
    tables.into_iter().flatten().copied()
}
