//! Who may do what. Nobody may, unless a rule here says so.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use enact_contract::apps::App;
use enact_contract::manifest::{Command, Step};
use enact_contract::mask::Mask;
use enact_contract::risk::{Effect, Risk};
use enact_contract::{Code, Error, Result};

use crate::Gateway;
use crate::api::Caller;
use crate::calls::Target;
use crate::config::{Config, Site};
use crate::people::{Grant, Kind, Person};
use crate::runs::Run;
use crate::store::sql;

/// The app that a call is for.
#[derive(Clone, Default)]
pub struct Subject {
    pub app: Option<Arc<App>>,
    /// Whether the app gives an argument or a part of a request, so that the call acts on it and on no other.
    pub is_tied: bool,
    /// A flag that was given a value other than the app's own.
    pub strays: Option<String>,
}

/// How far a caller's rights over a run go.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Part {
    None,
    /// A maintainer of its plugin.
    Sees,
    /// May also cancel and resolve it.
    Manages,
}

impl Caller {
    pub fn grant(&self) -> Option<&Grant> {
        self.pass.as_ref().filter(|pass| pass.kind == Kind::Grant)?.terms.grant.as_ref()
    }

    pub fn grant_id(&self) -> Option<&str> {
        self.grant().and(self.pass.as_ref()).map(|pass| pass.id.as_str())
    }

    /// An admin is among any groups, and `*` is everyone who is signed in.
    pub fn is_among(&self, groups: &[String]) -> bool {
        self.admin || self.by_admin || groups.iter().any(|group| group == "*" || self.groups.contains(group))
    }

    /// Whether the person is a service account whose runs this caller's group confirms.
    pub fn confirms_for(&self, person: &Person) -> bool {
        self.user != person.user && person.confirmers.as_ref().is_some_and(|group| self.groups.contains(group))
    }

    pub fn answers_for(&self, person: &Person) -> bool {
        self.admin || self.user == person.user || self.confirms_for(person)
    }

    pub fn check_effect(&self, effect: Effect) -> Result<()> {
        if effect == Effect::Write && self.pass.as_ref().is_some_and(|pass| pass.terms.read_only) {
            return Err(Code::Forbidden
                .error("this token is read-only")
                .hint("tell the user; a write needs another token"));
        }
        Ok(())
    }

    /// By a group alone: people choose their own names at many identity providers.
    fn owns(&self, app: &App) -> bool {
        self.groups
            .iter()
            .any(|group| app.owner.as_ref().is_some_and(|owner| owner.to_lowercase() == group.to_lowercase()))
    }

    /// A plugin is maintained by those who maintain all of its systems.
    fn maintains(&self, config: &Config, systems: &BTreeSet<String>) -> bool {
        let of_system =
            |name: &String| config.systems.get(name).is_some_and(|system| self.is_among(&system.get_ref().maintainers));
        self.grant().is_none()
            && (self.is_among(&config.maintainers) || (!systems.is_empty() && systems.iter().all(of_system)))
    }

    /// Whether the caller may run this command, at this risk, on these systems, for this app.
    pub(crate) fn permit(&self, command: &Command, risk: Risk, target: &Target, subject: &Subject) -> Result<()> {
        self.check_effect(command.usage.effect)?;
        for step in &command.steps {
            let site = &target.endpoint(step).site;
            if !self.is_among(if step.is_write() { &site.write } else { &site.read }) {
                let place = target.named_env().map(|env| format!(" in {env}")).unwrap_or_default();
                return Err(Code::Forbidden
                    .error(format!("{} may not {} {}{place}", self.user, step.effect, site.system))
                    .hint("ask the gateway's operator for access"));
            }
            if step.is_write() && site.owners_only && !self.admin && !self.by_admin {
                self.check_owner(site, subject)?;
            }
        }
        let Some(grant) = self.grant() else { return Ok(()) };
        let writes_to_production = |step: &Step| step.is_write() && target.endpoint(step).site.production;
        let refusal = match (&grant.env, target.named_env(), &grant.app, &subject.strays) {
            _ if !grant.covers(&command.usage.name) => format!("does not cover `{}`", command.usage.name),
            _ if risk > grant.risk => format!("allows {} risk at most, and this is {risk}", grant.risk),
            (Some(own), Some(env), ..) if *own != env => format!("is for the environment {own}"),
            (.., Some(app), Some(flag)) => format!("is for the app \"{app}\", so --{flag} cannot be another's"),
            (Some(own), ..) if !grant.production && command.steps.iter().any(writes_to_production) => {
                format!("is for {own}, and this writes to production")
            }
            // Whoever named a whole plugin for one app has not agreed to its commands that act on any.
            (.., Some(app), None)
                if command.usage.effect == Effect::Write
                    && !subject.is_tied
                    && !grant.commands.contains(&command.usage.name) =>
            {
                format!(
                    "is for the app \"{app}\", and `{}` is for no one app, so a grant must name it in full",
                    command.usage.name
                )
            }
            _ => return Ok(()),
        };
        Err(grant.refusal(refusal))
    }

