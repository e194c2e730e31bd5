//! Single sign-on and passkeys, in Chromium.

use serde_json::{Value, json};

use super::chromium::Chromium;
use super::{Den, free_port, node_module, serve, try_api};
use crate::support::*;

/// Its development sign-in takes any name. `carol` is in `ops`, `eve` in no group, and `fake` calls itself `root`.
const PROVIDER: &str = r#"
const { default: Provider } = await import(process.argv[2]);
const people = { carol: ["carol", ["ops"]], eve: ["eve", []], fake: ["root", ["ops"]] };
new Provider(`http://127.0.0.1:${process.argv[3]}`, {
  clients: [
    { client_id: "enact", client_secret: "alice", redirect_uris: [process.argv[4]] },
    { client_id: "robot", client_secret: "alice", redirect_uris: [], response_types: [], grant_types: ["client_credentials"] },
  ],
  features: { clientCredentials: { enabled: true } },
  claims: { profile: ["preferred_username"], groups: ["groups"] },
  findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, preferred_username: people[sub][0], groups: people[sub][1] }) }),
}).listen(process.argv[3], "127.0.0.1");
"#;

fn provider(den: &Den, gateway: &str) -> (Running, String) {
    let port = free_port();
    std::fs::write(den.0.path().join("provider.mjs"), PROVIDER).unwrap();
    let server = serve(den.command(&format!(
        "node provider.mjs {} {port} {gateway}/sign-in/oidc/callback",
        node_module("oidc-provider/lib/index.js")
    )));
    let url = format!("http://127.0.0.1:{port}");
    eventually("the provider is ready", || try_api(&url, "", "GET /.well-known/openid-configuration", Value::Null));
    (server, url)
}

fn sign_in_as(browser: &Chromium, subject: &str) {
    browser.press("a[href^='/sign-in/oidc']");
    browser.fill("input[name=login]", subject);
    browser.fill("input[name=password]", "any");
    browser.press("button[type=submit]");
    browser.until("Authorize");
    browser.press("button[type=submit]");
}

#[test]
#[ignore = "needs an OIDC provider and Chromium"]
fn single_sign_on_brings_groups_from_a_claim_and_takes_over_no_account() {
    let (den, team, home) = (Den::new(), Team::start(TWO_ENVIRONMENTS, echo), Home::new());
    team.with_plugin(SHOP);
    let (_provider, issuer) = provider(&den, &team.url);
    let oidc = format!(
        "[oidc]\nissuer = '{issuer}'\nclient_id = 'enact'\nclient_secret = {{ env = 'USER' }}\nallow_groups = ['ops']"
    );
    let auth = format!(
        "auth = {{ kind = 'oauth2', token_url = '{issuer}/token', client_id = 'robot', secret = {{ env = 'USER' }} }}\nread ="
    );
    team.configure(&format!("{}{oidc}", TWO_ENVIRONMENTS.replace("read =", &auth)));

    let browser = Chromium::start(true);
    let begun = home.json(&format!("login --gateway {}", team.url));
    browser.go(begun.envelope()["data"]["url"].as_str().unwrap());
    browser.screenshot("sign-in-oidc");
    sign_in_as(&browser, "carol");
    browser.until("Sign in a terminal");
    browser.screenshot("login");
    browser.press("form.card button");
    home.ok(&begun.next(0));
    assert_eq!(home.ok("whoami")["groups"], json!(["ops"]));
    let asked = home.json("shop drop 1 --env prod");
    browser.go(asked.envelope()["data"]["confirm_url"].as_str().unwrap());
    browser.click("confirm");
    home.ok(&format!("run wait {}", asked.run()));
    // The system is called with a token that the same provider gave for client credentials.
    assert!(team.system.received()[0].header("authorization").unwrap().starts_with("Bearer "));

    for (subject, refusal) in [("eve", "none of the groups"), ("fake", "belongs to another account")] {
        let browser = Chromium::start(false);
        browser.go(&team.url);
        sign_in_as(&browser, subject);
        browser.until(refusal);
    }
    assert_eq!(team.operate("user list"), "carol in [ops]\nroot in [], admin");

    // Once the provider no longer vouches for someone, nothing that they hold here works.
    team.operate("user set carol --password-stdin");
    let by_password = || Browser::at(&team.url).post("/sign-in", &format!("username=carol&password={PASSWORD}"));
    assert_eq!(by_password().status, 303);
    team.configure(&format!("{TWO_ENVIRONMENTS}{}", oidc.replace("['ops']", "['dev']")));
    let browser = Chromium::start(false);
    browser.go(&team.url);
    sign_in_as(&browser, "carol");
    browser.until("none of the groups");
    home.json("whoami").failure(3, "login_required");
    assert!(by_password().text.contains("Use single sign-on"));
}

#[test]
#[ignore = "needs Chromium"]
fn a_passkey_is_added_signs_in_and_confirms_until_it_is_removed() {
    let mut team = Team::start(TWO_ENVIRONMENTS, echo);
    let root = team.with_plugin(SHOP);
    team.url = team.url.replace("127.0.0.1", "localhost");
    team.configure(&format!(
        "public_url = '{}'\n{TWO_ENVIRONMENTS}[notify.slack]\nkind = 'slack'\nurl = 'SYSTEM/chat'",
        team.url
    ));
    root.ok("grant create --command shop --env test --name '<b>Fix the cart</b>' --confirm");
    let browser = Chromium::start(false);
    browser.add_authenticator();
    browser.go(&format!("{}/account", team.url));
    browser.fill("input[name=username]", "root");
    browser.fill("input[name=password]", PASSWORD);
    browser.press("form.card button");
    browser.fill("[data-add-passkey] input", "Laptop");
    browser.press("[data-add-passkey] button");
    browser.until("Laptop");
    browser.fill("form[action='/account/tokens'] input", "Editor");
    browser.press("form[action='/account/tokens'] button");
    browser.until("<b>Fix the cart</b>");
    browser.until("not shown again");
    browser.screenshot("account");
    assert_eq!(
        team.signed_in(browser.eval("document.querySelector('#new-token').innerText").as_str().unwrap()).ok("whoami")["user"],
        "root"
    );

    let use_passkey = |page: &str| {
        browser.press("form[action='/sign-out'] button");
        browser.until("User name");
        browser.go(page);
        browser.fill("input[name=username]", "root");
        browser.press("[data-use-passkey]");
    };
    let asked = root.json("shop drop 1 --env prod");
    use_passkey(asked.envelope()["data"]["confirm_url"].as_str().unwrap());
    browser.until("Nothing is sent until you confirm");
    browser.click("confirm");
    root.ok(&format!("run wait {}", asked.run()));

    browser.go(&format!("{}/account", team.url));
    browser.press("form[action='/account/passkeys/remove'] button");
    browser.until("With one, a touch");
    use_passkey(&team.url);
    browser.until("There is no passkey for that name");
    browser.screenshot("sign-in-passkey");
}
