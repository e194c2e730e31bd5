//! The size limits of docs/usage.md: a clear refusal past each, and a cost in proportion below it.

use std::io::Write;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::size;
use crate::support::{Home, Output, Reply, Request, System, Team};

const MIB: usize = 1 << 20;
const COMMANDS: &str = r#"
  get: { summary: Get, args: { q: {} }, request: GET /reply }
  list: { summary: List, request: GET /reply, pages: { items: .body } }
  add: { summary: Add, args: { title: {}, doc: { type: object } }, request: POST /items }
"#;
const INSTALL: &str = "plugin install ./p";
const IMPORT: &str = "plugin import in --name p";
const APPS: &str = "app import in --confirm";
const INPUT: &str = "shop add --confirm --input @in";
const TITLE: &str = "shop add --confirm --title-file in";

fn replying_with(file: PathBuf) -> impl Fn(&Request) -> Reply {
    move |request| {
        let reply = (request.method == "GET").then(|| std::fs::read(&file).ok()).flatten();
        Reply::new(200, "application/json", reply.unwrap_or("{}".into()))
    }
}

/// A user whose daemon is not running, so that it starts under the caps. The system answers a read with the file `in`.
fn user() -> (Home, System) {
    let home = Home::new();
    let system = System::new(replying_with(home.path("in")));
    home.ok(&format!("system add shop --url {}", system.url));
    home.install("shop", COMMANDS).success();
    home.ok("daemon stop");
    (home, system)
}

/// The client sends a call again when the daemon dies, so a call that may be fatal is tried once, in one process.
fn alone() -> (Home, System) {
    let (mut home, system) = user();
    home.set("ENACT_NO_DAEMON", 1);
    (home, system)
}

/// Gives `input` to the command as the file `in`, or as the commands of the plugin `p`.
fn give(home: &Home, line: &str, input: &str) -> Output {
    if line == INSTALL {
        home.package("p", "1.0.0", &format!("\n{input}"));
    } else {
        home.write("in", input);
    }
    capped(home, line)
}

/// With 1 GiB of data, and a deadline in processor time, which busy cores do not use up.
fn capped(home: &Home, line: &str) -> Output {
    let caps = format!("ulimit -c 0 -d {} -t {}", 1 << 20, size(30, 120));
    home.shell(&format!("{caps}; TIMEFORMAT='%3U %3S'; {{ time enact --json {line} 2>&3; }} 3>&2 2>seconds"))
}

/// What is wrong, unless it is a refusal with one of these words.
fn unless_refused(what: &str, output: &Output, words: &[&str]) -> Option<String> {
    let is_clear = matches!(output.exit, 1 | 2) && words.iter().any(|word| output.message().contains(word));
    (!is_clear).then(|| format!("{what:.60}: exit {}: {:.300} {:.100}", output.exit, output.stdout, output.stderr))
}

#[track_caller]
fn none_of(faults: impl IntoIterator<Item = Option<String>>) {
    let faults: Vec<String> = faults.into_iter().flatten().collect();
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}

fn times(number: usize, piece: impl Fn(usize) -> String) -> String {
    (0..number).map(piece).collect()
}

fn nested(levels: usize) -> String {
    "[".repeat(levels) + &"]".repeat(levels)
}

fn with_output(expression: &str) -> String {
    format!("  get: {{ summary: Get, request: GET /reply, output: '{expression}' }}\n")
}

/// Operations that all take and give the schema `S0`.
fn description(operations: usize, schemas: impl Iterator<Item = Value>) -> String {
    let content = json!({"content": {"application/json": {"schema": schema(0)}}});
    let operation = json!({"post": {"requestBody": content, "responses": {"200": content}}});
    let paths: Value = (0..operations).map(|n| (format!("/things{n}"), operation.clone())).collect();
    let schemas: Value = schemas.enumerate().map(|(n, schema)| (format!("S{n}"), schema)).collect();
    json!({"openapi": "3.0.0", "paths": paths, "components": {"schemas": schemas}}).to_string()
}

