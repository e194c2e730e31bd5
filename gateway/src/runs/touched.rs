//! What a run has written to, as far as Enact can tell. It decides whether another write may have undone it.

use enact_contract::manifest::Step;
use enact_contract::request::Request;
use serde::{Deserialize, Serialize};

use crate::vault::Vault;

/// All but the app is a keyed fingerprint, since a path may hold a secret.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Touch {
    /// The system's address. Empty for Enact's own records.
    place: String,
    /// Set only if the request took its ids from this app.
    app: Option<String>,
    /// The values in the path; or the path, if it has none.
    ids: String,
    /// For a request that replaces, changes or deletes the one item that its path ends in: the collection.
    collection: Option<String>,
}

const ANYWHERE: &str = "*";

impl Touch {
    /// A script's. Any write may undo it; its own writes are runs, and speak for themselves.
    pub fn anything() -> Self {
        Touch { place: ANYWHERE.into(), ..Touch::default() }
    }

    pub fn of(vault: &Vault, address: &str, app: Option<&String>, step: &Step, request: &Request) -> Self {
        let short = |text: &str| vault.fingerprint(&text.to_lowercase())[..12].to_owned();
        let template = step.api.template(|_, _| "{}".to_owned());
        let is_fixed = |segment: &&str| template.split('/').any(|fixed| fixed == *segment);
        let ids: String =
            request.path.split_inclusive('/').filter(|segment| !is_fixed(&segment.trim_suffix('/'))).collect();
        // With no body, `PUT /active/{version}` chooses among items, and does not change one.
        let is_for_an_item = template.ends_with("/{}")
            && (request.method == "DELETE"
                || (matches!(request.method.as_str(), "PUT" | "PATCH") && request.body.is_some()));
        Touch {
            place: short(address),
            app: app.cloned(),
            ids: short(if ids.is_empty() { &request.path } else { ids.trim_suffix('/') }),
            collection: request
                .path
                .rsplit_once('/')
                .filter(|_| is_for_an_item)
                .map(|(collection, _)| short(collection)),
        }
    }

    /// True unless the two are certainly about different things.
    pub fn may_overlap(&self, other: &Touch) -> bool {
        let both = |of: fn(&Touch) -> &Option<String>| {
            of(self).as_ref().zip(of(other).as_ref()).map(|(own, others)| own == others)
        };
        let are_for_two_apps = both(|touch| &touch.app) == Some(false);
        let are_for_two_items = both(|touch| &touch.collection) == Some(true);
        // Two apps may share one thing, and then its ids are the same.
        self.place == ANYWHERE
            || self.place == other.place && (self.ids == other.ids || !(are_for_two_apps || are_for_two_items))
    }
}
