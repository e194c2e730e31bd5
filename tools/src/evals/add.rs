//! `eval add`: writes the task that a trace describes.

use std::path::Path;

use enact_authoring::evals::task_from_trace;
use enact_contract::call::Call;
use enact_contract::envelope::{Answer, Next};
use enact_contract::json::Json;
use enact_contract::manifest::{EVALS_FOLDER, is_name};
use enact_contract::{Code, Error, Layer, Result};
use enact_daemon::commands::files::own_package;
use enact_daemon::disk::replace;
use enact_daemon::session::Session;
use serde_json::json;

pub async fn add(session: &Session, call: &Call) -> Result<Answer> {
    let (host, args, folder) = (&session.host, &call.args, call.args.get("source").text());
    let manifest = own_package(&session.caller, &folder).await?.manifest(&folder)?;
    let trace = host.read(&call.trace, "trace show", Json::object([("id", args.get("from-trace"))])).await?;
    let command = trace.get("command").text();
    let Some((own, _)) = manifest.commands.iter().find(|(own, _)| own.usage.name == command) else {
        return Err(Error::invalid(format!("the trace is of `{command}`, which is no command of {folder}")));
    };
    let unsaid = || Error::invalid("--prompt is required: the trace does not say what was wanted");
    let prompt = args.get("prompt").some_text().or(trace.get("intent").some_text()).ok_or_else(unsaid)?;
    let usual = || format!("{} {} {}", own.name, trace.get("outcome").text(), &trace.get("id").text()[..6]);
    let name = args.get("name").some_text().unwrap_or_else(|| usual().replace([' ', '_'], "-"));
    if !is_name(&name) {
        return Err(Error::invalid("--name takes lower-case letters, digits and hyphens"));
    }
    let app = match trace.get("app").some() {
        Some(app) => host.read(&call.trace, "app show", Json::object([("name", app)])).await?,
        // The call did not get as far as finding its app.
        None => {
            let bindings = own.filled.iter().filter_map(|filled| Some((filled.binding()?, "1".into())));
            Json::object([("name", "shop".into()), ("bindings", Json::object(bindings))])
        }
    };
    let file = format!("{}/{EVALS_FOLDER}{name}.yaml", folder.trim_end_matches('/'));
    if Path::new(&file).exists() {
        return Err(Code::FileExists
            .error(format!("{file} already exists"))
            .in_layer(Layer::Cli)
            .hint("give another --name"));
    }
    replace(Path::new(&file), Some(task_from_trace(&name, &prompt, &trace, &app).as_bytes()))?;
    let next = Next::new(
        ["eval", "run", "--help"],
        "Read the task first: it expects what the trace suggests, which may be too little.",
    );
    Ok(Answer::new(&json!({"file": file, "task": name})).then(next))
}
