//! HTTP to one address: its connections, and its failures in words that do not give the address away.

mod body;
mod connections;

use std::time::Duration;

use enact_contract::request::encode;
use enact_contract::{Code, Error, Layer, Result};
use http::header::{HeaderName, HeaderValue};
use url::Url;

pub use self::body::{compression_of, headers_of};
pub use self::connections::{Connections, certificates_in, read_pem, root_cause};

pub struct Wire {
    /// The name that errors call it by.
    pub system: String,
    pub url: Url,
    pub timeout: Duration,
    pub connections: Connections,
}

/// In place of any parameter of that name, in whatever letter case.
pub fn set_parameter(url: &mut Url, name: &str, value: &str) {
    let name = encode(name);
    let is_other = |pair: &&str| {
        !pair.is_empty() && !pair.split('=').next().is_some_and(|given| given.eq_ignore_ascii_case(&name))
    };
    let own = format!("{name}={}", encode(value));
    let query =
        url.query().unwrap_or_default().split('&').filter(is_other).chain([own.as_str()]).collect::<Vec<_>>().join("&");
    url.set_query(Some(&query));
}

impl Wire {
    pub fn url_at(&self, target: &str) -> Result<Url> {
        Url::parse(&format!("{}{target}", self.url.as_str().trim_end_matches('/'))).map_err(Error::internal)
    }

    pub fn is_home(&self, url: &Url) -> bool {
        url.origin() == self.url.origin()
    }

    pub async fn within<T>(
        &self,
        patience: Option<Duration>,
        work: impl Future<Output = reqwest::Result<T>>,
    ) -> Result<T> {
        let done = match patience {
            Some(patience) => tokio::time::timeout(patience, work)
                .await
                .map_err(|_| self.fault(Code::Unavailable, "did not answer in time"))?,
            None => work.await,
        };
        done.map_err(|cause| self.unreachable(cause))
    }

    pub fn secret_header(&self, name: &str, value: &str) -> Result<(HeaderName, HeaderValue)> {
        let unfit = || {
            Code::LoginRequired
                .error(format!("the credentials of {} cannot stand in a header", self.system))
                .hint("check the secret, and the header's name in the system's `auth`")
        };
        let mut value = HeaderValue::from_bytes(value.as_bytes()).map_err(|_| unfit())?;
        value.set_sensitive(true);
        Ok((name.parse().map_err(|_| unfit())?, value))
    }

    pub fn fault(&self, code: Code, what: &str) -> Error {
        code.error(format!("{} {what}", self.system)).in_layer(Layer::System)
    }

    pub fn unreachable(&self, cause: reqwest::Error) -> Error {
        let what = match (cause.is_connect(), cause.is_timeout()) {
            (true, _) => "cannot be reached",
            (_, true) => return self.fault(Code::Unavailable, "did not answer in time"),
            _ => "broke off the connection",
        };
        let root = root_cause(cause);
        if root.contains("certificate") {
            let reason =
                if root.contains("UnknownIssuer") { "is from an unknown authority" } else { "is not valid for it" };
            return self
                .fault(Code::Unavailable, &format!("has a certificate that {reason}"))
                .hint("for a company's own CA, add the system with --ca-file, or set its `ca_file` in gateway.toml");
        }
        let root = root.replace(self.url.host_str().unwrap_or_default(), "its host");
        self.fault(Code::Unavailable, &format!("{what}: {root}"))
    }
}
