//! From the caller's words and files to a call.

use enact_contract::argv::{Given, Line, Parsed};
use enact_contract::json::Json;
use enact_contract::text::decode;
use enact_contract::usage::Usage;
use enact_contract::{Error, Result, args};

use crate::caller::Caller;

/// Whether a flag stands before any `--`. It is asked before parsing, since a usage error needs it too.
pub fn has_flag(caller: &Caller, flag: &str) -> bool {
    caller.start.args.iter().take_while(|arg| *arg != "--").any(|arg| arg == flag)
}

pub fn line_of(caller: &Caller) -> Result<Line> {
    let tokens = caller.start.args.iter().map(|arg| String::from_utf8(arg.to_vec())).collect::<Result<_, _>>();
    tokens.map(Line::new).map_err(|_| Error::invalid("an argument is not UTF-8 text"))
}

pub async fn parse(line: &Line, usage: &Usage, caller: &Caller) -> Result<Parsed> {
    let given = line.read(usage)?;
    let mut parsed = given.parsed(usage, &caller.start.trace, read_args(usage, &given, caller).await?)?;
    crate::scripts::confine(caller.env(crate::caller::CONFINEMENT), usage, &mut parsed.call)?;
    crate::narrow::check(&parsed.narrowing).map(|()| parsed)
}

async fn read_args(usage: &Usage, given: &Given, caller: &Caller) -> Result<Json> {
    let mut values = match given.text("input") {
        Some(source) => args::accept(&usage.args, &read_input(&source, caller).await?)?,
        None => Json::empty_object(),
    };
    for mut typed in given.by_argument(usage, &values)? {
        if let Some(path) = &typed.file {
            let bytes = caller.read_file(path).await?;
            let text = decode(path, &bytes)?;
            // A file's last newline is part of a text, and not of a secret.
            typed.words.push(if typed.arg.secret { text.trim_end_matches(['\r', '\n']) } else { &text }.to_owned());
        }
        typed.add_to(&mut values)?;
    }
    Ok(values)
}

async fn read_input(source: &str, caller: &Caller) -> Result<Json> {
    let (name, bytes) = match source.strip_prefix('@').or((source == "-").then_some("-")) {
        Some(path) => (if path == "-" { "standard input" } else { path }, caller.read_file(path).await?),
        None if source.trim_start().starts_with('{') => ("--input", source.as_bytes().to_vec()),
        None => {
            return Err(Error::invalid("--input takes @FILE, or - for standard input")
                .hint(format!("did you mean `--input @{source}`?")));
        }
    };
    let text = decode(name, &bytes)?;
    let input = Json::parse(text.as_bytes()).map_err(|cause| Error::invalid(format!("{name} is not JSON: {cause}")))?;
    if !input.is_object() {
        return Err(Error::invalid(format!("{name} must hold one JSON object of arguments")));
    }
    match enact_contract::json::repeated_key(&text) {
        Some(key) => Err(Error::invalid(format!("{name} gives `{key}` more than once"))),
        None => Ok(input),
    }
}
