//! What holds for any arguments, through the real binaries, judged by what the system received.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;
use std::sync::atomic::{AtomicUsize, Ordering};

use enact_contract::json::RawJson;
use enact_contract::request::{decode, encode};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};

use super::dice::for_any;
use super::fuzz::{any_json, awkward};
use super::size;
use crate::support::*;

const COMMANDS: &str = r#"
  put:
    summary: Put
    args: &args
      id: { type: string, required: true }
      path: { type: string, required: true, slash: keep }
      q: { type: string, in: query }
      note: { type: string, in: header }
      text: { type: string, in: body }
      tags: { type: array, in: body, items: { type: string } }
      more: { type: object, in: body }
    request: PUT /items/{id}/files/{path}?action=put
    next: { command: shop again, args: .args }
  again: { summary: Again, args: *args, request: "GET /items/{id}/files/{path}?action=put" }
  risky: { summary: Risky, args: *args, request: "POST /items/{id}/files/{path}?action=put", risk: high }
"#;

fn arguments() -> impl Strategy<Value = Value> {
    // Mostly plain where a value may be refused, or few calls would get through.
    let guarded = || prop_oneof![awkward(), Just("a".to_owned())];
    let path = vec(guarded(), 1..3).prop_map(|parts| parts.join("/"));
    (guarded(), path, awkward(), guarded(), awkward(), vec(awkward(), 1..3), any_json()).prop_map(
        |(id, path, q, note, text, tags, more)| json!({"id": id, "path": path, "q": q, "note": note, "text": text, "tags": tags, "more": {"a": more}}),
    )
}

/// The arguments as words of a shell line, by flag or by `--input`.
fn spelt(args: &Value, by_input: bool) -> String {
    let flags = args.as_object().unwrap().iter().flat_map(|(name, value)| {
        let flag = move |value: &Value| format!("--{name}={}", value.as_str().map_or(value.to_string(), str::to_owned));
        // A lone word that is a JSON array stands for the whole list.
        match value.as_array().filter(|items| !items[0].as_str().unwrap().trim().starts_with('[')) {
            Some(items) => items.iter().map(flag).collect(),
            None => vec![flag(value)],
        }
    });
    let words: Vec<String> = if by_input { vec![format!("--input={args}")] } else { flags.collect() };
    shlex::try_join(words.iter().map(String::as_str)).unwrap()
}

/// The one request that `call` caused, if any, without the headers that differ with each call.
fn sent(system: &System, call: impl FnOnce()) -> Option<Request> {
    let before = system.count();
    call();
    let mut new = system.received().split_off(before);
    assert!(new.len() <= 1, "{new:?}");
    new.iter_mut().for_each(|it| {
        it.headers
            .retain(|(name, _)| name != "traceparent" && !name.starts_with("x-enact-") && name != "idempotency-key")
    });
    new.pop()
}

/// Holds the request to its API, and each argument to its slot.
#[track_caller]
fn assert_carries(request: &Request, args: &Value) {
    // As a server reads it, with `..` resolved.
    let url = url::Url::parse(&format!("http://shop{}", request.target)).unwrap();
    let segments: Vec<String> = url.path_segments().unwrap().map(decode).collect();
    let text = |name: &str| args[name].as_str().unwrap();
    assert_eq!(segments, ["items", text("id"), "files"].into_iter().chain(text("path").split('/')).collect::<Vec<_>>());
    assert_eq!(
        url.query_pairs().collect::<Vec<_>>(),
        [("action".into(), "put".into()), ("q".into(), text("q").into())]
    );
    // HTTP drops the spaces round a header's value.
    assert_eq!(request.header("note"), Some(text("note").trim_matches(' ')));
    let usual = ["host", "accept", "accept-encoding", "user-agent", "content-type", "content-length", "note"];
    assert!(request.headers.iter().all(|(name, _)| usual.contains(&name.as_str())), "{request:?}");
    let body: Value = serde_json::from_slice(&request.body).unwrap();
    assert_eq!(body, json!({"text": args["text"], "tags": args["tags"], "more": args["more"]}));
}

#[test]
fn no_argument_changes_which_api_is_called() {
    let (home, system) = shop(COMMANDS, echo);
    for_any(size(80, 1000), (arguments(), any::<bool>()), |(args, by_input)| {
        let mut exit = 0;
        let request =
            sent(&system, || exit = home.json(&format!("shop put --confirm {}", spelt(&args, by_input))).exit);
        assert_eq!(exit, if request.is_some() { 0 } else { 2 });
        request.inspect(|request| assert_eq!(request.method, "PUT")).inspect(|it| assert_carries(it, &args)).is_some()
    });
}

