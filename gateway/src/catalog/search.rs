//! `enact search`: the commands for a task, in an answer that is small enough to read whole.

use std::sync::Arc;

use enact_contract::envelope::{Answer, Next};
use enact_contract::search::Index;
use enact_contract::text::shorten;
use enact_contract::usage::Usage;
use enact_contract::{Result, builtins};
use serde::Serialize;

use super::Catalog;
use crate::policy::Caller;
use crate::store::sql;

const MOST_FOUND: usize = 8;
/// With the envelope, it stays under 2 KB.
const MOST_BYTES: usize = 1450;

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

/// What else may tell that a command is the one: its requests, the start of its description, its arguments.
pub fn about(usage: &Usage) -> String {
    let args = usage.args.iter().filter(|arg| !arg.positional).take(12).map(|arg| arg.flag.clone());
    let description = Some(shorten(&usage.description, 200));
    usage.requests.iter().take(3).cloned().chain(description).chain(args).collect::<Vec<_>>().join(" ")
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
        let brief = |found: &Found| Found {
            summary: shorten(&found.summary, 90),
            args: shorten(found.args.trim(), 90),
            ..found.clone()
        };
        let mut found: Vec<Found> = searchable
            .index
            .search(query, if caller.grant().is_some() { searchable.commands.len() } else { MOST_FOUND })
            .into_iter()
            .map(|index| &searchable.commands[index])
            .filter(|found| caller.grant().is_none_or(|grant| grant.covers(&found.command)))
            .take(MOST_FOUND)
            .map(brief)
            .collect();
        while found.len() > 1 && Answer::list(&found).data.as_str().len() > MOST_BYTES {
            found.pop();
        }
        let next = match found.first() {
            Some(best) => Next::new(best.command.split(' ').chain(["--help"]), "Shows its arguments."),
            None => Next::new(["plugin", "list"], "Try other words, or see whether a plugin is missing."),
        };
        Ok(Answer::list(&found).then(next))
    }
}
