//! A system's `auth`, as the settings give it: one table, or a list of them for credentials that go together.

use std::sync::Arc;

use serde::Deserialize;
use url::Url;

use super::{Authenticator, KINDS};
use crate::values::SecretSource;

const NO_AUTH: &str = "none";

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(try_from = "toml::Value")]
pub struct Auth {
    pub methods: Vec<Method>,
}

/// One credential of a system.
#[derive(Clone, Debug)]
pub struct Method {
    kind: &'static str,
    pub(crate) authenticator: Arc<dyn Authenticator>,
    pub secret: SecretSource,
}

impl TryFrom<toml::Value> for Auth {
    type Error = String;

    fn try_from(value: toml::Value) -> Result<Self, String> {
        let tables = match value {
            toml::Value::Array(tables) => tables,
            table => vec![table],
        };
        let mut methods = Vec::new();
        for table in tables {
            // The value is not quoted, since it may be a secret in the wrong place.
            let toml::Value::Table(table) = table else { return Err("`auth` is a table, or a list of tables".into()) };
            methods.extend(Method::read(table)?);
        }
        if methods.iter().filter(|method| method.is_per_user()).count() > 1 {
            return Err("only one of a system's credentials can be `per_user`".into());
        }
        Ok(Auth { methods })
    }
}

impl Method {
    /// None for the kind `none`.
    fn read(mut table: toml::Table) -> Result<Option<Self>, String> {
        let per_user = table.remove("per_user").filter(|flag| flag.as_bool() != Some(false));
        let secret = match (table.remove("secret"), per_user) {
            (Some(_), Some(_)) => return Err("give either `secret` or `per_user`".into()),
            (None, Some(toml::Value::Boolean(true))) => Some(SecretSource::PerUser),
            (None, Some(_)) => return Err("`per_user` is true or false".into()),
            (secret, None) => secret.map(SecretSource::try_from).transpose()?,
        };
        let kind = table.remove("kind").ok_or("missing field `kind`")?;
        if kind.as_str() == Some(NO_AUTH) {
            return if secret.is_some() { Err("auth of kind `none` takes no secret".into()) } else { Ok(None) };
        }
        let Some((kind, parse)) = KINDS.iter().find(|(name, _)| kind.as_str() == Some(name)) else {
            let known = Vec::from_iter(KINDS.iter().map(|(name, _)| *name)).join("`, `");
            return Err(format!("there is no auth of kind {kind}; expected one of `{NO_AUTH}`, `{known}`"));
        };
        let authenticator = parse(table)?;
        let secret = secret.ok_or_else(|| format!("auth of kind `{kind}` needs a `secret`, or `per_user = true`"))?;
        let method = Method { kind, authenticator, secret };
        method.authenticator.check(!method.is_per_user()).map_err(|cause| format!("auth of kind `{kind}` {cause}"))?;
        Ok(Some(method))
    }

    pub fn is_per_user(&self) -> bool {
        matches!(self.secret, SecretSource::PerUser)
    }

    pub fn token_url(&self) -> Option<&Url> {
        self.authenticator.token_url()
    }
}

impl Auth {
    /// As `bearer`, or `header + cookie`.
    pub fn kind(&self) -> String {
        match &self.methods[..] {
            [] => NO_AUTH.to_owned(),
            methods => Vec::from_iter(methods.iter().map(|method| method.kind)).join(" + "),
        }
    }

    pub fn is_per_user(&self) -> bool {
        self.methods.iter().any(Method::is_per_user)
    }

    pub fn signs_bodies(&self) -> bool {
        self.methods.iter().any(|method| method.authenticator.signs_bodies())
    }
}
