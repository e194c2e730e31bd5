use serde_json::{Value, json};

use super::{Den, free_port, serve, try_api};
use crate::support::{Home, Running, eventually};

/// With the users alice and bob, and alice's private repository `shop`.
pub struct Gitea {
    _server: Running,
    _den: Den,
    pub url: String,
    pub alice: String,
    pub bob: String,
}

impl Gitea {
    pub fn start() -> Self {
        let (den, port) = (Den::new(), free_port());
        let settings = format!(
            "[server]\nHTTP_ADDR = 127.0.0.1\nHTTP_PORT = {port}\nROOT_URL = http://127.0.0.1:{port}/\nDISABLE_SSH = true\nOFFLINE_MODE = true\n\
             [database]\nDB_TYPE = sqlite3\nSQLITE_JOURNAL_MODE = WAL\n[security]\nINSTALL_LOCK = true\n[cron.update_checker]\nENABLED = false\n"
        );
        den.run(&format!("sh -c 'echo \"$0\" > app.ini' '{settings}'"));
        let gitea = format!("gitea -w {0} -c {0}/app.ini", den.0.path().display());
        den.run(&format!("{gitea} migrate"));
        let [alice, bob] = ["alice", "bob"].map(|user| {
            den.run(&format!("{gitea} admin user create --username {user} --password test-pass-1 --email {user}@example.com --must-change-password=false"));
            den.run(&format!("{gitea} admin user generate-access-token -u {user} --scopes all --raw"))
        });
        let gitea = Gitea {
            _server: serve(den.command(&format!("{gitea} web"))),
            _den: den,
            url: format!("http://127.0.0.1:{port}"),
            alice,
            bob,
        };
        eventually("Gitea is ready", || try_api(&gitea.url, "", "GET /api/healthz", Value::Null));
        try_api(
            &gitea.url,
            &gitea.alice,
            "POST /api/v1/user/repos",
            json!({"name": "shop", "auto_init": true, "private": true, "default_branch": "main"}),
        )
        .unwrap();
        gitea.api(&gitea.alice, "PUT /collaborators/bob", json!({"permission": "write"}));
        gitea
    }

    /// A request below the repository.
    pub fn try_api(&self, token: &str, request: &str, body: Value) -> Option<Value> {
        try_api(&format!("{}/api/v1/repos/alice/shop", self.url), token, request, body)
    }

    #[track_caller]
    pub fn api(&self, token: &str, request: &str, body: Value) -> Value {
        self.try_api(token, request, body).unwrap_or_else(|| panic!("Gitea refused {request}"))
    }

    pub fn get(&self, path: &str) -> Value {
        self.api(&self.alice, &format!("GET {path}"), Value::Null)
    }

    /// Alice, inside a clone whose remote holds her password.
    pub fn user(&self) -> Home {
        let mut home = Home::new();
        home.git(&format!("git clone -q {}/alice/shop.git", self.url.replace("://", "://alice:test-pass-1@")));
        home.cwd = home.path("shop");
        home
    }

    pub fn add_to(&self, home: &Home, flags: &str) {
        home.piped(
            &format!("system add gitea --url {}/api/v1 --auth bearer --secret-stdin {flags}", self.url),
            &self.alice,
        )
        .success();
    }
}
