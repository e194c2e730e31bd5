use std::io::Write;
use std::sync::atomic::{AtomicU32, Ordering};

use base64::Engine;
use serde_json::json;

use super::Api;
use crate::support::*;

const PLAIN: &str = "paths:
  /things/{kind}:
    parameters: [{ name: kind, in: path, required: true }]
    get: {}
    post: { requestBody: { content: { application/json: { schema: { properties: { name: { type: string } } } } } } }";
const GET: &str = "GET /things/{kind}";
const POST: &str = "POST /things/{kind}";

fn kind(request: &Request) -> &str {
    request.target.trim_start_matches("/things/")
}

#[test]
fn a_reply_is_read_in_its_charset_and_its_encoding() {
    let api = Api::new(PLAIN, |request| {
        let packed = |encoding: &str, bytes: Vec<u8>| {
            Reply::new(200, "application/json", bytes).header("content-encoding", encoding)
        };
        let unpack = |text: &str| base64::engine::general_purpose::STANDARD.decode(text).unwrap();
        let mut zlib = flate2::write::ZlibEncoder::new(Vec::new(), Default::default());
        zlib.write_all("[\"é\"]".as_bytes()).unwrap();
        let zlib = zlib.finish().unwrap();
        match kind(request) {
            "gbk" => Reply::new(200, "application/json; charset=GBK; v=1", *b"[\"\xa8\xa6\"]"),
            "latin" => Reply::new(200, "application/json;charset=\"ISO-8859-1\"", *b"[\"\xe9\"]"),
            "mislabelled" => Reply::new(200, "application/json;charset=ISO-8859-1", "[\"é\"]"),
            "utf16" => Reply::new(200, "application/json; charset=utf-16le", *b"[\0\"\0\xe9\0\"\0]\0"),
            "br" => packed("br", unpack("iwKAWyLDqSJdAw==")),
            "zstd" => packed("zstd", unpack("KLUv/SAEIQAAWyLDqSi1L/0gAhEAACJd")),
            "zlib" => packed("deflate", zlib),
            _ => packed("deflate", zlib[2..zlib.len() - 4].to_vec()),
        }
    });
    for kind in ["gbk", "latin", "mislabelled", "utf16", "br", "zstd", "zlib", "bare-deflate"] {
        assert_eq!(api.call(GET, kind).success(), json!(["é"]), "{kind}");
    }
}

#[test]
fn a_stream_that_ends_is_a_list_unless_it_ends_in_an_error() {
    let api = Api::new(PLAIN, |request| match kind(request) {
        "lines" => Reply::new(200, "application/x-ndjson", "{\"n\":1}\r\n\n{\"n\":9007199254740993}\n"),
        "log" => Reply::new(200, "application/x-ndjson", "{\"error\":\"a\"}\n{\"error\":\"b\"}\n"),
        "events" => Reply::new(
            200,
            "text/event-stream",
            ": hello\r\n\r\nevent: step\r\ndata: {\"n\":\r\ndata: 1}\r\n\r\ndata: [DONE]\r\n\r\n",
        ),
        "cut" => Reply::new(200, "application/x-ndjson", "{\"n\":1}\n{\"n\""),
        "progress" => Reply::new(200, "application/json", "{\"status\":\"pulling\"}\n{\"error\":\"out of room\"}\n"),
        _ => Reply::new(200, "text/event-stream", "data: 1\n\nevent: error\ndata: {\"message\":\"out of room\"}\n\n"),
    });
    let lines = json!({"items": [{"n": 1}, {"n": 9007199254740993u64}]});
    assert_eq!((api.call(GET, "lines").success(), api.call(POST, "lines --confirm").success()), (lines.clone(), lines));
    assert_eq!(api.call(GET, "log").success()["items"][1]["error"], "b");
    assert_eq!(
        api.call(GET, "events").success()["items"],
        json!([{"event": "step", "data": {"n": 1}}, {"event": "message", "data": "[DONE]"}])
    );
    api.call(GET, "cut").failure(1, "system_error");
    for kind in ["progress", "failing"] {
        assert!(api.call(GET, kind).failure(1, "system_error")["message"].to_string().contains("out of room"));
        assert!(
            api.call(POST, &format!("{kind} --confirm")).failure(6, "outcome_unknown")["message"]
                .to_string()
                .contains("out of room")
        );
    }
}

