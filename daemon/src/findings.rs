//! What the checks of skills and plugins share.

use enact_authoring::check::{self, Commands, Finding};
use enact_contract::Layer;
use enact_contract::envelope::Answer;
use enact_contract::text::visible;
use enact_gateway::api::{Request, Response};

use crate::host::Host;
use crate::views::{Emphasis, Style};

/// How many findings a person is shown.
const SHOWN: usize = 40;

pub fn listed(findings: &[Finding], style: &Style) -> String {
    let line = |finding: &Finding| {
        let label = if finding.is_warning {
            style.paint(Emphasis::Attention, "warning")
        } else {
            style.paint(Emphasis::Bad, finding.check)
        };
        format!("  {label}  {}\n", visible(&finding.to_string()))
    };
    let more =
        (findings.len() > SHOWN).then(|| format!("  and {} more; --json lists them all\n", findings.len() - SHOWN));
    findings.iter().take(SHOWN).map(line).chain(more).collect()
}

/// Fails the answer if any of the findings is a fault.
pub fn judged<'a>(mut answer: Answer, what: &str, findings: impl IntoIterator<Item = &'a Finding>) -> Answer {
    answer.error = check::refusal(what, findings).map(|error| error.in_layer(Layer::Cli));
    answer
}

/// The commands that the user's gateway has, of these plugins. Without a gateway it is none, so that tests run offline.
pub async fn commands_of(host: &Host, plugins: impl IntoIterator<Item = String>) -> Commands {
    let mut commands = Commands::new();
    for name in plugins {
        if let Ok(Response::Usages(usages)) = host.ask(Request::Usages { words: vec![name.clone()] }).await {
            commands.insert(name, usages);
        }
    }
    commands
}
