//! Enact's own commands: one table, with the same kind of arguments as a plugin's.

use std::sync::{Arc, OnceLock};

use serde_json::{Value, json};

use crate::args::Arg;
use crate::risk::{Effect, Risk};
use crate::usage::{Entry, ExampleLine, Usage};

/// First words that no plugin may take.
const RESERVED: [&str; 28] = [
    "enact",
    "search",
    "describe",
    "help",
    "completion",
    "login",
    "logout",
    "whoami",
    "grant",
    "context",
    "app",
    "run",
    "watch",
    "plugin",
    "system",
    "skills",
    "init",
    "trace",
    "audit",
    "note",
    "proposal",
    "eval",
    "doctor",
    "daemon",
    "console",
    "mcp",
    "demo",
    "version",
];

pub fn is_reserved(word: &str) -> bool {
    RESERVED.contains(&word)
}

/// What an agent may run with no prompt, outside its sandbox. None runs a program or changes the set-up, so a new
/// command stays under the host's prompt until it is named here.
pub const SAFE_FOR_AGENTS: [&str; 33] = [
    "help",
    "search",
    "describe",
    "whoami",
    "context",
    "doctor",
    "watch",
    "app list",
    "app show",
    "app find",
    "run list",
    "run status",
    "run wait",
    "run cancel",
    "run resolve",
    "plugin list",
    "plugin show",
    "plugin schema",
    "plugin smoke",
    "system list",
    "skills list",
    "skills show",
    "grant list",
    "trace list",
    "trace show",
    "note add",
    "note list",
    "note remove",
    "note search",
    "proposal list",
    "audit list",
    "audit verify",
    "daemon status",
];

pub const AGENT_HOSTS: [&str; 7] = ["claude", "cursor", "codex", "kiro", "copilot", "gemini", "opencode"];

