//! `plugin scan` and `plugin test`, which run in the caller's own process.

mod playback;
mod smoke;

use enact_authoring::check::{self, Finding};
use enact_authoring::scan::registrations;
use enact_contract::builtins::Builtin;
use enact_contract::builtins::declare::{subject, switch, text};
use enact_contract::call::Call;
use enact_contract::envelope::{Answer, Next};
use enact_contract::json::Json;
use enact_contract::manifest::{MANIFEST_FILE, Manifest, Package};
use enact_contract::text::count;
use enact_contract::usage::Usage;
use enact_contract::{Code, Result};
use enact_daemon::commands::files::package_at;
use enact_daemon::commands::{Command, Invoked};
use enact_daemon::findings::{commands_of, judged, listed};
use enact_daemon::host::Host;
use enact_daemon::session::Session;
use enact_daemon::views::Outcome;
use enact_daemon::views::{self, Emphasis, Style};
use enact_gateway::api::{Request, Response};
use serde::Serialize;
use serde_json::json;

pub const PLUGIN_SCAN: Command = Command {
    builtin: Builtin::new(
        "plugin scan",
        "Show what a plugin would register, and find hosts and direct HTTP in it",
        |usage| usage.arg(subject(text("source", "A folder such as ./release, or a shipped plugin's name"))),
    ),
    run: |Invoked { session, call, .. }| {
        Box::pin(async move { Ok(scan(session, &call.args.get("source").text()).await?.into()) })
    },
};

pub const PLUGIN_TEST: Command = Command {
    builtin: Builtin::new("plugin test", "Run the admission tests: schema, smoke and contract", |usage| {
        usage
            .arg(subject(text("source", "A folder such as ./release, or a shipped plugin's name")))
            .arg(switch("live", "Also run its read examples on the real system, as `plugin smoke` does"))
            .about("Its examples run on the mock, in a throwaway home. For --live, this very version must be installed or published.")
            .example("enact plugin test ./release")
    }),
    run: |Invoked { session, call, .. }| Box::pin(async move { Ok(test(session, call).await?.into()) }),
};

#[derive(Serialize)]
struct Test {
    name: &'static str,
    /// `ok`, `failed` or `skipped`.
    status: &'static str,
    summary: String,
    findings: Vec<Finding>,
}

impl Test {
    fn new(name: &'static str, summary: String, findings: Vec<Finding>) -> Self {
        Test {
            name,
            status: if findings.iter().all(|finding| finding.is_warning) { "ok" } else { "failed" },
            summary,
            findings,
        }
    }

    fn skipped(name: &'static str) -> Self {
        Test { name, status: "skipped", summary: "until the tests above pass".into(), findings: Vec::new() }
    }
}

pub async fn scan(session: &Session, source: &str) -> Result<Outcome> {
    let package = package_at(&session.caller, source).await?;
    let manifest = package.manifest(source)?;
    let (apis, findings) = (registrations(&manifest), check::scan(&package.files));
    let script =
        |usage: &Usage| Some(json!({"command": usage.name, "script": usage.script.as_ref()?, "effect": usage.effect}));
    let scripts: Vec<_> = manifest.commands.iter().filter_map(|(command, _)| script(&command.usage)).collect();
    let answer = judged(
        Answer::new(&json!({"apis": apis, "scripts": scripts, "findings": findings})),
        "it would not be admitted",
        &findings,
    );
    let style = Style::of_stdout(&session.caller);
    let table = views::view(&Json::of(&apis), &["system", "api", "effect", "risk", "rule"].map(str::to_owned), &style);
    let found = if findings.is_empty() {
        "No host or direct HTTP is in its skill or scripts.\n".to_owned()
    } else {
        listed(&findings, &style)
    };
    Ok(Outcome::worded(
        answer,
        [table, views::view(&Json::of(&scripts), &[], &style), found]
            .into_iter()
            .filter(|part| !part.trim().is_empty())
            .collect::<Vec<_>>()
            .join("\n"),
    ))
}

async fn breaking_changes(host: &Host, manifest: &Manifest) -> Vec<Finding> {
    let words = vec![manifest.head.name.clone()];
    match (
        host.ask(Request::Lookup { words: words.clone(), env: None }).await,
        host.ask(Request::Usages { words }).await,
    ) {
        (Ok(Response::Group(earlier)), Ok(Response::Usages(usages))) => {
            check::breaking_changes(&earlier.version, &usages, manifest)
        }
        _ => Vec::new(),
    }
}

