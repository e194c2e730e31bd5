//! A command: its arguments, its steps and how its answer is shaped.

use serde_json::Value;

use super::arguments::{place_args, read_arg};
use super::node::{Node, Read};
use super::step::{REQUEST_KEYS, WAIT_KEYS};
use super::{Download, Example, Head, Paging, Requirement, Starting, Step, is_name};
use crate::args::{Arg, flag_words, kebab};
use crate::envelope::{Next, command_line};
use crate::expr::Expr;
use crate::json::Json;
use crate::risk::{Effect, Risk, RiskRule};
use crate::usage::{ExampleLine, Usage};

pub const MAX_COMMAND_WORDS: usize = 4;

pub(super) const COMMAND_KEYS: [&str; 17] = [
    "values",
    "stage",
    "conceal",
    "summary",
    "description",
    "hidden",
    "app_type",
    "args",
    "steps",
    "follow",
    "pages",
    "download",
    "output",
    "columns",
    "next",
    "warning",
    "examples",
];
/// What a command with `steps` may still say for all of them.
const SHARED_KEYS: [&str; 4] = ["system", "risk", "errors", "require"];
pub(super) const SCRIPT_KEYS: [&str; 10] =
    ["script", "effect", "summary", "description", "hidden", "app_type", "args", "require", "columns", "examples"];

#[derive(Clone, Debug)]
pub struct Command {
    /// The words after the plugin's name.
    pub name: String,
    pub usage: std::sync::Arc<Usage>,
    pub hidden: bool,
    pub app_types: Vec<String>,
    pub filled: Vec<Filled>,
    pub require: Vec<Requirement>,
    /// Empty for a script.
    pub steps: Vec<Step>,
    pub stage: Option<Stage>,
    /// Gives texts that its writes carry and that nobody is to be shown.
    pub conceal: Option<Expr>,
    pub paging: Option<Paging>,
    pub download: Option<Download>,
    pub output: Option<Expr>,
    pub next: Vec<Suggestion>,
    warning: Option<Expr>,
    pub examples: Vec<Example>,
}

/// A command's place in an order that the gateway enforces, case by case.
#[derive(Clone, Debug)]
pub struct Stage {
    /// Names the case.
    pub key: Expr,
    /// The command of the same plugin that must have succeeded for it.
    pub after: Option<String>,
}

impl Stage {
    fn read(node: &Node) -> Read<Self> {
        node.only(&["key", "after"])?;
        Ok(Stage { key: node.need("key")?.expr()?, after: node.maybe("after", Node::string)? })
    }
}

/// An argument with `from:`.
#[derive(Clone, Debug)]
pub struct Filled {
    pub arg: Arg,
    pub from: Expr,
}

impl Filled {
    /// The app's binding that it stands for.
    pub fn binding(&self) -> Option<&str> {
        self.from.reads("app").find_map(|path| match path {
            [bindings, key, ..] if bindings == "bindings" => Some(key.as_str()),
            _ => None,
        })
    }

    pub fn reads_app(&self) -> bool {
        self.from.reads("app").next().is_some()
    }
}

/// A command for `meta.next`.
#[derive(Clone, Debug)]
pub struct Suggestion {
    when: Option<Expr>,
    command: String,
    args: Option<Expr>,
    why: Option<Expr>,
}

impl Suggestion {
    pub(super) fn read(node: &Node) -> Read<Self> {
        node.only(&["command", "args", "why", "if"])?;
        let command = node.need("command")?;
        if !command.text()?.split(' ').all(is_name) {
            return Err(command.mistake("give the command's words alone, as in `issue read`; values go in `args`"));
        }
        Ok(Suggestion {
            when: node.maybe("if", Node::expr)?,
            command: command.string()?,
            args: node.maybe("args", Node::expr)?,
            why: node.maybe("why", Node::message)?,
        })
    }

