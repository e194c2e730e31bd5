//! MCP on each transport, spoken by hand. `real::mcp` has the official client.

use std::io::{BufRead, BufReader, Write};
use std::process::{ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::support::*;

const VERSION: &str = "2025-11-25";
const MORE: &str = r#"
  list: { summary: List, request: GET /items, pages: { items: .body.items, cursor: { param: after, next: .body.next } } }
  any: { summary: Any path, args: { path: { type: string, slash: keep, required: true } }, request: "GET /do/{path}" }
  reset: { summary: Reset, request: GET /do/reset, effect: write, risk: medium }
  fetch: { summary: Download, request: GET /file, download: {} }
  guarded:
    summary: Refused in the manifest's words
    args: { who: { type: string } }
    require: [{ that: "false", code: forbidden, message: 'not for \(.args.who)' }]
    request: GET /guarded
"#;

enum Host {
    Stdio(Running, BufReader<ChildStdout>),
    Http(Browser, String),
}

fn message(method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
}

impl Host {
    fn stdio(home: &Home) -> Self {
        let mut child = home.command("mcp").stdin(Stdio::piped()).spawn().unwrap();
        let answers = BufReader::new(child.stdout.take().unwrap());
        let mut host = Host::Stdio(Running(child), answers);
        let hello =
            json!({"protocolVersion": VERSION, "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}});
        assert!(host.ask("initialize", hello)["result"]["instructions"].as_str().unwrap().contains("confirm_url"));
        host.tell(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        host
    }

    fn tell(&self, message: &Value) {
        let Host::Stdio(server, _) = self else { unreachable!() };
        writeln!(server.0.stdin.as_ref().unwrap(), "{message}").unwrap();
    }

    fn post(&self, message: &Value) -> reqwest::blocking::RequestBuilder {
        let Host::Http(browser, token) = self else { unreachable!() };
        let request = browser.request("POST", "/mcp").bearer_auth(token).header("mcp-protocol-version", VERSION);
        let request =
            request.header("content-type", "application/json").header("accept", "application/json, text/event-stream");
        request.body(message.to_string())
    }

    fn ask(&mut self, method: &str, params: Value) -> Value {
        let line = match self {
            Host::Stdio(server, answers) => {
                writeln!(server.0.stdin.as_ref().unwrap(), "{}", message(method, params)).unwrap();
                answers.lines().next().unwrap().unwrap()
            }
            Host::Http(..) => Browser::send(self.post(&message(method, params))).text,
        };
        serde_json::from_str(&line).unwrap_or_else(|_| panic!("{line}"))
    }

    /// As the client's output, so that it is held to the same contract.
    fn call(&mut self, tool: &str, inputs: Value) -> Output {
        let result = self.ask("tools/call", json!({"name": tool, "arguments": inputs}))["result"].clone();
        let stdout = result["content"][0]["text"].as_str().unwrap().to_owned();
        let answer: enact_contract::envelope::Answer = serde_json::from_str(&stdout).unwrap();
        assert_eq!(result["isError"], answer.error.is_some());
        Output { exit: answer.exit_code().into(), stdout, stderr: String::new() }
    }

    fn line(&mut self, tool: &str, line: &str) -> Output {
        self.call(tool, json!({"command": line}))
    }
}

fn answer(request: &Request) -> Reply {
    match (request.line().as_str(), request.query("after")) {
        ("GET /items", _) => Reply::json(json!({"items": [{"id": 9007199254740993u64, "x": 1}], "next": "b"})),
        (_, Some(_)) => Reply::json(json!({"items": [{"id": 2, "x": 2}]})),
        ("GET /items/0", _) => Reply::status(404),
        _ => Reply::json(json!({"got": request.line(), "body": request.text()})),
    }
}

/// Without the read that promoting the plugin made.
fn sent(system: &System) -> Vec<String> {
    system.lines().into_iter().filter(|line| line != "GET /items").collect()
}

/// Runs `check` with a host on each transport, the same user's client, the system, and a person who confirms.
fn on_each_transport(check: impl Fn(Host, &Home, &System, &dyn Fn(&str))) {
    let commands = format!("{SHOP}{MORE}");
    let (home, system) = shop(&commands, answer);
    check(Host::stdio(&home), &home, &system, &|run| drop(home.decide(run, "confirm")));
    for over_http in [false, true] {
        let team =
            Team::start("[systems.shop]\nurl = 'SYSTEM'\nproduction = false\nread = ['*']\nwrite = ['*']", answer);
        team.with_plugin(&commands);
        let bob = team.member("bob", "");
        let host = if over_http {
            Host::Http(Browser::at(&team.url), team.operate("token create bob"))
        } else {
            Host::stdio(&bob)
        };
        check(host, &bob, &team.system, &|run| assert_eq!(team.confirm("bob", run), 303));
    }
}

#[test]
fn a_tool_gives_the_envelope_that_the_client_does() {
    let timeless = |output: Output| {
        let mut envelope = output.envelope();
        envelope["meta"]["trace"].take();
        (output.exit, envelope)
    };
    on_each_transport(|mut host, home, _, _| {
        for (tool, inputs, line) in [
            ("read", json!({"command": "shop get", "args": {"id": "a/b c"}}), "shop get 'a/b c'"),
            ("read", json!({"command": "enact shop get 007 --json", "fields": "got"}), "shop get 007 --fields got"),
            ("read", json!({"command": "shop get 0"}), "shop get 0"),
            ("read", json!({"command": "shop get"}), "shop get"),
            ("read", json!({"command": "shop gte"}), "shop gte"),
            ("read", json!({"command": "shop list", "fields": "id"}), "shop list --fields id"),
            ("write", json!({"command": "shop add", "args": {"title": "-x"}, "confirm": false}), "shop add --title=-x"),
            ("write", json!({"command": "shop add --title x", "dry_run": true}), "shop add --title x --dry-run"),
            ("search", json!({"words": "drop item"}), "search drop item"),
            ("describe", json!({"command": "shop add"}), "shop add --help"),
            ("describe", json!({"command": "shop"}), "shop --help"),
            ("wait", json!({"run": "r_0"}), "run wait r_0"),
        ] {
            assert_eq!(timeless(host.call(tool, inputs)), timeless(home.json(line)), "{line}");
        }
        let first = host.call("read", json!({"command": "shop list", "limit": 1}));
        assert!(first.stdout.contains("9007199254740993"));
        assert_eq!(host.line("read", &first.next(0)).success()["items"][0]["id"], 2);
    });
}

#[test]
fn the_read_tool_sends_no_write_however_it_is_asked() {
    on_each_transport(|mut host, _, system, _| {
        let tools = host.ask("tools/list", json!({}))["result"]["tools"].clone();
        let marks = |tool: &Value| {
            json!([tool["name"], tool["annotations"]["readOnlyHint"], tool["annotations"]["destructiveHint"]])
        };
        assert_eq!(
            tools.as_array().unwrap().iter().map(marks).collect::<Value>(),
            json!([
                ["search", true, false],
                ["describe", true, false],
                ["read", true, false],
                ["write", false, true],
                ["wait", true, false]
            ])
        );
        for line in [
            "shop add --title x --confirm",
            "shop drop 1",
            "shop reset --confirm",
            "shop any --path reset --confirm",
            "run cancel r_0",
        ] {
            assert!(
                host.line("read", line).failure(4, "forbidden")["hint"].as_str().unwrap().contains("write tool"),
                "{line}"
            );
            host.line("describe", line).success();
        }
        assert_eq!(sent(system), [""; 0]);
    });
}

#[test]
fn a_high_risk_write_waits_for_the_person_and_is_on_record() {
    on_each_transport(|mut host, home, system, confirm| {
        let drop = json!({"command": "shop drop 7", "confirm": true, "intent": "It is a duplicate"});
        let asked = host.call("write", drop.clone());
        let run = asked.open_run("awaiting_confirmation");
        assert_eq!(host.call("write", drop).run(), run);
        host.call("wait", json!({"run": run, "timeout": 0})).open_run("awaiting_confirmation");
        host.line("write", "console").failure(4, "forbidden");
        assert_eq!(sent(system), [""; 0]);
        std::thread::scope(|scope| {
            let waiting = scope.spawn(|| host.line("read", &asked.next(0)));
            confirm(&run);
            assert_eq!(waiting.join().unwrap().success()["state"], "succeeded");
        });
        // An answer that has been given stands for no later write.
        for _ in 0..2 {
            host.line("write", "shop add --title x --confirm").success();
        }
        assert_eq!(sent(system), ["DELETE /items/7", "POST /items", "POST /items"]);

        let id = asked.envelope()["meta"]["trace"].as_str().unwrap().to_owned();
        let trace = eventually("the trace arrives", || {
            Some(home.json(&format!("trace show {id}"))).filter(|shown| shown.exit == 0)
        })
        .success();
        assert_eq!(
            [&trace["host"], &trace["command"], &trace["intent"], &trace["run"]],
            ["mcp", "shop drop", "It is a duplicate", &run]
        );
        assert_eq!(home.ok(&format!("audit list --run {run}"))["items"][0]["outcome"], "succeeded");
    });
}

#[test]
fn what_takes_a_shell_is_refused_with_the_way_round() {
    on_each_transport(|mut host, home, system, _| {
        for (inputs, exit, code, said) in [
            (json!({"command": "shop fetch"}), 4, "forbidden", "moves a file"),
            (json!({"command": "system add x --url http://127.0.0.1:1"}), 4, "forbidden", "user's machine"),
            (
                json!({"command": "shop add --title-file /etc/hostname --confirm"}),
                2,
                "invalid_argument",
                "no --title-file",
            ),
            (json!({"command": "shop get 1 --jq .got"}), 2, "invalid_argument", "no --jq"),
            (json!({"command": "shop add --confirm --title see #12"}), 2, "invalid_argument", "# outside quotes"),
            (json!({"command": "shop add --title 'x"}), 2, "invalid_argument", "never closed"),
            (
                json!({"command": "shop add --title x", "dryrun": true, "confirm": true}),
                2,
                "invalid_argument",
                "no input `dryrun`",
            ),
            (
                json!({"command": "shop add --title x", "dry_run": "true", "confirm": true}),
                2,
                "invalid_argument",
                "of type boolean",
            ),
            (json!({}), 2, "invalid_argument", "needs \"command\""),
        ] {
            let refused = host.call("write", inputs);
            refused.failure(exit, code);
            assert!(refused.message().contains(said), "{refused:?}");
        }
        assert_eq!(sent(system), [""; 0]);

        let refused = host.line("read", "shop guarded --who Mallory").envelope();
        let show = format!("trace show {}", refused["meta"]["trace"].as_str().unwrap());
        let trace = eventually("the trace arrives", || Some(home.json(&show)).filter(|shown| shown.exit == 0));
        assert!(refused.to_string().contains("Mallory") && !trace.stdout.contains("Mallory"), "{trace:?}");
    });
}

#[test]
fn a_server_that_a_script_starts_keeps_to_what_the_script_may_do() {
    let (mut home, system) = shop(SHOP, answer);
    let add = "shop add --title x --confirm";
    home.set("ENACT_SCRIPT", "read");
    Host::stdio(&home).line("write", add).failure(4, "forbidden");
    home.set("ENACT_SCRIPT", "dry-run");
    assert_eq!(Host::stdio(&home).line("write", add).envelope()["meta"]["dry_run"], true);
    assert_eq!(system.lines(), [""; 0]);
}

#[test]
fn skills_are_resources() {
    on_each_transport(|mut host, _, _, _| {
        let listed = host.ask("resources/list", json!({}))["result"]["resources"].clone();
        let own =
            listed.as_array().unwrap().iter().find(|resource| resource["uri"] == "skill://shop/SKILL.md").unwrap();
        assert_eq!(own["description"], "A shop");
        let gate = host.ask("resources/read", json!({"uri": "skill://enact/SKILL.md"}));
        assert!(gate["result"]["contents"][0]["text"].as_str().unwrap().contains("| `shop` |"));
        assert_eq!(host.ask("resources/read", json!({"uri": "skill://shop/../x"}))["error"]["code"], -32002);
    });
}

#[test]
fn over_http_a_token_has_its_own_rights_and_quota_and_no_page_may_call() {
    let team = Team::start(&format!("{TWO_ENVIRONMENTS}[quota]\nlow = 1\nmedium = 100\nhigh = 100"), echo);
    let root = team.with_plugin(SHOP);
    team.operate("user add bob");
    let url = &team.url;
    let host = |token: &str| Host::Http(Browser::at(url), token.to_owned());
    let (mut bob, list) = (host(&team.operate("token create bob")), message("tools/list", json!({})));
    bob.line("write", "shop add --title x --env test --confirm").failure(4, "forbidden");
    let token = team.operate("token create bob");
    let reads: Vec<Output> = std::thread::scope(|scope| {
        let reads: Vec<_> = (0..12).map(|_| scope.spawn(|| host(&token).line("read", "shop get 1"))).collect();
        reads.into_iter().map(|read| read.join().unwrap()).collect()
    });
    reads.iter().find(|read| read.exit != 0).expect("the quota bites").failure(5, "rate_limited");
    let mut sandbox = host(root.ok("grant create --command 'shop get' --confirm")["token"].as_str().unwrap());
    sandbox.line("read", "shop get 1").success();
    sandbox.line("write", "shop drop 1 --env test").failure(4, "forbidden");

    assert_eq!(Browser::send(bob.post(&list).header("origin", "https://example.com")).status, 403);
    let unknown = Browser::send(host("enact_token_wrong").post(&list));
    assert_eq!((unknown.status, unknown.headers["www-authenticate"].to_str().unwrap()), (401, "Bearer"));
}

#[test]
fn a_running_server_follows_a_sign_out_and_a_new_version() {
    let team = Team::start("[systems.shop]\nurl = 'SYSTEM'\nproduction = false", echo);
    let root = team.with_plugin(SHOP);
    let mut host = Host::stdio(&root);
    host.line("read", "shop get 1").success();
    root.publish("1.1.0", &SHOP.replacen("required: true } }", "required: true }, full: { type: boolean } }", 1))
        .success();
    assert_eq!(host.line("read", "shop get 1 --full").success()["got"], "GET /items/1?full=true");
    root.ok("logout");
    host.line("read", "shop get 1").failure(2, "unknown_command");
}

#[test]
fn a_write_whose_host_gave_up_or_died_is_not_made_again() {
    for dies in [false, true] {
        let (release, held) = std::sync::mpsc::channel::<()>();
        let held = std::sync::Mutex::new(held);
        let (home, system) = shop(SHOP, move |request| {
            held.lock().unwrap().recv().ok();
            echo(request)
        });
        let (mut host, add) = (Host::stdio(&home), json!({"command": "shop add --title x --confirm"}));
        let mut first = message("tools/call", json!({"name": "write", "arguments": add}));
        first["id"] = 2.into();
        host.tell(&first);
        eventually("the write goes out", || system.lines().pop());
        if !dies {
            host.tell(&json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 2}}));
            host.ask("ping", json!({}));
        }
        let Host::Stdio(mut server, answers) = host else { unreachable!() };
        let _answers = (!dies).then_some(answers);
        drop((server.0.stdin.take(), release));
        server.0.wait().unwrap();
        assert_eq!(Host::stdio(&home).call("write", add).envelope()["meta"]["replayed"], true);
        assert_eq!(system.lines().len(), 1);
    }
}