/// The text that a person sees between two marks of a page.
fn seen(html: &str, from: &str, to: &str) -> String {
    let inside = html.split_once(from).unwrap().1.split_once(to).unwrap().0;
    let text: String = inside.split('<').map(|piece| piece.split_once('>').map_or(piece, |(_, text)| text)).collect();
    let entities = [("&#34;", "\""), ("&#39;", "'"), ("&#60;", "<"), ("&#62;", ">"), ("&#38;", "&")];
    entities.iter().fold(text, |text, (entity, character)| text.replace(entity, character))
}

fn revealed(text: &str) -> String {
    text.chars()
        .map(|c| if enact_contract::text::is_invisible(c) { format!("U+{:04X}", c as u32) } else { c.into() })
        .collect()
}

#[test]
fn the_request_shown_is_the_request_sent() {
    let (home, system) = shop(COMMANDS, echo);
    let browser = home.decide(&home.json("shop risky --id a --path a").run(), "reject");
    for_any(size(20, 200), arguments(), |args| {
        let line = format!("shop risky {}", spelt(&args, true));
        let (before, dry) = (system.count(), home.json(&format!("{line} --dry-run")));
        if dry.exit != 0 {
            assert_eq!(home.json(&line).failure(2, "invalid_argument"), dry.failure(2, "invalid_argument"));
            return false;
        }
        let run = home.json(&line).open_run("awaiting_confirmation");
        let page = browser.get(&format!("/confirm/{run}")).text;
        assert_eq!(system.count(), before);
        let request = sent(&system, || {
            browser.post(&format!("/confirm/{run}"), "decision=confirm");
            home.ok(&format!("run wait {run} --timeout end"));
        });
        let (request, shown) = (request.unwrap(), &dry.success()["requests"][0]);
        assert_carries(&request, &args);
        let body: Value = serde_json::from_slice(&request.body).unwrap();
        let headers = json!({"note": args["note"], "content-type": request.header("content-type")});
        let whole = json!({"system": "shop", "method": request.method, "path": request.target, "headers": headers, "body": body});
        assert_eq!(shown, &whole);

        assert_eq!(seen(&page, r#"<p class="line">"#, "</p>"), request.line());
        let note = revealed(args["note"].as_str().unwrap());
        assert_eq!(
            seen(&page, r#"<pre class="headers">"#, "</pre>"),
            format!("note: {note}\ncontent-type: application/json\n")
        );
        let on_page = seen(page.split_once(r#"class="headers""#).unwrap().1, "<pre>", "</pre>");
        assert_eq!(RawJson::parse(on_page.as_bytes()).unwrap().as_str(), revealed(&request.text()));
        true
    });
}

#[test]
fn a_person_a_script_and_an_mcp_host_send_the_same() {
    let (home, system) = shop(COMMANDS, echo);
    let mut server = Running(home.command("mcp").stdin(Stdio::piped()).spawn().unwrap());
    let answers = std::cell::RefCell::new(BufReader::new(server.0.stdout.take().unwrap()).lines());
    let tell = |message: Value| writeln!(server.0.stdin.as_ref().unwrap(), "{message}").unwrap();
    let ask = |method: &str, params: Value| {
        tell(json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}));
        answers.borrow_mut().next().unwrap().unwrap()
    };
    ask(
        "initialize",
        json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}),
    );
    tell(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
    for_any(size(25, 250), (arguments(), any::<bool>()), |(args, by_input)| {
        let line = format!("shop put {}", spelt(&args, by_input));
        let call = |inputs: Value| drop(ask("tools/call", json!({"name": "write", "arguments": inputs})));
        let all = [
            sent(&system, || drop(home.json(&format!("{line} --confirm")))),
            sent(&system, || drop(home.human(&format!("{line} --confirm")))),
            sent(&system, || call(json!({"command": "shop put", "args": args, "confirm": true}))),
            sent(&system, || call(json!({"command": format!("shop put {}", spelt(&args, false)), "confirm": true}))),
        ];
        let all = all.map(|request| request.map(|it| (it.line(), it.text(), it.headers)));
        assert!(all.iter().all(|request| *request == all[0]), "{all:#?}");
        all[0].is_some()
    });
}

/// Runs the first suggestion as it is printed.
fn follow(home: &Home, shell: &str, output: &Output) -> Output {
    Output::of(home.program(shell).args(["-c", &format!("enact {} --json", output.next(0))]).spawn().unwrap())
}

#[test]
fn a_suggested_command_run_by_a_shell_sends_the_original_arguments() {
    let (home, system) = shop(COMMANDS, echo);
    let test = |(args, intent, shell): (Value, String, &str)| {
        let intent = shlex::try_quote(&intent).unwrap();
        let line = format!("shop put {} --intent={intent}", spelt(&args, true));
        if home.json(&format!("{line} --dry-run")).exit == 2 {
            return false;
        }
        let mut output = home.json(&line);
        output.failure(4, "confirmation_required");
        // Enact's own suggestion, and then the manifest's.
        for _ in 0..2 {
            let request = sent(&system, || output = follow(&home, shell, &output));
            assert_carries(&request.unwrap_or_else(|| panic!("{output:?}")), &args);
        }
        true
    };
    for_any(size(40, 400), (arguments(), awkward(), select(&["sh", "bash"][..])), test);
}

#[test]
fn following_cursors_yields_each_item_once() {
    let styles = [
        "link: true",
        "cursor: { param: after, next: .body.next }",
        "cursor: { param: after, next: '.headers.next' }",
        "offset: { param: after }",
        "page: { param: page }",
    ];
    let command = |(at, style)| {
        format!(
            "\n  list{at}:\n    summary: List\n    args: {{ count: {{}}, most: {{}}, q: {{ type: string }} }}\n    request: GET /items\n    \
             pages: {{ items: .body.items, size: {{ param: size, max: 10 }}, {style} }}"
        )
    };
    // `most` is a cap on a page that the manifest does not know of.
    let (home, system) = shop(&styles.iter().enumerate().map(command).collect::<String>(), |request| {
        let number = |name| request.query(name).map(|text| text.parse::<usize>().unwrap());
        let (count, most, q) = (number("count").unwrap(), number("most").unwrap(), request.query("q").unwrap());
        let size = number("size").unwrap_or(most).min(most);
        let from = number("after").or(number("page").map(|page| (page - 1) * size)).unwrap_or(0);
        let next = Some(from + size).filter(|next| *next < count);
        let reply = Reply::json(json!({"items": (from..count.min(from + size)).collect::<Vec<_>>(), "next": next}));
        let Some(next) = next else { return reply };
        let link = format!("</items?count={count}&most={most}&size={size}&q={}&after={next}>; rel=next", encode(&q));
        reply.header("next", next).header("link", link)
    });
    let cases = (0..styles.len(), 0..30usize, 1..12, 1..15usize, 1..4, awkward());
    for_any(size(15, 150), cases, |(style, count, most, limit, pages, q)| {
        let (before, flag) = (system.count(), spelt(&json!({"q": q}), false));
        let mut output = home.json(&format!(
            "shop list{style} --count {count} --most {most} --limit {limit} --max-pages {pages} {flag}"
        ));
        let mut items = Vec::new();
        for calls in 0.. {
            let page = output.success()["items"].as_array().unwrap().clone();
            assert!(page.len() <= limit && calls <= count + 1, "{output:?}");
            items.extend(page);
            if output.envelope()["meta"]["incomplete"] != true {
                break;
            }
            output = follow(&home, "sh", &output);
        }
        assert_eq!(items, (0..count).collect::<Vec<_>>());
        assert!(system.received()[before..].iter().all(|request| request.query("q").as_ref() == Some(&q)));
        true
    });
}

/// As one kind of system writes what it echoes.
fn spell(spelling: &str, text: &str) -> String {
    let escape = |c: char| match c {
        '/' => r"\/".to_owned(),
        _ if c.is_ascii() && !"&<>".contains(c) => c.into(),
        _ => c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect(),
    };
    let lower = |c: char| if c.is_ascii_alphanumeric() { c.into() } else { encode(&c.to_string()).to_lowercase() };
    match spelling {
        "json" => json!(text).to_string(),
        // Go escapes `&`, PHP `/`, and Python all but ASCII.
        "escaped-json" => json!(text).to_string().chars().map(escape).collect(),
        "url" => encode(text),
        "form" => url::form_urlencoded::byte_serialize(text.as_bytes()).collect(),
        "python-url" => encode(text).replace("%2F", "/"),
        "dotnet-url" => text.chars().map(lower).collect(),
        _ => text.to_owned(),
    }
}

const SECRETIVE: &str = "
  read: { summary: Read, args: &args { pin: { type: string, secret: true }, how: { type: string, in: query } }, request: GET /a }
  write: { summary: Write, args: *args, request: POST /a }
  risky: { summary: Risky, args: *args, request: DELETE /a }
";

/// Echoes both secrets. `how` is the spelling, the status and the form of the reply.
fn tells_secrets(request: &Request) -> Reply {
    let how = request.query("how").unwrap();
    let [spelling, status, form] = how.split(' ').collect::<Vec<_>>()[..] else { panic!("{how}") };
    let in_body = || serde_json::from_slice::<Value>(&request.body).unwrap()["pin"].as_str().unwrap().to_owned();
    let both = format!("{} {}", request.query("key").unwrap(), request.query("pin").unwrap_or_else(in_body));
    let echo = spell(spelling, &both);
    let (kind, body) = match form {
        "text" => ("text/plain", format!("bad {echo}")),
        _ if spelling.ends_with("json") => ("application/json", format!(r#"{{"message":{echo}}}"#)),
        _ => ("application/json", json!({"message": echo}).to_string()),
    };
    Reply::new(status.parse().unwrap(), kind, body)
}

/// Each secret starts and ends with a mark that every spelling leaves as it is.
fn assert_no_secret_shows(cases: u32, spellings: &'static [&str], known: &[(&str, &str)]) {
    const MARK: &str = "zqzq";
    let (mut home, system) = (Home::new(), System::new(tells_secrets));
    home.set("ENACT_LOG", "debug");
    let auth = "auth = { kind = 'query', name = 'key', secret = { file = '../key' } }";
    home.edit_settings(|text| format!("{text}[systems.shop]\nurl = '{}'\n{auth}\n", system.url));
    home.write("key", "none");
    // The daemon keeps the level that it was started with.
    home.human("system list");
    home.env.clear();
    home.install("shop", SECRETIVE).success();
    let browser = home.decide(&home.json("shop risky").run(), "reject");
    let calls = AtomicUsize::new(0);
    let clean = |text: &str| assert!(!text.contains(MARK), "{text}");
    let test = |(middle, command, how): (String, &str, String)| {
        // A new one each time, or a write of unknown outcome would block its repeat.
        let secret = |kind| format!("{MARK}{kind}{}{middle}{MARK}", calls.fetch_add(1, Ordering::Relaxed));
        let (key, pin, before) = (secret("key"), secret("pin"), system.count());
        home.write("key", &key);
        let line = format!("shop {command} {}", spelt(&json!({"pin": pin, "how": how}), false));
        clean(&format!("{:?}", home.human(&format!("{line} --dry-run"))));
        let output = home.json(&format!("{line} --confirm"));
        clean(&output.stdout);
        let meta = &output.envelope()["meta"];
        if let Some(run) = meta["run"].as_str() {
            let page = format!("/confirm/{run}");
            clean(&browser.get(&page).text);
            browser.post(&page, "decision=confirm");
            clean(&format!("{:?}", home.human(&format!("run wait {run} --timeout end"))));
            clean(&browser.get(&page).text);
            clean(&home.json(&format!("audit list --run {run}")).stdout);
        }
        let trace = meta["trace"].as_str().unwrap();
        clean(&home.json(&format!("trace show {trace}")).stdout);
        clean(&browser.get(&format!("/traces/{trace}")).text);
        system.received()[before..].iter().any(|request| request.query("key").as_ref() == Some(&key))
    };
    for (middle, how) in known {
        assert!(test((middle.to_string(), "read", how.to_string())));
    }
    let how = (select(spellings), select(&[200, 400, 401, 500][..]), select(&["json", "text"][..]));
    let how = how.prop_map(|(spelling, status, form)| format!("{spelling} {status} {form}"));
    for_any(cases, (awkward(), select(&["read", "write", "risky"][..]), how), test);
    for line in ["audit list --all --limit 1000", "trace list --limit 1000", "run list --limit 1000", "daemon logs"] {
        clean(&home.ok(line).to_string());
    }
    home.ok("daemon stop");
    assert_eq!(home.shell(&format!("grep -rl {MARK} enact")).stdout, "");
}

#[test]
fn no_secret_appears_in_any_output_page_or_record() {
    assert_no_secret_shows(size(20, 200), &["raw", "json", "url", "form"], &[("\"", "json 500 text")]);
}

#[test]
fn no_secret_appears_however_its_json_is_escaped() {
    assert_no_secret_shows(
        size(8, 60),
        &["escaped-json"],
        &[("&", "escaped-json 200 json"), ("/", "escaped-json 400 text")],
    );
}

#[test]
fn no_secret_appears_however_its_url_is_encoded() {
    let known = [("/+", "python-url 400 json"), ("=", "dotnet-url 400 json")];
    assert_no_secret_shows(size(8, 60), &["python-url", "dotnet-url"], &known);
}
