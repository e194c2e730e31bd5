//! What a caller has shown to say who they are, and the terms that come with it.

use serde::{Deserialize, Serialize};

use super::Grant;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TokenKind {
    Token,
    Grant,
    /// Nobody holds its secret: it is found by its account.
    Standing,
    Session,
    Link,
    /// A person's approval of an `enact login`, until that collects its token.
    Approval,
}

enact_contract::display_as_serialized!(TokenKind);

/// A row of `credentials`. Its secret is known only by its hash.
#[derive(Clone, Debug)]
pub struct Token {
    pub(crate) hash: String,
    /// Names it in lists and in the audit.
    pub id: String,
    pub kind: TokenKind,
    pub user: String,
    pub created_at: i64,
    pub expires_at: i64,
    pub parent: Option<String>,
    /// How many calls a grant has made.
    pub calls: i64,
    pub terms: Terms,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Terms {
    pub name: Option<String>,
    pub read_only: bool,
    pub grant: Option<Grant>,
    /// Of a standing grant.
    pub confirmed_by: Option<String>,
}
