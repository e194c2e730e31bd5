//! The `course` plugin, on a stand-in for onedrive-vercel-index.

use serde_json::{Value, json};

use crate::support::*;

/// Two items a page. Files are served by `storage`.
fn drive(storage: String) -> impl Fn(&Request) -> Reply {
    let tree = json!({
        "/": ["Math/", "readme.txt", "讲义 2026/"],
        "/Math": ["week1.pdf", "week2.pdf", "notes.txt", "Week3.pdf", "old/"],
        "/Math/old": ["week0.pdf"],
        "/讲义 2026": ["week #4+.pdf"],
    });
    move |request| {
        let path = request.query("path").unwrap_or("/".into());
        if request.target.starts_with("/api/raw/?") {
            return Reply::status(307).header("location", format!("{storage}/blob?signature=1"));
        }
        let Some(names) = tree[&path].as_array() else {
            return Reply::new(500, "application/json", r#"{"error":"Internal server error."}"#);
        };
        let from = request.query("next").map_or(0, |next| next.parse().unwrap());
        let item = |name: &Value| {
            let name = name.as_str().unwrap();
            let kind = if name.ends_with('/') { "folder" } else { "file" };
            json!({"name": name.trim_end_matches('/'), "size": 5, "id": name, "lastModifiedDateTime": "2026-03-02T09:30:00Z", kind: {"childCount": 1}})
        };
        let mut page = json!({"folder": {"value": names.iter().skip(from).take(2).map(item).collect::<Vec<_>>()}});
        if from + 2 < names.len() {
            page["next"] = (from + 2).to_string().into();
        }
        Reply::json(page)
    }
}

fn paths(output: &Output) -> Vec<String> {
    output.success()["items"].as_array().unwrap().iter().map(|item| item["path"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn course_files_are_listed_searched_within_bounds_and_downloaded() {
    let storage = System::new(|_| Reply::new(200, "application/pdf", "hello"));
    let (home, system) = (Home::new(), System::new(drive(storage.url.clone())));
    home.ok(&format!("system add course --url {}", system.url));
    home.edit_settings(|text| format!("{text}allowed_hosts = [\"{}\"]\n", &storage.url[7..]));
    home.ok("plugin install course");
    assert_eq!(paths(&home.json("course list")), ["/Math", "/readme.txt", "/讲义 2026"]);

    let all =
        ["/Math/week1.pdf", "/Math/week2.pdf", "/Math/Week3.pdf", "/讲义 2026/week #4+.pdf", "/Math/old/week0.pdf"];
    let before = system.lines().len();
    let whole = home.json("course search WEEK");
    assert_eq!(
        (paths(&whole), &whole.envelope()["meta"]["incomplete"]),
        (all.map(str::to_owned).to_vec(), &Value::Null)
    );
    assert_eq!(whole.envelope()["meta"]["pages_scanned"], system.lines().len() - before);

    let first = home.json("course search week --max-pages 4");
    assert_eq!(
        (&first.envelope()["meta"]["pages_scanned"], &first.envelope()["meta"]["incomplete"]),
        (&json!(4), &json!(true))
    );
    assert_eq!([paths(&first), paths(&home.json(&first.next(0)))].concat(), all);

    assert_eq!(home.ok(&format!("course download '{}'", all[3]))["path"], "week #4+.pdf");
    assert_eq!(
        (home.read("week #4+.pdf").as_str(), system.received().pop().unwrap().query("path").unwrap().as_str()),
        ("hello", all[3])
    );
    home.json("course download /Math/../../secret").failure(2, "invalid_argument");
}
