//! `enact search`: the commands for a task, in an answer that is small enough to read whole.

use std::sync::Arc;

use enact_contract::envelope::{Answer, Next};
use enact_contract::search::Index;
pub use enact_contract::search::about;
use enact_contract::text::shorten;
use enact_contract::{Result, builtins};
use serde::Serialize;

use super::Catalog;
use crate::policy::Caller;
use crate::store::sql;

const MOST_FOUND: usize = 8;
const MOST_GROUPS: usize = 3;
/// For the commands and the suggestions. With the rest of the envelope, it stays under 2 KB.
const MOST_BYTES: usize = 1750;
/// How long a summary or a list of arguments may be. Each is tried in turn, until the answer fits.
const TEXT_LENGTHS: [usize; 3] = [90, 60, 40];

pub struct Searchable {
    index: Index,
    commands: Vec<Found>,
}

#[derive(Clone, Serialize)]
struct Found {
    command: String,
    summary: String,
    risk: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    args: String,
}

impl Found {
    fn shortened(&self, length: usize) -> Found {
        Found { summary: shorten(&self.summary, length), args: shorten(self.args.trim(), length), ..self.clone() }
    }

    /// Its name without the last word. Enact's own commands have no group that `describe` shows.
    fn group(&self) -> Option<&str> {
        let (group, _) = self.command.rsplit_once(' ')?;
        let is_built_in = builtins::all().iter().any(|builtin| builtin.name == self.command);
        (!is_built_in).then_some(group)
    }
}

impl Catalog {
    async fn load_searchable(&self) -> Result<Arc<Searchable>> {
        let text = "SELECT plugins.name || ' ' || commands.name, summary, risk, needs, about FROM plugins
                    JOIN commands ON commands.package = plugins.package WHERE hidden = 0 ORDER BY plugins.name, position";
        let mut commands = Vec::new();
        for row in self.store.rows(sql!(text)).await? {
            commands.push((
                Found { command: row.get(0)?, summary: row.get(1)?, risk: row.get(2)?, args: row.get(3)? },
                row.text(4)?,
            ));
        }
        let own = builtins::all().iter().map(|builtin| builtin.usage());
        commands.extend(own.map(|usage| {
            (
                Found {
                    command: usage.name.clone(),
                    summary: usage.summary.clone(),
                    risk: usage.risk.to_string(),
                    args: usage.needs(),
                },
                about(&usage),
            )
        }));
        let index = Index::new(commands.iter().map(|(found, about)| [found.command.as_str(), &found.summary, about]));
        Ok(Arc::new(Searchable { index, commands: commands.into_iter().map(|(found, _)| found).collect() }))
    }

    pub(crate) async fn search(&self, caller: &Caller, query: &str) -> Result<Answer> {
        let searchable = self.cache.known().searchable.or_load((), self.load_searchable()).await?;
        let is_allowed = |at: usize| caller.grant().is_none_or(|grant| grant.covers(&searchable.commands[at].command));
        let ranking = searchable.index.search(query, MOST_FOUND, is_allowed);
        let found: Vec<&Found> = ranking.commands.iter().map(|at| &searchable.commands[*at]).collect();

        let next = suggestions(&found, ranking.is_sure);
        let next_bytes = serde_json::to_string(&next).map_or(0, |text| text.len());
        let mut answer = list_within(&found, MOST_BYTES.saturating_sub(next_bytes));
        answer.meta.next = next;
        Ok(answer)
    }
}

fn suggestions(found: &[&Found], is_sure: bool) -> Vec<Next> {
    let Some(best) = found.first() else {
        return vec![Next::new(["plugin", "list"], "Try other words, or see whether a plugin is missing.")];
    };
    let mut next = vec![Next::new(best.command.split(' ').chain(["--help"]), "Shows its arguments.")];
    if is_sure {
        return next;
    }
    for group in found.iter().filter_map(|found| found.group()) {
        let browse = Next::new(["describe"].into_iter().chain(group.split(' ')), "If none fits, look here.");
        if next.len() <= MOST_GROUPS && !next.contains(&browse) {
            next.push(browse);
        }
    }
    next
}

/// Texts are cut before any command is left out, since the last one may be the right one.
fn list_within(found: &[&Found], bytes: usize) -> Answer {
    let fits = |items: &Vec<Found>| Answer::list(items).data.as_str().len() <= bytes;
    let mut items = Vec::new();
    for length in TEXT_LENGTHS {
        items = found.iter().map(|found| found.shortened(length)).collect();
        if fits(&items) {
            break;
        }
    }
    while items.len() > 1 && !fits(&items) {
        items.pop();
    }
    Answer::list(&items)
}
