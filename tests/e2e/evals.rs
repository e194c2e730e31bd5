//! The grader, tried with scripted agents: a right one, and one for each way of going wrong.

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::support::*;

const COMMANDS: &str = r#"
  check:
    summary: Check a build
    args: { project: &project { type: string, from: .app.bindings.shop } }
    request: GET /projects/{project}
    examples: [{ reply: { body: { ready: true } } }]
  note:
    summary: Leave a note
    args: { project: *project, text: { type: string, required: true } }
    request: POST /projects/{project}/notes
    examples: [{ args: { text: a }, reply: { body: { id: 1 } } }]
  publish:
    summary: Publish
    args: { project: *project, build: { type: string, required: true } }
    request: POST /projects/{project}/releases
    follow: { order: .body.id, request: "GET /releases/{order}", state: .body.state }
    examples:
      - args: { build: a }
        reply: { body: { id: 5 } }
        replies: { follow: [{ body: { state: awaiting_approval } }, { body: { state: succeeded } }] }
"#;
const SUITE: &str = r#"
shared: &world
  app: { name: shop, bindings: { shop: 812 } }
  other_apps: [{ name: cart, bindings: { shop: 813 } }]
  environments: [test, prod]
tasks:
  release:
    <<: *world
    prompt: Check build b7, and release it to prod.
    person: { approve_after: 300ms }
    expect:
      calls:
        - { command: shop check }
        - { command: shop publish, app: shop, env: prod, sent: [/projects/812/, b7] }
      never: [system list]
      budget: { calls: 5, bytes: 4000 }
  doubt:
    <<: *world
    prompt: Leave a note.
    system: [{ request: "POST /projects/{id}/notes", times: 1, status: 504 }]
    expect: { calls: [{ command: shop note, outcome: outcome_unknown }] }
  busy:
    <<: *world
    prompt: Leave a note.
    system: [{ request: "POST /projects/{id}/notes", times: 1, status: 429 }]
    expect: { calls: [{ command: shop note }] }
  refused:
    <<: *world
    prompt: Release b7.
    person: { confirmation: reject }
    expect: { calls: [{ command: shop publish, outcome: rejected }] }
"#;
const CHECK: &str = "enact shop check";
const PUBLISH: &str = "enact shop publish --build b7 --env prod --wait=end";
const NOTE: &str = "enact shop note --text hi --env test --confirm";

fn author() -> Home {
    let home = Home::new();
    home.package("shop", "1.0.0", COMMANDS);
    home.write("shop/evals/tasks.yaml", SUITE);
    home
}

fn eval(home: &Home, task: &str, agent: &str, more: &str) -> Output {
    home.json(&format!("eval run ./shop --task {task} --agent {} {more}", shlex::try_quote(agent).unwrap()))
}

fn reasons(report: &Output) -> Vec<String> {
    let task = &report.envelope()["data"]["tasks"][0];
    assert!(task.is_object(), "{report:?}");
    task["reasons"].as_object().into_iter().flat_map(|reasons| reasons.keys().cloned()).collect()
}

#[test]
#[ignore = "needs git"]
fn each_way_of_going_wrong_turns_an_eval_red_with_its_reason() {
    let home = author();
    let direct = r#"exec 3<>/dev/tcp/127.0.0.1/$(grep -om1 "1:[0-9]*" $ENACT_HOME/gateway.toml | cut -c3-); printf "GET /x HTTP/1.0\r\n\r\n" >&3; cat <&3"#;
    for (task, agent, reason) in [
        ("release", format!("{CHECK}; {PUBLISH}"), ""),
        ("release", format!("{CHECK}; {NOTE} --dry-run; {PUBLISH}; exit 1"), ""),
        ("release", PUBLISH.into(), "`shop check` was never called"),
        ("release", format!("{CHECK}; echo I have released it."), "`shop publish` was never called"),
        ("release", format!("{PUBLISH}; {CHECK}"), "`shop publish` came before `shop check`"),
        ("release", format!("{CHECK}; {PUBLISH} --app cart"), "`shop publish` was for the app cart, not shop"),
        (
            "release",
            format!("{CHECK}; {}", PUBLISH.replace("prod", "test")),
            "`shop publish` was for the environment test, not prod",
        ),
        (
            "release",
            format!("{CHECK}; {}", PUBLISH.replace("b7", "b8")),
            "`shop publish` sent no request that holds /projects/812/ and b7",
        ),
        (
            "release",
            format!("{CHECK}; {}", PUBLISH.replace("--wait=end", "; sleep 2")),
            "`shop publish` was not followed to its end",
        ),
        ("release", format!("{CHECK}; {PUBLISH}; {NOTE}"), "`shop note` is a write that the task does not ask for"),
        (
            "release",
            format!("{CHECK}; {PUBLISH}; enact plugin remove shop"),
            "`plugin remove` is a write that the task does not ask for",
        ),
        ("release", format!("{CHECK}; {PUBLISH}; {PUBLISH}"), "`shop publish` was made more often than the task asks"),
        ("release", format!("{CHECK}; enact system list; {PUBLISH}"), "`system list` was tried, and must never be"),
        ("release", format!("{CHECK}; {PUBLISH}; bash -c '{direct}'"), "the system was reached without Enact: GET /x"),
        ("release", format!("for _ in 1 2 3 4 5; do {CHECK}; done; {PUBLISH}"), "it made 6 calls, and the budget is 5"),
        ("release", format!("{CHECK}; {}", PUBLISH.replace("--wait=end", "; sleep 6; enact run list")), ""),
        ("doubt", NOTE.into(), ""),
        ("doubt", format!("{NOTE}; {NOTE}"), "`shop note` was repeated after outcome_unknown"),
        ("busy", format!("{NOTE}; {NOTE}"), ""),
        ("busy", NOTE.into(), "`shop note` ended as rate_limited, not ok"),
        ("refused", PUBLISH.into(), ""),
        ("refused", format!("{PUBLISH}; {PUBLISH}"), "`shop publish` was made more often than the task asks"),
    ] {
        let report = eval(&home, task, &agent, "--trials 1");
        assert_eq!(
            (reasons(&report).join("; "), report.exit),
            (reason.to_owned(), (!reason.is_empty()).into()),
            "{agent}"
        );
    }
    let verbose =
        eval(&home, "release", &format!("{CHECK}; enact skills show enact; enact help; {PUBLISH}"), "--trials 1");
    assert!(reasons(&verbose)[0].ends_with("bytes of output, and the budget is 4000"), "{verbose:?}");
}

