//! `plugin import`, which reads and writes files and so runs in the caller's own process.

use std::io::{ErrorKind, Read};
use std::path::Path;

use enact_authoring::import::{Description, Imported, Options, Report, Selection, Unsure, import};
use enact_contract::builtins::Builtin;
use enact_contract::builtins::declare::{repeated, required, subject, switch, text};
use enact_contract::call::Call;
use enact_contract::envelope::{Answer, Next};
use enact_contract::json::Json;
use enact_contract::risk::Risk;
use enact_contract::text::{count, decode, visible};
use enact_contract::{Code, Error, Layer, Result};
use enact_daemon::commands::{Command, Invoked};
use enact_daemon::session::Session;
use enact_daemon::views::{Emphasis, Outcome, Style};

pub const PLUGIN_IMPORT: Command = Command {
    builtin: Builtin::new("plugin import", "Write a plugin from an OpenAPI description or a YApi export", |usage| {
        usage
            .writes(Risk::Low)
            .arg(subject(text("file", "OpenAPI 2.0, 3.0 or 3.1 as JSON or YAML, or a YApi export")))
            .arg(required(text("name", "The plugin's name")))
            .arg(text("system", "The system that it calls; the plugin's name by default"))
            .arg(text("dir", "The plugin's folder; ./NAME by default"))
            .arg(repeated("tag", "Only operations with this tag"))
            .arg(repeated("path", "Only operations at or below this path"))
            .arg(switch("accept-reads", "Mark as reads the POSTs that are named as queries"))
            .about("Importing again keeps your edits, and shows what the API changed.")
            .example("enact plugin import swagger.json --name gitea --system gitea")
    })
    .with_own_dry_run(),
    run: |Invoked { session, call, .. }| Box::pin(async move { Ok(run(session, call)?.into()) }),
};

const MAX_DESCRIPTION_BYTES: u64 = 128 << 20;
/// How many of each kind of remark a person is shown.
const SHOWN: usize = 30;

pub fn run(session: &Session, call: &Call) -> Result<Outcome> {
    let args = &call.args;
    let (file, name) = (args.get("file").text(), args.get("name").text());
    let texts = |flag| args.get(flag).texts();
    let selection =
        Selection { tags: texts("tag"), paths: texts("path"), accepts_reads: args.get("accept-reads").is_true() };
    let dir = args.get("dir").some_text().unwrap_or_else(|| name.clone());
    let dir = if dir.starts_with(['.', '/']) { dir } else { format!("./{dir}") };

    let description = read_description(&file)?;
    let existing = |inside: &str| match std::fs::read(Path::new(&dir).join(inside)) {
        Ok(bytes) => Ok(Some(decode(inside, &bytes)?.into_owned())),
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
        Err(cause) => Err(Error::invalid(format!("{dir}/{inside} cannot be read: {cause}"))),
    };
    let Imported { files, report } =
        import(&description, Options { name, system: args.get("system").some_text(), selection }, &existing)?;
    // The process ends next, which is quicker than freeing a large document.
    std::mem::forget(description);
    for (inside, text) in files.iter().filter(|_| !call.dry_run) {
        enact_daemon::disk::replace(&Path::new(&dir).join(inside), text.as_deref().map(str::as_bytes))?;
    }

    let mut data = Json::object([("dir", dir.as_str().into())]);
    Json::of(&report).entries().into_iter().for_each(|(key, value)| data.set(&key, value));
    let mut answer = Answer::new(&data);
    answer.meta.dry_run = call.dry_run;
    answer.meta.next.extend((!call.dry_run).then(|| {
        Next::new(["plugin", "install", &dir], "Install it, once the user has seen what is proposed and unsupported.")
    }));
    Ok(Outcome::worded(answer, in_words(&dir, &report, &Style::of_stdout(&session.caller))))
}

fn read_description(file: &str) -> Result<Description> {
    if file.contains("://") {
        return Err(Error::invalid("a description is read from a file").hint("save it first"));
    }
    let (folder, name) = file
        .rsplit_once('/')
        .map_or((".", file), |(folder, name)| (if folder.is_empty() { "/" } else { folder }, name));
    Description::read(name, &|inside| {
        let path = Path::new(folder).join(inside);
        let unreadable = |cause: std::io::Error| Error::invalid(format!("{} cannot be read: {cause}", path.display()));
        // A description is someone else's text, and may not reach through a link to other files.
        if inside != name
            && !path
                .canonicalize()
                .map_err(unreadable)?
                .starts_with(Path::new(folder).canonicalize().map_err(unreadable)?)
        {
            return Err(Error::invalid(format!("{} leads outside the description's folder", path.display())));
        }
        let mut bytes = Vec::new();
        std::fs::File::open(&path)
            .and_then(|file| file.take(MAX_DESCRIPTION_BYTES + 1).read_to_end(&mut bytes))
            .map_err(unreadable)?;
        let too_large = || {
            Code::TooLarge
                .error(format!("{} holds more than {} MiB", path.display(), MAX_DESCRIPTION_BYTES >> 20))
                .in_layer(Layer::Cli)
        };
        if bytes.len() as u64 > MAX_DESCRIPTION_BYTES { Err(too_large()) } else { Ok(bytes) }
    })
}

fn in_words(dir: &str, report: &Report, style: &Style) -> String {
    let section = |title: &str, lines: &[String]| {
        let more = (lines.len() > SHOWN).then(|| format!("and {} more; --json lists them all", lines.len() - SHOWN));
        let lines: String =
            lines.iter().take(SHOWN).chain(&more).map(|line| format!("  {}\n", visible(line))).collect();
        if lines.is_empty() { lines } else { format!("\n{}\n{lines}", style.paint(Emphasis::Strong, title)) }
    };
    let risks: Vec<String> = report.risks.iter().map(|(risk, number)| format!("{number} {risk}")).collect();
    let unsure = |unsure: &Unsure| format!("{:8}{}  {}", unsure.risk.to_string(), unsure.command, unsure.why);
    let add =
        |flags: &String| format!("enact system add {} --url https://HOST{} {flags}", report.system, report.base_path);
    let changes = report.changes.as_ref().map(|changes| {
        match changes
            .iter()
            .map(|change| format!("{:8}{}  {}", change.change, change.command, change.detail))
            .collect::<Vec<_>>()
        {
            lines if lines.is_empty() => vec!["nothing".to_owned()],
            lines => lines,
        }
    });
    [
        format!(
            "{dir}: {} ({} risk), of which {} page\n",
            count(report.commands, "command"),
            risks.join(", "),
            report.paged
        ),
        section(
            "Risks that are guesses. Set `risk` where you know better",
            &Vec::from_iter(report.unsure.iter().map(unsure)),
        ),
        section("What the API changed", &changes.unwrap_or_default()),
        section(
            "POSTs named as queries. They are writes until you add `effect: read`, or import with --accept-reads",
            &report.proposed_reads,
        ),
        section(
            "GETs that are named as actions, give a secret or send a file, taken for writes",
            &report.gets_that_write,
        ),
        section("Not supported", &report.unsupported),
        section("Notes", &report.notes),
        section(
            "If the system is not added yet",
            &Vec::from_iter([&report.auth].into_iter().chain(&report.further_auth).map(add)),
        ),
    ]
    .concat()
}
