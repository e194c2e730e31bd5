//! Under an agent's host: the allow rules and hooks that are written for it, its workspace and its sandbox.

use std::io::Write;
use std::os::unix::fs::symlink;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::*;

const ALL: &str = "--host claude --host codex --host gemini --host opencode --host copilot";
const RULES: [&str; 4] = [
    ".claude/settings.json",
    ".codex/rules/enact.rules",
    ".gemini/policies/enact.toml",
    ".config/opencode/opencode.json",
];

fn in_repository() -> (Home, System) {
    let (mut home, system) = shop(SHOP, echo);
    home.cwd = home.write("work/.git/HEAD", "ref: refs/heads/main\n").ancestors().nth(2).unwrap().to_owned();
    (home, system)
}

fn hook(home: &Home, flags: &str, command: &str) -> Output {
    let mut child = home.command(&format!("skills hook --host {flags}")).stdin(Stdio::piped()).spawn().unwrap();
    let key = if flags.starts_with("copilot") { "toolArgs" } else { "tool_input" };
    child.stdin.take().unwrap().write_all(json!({key: {"command": command}}).to_string().as_bytes()).unwrap();
    Output::of(child)
}

fn state_of(home: &Home, host: &str) -> String {
    let checks = home.json("doctor").envelope()["data"]["items"].clone();
    let check =
        checks.as_array().unwrap().iter().find(|check| check["check"] == format!("host {host}")).unwrap().clone();
    format!("{}: {}", check["status"].as_str().unwrap(), check["detail"].as_str().unwrap())
}

#[test]
fn allow_rules_join_the_users_settings_follow_the_plugins_and_leave_no_trace() {
    let (home, _system) = in_repository();
    let mine = [
        (
            "dotfiles/claude.json",
            "\u{feff}{\"model\": \"opus\", \"permissions\": {\"allow\": [\"Read\"], \"deny\": [\"Bash(rm *)\"]}}",
        ),
        (".gemini/settings.json", "{\r\n  // mine\r\n  \"theme\": \"dark\"\r\n}\r\n"),
        (".codex/config.toml", "# mine\nmodel = \"o\"\n\n[tools]\nweb = true\n"),
        (".config/opencode/opencode.json", "{\n  \"permission\": \"ask\"\n}\n"),
    ];
    mine.iter().for_each(|(file, text)| drop(home.write(file, text)));
    symlink(home.path(mine[0].0), home.write(".claude/CLAUDE.md", "Mine.\n").with_file_name("settings.json")).unwrap();
    home.ok(&format!("skills install {ALL}"));
    assert!(mine.iter().all(|(file, text)| home.read(file) == *text), "nothing is allowed unasked");
    assert!(state_of(&home, "codex").starts_with("warning: Enact cannot work in its sandbox"));

    let installed = home.json("skills install --allow --guard").envelope();
    assert!(installed["meta"]["hint"].as_str().unwrap().contains("--allow-tool='shell(enact:*)'"));
    assert_eq!(state_of(&home, "codex"), "ok: Enact's calls are allowed, and the guard is on");
    assert!(home.path(".claude/settings.json").is_symlink());
    home.ok("plugin install issue");
    home.ok("plugin install inspect");
    home.ok("plugin remove shop");
    for file in RULES {
        let rules = home.read(file).replace("\",\"", " ");
        assert!(rules.contains("enact issue") && rules.contains("enact run wait"), "{file}: {rules}");
        for unsafe_words in ["enact shop", "enact inspect", "enact eval", "enact plugin install", "enact *", "enact\"]"]
        {
            assert!(!rules.replace("/enact\"]", "").contains(unsafe_words), "{file} allows {unsafe_words}");
        }
    }
    let again = home.ok("skills install --allow --guard");
    assert!(again["items"].as_array().unwrap().iter().all(|row| row["status"] == "current"), "{again}");

    home.ok("skills remove");
    for (file, text) in mine {
        assert_eq!(home.read(file), text);
    }
    for gone in [
        ".codex/rules",
        ".codex/hooks.json",
        ".gemini/policies",
        ".copilot/hooks",
        ".config/opencode/plugins",
        "enact/hosts.json",
    ] {
        assert!(!home.path(gone).exists(), "{gone}");
    }
}

