//! From a write's plan to its run: leading reads first, then the writes are frozen and shown whole.

use std::sync::Arc;

use enact_contract::call::Call;
use enact_contract::envelope::Answer;
use enact_contract::files::map_files;
use enact_contract::json::{Json, RawJson};
use enact_contract::manifest::Command;
use enact_contract::mask::{MASK, Mask};
use enact_contract::request::{Frozen, Request, encode};
use enact_contract::run::{Preview, ShownRequest};
use enact_contract::scope::Scope;
use enact_contract::usage::Usage;
use enact_contract::{Code, Result, args, secrets};

use super::Runs;
use super::driver::{Report, Start};
use super::record::{Job, Progress, Work};
use crate::audit::{Entry, Event};
use crate::plans::{Plan, Reached};
use crate::policy::{Caller, Owed, Permit, authorize};
use crate::store::Batch;

/// How often a write looks again after meeting a run that then stepped aside.
pub(super) const ATTEMPTS: usize = 8;

impl Runs {
    pub(crate) async fn start_run(
        self: &Arc<Self>,
        _: Permit,
        caller: &Caller,
        call: &Call,
        mut plan: Plan,
        entry: &mut Entry,
    ) -> Result<Answer> {
        let command = plan.command.clone();
        // The same requests are the same write, from whichever folder and commit they are asked for.
        let context = ["app", "git"].map(|root| command.values_read(root, &plan.scope));
        let args = plan.scope.get("args").entries().into_iter().map(|(name, value)| (name, value.canonical()));
        let fingerprint =
            self.vault.fingerprint(&(&caller.user, &command.usage.name, &plan.target.env, Json::object(args), context));
        // An earlier run may have changed what the leading reads find, so it is looked for first.
        if !command.leading().is_empty()
            && !call.dry_run
            && let Some(answer) = self.answer_repeat(caller, (call, &command.usage), &fingerprint).await?
        {
            return Ok(answer);
        }
        self.reads.read_steps(&mut plan, command.leading()).await?;
        let (frozen, requests) = self.freeze(&mut plan).await?;
        entry.risk = plan.risk;
        // The frozen writes may have matched a riskier API.
        let permit = authorize(caller, plan.action())?;
        plan.check_confirm_flag(&permit, call)?;
        let needs_page = permit.owed() == Owed::Page;
        // What has raised its risk above the command's own was not confirmed ahead.
        let confirmed_by = if needs_page && plan.cautions.is_empty() {
            self.people.confirmed_ahead(caller, (&command.usage.name, &plan.target.env), &plan.subject).await?
        } else {
            None
        };
        let preview = Preview {
            risk: plan.risk,
            requests,
            files: plan.uploads.iter().map(|upload| upload.shown.clone()).collect(),
            changes: Vec::new(),
            cautions: plan.cautions.clone(),
        };
        if call.dry_run {
            return Ok(Answer::previewed(&preview));
        }
        if preview.requests.is_empty() {
            return plan.answer(call);
        }
        if plan.listener.as_ref().is_some_and(|listener| listener.is_closed()) {
            return Err(Code::Cancelled.error("the caller left before the first write; nothing was sent"));
        }
        let work = work_of(call, &plan, frozen, preview);
        let _work = self.begin_work()?;
        for _ in 0..ATTEMPTS {
            let mut run = self.new_run(caller, call, &command.usage, entry, &fingerprint, work.clone())?;
            run.record.view.followed = command.is_followed();
            run.record.stage =
                Reached::of(&command, &plan.target.env, &plan.scope).filter(|_| command.has_early_case());
            let report = match &confirmed_by {
                Some(by) => {
                    let requested = run.entry(Event::Requested).insert(self.clock.now());
                    let confirmed = self.confirmed(&mut run, by);
                    match self.save(&mut run, Some(confirmed), requested.into()).await? {
                        true => self.drive(run, command.clone(), Start::Fresh).await,
                        false => Report::Lost(None),
                    }
                }
                None if !needs_page => self.drive(run, command.clone(), Start::Fresh).await,
                None if self.save(&mut run, None, Batch::default()).await? => Report::Settled(Box::new(run)),
                None => Report::Lost(None),
            };
            let run = match report {
                Report::Settled(run) => Some(*run),
                Report::Refused(error) => return Err(error),
                Report::Lost(Some(id)) => self.load_run(&id).await?,
                Report::Lost(None) => None,
            };
            if let Some(run) = run {
                entry.recorded = true;
                return Ok(self.answer_call(&run));
            }
            if let Some(answer) = self.answer_repeat(caller, (call, &command.usage), &fingerprint).await? {
                return Ok(answer);
            }
        }
        Err(crowded())
    }