fn schema(number: usize) -> Value {
    json!({"$ref": format!("#/components/schemas/S{number}")})
}

fn object(members: usize, each: Value) -> Value {
    json!({"type": "object", "properties": (0..members).map(|n| (format!("p{n}"), each.clone())).collect::<Value>()})
}

fn rows(number: usize) -> String {
    format!("[{}{{}}]", times(number, |n| format!(r#"{{"id":{n},"name":"item {n}","state":"open"}},"#)))
}

fn apps(number: usize) -> String {
    format!(
        "name,owner,repo,bindings.release\n{}",
        times(number, |n| format!("a{n},o{},h.example/a/{n},{n}\n", n % 50))
    )
}

fn yaml_past_its_limits() -> [String; 3] {
    let aliases = |name: &str, number| format!("[{}]", format!("*{name}, ").repeat(number));
    [
        format!("a0: &a0 [x]\n{}", times(12, |n| format!("a{0}: &a{0} {1}\n", n + 1, aliases(&format!("a{n}"), 8)))),
        format!("a: &a {}\nb: &b {}\nc: {}\n", "x".repeat(MIB / 2), aliases("a", 45), aliases("b", 45)),
        format!("a: {}\n", nested(100)),
    ]
}

#[test]
fn a_file_past_its_limit_is_refused_and_the_daemon_lives() {
    let (home, system) = user();
    home.package("p", "1.0.0", COMMANDS);
    capped(&home, "plugin list").success();
    let daemon = home.daemon();
    for (file, line, most) in [
        ("in", TITLE, 16),
        ("in", INPUT, 16),
        ("in", "shop add --confirm --input - <in", 16),
        ("in", APPS, 32),
        ("in", "app import - --confirm <in", 16),
        ("in", IMPORT, 128),
        ("p/big", INSTALL, 48),
    ] {
        // The second would not fit under the cap, were it read whole.
        for bytes in [most * MIB + 1, 2048 * MIB] {
            std::fs::File::create(home.path(file)).unwrap().set_len(bytes as u64).unwrap();
            let output = capped(&home, line);
            output.failure(1, "too_large");
            assert!(output.message().ends_with(&format!("more than {most} MiB")), "{line}: {output:?}");
        }
    }
    assert_eq!((system.lines().len(), home.daemon()), (0, daemon));
}

#[test]
fn other_input_past_its_limit_is_refused_and_the_daemon_lives() {
    let (home, system) = user();
    capped(&home, "plugin list").success();
    let daemon = home.daemon();
    let flag = |name: &str, length| format!("shop add --confirm --{name} {}", "x".repeat(length));
    let pattern = "  get: { summary: Get, request: GET /a, args: { q: { pattern: '((a{1000}){1000}){1000}' } } }";
    let cases = [
        ("shop get", format!("\"{}\"", "x".repeat(64 * MIB - 1)), "more than 64 MiB"),
        ("shop get", nested(129), "more than 128 deep"),
        ("shop get", nested(100_000), "more than 128 deep"),
        (INPUT, nested(100_000), "more than 128 deep"),
        (APPS, nested(100_000), "more than 128 deep"),
        (IMPORT, nested(100_000), "recursion limit"),
        (INSTALL, format!("  a: {}", nested(100_000)), "recursion limit"),
        (INSTALL, with_output(&format!("\"{}\"", "x".repeat(4095))), "longer than 4096 bytes"),
        (INSTALL, pattern.into(), "regex"),
        (&flag("intent", 2001), String::new(), "2000 characters"),
        (&flag("idempotency-key", 201), String::new(), "200 bytes"),
    ];
    none_of(cases.map(|(line, input, words)| unless_refused(line, &give(&home, line, &input), &[words])));
    assert_eq!((system.writes().len(), home.daemon()), (0, daemon));
}

/// Checks a user alone, then one of a team, whose system answers with the user's file `in`.
fn alone_and_in_a_team(check: impl Fn(&Home, &System)) {
    let (home, system) = user();
    check(&home, &system);
    let site = Home::new();
    let file = site.path("in");
    let team = Team::start_at(site, "[systems.shop]\nurl = 'SYSTEM'", replying_with(file.clone()));
    let member = team.with_plugin(COMMANDS);
    member.ok("daemon stop");
    std::os::unix::fs::symlink(file, member.path("in")).unwrap();
    check(&member, &team.system);
}

#[test]
fn a_text_or_a_reply_at_its_limit_passes_whole() {
    let (title, reply) = ("x".repeat(size(1, 16) * MIB), format!("\"{}\"", "x".repeat(size(1, 64) * MIB - 2)));
    let line = format!("{TITLE} --intent {} --idempotency-key {}", "字".repeat(2000), "k".repeat(200));
    alone_and_in_a_team(|home, system| {
        give(home, &line, &title).success();
        assert!(system.received().pop().unwrap().body == format!(r#"{{"title":"{title}"}}"#).as_bytes());
        assert!(give(home, "shop get", &reply).success() == reply.trim_matches('"'));
    });
}

#[test]
fn json_at_its_deepest_passes_whole() {
    let (input, reply) = (format!(r#"{{"doc":{{"a":{}}}}}"#, nested(126)), nested(128));
    alone_and_in_a_team(|home, system| {
        let outputs = [give(home, "shop get", &reply), give(home, INPUT, &input)];
        assert!(outputs[0].stdout.ends_with(&format!("\"data\":{reply}}}\n")) && outputs[1].exit == 0, "{outputs:?}");
        assert_eq!(system.received().pop().unwrap().text(), input);
    });
}

#[test]
fn an_address_too_long_to_send_is_the_callers_mistake_and_not_worth_another_try() {
    let (home, system) = user();
    let output = give(&home, "shop get --q-file in", &"x".repeat(70_000));
    none_of([unless_refused("a long query", &output, &["long", "more than"])]);
    assert_eq!(system.lines(), [""; 0]);
}

#[test]
fn yaml_aliases_cannot_blow_a_file_up() {
    let (home, _system) = alone();
    let [many, long, _] = yaml_past_its_limits().map(|yaml| format!("apiVersion: 1\n{yaml}"));
    let cases = [(IMPORT, &many, "in:"), (INSTALL, &long, "plugin.yaml:"), (APPS, &long, "in:")];
    none_of(cases.map(|(line, yaml, place)| unless_refused(line, &give(&home, line, yaml), &[place])));
}

#[test]
fn yaml_past_a_limit_is_refused_in_whole_and_plain_words() {
    let (home, _system) = alone();
    let garbled =
        |message: &String| message.contains('{') || message.matches('(').count() != message.matches(')').count();
    none_of(yaml_past_its_limits().map(|yaml| Some(give(&home, IMPORT, &yaml).message()).filter(garbled)));
}

#[test]
fn hundreds_of_commands_may_share_one_anchor() {
    let sharing = times(500, |n| format!("  c{n}: {{ summary: C, args: *shared, request: GET /c{n} }}\n"));
    let commands = format!("  c: {{ summary: C, args: &shared {{ q: {{}} }}, request: GET /c }}\n{sharing}");
    give(&alone().0, INSTALL, &commands).success();
}

#[test]
fn references_that_multiply_or_go_round_import_as_a_small_plugin() {
    let shapes: [fn(Value) -> Value; 4] = [
        |next| object(30, next),
        |next| json!({"allOf": vec![next; 30]}),
        |next| json!({"oneOf": vec![next; 30]}),
        |next| next,
    ];
    for shape in shapes {
        let (home, _system) = alone();
        give(&home, IMPORT, &description(1, (0..40).map(|n| shape(schema((n + 1) % 40))))).success();
        assert!((1..50_000).contains(&home.read("p/plugin.yaml").len()));
    }
}

#[test]
fn no_schema_makes_checking_an_argument_endless() {
    let (home, system) = alone();
    let doubling = |key: &str| {
        let level = |n| format!("d{n}: {{ {key}: [{0}, {0}] }}, ", json!({"$ref": format!("#/$defs/d{}", n + 1)}));
        format!("{{ type: object, $ref: '#/$defs/d0', $defs: {{ {} d40: {{ required: [z] }} }} }}", times(40, level))
    };
    let near_miss = "a".repeat(60) + "b";
    let cases = [
        ("{ pattern: '^(a+)+$' }".into(), &*near_miss),
        (r"{ pattern: '^(a+)+\1$' }".into(), &near_miss),
        (doubling("allOf"), "{}"),
        (doubling("anyOf"), "{}"),
    ];
    none_of(cases.map(|(schema, value)| {
        let installed =
            give(&home, INSTALL, &format!("  c: {{ summary: C, request: POST /c, args: {{ q: {schema} }} }}"));
        let output = if installed.exit == 0 { capped(&home, &format!("p c --confirm --q {value}")) } else { installed };
        unless_refused(&schema[schema.len().saturating_sub(90)..], &output, &["--q", "args.q"])
    }));
    assert_eq!(system.lines(), [""; 0]);
}

/// Each must be refused, at install or as it runs on `reply`.
fn expressions_are_refused(reply: &str, expressions: &[String]) {
    let (home, _system) = alone();
    home.write("in", reply);
    none_of(expressions.iter().map(|expression| {
        let installed = give(&home, INSTALL, &with_output(expression));
        let output = if installed.exit == 0 { capped(&home, "p get") } else { installed };
        unless_refused(expression, &output, &["expression", "get.output"])
    }));
}

#[test]
fn an_expressions_result_cannot_outgrow_the_memory() {
    let grown = |seed: &str, step: &str| seed.to_owned() + &step.repeat(40);
    let expressions = [
        r#""x" * .body"#.into(),
        grown(r#""x""#, " | . + ."),
        grown(r#""x""#, r#" | "\(.)\(.)""#),
        grown("[1] as $x", " | ($x + $x) as $x") + " | $x",
        // Small while its parts are shared, and endless once it is printed.
        grown(&format!("\"{}\"", "x".repeat(1000)), " | [., .]"),
    ];
    expressions_are_refused("4000000000", &expressions);
}

#[test]
fn an_expression_cannot_work_without_end() {
    let product = [".body[]"; 6].join(" + ");
    expressions_are_refused(&json!(vec![1; 100]).to_string(), &[format!("[{product}]"), format!("last({product})")]);
}

#[test]
fn an_expression_cannot_nest_a_value_until_the_stack_overflows() {
    let expressions = [".body | fromjson", "reduce (.body | explode[]) as $x (0; [.])"];
    expressions_are_refused(&json!(nested(100_000)).to_string(), &expressions.map(Into::into));
}

#[test]
fn the_deepest_expression_that_its_length_allows_runs_or_is_refused() {
    let (home, _system) = user();
    capped(&home, "plugin list").success();
    let daemon = home.daemon();
    none_of([nested(2040), "-".repeat(4000) + "1", "1+".repeat(2040) + "1", ".|".repeat(2040) + "1"].map(|source| {
        let installed = give(&home, INSTALL, &with_output(&source));
        let output = if installed.exit == 0 { capped(&home, "p get") } else { installed };
        (output.exit != 0).then(|| unless_refused(&source, &output, &["expression", "get.output"]))?
    }));
    assert_eq!(home.daemon(), daemon);
}

#[test]
fn a_callers_jq_that_outgrows_the_memory_fails_alone() {
    let (home, _system) = user();
    capped(&home, "plugin list").success();
    let daemon = home.daemon();
    none_of([unless_refused("jq", &capped(&home, r#"shop get --jq '"x" * 4000000000'"#), &["--jq failed"])]);
    assert_eq!(home.daemon(), daemon);
}

type Case = (&'static str, &'static str, usize, fn(usize) -> String);

/// The quick form only sees the smaller size through. The long one compares it with ten times as much.
#[test]
fn ten_times_the_input_costs_about_ten_times_as_much() {
    let cases: [Case; 12] = [
        ("bytes of a reply", "shop get", 6_000_000, |n| rows(n / 50)),
        ("items narrowed", "shop get --fields id", 20_000, rows),
        ("bytes of an argument", TITLE, 1_600_000, |n| "x".repeat(n)),
        ("members of --input", INPUT, 20_000, |n| json!({"doc": object(n, json!(1))}).to_string()),
        ("commands", INSTALL, 2000, |n| times(n, |n| format!("  c{n}: {{ summary: C, request: POST /c{n} }}\n"))),
        ("arguments", INSTALL, 8000, |n| {
            format!(
                "  c:\n    summary: C\n    request: POST /c\n    args:\n{}",
                times(n, |n| format!("      a{n}: {{}}\n"))
            )
        }),
        ("operations", IMPORT, 1000, |n| description(n, [object(5, json!({}))].into_iter())),
        ("members of a schema", IMPORT, 2000, |n| description(1, [object(n, json!({}))].into_iter())),
        ("rows of CSV", APPS, 3000, apps),
        ("Backstage entities", APPS, 3000, |n| {
            times(n, |n| format!("---\napiVersion: v1\nkind: Component\nmetadata: {{ name: a{n} }}\n"))
        }),
        ("rows with a line break", APPS, 3000, |n| {
            format!("name,description\n{}", times(n, |n| format!("a{n},\"a line of words\nand another\"\n")))
        }),
        ("rows of one app", APPS, 300, |n| format!("name,repo\n{}", times(n, |n| format!("a,h.example/a/{n}\n")))),
    ];
    none_of(cases.map(|(what, line, number, make)| {
        let seconds = |number| {
            let (home, _system) = alone();
            let output = give(&home, line, &make(number));
            assert_eq!(output.exit, 0, "{number} {what}: {:.300}{}", output.stdout, output.stderr);
            home.read("seconds").split_whitespace().map(|part| part.parse::<f64>().unwrap()).sum::<f64>()
        };
        let small = seconds(size(number / 10, number));
        let large = size(None, Some(number * 10)).map(seconds)?;
        let figure = format!("{number} {what}: {small:.3} s; ten times: {large:.3} s ({:.1}x)", large / small);
        writeln!(std::io::stderr(), "{figure}").unwrap();
        (large > 30.0 * small).then_some(figure)
    }));
}

/// Values take far more memory than their text. The quick form has a five-hundredth of each.
#[test]
fn the_densest_input_within_a_limit_fits_in_the_memory_or_is_refused() {
    let cases: [Case; 7] = [
        ("a reply, narrowed", "shop get --fields id", 1_200_000, rows),
        ("a reply, as a list", "shop list", 1_200_000, rows),
        ("--input", INPUT, 2_000_000, |n| format!(r#"{{"doc":{{"a":[{}0]}}}}"#, r#"{"a":1},"#.repeat(n))),
        ("a manifest", INSTALL, 1_300_000, |n| format!("  a: [{}]", "{a: 0}, ".repeat(n))),
        ("a description", IMPORT, 30_000_000, |n| format!(r#"{{"openapi":"3.0.0","x":[{}0]}}"#, "0,".repeat(n))),
        ("a shared schema", IMPORT, 5000, |n| description(n, [object(1000, json!({}))].into_iter())),
        ("rows of CSV", APPS, 800_000, apps),
    ];
    none_of(cases.map(|(what, line, number, make)| {
        let (home, _system) = alone();
        let output = give(&home, line, &make(size(number / 500, number)));
        (output.exit != 0).then(|| unless_refused(what, &output, &[""]))?
    }));
}