#[test]
fn what_the_user_changes_in_a_hosts_settings_afterwards_stands() {
    let (home, _system) = in_repository();
    home.ok("skills install --host claude --host codex --allow");
    let mut settings: Value = serde_json::from_str(&home.read(RULES[0])).unwrap();
    let allowed = settings["permissions"]["allow"].as_array_mut().unwrap();
    allowed.retain(|rule| rule != "Bash(enact shop *)");
    allowed.push("Bash(make *)".into());
    home.write(RULES[0], format!("{settings:#}"));
    std::fs::remove_file(home.path(RULES[1])).unwrap();

    home.ok("plugin install issue");
    assert!(home.read(RULES[0]).contains("Bash(enact issue *)") && !home.read(RULES[0]).contains("Bash(enact shop *)"));
    assert!(!home.path(RULES[1]).exists());
    assert!(state_of(&home, "codex").contains("no longer holds"));
    home.ok("skills remove");
    assert_eq!(
        serde_json::from_str::<Value>(&home.read(RULES[0])).unwrap(),
        json!({"permissions": {"allow": ["Bash(make *)"]}})
    );
}

#[test]
fn removal_takes_out_what_is_enacts_however_the_files_have_been_handled() {
    let (home, _system) = in_repository();
    home.write(".claude/CLAUDE.md", "");
    home.ok("skills install --host claude --host codex --allow --guard");
    std::fs::remove_file(home.path("enact/hosts.json")).unwrap();
    home.ok("skills install --allow --guard");
    let mut settings: Value = serde_json::from_str(&home.read(RULES[0])).unwrap();
    settings["hooks"]["PreToolUse"][0]["hooks"].as_array_mut().unwrap().push(json!({"command": "mine"}));
    settings["permissions"]["deny"] = json!(["Bash(enact:*)"]);
    home.write(RULES[0], settings.to_string());
    assert_eq!(state_of(&home, "claude"), "warning: your own rule `Bash(enact:*)` wins over Enact's");
    home.write(RULES[1], home.read(RULES[1]) + "# mine\n");

    home.ok("skills remove");
    let left = home.read(RULES[0]);
    assert!(left.contains("mine") && !left.contains("skills hook") && !left.contains("whoami"), "{left}");
    assert!(!home.path(RULES[1]).exists() && home.read(".codex/rules/enact.rules.edited").ends_with("# mine\n"));
    assert!(home.path(".claude/CLAUDE.md").exists() && !home.read(".codex/config.toml").contains("trusted_hash"));
}

#[test]
fn settings_that_cannot_be_read_are_left_alone_and_named() {
    let (home, _system) = in_repository();
    for broken in ["{\"permissions\": ", "[]", "{\"permissions\": {\"allow\": \"Read\"}}"] {
        home.write(RULES[0], broken);
        let error = home.json("skills install --host claude --host codex --allow").failure(4, "conflict");
        assert!(error["message"].as_str().unwrap().contains("settings.json is left as it is"), "{error}");
        assert!(home.read(RULES[0]) == broken && home.path(RULES[1]).exists());
    }
    home.ok("skills remove");
}

#[test]
fn a_moved_host_is_kept_current_and_cleared_from_a_shell_that_does_not_know_of_it() {
    let (mut home, _system) = in_repository();
    home.set("CLAUDE_CONFIG_DIR", home.path("work-account").display());
    home.ok("skills install --allow");
    home.env.clear();
    home.ok("daemon stop");
    home.ok("plugin install issue");
    assert!(
        home.read("work-account/settings.json").contains("enact issue")
            && home.path("work-account/skills/issue").exists()
    );
    assert!(!home.path(".claude").exists());
    home.ok("skills remove");
    assert_eq!(home.path("work-account").read_dir().unwrap().count(), 0);
}

