//! Runs that change Enact's own records. One that weakens a rule waits for the confirmation page.

use std::sync::Arc;

use enact_contract::apps::Import;
use enact_contract::call::Call;
use enact_contract::envelope::Answer;
use enact_contract::json::RawJson;
use enact_contract::risk::Risk;
use enact_contract::run::{Change, Preview};
use enact_contract::{Code, Error, Result};
use serde::{Deserialize, Serialize};

use super::confirm::expired;
use super::record::{Job, Work};
use super::start::{ATTEMPTS, crowded};
use super::touched::Touch;
use super::{Run, Runs};
use crate::amended::{Amended, Registered};
use crate::audit::{Entry, Event};
use crate::catalog::{Installation, Recalibration};
use crate::invocation::Invocation;
use crate::learning::lessons_published;
use crate::people::Standing;
use crate::policy::Caller;
use crate::reads::{Ground, verdict};
use crate::store::{Batch, sql};

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Amendment {
    Install(Installation),
    Publish(Installation),
    Promote { name: String, version: Option<String>, goes_back: bool },
    Recalibrate(Recalibration),
    Remove(String),
    Stand(Standing),
    Register { hook: String, import: Import },
    Import(Import),
    Bind { app: String, key: String, env: String, id: Option<String> },
}

impl Runs {
    pub(crate) async fn amend(
        self: &Arc<Self>,
        invocation: &Invocation<'_>,
        amendment: Amendment,
        entry: &mut Entry,
    ) -> Result<Answer> {
        let Invocation { caller, call, usage, .. } = invocation;
        let fingerprint = self.vault.fingerprint(&(&caller.user, &amendment));
        for _ in 0..ATTEMPTS {
            let mut amended = self.work_out(caller, &caller.user, &amendment).await?;
            if let Some((plugin, package)) = &amended.smoked {
                let tried = self.reads.smoke(caller, call, (package, true), Ground::OutsideProduction).await?;
                amended.warnings.extend(verdict(plugin, &tried)?);
            }
            let weakens = amended.changes.iter().any(|change| change.weakens);
            entry.risk = if weakens { Risk::High } else { usage.risk };
            call.check_confirmed(entry.risk, usage)?;
            let mut preview = Preview { risk: entry.risk, changes: amended.changes.clone(), ..Preview::default() };
            if weakens {
                preview
                    .cautions
                    .push(amended.caution.clone().unwrap_or_else(|| "it weakens or replaces what now holds".into()));
            }
            if call.dry_run {
                let mut answer = Answer::previewed(&preview);
                answer.meta.warnings = amended.warnings;
                return Ok(answer);
            }
            let work = Work {
                args: invocation.args.clone(),
                preview,
                job: weakens.then(|| Job::Amendment(amendment.clone())),
                ..Work::default()
            };
            let mut run = self.new_run(caller, call, usage, entry, &fingerprint, work)?;
            run.record.warnings.clone_from(&amended.warnings);
            let saved = if weakens {
                self.save(&mut run, None, Batch::default()).await?
            } else {
                self.apply(&mut run, amended).await?
            };
            if saved {
                entry.recorded = true;
                return Ok(self.answer_call(&run));
            }
            if let Some(answer) = self.answer_repeat(caller, (call, usage), &fingerprint).await? {
                return Ok(answer);
            }
        }
        Err(crowded())
    }

