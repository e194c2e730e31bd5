//! One request of a command: a step, or a phase of `follow`.

use std::time::Duration;

use serde::Deserialize;

use super::Head;
use super::command::Suggestion;
use super::node::{Node, Read};
use super::states::read_state;
use crate::expr::Expr;
use crate::json::Json;
use crate::request::{Api, Spelling};
use crate::risk::{Condition, Effect, Risk, RiskRule};
use crate::{Code, Error};

pub(super) const REQUEST_KEYS: [&str; 18] = [
    "request",
    "system",
    "operation",
    "effect",
    "risk",
    "with",
    "query",
    "headers",
    "body",
    "encoding",
    "content_type",
    "reply",
    "on_202",
    "allow",
    "errors",
    "require",
    "timeout",
    "order",
];
pub(super) const STEP_KEYS: [&str; 5] = ["name", "values", "if", "output", "prepares"];
pub(super) const WAIT_KEYS: [&str; 8] =
    ["until", "state", "every", "deadline", "reason", "approval_url", "result", "logs"];

/// Headers that say who calls, where to, or how the message is framed: the gateway's alone.
const RESERVED_HEADERS: [&str; 14] = [
    "authorization",
    "proxy-authorization",
    "cookie",
    "host",
    "content-length",
    "content-type",
    "transfer-encoding",
    "connection",
    "upgrade",
    "traceparent",
    "forwarded",
    "x-http-method-override",
    "x-http-method",
    "x-method-override",
];

const FASTEST_POLL: Duration = Duration::from_millis(50);

#[derive(Clone, Debug)]
pub struct Step {
    pub name: String,
    pub system: String,
    pub api: Api,
    pub effect: Effect,
    pub risk: RiskRule,
    /// Set for a write whose manifest states no risk.
    pub takes_starting_risk: bool,
    /// Set for a write that leaves nothing behind unless a later one follows, so that a failure after it is no part done.
    pub prepares: bool,
    pub when: Option<Expr>,
    pub require: Vec<Requirement>,
    /// Values for the path that are not arguments.
    pub with: Vec<(String, Expr)>,
    pub query: Option<Expr>,
    pub headers: Vec<(String, Expr)>,
    pub body: Option<Expr>,
    /// The arguments that go into this request as they are.
    pub placed: Vec<Placement>,
    pub encoding: Encoding,
    pub content_type: Option<String>,
    pub timeout: Option<Duration>,
    pub reply: ReplyKind,
    pub on_202: On202,
    pub allow: Vec<u16>,
    pub errors: Vec<ErrorRule>,
    pub output: Option<Expr>,
    pub order: Option<Expr>,
    pub wait: Option<Wait>,
}