    /// `target` is the `--env` and `--app` of the call that it follows.
    pub fn next(&self, scope: &Json, target: &[String], why: &str) -> Option<Next> {
        if !self.when.as_ref().map_or(Ok(true), |when| when.holds(scope)).ok()? {
            return None;
        }
        let args = self.args.as_ref().map_or(Ok(Json::NULL), |args| args.eval(scope)).ok()?;
        let flags = args
            .entries()
            .into_iter()
            .flat_map(|(name, value)| flag_words(&Arg::new(&name, Default::default()).flag, &value));
        let words = self.command.split(' ').map(str::to_owned).chain(flags).chain(target.iter().cloned());
        Some(Next::new(words, self.why.as_ref().and_then(|why| why.describe(scope)).unwrap_or_else(|| why.to_owned())))
    }
}

impl Command {
    /// From a source in `Manifest::commands`.
    pub fn load(head: &Head, name: &str, source: &Value) -> crate::Result<Self> {
        Ok(Self::read(head, name, &Node::root(source))?)
    }

    pub(super) fn read(head: &Head, name: &str, node: &Node) -> Read<Self> {
        if !name.split(' ').all(is_name) || name.split(' ').count() > MAX_COMMAND_WORDS {
            return Err(node.mistake("a command's name is one to four words of lower-case letters, digits and hyphens"));
        }
        let node = &node.seeing(head.values.clone()).with_own_values()?;
        let args = node.members("args", read_arg)?;
        let (mut steps, script) = (Vec::new(), node.maybe("script", Node::string)?);
        if let Some(path) = &script {
            node.only(&SCRIPT_KEYS)?;
            if !path.starts_with("scripts/") {
                return Err(node.at("script").mistake("a script is a file under scripts/"));
            }
        } else {
            steps = read_steps(head, node)?;
            place_args(node, &mut steps)?;
            for step in steps.iter_mut().filter(|step| step.takes_starting_risk) {
                step.risk = Starting::of(step, name, node.need("summary")?.text()?, &args).risk;
            }
        }
        let of_script: Option<Effect> = script.as_ref().map_or(Ok(None), |_| node.maybe("effect", Node::parse))?;
        let filled = args
            .iter()
            .filter(|arg| arg.from.is_some())
            .map(|arg| Ok(Filled { arg: arg.clone(), from: node.at("args").at(&arg.name).need("from")?.expr()? }));
        let own_types = node.each("app_type", Node::string)?;
        let mut command = Command {
            name: name.to_owned(),
            usage: Default::default(),
            hidden: node.flag("hidden")?,
            app_types: if own_types.is_empty() { head.app_types.clone() } else { own_types },
            filled: filled.collect::<Read<_>>()?,
            require: node.each("require", Requirement::read)?,
            paging: node.maybe("pages", |pages| Paging::read(pages, &steps))?,
            download: node.maybe("download", |download| Download::read(download, node, &steps))?,
            stage: node.maybe("stage", Stage::read)?,
            conceal: node.maybe("conceal", Node::expr)?,
            output: node.maybe("output", Node::expr)?,
            next: node.each("next", Suggestion::read)?,
            warning: node.maybe("warning", Node::message)?,
            examples: node.each("examples", |example| Example::read(example, &steps))?,
            steps,
        };
        let reads_git = command.exprs().flat_map(|expr| expr.reads("git")).any(|path| path != ["repo"]);
        let full_name = format!("{} {name}", head.name);
        command.usage = std::sync::Arc::new(Usage {
            summary: node.need("summary")?.string()?,
            description: node.maybe("description", Node::string)?.unwrap_or_default(),
            effect: command.steps.iter().map(|step| step.effect).max().or(of_script).unwrap_or_default(),
            risk: command
                .steps
                .iter()
                .map(|step| step.risk.ceiling())
                .max()
                .unwrap_or(if of_script == Some(Effect::Write) { Risk::Medium } else { Risk::Low }),
            risk_rule: command.risk_rule(),
            paged: command.paging.is_some(),
            downloads: command.download.is_some(),
            reads_git,
            columns: node.each("columns", Node::string)?,
            requests: command.steps.iter().map(|step| step.api.to_string()).collect(),
            examples: command.examples.iter().map(|example| example_line(&full_name, &args, example)).collect(),
            package: String::new(),
            is_on_trial: false,
            script,
            name: full_name,
            args,
        });
        Ok(command)
    }