pub struct Builtin {
    pub name: &'static str,
    pub summary: &'static str,
    pub served: Served,
    details: fn(Usage) -> Usage,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Served {
    Gateway,
    Daemon,
    /// In the caller's own process, since it holds the terminal or runs until stopped.
    Locally,
    /// By the gateway, once the caller's own process has run the admission tests.
    Admitted,
}

const fn row(name: &'static str, served: Served, summary: &'static str, details: fn(Usage) -> Usage) -> Builtin {
    Builtin { name, summary, served, details }
}

use Served::{Admitted, Daemon, Gateway, Locally};

pub const BUILTINS: &[Builtin] = &[
    row("help", Daemon, "Show the commands, or how to use one", |usage| {
        usage.arg(words("words", "A plugin, a group or a command")).example("enact help issue create")
    }),
    row("search", Gateway, "Find the command for a task, in English or Chinese", |usage| {
        usage
            .arg(required(words("words", "What you want to do")))
            .columns(&["command", "risk", "summary"])
            .example("enact search create issue")
    }),
    row("describe", Daemon, "List a plugin's commands, or show one in full", |usage| {
        usage
            .arg(required(words("words", "A plugin, then any of its command's words")))
            .arg(switch("full", "Add each command's arguments and requests"))
            .example("enact describe issue --full")
    }),
    row("completion", Daemon, "Print a shell's completion script", |usage| {
        usage
            .arg(subject(choice("shell", "The shell", &["bash", "zsh", "fish"])))
            .arg(text("line", "Print the completions of this command line; the script calls it"))
            .about("Add `source <(enact completion bash)` to ~/.bashrc, the same with zsh to ~/.zshrc, or `enact completion fish | source` to config.fish.")
    }),
    row("login", Daemon, "Sign in to a team's gateway", |usage| {
        usage
            .writes(Risk::Low)
            .arg(text("gateway", "Its address; by default the one that you are signed in to"))
            .arg(switch("token-stdin", "Read a personal access token from standard input; on a terminal, ask for it"))
            .arg(text("ca-file", "Trust the certificates in this PEM file for it, and no others"))
            .about("Without a token, it gives an address to open in a browser on any device. Away from a terminal it then exits 8; run it again with --wait.")
            .example("enact login --gateway https://enact.example.com")
    }),
    row("logout", Daemon, "Sign out of the team's gateway, and work standalone again", |usage| {
        usage
            .writes(Risk::Low)
            .about("A token that was obtained through the browser is revoked. One that you gave is only forgotten.")
    }),
    row("grant create", Gateway, "Make a token for one task, or a standing grant for a CI job", |usage| {
        usage
            .writes(Risk::Medium)
            .arg(required(repeated("command", "A command, or a whole plugin, that it may run")))
            .arg(choice("risk", "The highest risk; low by default", &["low", "medium", "high"]))
            .arg(text("expires", "A duration or a date; 1h by default, and 7d at most"))
            .arg(typed("calls", "How many calls it may make; 1000 by default", json!({"type": "integer", "minimum": 1, "maximum": 1_000_000})))
            .arg(text("max-download", "The largest download; 64MiB by default"))
            .arg(text("name", "What it is for"))
            .arg(text("standing", "Make no token, but let this service account run one high-risk command unattended, for a year at most"))
            .about("It is bound to --env, and to --app or this folder's app. It never exceeds your own rights, and its token is shown once.")
            .example("enact grant create --command issue --command 'web status' --risk medium --expires 2h")
            .example("enact grant create --standing ci --command 'web publish' --app shop --env prod --expires 90d")
    }),
    row("grant list", Gateway, "List the grants that you made or confirm for", |usage| {
        usage.columns(&["id", "kind", "user", "commands", "app", "env", "risk", "calls_left", "expires_at"])
    }),
    row("grant revoke", Gateway, "End a grant at once", |usage| {
        usage.writes(Risk::Low).arg(subject(text("id", "The grant's id")))
    }),
    row("whoami", Gateway, "Show the version, who you are signed in as, and this folder's app", |usage| usage),
    row("context", Gateway, "Show which app this folder belongs to, and how Enact knows", |usage| Usage {
        reads_git: true,
        ..usage
    }),
    row("app list", Gateway, "List the apps", |usage| usage.list(&["name", "owner", "type", "repos"])),
    row("app show", Gateway, "Show an app's owner, repositories and bindings", |usage| {
        usage.arg(subject(text("name", "The app")))
    }),
    row("app find", Gateway, "Find apps by id in a system, repository, owner or group", |usage| {
        usage
            .arg(positional(text("id", "An id in some system, as 812 or release=812")))
            .arg(text("repo", "A repository's address, or its path such as fe/shop"))
            .arg(text("owner", "The owner"))
            .arg(text("group", "A group: its apps and those of the groups below it"))
            .list(&["name", "owner", "type", "bindings"])
            .example("enact app find release=812")
            .example("enact app find --group frontend")
    }),
    row("app import", Gateway, "Add or update apps and groups from Backstage YAML, CSV or JSON", |usage| {
        usage
            .writes(Risk::Medium)
            .arg(required(words("files", "Files, or folders of them")))
            .about("All of it is applied, or none. What a file leaves out is kept. Changing an owner or a binding needs the confirmation page.")
            .example("enact app import apps.csv --dry-run")
    }),
    row("app bind", Gateway, "Set an app's id in a system", |usage| {
        usage
            .writes(Risk::Medium)
            .arg(subject(text("key", "The binding's name, as the plugin's help gives it")))
            .arg(positional(text("id", "The id")))
            .arg(switch("remove", "Remove the binding"))
            .about("It binds this folder's app, or --app; with --env, for that environment alone. Changing a binding needs the confirmation page.")
            .example("enact app bind release 812 --app shop")
    }),
    row("run list", Gateway, "List runs, starting with this app's newest", |usage| {
        usage
            .arg(switch("open", "Only those that have not ended"))
            .arg(switch("all", "Also other users' runs that you may see"))
            .list(&["id", "user", "state", "command", "app", "env", "order", "created_at"])
    }),
    row("run status", Gateway, "Show how a run stands", |usage| {
        usage.arg(run()).about("It exits as the run stands: 8 while it is open, else by its outcome.")
    }),
    row("run wait", Daemon, "Wait until a run ends or newly needs a person", |usage| {
        usage
            .arg(run())
            .arg(text("timeout", "Seconds to wait (100 by default, and 25 under Codex and Copilot CLI), or `end` to wait through confirmation and approval"))
            .about("It exits as the run stands: 8 while it is open, else by its outcome.")
    }),
    row("run cancel", Gateway, "Cancel a run that has sent nothing", |usage| usage.writes(Risk::Low).arg(run())),
    row("run resolve", Gateway, "Record what became of a write whose outcome was unknown", |usage| {
        usage
            .writes(Risk::Medium)
            .arg(run())
            .arg(required(choice("as", "What you found in the system", &["happened", "not-happened"])))
            .about("Look in the system first. Until a run is resolved, the same write is refused.")
    }),
    row("watch", Daemon, "Show open and recent runs, live", |usage| {
        usage.about("Without a terminal it prints a line for each change; with --json, an envelope.")
    }),
    row("plugin list", Gateway, "List the installed plugins, and those that ship with Enact", |usage| {
        usage.columns(&["name", "version", "trial", "installed", "system", "commands", "summary"])
    }),
    row("plugin show", Gateway, "Show a plugin's version, files and APIs with their risks", |usage| {
        usage.arg(subject(text("name", "The plugin")))
    }),
    row("plugin install", Gateway, "Install a plugin from a folder, or a shipped one by its name", |usage| {
        usage
            .writes(Risk::Low)
            .arg(subject(text("source", "A folder such as ./release, or a shipped plugin's name")))
            .about("A plugin that lowers an API's risk or effect needs the confirmation page.")
            .example("enact plugin install issue")
    }),
    row("plugin publish", Admitted, "Register a version of a plugin, for use outside production", |usage| {
        usage
            .writes(Risk::Medium)
            .arg(subject(text("source", "A folder such as ./release, or a shipped plugin's name")))
            .about("It runs `plugin test` first. All of its APIs are registered, or none. A version never changes. One that lowers a risk or an effect needs the confirmation page.")
            .example("enact plugin publish ./release --dry-run")
    }),
    row("plugin promote", Gateway, "Make a published version the one that is used everywhere", |usage| {
        usage
            .writes(Risk::High)
            .arg(subject(text("name", "The plugin")))
            .arg(positional(text("version", "The one last published by default")))
            .about("Its read examples must first pass on the real system: outside production at once, or where there is only production, once you have confirmed.")
    }),
    row("plugin rollback", Gateway, "Go back to a version that was promoted before", |usage| {
        usage
            .writes(Risk::High)
            .arg(subject(text("name", "The plugin")))
            .arg(positional(text("version", "The one before the present one by default")))
    }),
    row("plugin risk", Gateway, "Recalibrate the risk of one of a plugin's APIs, or of many", |usage| {
        usage
            .writes(Risk::Medium)
            .arg(subject(text("name", "The plugin")))
            .arg(required(choice("set", "The new risk; `declared` is what the manifest says", &["low", "medium", "high", "declared"])))
            .arg(repeated("api", "An API, as `enact plugin show` lists it"))
            .arg(repeated("command", "The writes of this command or group, or its one read"))
            .arg(choice("from", "Those that now have this risk", &["low", "medium", "high"]))
            .about("Lowering a risk needs the confirmation page. The new risk holds until a version declares another for that API.")
            .example("enact plugin risk web --command 'preview' --set medium --dry-run")
    }),
    row("plugin remove", Gateway, "Remove a plugin; its APIs keep their risks", |usage| {
        usage.writes(Risk::Low).arg(subject(text("name", "The plugin")))
    }),
    row("plugin update", Daemon, "Put a plugin's scripts on this machine, in the version that is in use", |usage| {
        usage
            .writes(Risk::Medium)
            .arg(subject(text("name", "The plugin")))
            .about("Scripts run with your rights, so nothing but this command, and installing the plugin yourself, puts them here. `enact skills show NAME scripts/FILE` prints one.")
    }),
    row("plugin new", Locally, "Start a plugin: a working one, with a spec to fill in", |usage| {
        usage
            .writes(Risk::Low)
            .arg(subject(text("name", "The plugin's name, and its folder's")))
            .arg(text("system", "The system that it calls; the plugin's name by default"))
            .example("enact plugin new release")
    }),
    row("plugin schema", Daemon, "Print the JSON Schema of plugin.yaml, for an editor", |usage| usage),
    row("plugin scan", Locally, "Show what a plugin would register, and find hosts and direct HTTP in it", |usage| {
        usage.arg(subject(text("source", "A folder such as ./release, or a shipped plugin's name")))
    }),
    row("plugin test", Locally, "Run the admission tests: schema, smoke and contract", |usage| {
        usage
            .arg(subject(text("source", "A folder such as ./release, or a shipped plugin's name")))
            .arg(switch("live", "Also run its read examples on the real system, as `plugin smoke` does"))
            .about("Its examples run on the mock, in a throwaway home. For --live, this very version must be installed or published.")
            .example("enact plugin test ./release")
    }),
    row("plugin smoke", Gateway, "Run a registered plugin's read examples on the real system", |usage| {
        usage
            .arg(subject(text("name", "The plugin")))
            .arg(text("digest", "The package that is meant; the newest by default"))
            .columns(&["status", "command", "env", "detail"])
            .about("It notices that a system has changed under its plugin. With --app, the app's own ids stand in for the examples'.")
    }),
    row("plugin import", Locally, "Write a plugin from an OpenAPI description or a YApi export", |usage| {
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
    }),
    row("plugin mock", Locally, "Serve a plugin's system on loopback, from its examples", |usage| {
        usage
            .arg(subject(text("source", "A folder such as ./release, or a shipped plugin's name")))
            .arg(typed(
                "port",
                "The port; a free one by default",
                json!({"type": "integer", "minimum": 0, "maximum": 65535}),
            ))
            .arg(text("log", "Append each request to this file, as a line of JSON"))
            .about("It prints its address, and serves until it is stopped.")
    }),
    row("system list", Gateway, "List the systems and their environments", |usage| {
        usage.columns(&["name", "env", "url", "production", "auth", "access", "connected"])
    }),
    row("system add", Daemon, "Add a system, or change its address or credentials", |usage| {
        usage
            .writes(Risk::Low)
            .arg(subject(text("name", "The name that plugins know it by")))
            .arg(required(text("url", "Its base address")))
            .arg(choice("auth", "How to sign requests; bearer if there is a secret, else none", &["none", "bearer", "header", "basic", "query"]))
            .arg(text("auth-name", "The header's or query parameter's name, or basic's user name"))
            .arg(text("auth-prefix", "What stands before the secret in the header"))
            .arg(switch("secret-stdin", "Read the secret from standard input; on a terminal, ask for it"))
            .arg(text("ca-file", "Trust the certificates in this PEM file, and no others"))
            .arg(repeated("allow-host", "Another host that its redirects and download links may lead to"))
            .arg(switch("non-production", "Mark the environment as not production"))
            .about("With --env it adds one environment of the system. The secret goes to the keyring, or to a private file where there is none.")
            .example("enact system add gitea --url https://git.example.com/api/v1 --auth bearer --secret-stdin")
    }),
    row("system remove", Daemon, "Remove a system, or with --env one environment, and its secrets", |usage| {
        usage.writes(Risk::Low).arg(subject(text("name", "The system")))
    }),
    row("system connect", Gateway, "Give your own credentials for a system that takes each user's", |usage| {
        usage
            .writes(Risk::Low)
            .arg(subject(text("name", "The system")))
            .arg(switch("secret-stdin", "Read the secret from standard input; on a terminal, ask for it"))
            .arg(text("username", "Your name in the system, where it needs one and that differs"))
            .arg(switch("remove", "Remove them"))
            .about("The gateway keeps them encrypted, and sends them only to the address that they were given for.")
    }),
    row("skills install", Locally, "Set your agents up with the skills and the rules", |usage| {
        usage
            .writes(Risk::Low)
            .arg(switch("project", "Install into this repository, and not for the user"))
            .arg(typed("host", "An agent to set up, beside those that are; repeat it for more. At first, those that you have", json!({"type": "array", "items": {"type": "string", "enum": AGENT_HOSTS}})))
            .arg(text("workflow", "Take the workflow layer from this folder of skills; `shipped` goes back to Enact's"))
            .arg(switch("allow", "Write each host's allow rule, so that calls run with no prompt and outside its sandbox; =false takes it out"))
            .arg(switch("guard", "Add a hook that turns back curl aimed at a registered system; =false takes it out"))
            .columns(&["name", "layer", "version", "status"])
            .about("At a terminal it asks whether to allow. The daemon keeps a user's copies and allow rules current. A file that you have edited, or that is your own, is kept and reported.")
            .example("enact skills install --allow --guard")
            .example("enact skills install --host claude --host cursor")
    }),
    row("skills list", Locally, "List the skills and rules, with their layers and versions", |usage| {
        usage.columns(&["name", "layer", "version", "user", "project"])
    }),
    row("skills check", Locally, "Find what is wrong in the installed skills, or in a folder of them", |usage| {
        usage.arg(positional(text("folder", "A skill, or a folder of skills")))
    }),
    row("skills new", Locally, "Start a company package: a skill and rules, with no commands", |usage| {
        usage.writes(Risk::Low).arg(subject(text("name", "The package's name, and its folder's")))
    }),
    row("skills remove", Locally, "Remove the copies, rules, allow rules and hooks that Enact installed", |usage| {
        usage
            .writes(Risk::Low)
            .arg(switch("project", "From this repository, and not the user's"))
            .columns(&["name", "layer", "version", "status"])
    }),
    row("skills hook", Daemon, "Judge an agent's shell command; the hooks of `skills install` call it", |usage| {
        usage
            .arg(positional(text(
                "command",
                "The shell command; by default the one in the host's JSON on standard input",
            )))
            .arg(required(choice("host", "The host to answer", &AGENT_HOSTS)))
            .arg(switch("guard", "Turn back a request to a registered system"))
            .arg(switch("allow", "Say whether a command of Enact's needs the prompt, for a host that stores no rule"))
            .example("enact skills hook --host claude --guard -- 'curl https://git.example.com/api/v1/user'")
    }),
    row("init", Locally, "Start an AGENTS.md in this folder", |usage| usage.writes(Risk::Low)),
    row("skills show", Gateway, "Print a skill, or one of its references", |usage| {
        usage
            .arg(subject(text("name", "A plugin, a workflow skill, or `enact` for the one to read first")))
            .arg(positional(text("file", "A file of the skill, such as references/errors.md")))
    }),
    row("trace list", Gateway, "List the commands that were run, newest first", |usage| {
        usage
            .arg(text("skill", "Only this plugin or skill"))
            .arg(text("user", "Only this user's"))
            .arg(text("error", "Only this error code; `any` for every failure"))
            .arg(text("conversation", "Only this conversation"))
            .arg(text("since", "No older than this, such as 2h"))
            .arg(text("until", "No newer than this, such as 30m"))
            .list(&["at", "command", "outcome", "user", "ms", "host", "id"])
            .example("enact trace list --error any --since 1h")
    }),
    row("trace show", Gateway, "Show one command: what went wrong where, and where its time went", |usage| {
        usage.arg(subject(text("id", "The trace's id, from meta.trace")))
    }),
    row("note add", Daemon, "Record a pitfall and its fix; it comes back when the command fails that way", |usage| {
        let prose = |name, about| {
            required(typed(
                name,
                about,
                json!({"type": "string", "minLength": 3, "maxLength": crate::trace::LONGEST_NOTE}),
            ))
        };
        usage
            .writes(Risk::Low)
            .arg(required(text("command", "The command that failed, such as `issue create`")))
            .arg(required(text("error", "Its error.code")))
            .arg(prose("problem", "What went wrong, in words that hold next time too"))
            .arg(prose("fix", "What made it work"))
            .about("It works offline, and what looks like a token is masked. Only you see it, and the plugin's maintainers once it becomes a proposal.")
            .example("enact note add --command 'issue create' --error system_error --problem 'Labels must exist first' --fix 'Leave out a new label'")
    }),
    row("note list", Gateway, "List your notes", |usage| usage.list(&["id", "command", "error", "problem", "fix"])),
    row("note remove", Gateway, "Remove one of your notes", |usage| {
        usage.writes(Risk::Low).arg(subject(text("id", "The note")))
    }),
    row("note search", Gateway, "Search your notes, and the lessons that maintainers have approved", |usage| {
        usage.arg(required(words("words", "What it is about"))).columns(&["from", "command", "error", "text"])
    }),
    row("proposal list", Gateway, "List the lessons that notes propose for your plugins", |usage| {
        usage
            .arg(text("id", "Only this one"))
            .columns(&["id", "state", "command", "error", "url"])
            .about("A person reads and approves one at its url.")
    }),
    row("proposal pull", Locally, "Merge an approved lesson into a plugin's skill", |usage| {
        usage.writes(Risk::Low).arg(subject(text("id", "The proposal"))).arg(positional(typed(
            "source",
            "The plugin's folder",
            json!({"type": "string", "default": "."}),
        )))
    }),
    row("eval run", Locally, "Give a plugin's tasks to an agent, on mock systems, and grade what it does", |usage| {
        let number = |name, about, default, most| {
            typed(name, about, json!({"type": "integer", "minimum": 1, "maximum": most, "default": default}))
        };
        usage
            .arg(words("sources", "Plugins' folders, or shipped plugins' names; this folder by default"))
            .arg(text("agent", "The agent's shell command. It gets the task as $ENACT_TASK, and on standard input"))
            .arg(switch("solutions", "Run each task's scripted solution, in place of an agent"))
            .arg(repeated("task", "Only this task"))
            .arg(number("trials", "How often each task is tried", 3, 1000))
            .arg(number("jobs", "How many trials run at once", 4, 64))
            .arg(typed("timeout", "For one trial", json!({"type": "string", "default": "5m"})))
            .arg(text("baseline", "The file of earlier results; evals/baseline.json in a lone folder by default"))
            .arg(switch("save", "Store these results as the baseline"))
            .arg(text("junit", "Write JUnit XML to this file"))
            .about("It exits 1 on a regression from the baseline, or on any failure of a task that has none. It needs git.")
            .example(r#"enact eval run ./release --agent 'claude -p "$ENACT_TASK" --allowedTools "Bash(enact:*)"'"#)
    }),
    row("eval add", Locally, "Turn a real failure into a task", |usage| {
        usage
            .writes(Risk::Low)
            .arg(positional(typed("source", "The plugin's folder", json!({"type": "string", "default": "."}))))
            .arg(required(text("from-trace", "The trace's id, from meta.trace")))
            .arg(text("prompt", "The task, in plain words; the trace's intent by default"))
            .arg(text("name", "The task's name, and its file's"))
    }),
    row("audit list", Gateway, "List what was called, refused, confirmed and sent, newest first", |usage| {
        usage
            .arg(text("run", "Only this run"))
            .arg(text("trace", "Only this trace"))
            .arg(text("command", "Only this plugin or command"))
            .arg(switch("all", "Also list reads of Enact's own records"))
            .list(&["at", "user", "event", "command", "outcome", "env", "risk", "run"])
    }),
    row("audit verify", Gateway, "Check that no audit row was changed, added or removed", |usage| {
        usage.arg(text("head", "A head that an earlier check gave, which must still be in the chain"))
    }),
    row("doctor", Daemon, "Check the daemon, keyring, settings, systems, plugins and agents' hosts", |usage| {
        usage.columns(&["check", "status", "detail"])
    }),
    row("daemon status", Daemon, "Show whether the daemon is running", |usage| usage),
    row("daemon stop", Daemon, "Stop the daemon, once the writes in flight have ended", |usage| {
        usage.writes(Risk::Low)
    }),
    row("daemon logs", Daemon, "Print the end of the daemon's log", |usage| {
        usage.arg(typed("lines", "How many lines", json!({"type": "integer", "minimum": 1, "default": 50})))
    }),
    row("console", Daemon, "Open Enact's pages in a browser, signed in", |usage| {
        usage
            .arg(text("run", "Open this run's page"))
            .arg(switch("set-password", "Set the password for signing in without a desktop"))
            .about("Over SSH it has you set a password at the terminal, and prints the `ssh -L` line.")
    }),
    row("mcp", Locally, "Serve the commands over MCP, on standard input and output", |usage| {
        usage.about("For a host that has no shell. It finds the app from the folder that it is started in.")
    }),
    row("demo", Locally, "Take a tour against a mock system, in a throwaway home", |usage| usage),
];

/// The built-in command that `words` start with.
pub fn find(words: &[impl AsRef<str>]) -> Option<&'static Builtin> {
    BUILTINS.iter().find(|builtin| {
        let mut given = words.iter().map(AsRef::as_ref);
        builtin.name.split(' ').all(|word| given.next() == Some(word))
    })
}

/// The commands below a built-in word, named by their other words.
pub fn group(first: &str) -> Vec<Entry> {
    let below = |builtin: &Builtin| {
        Some(Entry { name: builtin.name.strip_prefix(first)?.strip_prefix(' ')?.to_owned(), ..builtin.entry() })
    };
    BUILTINS.iter().filter_map(below).collect()
}

impl Builtin {
    pub fn usage(&self) -> Arc<Usage> {
        static BUILT: [OnceLock<Arc<Usage>>; BUILTINS.len()] = [const { OnceLock::new() }; BUILTINS.len()];
        let index = BUILTINS.iter().position(|builtin| builtin.name == self.name).expect("it is a row of the table");
        let build = || {
            Arc::new((self.details)(Usage { name: self.name.into(), summary: self.summary.into(), ..Usage::default() }))
        };
        BUILT[index].get_or_init(build).clone()
    }