    pub(super) async fn confirm_amendment(
        self: &Arc<Self>,
        asker: &Caller,
        by: &str,
        shown: Run,
        amendment: &Amendment,
    ) -> Result<()> {
        for _ in 0..ATTEMPTS {
            let mut run = shown.clone();
            let amended = self
                .work_out(asker, by, amendment)
                .await
                .ok()
                .filter(|amended| amended.changes == run.work.preview.changes);
            let Some(mut amended) = amended else {
                return self.close(&mut run, expired("what it would change is no longer as shown")).await.map(drop);
            };
            if let Some((plugin, package)) = &amended.smoked {
                // The person has now let this version reach production, so its reads may.
                let call = Call { trace: run.trace.clone(), ..Call::default() };
                match verdict(plugin, &self.reads.smoke(asker, &call, (package, false), Ground::Production).await?) {
                    Ok(warnings) => run.record.warnings.extend(warnings),
                    Err(mut failure) => {
                        failure.code = Code::RunFailed;
                        return self.close(&mut run, failure).await.map(drop);
                    }
                }
            }
            amended.batch = amended.batch.then(self.confirmed(&mut run, by).insert(self.clock.now()));
            if self.apply(&mut run, amended).await?
                || self.load_run(shown.id()).await?.is_none_or(|stored| stored.version != shown.version)
            {
                return Ok(());
            }
        }
        Err(crowded())
    }

    /// Its batch fails if any other amendment commits first. `by` is who confirms it.
    async fn work_out(&self, asker: &Caller, by: &str, amendment: &Amendment) -> Result<Amended> {
        let revision: i64 = self
            .store
            .one(sql!("SELECT revision FROM catalog"))
            .await?
            .ok_or_else(|| Error::internal("the catalog has no revision"))?
            .get(0)?;
        self.cache.forget();
        let mut amended = match amendment {
            Amendment::Install(_) | Amendment::Import(_) | Amendment::Bind { .. } if !asker.admin => {
                Err(Code::Forbidden.error("only an admin may make this change"))
            }
            Amendment::Install(installation) => self.catalog.plan_installation(installation).await,
            Amendment::Publish(installation) => self.catalog.plan_publication(asker, installation).await,
            Amendment::Promote { name, version, goes_back } => {
                self.catalog.plan_promotion(asker, name, version.as_deref(), *goes_back).await
            }
            Amendment::Recalibrate(wanted) => self.catalog.plan_recalibration(asker, wanted).await,
            Amendment::Remove(name) => self.catalog.plan_removal(asker, name).await,
            Amendment::Stand(standing) => self.people.plan_standing(asker, by, standing).await,
            Amendment::Register { hook, import } => self.apps.plan_registration(hook, import).await,
            Amendment::Import(import) => self.apps.plan_import(import).await,
            Amendment::Bind { app, key, env, id } => self.apps.plan_binding(app, key, env, id.as_deref()).await,
        }?;
        if let Some(Registered { name, version, package }) = &amended.registered {
            let lessons = lessons_published(package, name, version, self.clock.now());
            amended.batch = lessons.into_iter().fold(amended.batch, Batch::then);
        }
        let guard = sql!("UPDATE catalog SET revision = CASE WHEN revision = $1 THEN revision + 1 END", revision);
        Ok(Amended { batch: Batch::from(guard).durable().and(amended.batch), ..amended })
    }

    async fn apply(&self, run: &mut Run, amended: Amended) -> Result<bool> {
        const SHOWN: usize = 3;
        let told = |Change { what, from, to, .. }: &Change| {
            format!("{what}: {} → {}", from.as_deref().unwrap_or("none"), to.as_deref().unwrap_or("none"))
        };
        // Each change that a person had to confirm is on record, however many there are.
        let listed = amended.changes.iter().enumerate().filter(|(index, change)| *index < SHOWN || change.weakens);
        let mut listed: Vec<String> = listed.map(|(_, change)| told(change)).collect();
        listed.extend(
            Some(amended.changes.len() - listed.len()).filter(|more| *more > 0).map(|more| format!("and {more} more")),
        );
        (run.work.result, run.record.next) = (RawJson::of(&amended.result), amended.next);
        run.end(self.clock.now(), None);
        run.record.touched.push(Touch::default());
        run.mark_write();
        let entry = Entry { detail: Some(listed.join("; ")), ..run.entry(Event::Ended) };
        let applied = self.save(run, Some(entry), amended.batch).await;
        self.cache.changed(&self.store).await;
        // Every daemon hears of it through its feed, and brings its user's skills up to date.
        self.announce(&run.user, true);
        self.wake(None);
        applied
    }
}
