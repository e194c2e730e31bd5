use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use ring::hmac;
use serde_json::{Value, json};

use crate::support::*;

fn mac(key: &str, message: &str) -> hmac::Tag {
    hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key.as_bytes()), message.as_bytes())
}

fn with_chat(chat: &System, kinds: &[&str]) -> (Team, Home) {
    let channel = |kind: &&str| {
        let secret = if matches!(*kind, "wecom" | "slack") { "" } else { "secret = { env = 'USER' }" };
        format!("[notify.{kind}]\nkind = '{kind}'\nurl = '{}/{kind}?key=k'\n{secret}\n", chat.url)
    };
    let team = Team::start(TWO_ENVIRONMENTS, echo);
    team.with_plugin(SHOP).piped("app import - --confirm", "name\nevil.example.com\n").success();
    team.configure(&format!("{TWO_ENVIRONMENTS}{}", kinds.iter().map(channel).collect::<String>()));
    let ops = team.member(
        "ops1",
        &format!("--group ops{}", kinds.iter().map(|kind| format!(" --chat {kind}=U1")).collect::<String>()),
    );
    (team, ops)
}

#[test]
fn each_service_is_told_in_its_own_format_of_a_waiting_run_and_of_its_end() {
    let chat = System::new(|request| match request.target.starts_with("/slack") {
        true => Reply::new(200, "text/plain", "ok"),
        false => Reply::json(json!({"code": 0, "errcode": 0})),
    });
    let (team, ops) = with_chat(&chat, &["feishu", "dingtalk", "wecom", "slack", "webhook"]);
    ops.ok("shop add --title x --env test --confirm");
    let run = ops.json("shop drop private-id --env prod --app evil.example.com --intent '<!channel> private'").run();
    eventually("each is told", || (chat.lines().len() == 5).then_some(()));
    let told = |kind: &str| {
        let request =
            chat.received().into_iter().find(|request| request.target.starts_with(&format!("/{kind}?key=k"))).unwrap();
        (serde_json::from_str::<Value>(&request.text()).unwrap(), request)
    };
    let text = format!(
        "Enact: shop drop of evil·example·com in prod, asked for as ops1, waits for confirmation.\n{}/confirm/{run}",
        team.url
    );
    let (feishu, _) = told("feishu");
    assert_eq!(feishu["content"]["text"], format!("<at user_id=\"U1\"></at> {text}"));
    assert_eq!(feishu["sign"], STANDARD.encode(mac(&format!("{}\nalice", feishu["timestamp"].as_str().unwrap()), "")));
    let (dingtalk, request) = told("dingtalk");
    assert_eq!(
        dingtalk,
        json!({"msgtype": "text", "text": {"content": format!("@U1 {text}")}, "at": {"atUserIds": ["U1"]}})
    );
    assert_eq!(
        request.query("sign").unwrap(),
        STANDARD.encode(mac("alice", &format!("{}\nalice", request.query("timestamp").unwrap())))
    );
    assert_eq!(told("wecom").0, json!({"msgtype": "text", "text": {"content": text, "mentioned_list": ["U1"]}}));
    assert_eq!(told("slack").0, json!({"text": format!("<@U1> {text}")}));
    let (webhook, request) = told("webhook");
    let signed = format!("{}.{}", request.header("x-enact-timestamp").unwrap(), request.text());
    assert_eq!(
        (&webhook["run"], request.header("x-enact-signature").unwrap()),
        (&json!(run), format!("sha256={}", hex::encode(mac("alice", &signed))).as_str())
    );

    team.confirm("ops1", &run);
    eventually("each is told of the end", || {
        (chat.received().iter().filter(|request| request.text().contains("succeeded")).count() == 5).then_some(())
    });
    assert!(chat.lines().len() == 10 && !chat.received().iter().any(|request| request.text().contains("private")));
    assert_eq!(team.browser("ops1").post("/account/chat", "channel=slack&id=here").status, 400);
}

#[test]
fn a_chat_outage_blocks_no_run_and_its_notice_outlives_a_restart() {
    let is_up = Arc::new(AtomicBool::new(false));
    let seen = is_up.clone();
    let chat =
        System::new(move |_| Reply::json(json!({"errcode": if seen.load(Ordering::Relaxed) { 0 } else { 45009 }})));
    let (mut team, ops) = with_chat(&chat, &["wecom"]);
    team.confirmed(&ops, "ops1", "shop drop 1 --env prod").success();
    let ends = || chat.received().iter().filter(|request| request.text().contains("succeeded")).count();
    eventually("the end is refused", || {
        (team.site.read("log").matches("45009").count() == chat.lines().len() && ends() > 0).then_some(())
    });
    team.server = None;
    let refused = ends();
    is_up.store(true, Ordering::Relaxed);
    team.server = Some(team.serve("data", team.port()).0);
    let token = team.operate("token create ops1");
    eventually("the outbox is empty", || {
        Browser::send(Browser::at(&team.url).request("GET", "/metrics").bearer_auth(&token))
            .text
            .contains("enact_notices_waiting 0")
            .then_some(())
    });
    assert_eq!(ends(), refused + 1);
}

#[test]
fn a_slack_workflow_is_told_of_an_end_once() {
    let chat = System::new(|_| Reply::json(json!({"ok": true})));
    let (team, ops) = with_chat(&chat, &["slack"]);
    team.confirmed(&ops, "ops1", "shop drop 1 --env prod").success();
    let ends = || chat.received().iter().filter(|request| request.text().contains("succeeded")).count();
    eventually("it is told of the end", || (ends() > 0).then_some(()));
    let token = team.operate("token create ops1");
    eventually("the outbox is empty", || {
        let metrics = Browser::send(Browser::at(&team.url).request("GET", "/metrics").bearer_auth(&token));
        metrics.text.contains("enact_notices_waiting 0").then_some(())
    });
    assert_eq!(ends(), 1);
}

#[test]
fn a_wecom_id_may_hold_an_at_sign_but_never_calls_the_whole_group() {
    let chat = System::new(|_| Reply::json(json!({"errcode": 0})));
    let (team, ops) = with_chat(&chat, &["wecom"]);
    team.operate("user set ops1 --chat wecom=li.wei@example.com");
    let browser = team.browser("ops1");
    for id in ["%40all", "%40ALL", "%40li", "li%40all"] {
        assert_eq!(browser.post("/account/chat", &format!("channel=wecom&id={id}")).status, 400, "{id}");
    }
    ops.json("shop drop 1 --env prod").open_run("awaiting_confirmation");
    let told = eventually("it is told", || chat.received().pop());
    let body: Value = serde_json::from_slice(&told.body).unwrap();
    assert_eq!(body["text"]["mentioned_list"], json!(["li.wei@example.com"]));
}
