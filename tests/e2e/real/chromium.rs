//! Headless Chromium, through WebDriver.

use std::process::Command;

use serde_json::{Value, json};

use super::{free_port, serve, try_api};
use crate::support::{Home, Running, eventually};

pub struct Chromium {
    _driver: Running,
    _profile: tempfile::TempDir,
    session: String,
}

impl Chromium {
    /// With the screen of a phone, or of a laptop.
    pub fn start(is_phone: bool) -> Self {
        let (port, profile) = (free_port(), tempfile::tempdir().unwrap());
        let mut command = Command::new("chromedriver");
        command.arg(format!("--port={port}"));
        let (driver, url) = (serve(command), format!("http://127.0.0.1:{port}"));
        eventually("the driver is ready", || try_api(&url, "", "GET /status", Value::Null));
        let quiet = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync --no-proxy-server";
        let mut args: Vec<String> = quiet.split(' ').map(str::to_owned).collect();
        args.extend([
            format!("--user-data-dir={}", profile.path().display()),
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost".into(),
        ]);
        args.extend(rustix::process::geteuid().is_root().then(|| "--no-sandbox".to_owned()));
        let screen = if is_phone {
            json!({"width": 375, "height": 720, "pixelRatio": 2})
        } else {
            json!({"width": 1100, "height": 860, "pixelRatio": 1, "touch": false, "mobile": false})
        };
        let options = json!({"capabilities": {"alwaysMatch": {"goog:chromeOptions": {"args": args, "mobileEmulation": {"deviceMetrics": screen}}}}});
        let session = try_api(&url, "", "POST /session", options).expect("Chromium starts")["value"]["sessionId"]
            .as_str()
            .unwrap()
            .to_owned();
        Chromium { _driver: driver, _profile: profile, session: format!("{url}/session/{session}") }
    }

    fn call(&self, request: &str, body: Value) -> Option<Value> {
        try_api(&self.session, "", request, body).map(|mut reply| reply["value"].take())
    }

    pub fn eval(&self, expression: &str) -> Value {
        self.call("POST /execute/sync", json!({"script": format!("return {expression}"), "args": []}))
            .unwrap_or_default()
    }

    pub fn text(&self) -> String {
        self.eval("document.body.innerText").as_str().unwrap_or_default().to_owned()
    }

    /// Opens the link that the daemon gave for this run, and waits for the sign-in to lead to its page.
    pub fn open(&self, home: &Home, run: &str) {
        self.go(&home.link_for(run));
        self.until(run);
    }

    pub fn go(&self, url: &str) {
        self.call("POST /url", json!({"url": url})).unwrap();
    }

    #[track_caller]
    pub fn until(&self, text: &str) {
        eventually(&format!("the page says {text}"), || self.text().contains(text).then_some(()));
    }

    /// Acts on an element, once the page has it.
    #[track_caller]
    fn act(&self, selector: &str, action: &str, body: Value) {
        eventually(selector, || {
            let found = self.call("POST /element", json!({"using": "css selector", "value": selector}))?;
            self.call(
                &format!("POST /element/{}/{action}", found.as_object()?.values().next()?.as_str()?),
                body.clone(),
            )
        });
    }

    #[track_caller]
    pub fn press(&self, selector: &str) {
        self.act(selector, "click", json!({}));
    }

    #[track_caller]
    pub fn fill(&self, selector: &str, text: &str) {
        self.act(selector, "value", json!({"text": text}));
    }

    /// A device that holds passkeys, and whose user always passes its check.
    pub fn add_authenticator(&self) {
        let device = json!({"protocol": "ctap2", "transport": "internal", "hasResidentKey": true, "hasUserVerification": true, "isUserVerified": true});
        self.call("POST /webauthn/authenticator", device).unwrap();
    }

    pub fn click(&self, decision: &str) {
        self.press(&format!("button[value={decision}]"));
        eventually("the page takes the decision", || {
            self.eval("document.querySelector('#state').dataset.state")
                .as_str()
                .is_some_and(|state| state != "awaiting_confirmation")
                .then_some(())
        });
    }

    pub fn decide(&self, home: &Home, run: &str, decision: &str) {
        self.open(home, run);
        self.screenshot(&format!("{run}-waiting"));
        self.click(decision);
    }

    /// Into the folder that `ENACT_SCREENSHOTS` names, if it is set.
    pub fn screenshot(&self, name: &str) {
        if let Some(folder) = std::env::var_os("ENACT_SCREENSHOTS") {
            let png: enact_contract::manifest::Blob =
                serde_json::from_value(self.call("GET /screenshot", Value::Null).unwrap()).unwrap();
            std::fs::write(std::path::Path::new(&folder).join(format!("{name}.png")), png.0).unwrap();
        }
    }
}

impl Drop for Chromium {
    fn drop(&mut self) {
        self.call("DELETE ", Value::Null);
    }
}
