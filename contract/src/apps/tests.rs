use std::sync::Arc;

use super::*;
use crate::call::{Choice, Folder, Remote};

fn import(name: &str, text: &str) -> crate::Result<Import> {
    Import::read(&[(name.to_owned(), text.as_bytes().to_vec())])
}

fn apps(name: &str, text: &str) -> Vec<App> {
    import(name, text).unwrap().apps.into_values().collect()
}

#[test]
fn every_spelling_of_a_remote_is_one_repository() {
    for address in [
        "git@git.example.com:fe/shop.git",
        "git.example.com:fe/shop",
        "ssh://git@Git.Example.com:2222/FE/Shop.git",
        "https://bob:hunter2@git.example.com:8443/fe/shop.git/",
        "http://git.example.com/fe/shop?token=hunter2",
        "git.example.com/fe/shop",
        "git.example.com:3000/fe/shop",
        "https://git.example.com/fe/shop/blob/main/catalog-info.yaml",
    ] {
        assert_eq!(Source::parse(address).unwrap().repo.key(), "git.example.com/fe/shop", "{address}");
    }
    assert_eq!(
        Source::parse("https://github.com/fe/mono/tree/main/apps/shop/").unwrap().to_string(),
        "github.com/fe/mono#apps/shop"
    );
    assert_eq!(Repo::parse("/srv/git/shop.git"), None);
}

#[test]
fn csv_json_and_backstage_give_the_same_app() {
    let json = r#"[{"name":"shop","owner":"frontend","type":"web","repos":["git@git.example.com:fe/shop.git"],"bindings":{"release":812,"job":{"prod":"007"}}}]"#;
    let backstage = "apiVersion: backstage.io/v1alpha1\nkind: Component\nmetadata:\n  name: shop\n  annotations:\n    \
        backstage.io/source-location: url:https://git.example.com/fe/shop/\n    enact/binding.release: '812'\n    enact/binding.job.prod: 007\n\
        spec: { type: web, owner: 'group:default/Frontend' }\n";
    let clean = "name,owner,type,repos,bindings.release,bindings.job.prod\nshop,frontend,web,git@git.example.com:fe/shop.git,812,007\n";
    let saved = "\u{FEFF}Our apps;;\r\n\r\n Name ;OWNER;Type;Repository;Bindings\r\n;;;;\r\nshop;Frontend;Web;git.example.com/fe/shop;\"release=812;job.prod=007\"\r\n";
    for (name, text) in [("catalog-info.yaml", backstage), ("a.csv", clean), ("a.csv", saved)] {
        assert_eq!(apps(name, text), apps("a.json", json), "{text}");
    }
}

#[test]
fn a_doubtful_file_is_refused_with_its_cause() {
    let cause = |text: &str| import("a.csv", text).unwrap_err().to_string();
    assert_eq!(
        cause("name,bindings.release\nshop,1.23457E+15\n"),
        "a.csv:2: the id 1.23457E+15 seems to have been rewritten by a spreadsheet"
    );
    assert_eq!(cause("name,owner\nshop,a\nShop,b\n"), "a.csv:3: app shop: owner is \"b\" here and \"a\" earlier");
    assert_eq!(cause("name,owner\nshop,a,b\n"), "a.csv:2: the row has more cells than there are headings");
    assert_eq!(cause("name,owner\ncart,\"a\npay,b\n"), "a.csv:2: a double quote opens a cell and is never closed");
    assert!(import("a.json", r#"[{"name":"a","bindings":{"r":"1","r":"2"}}]"#).is_err());
    assert_eq!(cause("title,owner\nshop,a\n"), "a.csv has no `name` column");
    for total in ["name,owner\nshop,a\nTotal,1\n,\n", "team;name;repo\na;shop;h.io/fe/shop\n合计：;1;1\n"] {
        assert_eq!(cause(total), "a.csv:3: the last row seems to be a spreadsheet's total, and no app");
    }
    assert_eq!(apps("a.csv", "name,repo\nsum,\ntotal,h.io/fe/total\n").len(), 2);
}

#[test]
fn only_a_changed_owner_or_binding_weakens() {
    let old = &apps("a.csv", "name,owner,bindings\nshop,a,release=1\n")[0];
    let weakens = |row: &str| {
        let newer = &apps("a.csv", &format!("name,owner,type,bindings\n{row}\n"))[0];
        app_changes(Some(old), &old.updated(newer)).iter().any(|change| change.weakens)
    };
    assert!(!weakens("shop,a,web,job=2") && !weakens("shop,,,release.prod=1"));
    assert!(weakens("shop,b,,") && weakens("shop,,,release=2") && weakens("shop,,,release.prod=2"));
}

fn located(remotes: &[&str], within: &str, choice: Option<(&str, &str)>) -> String {
    let known = "name,repos\nshop,h.io/fe/mono#apps/shop\ncart,h.io/fe/mono#apps/shop/cart\nadmin,h.io/fe/mono#apps/admin\nblog,h.io/fe/blog\na,h.io/fe/two\nb,h.io/fe/two\n";
    let remote =
        |path: &&str| Remote { name: "origin".into(), repo: Repo { host: "h.io".into(), path: (*path).into() } };
    let choice = choice.map(|(file, app)| Choice { file: file.into(), app: app.into() });
    let folder =
        Folder { remotes: remotes.iter().map(remote).collect(), within: within.into(), choice, ..Folder::default() };
    locate(&folder, &apps("a.csv", known).into_iter().map(Arc::new).collect::<Vec<_>>())
        .map_or_else(|error| error.to_string(), |found| found.app.name.clone())
}

#[test]
fn the_deepest_folder_of_a_monorepo_decides() {
    assert_eq!(located(&["fe/mono"], "apps/shop/src", None), "shop");
    assert_eq!(located(&["fe/mono"], "apps/shop/cart", None), "cart");
    assert!(located(&["fe/mono"], "apps/shopping", None).starts_with("this folder is outside"));
    assert_eq!(located(&["bob/blog", "FE/Blog"], "", None), "blog");
}

#[test]
fn two_candidates_are_both_listed() {
    let error = located(&["fe/two"], "", None);
    assert!(error.contains("\"a\"") && error.contains("\"b\""), "{error}");
    assert!(located(&["fe/blog", "fe/mono"], "apps/shop", None).contains("more than one app"));
}

#[test]
fn a_context_file_chooses_only_among_the_repositorys_apps() {
    assert_eq!(located(&["fe/two"], "", Some((".enact.toml", "b"))), "b");
    assert_eq!(located(&["fe/mono"], "docs", Some((".enact.toml", "shop"))), "shop");
    assert_eq!(located(&["fe/mono"], "apps/admin", Some((".enact.toml", "shop"))), "admin");
    assert!(located(&["fe/two"], "", Some((".enact.toml", "blog"))).contains("not an app of this repository"));
}
