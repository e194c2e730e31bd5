//! Every route and every built-in command, with every kind of credential and with none.

use enact_contract::builtins::{self, Served};
use serde_json::{Value, json};

use crate::support::*;

const ANYONE: &str = "*";
const BEARERS: &str = "token read-only short-lived service grant";
const BROWSER: &str = "session";

/// Who gets past the door. Any other method is not served.
const WHO_MAY: &[(&str, &str, &str)] = &[
    ("POST", "/api/v1", BEARERS),
    ("POST", "/api/v1/download", BEARERS),
    ("PUT", "/api/v1/upload", "token short-lived service grant"),
    ("POST", "/api/v1/token", "token read-only service"),
    ("POST", "/api/v1/login", ANYONE),
    ("POST", "/mcp", BEARERS),
    ("POST", "/hooks/{name}/apps", ""),
    ("GET", "/healthz", ANYONE),
    ("GET", "/readyz", ANYONE),
    ("GET", "/metrics", "token read-only short-lived service"),
    ("GET", "/", BROWSER),
    ("GET", "/confirm/{id}", BROWSER),
    ("POST", "/confirm/{id}", BROWSER),
    ("GET", "/dashboard", BROWSER),
    ("GET", "/traces", BROWSER),
    ("GET", "/traces/{id}", BROWSER),
    ("GET", "/catalog", BROWSER),
    ("GET", "/catalog/{name}", BROWSER),
    ("POST", "/catalog/{name}", BROWSER),
    ("GET", "/builder", BROWSER),
    ("POST", "/builder", BROWSER),
    ("POST", "/builder/finish", BROWSER),
    ("GET", "/apps", BROWSER),
    ("GET", "/audit", BROWSER),
    ("GET", "/proposals", BROWSER),
    ("GET", "/proposals/{id}", BROWSER),
    ("POST", "/proposals/{id}", BROWSER),
    ("GET", "/sign-in", ANYONE),
    ("POST", "/sign-in", ANYONE),
    ("GET", "/sign-in/{link}", ANYONE),
    ("POST", "/sign-in/{link}", BROWSER),
    ("GET", "/sign-in/oidc", ANYONE),
    ("GET", "/sign-in/oidc/callback", ""),
    ("POST", "/sign-in/passkey", ANYONE),
    ("POST", "/sign-in/passkey/challenge", ANYONE),
    ("GET", "/assets/page.css", ANYONE),
    ("GET", "/assets/page.js", ANYONE),
    ("GET", "/assets/icon.svg", ANYONE),
    ("GET", "/login", BROWSER),
    ("POST", "/login", BROWSER),
    ("GET", "/account", BROWSER),
    ("POST", "/account/tokens", BROWSER),
    ("POST", "/account/revoke", BROWSER),
    ("POST", "/account/passkeys", BROWSER),
    ("POST", "/account/passkeys/challenge", BROWSER),
    ("POST", "/account/passkeys/remove", BROWSER),
    ("POST", "/account/password", BROWSER),
    ("POST", "/account/chat", BROWSER),
    // These end the credential, so they come last.
    ("DELETE", "/api/v1/token", BEARERS),
    ("POST", "/sign-out", ANYONE),
];

#[test]
fn every_route_lets_in_only_whom_the_table_names() {
    let team =
        Team::start(&format!("{TWO_ENVIRONMENTS}[hooks.release]\nsecret = {{ env = 'PATH' }}\nbindings = []"), echo);
    let root = team.with_plugin(SHOP);
    let (nobody, session) = (Browser::at(&team.url), team.browser("root"));
    let (cookie_name, session_secret) = session.cookie.split_once('=').unwrap();
    team.operate("user add ci --group ops --confirmers ops");
    team.operate("user add gone");
    let [disabled, revoked, swapped] =
        ["gone", "root", "root"].map(|user| team.operate(&format!("token create {user}")));
    team.operate("user disable gone");
    assert_eq!(Browser::send(nobody.request("DELETE", "/api/v1/token").bearer_auth(&revoked)).status, 200);
    let short_lived: Value =
        serde_json::from_str(&Browser::send(nobody.request("POST", "/api/v1/token").bearer_auth(swapped)).text)
            .unwrap();
    let secrets = [
        ("none", String::new()),
        ("wrong", "enact_token_wrong".to_owned()),
        ("disabled", disabled),
        ("revoked", revoked),
        ("token", team.operate("token create root")),
        ("read-only", team.operate("token create root --read-only")),
        ("short-lived", short_lived["token"].as_str().unwrap().to_owned()),
        ("service", team.operate("token create ci")),
        ("grant", root.ok("grant create --command shop --risk high --confirm")["token"].as_str().unwrap().to_owned()),
        ("session", session_secret.to_owned()),
    ];
    let mut served = enact_gateway::server::paths();
    for (method, path, who) in WHO_MAY {
        assert!(enact_gateway::server::paths().contains(path), "{path} is not served");
        served.retain(|served| served != path);
        for (kind, secret) in &secrets {
            // Each secret is offered in every place at once: only its own place may count.
            let target = path
                .replace("{id}", "r_0")
                .replace("{link}", &format!("x{secret}")[usize::from(!secret.is_empty())..])
                .replace("{name}", "release");
            let asker = Browser { cookie: format!("{cookie_name}={secret}"), ..nobody.clone() };
            let page = Browser::send(
                asker.request(method, &format!("{target}?trace=0&name=a")).bearer_auth(secret).body("{}"),
            );
            let is_sent_away =
                page.headers.get("location").is_some_and(|to| to.to_str().unwrap().starts_with("/sign-in"))
                    && *path != "/sign-out";
            let is_let_in = !is_sent_away && !matches!(page.status, 401 | 403 | 405);
            assert_eq!(
                is_let_in,
                *who == ANYONE || who.split(' ').any(|named| named == *kind),
                "{kind} at {method} {path}: {page:?}"
            );
        }
        for other in ["GET", "POST", "PUT", "PATCH", "DELETE"]
            .iter()
            .filter(|other| !WHO_MAY.iter().any(|row| (row.0, row.1) == (**other, *path)))
        {
            assert_eq!(
                Browser::send(nobody.request(other, &path.replace(['{', '}'], ""))).status,
                405,
                "{other} {path}"
            );
        }
    }
    assert_eq!(served, [""; 0], "these are not in the table");
}

