//! Reads: a command's own, page by page if it is a list, and those that come before a write.

mod download;
mod drift;
mod smoke;

use std::sync::Arc;

use enact_contract::call::{Call, DEFAULT_PAGES};
use enact_contract::envelope::Answer;
use enact_contract::json::{Json, RawJson};
use enact_contract::manifest::{Command, Paging, Step};
use enact_contract::paging::{Pager, shortfall, shortfall_of_output};
use enact_contract::reply::Reply;
use enact_contract::request::{Draft, Frozen, Request};
use enact_contract::risk::{Effect, Risk};
use enact_contract::run::Preview;
use enact_contract::scope::Scope;
use enact_contract::{Code, Layer, Result, args};
use tokio::time::Instant;

pub use self::download::streams;
pub use self::smoke::{Ground, verdict};
use crate::audit::{Audit, Entry};
use crate::base::Base;
use crate::catalog::Catalog;
use crate::clock::Clock;
use crate::listing::Listing;
use crate::parts::Parts;
use crate::plans::{Plan, Planner};
use crate::policy::{Caller, Permit, authorize};
use crate::systems::{ConfigFile, Sender, Target};
use crate::vault::Vault;

#[expect(clippy::large_enum_variant, reason = "it is taken apart at once")]
pub enum Read {
    Answered(Answer),
    /// Its request matches a riskier API. The plan is now that of a write, and must be decided again.
    IsWrite,
}

/// The reply as it came, and whether it is only a part of a list.
pub fn unpaged(reply: Reply) -> Answer {
    let shortfall = shortfall(&reply);
    let mut answer = Answer::raw(reply.body.unwrap_or_default());
    answer.admit(shortfall);
    answer
}

fn too_risky(caution: &str) -> enact_contract::Error {
    Code::Forbidden.error(format!("a read cannot be sent: {caution}"))
}

pub struct Reads {
    planner: Arc<Planner>,
    audit: Arc<Audit>,
    catalog: Arc<Catalog>,
    vault: Arc<Vault>,
    config: Arc<ConfigFile>,
    clock: Clock,
    is_team: bool,
}

impl Reads {
    pub fn new(base: &Base, parts: &Parts, planner: &Arc<Planner>) -> Arc<Self> {
        Arc::new(Reads {
            planner: planner.clone(),
            audit: parts.audit.clone(),
            catalog: parts.catalog.clone(),
            vault: base.vault.clone(),
            config: base.config.clone(),
            clock: base.clock.clone(),
            is_team: base.is_team,
        })
    }

    pub async fn read(&self, _: Permit, caller: &Caller, call: &Call, plan: &mut Plan) -> Result<Read> {
        let command = plan.command.clone();
        let (last, earlier) = command.steps.split_last().expect("a command has a step");
        self.read_steps(plan, earlier).await?;
        if !last.applies(&plan.scope)? {
            return plan.answer(call).map(Read::Answered);
        }
        let request = Draft::new(last, &plan.scope)?.render(last)?;
        if let Some((risk, caution)) = self.catalog.riskier_api(last, &request, Risk::Low).await? {
            let write = command.as_write().ok_or_else(|| too_risky(&caution))?;
            call.check_effect(&write.usage)?;
            (plan.command, plan.as_write) = (Arc::new(write), true);
            plan.raise(risk, caution);
            plan.target = Target::for_caller(caller, &plan.settings, &plan.command, call.env.as_deref())?;
            return Ok(Read::IsWrite);
        }
        self.read_last(caller, call, plan, last, &request).await.map(Read::Answered)
    }

    async fn read_last(
        &self,
        caller: &Caller,
        call: &Call,
        plan: &mut Plan,
        last: &Step,
        request: &Request,
    ) -> Result<Answer> {
        let command = plan.command.clone();
        if call.dry_run {
            let mask = args::mask_for_showing(&command.usage.args, &plan.scope.get("args"));
            let shown = Frozen::new(last, &command.steps, &plan.scope, "")?.show(last, &mask, &plan.uploads)?;
            return Ok(Answer::previewed(&Preview { requests: vec![shown], ..Preview::default() }));
        }
        if let Some(paging) = &command.paging {
            return self.read_pages(caller, call, plan, last, paging).await;
        }
        if last.wait.is_some() || last.output.is_some() || command.reads_its_reply() {
            self.read_steps(plan, std::slice::from_ref(last)).await?;
            let mut answer = plan.answer(call)?;
            answer.admit(shortfall_of_output(&plan.scope, &answer.data));
            return Ok(answer);
        }
        // Nothing reshapes it, so the reply passes through as bytes.
        let reply = plan.target.operation(&plan.sender, last, request, &plan.scope).read().await?;
        Ok(unpaged(reply))
    }

    /// Runs a plain read as any call would, and gives its last reply as the system sent it.
    pub(crate) async fn read_for_smoke(
        self: &Arc<Self>,
        caller: &Caller,
        call: &Call,
        found: &Arc<Command>,
        entry: &mut Entry,
    ) -> Result<Json> {
        let mut plan = self.planner.plan(caller, call, found, entry).await?;
        authorize(caller, plan.action())?;
        plan.take_quota(caller, call).await?;
        let (last, earlier) = found.steps.split_last().expect("a command has a step");
        self.read_steps(&mut plan, earlier).await?;
        match &found.paging {
            _ if !last.applies(&plan.scope)? => return Ok(Json::NULL),
            Some(paging) => {
                self.read_pages(caller, &Call { max_pages: Some(1), ..call.clone() }, &mut plan, last, paging).await?
            }
            None => self.read_steps(&mut plan, std::slice::from_ref(last)).await.and_then(|()| plan.answer(call))?,
        };
        Ok(plan.scope.get("body"))
    }