async fn admission(host: &Host, source: &str, package: &Package) -> Result<Vec<Test>> {
    let unread = |findings| {
        Ok(vec![Test::new("schema", String::new(), findings), Test::skipped("smoke"), Test::skipped("contract")])
    };
    let manifest = match package.manifest(source) {
        Err(error) if error.code == Code::InvalidArgument => {
            let message = error.message.trim_start_matches(source.trim_end_matches('/')).trim_start_matches('/');
            let place = message.strip_prefix(MANIFEST_FILE).and_then(|rest| rest.strip_prefix(':')?.split_once(": "));
            return unread(vec![match place
                .and_then(|(line, cause)| Some((line.split(':').next()?.parse().ok()?, cause)))
            {
                Some((line, cause)) => Finding::new("manifest", MANIFEST_FILE, cause).at(line),
                None => Finding::new("manifest", MANIFEST_FILE, error.to_string()),
            }]);
        }
        manifest => manifest?,
    };
    let schema =
        Test::new("schema", "the manifest and the skill are well formed".into(), check::schema(package, &manifest));
    // A script that fails the scan is not run.
    if schema.status == "failed" {
        return unread(schema.findings);
    }
    let mut tried = smoke::run(host, package, &manifest).await?;
    tried.contract.extend(check::lines(
        package,
        &manifest,
        commands_of(host, check::plugins_named(&package.files)).await,
    ));
    tried.contract.extend(breaking_changes(host, &manifest).await);
    let ran = format!(
        "the help of {}, and {} on the mock",
        count(manifest.commands.len(), "command"),
        count(tried.examples, "example")
    );
    let held = "the skill's commands parse, the envelope holds, and no caller breaks".into();
    Ok(vec![schema, Test::new("smoke", ran, tried.smoke), Test::new("contract", held, tried.contract)])
}

fn report(session: &Session, source: &str, tests: &[Test]) -> Outcome {
    let style = Style::of_stdout(&session.caller);
    let section = |test: &Test| {
        let summary = if test.status == "failed" { "" } else { &test.summary };
        let status = style.paint(Emphasis::of_word(test.status), &format!("{:8}", test.status));
        format!("{}\n{}", format!("{status}{:10}{summary}", test.name).trim_end(), listed(&test.findings, &style))
    };
    let failed: Vec<&str> = tests.iter().filter(|test| test.status == "failed").map(|test| test.name).collect();
    let what = format!("{source} fails the {} test", failed.first().unwrap_or(&""));
    let answer = judged(Answer::new(&json!({"tests": tests})), &what, tests.iter().flat_map(|test| &test.findings));
    Outcome::worded(answer, tests.iter().map(section).collect())
}

pub async fn test(session: &Session, call: &Call) -> Result<Outcome> {
    let source = call.args.get("source").text();
    let package = package_at(&session.caller, &source).await?;
    let mut tests = admission(&session.host, &source, &package).await?;
    let is_admitted = tests.iter().all(|test| test.status == "ok");
    if !call.args.get("live").is_true() {
        let mut outcome = report(session, &source, &tests);
        let next = match session.host.team()? {
            Some(_) => Next::new(["plugin", "publish", &source, "--dry-run"], "Shows what publishing would register."),
            None => Next::new(["plugin", "install", &source], "Install it, if the user asked for that."),
        };
        outcome.answer.meta.next.extend(is_admitted.then_some(next));
        return Ok(outcome);
    }
    tests.push(if is_admitted {
        live(session, call, &package, &package.manifest(&source)?).await?
    } else {
        Test::skipped("live")
    });
    Ok(report(session, &source, &tests))
}

async fn live(session: &Session, asked: &Call, package: &Package, manifest: &Manifest) -> Result<Test> {
    let args = Json::object([
        ("name", manifest.head.name.as_str().into()),
        ("digest", enact_gateway::package_digest(package).into()),
    ]);
    let call = Call {
        trace: asked.trace.clone(),
        command: "plugin smoke".into(),
        args,
        env: asked.env.clone(),
        app: asked.app.clone(),
        ..Call::default()
    };
    let answer = session.host.call(call).await?;
    let tried = answer.data.value().unwrap_or_default().get("items").spread();
    if let Some(error) = answer.error.filter(|_| tried.is_empty()) {
        return Err(error);
    }
    let (passed, rest): (Vec<&Json>, Vec<&Json>) = tried.iter().partition(|tried| tried.get("status").text() == "ok");
    let finding = |tried: &Json| {
        let [command, env, detail, status] = ["command", "env", "detail", "status"].map(|key| tried.get(key).text());
        Finding {
            is_warning: status != "failed",
            ..Finding::new(
                "live",
                MANIFEST_FILE,
                if env.is_empty() { detail } else { format!("`{command}` in {env}: {detail}") },
            )
        }
    };
    let idle = answer.meta.warnings.iter().map(|warning| Finding::new("live", MANIFEST_FILE, warning).warning());
    let summary = format!("{} on the real system", count(passed.len(), "read"));
    let test = Test::new("live", summary, rest.into_iter().map(finding).chain(idle).collect());
    Ok(if passed.is_empty() && test.status == "ok" { Test { status: "skipped", ..test } } else { test })
}

/// For `plugin publish`: the report, if the package is not admitted.
pub async fn refusal(session: &Session, usage: &Usage, call: &Call) -> Result<Option<Outcome>> {
    let source = enact_contract::args::complete(&usage.args, &call.args)?.get("source").text();
    // What ships has passed these tests already.
    if call.files.is_empty() {
        return Ok(None);
    }
    let package = call.package();
    package.manifest(&source)?;
    let outcome = report(session, &source, &admission(&session.host, &source, &package).await?);
    Ok(outcome.answer.error.is_some().then_some(outcome))
}
