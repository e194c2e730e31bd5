//! A business system on loopback that records what it receives, and misbehaves on request.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use serde_json::Value;

pub struct System {
    pub url: String,
    received: Arc<Mutex<Vec<Request>>>,
}

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    /// The path and the query, as they came.
    pub target: String,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

pub struct Reply {
    status: u16,
    headers: Vec<(String, String)>,
    body: Vec<u8>,
    /// Closes the connection after this many bytes of the reply.
    cut_at: Option<usize>,
    /// Called before the reply's last byte is sent.
    before_end: Option<Box<dyn FnOnce()>>,
}

impl Request {
    pub fn line(&self) -> String {
        format!("{} {}", self.method, self.target)
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|header| header.0 == name).map(|header| header.1.as_str())
    }

    pub fn query(&self, name: &str) -> Option<String> {
        url::form_urlencoded::parse(self.target.split_once('?')?.1.as_bytes())
            .find(|pair| pair.0 == name)
            .map(|pair| pair.1.into_owned())
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }
}

impl Reply {
    pub fn new(status: u16, content_type: &str, body: impl Into<Vec<u8>>) -> Self {
        Reply {
            status,
            headers: vec![("content-type".into(), content_type.into())],
            body: body.into(),
            cut_at: None,
            before_end: None,
        }
    }

    pub fn json(body: Value) -> Self {
        Self::new(200, "application/json", body.to_string())
    }

    pub fn status(status: u16) -> Self {
        Self::new(status, "text/plain", "")
    }

    /// Reads the request, and says nothing.
    pub fn hang_up() -> Self {
        Reply { cut_at: Some(0), ..Self::status(200) }
    }

    /// Sends the headers, and all but the end of the body.
    pub fn cut_short(self) -> Self {
        Reply { cut_at: Some(self.bytes().len() - 1), ..self }
    }

    pub fn before_end(self, work: impl FnOnce() + 'static) -> Self {
        Reply { before_end: Some(Box::new(work)), ..self }
    }

    pub fn header(mut self, name: &str, value: impl ToString) -> Self {
        self.headers.push((name.to_owned(), value.to_string()));
        self
    }

    fn bytes(&self) -> Vec<u8> {
        let headers: String = self.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        let is_framed = self.headers.iter().any(|(name, _)| name == "content-length" || name == "transfer-encoding");
        let length = if is_framed { String::new() } else { format!("content-length: {}\r\n", self.body.len()) };
        [format!("HTTP/1.1 {} X\r\n{headers}{length}\r\n", self.status).as_bytes(), &self.body].concat()
    }
}

impl System {
    pub fn new(answer: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        Self::serve(None, answer)
    }

    /// With TLS. Also gives the certificate to trust, as PEM.
    pub fn secure(answer: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> (Self, String) {
        let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        let key = rustls::pki_types::PrivateKeyDer::Pkcs8(made.signing_key.serialize_der().into());
        #[expect(deprecated, reason = "ring is the one provider here")]
        let config = rustls::ServerConfig::builder()
            .with_no_client_auth()
            .with_single_cert(vec![made.cert.der().clone()], key)
            .unwrap();
        (Self::serve(Some(Arc::new(config)), answer), made.cert.pem())
    }

    fn serve(
        tls: Option<Arc<rustls::ServerConfig>>,
        answer: impl Fn(&Request) -> Reply + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("{}://{}", if tls.is_some() { "https" } else { "http" }, listener.local_addr().unwrap());
        let received = Arc::<Mutex<Vec<Request>>>::default();
        let log = received.clone();
        let answer = Arc::new(move |request: Request| {
            log.lock().unwrap().push(request.clone());
            answer(&request)
        });
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (answer, tls) = (answer.clone(), tls.clone());
                std::thread::spawn(move || match tls {
                    Some(tls) => converse(
                        rustls::StreamOwned::new(rustls::ServerConnection::new(tls).unwrap(), stream),
                        &*answer,
                    ),
                    None => converse(stream, &*answer),
                });
            }
        });
        System { url, received }
    }

    pub fn received(&self) -> Vec<Request> {
        self.received.lock().unwrap().clone()
    }

    pub fn count(&self) -> usize {
        self.received.lock().unwrap().len()
    }

    pub fn lines(&self) -> Vec<String> {
        self.received().iter().map(Request::line).collect()
    }

    pub fn writes(&self) -> Vec<String> {
        self.lines().into_iter().filter(|line| !line.starts_with("GET ")).collect()
    }
}

fn converse(stream: impl Read + Write, answer: &dyn Fn(Request) -> Reply) -> Option<()> {
    let mut stream = BufReader::new(stream);
    loop {
        let reply = answer(read_request(&mut stream)?);
        let bytes = reply.bytes();
        let (start, end) =
            bytes.split_at(reply.cut_at.unwrap_or(bytes.len() - usize::from(reply.before_end.is_some())));
        stream.get_mut().write_all(start).ok()?;
        if let Some(work) = reply.before_end {
            work();
            stream.get_mut().write_all(end).ok()?;
        }
        reply.cut_at.is_none().then_some(())?;
    }
}

fn read_request(stream: &mut impl BufRead) -> Option<Request> {
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        stream.read_until(b'\n', &mut head).ok().filter(|read| *read > 0)?;
    }
    let mut headers = [httparse::EMPTY_HEADER; 64];
    let mut parsed = httparse::Request::new(&mut headers);
    parsed.parse(&head).ok()?;
    let headers = parsed
        .headers
        .iter()
        .map(|header| (header.name.to_lowercase(), String::from_utf8_lossy(header.value).into_owned()))
        .collect();
    let mut request =
        Request { method: parsed.method?.to_owned(), target: parsed.path?.to_owned(), headers, body: Vec::new() };
    request.body = vec![0; request.header("content-length").map_or(0, |length| length.parse().unwrap())];
    stream.read_exact(&mut request.body).ok().map(|()| request)
}
