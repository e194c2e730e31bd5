//! The value that a manifest's expressions read.

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::json::Json;
use crate::manifest::Step;
use crate::reply::Reply;

/// `.args`, `.app`, `.git`, `.env`, `.user` and `.now`; then `.steps`, `.order`, and the latest reply's
/// `.status`, `.headers` and `.body`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Scope(Json);

impl Scope {
    pub fn with(mut self, name: &str, value: Json) -> Self {
        self.0.set(name, value);
        self
    }

    pub fn set(&mut self, path: &[&str], value: Json) {
        self.0.set_at(path, value);
    }

    pub fn seeing(&self, reply: &Reply) -> Result<Scope> {
        let headers = Json::object(reply.headers.iter().map(|(name, value)| (name, value.as_str().into())));
        Ok(self
            .clone()
            .with("status", i64::from(reply.status).into())
            .with("headers", headers)
            .with("body", reply.value()?))
    }

    /// What the last step that ran has kept.
    pub fn latest(&self) -> Json {
        self.get("steps").entries().pop().map(|(_, kept)| kept).unwrap_or_default()
    }

    /// Files the latest reply, or the step's `output` of it, under `.steps.NAME`.
    pub fn keep(&mut self, step: &Step) -> Result<()> {
        let kept = step.output.as_ref().map_or_else(|| Ok(self.get("body")), |output| output.eval(self))?;
        self.set(&["steps", &step.name], kept);
        Ok(())
    }
}

impl std::ops::Deref for Scope {
    type Target = Json;
    fn deref(&self) -> &Json {
        &self.0
    }
}