#[test]
fn a_rate_limit_says_how_long_it_lasts_by_the_systems_own_clock() {
    let api = Api::new(PLAIN, |request| {
        let refusal = |status| Reply::status(status).header("date", "Sun, 06 Nov 1994 08:49:37 GMT");
        match kind(request) {
            "date" => refusal(429).header("retry-after", "Sun, 06 Nov 1994 08:50:37 GMT"),
            "seconds" => refusal(429).header("ratelimit-reset", 60),
            "second-limit" => {
                Reply::new(403, "application/json", r#"{"message":"Slow down"}"#).header("retry-after", 60)
            }
            "used-up" => Reply::status(403)
                .header("date", "Tue, 14 Nov 2023 22:13:20 GMT")
                .header("x-ratelimit-remaining", 0)
                .header("x-ratelimit-reset", 1_700_000_060),
            _ => refusal(403).header("x-ratelimit-remaining", 4999).header("x-ratelimit-reset", 60),
        }
    });
    for kind in ["date", "seconds", "second-limit", "used-up"] {
        assert_eq!(api.call(GET, kind).failure(5, "rate_limited")["retry_after_ms"], 60_000, "{kind}");
        assert_eq!(api.call(POST, &format!("{kind} --confirm")).failure(5, "rate_limited")["retry_after_ms"], 60_000);
    }
    api.call(GET, "no-rights").failure(4, "forbidden");
}

#[test]
fn a_redirected_write_is_sent_on_unchanged_but_only_within_its_origin() {
    let elsewhere = System::new(echo);
    let away = format!("{}/things/new", elsewhere.url);
    let api = Api::new(&format!("{PLAIN}\n  /purge: {{ post: {{}} }}"), move |request| match kind(request) {
        "old" => Reply::status(307).header("location", "/things/older"),
        "older" => Reply::status(308).header("location", "new"),
        "away" => Reply::status(307).header("location", &away),
        "sly" => Reply::status(307).header("location", "/purge"),
        "round" => Reply::status(307).header("location", "round"),
        _ => Reply::status(201).header("location", format!("http://{}/things/41", request.header("host").unwrap())),
    });
    assert_eq!(api.call(POST, "old --name a --confirm").success(), json!({"location": "/things/41"}));
    assert_eq!(api.system.lines(), ["POST /things/old", "POST /things/older", "POST /things/new"]);
    assert!(api.system.received().iter().all(|request| request.text() == r#"{"name":"a"}"#));
    for (kind, why) in [("away", "outside its own address"), ("round", "more than 5 times")] {
        assert!(
            api.call(POST, &format!("{kind} --confirm")).failure(1, "system_error")["message"]
                .to_string()
                .contains(why)
        );
    }
    assert!(api.call(POST, "sly --confirm").message().contains("which is high risk"));
    assert!(elsewhere.count() == 0 && !api.system.lines().contains(&"POST /purge".to_owned()));
}

#[test]
fn a_202_that_cannot_be_followed_ends_as_accepted_and_nobody_waits_for_it() {
    let api = Api::new(PLAIN, |_| Reply::new(202, "application/json", r#"{"ticket":7}"#));
    let accepted = api.call(POST, "report --confirm --wait");
    let run = accepted.run();
    for output in [accepted, api.home.json(&format!("run wait {run}")), api.home.json(&format!("run status {run}"))] {
        let envelope = output.envelope();
        assert_eq!(
            (output.exit, &envelope["data"]["state"], &envelope["data"]["result"]),
            (8, &json!("accepted"), &json!({"ticket": 7}))
        );
        assert!(
            envelope["meta"]["accepted"] == true && !envelope["meta"]["next"].to_string().contains("wait"),
            "{envelope}"
        );
    }
    assert_eq!(api.home.ok("run list --open")["items"], json!([]));
    let again = api.call(POST, "report --confirm");
    assert_eq!((again.exit, again.run(), api.system.count()), (8, run, 1));
    api.call(GET, "statistics").failure(5, "unavailable");

    // A manifest that does not say `on_202` keeps it as a success.
    api.home
        .install(
            "plain",
            "
  add: { summary: S, request: POST /things/plain }",
        )
        .success();
    assert_eq!(api.home.ok("plain add --confirm"), json!({"ticket": 7}));
}

#[test]
fn a_202_is_followed_where_the_description_says_how() {
    let description = "paths:
  /reports/{kind}:
    post:
      parameters: [{ name: kind, in: path, required: true }]
      responses: { '202': { headers: { Location: {} } } }
  /summaries:
    post: { responses: { '202': { links: { task: { operationId: task, parameters: { id: '$response.body#/task/id' } } } } } }
  /exports/tasks/{id}: { get: {} }
  /tasks/{id}:
    get:
      operationId: task
      parameters: [{ name: id, in: path, required: true }]
      responses: { '200': { content: { application/json: { schema: { properties: { state: { enum: [QUEUED, DONE, FAILED] } } } } } } }";
    let polls = AtomicU32::new(0);
    let api = Api::new(description, move |request| match request.target.as_str() {
        "/tasks/good" if polls.fetch_add(1, Ordering::Relaxed) == 0 => Reply::json(json!({"state": "QUEUED"})),
        "/tasks/good" => Reply::json(json!({"state": "DONE", "result": "timesheet.csv"})),
        "/tasks/bad" => Reply::json(json!({"state": "FAILED", "error": "no such table"})),
        "/summaries" => Reply::new(202, "application/json", r#"{"task":{"id":"good"}}"#),
        "/reports/export" => Reply::status(202).header("location", "/exports/tasks/good"),
        "/reports/other" => Reply::status(202).header("location", "/elsewhere/1"),
        target => Reply::status(202).header("location", target.replace("/reports", "https://shop.example/v1/tasks")),
    });
    let report = |kind: &str| api.call("POST /reports/{kind}", &format!("{kind} --confirm --wait"));
    assert_eq!(report("good").success()["result"], json!({"state": "DONE", "result": "timesheet.csv"}));
    assert!(report("bad").failure(1, "run_failed")["message"].to_string().contains("no such table"));
    for kind in ["other", "export"] {
        assert_eq!(report(kind).envelope()["data"]["state"], "accepted");
    }
    assert_eq!(api.call("POST /summaries", "--confirm --wait").success()["state"], "succeeded");
    assert!(!api.system.lines().iter().any(|line| line.contains("elsewhere")));
}
