use serde_json::{Value, json};

use super::npm::{confirmed, node_module};
use super::{Den, free_port, serve, try_api};
use crate::support::*;

const TOKEN: &str = "*:*.test-admin";

#[test]
#[ignore = "needs Unleash and PostgreSQL"]
fn an_experiment_on_unleash_reaches_only_the_share_that_was_asked_for() {
    let (den, database_port, port, mut home) = (Den::new(), free_port(), free_port(), Home::new());
    den.run("initdb -D data -U postgres -A trust -E UTF8 --no-sync");
    let mut database = serve(den.command(&format!("postgres -D data -h 127.0.0.1 -p {database_port} -k '' -F")));
    eventually("PostgreSQL is ready", || {
        den.command(&format!("pg_isready -q -h 127.0.0.1 -p {database_port}")).status().unwrap().success().then_some(())
    });
    let mut unleash = den.command(&format!("node {}", node_module("unleash-server/dist/server.js")));
    unleash
        .envs([("HTTP_HOST", "127.0.0.1"), ("CHECK_VERSION", "false"), ("SEND_TELEMETRY", "false")])
        .envs([("DATABASE_SSL", "false"), ("INIT_ADMIN_API_TOKENS", TOKEN)])
        .env("HTTP_PORT", port.to_string())
        .env("DATABASE_URL", format!("postgres://postgres@127.0.0.1:{database_port}/postgres"));
    let server = serve(unleash);
    let url = format!("http://127.0.0.1:{port}/api/admin");
    let flags = format!("{url}/projects/default/features");
    eventually("Unleash is ready", || try_api(&url, TOKEN, "GET /projects/default/features", Value::Null));
    let held = |environment: &str| {
        try_api(&flags, TOKEN, &format!("GET /checkout/environments/{environment}"), Value::Null).unwrap()
    };

    home.git("git init -q shop; git -C shop remote add origin git@git.example.com:fe/shop.git");
    home.cwd = home.path("shop");
    home.piped(&format!("system add unleash --url {url} --secret-stdin"), TOKEN).success();
    home.ok("plugin install ab");
    home.piped("app import - --confirm", "name,repo,bindings.unleash\nshop,git.example.com/fe/shop,default\n")
        .success();

    home.ok("ab create checkout --description 'Does one page sell more?' --confirm");
    home.json("ab on checkout --environment development --confirm").failure(2, "invalid_argument");
    home.ok("ab on checkout --percent 30 --environment development --confirm --wait");
    assert_eq!(held("development")["strategies"][0]["parameters"]["rollout"], "30");
    assert_eq!(held("production")["enabled"], false);

    confirmed(&home, "ab variants checkout control=80 one-page=20 --environment production");
    confirmed(&home, "ab on checkout --percent 10 --environment production");
    assert_eq!(confirmed(&home, "ab rollout checkout --percent 50 --environment production")["was"]["percent"], 10);
    let production = held("production");
    assert_eq!(production["enabled"], true);
    assert_eq!(production["strategies"].as_array().unwrap().len(), 1);
    assert_eq!(production["strategies"][0]["parameters"]["rollout"], "50");
    assert_eq!(home.ok("ab show checkout")["environments"][1]["variants"], json!({"control": 80, "one-page": 20}));
    home.ok("ab off checkout --environment production --confirm");

    // A strategy for everyone arrives while the switch awaits its confirmation.
    let run = home.json("ab on checkout --percent 5 --environment production").open_run("awaiting_confirmation");
    try_api(&flags, TOKEN, "POST /checkout/environments/production/strategies", json!({"name": "default"})).unwrap();
    home.decide(&run, "confirm");
    home.json(&format!("run wait {run}")).failure(1, "expired");
    assert_eq!(held("production")["enabled"], false);

    assert_eq!(home.ok("ab list --stale")["items"], json!([]));
    den.run(&format!(
        "psql -h 127.0.0.1 -p {database_port} -U postgres -c \"update features set created_at = now() - interval '1212 hours'\""
    ));
    assert_eq!(home.ok("ab list --stale")["items"][0]["age_days"], 50);

    drop(server);
    rustix::process::kill_process(rustix::process::Pid::from_child(&database.0), rustix::process::Signal::INT).unwrap();
    database.0.wait().unwrap();
}
