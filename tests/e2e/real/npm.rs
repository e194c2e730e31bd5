use serde_json::{Value, json};

use super::gitea::Gitea;
use super::{Den, free_port, serve, try_api};
use crate::support::*;

/// A file of a library that `.ci/install` got from npm.
pub fn node_module(path: &str) -> String {
    format!("{}/node/node_modules/{path}", std::env::var("ENACT_TOOLS").expect("source .ci/install"))
}

/// Asks for a high-risk command, confirms it, and returns its result.
#[track_caller]
pub fn confirmed(home: &Home, line: &str) -> Value {
    let run = home.json(line).open_run("awaiting_confirmation");
    home.decide(&run, "confirm");
    home.ok(&format!("run wait {run}"))["result"].clone()
}

#[test]
#[ignore = "needs Verdaccio"]
fn a_package_on_verdaccio_is_published_whole_then_tagged_and_deprecated() {
    let (den, port, mut home) = (Den::new(), free_port(), Home::new());
    let settings = json!({
        "storage": "./storage",
        "listen": format!("127.0.0.1:{port}"),
        "auth": {"htpasswd": {"file": "./htpasswd"}},
        "uplinks": {},
        "packages": {"**": {"access": "$all", "publish": "$authenticated", "unpublish": "$authenticated"}},
        "web": {"enable": false},
        "middlewares": {"audit": {"enabled": false}},
    });
    std::fs::write(den.0.path().join("config.yaml"), settings.to_string()).unwrap();
    let _server = serve(den.command(&format!("node {} -c ./config.yaml", node_module("verdaccio/bin/verdaccio"))));
    let url = format!("http://127.0.0.1:{port}");
    eventually("Verdaccio is ready", || try_api(&url, "", "GET /-/ping", Value::Null));
    let alice = json!({"name": "alice", "password": "test-pass-1"});
    let user = try_api(&url, "", "PUT /-/user/org.couchdb.user:alice", alice).unwrap();
    let held = || try_api(&url, "", "GET /@acme%2fwidgets", Value::Null).unwrap();

    home.git("git init -q widgets; git -C widgets remote add origin git@git.example.com:fe/widgets.git");
    home.cwd = home.path("widgets");
    home.piped(&format!("system add npm --url {url} --secret-stdin"), user["token"].as_str().unwrap()).success();
    home.ok("plugin install npm");
    home.piped("app import - --confirm", "name,repo,bindings.npm\nwidgets,git.example.com/fe/widgets,@acme/widgets\n")
        .success();
    let pack = |version: &str| {
        let package = json!({
            "name": "@acme/widgets", "version": version, "bin": "cli.js",
            "exports": {".": "./cli.js"}, "dependencies": {"@acme/icons": "^2.0.0"},
        });
        home.write("widgets/package/package.json", package.to_string());
        home.write("widgets/package/cli.js", "console.log('widgets')");
        assert_eq!(home.shell(&format!("tar -czf acme-widgets-{version}.tgz package")).exit, 0);
        format!("npm publish acme-widgets-{version}.tgz --package-json-file package/package.json")
    };

    let publish = pack("1.0.0");
    assert_eq!(confirmed(&home, &publish)["tag"], "latest");
    let published = held()["versions"]["1.0.0"].clone();
    assert_eq!(published["dependencies"], json!({"@acme/icons": "^2.0.0"}));
    assert_eq!(published["bin"], json!({"widgets": "cli.js"}));
    assert_eq!(published["exports"], json!({".": "./cli.js"}));
    let tarball = published["dist"]["tarball"].as_str().unwrap().strip_prefix(url.as_str()).unwrap();
    let served = Browser::at(&url).request("GET", tarball).send().unwrap().bytes().unwrap();
    assert_eq!(served.to_vec(), std::fs::read(home.path("widgets/acme-widgets-1.0.0.tgz")).unwrap());
    home.json(&publish).failure(4, "conflict");
    home.json(&pack("1.1.0-beta.1")).failure(2, "invalid_argument");
    home.json(&pack("0.9.0")).failure(2, "invalid_argument");

    confirmed(&home, &pack("1.1.0"));
    home.ok("npm tag 1.1.0 next --confirm");
    assert_eq!(confirmed(&home, "npm tag 1.0.0 latest")["was"], "1.1.0");
    home.ok("npm deprecate 1.1.0 --message 'Use 1.0.0.' --confirm --wait");
    let package = held();
    assert_eq!(package["dist-tags"], json!({"latest": "1.0.0", "next": "1.1.0"}));
    assert_eq!(package["versions"]["1.1.0"]["deprecated"], "Use 1.0.0.");
    assert_eq!(package["versions"]["1.0.0"], published);
    assert_eq!(home.ok("npm versions")["items"][0]["tags"], json!(["next"]));
}

#[test]
#[ignore = "needs Gitea"]
fn a_package_on_gitea_is_published_and_tagged_but_never_said_to_be_deprecated() {
    let (gitea, home) = (Gitea::start(), Home::new());
    let registry = format!("{}/api/packages/alice/npm", gitea.url);
    home.piped(&format!("system add npm --url {registry} --secret-stdin"), &gitea.alice).success();
    home.ok("plugin install npm");
    home.piped("app import - --confirm", "name,bindings.npm\nwidgets,@acme/widgets\n").success();
    for version in ["1.9.0", "1.10.0"] {
        home.write("package/package.json", json!({"name": "@acme/widgets", "version": version}).to_string());
        let tarball = format!("acme-widgets-{version}.tgz");
        assert_eq!(home.shell(&format!("tar -czf {tarball} package")).exit, 0);
        confirmed(&home, &format!("npm publish {tarball} --package-json-file package/package.json --app widgets"));
    }

    let refused = home.json("npm deprecate 1.10.0 --message 'Use 1.9.0.' --app widgets --confirm --wait");
    refused.failure(1, "system_error");
    assert!(refused.message().contains("cannot deprecate"), "{refused:?}");
    assert_eq!(refused.envelope()["error"]["sent"], false);

    confirmed(&home, "npm tag 1.9.0 latest --app widgets");
    assert_eq!(
        home.ok("npm versions --app widgets --jq '[.items[] | [.version, .tags, .deprecated]]'"),
        json!([["1.10.0", [], null], ["1.9.0", ["latest"], null]])
    );
}
