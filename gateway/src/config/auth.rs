//! `auth = { kind = … }`: how requests to a system are signed.

use enact_contract::manifest::Encoding;
use enact_contract::request::Api;
use indexmap::IndexMap;
use serde::Deserialize;
use url::Url;

use super::values::Jq;
use super::{Address, SecretSource};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(try_from = "toml::Table")]
pub struct Auth {
    pub scheme: Scheme,
    /// None only where the kind is `none`.
    pub secret: Option<SecretSource>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case", deny_unknown_fields)]
pub enum Scheme {
    #[default]
    None,
    Bearer {},
    Header {
        name: String,
        prefix: Option<String>,
    },
    Basic {
        username: Option<String>,
    },
    Query {
        name: String,
    },
    Oauth2(Box<OAuth2>),
    Jwt(Box<Jwt>),
    Login(Box<Login>),
    Hmac(Box<Signature>),
}

/// The client credentials grant of RFC 6749.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OAuth2 {
    pub token_url: Address,
    pub client_id: Option<String>,
    pub scope: Option<String>,
    pub audience: Option<String>,
    /// Sends the id and the secret as fields, in place of basic auth.
    #[serde(default)]
    pub in_body: bool,
}

/// The JWT bearer grant of RFC 7523.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Jwt {
    pub token_url: Address,
    pub issuer: Option<String>,
    pub subject: Option<String>,
    pub audience: Option<String>,
    pub scope: Option<String>,
    pub key_id: Option<String>,
}

/// A request to the system itself, whose reply holds a cookie or a token.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Login {
    pub request: String,
    pub query: Option<Jq>,
    pub body: Option<Jq>,
    #[serde(default)]
    pub encoding: Encoding,
    pub cookie: Option<String>,
    pub token: Option<Jq>,
    pub expires_in: Option<Jq>,
    /// Where the token goes: a header with a prefix, or a query parameter. By default it is a bearer token.
    pub header: Option<String>,
    pub prefix: Option<String>,
    pub param: Option<String>,
}

/// An HMAC of each request, made as it is sent.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Signature {
    pub message: Jq,
    #[serde(default)]
    pub digest: SignatureDigest,
    #[serde(default)]
    pub encoding: SignatureEncoding,
    #[serde(default)]
    pub headers: IndexMap<String, Jq>,
    #[serde(default)]
    pub query: IndexMap<String, Jq>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SignatureDigest {
    Sha1,
    #[default]
    Sha256,
    Sha512,
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SignatureEncoding {
    #[default]
    Hex,
    Base64,
}

impl TryFrom<toml::Table> for Auth {
    type Error = String;

    fn try_from(mut table: toml::Table) -> Result<Self, String> {
        let secret =
            match (table.remove("secret"), table.remove("per_user").filter(|flag| flag.as_bool() != Some(false))) {
                (Some(_), Some(_)) => return Err("give either `secret` or `per_user`".into()),
                (None, Some(toml::Value::Boolean(true))) => Some(SecretSource::PerUser),
                (None, Some(_)) => return Err("`per_user` is true or false".into()),
                (secret, None) => secret.map(SecretSource::try_from).transpose()?,
            };
        let auth =
            Auth { scheme: table.try_into().map_err(|error: toml::de::Error| error.message().to_owned())?, secret };
        auth.check().map_err(|cause| format!("auth of kind `{}` {cause}", auth.kind()))?;
        Ok(auth)
    }
}

impl Auth {
    fn check(&self) -> Result<(), String> {
        let is_shared = !matches!(self.secret, Some(SecretSource::PerUser));
        let mistake = match &self.scheme {
            Scheme::None if self.secret.is_some() => "takes no secret",
            Scheme::None => return Ok(()),
            _ if self.secret.is_none() => "needs a `secret`, or `per_user = true`",
            Scheme::Basic { username: None } if is_shared => "needs a `username`",
            Scheme::Oauth2(client) if is_shared && client.client_id.is_none() => "needs a `client_id`",
            Scheme::Login(login) if login.cookie.is_some() == login.token.is_some() => {
                "needs either `cookie` or `token`"
            }
            Scheme::Login(login) if login.header.is_some() && login.param.is_some() => {
                "takes either `header` or `param`"
            }
            Scheme::Login(login) if !matches!(login.encoding, Encoding::Json | Encoding::Form) => {
                "sends `json` or `form`"
            }
            Scheme::Login(login) => {
                return Api::parse(&login.request, None)
                    .map(drop)
                    .map_err(|cause| format!("has a bad `request`: {cause}"));
            }
            Scheme::Hmac(signature) if signature.headers.is_empty() && signature.query.is_empty() => {
                "needs `headers` or `query`, to say where `.signature` goes"
            }
            _ => return Ok(()),
        };
        Err(mistake.to_owned())
    }

    pub fn kind(&self) -> &'static str {
        match self.scheme {
            Scheme::None => "none",
            Scheme::Bearer {} => "bearer",
            Scheme::Header { .. } => "header",
            Scheme::Basic { .. } => "basic",
            Scheme::Query { .. } => "query",
            Scheme::Oauth2(_) => "oauth2",
            Scheme::Jwt(_) => "jwt",
            Scheme::Login(_) => "login",
            Scheme::Hmac(_) => "hmac",
        }
    }

    pub fn is_per_user(&self) -> bool {
        matches!(self.secret, Some(SecretSource::PerUser))
    }

    pub fn token_url(&self) -> Option<&Url> {
        match &self.scheme {
            Scheme::Oauth2(client) => Some(&client.token_url.0),
            Scheme::Jwt(client) => Some(&client.token_url.0),
            _ => None,
        }
    }
}