    pub(super) fn exprs(&self) -> impl Iterator<Item = &Expr> {
        let own = self
            .filled
            .iter()
            .map(|filled| &filled.from)
            .chain(self.require.iter().map(|requirement| &requirement.that));
        own.chain(self.steps.iter().flat_map(Step::exprs))
            .chain(&self.output)
            .chain(&self.warning)
            .chain(&self.conceal)
            .chain(self.stage.iter().map(|stage| &stage.key))
    }

    pub fn check_requirements(&self, scope: &Json) -> crate::Result<()> {
        self.require.iter().try_for_each(|requirement| requirement.check(scope))
    }

    pub fn concealed(&self, scope: &Json) -> crate::Result<Vec<String>> {
        self.conceal.as_ref().map_or(Ok(Vec::new()), |conceal| Ok(conceal.eval(scope)?.texts()))
    }

    /// Whether its answer is made from the last reply, which otherwise passes through unparsed.
    pub fn reads_its_reply(&self) -> bool {
        self.output.is_some() || self.warning.is_some() || !self.next.is_empty()
    }

    /// The commands that it suggests after a success. `target` is the call's `--env` and `--app`.
    pub fn suggestions(&self, scope: &Json, target: &[String]) -> Vec<Next> {
        self.next.iter().filter_map(|suggestion| suggestion.next(scope, target, "A usual next step.")).collect()
    }

    /// Why a success is less than it seems, if it is.
    pub fn warning(&self, scope: &Json) -> Option<String> {
        Some(crate::text::shorten(&self.warning.as_ref()?.describe(scope)?, 1000))
    }

    /// The reads that come before any write.
    pub fn leading(&self) -> &[Step] {
        &self.steps[..self.steps.iter().position(Step::is_write).unwrap_or(self.steps.len())]
    }

    /// Whether a run of it can outlast the call that starts it.
    pub fn is_followed(&self) -> bool {
        self.steps[self.leading().len()..].iter().any(|step| step.wait.is_some())
    }

    /// Whether it cannot run without knowing the app, whatever arguments it is given.
    pub fn needs_app(&self) -> bool {
        self.steps.iter().flat_map(Step::request_exprs).any(|expr| expr.reads("app").next().is_some())
    }

    pub fn asks_where_repo_is(&self) -> bool {
        self.exprs().any(|expr| expr.source().contains("on_system"))
    }

    pub fn reads_git_repo(&self) -> bool {
        self.exprs().flat_map(|expr| expr.reads("git")).any(|path| path.first().is_none_or(|part| part == "repo"))
    }

    /// Whether it is a stage whose case is known before any request.
    pub fn has_early_case(&self) -> bool {
        self.stage.as_ref().is_some_and(|stage| {
            ["steps", "body", "headers", "order"].iter().all(|root| stage.key.reads(root).next().is_none())
        })
    }

    /// Whether the app gives any of what it sends.
    pub fn is_for_an_app(&self) -> bool {
        self.needs_app() || self.filled.iter().any(Filled::reads_app)
    }

    /// What its requests take straight from `.app` or `.git`, and not through an argument.
    pub fn values_read(&self, root: &str, scope: &Json) -> Vec<Json> {
        let paths = self.steps.iter().flat_map(Step::request_exprs).flat_map(|expr| expr.reads(root));
        paths.map(|path| scope.get(root).at(path.iter().map(String::as_str))).collect()
    }

    /// Takes the risks that maintainers have set. A read keeps its own, and becomes a run when it meets the stored one.
    pub fn recalibrate(&mut self, risk_of: impl Fn(&Step) -> Option<Risk>) {
        let mut highest = if self.steps.is_empty() { self.usage.risk } else { Risk::Low };
        for step in &mut self.steps {
            let set = risk_of(step);
            highest = highest.max(set.unwrap_or(step.risk.ceiling()));
            if let Some(risk) = set.filter(|_| step.is_write()) {
                (step.risk, step.takes_starting_risk) = (RiskRule::fixed(risk), false);
            }
        }
        let risk_rule = self.risk_rule();
        let usage = std::sync::Arc::make_mut(&mut self.usage);
        (usage.risk, usage.risk_rule) = (highest, risk_rule);
    }

