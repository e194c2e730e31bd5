//! The person's browser and notifications.

use std::process::Stdio;

use enact_contract::run::{RunView, State};
use enact_contract::text::{shorten, visible};
use enact_contract::{Code, Result};
use secrecy::ExposeSecret;

use crate::host::Host;

impl Host {
    /// The command that opens a link: `BROWSER`, else the desktop's.
    pub fn browser(&self) -> Option<Vec<String>> {
        let set = |name: &str| self.env.get(name).filter(|value| !value.is_empty());
        let chosen = set("BROWSER").and_then(|list| list.split(':').next());
        let chosen = chosen.and_then(|line| {
            if std::path::Path::new(line).is_file() { Some(vec![line.to_owned()]) } else { shlex::split(line) }
        });
        let usual = if cfg!(target_os = "macos") {
            Some("open")
        } else if set("WSL_DISTRO_NAME").is_some() {
            Some("explorer.exe")
        } else {
            set("DISPLAY").or(set("WAYLAND_DISPLAY")).map(|_| "xdg-open")
        };
        chosen.filter(|words| !words.is_empty()).or_else(|| usual.map(|program| vec![program.to_owned()]))
    }

    /// Opens a run's page, or the list of runs, with a sign-in link that goes to the browser alone.
    pub async fn open_browser(&self, run: Option<&str>) -> Result<()> {
        self.open_link(self.standalone().await?.sign_in_link(run).await?.expose_secret())
    }

    pub fn open_link(&self, link: &str) -> Result<()> {
        let mut words =
            self.browser().ok_or_else(|| Code::Unavailable.error("there is no desktop to open a browser on"))?;
        // A gateway gives the link, and the desktop's opener would also run a file.
        if !link.starts_with("https://") && !link.starts_with("http://") {
            return Err(Code::Unavailable.error("the link is no web address"));
        }
        if !words.iter().any(|word| word.contains("%s")) {
            words.push("%s".into());
        }
        let mut command = tokio::process::Command::new(&words[0]);
        command.args(words[1..].iter().map(|word| word.replace("%s", link))).process_group(0);
        let spawned = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        let mut browser = spawned.map_err(|cause| {
            Code::Unavailable
                .error(format!("{} cannot be run: {cause}", words[0]))
                .hint("set BROWSER, and run `enact daemon stop`")
        })?;
        tokio::spawn(async move { browser.wait().await });
        Ok(())
    }

    pub fn notify(&self, run: &RunView) {
        if !cfg!(target_os = "macos") && !self.env.contains_key("DBUS_SESSION_BUS_ADDRESS") {
            return;
        }
        let summary = match run.state {
            State::AwaitingConfirmation => format!("Confirm: {}", run.title()),
            State::AwaitingApproval => format!("Needs approval: {}", run.title()),
            state => format!("{}: {}", run.title(), state.label()),
        };
        let detail = run.confirm_url.as_ref().or(run.approval_url.as_ref()).or(run.reason.as_ref()).unwrap_or(&run.id);
        // A notification's body is markup, and the reason is a system's text.
        let body = visible(&shorten(detail, 300)).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        std::thread::spawn(move || {
            if let Err(cause) = show_notification(&summary, &body) {
                tracing::debug!("no notification was shown: {cause}");
            }
        });
    }
}

/// The keyring has brought a D-Bus client already, and notify-rust would build a second.
#[cfg(target_os = "linux")]
fn show_notification(summary: &str, body: &str) -> zbus::Result<()> {
    const SERVICE: &str = "org.freedesktop.Notifications";
    let (replaces, icon, actions, timeout) = (0u32, "", Vec::<&str>::new(), -1i32);
    let hints = std::collections::HashMap::<&str, zbus::zvariant::Value>::new();
    let arguments = ("Enact", replaces, icon, summary, body, actions, hints, timeout);
    let bus = zbus::blocking::Connection::session()?;
    bus.call_method(Some(SERVICE), "/org/freedesktop/Notifications", Some(SERVICE), "Notify", &arguments).map(drop)
}

#[cfg(not(target_os = "linux"))]
fn show_notification(summary: &str, body: &str) -> notify_rust::error::Result<()> {
    notify_rust::Notification::new().appname("Enact").summary(summary).body(body).show().map(drop)
}