    /// Sends one read, and passes its reply only if it is a success.
    pub(crate) async fn fetch(
        &self,
        target: &Target,
        sender: &Sender,
        step: &Step,
        request: &Request,
        scope: &Scope,
    ) -> Result<Reply> {
        self.refuse_riskier(step, request).await?;
        target.operation(sender, step, request, scope).read().await
    }

    pub(super) async fn refuse_riskier(&self, step: &Step, request: &Request) -> Result<()> {
        let riskier = self.catalog.riskier_api(step, request, Risk::Low).await?;
        riskier.map_or(Ok(()), |(_, caution)| Err(too_risky(&caution)))
    }

    pub(crate) async fn read_steps(&self, plan: &mut Plan, steps: &[Step]) -> Result<()> {
        plan.scope = self.read_in_order(&plan.target, &plan.sender, std::mem::take(&mut plan.scope), steps).await?;
        Ok(())
    }

    /// Runs reads in order, each until its condition holds, and gives the scope with their replies.
    pub(crate) async fn read_in_order(
        &self,
        target: &Target,
        sender: &Sender,
        mut scope: Scope,
        steps: &[Step],
    ) -> Result<Scope> {
        for step in steps {
            if !step.applies(&scope)? {
                continue;
            }
            let request = Draft::new(step, &scope)?.render(step)?;
            let started = Instant::now();
            scope = loop {
                let reply = self.fetch(target, sender, step, &request, &scope).await?;
                let seen = scope.seeing(&reply)?;
                let Some(wait) = &step.wait else { break seen };
                let seen = seen.with("now", (self.clock.now() / 1000).into());
                if wait.until.as_ref().map_or(Ok(true), |until| until.holds(&seen))? {
                    break seen;
                }
                if started.elapsed() + wait.every > wait.deadline {
                    let reason = wait
                        .reason
                        .as_ref()
                        .and_then(|reason| reason.describe(&seen))
                        .map(|reason| format!(": {reason}"));
                    let message = format!(
                        "{} was not ready within {} s{}",
                        step.system,
                        wait.deadline.as_secs(),
                        reason.unwrap_or_default()
                    );
                    return Err(Code::Unavailable.error(message).in_layer(Layer::System));
                }
                tokio::time::sleep(wait.every).await;
            };
            scope.keep(step)?;
        }
        Ok(scope)
    }

    async fn read_pages(
        &self,
        caller: &Caller,
        call: &Call,
        plan: &mut Plan,
        step: &Step,
        paging: &Paging,
    ) -> Result<Answer> {
        let subject =
            format!("{} {} {} {}", caller.user, plan.command.usage.package, plan.target.env, plan.scope.get("args"));
        let listing = Listing::new(&self.vault, call, &plan.command.usage, subject);
        let bounds = (listing.limit(), call.max_pages.unwrap_or(DEFAULT_PAGES));
        let mut scope = plan.scope.clone();
        let mut pager = Pager::new(&plan.command, paging, &scope, bounds, listing.position()?);
        let (mut seen, mut warnings) = (plan.scope.clone(), indexmap::IndexSet::new());
        while let Some(draft) = pager.next_request(step, &mut scope)? {
            let reply = match self.fetch(&plan.target, &plan.sender, step, &draft.render(step)?, &scope).await {
                Ok(reply) => reply,
                Err(error) => {
                    pager.take_refusal(error)?;
                    continue;
                }
            };
            seen = scope.seeing(&reply)?;
            pager.take(&reply, &seen)?;
            if pager.is_no_list {
                return Ok(unpaged(reply));
            }
            warnings.extend(plan.command.warning(&seen));
        }
        let mut answer = Answer::list(&pager.items);
        let rest = Vec::from_iter(pager.rest_of_replies.entries().into_iter().filter(|(name, _)| name != "items"));
        if !rest.is_empty() {
            let items = ("items".to_owned(), Json::array(pager.items.clone()));
            answer.data = RawJson::of(&Json::object([items].into_iter().chain(rest)));
        }
        (answer.meta.total, answer.meta.pages_scanned) = (pager.total, Some(pager.pages));
        answer.meta.next = plan.command.suggestions(&seen, &call.target_words());
        answer.meta.warnings.extend(warnings);
        answer.meta.incomplete = !pager.gaps.is_empty();
        answer.meta.warnings.extend(pager.gaps.iter().map(|gap| format!("{} {gap}", step.system)));
        let answer = match pager.rest() {
            Some(position) => listing.continued(answer, position),
            None => answer,
        };
        plan.scope = seen;
        Ok(answer)
    }
}

impl Plan {
    /// The answer of a command that has only read.
    pub fn answer(&self, call: &Call) -> Result<Answer> {
        let data =
            self.command.output.as_ref().map_or_else(|| Ok(self.scope.latest()), |output| output.eval(&self.scope))?;
        let mut answer = Answer::raw(RawJson::of(&data));
        answer.meta.next = self.command.suggestions(&self.scope, &call.target_words());
        answer.meta.warnings.extend(self.command.warning(&self.scope));
        if self.command.usage.effect == Effect::Read {
            answer.meta.masked = Some(self.command.concealed(&self.scope)?.len());
        }
        Ok(answer)
    }
}
