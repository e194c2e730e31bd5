//! Each parser that Enact has of its own, on arbitrary text and on damaged valid text: none panics, and what one
//! accepts reads back the same.

use std::path::Path;
use std::sync::Arc;

use enact_authoring::skills::{Layer, Skill, rule_names};
use enact_authoring::{check, evals, import, lessons};
use enact_contract::apps::{Import, Repo, Source};
use enact_contract::argv::{Line, Wait};
use enact_contract::expr::Expr;
use enact_contract::fields::Fields;
use enact_contract::json::{Json, RawJson, repeated_key};
use enact_contract::manifest::{Blob, Manifest};
use enact_contract::request::Api;
use enact_contract::usage::Usage;
use enact_contract::{args, builtins, call::Call, files, paging, text, yaml};
use enact_gateway::api::Piece;
use enact_gateway::config::Config;
use enact_gateway::server::frames::Frame;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::{Value, json};

use super::dice::for_any;
use super::size;

/// What means something to a URL, a shell, JSON, YAML or HTML, and letters whose other case has another length.
const LETTERS: &str = "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~  ab01\n\r\té发😀İẞ\u{1b}\u{85}\u{a0}\u{202e}\u{2028}\u{feff}";
const WORDS: &str = r"ab .. -- %2e %2F %0d%0a $(a) &lt; \( null true -1 1e999 18446744073709551616";

/// Without NUL, which no command line can hold.
pub fn awkward() -> BoxedStrategy<String> {
    let pieces: Vec<String> = LETTERS.chars().map(String::from).chain(WORDS.split(' ').map(String::from)).collect();
    let any_text = vec(any::<char>(), 0..8).prop_map(|text| String::from_iter(text).replace('\0', ""));
    prop_oneof![6 => vec(select(pieces), 0..5).prop_map(|text| text.concat()), 1 => any_text].boxed()
}

pub fn any_json() -> BoxedStrategy<Value> {
    let scalars =
        select(vec![json!(null), json!(true), json!(0), json!(-1), json!(0.5), json!(u64::MAX), json!(1e300)]);
    let nest = |inner: BoxedStrategy<Value>| {
        let members = vec((awkward(), inner.clone()), 0..3).prop_map(Value::from_iter);
        prop_oneof![vec(inner, 0..3).prop_map(Value::from), members]
    };
    prop_oneof![scalars, awkward().prop_map(Value::from)].prop_recursive(3, 8, 3, nest).boxed()
}

/// One of `valid`, with a few stretches cut, replaced or repeated; now and then, any text at all.
fn damaged<T: ToString>(valid: impl IntoIterator<Item = T>) -> BoxedStrategy<String> {
    let valid: Vec<String> = valid.into_iter().map(|text| text.to_string()).collect();
    let edits = vec((any::<Index>(), 0..4usize, awkward(), any::<Index>(), 0..4), 0..4);
    let edited = (select(valid), edits).prop_map(|(text, edits)| {
        let mut text: Vec<char> = text.chars().collect();
        for (at, cut, new, from, how) in edits {
            let [at, from] = [at, from].map(|place| place.index(text.len() + 1));
            let new = match how {
                0 => Vec::new(),
                1 => text[from..].iter().take(20).copied().collect(),
                _ => new.chars().collect(),
            };
            text.splice(at..text.len().min(at + cut), new);
        }
        String::from_iter(text)
    });
    prop_oneof![8 => edited, 1 => awkward(), 1 => vec(any::<char>(), 0..40).prop_map(String::from_iter)].boxed()
}

