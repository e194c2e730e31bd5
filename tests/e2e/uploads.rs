use enact_contract::manifest::Blob;
use serde_json::{Value, json};

use crate::support::*;

pub const SEND: &str = r#"
  raw:
    summary: Send a file as the body
    args: &args { file: { type: file, positional: true, required: true }, note: { type: string } }
    request: PUT /raw
    encoding: raw
    body: .args.file
  form:
    summary: Send a file in a form
    args: *args
    request: POST /form
    encoding: multipart
  inline:
    summary: Send a file inside JSON
    args: *args
    request: POST /inline
    body: '.args.file | { name, size, sha1, integrity, data: "data:;base64,\(.base64)", again: .base64 }'
  careful:
    summary: Send a file, once a person has looked
    args: *args
    request: PUT /careful
    risk: high
    encoding: raw
    body: .args.file
"#;

fn spooled(home: &Home) -> usize {
    std::fs::read_dir(home.path("enact/gateway/uploads")).unwrap().count()
}

#[test]
fn a_file_is_sent_whole_raw_in_a_form_and_in_base64() {
    let (home, system) = shop(SEND, echo);
    // The sizes lie round the spool's block.
    for size in [0, 1, 3 << 16, (3 << 16) + 1, 1_000_000] {
        let bytes: Vec<u8> = (0..size).map(|index: u32| (index.wrapping_mul(2_654_435_761) >> 24) as u8).collect();
        home.write("dir/a \"1\".png", &bytes);
        let sent = |command: &str| {
            home.ok(&format!("shop {command} 'dir/a \"1\".png' --note hi --confirm"));
            system.received().pop().unwrap()
        };
        assert!(sent("raw").body == bytes);

        let form = sent("form");
        let boundary = form.header("content-type").unwrap().split_once("boundary=").unwrap().1;
        let head = format!(
            "--{boundary}\r\nContent-Disposition: form-data; name=\"file\"; filename=\"a %221%22.png\"\r\nContent-Type: image/png\r\n\r\n"
        );
        let tail = format!(
            "\r\n--{boundary}\r\nContent-Disposition: form-data; name=\"note\"\r\n\r\nhi\r\n--{boundary}--\r\n"
        );
        assert!(form.body == [head.as_bytes(), &bytes, tail.as_bytes()].concat());

        let inline: Value = serde_json::from_slice(&sent("inline").body).unwrap();
        assert!(
            inline["again"] == json!(Blob(bytes))
                && inline["size"] == size
                && inline["data"] == format!("data:;base64,{}", inline["again"].as_str().unwrap())
        );
        assert_eq!(
            inline["sha1"] == "da39a3ee5e6b4b0d3255bfef95601890afd80709"
                && inline["integrity"].as_str().unwrap().starts_with("sha512-z4PhNX7vuL3xVChQ"),
            size == 0
        );
    }
    home.json("shop raw nope --confirm").failure(2, "invalid_argument");
    home.json("shop raw dir --confirm").failure(2, "invalid_argument");
    home.json("shop raw 'dir/a \"1\".png'").failure(4, "confirmation_required");
    assert_eq!(spooled(&home), 0);
}

#[test]
fn the_page_shows_the_very_bytes_that_are_sent_whatever_becomes_of_the_file() {
    let (home, system) = shop(SEND, echo);
    home.write("a.txt", "hello");
    let run = home.json("shop careful a.txt").open_run("awaiting_confirmation");
    assert_eq!((home.json("shop careful ./a.txt").run(), spooled(&home)), (run.clone(), 1));
    assert_eq!(home.shell("grep -rl hello enact/gateway/uploads").stdout, "");

    home.write("a.txt", "changed");
    let other = home.json("shop careful a.txt").run();
    home.ok(&format!("run cancel {other}"));
    let browser = Browser::signed_in(&home.link_for(&run));
    home.kill_daemon();
    home.json(&format!("run wait {run} --timeout 0"));
    let page = browser.get(&format!("/confirm/{run}")).text;
    for shown in ["a.txt", "5 bytes", "2cf24dba5fb0a30e26e83b2ac5b9e29e1b161e5c1fa7425e73043362938b9824"] {
        assert!(page.contains(shown) && !page.contains("enactfile"), "{shown}");
    }
    browser.post(&format!("/confirm/{run}"), "decision=confirm");
    home.ok(&format!("run wait {run}"));
    assert_eq!(system.received().iter().map(Request::text).collect::<Vec<_>>(), ["hello"]);
    eventually("the spool is empty", || (spooled(&home) == 0).then_some(()));
}

#[test]
fn a_request_that_computes_with_a_files_base64_is_not_sent() {
    let uses = [
        "body: '{ a: .args.file.base64[0:20] }'",
        "body: '{ a: (.args.file.base64 | length) }'",
        "body: '{ a: (.args.file.base64 | @uri) }'",
        "body: '{ a: (.args.file | tojson | @base64) }'",
        "query: '{ a: .args.file.base64 }'",
    ];
    for using in uses {
        let command = "  send:\n    summary: Send\n    args: { file: { type: file } }\n    request: POST /send\n";
        let (home, system) = shop(&format!("\n{command}    {using}\n"), echo);
        home.write("a.txt", "hello");
        let refused = home.json("shop send --file a.txt --confirm");
        assert!(refused.exit != 0 && refused.stdout.contains("computes with `.args.file.base64`"), "{using}");
        assert_eq!(system.lines(), [""; 0]);
    }
}
