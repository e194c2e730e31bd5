use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::support::*;

const SECRET: &str = "s3cr3t/+&token";

fn signed(auth: &str, answer: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> (Home, System) {
    let (home, system) = (Home::new(), System::new(answer));
    home.piped(&format!("system add shop --url {} {auth} --secret-stdin", system.url), format!("{SECRET}\r\n"))
        .success();
    home.install("shop", SHOP).success();
    (home, system)
}

fn tells_all(request: &Request) -> Reply {
    let status = if request.target.contains("fail") || request.text().contains("fail") { 500 } else { 200 };
    Reply::new(status, "application/json", json!({"message": format!("{request:?} {}", request.text())}).to_string())
}

#[test]
fn each_auth_kind_signs_the_request_and_its_echo_is_masked() {
    let kinds = [
        ("--auth bearer", "Bearer s3cr3t/+&token"),
        ("--auth header --auth-name X-Key --auth-prefix 'token '", "(\"x-key\", \"token s3cr3t/+&token\")"),
        ("--auth basic --auth-name bob", "Basic Ym9iOnMzY3IzdC8rJnRva2Vu"),
        ("--auth query --auth-name key", "?key=s3cr3t%2F%2B%26token"),
    ];
    for (auth, signature) in kinds {
        let (home, system) = signed(auth, tells_all);
        let printed = ["shop get ok", "shop get fail", "shop add --title fail --confirm"]
            .map(|line| home.json(line).stdout)
            .concat();
        assert!(format!("{:?}", system.received()[0]).contains(signature), "{auth}");
        assert!(
            printed.matches("[masked]").count() >= 3 && !printed.contains("s3cr3t") && !printed.contains("Ym9iOnMz"),
            "{printed}"
        );
    }
}

#[test]
fn no_secret_and_no_request_is_stored_in_the_clear() {
    let (home, _system) = signed("", tells_all);
    let add = |rest: &str| format!("shop add --password hunter2-arg --title {rest}");
    let lines = [
        add("x"),
        add("x --dry-run"),
        add("fail --confirm"),
        add("private-title --confirm"),
        add("x --pull-id hunter"),
        "run list".into(),
        "audit list --all".into(),
        "system list".into(),
        "doctor".into(),
    ];
    let printed: String = lines.iter().map(|line| format!("{:?}{:?}", home.json(line), home.human(line))).collect();
    assert!(!printed.contains("s3cr3t") && !printed.contains("hunter2-arg"), "{printed}");
    home.ok("daemon stop");
    assert_eq!(home.shell("grep -rlE 's3cr3t|hunter2-arg|private-title' enact").stdout, "enact/secrets.json\n");
    assert_eq!(home.path("enact/secrets.json").metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn a_redirect_never_takes_the_secret_to_another_origin() {
    let elsewhere = System::new(echo);
    let away = elsewhere.url.clone();
    let (home, system) = signed("", move |request| match request.target.as_str() {
        "/items/moved" => Reply::status(301).header("location", "/items/here"),
        "/items/loop" => Reply::status(302).header("location", "/items/loop"),
        "/items/here" => echo(request),
        _ => Reply::status(307).header("location", format!("{away}/file")),
    });
    assert_eq!(home.ok("shop get moved")["got"], "GET /items/here");
    assert!(system.received()[1].header("authorization").is_some());
    home.json("shop get loop").failure(1, "system_error");
    home.json("shop get away").failure(4, "forbidden");
    assert_eq!(elsewhere.lines(), [""; 0]);

    home.edit_settings(|text| format!("{text}allowed_hosts = [\"{}\"]\n", &elsewhere.url[7..]));
    home.ok("shop get away");
    home.json("shop add --title x --confirm").failure(1, "system_error");
    let [followed] = &elsewhere.received()[..] else { panic!("a write is never redirected") };
    assert_eq!(
        (followed.header("authorization"), followed.header("x-enact-user"), followed.header("referer")),
        (None, None, None)
    );
}

#[test]
fn a_secret_stays_with_the_address_that_it_was_given_for() {
    let (home, system) = signed("", echo);
    let other = System::new(echo);
    home.json(&format!("system add shop --url {}", other.url)).failure(2, "invalid_argument");
    home.edit_settings(|text| text.replace(&system.url, &other.url));
    home.json("shop get 1").failure(3, "login_required");
    assert_eq!(other.lines(), [""; 0]);
}

#[test]
fn the_gateway_says_who_calls() {
    let (home, system) = shop(SHOP, echo);
    let trace = home.json("shop get 1").envelope()["meta"]["trace"].as_str().unwrap().to_owned();
    let request = &system.received()[0];
    assert_eq!((request.header("x-enact-user"), request.header("x-enact-command")), (Some("alice"), Some("shop get")));
    assert!(request.header("traceparent").unwrap().starts_with(&format!("00-{trace}-")));
}

#[test]
fn a_secret_may_come_from_a_variable_or_a_file_that_the_settings_name() {
    let (mut home, system) = (Home::new(), System::new(echo));
    let env = |name: &str, secret: &str| {
        format!("envs.{name} = {{ url = \"{}\", auth = {{ kind = \"bearer\", secret = {secret} }} }}\n", system.url)
    };
    home.edit_settings(|text| {
        format!("{text}[systems.shop]\n{}{}", env("a", "{ env = \"SHOP_TOKEN\" }"), env("b", "{ file = \"token\" }"))
    });
    home.set("SHOP_TOKEN", "from-variable");
    home.install("shop", SHOP).success();
    home.ok("shop get 1 --env a");
    for token in ["\u{feff}from-file\r\n", "rotated\n"] {
        home.write("enact/token", token);
        home.ok("shop get 1 --env b");
    }
    let signatures: Vec<_> =
        system.received().iter().map(|request| request.header("authorization").unwrap().to_owned()).collect();
    assert_eq!(signatures, ["Bearer from-variable", "Bearer from-file", "Bearer rotated"]);
}

#[test]
fn a_keyring_that_is_missing_or_never_answers_gives_way_to_a_private_file() {
    let mut home = Home::new();
    let _silent = std::os::unix::net::UnixListener::bind(home.path("silent")).unwrap();
    // macOS always has its keychain, which a test must not touch.
    for (bus, cause) in [("absent", "there is no keyring"), ("silent", "did not answer")]
        .into_iter()
        .filter(|_| cfg!(target_os = "linux"))
    {
        home.set("ENACT_KEYRING", "auto");
        home.set("DBUS_SESSION_BUS_ADDRESS", format!("unix:path={}", home.path(bus).display()));
        let added = home.piped("system add shop --url http://127.0.0.1:9 --secret-stdin", SECRET);
        assert!(added.envelope()["meta"]["warnings"][0].as_str().unwrap().contains(cause), "{added:?}");
        assert!(home.read("enact/secrets.json").contains(SECRET));
        home.ok("daemon stop");
    }
}

#[test]
fn systems_are_added_and_removed_without_disturbing_the_rest_of_the_file() {
    let (home, system) = signed("", echo);
    home.edit_settings(|text| format!("# mine\n{text}"));
    home.ok(&format!("system add shop --env test --non-production --auth none --url {}", system.url));
    home.ok("shop get 1 --env default");
    assert!(system.received()[0].header("authorization").is_some());
    assert_eq!(
        home.ok("system list --fields env,production,auth")["items"],
        json!([{"env": "default", "production": true, "auth": "bearer"}, {"env": "test", "production": false, "auth": "none"}])
    );
    home.ok("system remove shop --env default");
    assert!(!home.read("enact/secrets.json").contains("s3cr3t"));
    home.ok("system remove shop");
    home.json("shop get 1").failure(4, "not_registered");
    assert!(home.read("enact/gateway.toml").starts_with("# mine\n[quota]"));
    home.json("system add shop --url http://bob:pw@127.0.0.1:9").failure(2, "invalid_argument");
}

#[test]
fn tls_trusts_a_companys_ca_only_when_told_to() {
    let (home, (system, certificate)) = (Home::new(), System::secure(echo));
    home.install("shop", SHOP).success();
    home.write("other.pem", System::secure(echo).1);
    home.write("ca.pem", certificate.replace('\n', "\r\n"));
    home.ok(&format!("system add shop --url {} --ca-file other.pem", system.url));
    assert_eq!(home.json("shop add --title x --confirm").failure(5, "unavailable")["sent"], false);
    home.ok(&format!("system add shop --url {} --ca-file ca.pem", system.url));
    home.ok("shop get 1");
    assert_eq!(system.lines(), ["GET /items/1"]);
}

#[test]
fn a_secret_argument_stays_out_of_an_expressions_failure_and_a_suggestion() {
    let command = |name: &str, rest: &str| {
        format!("\n  {name}:\n    summary: S\n    args: {{ pin: {{ secret: true }} }}\n    request: GET /a\n    {rest}")
    };
    let (home, _system) =
        shop(&(command("a", "output: .args.pin + 1") + &command("b", "next: { command: shop a, args: .args }")), echo);
    for line in ["shop a --pin hunter2", "shop b --pin hunter2"] {
        assert!(!home.json(line).stdout.contains("hunter2"), "{line}");
    }
}

#[test]
fn a_masked_value_is_never_written_back() {
    let (home, system) = signed("", |_| Reply::json(json!({"token": SECRET})));
    home.install(
        "copy",
        "\n  it:\n    summary: S\n    steps: [{ name: old, request: GET /a }, { request: PUT /a, body: .steps.old }]\n",
    )
    .success();
    home.json("copy it --confirm").failure(4, "conflict");
    assert_eq!(system.writes(), [""; 0]);
}