    async fn freeze(&self, plan: &mut Plan) -> Result<(Vec<Option<Frozen>>, Vec<ShownRequest>)> {
        let command = plan.command.clone();
        let frozen = freeze_writes(&command, &plan.scope)?;
        let mut mask = args::mask_for_showing(&command.usage.args, &plan.scope.get("args"));
        for text in command.concealed(&plan.scope)? {
            mask.add(&text);
        }
        let mut shown = Vec::new();
        for (step, write) in command.steps.iter().zip(&frozen) {
            let Some(write) = write else { continue };
            let outline = write.outline(step)?;
            if let Some((risk, caution)) = self.catalog.riskier_api(step, &outline, plan.risk).await? {
                plan.raise(risk, caution);
            }
            refuse_masked(&outline, &plan.scope)?;
            shown.push(write.show(step, &mask, &plan.uploads)?);
        }
        Ok((frozen, shown))
    }
}

/// For each step: its request, if it is a write that is to be sent. `scope` has the replies of the leading reads.
pub(super) fn freeze_writes(command: &Command, scope: &Scope) -> Result<Vec<Option<Frozen>>> {
    let (nonce, mut scope) = (crate::vault::random_word::<16>(), scope.clone());
    let mut frozen = Vec::new();
    for step in &command.steps {
        if !step.is_write() || !step.applies(&scope)? {
            frozen.push(None);
            continue;
        }
        frozen.push(Some(Frozen::new(step, command.leading(), &scope, &nonce)?));
        // For a later write, the reply before it is not known yet.
        scope = ["status", "headers", "body"].into_iter().fold(scope, |scope, name| scope.with(name, Json::NULL));
    }
    Ok(frozen)
}

/// By their flags, for the confirmation page.
pub(super) fn shown_args(usage: &Usage, values: &Json, mask: &Mask) -> Json {
    let shown = usage.args.iter().filter_map(|arg| {
        let value = values.get(&arg.name).some()?;
        let value = if arg.file { map_files(&value, &|file| file.get("name")) } else { value };
        Some((&arg.flag, if arg.secret { MASK.into() } else { mask.value(&value) }))
    });
    secrets::hide_in_value(&Json::object(shown))
}

fn work_of(call: &Call, plan: &Plan, frozen: Vec<Option<Frozen>>, preview: Preview) -> Work {
    let (usage, given) = (&plan.command.usage, plan.scope.get("args"));
    let mut mask = args::mask_for_showing(&usage.args, &given);
    plan.command.concealed(&plan.scope).unwrap_or_default().iter().for_each(|text| mask.add(text));
    let args = shown_args(usage, &given, &mask);
    // The folder's commit is shown only if it is the one being sent.
    let is_sent = |commit: &String| RawJson::of(&(&args, &preview)).as_str().contains(commit);
    let progress = Progress {
        package: plan.command.usage.package.clone(),
        env: plan.target.env.clone(),
        addresses: plan.target.addresses(),
        target_words: call.target_words(),
        as_write: plan.as_write,
        tie: (plan.subject.is_tied, plan.subject.strays.clone()),
        scope: plan.scope.clone(),
        frozen,
        at: plan.command.leading().len(),
        ..Progress::default()
    };
    Work {
        head: call.folder.head.clone().filter(|head| head.commit.as_ref().is_some_and(is_sent)),
        intent: call.intent.as_ref().map(|intent| secrets::hide_in_text(&mask.text(intent)).into_owned()),
        production: plan.target.is_production(),
        job: Some(Job::Steps(Box::new(progress))),
        uploads: plan.uploads.clone(),
        args,
        preview,
        ..Work::default()
    }
}

/// A value from a reply in which a secret was masked must not be written back in that form.
pub(super) fn refuse_masked(request: &Request, scope: &Json) -> Result<()> {
    let holds_mask = |bytes: &[u8]| {
        [MASK.to_owned(), encode(MASK)].iter().any(|mask| memchr::memmem::find(bytes, mask.as_bytes()).is_some())
    };
    let is_masked = holds_mask(request.target().as_bytes()) || request.body.as_deref().is_some_and(holds_mask);
    if is_masked && secrets::has_mask_for_a_secret(&scope.get("args")) {
        return Err(Code::Conflict
            .error(format!("an argument has {MASK} in place of a secret, so the write would destroy that secret"))
            .hint("leave that value out, or ask the user for it; if it is meant as text, write (masked)"));
    }
    if is_masked && !scope.get("args").to_string().contains(MASK) {
        return Err(Code::Conflict
            .error("the write would carry a value in which a secret is masked, and so would corrupt it")
            .hint("use credentials that do not appear in the system's own data"));
    }
    Ok(())
}

pub(super) fn crowded() -> enact_contract::Error {
    Code::Unavailable
        .error("other calls kept making the same change at the same time; nothing was sent")
        .hint("try again")
}
