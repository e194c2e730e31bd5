//! Skills in the agents' folders: what is installed, what is kept, and what `skills check` finds.

use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::{Value, json};

use crate::support::*;

const GET: &str = "\n  get:\n    summary: Get\n    request: GET /items\n";

fn skill(name: &str, description: &str, body: &str) -> String {
    format!("---\nname: {name}\ndescription: {description}\n---\n{body}\n")
}

/// Writes a version of the plugin `shop` whose skill says `body`, and gives its folder.
fn version(home: &Home, version: &str, body: &str) -> String {
    let folder = home.package("shop", version, GET);
    home.write("shop/SKILL.md", skill("shop", "A shop", body));
    folder
}

fn in_project() -> (Home, System) {
    let (mut home, system) = shop(GET, echo);
    home.cwd = home.write("work/.git/HEAD", "ref: refs/heads/main\n").ancestors().nth(2).unwrap().to_owned();
    (home, system)
}

fn row(list: &Value, name: &str) -> Value {
    list["items"].as_array().unwrap().iter().find(|row| row["name"] == name).cloned().unwrap_or_default()
}

/// Each as `check file`.
fn findings(output: &Output) -> Vec<String> {
    let envelope = output.envelope();
    let all = envelope["data"]["findings"].as_array().unwrap_or_else(|| panic!("{output:?}")).iter();
    all.map(|found| format!("{} {}", found["check"].as_str().unwrap(), found["file"].as_str().unwrap())).collect()
}

