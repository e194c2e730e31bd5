//! The words in which a command is declared.

use serde_json::{Value, json};

use crate::args::Arg;
use crate::risk::{Effect, Risk};
use crate::usage::{ExampleLine, Usage};

impl Usage {
    pub fn arg(mut self, arg: Arg) -> Self {
        self.args.push(arg);
        self
    }

    pub fn about(self, description: &str) -> Self {
        Usage { description: description.into(), ..self }
    }

    pub fn example(mut self, command: &str) -> Self {
        self.examples.push(ExampleLine { summary: String::new(), command: command.into() });
        self
    }

    pub fn writes(self, risk: Risk) -> Self {
        Usage { effect: Effect::Write, risk, ..self }
    }

    pub fn columns(self, columns: &[&str]) -> Self {
        Usage { columns: columns.iter().map(|column| (*column).into()).collect(), ..self }
    }

    pub fn list(self, columns: &[&str]) -> Self {
        Usage { paged: true, ..self.columns(columns) }
    }
}

pub fn typed(name: &str, description: &str, mut schema: Value) -> Arg {
    schema["description"] = description.into();
    Arg::new(name, schema.as_object().cloned().unwrap_or_default())
}

pub fn text(name: &str, description: &str) -> Arg {
    typed(name, description, json!({"type": "string"}))
}

pub fn switch(name: &str, description: &str) -> Arg {
    typed(name, description, json!({"type": "boolean"}))
}

pub fn choice(name: &str, description: &str, choices: &[&str]) -> Arg {
    typed(name, description, json!({"type": "string", "enum": choices}))
}

pub fn repeated(name: &str, description: &str) -> Arg {
    typed(name, &format!("{description}; repeat it for more"), json!({"type": "array"}))
}

pub fn words(name: &str, description: &str) -> Arg {
    positional(typed(name, description, json!({"type": "array"})))
}

pub fn positional(mut arg: Arg) -> Arg {
    arg.positional = true;
    arg
}

pub fn required(mut arg: Arg) -> Arg {
    arg.required = true;
    arg
}

/// What the command is about: required, and given by position.
pub fn subject(arg: Arg) -> Arg {
    required(positional(arg))
}

pub fn run_id() -> Arg {
    subject(text("run", "The run's id, from meta.run"))
}