    fn check_owner(&self, site: &Site, subject: &Subject) -> Result<()> {
        let why = match (&subject.app, &subject.strays) {
            (Some(app), Some(flag)) => format!("--{flag} is not that of \"{}\"", app.name),
            (Some(app), None) if subject.is_tied && self.owns(app) => return Ok(()),
            (Some(app), None) if subject.is_tied => {
                format!("\"{}\" belongs to {}", app.name, app.owner.as_deref().unwrap_or("nobody"))
            }
            _ => "this one is for no known app".to_owned(),
        };
        Err(Code::Forbidden
            .error(format!("{} takes a write only from the app's owners, and {why}", site.system))
            .hint("ask the app's owners, or the gateway's operator"))
    }
}

impl Gateway {
    /// A file is taken before its call is known, and so only from someone who may write somewhere.
    pub(crate) fn check_uploader(&self, caller: &Caller) -> Result<()> {
        caller.check_effect(Effect::Write)?;
        let calls = caller.pass.as_ref().map_or(0, |pass| pass.calls);
        if let Some(grant) = caller.grant().filter(|grant| grant.risk == Risk::Low || calls >= grant.calls) {
            return Err(grant.refusal("allows no further write, and so sends no file"));
        }
        let may_write =
            self.config.current()?.endpoints.values().flatten().any(|endpoint| caller.is_among(&endpoint.site.write));
        may_write.then_some(()).ok_or_else(|| Code::Forbidden.error(format!("{} may write to no system", caller.user)))
    }

    /// The systems that each published plugin has used, in any of its versions.
    async fn systems_by_plugin(&self) -> Result<Arc<HashMap<String, BTreeSet<String>>>> {
        let load = async {
            let mut plugins: HashMap<String, BTreeSet<String>> = HashMap::new();
            for row in self.store.rows(sql!("SELECT DISTINCT plugin, systems FROM versions")).await? {
                plugins.entry(row.get(0)?).or_default().extend(row.json::<Vec<String>>(1)?);
            }
            Ok(Arc::new(plugins))
        };
        self.cache.known().systems.or_load((), load).await
    }

    pub(crate) async fn maintained_by(&self, caller: &Caller) -> Result<Vec<String>> {
        let (plugins, settings) = (self.systems_by_plugin().await?, self.config.current()?);
        Ok(plugins
            .iter()
            .filter(|(_, systems)| caller.maintains(&settings.config, systems))
            .map(|(name, _)| name.clone())
            .collect())
    }

    /// For a new version, `systems` are its own. The earlier versions count too, so that nobody takes a name over.
    pub(crate) async fn check_maintainer(
        &self,
        caller: &Caller,
        plugin: &str,
        systems: Option<&BTreeSet<String>>,
    ) -> Result<()> {
        let (plugins, settings) = (self.systems_by_plugin().await?, self.config.current()?);
        let is_taken = plugins.contains_key(plugin) || self.is_installed(plugin).await?;
        let earlier = (is_taken || systems.is_none()).then(|| plugins.get(plugin).cloned().unwrap_or_default());
        match earlier.iter().chain(systems).find(|systems| !caller.maintains(&settings.config, systems)) {
            None => Ok(()),
            Some(systems) => {
                let whose = if systems.is_empty() {
                    "the whole gateway".to_owned()
                } else {
                    Vec::from_iter(systems.clone()).join(" and ")
                };
                Err(Code::Forbidden
                    .error(format!(
                        "`{plugin}` is for the maintainers of {whose} to change, and {} is not one",
                        caller.user
                    ))
                    .hint("ask the gateway's operator to name one of your groups in `maintainers`"))
            }
        }
    }

    /// The service accounts whose runs the caller confirms.
    pub(crate) async fn accounts_of(&self, caller: &Caller) -> Result<Vec<String>> {
        Ok(self
            .people()
            .await?
            .into_iter()
            .filter(|person| caller.confirms_for(person))
            .map(|person| person.user)
            .collect())
    }

    pub(crate) async fn part_in(&self, caller: &Caller, run: &Run) -> Result<Part> {
        if let Some(grant) = caller.grant_id() {
            return Ok(if run.record.grant.as_deref() == Some(grant) { Part::Manages } else { Part::None });
        }
        if caller.admin || caller.user == run.user || self.may_decide(caller, run).await? {
            return Ok(Part::Manages);
        }
        let plugin = run.record.view.command.split(' ').next().unwrap_or_default();
        Ok(if self.maintained_by(caller).await?.iter().any(|name| name == plugin) { Part::Sees } else { Part::None })
    }

    /// Only a run's own user confirms it, or for a service account a member of its group. An admin is no exception.
    pub(crate) async fn may_decide(&self, caller: &Caller, run: &Run) -> Result<bool> {
        Ok(caller.user == run.user || self.person(&run.user).await?.is_some_and(|person| caller.confirms_for(&person)))
    }

    /// Hides every system's address, for what goes to a grant.
    pub(crate) fn address_mask(&self) -> Result<Mask, Error> {
        let mut mask = Mask::default();
        for endpoint in self.config.current()?.endpoints.values().flatten() {
            let site = &endpoint.site;
            let hosts = [site.url.authority(), site.url.host_str().unwrap_or_default()];
            let hosts = hosts.into_iter().chain(site.allowed_hosts.iter().map(|host| host.trim_start_matches("*.")));
            // A host of one word, as containers have, would be masked in ordinary text too.
            hosts.for_each(|host| {
                mask.add(&if host.contains(['.', ':']) { host.to_owned() } else { format!("//{host}") })
            });
        }
        Ok(mask)
    }
}
