//! The words and flags of `enact-gateway`.

use std::net::SocketAddr;
use std::path::PathBuf;

use clap::{Arg, ArgAction, Command, value_parser};

fn option(name: &'static str, value: &'static str, help: &'static str) -> Arg {
    Arg::new(name).long(name).value_name(value).help(help)
}

fn repeated(name: &'static str, value: &'static str, help: &'static str) -> Arg {
    option(name, value, help).action(ArgAction::Append)
}

fn switch(name: &'static str, help: &'static str) -> Arg {
    Arg::new(name).long(name).action(ArgAction::SetTrue).help(help)
}

fn subject(value: &'static str, help: &'static str) -> Arg {
    Arg::new("subject").value_name(value).required(true).help(help)
}

fn verb(name: &'static str, about: &'static str, args: impl IntoIterator<Item = Arg>) -> Command {
    let data = option("data", "DIR", "The folder with gateway.toml and the key")
        .required(true)
        .value_parser(value_parser!(PathBuf));
    Command::new(name).about(about).args(args).arg(data)
}

fn group(name: &'static str, about: &'static str, verbs: impl IntoIterator<Item = Command>) -> Command {
    Command::new(name).about(about).subcommand_required(true).arg_required_else_help(true).subcommands(verbs)
}

pub fn command() -> Command {
    let user = || subject("NAME", "The user");
    let listen = option("listen", "ADDRESS", "Beyond loopback it needs [tls], or behind_proxy");
    let traits = || {
        [
            user(),
            switch("admin", "Allow everything"),
            repeated("group", "GROUP", "A group that the user is in; repeat it to give them all"),
            switch("password-stdin", "Read the password for the pages from standard input"),
            option("confirmers", "GROUP", "Make it a service account, whose runs this group's members confirm")
                .conflicts_with_all(["password-stdin", "oidc-subject", "admin"]),
            repeated("chat", "CHANNEL=ID", "The user's id in a chat channel; repeat it for more"),
            option("oidc-subject", "SUBJECT", "Let this subject of the identity provider sign in as the user"),
        ]
    };
    let removals = [
        switch("no-admin", "Take the admin's rights away").conflicts_with("admin"),
        switch("no-groups", "Take the user out of every group").conflicts_with("group"),
        switch("no-passkeys", "Remove the user's passkeys, as after a lost device"),
    ];
    let user_verbs = [
        verb("add", "Add a user or a service account", traits()),
        verb("set", "Change what the flags name, and keep the rest", traits().into_iter().chain(removals)),
        verb("list", "List the users", []),
        verb("disable", "Refuse a user's tokens and grants, and sign them out", [user()]),
        verb("enable", "Take a disabled user back", [user()]),
    ];
    let token_verbs = [
        verb(
            "create",
            "Print a new personal access token",
            [
                user(),
                option("expires", "WHEN", "A duration or a date, a year away at most").default_value("90d"),
                switch("read-only", "Refuse every write"),
                option("name", "TEXT", "What it is for"),
            ],
        ),
        verb("list", "List the tokens in force", [user().required(false)]),
        verb("revoke", "End a token and the grants made with it, or a grant", [subject("ID", "Its id")]),
    ];
    let audit_verbs = [
        verb(
            "verify",
            "Check the hash chain",
            [option("head", "DIGEST", "A head that an earlier check gave, which must still be in it")],
        ),
        verb(
            "export",
            "Print the rows as lines of JSON, oldest first",
            [
                option("since", "DATE", "Only those from this date or instant on"),
                option("after", "ID", "Only those after this row").value_parser(value_parser!(i64)),
            ],
        ),
    ];
    group(
        "enact-gateway",
        "Serve and look after a team's Enact gateway",
        [
            verb(
                "serve",
                "Serve the API and the pages",
                [listen.default_value("127.0.0.1:18090").value_parser(value_parser!(SocketAddr))],
            ),
            verb("check", "Check gateway.toml, its secrets, the database and the quota store", []),
            group("user", "Manage users and service accounts", user_verbs),
            group("token", "Manage tokens", token_verbs),
            group("audit", "Verify or export the audit", audit_verbs),
            verb(
                "backup",
                "Copy the database, the key and the settings, while it serves",
                [subject("FOLDER", "A new folder")],
            ),
            verb("restore", "Fill an empty gateway from a backup", [subject("FOLDER", "The backup")]),
            verb("move", "Copy a stopped gateway's SQLite file to the PostgreSQL that gateway.toml now names", []),
        ],
    )
    .version(env!("CARGO_PKG_VERSION"))
}
