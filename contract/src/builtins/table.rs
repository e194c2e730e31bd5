//! Each built-in command: its words, where it runs, its arguments and who may run it.

use serde_json::json;

use super::Served::{Admitted, Daemon, Gateway, Tools};
use super::declare::*;
use super::{AGENT_HOSTS, Builtin, InDaemon, InGateway, InTools, Rights, row};
use crate::risk::Risk;
use crate::usage::Usage;

pub const BUILTINS: &[Builtin] = &[
    row("help", Daemon(InDaemon::Help), "Show the commands, or how to use one", |usage| {
        usage.arg(words("words", "A plugin, a group or a command")).example("enact help issue create")
    }).safe_for_agents(),
    row("search", Gateway(InGateway::Search), "Find the command for a task, in English or Chinese", |usage| {
        usage
            .arg(required(words("words", "What you want to do")))
            .columns(&["command", "risk", "summary"])
            .example("enact search create issue")
    }).safe_for_agents().open_to(Rights::UserOrGrant),
    row("describe", Daemon(InDaemon::Describe), "List a plugin's commands, or show one in full", |usage| {
        usage
            .arg(required(words("words", "A plugin, then any of its command's words")))
            .arg(switch("full", "Add each command's arguments and requests"))
            .example("enact describe issue --full")
    }).safe_for_agents(),
    row("completion", Daemon(InDaemon::Completion), "Print a shell's completion script", |usage| {
        usage
            .arg(subject(choice("shell", "The shell", &["bash", "zsh", "fish"])))
            .arg(text("line", "Print the completions of this command line; the script calls it"))
            .about("Add `source <(enact completion bash)` to ~/.bashrc, the same with zsh to ~/.zshrc, or `enact completion fish | source` to config.fish.")
    }),
    row("login", Daemon(InDaemon::Login), "Sign in to a team's gateway", |usage| {
        usage
            .writes(Risk::Low)
            .arg(text("gateway", "Its address; by default the one that you are signed in to"))
            .arg(switch("token-stdin", "Read a personal access token from standard input; on a terminal, ask for it"))
            .arg(text("ca-file", "Trust the certificates in this PEM file for it, and no others"))
            .about("Without a token, it gives an address to open in a browser on any device. Away from a terminal it then exits 8; run it again with --wait.")
            .example("enact login --gateway https://enact.example.com")
    }),
    row("logout", Daemon(InDaemon::Logout), "Sign out of the team's gateway, and work standalone again", |usage| {
        usage
            .writes(Risk::Low)
            .about("A token that was obtained through the browser is revoked. One that you gave is only forgotten.")
    }),
    row("grant create", Gateway(InGateway::GrantCreate), "Make a token for one task, or a standing grant for a CI job", |usage| {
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
    row("grant list", Gateway(InGateway::GrantList), "List the grants that you made or confirm for", |usage| {
        usage.columns(&["id", "kind", "user", "commands", "app", "env", "risk", "calls_left", "expires_at"])
    }).safe_for_agents(),
    row("grant revoke", Gateway(InGateway::GrantRevoke), "End a grant at once", |usage| {
        usage.writes(Risk::Low).arg(subject(text("id", "The grant's id")))
    }),
    row("whoami", Gateway(InGateway::Whoami), "Show the version, who you are signed in as, and this folder's app", |usage| usage).safe_for_agents().open_to(Rights::UserOrGrant),
    row("context", Gateway(InGateway::Context), "Show which app this folder belongs to, and how Enact knows", |usage| Usage {
        reads_git: true,
        ..usage
    }).safe_for_agents().open_to(Rights::UserOrGrant),
    row("app list", Gateway(InGateway::AppList), "List the apps", |usage| usage.list(&["name", "owner", "type", "repos"])).safe_for_agents(),
    row("app show", Gateway(InGateway::AppShow), "Show an app's owner, repositories and bindings", |usage| {
        usage.arg(subject(text("name", "The app")))
    }).safe_for_agents(),
    row("app find", Gateway(InGateway::AppFind), "Find apps by id in a system, repository, owner or group", |usage| {
        usage
            .arg(positional(text("id", "An id in some system, as 812 or release=812")))
            .arg(text("repo", "A repository's address, or its path such as fe/shop"))
            .arg(text("owner", "The owner"))
            .arg(text("group", "A group: its apps and those of the groups below it"))
            .list(&["name", "owner", "type", "bindings"])
            .example("enact app find release=812")
            .example("enact app find --group frontend")
    }).safe_for_agents(),
    row("app import", Gateway(InGateway::AppImport), "Add or update apps and groups from Backstage YAML, CSV or JSON", |usage| {
        usage
            .writes(Risk::Medium)
            .arg(required(words("files", "Files, or folders of them")))
            .about("All of it is applied, or none. What a file leaves out is kept. Changing an owner or a binding needs the confirmation page.")
            .example("enact app import apps.csv --dry-run")
    }).open_to(Rights::Admin),
    row("app bind", Gateway(InGateway::AppBind), "Set an app's id in a system", |usage| {
        usage
            .writes(Risk::Medium)
            .arg(subject(text("key", "The binding's name, as the plugin's help gives it")))
            .arg(positional(text("id", "The id")))
            .arg(switch("remove", "Remove the binding"))
            .about("It binds this folder's app, or --app; with --env, for that environment alone. Changing a binding needs the confirmation page.")
            .example("enact app bind release 812 --app shop")
    }).open_to(Rights::Admin),
    row("run list", Gateway(InGateway::RunList), "List runs, starting with this app's newest", |usage| {
        usage
            .arg(switch("open", "Only those that have not ended"))
            .arg(switch("all", "Also other users' runs that you may see"))
            .list(&["id", "user", "state", "command", "app", "env", "order", "created_at"])
    }).safe_for_agents(),
    row("run status", Gateway(InGateway::RunStatus), "Show how a run stands", |usage| {
        usage.arg(run()).about("It exits as the run stands: 8 while it is open, else by its outcome.")
    }).safe_for_agents().open_to(Rights::UserOrGrant),
    row("run wait", Daemon(InDaemon::RunWait), "Wait until a run ends or newly needs a person", |usage| {
        usage
            .arg(run())
            .arg(text("timeout", "Seconds to wait (100 by default, and 25 under Codex and Copilot CLI), or `end` to wait through confirmation and approval"))
            .about("It exits as the run stands: 8 while it is open, else by its outcome.")
    }).safe_for_agents(),
    row("run cancel", Gateway(InGateway::RunCancel), "Cancel a run that has sent nothing", |usage| usage.writes(Risk::Low).arg(run())).safe_for_agents().open_to(Rights::UserOrGrant),
    row("run resolve", Gateway(InGateway::RunResolve), "Record what became of a write whose outcome was unknown", |usage| {
        usage
            .writes(Risk::Medium)
            .arg(run())
            .arg(required(choice("as", "What you found in the system", &["happened", "not-happened"])))
            .about("Look in the system first. Until a run is resolved, the same write is refused.")
    }).safe_for_agents(),
    row("watch", Daemon(InDaemon::Watch), "Show open and recent runs, live", |usage| {
        usage.about("Without a terminal it prints a line for each change; with --json, an envelope.")
    }).safe_for_agents(),
    row("plugin list", Gateway(InGateway::PluginList), "List the installed plugins, and those that ship with Enact", |usage| {
        usage.columns(&["name", "version", "trial", "installed", "system", "commands", "summary"])
    }).safe_for_agents(),
    row("plugin show", Gateway(InGateway::PluginShow), "Show a plugin's version, files and APIs with their risks", |usage| {
        usage.arg(subject(text("name", "The plugin")))
    }).safe_for_agents(),
    row("plugin install", Gateway(InGateway::PluginInstall), "Install a plugin from a folder, or a shipped one by its name", |usage| {
        usage
            .writes(Risk::Low)
            .arg(subject(text("source", "A folder such as ./release, or a shipped plugin's name")))
            .about("A plugin that lowers an API's risk or effect needs the confirmation page.")
            .example("enact plugin install issue")
    }).open_to(Rights::Admin),
    row("plugin publish", Admitted(InGateway::PluginPublish), "Register a version of a plugin, for use outside production", |usage| {
        usage
            .writes(Risk::Medium)
            .arg(subject(text("source", "A folder such as ./release, or a shipped plugin's name")))
            .about("It runs `plugin test` first. All of its APIs are registered, or none. A version never changes. One that lowers a risk or an effect needs the confirmation page.")
            .example("enact plugin publish ./release --dry-run")
    }),
    row("plugin promote", Gateway(InGateway::PluginPromote), "Make a published version the one that is used everywhere", |usage| {
        usage
            .writes(Risk::High)
            .arg(subject(text("name", "The plugin")))
            .arg(positional(text("version", "The one last published by default")))
            .about("Its read examples must first pass on the real system: outside production at once, or where there is only production, once you have confirmed.")
    }),
    row("plugin rollback", Gateway(InGateway::PluginRollback), "Go back to a version that was promoted before", |usage| {
        usage
            .writes(Risk::High)
            .arg(subject(text("name", "The plugin")))
            .arg(positional(text("version", "The one before the present one by default")))
    }),
    row("plugin risk", Gateway(InGateway::PluginRisk), "Recalibrate the risk of one of a plugin's APIs, or of many", |usage| {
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
    row("plugin remove", Gateway(InGateway::PluginRemove), "Remove a plugin; its APIs keep their risks", |usage| {
        usage.writes(Risk::Low).arg(subject(text("name", "The plugin")))
    }),
    row("plugin update", Daemon(InDaemon::PluginUpdate), "Put a plugin's scripts on this machine, in the version that is in use", |usage| {
        usage
            .writes(Risk::Medium)
            .arg(subject(text("name", "The plugin")))
            .about("Scripts run with your rights, so nothing but this command, and installing the plugin yourself, puts them here. `enact skills show NAME scripts/FILE` prints one.")
    }),
    row("plugin new", Tools(InTools::PluginNew), "Start a plugin: a working one, with a spec to fill in", |usage| {
        usage
            .writes(Risk::Low)
            .arg(subject(text("name", "The plugin's name, and its folder's")))
            .arg(text("system", "The system that it calls; the plugin's name by default"))
            .example("enact plugin new release")
    }),
    row("plugin schema", Daemon(InDaemon::PluginSchema), "Print the JSON Schema of plugin.yaml, for an editor", |usage| usage).safe_for_agents(),
    row("plugin scan", Tools(InTools::PluginScan), "Show what a plugin would register, and find hosts and direct HTTP in it", |usage| {
        usage.arg(subject(text("source", "A folder such as ./release, or a shipped plugin's name")))
    }),
    row("plugin test", Tools(InTools::PluginTest), "Run the admission tests: schema, smoke and contract", |usage| {
        usage
            .arg(subject(text("source", "A folder such as ./release, or a shipped plugin's name")))
            .arg(switch("live", "Also run its read examples on the real system, as `plugin smoke` does"))
            .about("Its examples run on the mock, in a throwaway home. For --live, this very version must be installed or published.")
            .example("enact plugin test ./release")
    }),
    row("plugin smoke", Gateway(InGateway::PluginSmoke), "Run a registered plugin's read examples on the real system", |usage| {
        usage
            .arg(subject(text("name", "The plugin")))
            .arg(text("digest", "The package that is meant; the newest by default"))
            .columns(&["status", "command", "env", "detail"])
            .about("It notices that a system has changed under its plugin. With --app, the app's own ids stand in for the examples'.")
    }).safe_for_agents(),
    row("plugin import", Tools(InTools::PluginImport), "Write a plugin from an OpenAPI description or a YApi export", |usage| {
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
    row("plugin mock", Tools(InTools::PluginMock), "Serve a plugin's system on loopback, from its examples", |usage| {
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
    row("system list", Gateway(InGateway::SystemList), "List the systems and their environments", |usage| {
        usage.columns(&["name", "env", "url", "production", "auth", "access", "connected"])
    }).safe_for_agents(),
    row("system add", Daemon(InDaemon::SystemAdd), "Add a system, or change its address or credentials", |usage| {
        usage
            .writes(Risk::Low)
            .arg(subject(text("name", "The name that plugins know it by")))
            .arg(required(text("url", "Its base address")))
            .arg(choice("auth", "How to sign requests; bearer if there is a secret, else none", &["none", "bearer", "header", "basic", "query", "cookie"]))
            .arg(text("auth-name", "The name of the header, query parameter or cookie, or basic's user name"))
            .arg(text("auth-prefix", "What stands before the secret in the header"))
            .arg(switch("secret-stdin", "Read the secret from standard input; on a terminal, ask for it"))
            .arg(switch("also", "Send this credential as well as those that the system has"))
            .arg(text("ca-file", "Trust the certificates in this PEM file, and no others"))
            .arg(repeated("allow-host", "Another host that its redirects and download links may lead to"))
            .arg(switch("non-production", "Mark the environment as not production"))
            .about("With --env it adds one environment of the system. The secret goes to the keyring, or to a private file where there is none.")
            .example("enact system add gitea --url https://git.example.com/api/v1 --auth bearer --secret-stdin")
    }),
    row("system remove", Daemon(InDaemon::SystemRemove), "Remove a system, or with --env one environment, and its secrets", |usage| {
        usage.writes(Risk::Low).arg(subject(text("name", "The system")))
    }),
    row("system connect", Gateway(InGateway::SystemConnect), "Give your own credentials for a system that takes each user's", |usage| {
        usage
            .writes(Risk::Low)
            .arg(subject(text("name", "The system")))
            .arg(switch("secret-stdin", "Read the secret from standard input; on a terminal, ask for it"))
            .arg(text("username", "Your name in the system, where it needs one and that differs"))
            .arg(switch("remove", "Remove them"))
            .about("The gateway keeps them encrypted, and sends them only to the address that they were given for.")
    }),
    row("skills install", Tools(InTools::SkillsInstall), "Set your agents up with the skills and the rules", |usage| {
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
    row("skills list", Tools(InTools::SkillsList), "List the skills and rules, with their layers and versions", |usage| {
        usage.columns(&["name", "layer", "version", "user", "project"])
    }).safe_for_agents(),
    row("skills check", Tools(InTools::SkillsCheck), "Find what is wrong in the installed skills, or in a folder of them", |usage| {
        usage.arg(positional(text("folder", "A skill, or a folder of skills")))
    }),
    row("skills new", Tools(InTools::SkillsNew), "Start a company package: a skill and rules, with no commands", |usage| {
        usage.writes(Risk::Low).arg(subject(text("name", "The package's name, and its folder's")))
    }),
    row("skills remove", Tools(InTools::SkillsRemove), "Remove the copies, rules, allow rules and hooks that Enact installed", |usage| {
        usage
            .writes(Risk::Low)
            .arg(switch("project", "From this repository, and not the user's"))
            .columns(&["name", "layer", "version", "status"])
    }),
    row("skills hook", Daemon(InDaemon::SkillsHook), "Judge an agent's shell command; the hooks of `skills install` call it", |usage| {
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
    row("init", Tools(InTools::Init), "Start an AGENTS.md in this folder", |usage| usage.writes(Risk::Low)),
    row("skills show", Gateway(InGateway::SkillsShow), "Print a skill, or one of its references", |usage| {
        usage
            .arg(subject(text("name", "A plugin, a workflow skill, or `enact` for the one to read first")))
            .arg(positional(text("file", "A file of the skill, such as references/errors.md")))
    }).safe_for_agents().open_to(Rights::UserOrGrant),
    row("trace list", Gateway(InGateway::TraceList), "List the commands that were run, newest first", |usage| {
        usage
            .arg(text("skill", "Only this plugin or skill"))
            .arg(text("user", "Only this user's"))
            .arg(text("error", "Only this error code; `any` for every failure"))
            .arg(text("conversation", "Only this conversation"))
            .arg(text("since", "No older than this, such as 2h"))
            .arg(text("until", "No newer than this, such as 30m"))
            .list(&["at", "command", "outcome", "user", "ms", "host", "id"])
            .example("enact trace list --error any --since 1h")
    }).safe_for_agents(),
    row("trace show", Gateway(InGateway::TraceShow), "Show one command: what went wrong where, and where its time went", |usage| {
        usage.arg(subject(text("id", "The trace's id, from meta.trace")))
    }).safe_for_agents(),
    row("note add", Daemon(InDaemon::NoteAdd), "Record a pitfall and its fix; it comes back when the command fails that way", |usage| {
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
    }).safe_for_agents(),
    row("note list", Gateway(InGateway::NoteList), "List your notes", |usage| usage.list(&["id", "command", "error", "problem", "fix"])).safe_for_agents(),
    row("note remove", Gateway(InGateway::NoteRemove), "Remove one of your notes", |usage| {
        usage.writes(Risk::Low).arg(subject(text("id", "The note")))
    }).safe_for_agents(),
    row("note search", Gateway(InGateway::NoteSearch), "Search your notes, and the lessons that maintainers have approved", |usage| {
        usage.arg(required(words("words", "What it is about"))).columns(&["from", "command", "error", "text"])
    }).safe_for_agents(),
    row("proposal list", Gateway(InGateway::ProposalList), "List the lessons that notes propose for your plugins", |usage| {
        usage
            .arg(text("id", "Only this one"))
            .columns(&["id", "state", "command", "error", "url"])
            .about("A person reads and approves one at its url.")
    }).safe_for_agents(),
    row("proposal pull", Tools(InTools::ProposalPull), "Merge an approved lesson into a plugin's skill", |usage| {
        usage.writes(Risk::Low).arg(subject(text("id", "The proposal"))).arg(positional(typed(
            "source",
            "The plugin's folder",
            json!({"type": "string", "default": "."}),
        )))
    }),
    row("eval run", Tools(InTools::EvalRun), "Give a plugin's tasks to an agent, on mock systems, and grade what it does", |usage| {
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
    row("eval add", Tools(InTools::EvalAdd), "Turn a real failure into a task", |usage| {
        usage
            .writes(Risk::Low)
            .arg(positional(typed("source", "The plugin's folder", json!({"type": "string", "default": "."}))))
            .arg(required(text("from-trace", "The trace's id, from meta.trace")))
            .arg(text("prompt", "The task, in plain words; the trace's intent by default"))
            .arg(text("name", "The task's name, and its file's"))
    }),
    row("audit list", Gateway(InGateway::AuditList), "List what was called, refused, confirmed and sent, newest first", |usage| {
        usage
            .arg(text("run", "Only this run"))
            .arg(text("trace", "Only this trace"))
            .arg(text("command", "Only this plugin or command"))
            .arg(switch("all", "Also list reads of Enact's own records"))
            .list(&["at", "user", "event", "command", "outcome", "env", "risk", "run"])
    }).safe_for_agents(),
    row("audit verify", Gateway(InGateway::AuditVerify), "Check that no audit row was changed, added or removed", |usage| {
        usage.arg(text("head", "A head that an earlier check gave, which must still be in the chain"))
    }).safe_for_agents().open_to(Rights::Admin),
    row("doctor", Daemon(InDaemon::Doctor), "Check the daemon, keyring, settings, systems, plugins and agents' hosts", |usage| {
        usage.columns(&["check", "status", "detail"])
    }).safe_for_agents(),
    row("daemon status", Daemon(InDaemon::DaemonStatus), "Show whether the daemon is running", |usage| usage).safe_for_agents(),
    row("daemon stop", Daemon(InDaemon::DaemonStop), "Stop the daemon, once the writes in flight have ended", |usage| {
        usage.writes(Risk::Low)
    }),
    row("daemon logs", Daemon(InDaemon::DaemonLogs), "Print the end of the daemon's log", |usage| {
        usage.arg(typed("lines", "How many lines", json!({"type": "integer", "minimum": 1, "default": 50})))
    }),
    row("console", Daemon(InDaemon::Console), "Open Enact's pages in a browser, signed in", |usage| {
        usage
            .arg(text("run", "Open this run's page"))
            .arg(switch("set-password", "Set the password for signing in without a desktop"))
            .about("Over SSH it has you set a password at the terminal, and prints the `ssh -L` line.")
    }),
    row("mcp", Tools(InTools::Mcp), "Serve the commands over MCP, on standard input and output", |usage| {
        usage.about("For a host that has no shell. It finds the app from the folder that it is started in.")
    }),
    row("demo", Tools(InTools::Demo), "Take a tour against a mock system, in a throwaway home", |usage| usage),
];
