//! The plugin's own `steps`: written once, and named by the commands that take them.

use std::collections::HashSet;

use serde_json::Value;

use super::node::{Mistake, Node, Read};
use crate::text::nearest;

/// How much a manifest may grow by them.
const MOST_BYTES: usize = 16 << 20;

pub struct SharedSteps<'a> {
    steps: Vec<(&'a str, Node<'a>)>,
    used: HashSet<String>,
    bytes: usize,
}

/// A command with each shared step written out, so that it can be stored and read by itself.
pub struct Expanded {
    pub source: Value,
    /// For each step that was taken: its place in the command, its name, and the keys that the command gave it.
    taken: Vec<(Vec<String>, String, Vec<String>)>,
}

impl<'a> SharedSteps<'a> {
    pub fn of(root: &Node<'a>) -> Read<Self> {
        let steps = root.maybe("steps", Node::entries)?.unwrap_or_default();
        for (_, step) in &steps {
            if let Some(other) = step.get("use") {
                return Err(other.mistake("a shared step cannot take another; put `use` in the command"));
            }
            step.need("request")?;
        }
        Ok(SharedSteps { steps, used: HashSet::new(), bytes: 0 })
    }

    pub fn expand(&mut self, command: &Node) -> Read<Expanded> {
        let mut expanded = Expanded { source: command.value.clone(), taken: Vec::new() };
        for key in ["steps", "follow"] {
            let Some(listed) = command.get(key) else { continue };
            for (index, item) in listed.items().iter().enumerate() {
                let Some(name) = item.get("use").or_else(|| item.value.is_string().then(|| item.clone())) else {
                    continue;
                };
                let step = self.written_out(&name, item)?;
                let own_keys = item.value.as_object().map_or_default(|own| own.keys().cloned().collect());
                expanded.taken.push((item.path().to_vec(), name.string()?, own_keys));
                match &mut expanded.source[key] {
                    Value::Array(items) => items[index] = step,
                    lone => *lone = step,
                }
            }
        }
        Ok(expanded)
    }

    /// A step is checked only as part of a command, so one that none takes could hide any mistake.
    pub fn check_all_are_used(&self) -> Read<()> {
        match self.steps.iter().find(|(name, _)| !self.used.contains(*name)) {
            Some((_, step)) => Err(step.mistake("no command takes this step")),
            None => Ok(()),
        }
    }

    /// The keys beside `use` replace the shared step's.
    fn written_out(&mut self, name: &Node, item: &Node) -> Read<Value> {
        let wanted = name.text()?;
        let Some((_, shared)) = self.steps.iter().find(|(known, _)| *known == wanted) else {
            let near = nearest(wanted, self.steps.iter().map(|(known, _)| *known));
            let guess = near.map_or_default(|near| format!("; did you mean `{near}`?"));
            return Err(name.mistake(format!("the plugin's `steps` have no `{wanted}`{guess}")));
        };
        self.used.insert(wanted.to_owned());
        self.bytes += shared.value.to_string().len();
        if self.bytes > MOST_BYTES {
            return Err(
                name.mistake(format!("written out, the shared steps come to more than {} MiB", MOST_BYTES >> 20))
            );
        }
        let mut step = shared.value.clone();
        if shared.get("name").is_none() {
            step["name"] = wanted.into();
        }
        for (key, value) in item.value.as_object().into_iter().flatten().filter(|(key, _)| *key != "use") {
            step[key] = value.clone();
        }
        Ok(step)
    }
}

impl Expanded {
    /// Moves a mistake inside a shared step to where that step is written.
    pub fn blame(&self, mistake: Mistake) -> Mistake {
        for (place, name, own_keys) in &self.taken {
            if let Some(inside @ [key, ..]) = mistake.path.strip_prefix(&place[..])
                && !own_keys.contains(key)
                && key != "name"
            {
                let path = [&["steps".to_owned(), name.clone()], inside].concat();
                return Mistake { path, cause: format!("{} (as `{}` uses it)", mistake.cause, place[1]) };
            }
        }
        mistake
    }
}
