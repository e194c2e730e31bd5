//! A file as people, Windows and spreadsheets save it gives the clean file's result, or a message that names the cause.

use std::panic::{AssertUnwindSafe, catch_unwind};

use serde_json::{Value, json};

use crate::support::{Home, SHOP, System, Team, echo, shop};

const OPENAPI: &str = "openapi: 3.0.0
info: { title: Café, version: '1' }
paths:
  /items:
    get:
      summary: List the items
      description: |
        First paragraph,
        in two lines.

        Second paragraph.
";
const CSV: &str = "name,owner,description,repos,bindings.release
shop,frontend,\"Café, \"\"open\"\"\",git.example.com/fe/shop,007
cart,backend,,git.example.com/be/cart,12007
";
const BACKSTAGE: &str = "apiVersion: backstage.io/v1alpha1
kind: Component
metadata:
  name: shop
  description: |
    Café,
    in two lines
---
apiVersion: backstage.io/v1alpha1
kind: Component
metadata: { name: cart, annotations: { enact/binding.release: '007' } }
";

/// The first is the clean file. PowerShell's `>` writes UTF-16.
fn savings(text: &str) -> [(&'static str, Vec<u8>); 7] {
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    [
        ("clean", text.into()),
        ("a byte-order mark", format!("\u{feff}{text}").into()),
        ("CRLF", text.replace('\n', "\r\n").into()),
        ("UTF-16", windows.encode_utf16().flat_map(u16::to_le_bytes).collect()),
        ("big-endian UTF-16", windows.encode_utf16().flat_map(u16::to_be_bytes).collect()),
        ("no last newline", text.trim_end().into()),
        ("blank lines at the end", format!("{text}\n  \n").into()),
    ]
}

/// However `text` is saved as `file`, `read` gives what it gives for the clean file, which holds `mark`.
#[track_caller]
fn reads_alike(home: &Home, file: &str, text: &str, mark: &str, read: impl Fn() -> Value) {
    let results = savings(text).map(|(how, bytes)| {
        home.write(file, bytes);
        (how, catch_unwind(AssertUnwindSafe(&read)).ok())
    });
    let clean = results[0].1.clone();
    assert!(json!(clean).to_string().contains(mark), "{file}: {clean:?}");
    let others: Vec<_> = results.iter().filter(|(_, result)| *result != clean).collect();
    assert!(others.is_empty(), "{file}: {others:?}, not {clean:?}");
}

fn pretty(value: Value) -> String {
    format!("{value:#}\n")
}

/// The apps of a new home, once it has imported this file.
fn imported(home: &Home, file: &str) -> Value {
    let mut fresh = Home::new();
    fresh.set("ENACT_NO_DAEMON", 1);
    fresh.ok(&format!("app import {} --confirm", home.path(file).display()));
    json!([fresh.ok("app list"), fresh.ok("app show shop"), fresh.ok("app show cart")])
}

#[test]
fn an_api_description_imports_alike_however_it_is_saved() {
    let home = Home::new();
    let openapi = json!({"openapi": "3.0.0", "paths": {"/items": {"get": {"summary": "Café"}}}});
    let yapi = json!([{"name": "Café", "list": [{"title": "Café", "method": "GET", "path": "/items"}]}]);
    home.write("split.yaml", "openapi: 3.0.0\npaths: { /items: { $ref: part.yaml } }\n");
    for (file, text, given) in [
        ("api.yaml", OPENAPI, "api.yaml"),
        ("API.JSON", &pretty(openapi), "API.JSON"),
        ("yapi.json", &pretty(yapi), "yapi.json"),
        ("part.yaml", "get:\n  summary: Café\n", "split.yaml"),
    ] {
        reads_alike(&home, file, text, "Café", || {
            std::fs::remove_dir_all(home.path("p")).ok();
            json!([home.ok(&format!("plugin import {given} --name p")), home.read("p/plugin.yaml")])
        });
    }
}

#[test]
fn a_package_installs_alike_however_its_files_are_saved() {
    let (home, _system) = shop(SHOP, echo);
    let manifest = home.read("shop/plugin.yaml").replace("summary: Add an item", "summary: >-\n      Café\n      item");
    reads_alike(&home, "shop/plugin.yaml", &manifest, "Café item", || {
        home.ok("plugin install ./shop");
        home.ok("describe shop --full")
    });
    home.write("acme/plugin.yaml", "name: acme\nversion: 1.0.0\nsummary: Ours\n");
    let skill = "---\nname: acme\ndescription: Café rules\n---\n\nFollow them.\n";
    for (file, text, copy) in [
        ("acme/SKILL.md", skill, ".claude/skills/acme/SKILL.md"),
        ("acme/rules.md", "## Café\n\nBe brief.\n", ".claude/CLAUDE.md"),
    ] {
        reads_alike(&home, file, text, "Café", || {
            home.ok("plugin install ./acme");
            home.ok("skills install --host claude");
            home.read(copy).trim_end().into()
        });
    }
}

#[test]
fn settings_and_the_secrets_that_they_name_hold_however_they_are_saved() {
    let (home, system) = shop(SHOP, echo);
    let settings = format!(
        "# Café\n[systems.shop]\nurl = '{}'\n[systems.shop.auth]\nkind = 'bearer'\nsecret = {{ file = 'token' }}\n",
        system.url
    );
    let sent = || {
        // A running daemon would hide a refusal by keeping its earlier settings.
        home.ok("daemon stop");
        home.ok("shop get 1");
        system.received().pop().unwrap().header("authorization").into()
    };
    home.write("enact/token", "s3cret");
    reads_alike(&home, "enact/gateway.toml", &settings, "Bearer s3cret", sent);
    reads_alike(&home, "enact/token", "s3cret\n", "Bearer s3cret\"", sent);
    reads_alike(&home, "piped", "piped-one\n", "Bearer piped-one\"", || {
        let secret = std::fs::read(home.path("piped")).unwrap();
        home.piped(&format!("system add shop --url {} --secret-stdin", system.url), secret).success();
        sent()
    });
}

#[test]
fn a_sandboxs_token_file_holds_however_it_is_saved() {
    let team = Team::start("", echo);
    team.operate("user add alice");
    let sandbox = team.sandbox(&team.operate("token create alice"));
    reads_alike(&sandbox, "token", &sandbox.read("token"), "alice", || sandbox.ok("whoami")["user"].clone());
}

#[test]
fn a_ca_file_given_by_flag_is_trusted_however_it_is_saved() {
    let (home, (system, certificate)) = (Home::new(), System::secure(echo));
    home.install("shop", SHOP).success();
    reads_alike(&home, "ca.pem", &certificate, "GET", || {
        home.ok(&format!("system add shop --url {} --ca-file ca.pem", system.url));
        home.ok("shop get 1")
    });
}

#[test]
fn a_ca_file_named_in_the_settings_is_trusted_however_it_is_saved() {
    let (mut home, (system, certificate)) = (Home::new(), System::secure(echo));
    home.set("ENACT_NO_DAEMON", 1);
    home.install("shop", SHOP).success();
    home.edit_settings(|settings| format!("{settings}[systems.shop]\nurl = '{}'\nca_file = 'ca.pem'\n", system.url));
    reads_alike(&home, "enact/ca.pem", &certificate, "GET", || home.ok("shop get 1"));
}

#[test]
fn a_gateway_serves_its_certificate_however_it_is_saved() {
    let mut team = Team::start("", echo);
    team.server = None;
    team.configure("[tls]\ncertificate = 'cert.pem'\nkey = 'key.pem'");
    let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    for (file, text) in [("data/cert.pem", made.cert.pem()), ("data/key.pem", made.signing_key.serialize_pem())] {
        team.site.write("data/key.pem", made.signing_key.serialize_pem());
        reads_alike(&team.site, file, &text, "https", || team.serve("data", 0).1.split(':').next().into());
    }
}

#[test]
fn arguments_are_sent_alike_however_their_file_is_saved() {
    let (home, system) = shop(SHOP, echo);
    let sent = |flags: &str| {
        home.ok(&format!("shop add --confirm {flags}"));
        Value::from(system.received().pop().unwrap().text())
    };
    reads_alike(&home, "in", &pretty(json!({"Title": "Café", "pullId": 7})), "Café", || sent("--input @in"));
    // A text's line ends are part of it, so only its encoding may make no difference.
    for (how, bytes) in &savings("Café")[..6] {
        home.write("in", bytes);
        assert_eq!(sent("--title-file in"), r#"{"title":"Café"}"#, "{how}");
    }
}

#[test]
fn a_file_argument_in_input_is_sent_however_the_input_is_saved() {
    let put =
        "\n  put: { summary: Put, args: { file: { type: file } }, request: PUT /a, encoding: raw, body: .args.file }";
    let (home, system) = shop(put, echo);
    home.write("upload", "its bytes");
    reads_alike(&home, "in", &pretty(json!({"file": "upload"})), "its bytes", || {
        home.ok("shop put --confirm --input @in");
        system.received().pop().unwrap().text().into()
    });
}

#[test]
fn apps_import_alike_however_their_file_is_saved() {
    let home = Home::new();
    let apps = pretty(json!([{"name": "shop", "description": "Café"}, {"name": "cart"}]));
    for (file, text) in [("apps.csv", CSV), ("APPS.JSON", &apps), ("catalog-info.yaml", BACKSTAGE)] {
        reads_alike(&home, file, text, "Café", || imported(&home, file));
    }
}

#[test]
fn a_context_file_chooses_alike_however_it_is_saved() {
    let home = Home::new();
    home.git("git init -q && git remote add origin https://git.example.com/fe/mono");
    home.piped("app import - --confirm", "name,repo\na,git.example.com/fe/mono\nshop,git.example.com/fe/mono")
        .success();
    reads_alike(&home, ".enact.toml", "# Café\napp = \"shop\"\n", "shop", || {
        home.ok("daemon stop");
        home.ok("context")["app"].clone()
    });
}

#[test]
fn a_spreadsheets_layout_changes_no_app() {
    let home = Home::new();
    let (headings, rows) = CSV.split_once('\n').unwrap();
    let delimited = |delimiter: &str| CSV.replace(',', delimiter).replace(&format!("Café{delimiter}"), "Café,");
    let read = |text: &str| {
        home.write("apps.csv", text);
        imported(&home, "apps.csv")
    };
    let clean = read(CSV);
    for text in [
        delimited(";"),
        delimited("\t"),
        format!("sep=;\n{}", delimited(";")),
        format!("Our apps,,,,\nExported 2026-01-05,,,,\n\n{CSV}"),
        format!("{headings}\n,,,,\n\n{rows}{headings}\n,,,,\n"),
        format!("{}\n{rows}", headings.to_uppercase().replace(',', " , ")),
        CSV.replace('\n', ",\n"),
        CSV.replace('\n', "\r"),
    ] {
        assert_eq!(read(&text), clean, "{text}");
    }
}

/// The answer to each line has these words, in its error or a warning.
#[track_caller]
fn causes_are_named(cases: &[(&str, &str, &[u8], &str)]) {
    let unnamed = cases.iter().filter_map(|(line, file, bytes, words)| {
        let mut home = Home::new();
        home.set("ENACT_NO_DAEMON", 1);
        home.install("shop", SHOP).success();
        home.write(file, bytes);
        let envelope = home.json(line).envelope();
        let said = json!([envelope["error"]["message"], envelope["error"]["hint"], envelope["meta"]["warnings"]]);
        (!said.to_string().contains(words)).then(|| format!("{file}: no `{words}` in {said}\n"))
    });
    let unnamed: String = unnamed.collect();
    assert!(unnamed.is_empty(), "\n{unnamed}");
}

const IMPORT: &str = "plugin import api --name p";
const APPS: &str = "app import apps --dry-run";

#[test]
fn a_file_that_cannot_be_read_is_refused_with_its_cause() {
    // Windows-1252 and GBK cannot be told apart, so neither is guessed.
    let legacy = b"name\nCaf\xE9\n";
    causes_are_named(&[
        (IMPORT, "api", legacy, "api is not UTF-8"),
        (APPS, "apps", legacy, "apps is not UTF-8"),
        ("plugin install ./shop", "shop/plugin.yaml", legacy, "plugin.yaml is not UTF-8"),
        ("plugin install ./shop", "shop/SKILL.md", legacy, "SKILL.md is not UTF-8"),
        ("system list", "enact/gateway.toml", legacy, "gateway.toml is not UTF-8"),
        ("shop add --input @in", "in", legacy, "in is not UTF-8"),
        ("shop add --title-file in", "in", legacy, "in is not UTF-8"),
        ("shop add --input @in", "in", b"{\n\"title\": \"a\",\n}", "line 3"),
        (IMPORT, "api", b"{\"openapi\": \"3.0.0\",}", "trailing comma"),
        (IMPORT, "api", b"openapi: 3.0.0\ninfo:\n\ttitle: a\n", "api:3: tabs"),
        ("plugin install ./p", "p/Plugin.yaml", b"name: p", "rename Plugin.yaml"),
        ("system list", "enact/gateway.toml", b"[Quota]\n", "gateway.toml:1: unknown field `Quota`"),
    ]);
}

#[test]
fn a_slip_that_the_parser_trips_over_later_is_still_named() {
    causes_are_named(&[
        (IMPORT, "api", "openapi:\u{a0}3.0.0\npaths: {}\n".as_bytes(), "no-break"),
        ("system list", "enact/gateway.toml", "confirm_within =\u{a0}\"5m\"\n".as_bytes(), "no-break"),
        (IMPORT, "api", b"// exported today\n{\"openapi\":\"3.0.0\",\"paths\":{}}", "JSON:"),
        (APPS, "apps", b"apiVersion: v1\nkind: Componnet\nmetadata: { name: shop }\n", "Componnet"),
    ]);
}

#[test]
fn a_rules_file_that_cannot_be_read_is_not_dropped_in_silence() {
    causes_are_named(&[("plugin install ./shop", "shop/rules.md", b"## Caf\xE9\n", "rules.md is not UTF-8")]);
}

#[test]
fn an_id_that_a_spreadsheet_has_rewritten_is_not_bound_in_silence() {
    let ids = ["1.2E+17", "12,007", "12\u{a0}007", "812.0", "#N/A", "#REF!"];
    let files = ids.map(|id| format!("name,bindings.release\nshop,\"{id}\"\n"));
    causes_are_named(
        &ids.iter().zip(&files).map(|(id, file)| (APPS, "apps", file.as_bytes(), *id)).collect::<Vec<_>>(),
    );
}

#[test]
fn a_quote_inside_a_cell_is_not_taken_for_an_unclosed_one() {
    let home = Home::new();
    home.piped("app import - --confirm", "name,description\nshop,\"two\nlines\"\nkiosk,a 5\" screen\n").success();
}