/// Also with values swapped or changed, which gets past the syntax to the code that reads them.
fn damaged_documents(valid: Vec<Value>) -> BoxedStrategy<String> {
    fn places(value: &Value, at: String) -> Vec<String> {
        let key = |(key, member): (&String, _)| (key.replace('~', "~0").replace('/', "~1"), member);
        let members = value.as_object().into_iter().flatten().map(key);
        let items = (0..).map(|index| index.to_string()).zip(value.as_array().into_iter().flatten());
        let inside = members.chain(items).flat_map(|(key, inner)| places(inner, format!("{at}/{key}")));
        inside.chain([at.clone()]).collect()
    }
    let texts = damaged(valid.iter().map(|value| format!("{value:#}")));
    let edits = vec((any::<[Index; 2]>(), any_json(), awkward(), 0..4), 1..3);
    let edited = (select(valid), edits).prop_map(|(mut document, edits)| {
        for ([at, from], new, piece, how) in edits {
            let places = places(&document, String::new());
            let other = document.pointer(from.get::<String>(&places)).unwrap().clone();
            match (how, document.pointer_mut(at.get::<String>(&places)).unwrap()) {
                (0 | 1, Value::String(text)) => {
                    text.insert_str(text.floor_char_boundary(from.index(text.len() + 1)), &piece)
                }
                (0 | 1, Value::Object(members)) if !members.is_empty() => {
                    let key = members.keys().nth(from.index(members.len())).unwrap().clone();
                    let member = members.remove(&key).unwrap();
                    members.extend((how == 1).then(|| (key + &piece, member)));
                }
                (2, place) => *place = other,
                (_, place) => *place = new,
            }
        }
        document.to_string()
    });
    prop_oneof![3 => edited, 1 => texts].boxed()
}

/// Each shipped file whose path ends so, with its package's name.
fn shipped(ending: &str) -> Vec<(&'static str, String)> {
    let files = |name| enact_skills::files(name).unwrap().into_iter().map(move |file| (name, file));
    let found = enact_skills::names().flat_map(files).filter(|(_, (path, _))| path.ends_with(ending));
    found.map(|(name, (_, bytes))| (name, String::from_utf8(bytes).unwrap())).collect()
}

fn manifests() -> impl Iterator<Item = Manifest> {
    shipped("plugin.yaml").into_iter().map(|(name, text)| Manifest::parse(name, &text).unwrap())
}

fn usages(manifest: &Manifest) -> Vec<Arc<Usage>> {
    manifest.commands.iter().map(|(command, _)| command.usage.clone()).collect()
}

/// The texts under these keys, anywhere in the shipped manifests.
fn shipped_values(keys: &[&str]) -> Vec<String> {
    let mut open: Vec<Value> =
        shipped("plugin.yaml").iter().map(|(name, text)| yaml::parse(name, text).unwrap()).collect();
    let mut found = Vec::new();
    while let Some(value) = open.pop() {
        found.extend(keys.iter().filter_map(|key| value[key].as_str().map(str::to_owned)));
        match value {
            Value::Object(members) => open.extend(members.into_values()),
            Value::Array(items) => open.extend(items),
            _ => {}
        }
    }
    found
}

fn read_line(usage: &Usage, words: Vec<String>) -> enact_contract::Result<Call> {
    let line = Line::new(words);
    let _ = (line.env(), line.wants_help(), line.words());
    let (given, mut values) = (line.read(usage)?, Json::empty_object());
    for typed in given.by_argument(usage, &Json::NULL)?.iter().filter(|typed| !typed.words.is_empty()) {
        values.set(&typed.arg.name, typed.arg.from_words(&typed.words)?);
    }
    let _ = args::complete(&usage.args, &values);
    Ok(given.parsed(usage, "trace", values)?.call)
}

#[test]
fn any_command_line_is_refused_or_reads_back_as_it_is_suggested() {
    enact_tools::declare_builtins();
    let all: Vec<_> =
        manifests().flat_map(|manifest| usages(&manifest)).chain(builtins::all().iter().map(|it| it.usage())).collect();
    let words = vec((any::<Index>(), prop_oneof![awkward(), any_json().prop_map(|it| it.to_string())], 0..8), 0..4);
    let lines = (0..all.len(), words).prop_map(|(at, words)| {
        let own: Vec<&str> = all[at].args.iter().map(|arg| arg.flag.as_str()).collect();
        let words = words.into_iter().flat_map(|(flag, value, how)| {
            let flag = flag.get(if how % 4 == 3 || own.is_empty() { &args::COMMON_FLAGS[..] } else { &own });
            match how {
                0 => vec![value],
                1 => vec![format!("--{flag}")],
                2..5 => vec![format!("--{flag}={value}")],
                _ => vec![format!("--{flag}"), value],
            }
        });
        (at, all[at].words().map(str::to_owned).chain(words).collect::<Vec<_>>())
    });
    for_any(size(2000, 40_000), lines, |(at, words)| {
        let Ok(call) = read_line(&all[at], words) else { return false };
        let Some(next) = call.again(&all[at], &[], "") else { return false };
        let again = read_line(&all[at], shlex::split(&next.command).unwrap().split_off(1)).expect(&next.command);
        assert_eq!((again.args, again.env, again.app, again.intent), (call.args, call.env, call.app, call.intent));
        true
    });
}

