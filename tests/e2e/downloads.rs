use serde_json::json;

use crate::support::*;

pub const FETCH: &str = r#"
  fetch:
    summary: Download a file
    args: { path: { type: string, positional: true, required: true, slash: keep }, ref: { type: string } }
    request: GET /files/{path}
    download: { sha256: '.headers["x-checksum-sha256"]' }
  get:
    summary: Read
    request: GET /thing
  asset:
    summary: Download what the reply links to
    request: GET /asset
    download: { link: .body.url, size: .body.size }
errors: [{ when: .body.code == 7, message: .body.msg }]
"#;
const HELLO: &str = "2cf24dba5fb0a30e26e83b2ac5b9e29e1b161e5c1fa7425e73043362938b9824";

fn file(body: impl Into<Vec<u8>>) -> Reply {
    Reply::new(200, "application/octet-stream", body)
}

/// A user in an empty folder.
fn downloader(answer: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> (Home, System) {
    let (mut home, system) = shop(FETCH, answer);
    home.piped(&format!("system add shop --url {} --secret-stdin", system.url), "s3cr3t-token").success();
    home.cwd = home.path("work");
    std::fs::create_dir(&home.cwd).unwrap();
    (home, system)
}

fn listing(home: &Home) -> Vec<String> {
    let mut names: Vec<String> =
        std::fs::read_dir(&home.cwd).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn a_download_is_checked_saved_and_reported() {
    let (mut home, _system) = downloader(|request| match request.target.as_str() {
        "/files/named" => {
            file("hello").header("content-disposition", "attachment; filename*=UTF-8''%E8%AE%B2%E4%B9%89.pdf")
        }
        "/files/empty" => file(""),
        _ => file("hello").header("x-checksum-sha256", HELLO.to_uppercase()),
    });
    assert_eq!(
        home.ok("shop fetch 'dir/a b.txt'"),
        json!({"path": "a b.txt", "size": 5, "sha256": HELLO, "verified": true})
    );
    assert_eq!(home.ok("shop fetch named")["verified"], false);
    home.ok("shop fetch empty");
    home.ok("shop fetch skipped --dry-run --output skipped");
    home.ok("shop get --output plain-read");
    home.set("ENACT_NO_DAEMON", 1);
    home.ok("shop fetch a --output ./chosen");
    assert_eq!(listing(&home), ["a b.txt", "chosen", "empty", "plain-read", "讲义.pdf"]);
    assert_eq!((home.read("work/a b.txt"), home.read("work/chosen")), ("hello".into(), "hello".into()));
}

#[test]
fn a_remote_path_that_could_climb_is_refused_before_anything_is_sent() {
    let (home, system) = downloader(|_| file("hello"));
    for flags in ["../a", "a/../b", r"'a\b'", "'a\u{7}b'", "a --ref ../x", "a --ref %2e%2e/x"] {
        home.json(&format!("shop fetch {flags} --output a")).failure(2, "invalid_argument");
    }
    home.shell(r"enact shop fetch $'a\xff' --json").failure(2, "invalid_argument");
    assert_eq!((system.lines().len(), listing(&home).len()), (0, 0));
}

#[test]
fn a_systems_file_name_cannot_lead_anywhere() {
    let names = [
        "filename=\"../up\"",
        "filename=\"/etc/x\"",
        "filename=\"a\\\\b\"",
        "filename*=UTF-8''a%0Ab",
        "filename*=UTF-8''a%FFb",
        "filename=..",
        "filename=.bashrc",
        "filename*=UTF-8''%2E%2E%2Fup",
    ];
    let (home, _system) = downloader(move |request| {
        file("hello").header(
            "content-disposition",
            format!("attachment; {}", names[request.target[7..].parse::<usize>().unwrap()]),
        )
    });
    for index in 0..names.len() {
        assert!(
            home.json(&format!("shop fetch {index}")).failure(1, "system_error")["hint"]
                .as_str()
                .unwrap()
                .contains("--output")
        );
    }
    assert!(listing(&home).is_empty() && !home.path("up").exists());
    home.ok("shop fetch 0 --output mine");
}

#[test]
fn an_output_that_climbs_exists_or_is_a_link_is_refused_before_anything_is_sent() {
    let (home, system) = downloader(|_| file("hello"));
    assert_eq!(home.shell("echo mine > taken; mkdir folder; ln -s taken link; ln -s ../nowhere dangling").exit, 0);
    for output in ["taken", "folder", "link", "dangling"] {
        home.json(&format!("shop fetch a --output {output}")).failure(2, "file_exists");
    }
    for output in ["../up", "folder/../x", "missing/x", "-"] {
        home.json(&format!("shop fetch a --output {output}")).failure(2, "invalid_argument");
    }
    assert_eq!(system.lines(), [""; 0]);
    home.json("shop fetch taken").failure(2, "file_exists");
    assert_eq!(
        (home.read("work/taken"), listing(&home).len(), home.path("nowhere").exists()),
        ("mine\n".into(), 4, false)
    );
}

#[test]
fn a_file_that_appears_meanwhile_is_never_overwritten() {
    let (home, _system) = downloader(|request| {
        let path = request.query("ref").unwrap();
        file("hello").before_end(|| std::fs::write(path, "mine").unwrap())
    });
    home.json(&format!("shop fetch a --output a --ref {}", home.path("work/a").display())).failure(2, "file_exists");
    assert_eq!((home.read("work/a"), listing(&home)), ("mine".into(), vec!["a".into()]));
}

#[test]
fn a_system_that_misbehaves_leaves_nothing_behind() {
    let chunked = |bytes: usize| {
        file(format!("{bytes:x}\r\n{}\r\n0\r\n\r\n", "x".repeat(bytes))).header("transfer-encoding", "chunked")
    };
    let (home, _system) = downloader(move |request| match request.target.as_str() {
        "/files/short" => file("hello").cut_short(),
        "/files/wrong" => file("jello").header("x-checksum-sha256", HELLO),
        "/files/huge" => file("").header("content-length", (64 << 20) + 1),
        "/files/endless" => chunked(2000),
        "/files/part" => Reply::new(206, "application/zip", "hel"),
        "/files/inside" => Reply::json(json!({"code": 7, "msg": "no such file"})),
        "/files/echo" => file(format!("{}{:?}", "x".repeat(300_000), request.header("authorization"))),
        "/asset" => Reply::json(json!({"url": "/files/endless", "size": 3000})),
        "/thing" => Reply::json(json!({})),
        _ => Reply::new(404, "text/plain", "gone"),
    });
    let cases = [
        ("fetch short", 5, "unavailable"),
        ("fetch wrong", 1, "checksum_mismatch"),
        ("fetch huge", 1, "too_large"),
        ("fetch endless --max-size 1KiB", 1, "too_large"),
        ("fetch part", 1, "system_error"),
        ("fetch inside", 1, "system_error"),
        ("fetch echo", 4, "forbidden"),
        ("fetch missing", 1, "not_found"),
        ("asset", 1, "checksum_mismatch"),
    ];
    for (line, exit, code) in cases {
        home.json(&format!("shop {line}")).failure(exit, code);
        assert_eq!(listing(&home), [""; 0], "{line}");
    }
}

#[test]
fn the_cap_can_be_raised() {
    let (home, _system) = downloader(|_| file(vec![7; (64 << 20) + 1]));
    assert_eq!(home.ok("shop fetch big --max-size 65MiB")["size"], (64 << 20) + 1);
    assert_eq!(home.path("work/big").metadata().unwrap().len(), (64 << 20) + 1);
}

#[test]
fn an_interrupt_leaves_nothing_behind() {
    let (mut home, _system) = downloader(|_| file(vec![0; 1 << 20]).before_end(std::thread::park));
    for one_process in [0, 1] {
        home.set("ENACT_NO_DAEMON", one_process);
        let client = home.start("shop fetch a");
        eventually("the hidden file appears", || listing(&home).pop().filter(|name| name.starts_with('.')));
        rustix::process::kill_process(rustix::process::Pid::from_child(&client), rustix::process::Signal::INT).unwrap();
        assert_eq!((Output::of(client).exit, listing(&home).len()), (130, 0));
    }
}

#[test]
fn redirects_and_links_are_few_allowed_and_without_credentials_elsewhere() {
    let storage = System::new(|_| file("hello"));
    let away = format!("{}/blob?signature=1", storage.url);
    let (home, system) = downloader(move |request| {
        match request.target.strip_prefix("/files/").and_then(|hops| hops.parse::<u8>().ok()) {
            Some(0) => file("hello"),
            Some(hops) => Reply::status(302).header("location", hops - 1),
            None if request.target == "/asset" => Reply::json(json!({"url": away})),
            None => Reply::status(302).header("location", &away),
        }
    });
    home.ok("shop fetch 5");
    assert!(system.received().iter().all(|request| request.header("authorization").is_some()));
    home.json("shop fetch 6").failure(1, "system_error");
    for line in ["shop fetch away", "shop asset"] {
        home.json(line).failure(4, "forbidden");
    }
    assert_eq!(storage.lines(), [""; 0]);
    home.ok(&format!("system add shop --url {} --allow-host {}", system.url, &storage.url[7..]));
    home.ok("shop fetch away");
    home.ok("shop asset");
    assert_eq!(
        storage.received().iter().map(|request| request.header("authorization")).collect::<Vec<_>>(),
        [None, None]
    );
    assert_eq!(listing(&home), ["5", "away", "blob"]);
}
