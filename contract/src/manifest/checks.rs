//! What a command must satisfy beyond its shape. A stored command has passed these already.

use serde_json::Value;

use super::node::{Node, Read};
use super::{Command, Head, Step};
use crate::args::Arg;
use crate::risk::Effect;
use crate::text::nearest;

impl Command {
    /// Reads and checks one command, as a whole manifest's are. The error is the place and the cause.
    pub fn checked(head: &Head, name: &str, source: &Value) -> Result<Self, String> {
        let node = Node::root(source);
        let command = Self::read(head, name, &node).and_then(|command| command.check(&node).map(|()| command));
        command.map_err(|mistake| format!("{}: {}", mistake.path.join("."), mistake.cause))
    }

    pub(super) fn check(&self, node: &Node) -> Read<()> {
        let args = &self.usage.args;
        let (mut flags, mut words_are_taken) = (std::collections::HashSet::new(), false);
        for arg in args {
            let place = node.at("args").at(&arg.name);
            arg.check_schema().map_err(|cause| place.mistake(cause))?;
            if arg.secret && arg.kind().is_some_and(|kind| kind != "string") {
                return Err(place.mistake("only text can be masked, so a secret must be a string"));
            }
            if arg.flag.is_empty() || !flags.insert(&arg.flag) {
                return Err(place.mistake(format!(
                    "--{} cannot be its flag; rename it, and give the system's name for it in `as`",
                    arg.flag
                )));
            }
            if arg.positional && std::mem::replace(&mut words_are_taken, arg.kind() == Some("array")) {
                return Err(place.mistake("a positional array takes all the words, so it must come last"));
            }
        }
        if let Some(file) = args.iter().find(|arg| arg.file && !self.steps.iter().any(Step::is_write)) {
            return Err(node.at("args").at(&file.name).mistake("only a write can send a file"));
        }
        let is_read =
            |arg: &Arg| self.exprs().flat_map(|expr| expr.reads("args")).any(|path| path.first() == Some(&arg.name));
        if let Some(files) = args.iter().find(|arg| arg.file && arg.kind() == Some("array") && is_read(arg)) {
            return Err(node
                .at("args")
                .at(&files.name)
                .mistake("a list of files goes into the body as it is, so no expression can read it"));
        }
        if self.steps.iter().rfind(|step| step.is_write()).is_some_and(|last| last.prepares)
            || self.steps.iter().any(|step| step.prepares && !step.is_write())
        {
            return Err(node.at("steps").mistake("`prepares` is for a write that another write follows"));
        }
        if self
            .stage
            .as_ref()
            .is_some_and(|stage| !self.has_early_case() && (stage.after.is_some() || self.usage.effect == Effect::Read))
        {
            return Err(node
                .at("stage")
                .at("key")
                .mistake("only the first stage, if it writes, can take its key from a reply"));
        }
        let step_nodes = if self.steps.is_empty() { Vec::new() } else { step_nodes(node) };
        for (index, place) in step_nodes.iter().enumerate() {
            self.check_step(index, place)?;
        }
        let names = || args.iter().map(|arg| arg.name.as_str());
        if let Some(unknown) = self
            .exprs()
            .flat_map(|expr| expr.reads("args"))
            .filter_map(<[String]>::first)
            .find(|name| !names().any(|known| known == *name))
        {
            let near = nearest(unknown, names()).map(|near| format!("; did you mean `{near}`?")).unwrap_or_default();
            return Err(node.mistake(format!("an expression reads `.args.{unknown}`, which is not an argument{near}")));
        }
        if let Some(walk) = self
            .paging
            .as_ref()
            .and_then(|paging| paging.walk.as_ref())
            .filter(|walk| !names().any(|name| name == walk.arg))
        {
            return Err(node.at("pages").at("walk").mistake(format!("`{}` is not an argument", walk.arg)));
        }
        for (example, place) in
            self.examples.iter().zip(node.get("examples").map(|examples| examples.items()).unwrap_or_default())
        {
            crate::args::accept(args, &example.args)
                .map_err(|error| place.at("args").mistake(error.message.clone()))?;
        }
        Ok(())
    }

    fn check_step(&self, index: usize, node: &Node) -> Read<()> {
        let (step, earlier, leading) = (&self.steps[index], &self.steps[..index], self.leading());
        if earlier.iter().any(|other| other.name == step.name) {
            return Err(node.at("name").mistake(format!("two steps are named `{}`", step.name)));
        }
        for name in step.api.parameters() {
            let is_order =
                name == "order" && !step.is_write() && self.steps[..=index].iter().any(|step| step.order.is_some());
            if !is_order
                && !step.with.iter().any(|(given, _)| given == name)
                && !self.usage.args.iter().any(|arg| arg.name == name)
            {
                return Err(node
                    .at("request")
                    .mistake(format!("nothing fills `{{{name}}}`: add it to `args`, or to `with`")));
            }
        }
        if index < leading.len() && step.wait.as_ref().is_some_and(|wait| wait.state.is_some()) {
            return Err(node
                .at("state")
                .mistake("`state` follows a write; a read before any write repeats with `until`"));
        }
        let is_known = |name: &String| self.steps[..=index].iter().any(|step| step.name == *name);
        if let Some(name) =
            step.exprs().flat_map(|expr| expr.reads("steps")).filter_map(<[String]>::first).find(|name| !is_known(name))
        {
            return Err(node.mistake(format!("`.steps.{name}` is not an earlier step")));
        }
        if step.risk_exprs().any(|expr| expr.reads("steps").next().is_some()) {
            return Err(node.at("risk").mistake("a risk is decided before any request, so it cannot read `.steps`"));
        }
        if !step.is_write() || index == leading.len() {
            return Ok(());
        }
        // Writes are frozen and shown together, before the first one is sent.
        let is_late = |path: &&[String]| path.first().is_none_or(|name| !leading.iter().any(|step| step.name == *name));
        if step.guard_exprs().flat_map(|expr| expr.reads("steps")).any(|path| is_late(&path)) {
            return Err(
                node.mistake("whether a write is sent cannot depend on a reply that comes after the first write")
            );
        }
        let slots: Vec<&[String]> = step.request_exprs().flat_map(|expr| expr.reads("steps")).filter(is_late).collect();
        let overlaps = |slot: &&[String]| {
            slot.is_empty() || slots.iter().any(|other| other.len() > slot.len() && other.starts_with(slot))
        };
        if slots.iter().any(overlaps) || step.request_exprs().any(|expr| expr.reads("order").next().is_some()) {
            return Err(node.mistake(
                "name each value that this write takes from an earlier one in full, as in `.steps.pull.number`",
            ));
        }
        Ok(())
    }
}

/// The nodes of the command's own request or of its `steps`, then those of `follow`.
fn step_nodes<'a>(command: &Node<'a>) -> Vec<Node<'a>> {
    let own = command.get("steps").map_or_else(|| vec![command.clone()], |steps| steps.items());
    [own, command.get("follow").map(|follow| follow.items()).unwrap_or_default()].concat()
}
