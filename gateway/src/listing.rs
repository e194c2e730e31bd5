//! A page of one of Enact's own lists.

use enact_contract::Result;
use enact_contract::call::{Call, DEFAULT_ITEMS};
use enact_contract::envelope::Answer;
use enact_contract::usage::Usage;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::vault::Vault;

pub struct Listing<'a> {
    vault: &'a Vault,
    call: &'a Call,
    usage: &'a Usage,
    /// What the list is of. A cursor is good for the same list alone.
    context: String,
}

impl<'a> Listing<'a> {
    pub fn new(vault: &'a Vault, call: &'a Call, usage: &'a Usage, subject: String) -> Self {
        Listing { vault, call, usage, context: format!("{} {subject}", usage.name) }
    }

    pub fn limit(&self) -> u32 {
        self.call.limit.unwrap_or(DEFAULT_ITEMS)
    }

    /// One more than is shown, to learn whether the list goes on.
    pub fn fetch_count(&self) -> i64 {
        i64::from(self.limit()) + 1
    }

    pub fn position<P: DeserializeOwned>(&self) -> Result<Option<P>> {
        let foreign = || {
            enact_contract::Error::invalid("--cursor did not come from this list")
                .hint("give it unchanged, with the same command and arguments")
        };
        self.call
            .cursor
            .as_ref()
            .map(|cursor| self.vault.unseal_text(&self.context, cursor).ok_or_else(foreign))
            .transpose()
    }

    /// Each item comes with the position from which the list resumes after it.
    pub fn answer<P: Serialize, T: Serialize>(&self, mut items: Vec<(P, T)>) -> Answer {
        let goes_on = items.len() > self.limit() as usize;
        items.truncate(self.limit() as usize);
        let answer = Answer::list(&items.iter().map(|(_, item)| item).collect::<Vec<_>>());
        match items.last().filter(|_| goes_on) {
            Some((position, _)) => self.continued(answer, position),
            None => answer,
        }
    }

    /// Marks the answer as stopping before `position`.
    pub fn continued(&self, mut answer: Answer, position: &impl Serialize) -> Answer {
        let cursor = self.vault.seal_text(&self.context, position);
        let why = "The list goes on, so what is not here may still exist. Get more only if you need it.";
        // The file that takes this page cannot take the next one too.
        let call = Call { output: None, ..self.call.clone() };
        answer.meta.next.extend(call.again(self.usage, &["--cursor", &cursor], why));
        answer.meta.incomplete = true;
        answer.meta.cursor = Some(cursor);
        answer
    }
}
