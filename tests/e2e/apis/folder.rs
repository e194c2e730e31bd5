use super::Api;
use crate::support::*;

const ISSUE: &str = "GET /repos/{owner}/{repo}/issues/{number}";

fn api() -> Api {
    let api = Api::new(
        "paths:\n  /repos/{owner}/{repo}/issues/{number}: { get: {} }\n  /projects/{project}/boards: { get: {} }",
        echo,
    );
    let apps = "name,repo\nhere,https://127.0.0.1/fe/here\naway,https://git.example.com/fe/away\n";
    api.home.write("apps.csv", apps);
    api.home.ok("app import apps.csv --confirm");
    api
}

#[test]
fn the_app_fills_a_repository_only_if_it_is_on_the_systems_host() {
    let api = api();
    assert_eq!(api.sends(ISSUE, "12 --app here").target, "/repos/fe/here/issues/12");
    assert_eq!(api.sends(ISSUE, "be other 12").target, "/repos/be/other/issues/12");
    for rest in ["12 --app away", "12"] {
        assert!(api.call(ISSUE, rest).message().contains("--owner"), "{rest}");
    }
    assert_eq!(api.system.count(), 2);
}

#[test]
fn the_apps_binding_fills_a_project() {
    let api = api();
    api.home.ok("app bind shop WEB --app here --confirm");
    assert_eq!(api.sends("GET /projects/{project}/boards", "--app here").target, "/projects/WEB/boards");
    assert_eq!(api.sends("GET /projects/{project}/boards", "OPS").target, "/projects/OPS/boards");
}

#[test]
#[ignore = "needs git"]
fn a_clone_fills_its_repository_with_no_app() {
    let api = api();
    api.home.git("git init -q . && git remote add origin git@127.0.0.1:fe/loose.git");
    assert_eq!(api.sends(ISSUE, "12").target, "/repos/fe/loose/issues/12");
    assert_eq!(api.sends(ISSUE, "12 --repo other").target, "/repos/fe/other/issues/12");
    // Neither another app nor another owner gets this folder's repository.
    for rest in ["12 --app away", "be 12", "12 --owner be"] {
        assert_ne!(api.call(ISSUE, rest).exit, 0, "{rest}");
    }
    api.home.git("git remote set-url origin git@other.example.com:fe/loose.git");
    assert_ne!(api.call(ISSUE, "12").exit, 0);
}
