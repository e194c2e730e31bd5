//! A system's signed word that it has created an app. No person stands behind it, so it may only add.

use std::sync::Arc;

use enact_contract::apps::Import;
use enact_contract::call::Call;
use enact_contract::envelope::Answer;
use enact_contract::{Code, Result, builtins};
use ring::hmac;
use secrecy::ExposeSecret;

use crate::Gateway;
use crate::audit::Entry;
use crate::builtins::Invocation;
use crate::policy::Caller;
use crate::runs::{Amended, Amendment};

/// How far a signature's time may be from the gateway's.
const SECONDS_OFF: u64 = 300;

impl Gateway {
    pub(crate) async fn register_app(
        self: &Arc<Self>,
        hook: &str,
        (seconds, signature): (i64, &str),
        body: &[u8],
    ) -> Result<Answer> {
        let settings = self.config.current()?;
        let refused = || Code::LoginRequired.error("the signature is missing, wrong or more than five minutes off");
        let secret = self.config.sources.read(&settings.config.hooks.get(hook).ok_or_else(refused)?.get_ref().secret);
        let secret = secret
            .inspect_err(|error| tracing::error!("the secret of hook {hook} is not available: {error}"))
            .map_err(|_| refused())?;
        // Comparing through a second HMAC takes the same time wherever the two differ.
        let key = hmac::Key::new(hmac::HMAC_SHA256, &crate::vault::random::<32>());
        let expected = hmac::sign(&key, crate::notify::signature(secret.expose_secret(), seconds, body).as_bytes());
        if hmac::verify(&key, signature.as_bytes(), expected.as_ref()).is_err()
            || seconds.abs_diff(self.clock.now() / 1000) > SECONDS_OFF
        {
            return Err(refused());
        }
        let caller = Caller { user: format!("(hook {hook})"), ..Caller::default() };
        let mut entry = Entry::of_change(&caller.user, "app import", String::new());
        let call =
            Call { trace: entry.trace.clone(), command: entry.command.clone(), confirm: true, ..Call::default() };
        let usage = builtins::find(&["app", "import"]).expect("it is built in").usage();
        let register = async {
            let import = Import::read(&[("the body.json".to_owned(), body.to_vec())])?;
            let invocation = Invocation { caller: &caller, call: &call, usage, args: Default::default() };
            self.amend(&invocation, Amendment::Register { hook: hook.to_owned(), import }, &mut entry).await
        };
        let answer = register.await.unwrap_or_else(Answer::from);
        if let Some(run) = &answer.meta.run {
            self.mark_delivered(&caller, run, 0).await?;
        }
        Ok(self.on_record(answer, entry).await)
    }

    pub(crate) async fn plan_registration(&self, hook: &str, import: &Import) -> Result<Amended> {
        let settings = self.config.current()?;
        let allowed = settings.config.hooks.get(hook).map(|hook| &hook.get_ref().bindings[..]).unwrap_or_default();
        let refused =
            |what: String| Err(Code::Conflict.error(what).hint("an admin can change it with `enact app import`"));
        if !import.groups.is_empty() {
            return refused("a hook registers apps, and no groups".into());
        }
        for app in import.apps.values() {
            for (key, binding) in &app.bindings {
                if !allowed.contains(key) {
                    return Err(Code::Forbidden.error(format!("`{key}` is not among the `bindings` of hook {hook}")));
                }
                for id in binding.ids().values() {
                    let holds_it =
                        |other: &&Arc<enact_contract::apps::App>| other.key() != app.key() && other.has_id(key, id);
                    if let Some(other) = self.apps_with_id(id).await?.iter().find(holds_it) {
                        return refused(format!("{key} {id} is bound to \"{}\"", other.name));
                    }
                }
            }
            for source in &app.repos {
                let sharing = self.apps_in(&source.repo).await?;
                if let Some(other) = sharing.iter().find(|other| {
                    other.key() != app.key()
                        && other
                            .repos
                            .iter()
                            .any(|own| own.folder == source.folder && own.repo.key() == source.repo.key())
                }) {
                    return refused(format!("{source} belongs to \"{}\"", other.name));
                }
            }
        }
        let amended = self.plan_import(import).await?;
        let is_addition = |what: &str| !what.contains(": ") || what.contains(": binding ");
        match amended.changes.iter().find(|change| change.weakens || !is_addition(&change.what)) {
            Some(change) => refused(format!("a hook cannot change {}", change.what)),
            None => Ok(amended),
        }
    }
}
