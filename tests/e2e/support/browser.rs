//! A browser without JavaScript: forms and one cookie.

use reqwest::blocking::{Client, RequestBuilder};
use reqwest::header::HeaderMap;

#[derive(Clone)]
pub struct Browser {
    pub origin: String,
    pub cookie: String,
}

#[derive(Debug)]
pub struct Page {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
}

impl Browser {
    pub fn at(url: &str) -> Self {
        Browser { origin: url::Url::parse(url).unwrap().origin().ascii_serialization(), cookie: String::new() }
    }

    pub fn signed_in(link: &str) -> Self {
        let browser = Self::at(link);
        browser.submit_sign_in(link.strip_prefix(&browser.origin).unwrap(), "")
    }

    #[track_caller]
    pub fn submit_sign_in(&self, path: &str, form: &str) -> Self {
        let page = self.post(path, form);
        let cookie = page.headers.get("set-cookie").unwrap_or_else(|| panic!("{page:?}")).to_str().unwrap();
        Browser { cookie: cookie.split(';').next().unwrap().to_owned(), ..self.clone() }
    }

    pub fn request(&self, method: &str, path: &str) -> RequestBuilder {
        #[expect(deprecated, reason = "the gateway uses ring")]
        rustls::crypto::ring::default_provider().install_default().ok();
        let client = Client::builder()
            .tls_certs_only([])
            .no_proxy()
            .redirect(reqwest::redirect::Policy::none())
            .timeout(std::time::Duration::from_secs(90));
        client
            .build()
            .unwrap()
            .request(method.parse().unwrap(), format!("{}{path}", self.origin))
            .header("cookie", &self.cookie)
    }

    pub fn form(&self, path: &str, form: &str) -> RequestBuilder {
        self.request("POST", path).header("content-type", "application/x-www-form-urlencoded").body(form.to_owned())
    }

    pub fn get(&self, path: &str) -> Page {
        Self::send(self.request("GET", path))
    }

    pub fn post(&self, path: &str, form: &str) -> Page {
        Self::send(self.form(path, form).header("origin", &self.origin))
    }

    pub fn send(request: RequestBuilder) -> Page {
        let response = request.send().unwrap();
        Page { status: response.status().as_u16(), headers: response.headers().clone(), text: response.text().unwrap() }
    }
}
