//! What follows on this machine from a command that changes the plugins: their scripts, and the user's skills.

use enact_contract::call::Call;
use enact_contract::envelope::Answer;
use enact_contract::manifest::Package;

use crate::host::Host;
use crate::{scripts, skills};

pub enum CatalogChange {
    /// The user has put this package in themselves, which is the explicit command that its scripts need.
    Added(Package),
    Removed(String),
}

impl CatalogChange {
    pub fn of(call: &Call) -> Option<Self> {
        match call.command.as_str() {
            _ if call.dry_run => None,
            "plugin install" | "plugin publish" if call.files.is_empty() => {
                super::files::shipped(&call.args.get("source").text()).ok().map(Self::Added)
            }
            "plugin install" | "plugin publish" => Some(Self::Added(call.package())),
            "plugin remove" => Some(Self::Removed(call.args.get("name").text())),
            _ => None,
        }
    }

    /// The change itself has been made, so nothing here fails it.
    pub async fn follow(self, host: &Host, answer: &mut Answer) {
        match self {
            Self::Added(package) => {
                answer.meta.warnings.extend(scripts::keep(host, &package).err().map(|error| error.to_string()))
            }
            Self::Removed(name) => scripts::forget(host, &name),
        }
        // The watcher would too, but only after this command has returned.
        skills::refresh(host).await;
    }
}