#[derive(Clone, Debug)]
pub struct Placement {
    pub arg: String,
    /// The name that the system knows it by.
    pub wire: String,
    pub place: Place,
    /// Sends an array, or an object's names and values, as one value, joined by this.
    pub join: Option<String>,
    pub spelling: Option<Spelling>,
    pub explodes: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Place {
    Path,
    Query,
    Header,
    Cookie,
    Body,
    None,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Encoding {
    #[default]
    Json,
    Form,
    Multipart,
    Raw,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ReplyKind {
    #[default]
    Auto,
    Text,
    /// A success whose body cannot be read is still a success, with null for its data.
    Any,
}

/// What a reply of 202 means, unless a later step follows the work to its end.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum On202 {
    #[default]
    Succeeded,
    Accepted,
}

/// A read that repeats until the system has an outcome.
#[derive(Clone, Debug)]
pub struct Wait {
    /// Gives `running`, `awaiting_approval`, `succeeded`, `failed` or `rejected`.
    pub state: Option<Expr>,
    pub until: Option<Expr>,
    pub every: Duration,
    pub deadline: Duration,
    pub reason: Option<Expr>,
    pub approval_url: Option<Expr>,
    pub result: Option<Expr>,
    pub logs: Option<Suggestion>,
}

#[derive(Clone, Debug)]
pub struct ErrorRule {
    pub when: Expr,
    pub verdict: Verdict,
}

#[derive(Clone, Debug)]
pub struct Requirement {
    pub that: Expr,
    pub verdict: Verdict,
}

/// The error that a rule of the manifest gives.
#[derive(Clone, Debug)]
pub struct Verdict {
    code: Option<Code>,
    message: Option<Expr>,
    hint: Option<Expr>,
}

impl Verdict {
    fn read(node: &Node, condition: &str) -> Read<(Expr, Self)> {
        node.only(&[condition, "code", "message", "hint"])?;
        let verdict = Verdict {
            code: node.maybe("code", Node::parse)?,
            message: node.maybe("message", Node::message)?,
            hint: node.maybe("hint", Node::message)?,
        };
        Ok((node.need(condition)?.expr()?, verdict))
    }

    pub fn error(&self, scope: &Json, code: Code, message: impl FnOnce() -> String) -> Error {
        let words = |expr: &Option<Expr>| expr.as_ref().and_then(|expr| expr.describe(scope));
        let mut error = self.code.unwrap_or(code).error(words(&self.message).unwrap_or_else(message));
        error.hint = words(&self.hint);
        error
    }
}

impl ErrorRule {
    pub(super) fn read(node: &Node) -> Read<Self> {
        Verdict::read(node, "when").map(|(when, verdict)| ErrorRule { when, verdict })
    }
}

impl Requirement {
    pub(super) fn read(node: &Node) -> Read<Self> {
        node.need("message")?;
        Verdict::read(node, "that").map(|(that, verdict)| Requirement { that, verdict })
    }

    pub fn check(&self, scope: &Json) -> crate::Result<()> {
        if self.that.holds(scope)? {
            return Ok(());
        }
        Err(self.verdict.error(scope, Code::Conflict, || format!("`{}` does not hold", self.that.source())))
    }
}

impl Step {
    /// An item of `steps` or of `follow`, which inherits its command's system, risk and error rules.
    pub(super) fn read_listed(head: &Head, command: &Node, node: &Node, unnamed: String) -> Read<Self> {
        node.only(&[&REQUEST_KEYS[..], &STEP_KEYS, &WAIT_KEYS].concat())?;
        let node = &node.with_own_values()?;
        let mut step = Self::read(head, command, node)?;
        step.name = node.maybe("name", Node::string)?.unwrap_or(unnamed);
        if step.name.is_empty() || !step.name.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_') {
            return Err(node.at("name").mistake("use letters, digits and `_`, so that `.steps.NAME` can name it"));
        }
        step.prepares = node.flag("prepares")?;
        step.when = node.maybe("if", Node::expr)?;
        step.output = node.maybe("output", Node::expr)?;
        step.require = node.each("require", Requirement::read)?;
        step.errors.splice(0..0, node.each("errors", ErrorRule::read)?);
        Ok(step)
    }

    pub(super) fn read(head: &Head, command: &Node, node: &Node) -> Read<Self> {
        let request = node.need("request")?;
        let api = Api::parse(request.text()?, node.maybe("operation", Node::string)?)
            .map_err(|cause| request.mistake(cause))?;
        let system = node.get("system").or_else(|| command.get("system")).map(|node| node.name().map(str::to_owned));
        let system = system.transpose()?.or_else(|| head.system.clone());

        let stated_effect: Option<Effect> = node.maybe("effect", Node::parse)?;
        let effect = stated_effect.unwrap_or(Effect::of_method(&api.method));
        let stated_risk = node.get("risk").or_else(|| command.get("risk").filter(|_| effect == Effect::Write));
        // The starting rule reads the arguments too, so it is applied once they are placed.
        let risk = stated_risk.as_ref().map(read_risk).transpose()?.unwrap_or(RiskRule::fixed(Risk::Low));
        // Only a run can wait for a flag or a person, so a risky read is treated as a write.
        let effect = if risk.ceiling() > Risk::Low { Effect::Write } else { effect };

        let step = Step {
            name: "request".to_owned(),
            system: system.ok_or_else(|| node.mistake("`system` is missing, here and at the top of the manifest"))?,
            effect,
            risk,
            takes_starting_risk: effect == Effect::Write && stated_risk.is_none(),
            prepares: false,
            when: None,
            require: Vec::new(),
            with: node.members("with", |name, value| Ok((name.to_owned(), value.expr()?)))?,
            query: node.maybe("query", Node::expr)?,
            headers: [head.headers.clone(), read_headers(node)?].concat(),
            body: node.maybe("body", Node::expr)?,
            placed: Vec::new(),
            encoding: node.maybe("encoding", Node::parse)?.unwrap_or_default(),
            content_type: node.maybe("content_type", Node::string)?,
            timeout: node.maybe("timeout", Node::duration)?,
            reply: node.maybe("reply", Node::parse)?.unwrap_or_default(),
            on_202: node.maybe("on_202", Node::parse)?.unwrap_or(head.on_202),
            allow: node.each("allow", Node::parse)?,
            errors: [command.each("errors", ErrorRule::read)?, head.errors.clone()].concat(),
            output: None,
            order: node.maybe("order", Node::expr)?,
            wait: Wait::read(node)?,
            api,
        };
        if step.wait.is_some() && step.is_write() {
            return Err(
                request.mistake("a write is sent once, so it cannot repeat; if this only reads, add `effect: read`")
            );
        }
        if step.encoding == Encoding::Raw && step.body.is_none() {
            return Err(node.at("encoding").mistake("a raw body needs `body`"));
        }
        Ok(step)
    }

    /// How the argument that goes to `place` under the name `wire` is spelt.
    pub fn placement(&self, place: Place, wire: &str) -> Option<&Placement> {
        self.placed.iter().find(|placement| placement.place == place && placement.wire == wire)
    }

    /// As the audit and traces name it.
    pub fn api_name(&self) -> String {
        format!("{} {}", self.system, self.api)
    }

    pub fn is_write(&self) -> bool {
        self.effect == Effect::Write
    }

    /// The expressions that build the request.
    pub fn request_exprs(&self) -> impl Iterator<Item = &Expr> {
        self.with.iter().chain(&self.headers).map(|(_, expr)| expr).chain(&self.query).chain(&self.body)
    }

    /// The expressions that decide whether it is sent.
    pub(super) fn guard_exprs(&self) -> impl Iterator<Item = &Expr> {
        self.when.iter().chain(self.require.iter().map(|requirement| &requirement.that))
    }

    pub(super) fn risk_exprs(&self) -> impl Iterator<Item = &Expr> {
        self.risk.cases.iter().filter_map(|(condition, _)| match condition {
            Condition::Holds(expr) => Some(expr),
            Condition::Environment(_) | Condition::Given(_) => None,
        })
    }

    pub(super) fn exprs(&self) -> impl Iterator<Item = &Expr> {
        let waits = self
            .wait
            .iter()
            .flat_map(|wait| [&wait.state, &wait.until, &wait.reason, &wait.approval_url, &wait.result]);
        self.request_exprs()
            .chain(self.guard_exprs())
            .chain(self.risk_exprs())
            .chain(&self.output)
            .chain(&self.order)
            .chain(waits.flatten())
    }

    /// Whether to send it: false if its `if` says so, an error if a requirement fails.
    pub fn applies(&self, scope: &Json) -> crate::Result<bool> {
        if !self.when.as_ref().map_or(Ok(true), |when| when.holds(scope))? {
            return Ok(false);
        }
        self.require.iter().try_for_each(|requirement| requirement.check(scope)).map(|()| true)
    }
}

impl Wait {
    fn read(node: &Node) -> Read<Option<Self>> {
        let (state, until) = (node.maybe("state", read_state)?, node.maybe("until", Node::expr)?);
        let patience = match (&state, &until) {
            (Some(_), Some(_)) => return Err(node.at("until").mistake("give `until` or `state`, not both")),
            (Some(_), None) => Duration::from_secs(24 * 3600),
            (None, Some(_)) => Duration::from_secs(60),
            (None, None) => {
                let stray = WAIT_KEYS.iter().find_map(|key| node.get(key));
                return stray.map_or(Ok(None), |stray| Err(stray.mistake("this needs `state` or `until` beside it")));
            }
        };
        let every = node.maybe("every", Node::duration)?.unwrap_or(Duration::from_secs(2));
        if every < FASTEST_POLL {
            return Err(node.at("every").mistake("poll no faster than every 50ms"));
        }
        Ok(Some(Wait {
            state,
            until,
            every,
            deadline: node.maybe("deadline", Node::duration)?.unwrap_or(patience),
            reason: node.maybe("reason", Node::message)?,
            approval_url: node.maybe("approval_url", Node::message)?,
            result: node.maybe("result", Node::expr)?,
            logs: node.maybe("logs", Suggestion::read)?,
        }))
    }
}

pub(super) fn read_headers(node: &Node) -> Read<Vec<(String, Expr)>> {
    node.members("headers", |name, value| {
        check_header(name, value)?;
        Ok((name.to_ascii_lowercase(), value.message()?))
    })
}

pub fn is_header_name(name: &str) -> bool {
    !name.is_empty() && name.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_.".contains(&b))
}

pub fn is_reserved_header(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    RESERVED_HEADERS.contains(&name.as_str()) || name.starts_with("x-enact-") || name.starts_with("x-forwarded-")
}

pub(super) fn check_header(name: &str, node: &Node) -> Read<()> {
    let name = name.to_ascii_lowercase();
    if !is_header_name(&name) {
        return Err(node.mistake(format!("`{name}` is not a header's name")));
    }
    if is_reserved_header(&name) {
        return Err(node.mistake(format!(
            "the gateway sets `{name}`; credentials belong to the system, and a body's type to `content_type`"
        )));
    }
    Ok(())
}

/// `high`, `{ test: medium, default: high }`, or `[{ when: .args.force, risk: high }, medium]`.
fn read_risk(node: &Node) -> Read<RiskRule> {
    if node.value.is_object() {
        let by_environment = node.entries()?.into_iter().filter(|(name, _)| *name != "default");
        let cases = by_environment.map(|(name, risk)| Ok((Condition::Environment(name.to_owned()), risk.parse()?)));
        return Ok(RiskRule { cases: cases.collect::<Read<_>>()?, otherwise: node.need("default")?.parse()? });
    }
    let mut cases = node.items();
    let otherwise = cases.pop().filter(|last| last.value.is_string());
    let otherwise =
        otherwise.ok_or_else(|| node.mistake("end the list with the risk for every other case, such as `medium`"))?;
    let cases = cases.iter().map(|case| {
        case.only(&["when", "risk"])?;
        Ok((Condition::Holds(case.need("when")?.expr()?), case.need("risk")?.parse()?))
    });
    Ok(RiskRule { cases: cases.collect::<Read<_>>()?, otherwise: otherwise.parse()? })
}
