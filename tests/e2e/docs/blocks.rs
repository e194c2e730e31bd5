//! Each page's `sh` blocks, run in order on what the page supposes that its reader has. `sh no-run` opts a block out.

use std::io::{BufRead, BufReader};

use serde_json::json;

use super::{Page, assert_none, reader};
use crate::support::*;

/// Their blocks build, install or measure Enact itself.
const NOT_RUN: [&str; 3] = ["docs/install.md", "docs/performance.md", "docs/reliability.md"];

/// Any exit but 0, or an open run's 8, ends the script. What it left in the background ends with it.
const STRICT: &str = r#"set +e -o pipefail
trap 'code=$?; [ $code = 8 ] || { echo "exit $code: $BASH_COMMAND" >&2; exit 1; }' ERR
trap 'kill $(jobs -p) 2> /dev/null || true' EXIT
"#;

/// Runs `before`, then the page, with each example value in `swaps` replaced by one that exists here.
#[track_caller]
fn run(home: &Home, path: &str, before: &str, swaps: &[(&str, &str)]) -> String {
    let mut script = Page::at(path).code("sh").concat().replace("--secret-stdin", "--secret-stdin <<< a-test-secret");
    // A failure before `&&` would go unnoticed.
    script = script.replace(" && enact ", "\nenact ");
    for (example, real) in swaps {
        assert!(script.contains(example), "{path} no longer has `{example}`");
        script = script.replace(example, real);
    }
    // An example address that is left must not be called.
    let proxy = System::new(echo);
    let output = home.shell(&format!("export HTTPS_PROXY={}\n{STRICT}{before}\n{script}\ntrue", proxy.url));
    assert_eq!(output.exit, 0, "{path}:\n{}\n{}", output.stdout, output.stderr);
    assert_eq!(proxy.lines(), [""; 0], "{path}");
    output.stdout
}

/// A reader in a clone of `repository`.
fn in_clone(repository: &str) -> Home {
    let home = reader();
    home.write(".git/HEAD", "ref: refs/heads/main\n");
    home.write(".git/config", format!("[remote \"origin\"]\nurl = git@git.example.com:{repository}.git\n"));
    for folder in [".git/objects", ".git/refs"] {
        std::fs::create_dir(home.path(folder)).unwrap();
    }
    home
}