#[test]
fn every_built_in_command_is_refused_to_all_whom_the_table_does_not_name() {
    const MEMBERS: &str = "admin maintainer member read-only";
    const WRITERS: &str = "admin maintainer member";
    const MAINTAINERS: &str = "admin maintainer";
    let (all, run) = (&format!("{MEMBERS} grant"), json!({"run": "r_0"}));
    let plugin = json!({"name": "shop"});
    let who_may: &[(&str, Value, &str)] = &[
        ("whoami", json!({}), all),
        ("search", json!({"words": ["item"]}), all),
        ("context", json!({}), all),
        ("skills show", plugin.clone(), all),
        ("run status", run.clone(), all),
        ("run cancel", run.clone(), &format!("{WRITERS} grant")),
        ("run resolve", json!({"run": "r_0", "as": "happened"}), WRITERS),
        ("run list", json!({"all": true}), MEMBERS),
        ("grant create", json!({"command": ["shop"]}), WRITERS),
        ("grant list", json!({}), MEMBERS),
        ("grant revoke", json!({"id": "g_0"}), WRITERS),
        ("app list", json!({}), MEMBERS),
        ("app show", plugin.clone(), MEMBERS),
        ("app find", json!({"id": "1"}), MEMBERS),
        ("app import", json!({"files": ["a.csv"]}), "admin"),
        ("app bind", json!({"key": "a", "id": "1"}), "admin"),
        ("plugin list", json!({}), MEMBERS),
        ("plugin show", plugin.clone(), MEMBERS),
        ("plugin install", json!({"source": "issue"}), ""),
        ("plugin publish", json!({"source": "issue"}), "admin"),
        ("plugin smoke", plugin.clone(), MEMBERS),
        ("plugin promote", plugin.clone(), MAINTAINERS),
        ("plugin rollback", plugin.clone(), MAINTAINERS),
        ("plugin risk", json!({"name": "shop", "set": "high", "from": "medium"}), MAINTAINERS),
        ("plugin remove", plugin.clone(), MAINTAINERS),
        ("system list", json!({}), MEMBERS),
        ("system connect", json!({"name": "shop", "remove": true}), WRITERS),
        ("trace list", json!({}), MEMBERS),
        ("trace show", json!({"id": "0"}), MEMBERS),
        ("note list", json!({}), MEMBERS),
        ("note remove", json!({"id": "n_0"}), WRITERS),
        ("note search", json!({"words": ["a"]}), MEMBERS),
        ("proposal list", json!({}), MEMBERS),
        ("audit list", json!({}), MEMBERS),
        ("audit verify", json!({}), "admin"),
    ];
    let team = Team::start(TWO_ENVIRONMENTS, echo);
    let root = team.with_plugin(SHOP);
    team.operate("user add mia --group platform");
    team.operate("user add bob --group ops");
    let tokens = [
        ("admin", team.operate("token create root")),
        ("maintainer", team.operate("token create mia")),
        ("member", team.operate("token create bob")),
        ("read-only", team.operate("token create bob --read-only")),
        ("grant", root.ok("grant create --command shop --risk high --confirm")["token"].as_str().unwrap().to_owned()),
    ];
    enact_tools::declare_builtins();
    for builtin in builtins::all().iter().filter(|builtin| matches!(builtin.served, Served::Gateway | Served::Admitted))
    {
        let (_, args, who) = who_may
            .iter()
            .find(|row| row.0 == builtin.name)
            .unwrap_or_else(|| panic!("{} is not in the table", builtin.name));
        for (kind, token) in &tokens {
            let call =
                json!({"call": {"trace": "a".repeat(32), "command": builtin.name, "args": args, "dry_run": true}});
            let page = Browser::send(
                Browser::at(&team.url).request("POST", "/api/v1").bearer_auth(token).body(call.to_string()),
            );
            assert_eq!(
                !page.text.contains(r#""code":"forbidden""#),
                who.split(' ').any(|named| named == *kind),
                "{kind} at {}: {}",
                builtin.name,
                page.text
            );
        }
    }
}