#[test]
fn any_manifest_is_refused_or_loads_again_as_the_gateway_stores_it() {
    // One command at a time, so that a case is quick and its failure short.
    let valid = manifests().flat_map(|Manifest { head_source, commands, .. }| {
        commands.into_iter().map(move |(command, source)| {
            let mut manifest = head_source.clone();
            manifest["commands"] = json!({command.usage.words().skip(1).collect::<Vec<_>>().join(" "): source});
            manifest
        })
    });
    let test = |text: String| {
        let Ok(manifest) = Manifest::parse("plugin.yaml", &text) else { return false };
        enact_authoring::scan::registrations(&manifest);
        for (command, source) in &manifest.commands {
            let name = command.usage.words().skip(1).collect::<Vec<_>>().join(" ");
            let again = enact_contract::manifest::Command::load(&manifest.head, &name, source).unwrap();
            assert_eq!(again.usage.schema(), command.usage.schema());
        }
        true
    };
    for_any(size(300, 6000), damaged_documents(valid.collect()), test);
    for_any(size(30, 600), damaged(shipped("plugin.yaml").into_iter().map(|file| file.1)), test);
}

#[test]
fn any_api_template_is_refused_or_keeps_its_identity() {
    assert_eq!(Api::parse("GET /items\u{2028}?", None).unwrap().identity(), "GET /items");
    for_any(size(3000, 60_000), (damaged(shipped_values(&["request"])), awkward()), |(text, path)| {
        Api::from_identity(&text);
        let Ok(api) = Api::parse(&text, None) else { return false };
        api.values_in(&api.template(|_, _| path.clone()));
        assert_eq!(Api::parse(&api.to_string(), None).unwrap().identity(), api.identity());
        assert_eq!(Api::from_identity(&api.identity()).map(|api| api.identity()), Some(api.identity()));
        true
    });
}

#[test]
fn any_expression_or_message_is_refused_or_ends() {
    let valid = shipped_values(&["body", "output", "when", "that", "state", "message", "why", "query", "items"]);
    for_any(size(1000, 20_000), (damaged(valid), any_json()), |(source, value)| {
        let scope = Json::of(&json!({"args": value, "body": value, "steps": value, "item": value}));
        // A caller's is only compiled, since it need not end.
        let _ = Expr::unbounded(&source);
        let compiled = [Expr::bounded(&source), Expr::bounded(Expr::quoted_words(&source).as_ref().unwrap_or(&source))];
        compiled.iter().flatten().for_each(|expr| drop(expr.eval(&scope)));
        compiled.iter().any(Result::is_ok)
    });
    for_any(size(500, 10_000), awkward(), |words| {
        let words = format!("say {}", words.replace('\\', ""));
        assert_eq!(Expr::bounded(&Expr::quoted_words(&words).unwrap()).unwrap().describe(&Json::NULL), Some(words));
        true
    });
}

