//! Warm connections for reads, and fresh or just-used ones for writes.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use enact_contract::risk::Effect;
use enact_contract::{Code, Error, Result};
use reqwest::Client;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};
use tokio::time::Instant;
use url::Url;

use crate::values::is_loopback;

/// Below every common server's keep-alive, so that a write does not meet a connection being closed.
const JUST_USED: Duration = Duration::from_secs(1);

/// Whether it writes, uses TLS, and stays on this machine.
type Kind = (bool, bool, bool);

pub struct Connections {
    ca_file: Option<PathBuf>,
    trusted: OnceLock<Arc<RootCertStore>>,
    clients: Arc<Mutex<HashMap<Kind, (Client, Instant)>>>,
}

impl Connections {
    pub fn new(ca_file: Option<PathBuf>) -> Self {
        Connections { ca_file, trusted: OnceLock::new(), clients: Arc::default() }
    }

    pub fn client(&self, url: &Url, effect: Effect) -> Result<Client> {
        let kind = (effect == Effect::Write, url.scheme() == "https", is_loopback(url));
        let mut clients = self.clients.lock().expect("no holder panics");
        if let Some((client, used)) = clients.get_mut(&kind) {
            *used = Instant::now();
            return Ok(client.clone());
        }
        let client = self.build(kind)?;
        clients.insert(kind, (client.clone(), Instant::now()));
        if effect == Effect::Write {
            tokio::spawn(retire(self.clients.clone(), kind));
        }
        Ok(client)
    }

    fn build(&self, (writes, secure, local): Kind) -> Result<Client> {
        // Loading the system's certificates takes longer than a whole call, so plain HTTP never does.
        let roots = if secure { self.trusted()? } else { Arc::new(RootCertStore::empty()) };
        #[expect(
            deprecated,
            reason = "ring lacks post-quantum key exchange, but spares a second, slow-building crypto library"
        )]
        let tls = ClientConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()))
            .with_safe_default_protocol_versions();
        let mut tls = tls.map_err(Error::internal)?.with_root_certificates(roots).with_no_client_auth();
        tls.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
        let builder = Client::builder()
            .tls_backend_preconfigured(tls)
            .redirect(reqwest::redirect::Policy::none())
            .referer(false)
            .retry(reqwest::retry::never())
            .connect_timeout(Duration::from_secs(10))
            // Only while a request is open. A stalled connection would otherwise be used again for ever.
            .http2_keep_alive_interval(Duration::from_secs(15))
            .http2_keep_alive_timeout(Duration::from_secs(10))
            .pool_idle_timeout(writes.then_some(JUST_USED))
            .pool_max_idle_per_host(128);
        if local { builder.no_proxy() } else { builder }.build().map_err(Error::internal)
    }

    fn trusted(&self) -> Result<Arc<RootCertStore>> {
        if let Some(trusted) = self.trusted.get() {
            return Ok(trusted.clone());
        }
        let certificates = match &self.ca_file {
            Some(file) => CertificateDer::pem_slice_iter(&read_pem(file)?)
                .collect::<Result<_, _>>()
                .map_err(|cause| crate::disk::unusable(file, cause))?,
            None => rustls_native_certs::load_native_certs().certs,
        };
        let mut roots = RootCertStore::empty();
        if roots.add_parsable_certificates(certificates).0 == 0 {
            return Err(Code::Unavailable
                .error("there is no CA certificate to trust")
                .hint("install the system's ca-certificates, or give the system a --ca-file"));
        }
        Ok(self.trusted.get_or_init(|| Arc::new(roots)).clone())
    }
}

pub fn read_pem(file: &std::path::Path) -> Result<Vec<u8>> {
    let bytes = std::fs::read(file).map_err(|cause| crate::disk::unusable(file, cause))?;
    Ok(enact_contract::text::decode(&file.display().to_string(), &bytes)?.as_bytes().into())
}

/// The certificates in a PEM file, as PEM: a private key beside them is left behind.
pub fn certificates_in(name: &str, bytes: &[u8]) -> Result<Vec<u8>> {
    use base64::Engine;
    let text = enact_contract::text::decode(name, bytes)?;
    let certificates: Vec<_> = CertificateDer::pem_slice_iter(text.as_bytes()).flatten().collect();
    if RootCertStore::empty().add_parsable_certificates(certificates.clone()).0 == 0 {
        return Err(Error::invalid(format!("{name} holds no certificate in PEM form")));
    }
    let pem = |der| {
        format!(
            "-----BEGIN CERTIFICATE-----\n{}\n-----END CERTIFICATE-----\n",
            base64::engine::general_purpose::STANDARD.encode(der)
        )
    };
    Ok(certificates.iter().map(pem).collect::<String>().into_bytes())
}

/// Drops a write client once it is out of use, since its pool's timer would wake the process every second.
async fn retire(clients: Arc<Mutex<HashMap<Kind, (Client, Instant)>>>, kind: Kind) {
    loop {
        tokio::time::sleep(JUST_USED).await;
        let mut clients = clients.lock().expect("no holder panics");
        if clients.get(&kind).is_none_or(|(_, used)| used.elapsed() >= JUST_USED) {
            clients.remove(&kind);
            return;
        }
    }
}

/// Why a request failed, without its address.
pub fn root_cause(cause: reqwest::Error) -> String {
    let cause = cause.without_url();
    let causes = std::iter::successors(Some(&cause as &dyn std::error::Error), |cause| cause.source());
    causes.last().map(ToString::to_string).unwrap_or_default()
}
