//! One user, one system, and Enact between them in each of its shapes.

use std::sync::Mutex;

use serde_json::Value;

use crate::real::postgres::Postgres;
use crate::support::*;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    Standalone,
    Team,
    /// Two, on PostgreSQL.
    Replicas,
}

pub struct Rig {
    pub shape: Shape,
    /// The user's machines: one for each gateway, or the standalone one.
    pub homes: Vec<Home>,
    pub gateways: Vec<Gateway>,
    pub browser: Browser,
    back: Back,
    _postgres: Option<Postgres>,
}

pub struct Gateway {
    pub process: Mutex<Option<Running>>,
    port: u16,
}

pub struct Footprint {
    pub name: &'static str,
    pub pid: i32,
    /// Resident memory.
    pub kib: usize,
    pub descriptors: usize,
}

impl Footprint {
    /// Linux alone tells.
    fn of(name: &'static str, pid: i32) -> Option<Self> {
        let status = std::fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
        let kib = status.split_once("VmRSS:")?.1.split_whitespace().next()?.parse().ok()?;
        Some(Footprint { name, pid, kib, descriptors: std::fs::read_dir(format!("/proc/{pid}/fd")).ok()?.count() })
    }
}

impl std::fmt::Debug for Footprint {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{} {}: {} MiB, {} descriptors", self.name, self.pid, self.kib >> 10, self.descriptors)
    }
}

enum Back {
    Alone(System),
    Team(Box<Team>),
}

/// Below the ports that the kernel and standalone pages pick, so that it stays free while its gateway is down.
fn lasting_port() -> u16 {
    let ports = std::iter::repeat_with(|| 10_000 + u16::from_le_bytes(enact_gateway::random()) % 10_000);
    ports.take(100).find(|port| std::net::TcpListener::bind(("127.0.0.1", *port)).is_ok()).unwrap()
}

impl Rig {
    /// `keys` are further settings of the system `shop`, whose plugin has `commands`.
    pub fn start(
        shape: Shape,
        commands: &str,
        keys: &str,
        answer: impl Fn(&Request) -> Reply + Send + Sync + 'static,
    ) -> Self {
        let settings = format!("[systems.shop]\nurl = 'SYSTEM'\nproduction = false\n{keys}\n");
        if shape == Shape::Standalone {
            let (home, system) = (Home::new(), System::new(answer));
            home.edit_settings(|quota| quota + &settings.replace("SYSTEM", &system.url));
            home.install("shop", commands).success();
            home.ok("console");
            let browser = Browser::signed_in(&eventually("a browser opens", || home.opened().pop()));
            return Rig {
                shape,
                homes: vec![home],
                gateways: Vec::new(),
                browser,
                back: Back::Alone(system),
                _postgres: None,
            };
        }
        let postgres = (shape == Shape::Replicas).then(Postgres::start);
        let database = postgres.as_ref().map(|postgres| format!("database = '{}'\n", postgres.database("enact")));
        let mut team = Team::start(&(database.unwrap_or_default() + &settings), answer);
        team.with_plugin(commands);
        let (browser, token) = (team.browser("root"), team.operate("token create root"));
        team.server = None;
        let (mut homes, mut gateways) = (Vec::new(), Vec::new());
        for index in 0..=usize::from(postgres.is_some()) {
            assert_eq!(team.site.shell("mkdir -p second; cp data/gateway.toml data/key second").exit, 0);
            let port = lasting_port();
            let (process, url) = team.serve(["data", "second"][index], port);
            team.url = url;
            homes.push(team.signed_in(&token));
            gateways.push(Gateway { process: Mutex::new(Some(process)), port });
        }
        Rig { shape, homes, gateways, browser, back: Back::Team(Box::new(team)), _postgres: postgres }
    }

    pub fn system(&self) -> &System {
        match &self.back {
            Back::Alone(system) => system,
            Back::Team(team) => &team.system,
        }
    }

    /// With SIGKILL. False if there is no such gateway.
    pub fn kill_gateway(&self, index: usize) -> bool {
        self.gateways.get(index).and_then(|gateway| gateway.process.lock().unwrap().take()).is_some()
    }

    pub fn restart_gateway(&self, index: usize) {
        let (Back::Team(team), gateway) = (&self.back, &self.gateways[index]) else { unreachable!() };
        *gateway.process.lock().unwrap() = Some(team.serve(["data", "second"][index], gateway.port).0);
    }

    /// Whether the page took the decision.
    pub fn click(&self, confirm_url: &str, decision: &str) -> bool {
        let browser = Browser { cookie: self.browser.cookie.clone(), ..Browser::at(confirm_url) };
        let path = &confirm_url[browser.origin.len()..];
        let page = browser.form(path, &format!("decision={decision}")).header("origin", &browser.origin).send();
        page.is_ok_and(|page| page.status() == 303 && page.headers()["location"] == path)
    }

    /// Every item of a list.
    #[track_caller]
    pub fn all(&self, line: &str) -> Vec<Value> {
        let (mut items, mut cursor) = (Vec::new(), String::new());
        loop {
            let page = self.homes[0].json(&format!("{line} --limit 1000 {cursor}"));
            items.append(page.success()["items"].as_array_mut().unwrap());
            match page.envelope()["meta"]["cursor"].as_str() {
                Some(next) => cursor = format!("--cursor={next}"),
                None => return items,
            }
        }
    }

    /// Of each daemon and gateway, found without a call, which a crowded daemon might not take.
    pub fn footprints(&self) -> Vec<Footprint> {
        let gateway = |gateway: &Gateway| gateway.process.lock().unwrap().as_ref().unwrap().0.id() as i32;
        let daemons = self.homes.iter().filter_map(|home| {
            let log = home.read("enact/daemon.log");
            Some(("daemon", log.rsplit_once("started, as process ")?.1.lines().next()?.parse().ok()?))
        });
        let all = daemons.chain(self.gateways.iter().map(|found| ("gateway", gateway(found))));
        all.filter_map(|(name, pid)| Footprint::of(name, pid)).collect()
    }

    /// Written past the harness, which would hide it.
    pub fn report(&self, figures: impl std::fmt::Display) {
        if super::size(false, true) {
            let line = format!("{:?}: {figures}\n", self.shape);
            std::io::Write::write_all(&mut std::io::stderr(), line.as_bytes()).unwrap();
        }
    }
}
