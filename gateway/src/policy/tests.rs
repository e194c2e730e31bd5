use std::path::Path;
use std::sync::Arc;

use enact_contract::apps::App;

use super::Owed::{Flag, Nothing, Page};
use super::*;

const SETTINGS: &str = r#"
[systems.shop]
maintainers = ["platform"]
read = ["*"]
envs.test = { url = "https://test.example.com", production = false, write = ["web", "ops"] }
envs.prod = { url = "https://example.com", write = ["web", "ops"], owners_only = true }
"#;

fn config() -> Config {
    Config::parse(Path::new("gateway.toml"), SETTINGS).unwrap()
}

fn member(group: &str) -> Caller {
    Caller { user: format!("{group}-user"), groups: vec![group.into()], ..Caller::default() }
}

fn admin() -> Caller {
    Caller { admin: true, ..member("none") }
}

fn holding(kind: TokenKind, terms: Terms) -> Caller {
    let (hash, id, user) = Default::default();
    let token = Token { hash, id, kind, user, created_at: 0, expires_at: 0, parent: None, calls: 0, terms };
    Caller { token: Some(token), ..member("web") }
}

fn read_only() -> Caller {
    holding(TokenKind::Token, Terms { read_only: true, ..Terms::default() })
}

/// A grant for the whole plugin at medium risk, with these changes.
fn granted(change: impl FnOnce(&mut Grant)) -> Caller {
    let mut grant = Grant { commands: vec!["shop".into()], risk: Risk::Medium, calls: 1, ..Grant::default() };
    change(&mut grant);
    holding(TokenKind::Grant, Terms { grant: Some(grant), ..Terms::default() })
}

fn usage(risk: Risk) -> Usage {
    let effect = if risk == Risk::Low { Effect::Read } else { Effect::Write };
    Usage { name: "shop go".into(), effect, risk, ..Usage::default() }
}

/// `expected` is what is still owed, or a part of the refusal.
#[track_caller]
fn assert_decided(caller: &Caller, action: Action, expected: Result<Owed, &str>) {
    match (authorize(caller, action), expected) {
        (Ok(permit), Ok(owed)) => assert_eq!(permit.owed(), owed, "{caller:?}"),
        (Err(refusal), Err(part)) => {
            assert!(refusal.code == Code::Forbidden && refusal.message.contains(part), "{refusal}")
        }
        (decided, _) => panic!("expected {expected:?} and got {decided:?}, for {caller:?}"),
    }
}

#[test]
fn a_command_is_decided_by_its_systems_and_then_by_the_grant() {
    let app = Arc::new(App { name: "till".into(), owner: Some("Web".into()), ..App::default() });
    let own = Subject { app: Some(app), is_tied: true, strays: None };
    let untied = Subject { is_tied: false, ..own.clone() };
    let stray = Subject { strays: Some("job".into()), ..own.clone() };
    let for_app = || granted(|grant| grant.app = Some("till".into()));
    let table = [
        (member("sales"), Risk::Low, "prod", &own, Ok(Nothing)),
        (member("sales"), Risk::Medium, "test", &own, Err("may not write shop in test")),
        (member("ops"), Risk::Medium, "test", &own, Ok(Flag)),
        (member("ops"), Risk::Medium, "prod", &own, Err("belongs to Web")),
        (member("web"), Risk::High, "prod", &own, Ok(Page)),
        (member("web"), Risk::High, "prod", &untied, Err("for no known app")),
        (member("web"), Risk::High, "prod", &stray, Err("--job is not that of")),
        (admin(), Risk::High, "prod", &untied, Ok(Page)),
        (read_only(), Risk::Low, "test", &own, Ok(Nothing)),
        (read_only(), Risk::Medium, "test", &own, Err("read-only")),
        (granted(|_| {}), Risk::Medium, "prod", &own, Ok(Flag)),
        (granted(|_| {}), Risk::High, "test", &own, Err("medium risk at most")),
        (granted(|grant| grant.commands = vec!["shop g".into()]), Risk::Low, "test", &own, Err("does not cover")),
        (granted(|grant| grant.env = Some("test".into())), Risk::Low, "prod", &own, Err("environment test")),
        (granted(|grant| grant.env = Some("prod".into())), Risk::Medium, "prod", &own, Err("writes to production")),
        (for_app(), Risk::Medium, "test", &own, Ok(Flag)),
        (for_app(), Risk::Low, "test", &stray, Err("cannot be another's")),
        (for_app(), Risk::Medium, "test", &untied, Err("must name it in full")),
    ];
    for (caller, risk, env, subject, expected) in table {
        let (usage, site) = (usage(risk), config().sites().find(|site| site.env == env).unwrap());
        let facts = CommandFacts { usage: &usage, risk, env: Some(env), steps: vec![(usage.effect, &site)], subject };
        assert_decided(&caller, Action::Command(facts), expected);
    }
}

#[test]
fn a_script_is_held_to_the_token_and_the_grant() {
    let table = [
        (member("sales"), Ok(Flag)),
        (read_only(), Err("read-only")),
        (granted(|grant| grant.risk = Risk::Low), Err("low risk at most")),
        (granted(|grant| grant.env = Some("test".into())), Err("environment test")),
    ];
    for (caller, expected) in table {
        assert_decided(&caller, Action::Script { usage: &usage(Risk::Medium), env: Some("prod") }, expected);
    }
}

#[test]
fn a_builtin_is_decided_by_its_declaration() {
    let table = [
        (granted(|_| {}), "whoami", Ok(Nothing)),
        (granted(|_| {}), "app list", Err("cannot run")),
        (read_only(), "app list", Ok(Nothing)),
        (read_only(), "grant create", Err("read-only")),
        (member("web"), "app bind", Err("only an admin")),
        (admin(), "app bind", Ok(Flag)),
    ];
    for (caller, name, expected) in table {
        assert_decided(
            &caller,
            Action::Builtin(crate::BUILTINS.iter().find(|builtin| builtin.name == name).unwrap()),
            expected,
        );
    }
}

#[test]
fn a_run_is_decided_by_its_own_user_or_by_its_accounts_group() {
    let account = Person { user: "web-user".into(), confirmers: Some("ops".into()), ..Person::default() };
    for (caller, expected) in [(member("web"), Ok(Nothing)), (member("ops"), Ok(Nothing)), (admin(), Err("not yours"))]
    {
        assert_decided(&caller, Action::Decide { asker: &account }, expected);
    }
}

#[test]
fn secrets_files_and_plugins_have_rules_of_their_own() {
    let config = &config();
    assert_decided(&member("sales"), Action::Reveal, Ok(Page));
    assert_decided(&granted(|_| {}), Action::Reveal, Err("revealing a secret is high"));
    assert_decided(&member("web"), Action::Upload(config), Ok(Nothing));
    assert_decided(&member("sales"), Action::Upload(config), Err("may write to no system"));
    assert_decided(&granted(|grant| grant.calls = 0), Action::Upload(config), Err("no further write"));
    for (systems, expected) in [("shop", Ok(Nothing)), ("pay shop", Err("pay and shop")), ("", Err("whole gateway"))] {
        let systems = &systems.split_whitespace().map(str::to_owned).collect();
        assert_decided(&member("platform"), Action::Maintain { plugin: "shop", systems, config }, expected);
    }
}
