//! A team's gateway, run by its operator with the real `enact-gateway`.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use super::{Browser, Home, Output, Reply, Request, Running, System};

pub const PASSWORD: &str = "test-pass-1";
const QUOTA: &str = "[quota]\nlow = 10000\nmedium = 10000\nhigh = 10000\n";
/// Everyone reads, `dev` writes to test, `ops` writes to both, and `platform` maintains.
pub const TWO_ENVIRONMENTS: &str = r#"
[systems.shop]
read = ["*"]
write = ["ops"]
maintainers = ["platform"]
envs.test = { url = "SYSTEM/test", production = false, write = ["dev", "ops"] }
envs.prod = { url = "SYSTEM/prod" }
"#;

pub struct Team {
    pub url: String,
    pub system: System,
    pub server: Option<Running>,
    /// The operator's machine. The gateway's folder is `data`.
    pub site: Home,
}

impl Team {
    /// `SYSTEM` in the settings stands for the address of a system that answers with `answer`.
    pub fn start(settings: &str, answer: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        Self::start_at(Home::new(), settings, answer)
    }

    pub fn start_at(site: Home, settings: &str, answer: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        let mut team = Team { url: String::new(), system: System::new(answer), server: None, site };
        team.configure(settings);
        let (server, url) = team.serve("data", 0);
        (team.server, team.url) = (Some(server), url);
        team
    }

    pub fn configure(&self, settings: &str) {
        let quota = if settings.contains("[quota]") { "" } else { QUOTA };
        self.site.write("data/next.toml", format!("{}\n{quota}", settings.replace("SYSTEM", &self.system.url)));
        std::fs::rename(self.site.path("data/next.toml"), self.site.path("data/gateway.toml")).unwrap();
    }

    /// A replica, and its address.
    pub fn serve(&self, folder: &str, port: u16) -> (Running, String) {
        let log = std::fs::File::options().append(true).create(true).open(self.site.path("log")).unwrap();
        let mut command = self.site.program("enact-gateway");
        let mut server = command
            .args(["serve", "--data", folder, "--listen", &format!("127.0.0.1:{port}")])
            .stderr(log)
            .spawn()
            .unwrap();
        let line = BufReader::new(server.stdout.take().unwrap()).lines().next();
        let line = line.unwrap_or_else(|| panic!("it did not start: {}", self.site.read("log"))).unwrap();
        (Running(server), line.strip_prefix("listening on ").unwrap().to_owned())
    }

    pub fn port(&self) -> u16 {
        url::Url::parse(&self.url).unwrap().port().unwrap()
    }

    pub fn try_operate(&self, line: &str) -> Output {
        let data = if line.contains("--data") { "" } else { " --data data" };
        let mut command = self.site.program("enact-gateway");
        let mut child =
            command.args(shlex::split(&format!("{line}{data}")).unwrap()).stdin(Stdio::piped()).spawn().unwrap();
        writeln!(child.stdin.take().unwrap(), "{PASSWORD}").ok();
        Output::of(child)
    }

    /// What `enact-gateway` prints for these words.
    #[track_caller]
    pub fn operate(&self, line: &str) -> String {
        let output = self.try_operate(line);
        assert_eq!(output.exit, 0, "{line}: {output:?}");
        output.stdout.trim().to_owned()
    }

    /// A new user with a password, signed in on a machine of their own.
    pub fn member(&self, user: &str, rights: &str) -> Home {
        self.operate(&format!("user add {user} --password-stdin {rights}"));
        self.signed_in(&self.operate(&format!("token create {user}")))
    }

    pub fn signed_in(&self, token: &str) -> Home {
        let home = Home::new();
        home.piped(&format!("login --gateway {} --token-stdin", self.url), token).success();
        home
    }

    /// A machine in remote mode, with no home folder.
    pub fn sandbox(&self, token: &str) -> Home {
        let mut home = Home::new();
        let file = home.write("token", format!("{token}\n"));
        for (name, value) in [
            ("ENACT_MODE", "remote"),
            ("ENACT_GATEWAY", &self.url),
            ("ENACT_TOKEN_FILE", file.to_str().unwrap()),
            ("ENACT_HOME", ""),
            ("HOME", "/nonexistent"),
        ] {
            home.set(name, value);
        }
        home
    }

    pub fn browser(&self, user: &str) -> Browser {
        Browser::at(&self.url).submit_sign_in("/sign-in", &format!("username={user}&password={PASSWORD}"))
    }

    /// The status of the click.
    pub fn confirm(&self, user: &str, run: &str) -> u16 {
        self.browser(user).post(&format!("/confirm/{run}"), "decision=confirm").status
    }

    /// Runs a high-risk command as `user`, confirms it, and gives how it ended.
    #[track_caller]
    pub fn confirmed(&self, home: &Home, user: &str, line: &str) -> Output {
        let run = home.json(line).open_run("awaiting_confirmation");
        assert_eq!(self.confirm(user, &run), 303);
        home.json(&format!("run wait {run}"))
    }

    /// Publishes and promotes `commands` as the plugin `shop`, and gives the machine of the admin `root`.
    pub fn with_plugin(&self, commands: &str) -> Home {
        let root = self.member("root", "--admin");
        root.publish("1.0.0", commands).success();
        self.confirmed(&root, "root", "plugin promote shop").success();
        root
    }
}