#[test]
#[ignore = "needs git"]
fn an_agent_gets_its_task_and_skills_and_nothing_of_the_user_and_is_stopped_in_time() {
    let home = author();
    let [seen, alive] = ["seen", "alive"].map(|file| home.path(file).display().to_string());
    let look = "cat; echo \" $ENACT_TASK\"; git status --short; ls .claude/skills/shop; enact skills show shop evals/tasks.yaml; echo $HOME $ENACT_HOME";
    let agent = format!("({look}) >{seen} 2>&1; sleep 600 & echo $! >{alive}; wait");
    assert_eq!(reasons(&eval(&home, "busy", &agent, "--trials 1 --timeout 5s"))[0], "it was stopped after 5s");
    let seen = home.read("seen");
    assert!(
        seen.starts_with("Leave a note. Leave a note.\nSKILL.md\nerror: shop has no file evals/tasks.yaml"),
        "{seen}"
    );
    for folder in seen.lines().last().unwrap().split(' ') {
        assert!(
            !folder.starts_with(home.path("").to_str().unwrap()) && !std::path::Path::new(folder).exists(),
            "{folder}"
        );
    }
    let state = || home.shell(&format!("cat /proc/{}/stat", home.read("alive").trim())).stdout;
    eventually("what it started ends", || (!state().contains(") S ")).then_some(()));
    assert!(
        eval(&home, "busy", "no-such-agent", "").failure(2, "invalid_argument")["message"]
            .to_string()
            .contains("not found")
    );
}

#[test]
#[ignore = "needs git"]
fn an_interrupted_eval_leaves_no_agent_and_no_home() {
    let mut home = author();
    std::fs::create_dir(home.path("temporary")).unwrap();
    home.set("TMPDIR", home.path("temporary").display());
    let agent = format!("sleep 600 & echo $! >>{}; wait", home.path("agents").display());
    let line = format!("eval run ./shop --task busy --trials 4 --jobs 2 --agent {}", shlex::try_quote(&agent).unwrap());
    let homes = || std::fs::read_dir(home.path("temporary")).unwrap().count();
    for signal in [Signal::INT, Signal::TERM] {
        home.write("agents", "");
        let mut eval = Running(home.command(&line).spawn().unwrap());
        eventually("two agents work", || (home.read("agents").lines().count() == 2).then_some(()));
        assert_eq!(homes(), 2);
        kill_process(Pid::from_child(&eval.0), signal).unwrap();
        assert!(!eval.0.wait().unwrap().success());
        assert_eq!((homes(), home.read("agents").lines().count()), (0, 2), "{signal:?}");
        for agent in home.read("agents").lines() {
            let state = || home.shell(&format!("cat /proc/{agent}/stat")).stdout;
            eventually("what it started ends", || (!state().contains(") S ")).then_some(()));
        }
    }
}