/// A shipped plugin's mock, and its address.
fn mock(home: &Home, plugin: &str) -> (Running, String) {
    let mut child = home.command(&format!("plugin mock {plugin}")).spawn().unwrap();
    let line = BufReader::new(child.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
    let url = line.split(' ').find(|word| word.starts_with("http://")).unwrap();
    (Running(child), url.trim_end_matches(|c: char| !c.is_ascii_digit()).to_owned())
}

fn release_platform(request: &Request) -> Reply {
    Reply::json(if request.line().contains("/releases") { json!({"items": []}) } else { json!({"id": 77}) })
}

/// A gateway with the plugin `release` and the app `shop`, and its admin, who also has a token in `token`.
fn team_with_release() -> (Team, Home) {
    let settings = r#"
[systems.release-platform]
read = ["*"]
write = ["frontend"]
envs.test = { url = "SYSTEM", production = false }
envs.prod = { url = "SYSTEM" }
[systems.tracker]
auth = { kind = "basic", per_user = true }
envs.prod = { url = "SYSTEM" }
[hooks.release-platform]
secret = { file = "hook.secret" }
bindings = ["release"]
"#;
    let site = Home::new();
    site.write("data/hook.secret", "a-test-secret-of-the-webhook");
    let (team, mut home) = (Team::start_at(site, settings, release_platform), reader());
    team.operate("user add root --admin --group frontend --password-stdin");
    let token = team.operate("token create root");
    home.piped(&format!("login --gateway {} --token-stdin", team.url), &token).success();
    home.write("apps.json", r#"[{"name": "shop", "owner": "frontend", "bindings": {"release": "812"}}]"#);
    home.ok("app import apps.json --confirm");
    home.ok("plugin publish ./release --confirm");
    team.confirmed(&home, "root", "plugin promote release").success();
    home.set("TOKEN", token);
    home.set("GATEWAY", &team.url);
    (team, home)
}

const GITEA: &str = "https://git.example.com/api/v1";

#[test]
fn every_page_with_a_block_to_run_is_run_here() {
    let is_run = |page: &Page| include_str!("blocks.rs").contains(&format!("\"{}\"", page.path));
    let pages = Page::all().into_iter().filter(|page| !NOT_RUN.contains(&page.path.as_str()));
    let left_out = pages.filter(|page| !page.code("sh").is_empty() && !is_run(page));
    assert_none(&left_out.map(|page| page.path).collect::<Vec<_>>());
}

#[test]
fn the_first_steps_run() {
    for path in ["README.md", "README.zh-CN.md", "docs/getting-started.md"] {
        let home = in_clone("alice/shop");
        let (_mock, url) = mock(&home, "issue");
        home.write(".git/config", home.read(".git/config").replace("git.example.com", "127.0.0.1"));
        run(&home, path, "", &[(GITEA, &url)]);
        assert_eq!(home.ok("run list --open")["items"][0]["command"], "issue delete", "{path}");
    }
}

#[test]
fn the_pages_that_need_only_a_home_run() {
    for path in ["docs/plugins.md", "docs/usage.md", "docs/settings.md", "docs/console.md"] {
        run(&Home::new(), path, "", &[]);
    }
    assert!(run(&Home::new(), "docs/mcp.md", "", &[]).contains(r#""isError":false"#));
}

#[test]
fn the_page_on_importing_runs() {
    let gitea = System::new(|_| Reply::json(json!([])));
    run(&reader(), "docs/import.md", "", &[(GITEA, &gitea.url)]);
    assert_eq!(gitea.lines(), ["GET /repos/fe/shop/issues"]);
}

#[test]
fn the_page_on_apps_runs_and_its_three_catalogs_agree() {
    let (home, page) = (in_clone("fe/shop"), Page::at("docs/apps.md"));
    let apps = ["json", "csv", "yaml"].map(|format| {
        let home = Home::new();
        home.write(&format!("apps.{format}"), page.code(format)[0]);
        home.ok(&format!("app import apps.{format} --confirm"));
        home.ok("app show shop")
    });
    assert!(apps[0] == apps[1] && apps[1] == apps[2], "{apps:#?}");
    home.write("apps.json", page.code("json")[0]);
    home.write("group.yaml", "apiVersion: backstage.io/v1alpha1\nkind: Group\nmetadata: { name: frontend }\n");
    home.ok("system add nomad --env test --url https://nomad.example.com/v1");
    run(&home, &page.path, "enact app import apps.json group.yaml --confirm", &[]);
}

#[test]
fn the_page_on_files_runs() {
    let (home, system) = (reader(), System::new(release_platform));
    let (_mock, url) = mock(&home, "course");
    home.ok(&format!("system add course --url {url}"));
    home.ok(&format!("system add release-platform --url {}", system.url));
    home.write("dist/shop-1.4.2.tgz", "bytes");
    run(&home, "docs/files.md", "enact plugin install course; enact plugin install ./release; mkdir videos", &[]);
    assert_eq!(system.lines(), ["POST /files"]);
}

#[test]
fn the_page_on_traces_and_notes_runs() {
    let home = Home::new();
    home.ok("plugin new notes");
    home.ok("plugin install ./notes");
    let failed = home.json("notes list --state all").envelope();
    run(&home, "docs/learning.md", "", &[("TRACE", failed["meta"]["trace"].as_str().unwrap())]);
}

#[test]
fn the_page_on_skills_runs() {
    let (team, home) = (Team::start("", echo), in_clone("alice/shop"));
    team.operate("user add root --admin");
    home.piped(&format!("login --gateway {} --token-stdin", team.url), team.operate("token create root")).success();
    home.write("team-skills/design/SKILL.md", "---\nname: design\ndescription: Sketch a design\n---\n");
    home.write("shop/.git/HEAD", "ref: refs/heads/main\n");
    run(&home, "docs/skills.md", "cd shop", &[]);
}

#[test]
fn the_page_on_operating_runs() {
    let (home, page, system) = (reader(), Page::at("docs/operating.md"), System::new(release_platform));
    let settings = page.code("toml")[0];
    let sites = ["https://release.test.example.com", "https://release.example.com"];
    home.write(
        "DIR/gateway.toml",
        sites.iter().fold(settings.to_owned(), |text, site| text.replace(site, &system.url)),
    );
    home.write("DIR/release.token", "a-test-secret");
    home.write("password.txt", PASSWORD);
    let serve = "mkfifo said\nenact-gateway serve --data DIR --listen 127.0.0.1:0 > said 2> log &\n\
        exec 3< said\nread -r _ _ url <&3";
    let head = r#"$(enact-gateway audit verify --data DIR | sed 's/.*"head":"\([^"]*\)".*/\1/')"#;
    let swaps = [
        ("enact-gateway serve --data DIR", serve),
        ("http://127.0.0.1:18090", "$url"),
        ("/backups/", "./"),
        ("DIGEST", head),
        // A backup does not hold the files that the settings name.
        ("enact-gateway check --data NEW", "cp DIR/release.token NEW\nenact-gateway check --data NEW"),
    ];
    run(&home, &page.path, "", &swaps);
}

#[test]
#[ignore = "needs jq"]
fn the_page_on_teams_runs() {
    let (team, home) = team_with_release();
    let data = format!("--data {}", team.site.path("data").display());
    let swaps = [
        ("enact logout", "enact logout\nenact login --gateway $GATEWAY --token-stdin"),
        ("--token-stdin", "--token-stdin <<< $TOKEN"),
        ("https://enact.example.com", "$GATEWAY"),
        ("--data DIR", &data),
        // The sandbox is another machine, and its grant must still be good.
        ("enact grant revoke ID", "grant=$(enact grant list --json | jq -r '.data.items[0].id')"),
        ("export ENACT_CA_FILE=ca.pem", ""),
        (
            "enact release list",
            "enact release list\nunset ENACT_MODE ENACT_GATEWAY ENACT_TOKEN_FILE\nenact grant revoke $grant",
        ),
    ];
    run(&home, "docs/team.md", "", &swaps);
}

#[test]
#[ignore = "needs curl and openssl"]
fn the_page_on_the_http_api_runs() {
    let (team, home) = team_with_release();
    home.write("build.tgz", "bytes");
    let before = "SECRET=a-test-secret-of-the-webhook\ncurl() { command curl --fail-with-body \"$@\"; }";
    let printed = run(&home, "docs/api.md", before, &[]);
    assert!(!printed.contains(r#""error""#), "{printed}");
    assert_eq!(
        team.system.lines(),
        ["GET /projects/812/releases", "POST /projects/812/notes", "GET /files/a.txt", "POST /files"]
    );
}

#[test]
#[ignore = "needs git"]
fn the_page_on_evals_runs() {
    run(&Home::new(), "docs/evals.md", "", &[]);
}