    pub fn entry(&self) -> Entry {
        Entry { name: self.name.into(), summary: self.summary.into(), risk: self.usage().risk }
    }
}

impl Usage {
    fn arg(mut self, arg: Arg) -> Self {
        self.args.push(arg);
        self
    }

    fn about(self, description: &str) -> Self {
        Usage { description: description.into(), ..self }
    }

    fn example(mut self, command: &str) -> Self {
        self.examples.push(ExampleLine { summary: String::new(), command: command.into() });
        self
    }

    fn writes(self, risk: Risk) -> Self {
        Usage { effect: Effect::Write, risk, ..self }
    }

    fn columns(self, columns: &[&str]) -> Self {
        Usage { columns: columns.iter().map(|column| (*column).into()).collect(), ..self }
    }

    fn list(self, columns: &[&str]) -> Self {
        Usage { paged: true, ..self.columns(columns) }
    }
}

fn typed(name: &str, description: &str, mut schema: Value) -> Arg {
    schema["description"] = description.into();
    Arg::new(name, schema.as_object().cloned().unwrap_or_default())
}

fn text(name: &str, description: &str) -> Arg {
    typed(name, description, json!({"type": "string"}))
}

fn switch(name: &str, description: &str) -> Arg {
    typed(name, description, json!({"type": "boolean"}))
}

fn choice(name: &str, description: &str, choices: &[&str]) -> Arg {
    typed(name, description, json!({"type": "string", "enum": choices}))
}

fn repeated(name: &str, description: &str) -> Arg {
    typed(name, &format!("{description}; repeat it for more"), json!({"type": "array"}))
}

fn words(name: &str, description: &str) -> Arg {
    positional(typed(name, description, json!({"type": "array"})))
}

fn positional(mut arg: Arg) -> Arg {
    arg.positional = true;
    arg
}

fn required(mut arg: Arg) -> Arg {
    arg.required = true;
    arg
}

/// What the command is about: required, and given by position.
fn subject(arg: Arg) -> Arg {
    required(positional(arg))
}

fn run() -> Arg {
    subject(text("run", "The run's id, from meta.run"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_safe_for_agents_names_whole_commands() {
        for name in SAFE_FOR_AGENTS {
            assert_eq!(find(&name.split(' ').collect::<Vec<_>>()).map(|builtin| builtin.name), Some(name));
        }
    }

    #[test]
    fn no_plugin_can_shadow_a_builtin() {
        for builtin in BUILTINS {
            assert!(is_reserved(builtin.name.split(' ').next().unwrap()), "{}", builtin.name);
        }
    }
}
