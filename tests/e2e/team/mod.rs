//! The team gateway, through `enact-gateway`, `enact login` and remote mode.

mod access;
mod auth;
mod chat;
mod grants;
mod login;
mod oidc;
mod operating;
mod registry;
mod routes;

/// `SHOP`, and commands that take their project from the app.
pub fn with_apps() -> String {
    let own = r#"
  list:
    summary: List an app's releases
    args: &project { project: { type: string, required: true, from: .app.bindings.release } }
    request: GET /projects/{project}
  note:
    summary: Leave a note on an app
    args: *project
    request: POST /projects/{project}/notes
  ship:
    summary: Release an app
    args: *project
    request: POST /projects/{project}/releases
"#;
    format!("{}{}", crate::support::SHOP.trim_end(), own)
}

pub const APPS: &str = "name,owner,bindings\nshop,dev,release=1\ncheckout,payments,release=2\n";