/// jq that a manifest may hold. Each `_` of a form is a smaller expression.
fn expressions() -> BoxedStrategy<String> {
    let list = |text: &'static str| select(text.split('¦').map(str::trim).collect::<Vec<_>>());
    let leaves = list(
        r#". ¦ . ¦ .a ¦ .a[] ¦ .a[0] ¦ .a[].n ¦ .a[1:] ¦ .o ¦ .o[] ¦ .o.x ¦ .s ¦ .n ¦ .n ¦ .none ¦ .[]? ¦ $v ¦ 0 ¦ 2 ¦ -1
        ¦ 1.5 ¦ "a" ¦ "y y" ¦ null ¦ true ¦ [] ¦ {} ¦ 1, 2 ¦ ["a", 1, null] ¦ empty ¦ error ¦ length ¦ keys ¦ add ¦ first
        ¦ last ¦ type ¦ tostring ¦ not ¦ tonumber ¦ sort ¦ reverse ¦ flatten ¦ values ¦ @json ¦ @uri ¦ @csv ¦ @tsv
        ¦ .a | map(.t) ¦ "[1]" | fromjson"#,
    );
    let forms = list(
        r#"_ | _ ¦ _ | _ ¦ _, _ ¦ _ + _ ¦ _ - _ ¦ _ * _ ¦ _ * _ ¦ _ / _ ¦ _ % _ ¦ _ // _ ¦ _ == _ ¦ _ < _ ¦ _ and _ ¦ _ or _
        ¦ _ = _ ¦ _ |= _ ¦ _ += _ ¦ [_ *= _] ¦ _ //= _ ¦ -_ ¦ _? ¦ [_] ¦ {k: _} ¦ {_: _} ¦ _[_] ¦ _[] ¦ _[_:_] ¦ "<\(_)\(_)>"
        ¦ @uri "a \(_)" ¦ if _ then _ else _ end ¦ if _ then _ end ¦ try _ catch (type | _) ¦ _ as $v | _ ¦ _ as [$v] | _
        ¦ reduce _ as $v (_; _) ¦ foreach _ as $v (_; _; _) ¦ label $out | _, break $out ¦ map(_) ¦ map_values(_) ¦ select(_)
        ¦ del(_) ¦ pick(_) ¦ first(_) ¦ last(_) ¦ limit(2; _) ¦ nth(1; _) ¦ isempty(_) ¦ any(_; _) ¦ has(_) ¦ getpath([_])
        ¦ _ | join(_) ¦ _ | split(_) ¦ _ | sub("y"; _) ¦ _ | gsub("(?<n>y)"; _) ¦ _ | ltrimstr(_) ¦ sort_by(_) ¦ add(_)
        ¦ with_entries(_) ¦ error(_)"#,
    );
    let nest = move |inner: BoxedStrategy<String>| {
        (forms.clone(), vec(inner, 4)).prop_map(|(form, mut parts)| {
            // In `sort_by` and the like, it is part of the name.
            let is_hole = |at: usize| !form[..at].ends_with(char::is_alphabetic);
            let fill = |(at, c): (usize, char)| {
                if c == '_' && is_hole(at) { format!("({})", parts.remove(0)) } else { c.into() }
            };
            form.char_indices().map(fill).collect::<String>()
        })
    };
    let tree = leaves.prop_map(str::to_owned).prop_recursive(3, 24, 2, nest);
    // All of its outputs, and where it fails.
    tree.prop_map(|source| format!(r#"3 as $v | [try ({source}) catch "failed"]"#)).boxed()
}

#[test]
fn bounding_an_expression_never_changes_its_result() {
    let input =
        Json::of(&json!({"a": [{"n": 1, "t": "x"}, {"n": 2, "t": "y y"}], "o": {"x": 2, "y": 3}, "s": "12", "n": 3}));
    let test = |source: String| {
        let [bounded, plain] = [Expr::bounded(&source), Expr::unbounded(&source)]
            .map(|expr| expr.unwrap().eval(&input).map(|value| value.to_string()).map_err(|error| error.to_string()));
        // Without a bound it got through, but that is what the bound is for.
        if bounded.as_ref().is_err_and(|cause| cause.contains("it built more")) {
            return false;
        }
        assert_eq!(bounded, plain, "{source}");
        plain.is_ok_and(|outputs| !outputs.contains("failed"))
    };
    for source in ["[try (error * empty) catch 1]", "try del(empty * 2) catch 1", r#"[("a" | tonumber) + empty]"#] {
        test(source.into());
    }
    for_any(size(1000, 10_000), expressions(), test);
}

#[test]
fn json_is_compacted_to_what_serde_json_reads() {
    let valid =
        [r#"{ "a" : [1, -0.5, 1e3, "x \" \\", null], "b\u0041": {"\ud83d\ude00 é\/": 18446744073709551615 } }"#];
    let texts = prop_oneof![damaged(valid), any_json().prop_map(|value| format!(" {value:#}\r\n"))];
    for_any(size(3000, 60_000), texts, |text| {
        let (ours, _) = (RawJson::parse(text.as_bytes()), Json::parse(text.as_bytes()));
        let text = text.strip_prefix('\u{feff}').unwrap_or(&text);
        assert_eq!(ours.is_ok(), serde_json::from_str::<&serde_json::value::RawValue>(text).is_ok());
        let Ok(ours) = ours else { return false };
        repeated_key(ours.as_str());
        // It refuses a number beyond a float, which Enact passes on.
        let Ok(theirs) = serde_json::from_str::<Value>(text) else { return false };
        assert!(!ours.as_str().contains(['\n', '\r', '\t']));
        assert_eq!(ours.read::<Value>().unwrap(), theirs);
        let reshaped: Value = serde_json::from_str(&ours.value().unwrap().to_string()).unwrap();
        // To serde_json, `-0` is a float and no integer.
        assert!(reshaped == theirs || theirs.to_string().contains("-0.0"), "{reshaped}");
        assert_eq!(repeated_key(&theirs.to_string()), None);
        true
    });
}

#[test]
fn narrowing_twice_by_any_fields_is_narrowing_once() {
    for_any(size(2000, 40_000), (damaged(["a,b.a", ".items.a, b", "a.b.a,a"]), any_json()), |(list, value)| {
        let Ok(fields) = Fields::parse(&list) else { return false };
        let data = Json::of(&json!({"a": value, "b": [{"a": value}], "items": [value]}));
        let _ = (fields.narrow_list(&data), fields.paths(), enact_contract::fields::names(&data));
        assert_eq!(fields.narrow(&fields.narrow(&data)), fields.narrow(&data));
        true
    });
}

#[test]
fn a_systems_headers_give_back_what_was_put_in_them() {
    let valid = [
        r#"</a?p=1>; rel="prev", </a?p=2#b>; rel=next"#,
        r#"a; filename="a\"b"; filename*=UTF-8''%E8%AE%B2"#,
        "sha-256=:qwE=:",
    ];
    for_any(size(2000, 40_000), (damaged(valid), awkward()), |(header, value)| {
        let _ = (
            paging::next_link(&header).map(paging::query_of),
            files::disposition_name(&header),
            files::states_digest(&header, &[1]),
        );
        let encoded = enact_contract::request::encode(&value);
        let links = format!(r#"</a?at=0>; rel="prev", </a?at={encoded}>; rel="next", </a?at=9>; rel="last""#);
        assert_eq!(paging::query_of(paging::next_link(&links).unwrap()).get("at").spread(), [value.as_str().into()]);
        assert_eq!(
            files::disposition_name(&format!("attachment; filename*=UTF-8''a{encoded}a")),
            Some(format!("a{value}a"))
        );
        if files::check_file_name(&value).is_ok() {
            assert_eq!(Path::new(&value).file_name().unwrap(), value.as_str());
        }
        let _ = files::check_remote_path(&value);
        true
    });
}

#[test]
fn any_size_or_duration_is_refused_or_exact() {
    let valid = ["500MB", "2 GiB", "7", "1h30m", "500ms", "90d", "0.5", "2030-12-31", "9999-12-30T22:00:00Z"];
    for_any(size(3000, 60_000), (damaged(valid), any::<i64>(), 1..100_000u64), |(typed, now, number)| {
        let _ = (Wait::parse("wait", &typed), text::timestamp(now), files::size_in_words(now as u64));
        assert!(text::deadline(&typed, now).ok().is_none_or(|at| at > now));
        assert_eq!(files::parse_size(&format!("{number} KiB")), Ok(number << 10));
        assert_eq!(text::duration(&format!("{number}m")).unwrap().as_secs(), number * 60);
        files::parse_size(&typed).is_ok() | text::duration(&typed).is_ok()
    });
}

#[test]
fn any_list_of_apps_is_refused_or_can_be_stored() {
    let tables = damaged([
        "name,owner,description,repos,bindings.release\nshop,web,\"Café, \"\"open\"\"\",git@git.example.com:fe/shop.git,007\n",
        "sep=;\r\nOur apps;;\r\nApp Name;Type;bindings.release.prod\r\nshop;web;1\r\n;;\r\n",
        "name\towner\nshop\tweb\n",
        "kind: Group\napiVersion: backstage.io/v1alpha1\nmetadata: { name: fe }\nspec: { children: [web] }\n---\n- name: a\n",
    ]);
    let notes = json!({"enact/binding.release": "7", "github.com/project-slug": "fe/shop",
        "backstage.io/source-location": "url:https://git.example.com/fe/shop/tree/main/web/"});
    let documents = damaged_documents(vec![
        json!({"apiVersion": "backstage.io/v1alpha1", "kind": "Component", "metadata": {"name": "shop", "annotations": notes},
            "spec": {"type": "website", "owner": "group:default/web"}}),
        json!([{"name": "shop", "repos": ["git.example.com/fe/shop#web"], "bindings": {"release": {"prod": 1}, "apm": "a"}}]),
    ]);
    for_any(size(2000, 40_000), prop_oneof![tables, documents], |text| {
        let Ok(import) = Import::read(&[("apps".into(), text.into())]) else { return false };
        for app in import.apps.values() {
            assert_eq!(json!(RawJson::of(app).read::<enact_contract::apps::App>().unwrap()), json!(app));
        }
        true
    });
}

#[test]
fn any_git_remote_is_refused_or_stored_whole_without_its_password() {
    let valid =
        ["git@git.example.com:fe/shop.git", "ssh://git@[::1]:22/~a/b#web", "git.example.com:8443/a/b/-/blob/main/c/d"];
    let test = |(address, password): (String, String)| {
        let signed =
            format!("https://bob:hunter2{}@git.example.com/fe/shop.git", enact_contract::request::encode(&password));
        assert!(Repo::parse(&signed).is_none_or(|repo| repo.key() == "git.example.com/fe/shop"));
        Repo::parse(&address);
        let Ok(source) = Source::parse(&address) else { return false };
        assert_eq!(Source::try_from(source.to_string()), Ok(source));
        true
    };
    test(("ssh://git@a%2Fb/c".into(), String::new()));
    for_any(size(3000, 60_000), (damaged(valid), awkward()), test);
}

#[test]
fn a_token_is_masked_whatever_surrounds_it() {
    let valid =
        ["token=abc, password: 'a b'", "--secret abc Bearer abc", "see https://bob:pw@db/x", r#"{"api_key": "abc"}"#];
    for_any(size(2000, 40_000), (damaged(valid), awkward()), |(before, after)| {
        let token = "a1B2c3D4e5F6g7H8i9J0k1L2";
        let masked = enact_contract::tokens::without_tokens(&format!("{before} {token} {after}"));
        check::without_addresses(&before);
        assert!(!masked.contains(token), "{masked}");
        assert!(!text::visible(&masked).contains(text::is_invisible));
        true
    });
}

#[test]
fn any_api_description_is_refused_or_becomes_a_plugin_that_loads() {
    let pet = json!({"type": "object", "required": ["name"], "properties": {"name": {"type": "string", "pattern": "^a", "default": "a"},
        "kin": {"allOf": [{"$ref": "#/definitions/Pet"}]}, "age": {"type": "integer", "minimum": 0, "enum": [1, 2]}}});
    let (to_pet, id) = (json!({"$ref": "#/definitions/Pet"}), json!({"name": "id", "in": "path", "required": true}));
    let list = json!({"200": {"content": {"application/json": {"schema": {"type": "array", "items": to_pet}}}}});
    let query = |name| json!({"name": name, "in": "query", "schema": {"type": "integer", "maximum": 30}});
    let valid = vec![
        json!({"openapi": "3.0.3", "info": {"title": "Pets", "version": "1"}, "servers": [{"url": "/v2"}], "definitions": {"Pet": pet},
            "paths": {"/pets": {"get": {"tags": ["pets"], "summary": "List", "parameters": [query("page"), query("per_page")], "responses": list}},
            "/pets/{id}": {"parameters": [id], "put": {"operationId": "setPet", "requestBody": {"content": {"application/json": {"schema": to_pet}}}}}}}),
        json!({"swagger": "2.0", "basePath": "/v1", "definitions": {"Pet": pet}, "securityDefinitions": {"k": {"type": "apiKey", "in": "header", "name": "X-Key"}},
            "paths": {"/pets/{id}": {"put": {"parameters": [id, {"name": "pet", "in": "body", "schema": to_pet}]},
            "post": {"parameters": [id, {"name": "photo", "in": "formData", "type": "file"}, {"name": "X-A", "in": "header", "type": "string"}]}}}}),
        json!([{"name": "订单", "list": [
            {"title": "订单列表", "method": "GET", "path": "/order/:id/list", "req_query": [{"name": "pageNo", "required": "0"}],
                "res_body": "{ // JSON5\n errcode: 0, errmsg: '', data: { total: 1, 'list|1-9': [{ id: 1 }] }, }"},
            {"title": "创建", "method": "POST", "path": "/order", "query_path": {"params": [{"name": "Action", "value": "Create"}]},
                "req_body_type": "json", "req_body_is_json_schema": true, "req_body_other": pet.to_string()}]}]),
    ];
    let test = |text: String| {
        let load =
            |name: &str| (name == "api").then(|| text.clone().into()).ok_or(enact_contract::Error::invalid("absent"));
        let options = import::Options { name: "pets".into(), system: None, selection: Default::default() };
        let imported =
            import::Description::read("api", &load).and_then(|it| import::import(&it, options, &|_| Ok(None)));
        let Ok(imported) =
            imported.inspect_err(|error| assert_ne!(error.code, enact_contract::Code::Internal, "{error}"))
        else {
            return false;
        };
        let manifest = imported.files.iter().find(|file| file.0 == "plugin.yaml").unwrap().1.as_ref().unwrap();
        assert_eq!(Manifest::parse("plugin.yaml", manifest).unwrap().commands.len(), imported.report.commands);
        true
    };
    test(json!({"openapi": "3.0.0", "paths": {"/a/{": {"get": {}}}}).to_string());
    for_any(size(400, 8000), damaged_documents(valid), test);
}

#[test]
fn any_skill_can_be_checked() {
    enact_tools::declare_builtins();
    let known: check::Commands = manifests().map(|manifest| (manifest.head.name.clone(), usages(&manifest))).collect();
    // In pieces, so that the damage falls on the frontmatter and the command lines.
    let pieces = shipped(".md").into_iter().flat_map(|(_, text)| {
        let lines = text.lines().filter(|line| line.contains("`enact ")).map(str::to_owned);
        lines.chain([text.chars().take(600).collect()]).collect::<Vec<_>>()
    });
    for_any(size(500, 10_000), damaged(pieces), |text| {
        let skill = Skill::new("a", Layer::Plugin, "1.0.0", [("SKILL.md".into(), Blob(text.clone().into()))].into());
        let _ = (check::form_of(&skill), check::overlaps(&[&skill, &skill]), check::scan(&skill.files));
        let _ =
            (check::plugins_named(&skill.files), rule_names(&text).count(), lessons::merged(&skill.files, "p", "- a"));
        check::commands_in(&skill.files, &known).is_empty() | skill.frontmatter().is_ok()
    });
}

#[test]
fn any_eval_suite_is_refused_or_read() {
    enact_tools::declare_builtins();
    let suites = shipped("tasks.yaml");
    let tasks = suites.iter().map(|(name, text)| yaml::parse(name, text).unwrap()).collect();
    let commands: Vec<_> = manifests().flat_map(|manifest| manifest.commands).map(|(command, _)| command).collect();
    for_any(
        size(60, 1200),
        prop_oneof![damaged_documents(tasks), damaged(suites.iter().map(|file| &file.1))],
        |text| {
            let _ = evals::Baseline::parse(&text);
            let Ok(mut tasks) = evals::read_suites("web", "web", &[("evals/tasks.yaml".into(), text.into())]) else {
                return false;
            };
            tasks.iter_mut().for_each(|task| drop(task.bind(&commands)));
            true
        },
    );
}

#[test]
fn any_settings_are_read_or_refused_with_their_line() {
    let pages = [include_str!("../../../docs/settings.md"), include_str!("../../../docs/operating.md")];
    let blocks =
        pages.iter().flat_map(|page| page.split("```toml\n").skip(1)).filter_map(|rest| rest.split("```").next());
    for_any(size(2000, 40_000), damaged(blocks), |text| match Config::parse(Path::new("gateway.toml"), &text) {
        Ok(config) => {
            let _ = (
                config.sites().map(|site| site.stored_accounts()).max(),
                config.variables(),
                config.keep_replies_for(),
            );
            config.confirm_within().as_secs() <= 600 || panic!("a confirmation outlives ten minutes")
        }
        Err(error) => {
            assert!(error.message.starts_with("gateway.toml:"), "{error}");
            false
        }
    });
}

#[test]
fn any_frame_is_refused_or_reads_back_as_it_was_written() {
    let begin = Frame::Piece(Piece::Begin { name: Some("a.zip".into()), size: Some(7) }).written().concat();
    let valid = [
        String::from_utf8(begin[4..].into()).unwrap(),
        "dbytes".into(),
        r#"r{"answer":{"ok":true,"meta":{"trace":"a"},"data":[1]}}"#.into(),
    ];
    for_any(size(2000, 40_000), damaged(valid), |text| {
        let Ok(frame) = Frame::read(text.into()) else { return false };
        let written = frame.written().concat();
        assert_eq!(written[..4], (written.len() as u32 - 4).to_be_bytes());
        assert_eq!(Frame::read(written[4..].to_vec().into()).unwrap().written().concat(), written);
        true
    });
}