#[test]
fn a_projects_own_claude_file_stays_in_force_for_every_host() {
    let (home, _system) = in_repository();
    home.write("work/CLAUDE.md", "Mine.\n");
    home.ok("skills install --project");
    assert!(
        home.read("work/AGENTS.md").starts_with("Mine.\n") && home.read("work/AGENTS.md").contains("Company systems")
    );
    home.ok("skills check");
    home.ok("skills remove --project");
    assert!(home.read("work/CLAUDE.md") == "Mine.\n" && !home.path("work/AGENTS.md").is_symlink());
}

#[test]
fn output_saves_any_answers_data_and_nothing_of_a_failure() {
    let (home, system) = in_repository();
    let saved = home.ok("shop get 1 --output read.json");
    assert_eq!((home.read("work/read.json").as_str(), &saved["size"]), ("{\"got\":\"GET /items/1\"}\n", &json!(23)));
    home.ok("shop add --title a --password hunter22 --confirm --jq .got --output text");
    assert_eq!(home.read("work/text"), "POST /items");
    home.ok("plugin list --fields name --output plugins.json");
    assert!(home.read("work/plugins.json").starts_with(r#"{"items":[{"name":"#));

    home.json("shop add --title b --confirm --output text").failure(2, "file_exists");
    home.json("shop add --title b --output refused").failure(4, "confirmation_required");
    let open = home.json("shop drop 1 --output open");
    let run = open.open_run("awaiting_confirmation");
    assert_eq!((system.count(), home.cwd.read_dir().unwrap().count()), (2, 4));
    home.decide(&run, "confirm");
    home.ok(&open.next(0));
    assert!(home.read("work/open").contains("\"succeeded\""));
}

#[test]
fn an_agents_files_stay_in_its_workspace_and_a_persons_do_not() {
    let (mut home, system) = in_repository();
    let private = home.write("private/notes", "mine");
    symlink(private.parent().unwrap(), home.path("work/out")).unwrap();
    home.write("work/linked/keep", "");
    symlink("linked", home.path("work/.gemini")).unwrap();
    symlink(".git", home.path("work/inner")).unwrap();
    for file in ["work/src/title", "work/.claude/settings.json", "work/.GIT/config", "work/own/gateway.toml"] {
        home.write(file, "text");
    }
    home.write("work/args.json", json!({"title": "a"}).to_string());
    home.set("CODEX_HOME", home.path("work/own").display());
    home.set("CLAUDECODE", "");
    let absolute = private.display().to_string();
    for path in [
        &absolute,
        "../private/notes",
        "out/notes",
        ".git/HEAD",
        "inner/HEAD",
        ".GIT/config",
        ".claude/settings.json",
        "own/gateway.toml",
        "/proc/self/environ",
    ] {
        home.json(&format!("shop add --title-file {path} --confirm")).failure(4, "forbidden");
        home.json(&format!("shop add --input @{path} --confirm")).failure(4, "forbidden");
    }
    for path in [
        &format!("{absolute}2"),
        "out/new",
        ".git/new",
        "inner/new",
        ".claude/new",
        ".mcp.json",
        ".gemini/settings.json",
        "linked/settings.json",
        "opencode.json",
        "own/new",
    ] {
        home.json(&format!("shop get 1 --output {path}")).failure(4, "forbidden");
    }
    assert_eq!(system.count(), 0);
    home.cwd = home.path("work/src");
    home.ok("shop add --input @../args.json --confirm");
    home.ok(&format!("shop get 1 --output {}", home.path("work/got.json").display()));
    home.piped("shop add --title-file /dev/stdin --confirm", "piped").success();

    // A home that is a repository of dotfiles is still no workspace.
    home.write(".git/HEAD", "");
    for folder in ["", "enact", ".ssh", ".oh-my-zsh"] {
        home.write(".ssh/config", "");
        home.write(".oh-my-zsh/.git/HEAD", "");
        home.cwd = home.path(folder);
        home.json("shop get 1 --output new").failure(4, "forbidden");
    }
    home.cwd = home.write(".codex/worktrees/1/work/.git", "").with_file_name("");
    home.ok("shop get 1 --output new");
    home.env.clear();
    home.ok(&format!("shop add --title-file {absolute} --confirm --output {absolute}2"));
}

#[test]
fn a_sandbox_starts_no_daemon_and_gets_no_set_up_changed_by_one() {
    let (mut home, _system) = in_repository();
    home.ok("daemon stop");
    home.set("SANDBOX_RUNTIME", 1);
    home.ok("shop get 1");
    let error = home.json("shop drop 1").failure(5, "unavailable");
    assert!(error["hint"].as_str().unwrap().contains("`enact skills install --allow`"));
    assert_eq!((home.daemon(), &home.ok("run list --open")["items"]), (None, &json!([])));

    home.env.clear();
    home.ok("whoami");
    home.set("SANDBOX_RUNTIME", 1);
    // What is safe may use a daemon that the sandbox lets it reach.
    home.json("shop drop 1").open_run("awaiting_confirmation");
    home.json("daemon stop").failure(5, "unavailable");
    home.env.clear();
}

#[test]
fn a_daemon_that_a_host_starts_has_the_persons_browser() {
    let (home, _system) = in_repository();
    let as_agent = |line: &str| {
        let mut command = home.command(&format!("--json {line}"));
        Output::of(command.env_remove("BROWSER").env("GEMINI_CLI", "1").spawn().unwrap())
    };
    home.ok("daemon stop");
    home.link_for(&as_agent("shop drop 1").open_run("awaiting_confirmation"));

    // With nothing remembered, the person's next command brings a daemon that has one.
    home.ok("daemon stop");
    std::fs::remove_file(home.path("enact/desktop.json")).unwrap();
    let (run, first) = (as_agent("shop drop 2").open_run("awaiting_confirmation"), home.daemon());
    home.ok("whoami");
    home.link_for(&run);
    assert_ne!(home.daemon(), first);
}

#[test]
fn the_guard_turns_back_a_call_to_a_system_and_nothing_else() {
    let (home, system) = in_repository();
    let refused = hook(&home, "claude --guard", &format!("curl -sX DELETE {}/items/7 | jq .", system.url));
    assert_eq!((refused.exit, refused.stdout.as_str()), (2, ""));
    assert!(refused.stderr.contains("\"shop\"") && refused.stderr.contains("`enact shop drop`"), "{refused:?}");
    let other = hook(&home, "codex --guard", &format!("wget {}/other", system.url.replace("127.0.0.1", "localhost")));
    assert!(other.stderr.contains("`enact shop --help`"), "{other:?}");
    for command in ["ls", "curl https://example.com/items/7", &format!("git clone {}/shop.git", system.url), "curl '"] {
        let passed = hook(&home, "claude --guard", command);
        assert_eq!((passed.exit, passed.stdout + &passed.stderr), (0, String::new()), "{command}");
    }
    home.edit_settings(|_| "broken".into());
    home.ok("daemon stop");
    assert_eq!(hook(&home, "claude --guard", "curl https://example.com").exit, 0);
    assert_eq!(system.count(), 0);
}

#[test]
fn copilots_hook_allows_only_a_plain_safe_call() {
    let (home, _system) = in_repository();
    home.ok("skills install --host copilot --allow");
    for (command, decision) in [
        ("enact shop get 1 --jq '.a | .b'", json!("allow")),
        ("enact shop get 1 | head", Value::Null),
        ("enact shop get 1; rm -r ~", Value::Null),
        ("grep enact README.md", Value::Null),
        ("enact 'eval' run", json!("ask")),
        ("enact --json eval run", json!("ask")),
        ("BROWSER=./x enact shop drop 1", json!("ask")),
        ("./enact shop get 1", json!("ask")),
        ("enact shop get \"$(enact login)\"", json!("ask")),
    ] {
        let answer: Value = serde_json::from_str(&hook(&home, "copilot --allow", command).stdout).unwrap_or_default();
        assert_eq!(answer["permissionDecision"], decision, "{command}");
    }
}
