//! Plays the person in a throwaway home, as one more replica of its gateway.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use enact_contract::call::{Call, MAX_ITEMS};
use enact_contract::json::Json;
use enact_contract::risk::Effect;
use enact_contract::run::RunView;
use enact_contract::{Error, Result};
use enact_daemon::host::{Host, Mode};
use enact_gateway::wire::Connections;
use enact_proto::Home;
use secrecy::ExposeSecret;
use tokio::sync::OnceCell;

pub struct StandIn {
    host: Arc<Host>,
    /// The pages' address, and the cookie.
    browser: OnceCell<(url::Url, String)>,
}

async fn post(url: url::Url, cookie: &str, form: String) -> Result<reqwest::Response> {
    let request = Connections::new(None).client(&url, Effect::Write)?.post(url).header("cookie", cookie);
    let request = request.header("content-type", "application/x-www-form-urlencoded").body(form);
    request.send().await.and_then(reqwest::Response::error_for_status).map_err(Error::internal)
}

impl StandIn {
    pub const TRACE: &str = "00000000000000000000000000000001";

    pub fn new(home: PathBuf) -> Self {
        let mode = Mode::OneProcess("it stands in for a person".into());
        StandIn { host: Host::new(Home::at(home), mode, HashMap::new()), browser: OnceCell::new() }
    }

    pub async fn open_runs(&self) -> Result<Vec<RunView>> {
        Ok(enact_daemon::host::changes(&self.host, None, None).await?.runs)
    }

    pub async fn read(&self, command: &str, args: Json) -> Result<Json> {
        self.host.read(Self::TRACE, command, args).await
    }

    /// Every item of a list.
    pub async fn list(&self, command: &str, args: Json) -> Result<Vec<Json>> {
        let (mut items, mut call) =
            (Vec::new(), Call { limit: Some(MAX_ITEMS), ..Call::of(Self::TRACE, command, args) });
        loop {
            let mut answer = self.host.call(call.clone()).await?;
            call.cursor = answer.meta.cursor.take();
            items.extend(answer.into_data()?.get("items").spread());
            if call.cursor.is_none() {
                return Ok(items);
            }
        }
    }

    /// On the page, as a person would: a gateway has no other way.
    pub async fn decide(&self, run: &str, decision: &str) -> Result<()> {
        let sign_in = async || {
            let link = self.host.standalone().await?.sign_in_link(None).await?;
            let link: url::Url = link.expose_secret().parse().map_err(Error::internal)?;
            let reply = post(link.clone(), "", String::new()).await?;
            let cookie = reply.headers().get("set-cookie").and_then(|cookie| cookie.to_str().ok()?.split(';').next());
            Ok::<_, Error>((link, cookie.unwrap_or_default().to_owned()))
        };
        let (pages, cookie) = self.browser.get_or_try_init(sign_in).await?;
        let page = pages.join(&format!("/confirm/{run}")).map_err(Error::internal)?;
        post(page, cookie, format!("decision={decision}")).await.map(drop)
    }
}