    fn risk_rule(&self) -> Option<String> {
        let floor = self.steps.iter().map(|step| step.risk.floor()).max()?;
        self.steps.iter().find(|step| step.risk.ceiling() > floor).map(|step| step.risk.to_string())
    }

    /// This one-request read, to be handled as a write.
    pub fn as_write(&self) -> Option<Command> {
        let [step] = &self.steps[..] else { return None };
        let usage = Usage { effect: Effect::Write, ..Usage::clone(&self.usage) }.into();
        // A list's `output` is for one item.
        let output = self.output.clone().filter(|_| self.paging.is_none());
        Some(Command {
            steps: vec![Step { effect: Effect::Write, wait: None, ..step.clone() }],
            paging: None,
            usage,
            output,
            ..self.clone()
        })
    }

    /// Whether an expression asks for a file's digests beyond SHA-256, which take another pass over it.
    pub fn needs_more_digests(&self) -> bool {
        self.exprs().any(|expr| ["sha1", "sha512", "integrity"].iter().any(|digest| expr.source().contains(digest)))
    }
}

fn read_steps(head: &Head, node: &Node) -> Read<Vec<Step>> {
    let mut steps = Vec::new();
    if let Some(listed) = node.get("steps") {
        node.only(&[&COMMAND_KEYS[..], &SHARED_KEYS].concat())?;
        for item in listed.items() {
            steps.push(Step::read_listed(head, node, &item, format!("step{}", steps.len() + 1))?);
        }
        if let Some(risk) = node.get("risk").filter(|_| !steps.iter().any(Step::is_write)) {
            return Err(risk.mistake("this risk is for the command's writes, and it has none; put it on a step"));
        }
    } else {
        node.only(&[&COMMAND_KEYS[..], &REQUEST_KEYS, &WAIT_KEYS].concat())?;
        steps.push(Step::read(head, node, node)?);
    }
    if steps.is_empty() {
        return Err(node.at("steps").mistake("list at least one step"));
    }
    for (index, phase) in node.get("follow").map(|follow| follow.items()).unwrap_or_default().iter().enumerate() {
        let unnamed = if index == 0 { "follow".to_owned() } else { format!("follow{}", index + 1) };
        let step = Step::read_listed(head, node, phase, unnamed)?;
        if step.wait.is_none() {
            return Err(phase.mistake("`state` is missing"));
        }
        if !steps.iter().any(Step::is_write) {
            return Err(phase.mistake("only a write is followed; a read repeats with `until`"));
        }
        steps.push(step);
    }
    Ok(steps)
}

/// An example as typed. It leaves out `--confirm`, which agents would otherwise add everywhere.
fn example_line(command: &str, args: &[Arg], example: &Example) -> ExampleLine {
    let mut words: Vec<String> = command.split(' ').map(str::to_owned).collect();
    let mut flags = Vec::new();
    let mut by_position = true;
    for arg in args {
        let given =
            example.args.entries().into_iter().find(|(key, _)| kebab(key) == kebab(&arg.name)).map(|(_, value)| value);
        let bare = given
            .as_ref()
            .and_then(|value| if value.is_scalar() { Some(vec![value.text()]) } else { arg.spelt_one_by_one(value) });
        match bare.filter(|bare| arg.positional && by_position && !bare.iter().any(|word| word.starts_with('-'))) {
            Some(bare) => words.extend(bare),
            None => {
                by_position &= !arg.positional;
                flags.extend(arg.to_words(&given.unwrap_or_default()));
            }
        }
    }
    ExampleLine { summary: example.summary.clone(), command: command_line(words.iter().chain(&flags)) }
}
