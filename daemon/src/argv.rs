//! From the caller's words and files to a call.

use enact_contract::args;
use enact_contract::argv::{Given, Line, Wait};
use enact_contract::call::Call;
use enact_contract::files::parse_size;
use enact_contract::json::Json;
use enact_contract::text::decode;
use enact_contract::usage::Usage;
use enact_contract::{Error, Result};

use crate::caller::Caller;

pub struct Parsed {
    pub call: Call,
    pub fields: Option<String>,
    pub jq: Option<String>,
    pub wait: Option<Wait>,
}

/// Whether a flag stands before any `--`. It is asked before parsing, since a usage error needs it too.
pub fn has_flag(caller: &Caller, flag: &str) -> bool {
    caller.start.args.iter().take_while(|arg| *arg != "--").any(|arg| arg == flag)
}

/// `--env`, before the command is known: it may decide which version of the command is meant.
pub fn env_of(caller: &Caller) -> Option<String> {
    let mut words = caller.start.args.iter().take_while(|arg| *arg != "--").map(|arg| String::from_utf8_lossy(arg));
    let flag = words.find(|word| word == "--env" || word.starts_with("--env="))?;
    flag.strip_prefix("--env=").map(str::to_owned).or_else(|| words.next().map(Into::into))
}

pub fn line_of(caller: &Caller) -> Result<Line> {
    let tokens = caller.start.args.iter().map(|arg| String::from_utf8(arg.to_vec())).collect::<Result<_, _>>();
    tokens.map(Line::new).map_err(|_| Error::invalid("an argument is not UTF-8 text"))
}

pub async fn parse(line: &Line, usage: &Usage, caller: &Caller) -> Result<Parsed> {
    let given = line.read(usage)?;
    let text = |flag: &str| given.text(flag);
    let number = |flag: &str| {
        text(flag)
            .map(|text| {
                text.parse().map_err(|_| Error::invalid(format!("--{flag} must be a whole number, not `{text}`")))
            })
            .transpose()
    };
    let max_size =
        text("max-size").map(|text| parse_size(&text).map_err(|cause| Error::invalid(format!("--max-size: {cause}"))));
    let mut call = Call {
        trace: caller.start.trace.clone(),
        command: usage.name.clone(),
        args: read_args(usage, &given, caller).await?,
        env: text("env"),
        app: text("app"),
        confirm: given.is_set("confirm"),
        dry_run: given.is_set("dry-run"),
        idempotency_key: text("idempotency-key"),
        intent: text("intent"),
        limit: number("limit")?,
        max_pages: number("max-pages")?,
        cursor: text("cursor"),
        output: text("output"),
        max_size: max_size.transpose()?,
        ..Call::default()
    };
    crate::scripts::confine(caller, usage, &mut call)?;
    let wait = text("wait")
        .map(|text| if text.is_empty() { Ok(Wait::DEFAULT) } else { Wait::parse("wait", &text) })
        .transpose()?;
    Ok(Parsed { call, fields: text("fields"), jq: text("jq"), wait })
}

async fn read_args(usage: &Usage, given: &Given, caller: &Caller) -> Result<Json> {
    let mut values = match given.text("input") {
        Some(source) => args::accept(&usage.args, &read_input(&source, caller).await?)?,
        None => Json::empty_object(),
    };
    for mut typed in given.by_argument(usage, |arg| !values.get(&arg.name).is_null())? {
        if let Some(path) = &typed.file {
            let bytes = caller.read_file(path).await?;
            let text = decode(path, &bytes)?;
            // A file's last newline is part of a text, and not of a secret.
            typed.words.push(if typed.arg.secret { text.trim_end_matches(['\r', '\n']) } else { &text }.to_owned());
        }
        if !typed.words.is_empty() {
            values.set(&typed.arg.name, typed.arg.from_words(&typed.words)?);
        }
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
