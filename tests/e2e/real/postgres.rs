use super::{Den, free_port, serve};
use crate::gateway::{SCENARIOS, Transport};
use crate::support::{Running, eventually};

pub struct Postgres {
    server: Running,
    port: u16,
    den: Den,
}

impl Postgres {
    pub fn start() -> Self {
        let (den, port) = (Den::new(), free_port());
        den.run("initdb -D data -U postgres -A trust -E UTF8 --no-sync");
        Postgres { server: Self::serve(&den, port), port, den }
    }

    fn serve(den: &Den, port: u16) -> Running {
        let server = serve(den.command(&format!("postgres -D data -h 127.0.0.1 -p {port} -k '' -F")));
        eventually("PostgreSQL is ready", || {
            den.command(&format!("pg_isready -q -h 127.0.0.1 -p {port}")).status().unwrap().success().then_some(())
        });
        server
    }

    /// Shuts it down for as long as `meanwhile` takes.
    pub fn without<T>(&mut self, meanwhile: impl FnOnce() -> T) -> T {
        self.den.run("pg_ctl -D data -m fast stop");
        let outcome = meanwhile();
        self.server = Self::serve(&self.den, self.port);
        outcome
    }

    /// The address of a new, empty database.
    pub fn database(&self, name: &str) -> String {
        self.den.run(&format!("createdb -h 127.0.0.1 -p {} -U postgres {name}", self.port));
        format!("postgres://postgres@127.0.0.1:{}/{name}", self.port)
    }

    /// A session that stays in its transaction, after these statements.
    pub fn holding(&self, url: &str, text: &str) -> Running {
        let session = serve(self.den.command(&format!("psql {url} -c \"BEGIN; {text}; SELECT pg_sleep(600)\"")));
        let sleepers = "SELECT COUNT(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'";
        eventually("it holds", || (self.query(url, sleepers) == "1").then_some(()));
        session
    }

    /// Its schema and its rows.
    pub fn dump(&self, url: &str) -> String {
        // Each dump is fenced by commands that hold a random key.
        let dump = self.den.run(&format!("pg_dump {url}"));
        dump.lines().filter(|line| !line.contains("restrict ")).collect::<Vec<_>>().join("\n")
    }

    pub fn query(&self, url: &str, text: &str) -> String {
        self.den.run(&format!("psql -At {url} -c \"{text}\""))
    }
}

impl Drop for Postgres {
    /// A kill would leave its backends and its shared memory behind.
    fn drop(&mut self) {
        rustix::process::kill_process(rustix::process::Pid::from_child(&self.server.0), rustix::process::Signal::INT)
            .ok();
        self.server.0.wait().ok();
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_api_holds_on_postgresql() {
    let postgres = Postgres::start();
    for (index, scenario) in SCENARIOS.iter().enumerate() {
        scenario(Some(&postgres.database(&format!("scenario{index}"))), Transport::Http);
    }
}