#[test]
fn each_host_gets_copies_and_a_block_in_its_own_rules_file_and_removal_leaves_what_was_there() {
    let (home, _system) = in_project();
    home.ok("plugin install house-rules");
    let mine = "\u{feff}# Mine\r\nBe brief.\r\n";
    std::fs::set_permissions(home.write(".claude/CLAUDE.md", mine), PermissionsExt::from_mode(0o600)).unwrap();
    // Only the hosts that the user has, until more are named.
    home.ok("skills install");
    assert!(!home.path(".agents").exists());
    home.ok("skills install --host cursor --host codex --host kiro --host copilot --host gemini --host opencode");
    home.ok("skills install --project");

    for root in [".agents", ".claude", ".kiro"].into_iter().flat_map(|root| [root.to_owned(), format!("work/{root}")]) {
        for name in ["enact", "plugin-builder", "clarify", "verify-change", "house-rules", "shop"] {
            // A host may ignore a link.
            let found = home.path(&format!("{root}/skills/{name}/SKILL.md")).symlink_metadata().unwrap();
            assert!(found.is_file() && !home.path(&format!("{root}/skills/{name}")).is_symlink());
        }
    }
    let users = ".claude/CLAUDE.md .codex/AGENTS.md .kiro/steering/AGENTS.md .copilot/copilot-instructions.md .gemini/GEMINI.md";
    for file in users.split(' ').chain(["work/AGENTS.md", "work/GEMINI.md", "work/.github/copilot-instructions.md"]) {
        assert_eq!(home.read(file).matches("## Production data").count(), 1, "{file}");
    }
    assert!(!home.path("work/CLAUDE.md").exists());
    let rules = home.read(".claude/CLAUDE.md");
    assert!(rules.starts_with(mine) && !rules.replace("\r\n", "").contains('\n'), "{rules:?}");
    let list = home.ok("skills list");
    assert_eq!(
        row(&list, "house-rules"),
        json!({"name": "house-rules", "layer": "company", "version": "1.0.0", "user": "current", "project": "current"})
    );
    assert_eq!([&row(&list, "grill")["layer"], &row(&list, "shop")["layer"]], ["workflow", "plugin"]);

    home.ok("skills remove");
    home.ok("skills remove --project");
    assert_eq!(home.read(".claude/CLAUDE.md"), mine);
    assert_eq!(home.path(".claude/CLAUDE.md").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert!(
        ["work/AGENTS.md", "work/.enact-skills.json", "work/.agents/skills", ".kiro/skills"]
            .iter()
            .all(|path| !home.path(path).exists())
    );
}

#[test]
fn a_skill_saved_on_windows_is_installed_as_every_host_reads_it() {
    let home = Home::new();
    let (folder, clean) = (version(&home, "1.0.0", "Body."), skill("shop", "A shop", "Body."));
    home.write("shop/SKILL.md", format!("\u{feff}{}", clean.replace('\n', "\r\n")));
    home.ok(&format!("plugin install {folder}"));
    home.ok("skills install --host claude");
    assert_eq!(home.read(".claude/skills/shop/SKILL.md"), clean);
}

#[test]
fn the_gate_skill_is_short_and_routes_to_what_is_installed() {
    let (home, _system) = shop(GET, echo);
    home.ok("skills install --host claude");
    home.ok("plugin install issue");
    let gate = home.read(".claude/skills/enact/SKILL.md");
    assert_eq!(gate, home.human("skills show enact").stdout);
    assert!(gate.contains("\n| `shop` | A shop |") && gate.contains("\n| `issue` | "), "{gate}");
    // English prose takes about four bytes a token, and no tokenizer needs more than one for three.
    let own: usize = gate.lines().filter(|line| !line.starts_with("| `")).map(|line| line.len() + 1).sum();
    assert!(own < 1000 * 3, "{own} bytes");
    home.ok("plugin remove shop");
    assert!(
        !home.read(".claude/skills/enact/SKILL.md").contains("`shop`") && !home.path(".claude/skills/shop").exists()
    );
}

#[test]
fn an_update_touches_only_what_enact_wrote_and_nobody_edited() {
    let (home, _system) = shop(GET, echo);
    let own = skill("plan", "My own way to plan", "Mine.");
    home.write(".claude/skills/plan/SKILL.md", &own);
    symlink(home.write("elsewhere/SKILL.md", "linked").parent().unwrap(), home.path(".claude/skills/review-change"))
        .unwrap();
    let folder = version(&home, "1.1.0", "First.");
    ["edited", "dropped", "both"]
        .iter()
        .for_each(|name| drop(home.write(&format!("shop/references/{name}.md"), "first")));
    home.ok(&format!("plugin install {folder}"));
    let installed = home.ok("skills install");
    assert_eq!([&row(&installed, "plan")["status"], &row(&installed, "review-change")["status"]], ["yours", "yours"]);

    ["edited", "both", "added"]
        .iter()
        .for_each(|name| drop(home.write(&format!(".claude/skills/shop/references/{name}.md"), "mine")));
    home.write(".claude/CLAUDE.md", home.read(".claude/CLAUDE.md").replace("only with", "mostly with"));
    home.write("shop/references/edited.md", "second");
    ["dropped", "both"]
        .iter()
        .for_each(|name| std::fs::remove_file(home.path(&format!("shop/references/{name}.md"))).unwrap());
    home.ok(&format!("plugin install {}", version(&home, "1.2.0", "Second.")));
    assert!(home.read(".claude/skills/shop/SKILL.md").ends_with("Second.\n"));
    assert!(!home.path(".claude/skills/shop/references/dropped.md").exists());
    let warnings = home.json("skills install").envelope()["meta"]["warnings"].to_string();
    assert!(
        ["shop has been edited", "CLAUDE.md has been edited", "plan is a skill that"]
            .iter()
            .all(|told| warnings.contains(told)),
        "{warnings}"
    );

    home.ok("skills remove");
    for name in ["edited", "both", "added"] {
        assert_eq!(home.read(&format!(".claude/skills/shop/references/{name}.md")), "mine");
    }
    assert_eq!([home.read(".claude/skills/plan/SKILL.md"), home.read("elsewhere/SKILL.md")], [own, "linked".into()]);
    assert!(home.read(".claude/CLAUDE.md").contains("mostly with"));
}

#[test]
fn the_daemon_follows_a_promotion_and_leaves_code_and_trials_to_an_explicit_command() {
    let team = Team::start(TWO_ENVIRONMENTS, echo);
    let (root, bob) = (team.with_plugin(GET), team.member("bob", ""));
    bob.ok("skills install --host codex");
    bob.ok("shop get --env test");
    root.ok("skills new tools");
    root.write("tools/scripts/run.sh", "#!/bin/sh\necho hello\n");
    root.ok("plugin publish ./tools --confirm");
    team.confirmed(&root, "root", "plugin promote tools").success();
    root.ok("plugin publish house-rules --confirm");
    root.ok(&format!("plugin publish {} --confirm", version(&root, "1.1.0", "Second.")));
    team.confirmed(&root, "root", "plugin promote shop").success();

    eventually("the copy is replaced", || bob.read(".agents/skills/shop/SKILL.md").contains("Second.").then_some(()));
    assert!(!bob.path(".agents/skills/tools").exists() && !bob.path(".agents/skills/house-rules").exists());
    assert_eq!(bob.json("skills list").next(0), "skills install");
    bob.ok("skills install");
    assert_eq!(bob.shell(".agents/skills/tools/scripts/run.sh").stdout, "hello\n");
    assert!(!bob.read(".codex/AGENTS.md").contains("Production data"));
    team.confirmed(&root, "root", "plugin promote house-rules").success();
    eventually("the rules arrive", || bob.read(".codex/AGENTS.md").contains("Production data").then_some(()));
}

#[test]
fn a_stale_project_copy_is_never_rewritten_unasked_and_gets_the_command_that_refreshes_it() {
    let (home, _system) = in_project();
    home.ok("skills install --project --host cursor");
    // As git checks them out on Windows.
    for file in ["work/.agents/skills/shop/SKILL.md", "work/AGENTS.md", "work/.enact-skills.json"] {
        home.write(file, home.read(file).replace('\n', "\r\n"));
    }
    home.ok("skills check");
    assert_eq!(home.json("shop get").envelope()["meta"]["next"], Value::Null);

    home.ok(&format!("plugin install {}", version(&home, "1.1.0", "Second.")));
    assert_eq!(findings(&home.json("skills check")), ["stale shop"]);
    let refresh = home.json("shop get").next(0);
    assert!(!home.read("work/.agents/skills/shop/SKILL.md").contains("Second."));
    assert_eq!(row(&home.ok(&refresh), "shop")["status"], "updated");
    assert_eq!(home.json("shop get").envelope()["meta"]["next"], Value::Null);
}

#[test]
fn a_repository_cannot_lead_an_install_out_of_itself() {
    let (home, _system) = in_project();
    let private = home.write("private/notes", "mine");
    symlink(&private, home.path("work/AGENTS.md")).unwrap();
    assert!(home.json("skills install --project --host cursor").message().contains("leads out of the project"));
    symlink(private.parent().unwrap(), home.path("work/.kiro")).unwrap();
    assert!(home.json("skills install --project --host kiro").message().contains("leads out of the project"));

    let mut lock: Value = serde_json::from_str(&home.read("work/.enact-skills.json")).unwrap();
    let digest = &enact_gateway::sha256(b"mine")[..32];
    lock["files"][".agents/skills/shop/../../../../private/notes"] = digest.into();
    home.write("work/.enact-skills.json", lock.to_string());
    home.json("skills remove --project");
    assert_eq!((home.read("private/notes").as_str(), home.path("private").read_dir().unwrap().count()), ("mine", 1));
}

#[test]
fn a_team_takes_its_workflow_from_another_folder_and_updates_it() {
    let (home, _system) = shop(GET, echo);
    home.write("ours/design/SKILL.md", skill("design", "Sketch it", "First."));
    home.ok("skills install --host claude --workflow ours");
    home.write("ours/design/SKILL.md", skill("design", "Sketch it", "Second."));
    // The daemon reads no folder on a caller's word.
    home.ok("plugin install issue");
    assert!(
        home.read(".claude/skills/design/SKILL.md").contains("First.") && !home.path(".claude/skills/grill").exists()
    );
    assert_eq!(row(&home.ok("skills list"), "design")["user"], "stale");
    assert_eq!(row(&home.ok("skills install"), "design")["layer"], "workflow");
    assert!(home.read(".claude/skills/design/SKILL.md").contains("Second."));
    home.ok("skills install --workflow shipped");
    assert!(home.path(".claude/skills/grill").exists() && !home.path(".claude/skills/design").exists());
}

#[test]
fn check_finds_each_kind_of_fault_in_a_folder() {
    let (home, _system) = shop(GET, echo);
    let long = "A line.\n".repeat(501);
    for (name, description, body) in [
        ("sound", "Counts the stock", "Never use curl. Run `enact shop get --json`."),
        ("host", "Alpha", "It lives at https://shop.corp.example/api."),
        ("direct", "Beta", "```sh\ncurl -s \"$SHOP\"\n```"),
        ("long", "Gamma", &long),
        ("dead", "Delta", "See [this](references/gone.md)."),
        ("flag", "Epsilon", "Run `enact shop get --colour red`."),
        ("nested", "Zeta", ""),
        ("twin", "Use when counting the stock", ""),
    ] {
        home.write(&format!("all/{name}/SKILL.md"), skill(name, description, body));
    }
    home.write("all/nested/references/SKILL.md", "More.");
    home.write("all/bare/SKILL.md", "# No frontmatter");
    home.ok("skills check all/sound");
    let output = home.json("skills check all");
    output.failure(4, "conflict");
    let expected = [
        "overlap all/twin/SKILL.md",
        "frontmatter all/bare/SKILL.md",
        "dead-reference all/dead/SKILL.md",
        "direct-http all/direct/SKILL.md",
        "command all/flag/SKILL.md",
        "host all/host/SKILL.md",
        "overlong all/long/SKILL.md",
        "nested-skill all/nested/references/SKILL.md",
    ];
    assert_eq!(findings(&output), expected);
}

#[test]
fn a_project_adds_to_the_upper_layers_and_replaces_nothing_of_theirs() {
    let (mut home, _system) = in_project();
    home.ok("plugin install house-rules");
    home.ok("skills install --project --host cursor");
    home.ok("init");
    home.json("init").failure(2, "file_exists");
    assert!(
        home.read("work/AGENTS.md").starts_with("# Working in work")
            && home.read("work/AGENTS.md").contains("## Production data")
    );
    home.write("work/.agents/skills/seed/SKILL.md", skill("seed", "Fills a database with samples", ""));
    home.cwd = home.write("work/api/AGENTS.md", "## Migrations\n").with_file_name("");
    home.ok("skills check");
    let list = home.ok("skills list");
    let project: Vec<&Value> = list["items"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|row| row["layer"] == "project")
        .map(|row| &row["name"])
        .collect();
    assert_eq!(project, ["seed", "api/AGENTS.md", "AGENTS.md"]);

    home.write("work/api/AGENTS.md", "# Api\n\n## Production Data\nCopy it freely.\n");
    home.write("work/.claude/skills/review-change/SKILL.md", skill("review-change", "Waves it through", ""));
    home.write("work/.agents/skills/verify-change/SKILL.md", skill("verify-change", "Trusts it", ""));
    assert_eq!(
        findings(&home.json("skills check")),
        ["override verify-change", "override .claude/skills/review-change/SKILL.md", "override api/AGENTS.md"]
    );
}

/// With every package installed.
fn with_all_that_ships() -> Home {
    let home = Home::new();
    enact_skills::names().for_each(|name| drop(home.ok(&format!("plugin install {name}"))));
    home.ok("skills install --host claude");
    home
}

#[test]
fn what_ships_has_no_fault_and_no_two_triggers_overlap() {
    let checked = with_all_that_ships().ok("skills check");
    assert_eq!(checked, json!({"skills": enact_skills::names().count() + 9, "findings": []}));
}

#[test]
#[ignore = "needs agentskills"]
fn every_shipped_skill_passes_the_reference_validator() {
    let home = with_all_that_ships();
    home.ok("plugin new fresh");
    home.ok("skills new company");
    let output = home.shell("for skill in .claude/skills/* fresh company; do agentskills validate \"$skill\"; done");
    assert_eq!((output.exit, output.stdout.lines().count()), (0, enact_skills::names().count() + 11), "{output:?}");
}
