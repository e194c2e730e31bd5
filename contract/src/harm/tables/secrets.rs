//! What tells a read of a secret from a read about one.

use super::Meaning::*;
use super::Table;

pub const TABLE: Table = &[
    // `credentials` is listed as written, since it names one login and not a list.
    (
        Secret,
        "access-token auth-token backup-code client-secret connection-string credential credentials keystore
         kubeconfig master-key passphrase password private-key recovery-code secret secret-key unlock-key
         密码 私钥",
    ),
    (MaybeSecret, "access access-key api-key key test-key token"),
    (Contents, "object payload plaintext value"),
    (AboutSecret, "check inspect metadata policy property status summary test type validate verify without"),
    (KeepsSecrets, "org organization repo repository user"),
    (Reveals, "decrypt reveal unmask"),
    (Fetches, "download find retrieve watch"),
    (Lists, "list"),
    (IssuesTokens, "oauth"),
    (Variable, "config-var env env-var environment-variable variable"),
    (HasVariables, "addon app application group project service site"),
    (Token, "token"),
];
