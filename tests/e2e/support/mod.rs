mod browser;
mod home;
mod system;
mod team;

use std::process::Child;
use std::time::{Duration, Instant};

pub use self::browser::Browser;
pub use self::home::{ENACT, ENACTD, Home, Output};
pub use self::system::{Reply, Request, System};
pub use self::team::{PASSWORD, TWO_ENVIRONMENTS, Team};

/// A plugin for the system `shop`, with a command of each risk.
pub const SHOP: &str = r#"
  get:
    summary: Read an item
    args: { id: { type: string, positional: true, required: true } }
    request: GET /items/{id}
  add:
    summary: Add an item
    args:
      title: { type: string, required: true, description: Its title }
      pull_id: { type: integer }
      tags: { type: array, items: { type: string } }
      draft: { type: boolean }
      limit: { type: integer }
      password: { type: string, secret: true }
    request: POST /items
  drop:
    summary: Drop an item
    args: { id: { type: string, positional: true, required: true }, note: { type: string } }
    request: DELETE /items/{id}
"#;

/// A home with `commands` installed as the plugin `shop`, on a system that answers with `answer`.
pub fn shop(commands: &str, answer: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> (Home, System) {
    let (home, system) = (Home::new(), System::new(answer));
    home.ok(&format!("system add shop --url {}", system.url));
    home.install("shop", commands).success();
    (home, system)
}

pub fn echo(request: &Request) -> Reply {
    Reply::json(serde_json::json!({"got": request.line()}))
}

/// Waits for something that another process brings about.
#[track_caller]
pub fn eventually<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(started.elapsed() < Duration::from_secs(90), "never happened: {what}");
        std::thread::sleep(Duration::from_millis(20).max(started.elapsed() / 20));
    }
}

/// A folder of third-party samples, which are kept beside the repository. None, with a word, if it is not there.
pub fn samples(folder: &str) -> Option<std::path::PathBuf> {
    let path = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/samples").join(folder);
    if !path.exists() {
        // The test harness would hide what a macro prints.
        std::io::Write::write_all(
            &mut std::io::stderr(),
            format!("skipped: no samples at {}\n", path.display()).as_bytes(),
        )
        .unwrap();
    }
    path.exists().then_some(path)
}

/// A process that ends with the test.
pub struct Running(pub Child);

impl Drop for Running {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).ok();
    }
}
