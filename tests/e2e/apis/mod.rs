//! Imported APIs: what arrives at the system, and what the caller is told.

mod credentials;
mod folder;
mod lists;
mod replies;
mod requests;
mod risks;

use serde_json::Value;

use crate::support::*;

pub struct Api {
    home: Home,
    system: System,
    report: Value,
}

impl Api {
    /// `description` is OpenAPI 3.1 as YAML, without its version and title.
    fn new(description: &str, answer: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        let (home, system) = (Home::new(), System::new(answer));
        home.write("api.yaml", format!("openapi: 3.1.0\ninfo: {{ title: Shop, version: '1' }}\n{description}"));
        let report = home.ok("plugin import api.yaml --name shop");
        home.ok(&format!("system add shop --url {} --auth none", system.url));
        home.ok("plugin install ./shop");
        Api { home, system, report }
    }

    fn described(&self, request: &str) -> Value {
        let commands = self.home.ok("describe shop --full")["commands"].as_array().unwrap().clone();
        commands.into_iter().find(|command| command["requests"][0] == request).expect(request)
    }

    /// Runs the command that sends `request`.
    fn call(&self, request: &str, rest: &str) -> Output {
        self.home.json(&format!("shop {} {rest}", self.described(request)["name"].as_str().unwrap()))
    }

    /// What the system receives for that.
    fn sends(&self, request: &str, rest: &str) -> Request {
        self.call(request, rest).success();
        self.system.received().pop().unwrap()
    }
}