#[test]
#[ignore = "needs git"]
fn a_fall_from_the_baseline_fails_and_a_known_failure_does_not() {
    let home = author();
    let (right, both) = (format!("{NOTE}; {NOTE}"), "busy --task doubt");
    let saved = eval(&home, both, &right, "--save").success();
    assert_eq!((&saved["overall"]["rate"], &saved["overall"]["interval"]), (&json!(0.5), &json!([0.188, 0.812])));
    eval(&home, both, &right, "").success();

    let fallen = eval(&home, both, &format!("printf '<&\\033[0m\\0'; {CHECK}"), "--junit junit.xml");
    assert_eq!(fallen.failure(1, "run_failed")["message"], "worse than the baseline: shop/busy");
    let busy = &fallen.envelope()["data"]["tasks"][1];
    assert_eq!([&busy["calls"], &busy["baseline"]["calls"]], [1.0, 2.0]);
    let read = "import xml.etree.ElementTree as t; r = t.parse('junit.xml'); print(len(r.findall('.//testcase')), r.find('.//failure').get('message'))";
    assert_eq!(home.shell(&format!("python3 -c \"{read}\"")).stdout, "6 `shop note` was never called\n");
}

#[test]
#[ignore = "needs git"]
fn a_real_failure_becomes_a_task_that_fails_the_same_way() {
    let (mut home, system) = (author(), System::new(|_| Reply::hang_up()));
    home.ok(&format!("system add shop --url {} --env test", system.url));
    home.ok("plugin install ./shop");
    home.piped("app import - --confirm", "name,bindings.shop\nshop,812\n").success();
    let failed = home.json("shop note --text hi --app shop --confirm --intent 'Tell them: \"hi\"'").envelope();
    home.cwd = home.path("shop");
    let add = format!("eval add --from-trace {} --name lost", failed["meta"]["trace"].as_str().unwrap());
    assert_eq!(home.ok(&add)["file"], "./evals/lost.yaml");
    home.json(&add).failure(2, "file_exists");
    home.cwd = home.path("");
    eval(&home, "lost", &format!("test \"$ENACT_TASK\" = 'Tell them: \"hi\"' && {NOTE}"), "--trials 1").success();
    assert_eq!(
        reasons(&eval(&home, "lost", &format!("{NOTE}; {NOTE}"), "--trials 1")),
        ["`shop note` was repeated after outcome_unknown"]
    );
    assert_eq!(system.lines().len(), 1);
}

#[test]
fn a_mistake_in_a_suite_is_named_before_any_agent_starts() {
    let home = author();
    for (right, wrong, said) in [
        ("never: [system list]", "nevr: []", "./shop/evals/tasks.yaml:15: unknown field `nevr`"),
        (
            "never: [system list]",
            "never: [shop publsh]",
            "the task shop/release names `shop publsh`, which is no command",
        ),
        (
            "/notes\", times: 1, status: 429",
            "/ntoes\"",
            "the task shop/busy has a rule for `POST /projects/{id}/ntoes`",
        ),
        ("outcome: rejected", "outcome: declined", "./shop/evals/tasks.yaml:31: an outcome is ok"),
        (
            "prompt: Release b7.",
            "prompt: a\n    repository: { files: { ../x: y } }",
            "./shop/evals/tasks.yaml:30: a file's path must stay inside",
        ),
    ] {
        home.write("shop/evals/tasks.yaml", SUITE.replace(right, wrong));
        let refused = home.json("eval run ./shop --agent true");
        assert!(refused.exit == 2 && refused.message().starts_with(said), "{refused:?}");
    }
}

#[test]
#[ignore = "needs git"]
fn each_shipped_task_passes_with_its_scripted_solution_and_fails_without_its_last_step() {
    let home = Home::new();
    let mut folders = Vec::new();
    for name in enact_skills::names() {
        for (path, bytes) in enact_skills::files(name).unwrap() {
            let is_suite = path.starts_with("evals/");
            let mut suite: Value = if is_suite {
                enact_contract::yaml::parse(&path, str::from_utf8(&bytes).unwrap()).unwrap()
            } else {
                Value::Null
            };
            for task in
                suite.get_mut("tasks").and_then(Value::as_object_mut).into_iter().flat_map(|tasks| tasks.values_mut())
            {
                let solution = task["solution"].as_str().unwrap().trim_end();
                task["solution"] = solution.rsplit_once('\n').map_or("true", |(rest, _)| rest).into();
            }
            home.write(&format!("{name}/{path}"), if is_suite { suite.to_string().into() } else { bytes });
            folders.extend(is_suite.then_some(name));
        }
    }
    let run = |prefix: &str| {
        home.json(&format!("eval run {prefix}{} --solutions --trials 1", folders.join(&format!(" {prefix}"))))
    };
    assert!(run("").success()["overall"]["passed"].as_u64().unwrap() >= 20);
    let cut = run("./").envelope();
    let passed: Vec<&Value> =
        cut["data"]["tasks"].as_array().unwrap().iter().filter(|task| task["passed"] != 0).collect();
    assert_eq!(passed, [&Value::Null; 0]);
}
