//! `plugin …`: what is registered, and changes to it.

use enact_contract::builtins::declare::{choice, positional, repeated, required, subject, switch, text};
use enact_contract::builtins::{Builtin, Rights};
use enact_contract::risk::Risk;

use super::Command;
use crate::catalog::Recalibration;
use crate::runs::Amendment;

pub const PLUGIN_LIST: Command = Command {
    builtin: Builtin::new("plugin list", "List the installed plugins, and those that ship with Enact", |usage| {
        usage.columns(&["name", "version", "trial", "installed", "system", "commands", "summary"])
    })
    .safe_for_agents(),
    run: |with, _, _| Box::pin(with.catalog.list_plugins()),
};

pub const PLUGIN_SHOW: Command = Command {
    builtin: Builtin::new("plugin show", "Show a plugin's version, files and APIs with their risks", |usage| {
        usage
            .arg(subject(text("name", "The plugin")))
            .arg(switch("below-rule", "Only the APIs whose risk is below the starting rule's"))
    })
    .safe_for_agents(),
    run: |with, invocation, _| {
        let only_below_rule = invocation.args.get("below-rule").is_true();
        Box::pin(async move { with.catalog.show_plugin(&invocation.given("name"), only_below_rule).await })
    },
};

pub const PLUGIN_INSTALL: Command = Command {
    builtin: Builtin::new("plugin install", "Install a plugin from a folder, or a shipped one by its name", |usage| {
        usage
            .writes(Risk::Low)
            .arg(subject(text("source", "A folder such as ./release, or a shipped plugin's name")))
            .about("A plugin that lowers an API's risk or effect needs the confirmation page.")
            .example("enact plugin install issue")
    })
    .open_to(Rights::Admin),
    run: |with, invocation, entry| {
        Box::pin(async move {
            with.runs.amend(invocation, Amendment::Install(with.catalog.installation(invocation)?), entry).await
        })
    },
};

pub const PLUGIN_PUBLISH: Command = Command {
    builtin: Builtin::new("plugin publish", "Register a version of a plugin, for use outside production", |usage| {
        usage
            .writes(Risk::Medium)
            .arg(subject(text("source", "A folder such as ./release, or a shipped plugin's name")))
            .about("It runs `plugin test` first. All of its APIs are registered, or none. A version never changes. One that lowers a risk or an effect needs the confirmation page.")
            .example("enact plugin publish ./release --dry-run")
    }).admitted_first(),
    run: |with, invocation, entry| Box::pin(async move { with.runs.amend(invocation, Amendment::Publish(with.catalog.installation(invocation)?), entry).await }),
};

pub const PLUGIN_PROMOTE: Command = Command {
    builtin: Builtin::new("plugin promote", "Make a published version the one that is used everywhere", |usage| {
        usage
            .writes(Risk::High)
            .arg(subject(text("name", "The plugin")))
            .arg(positional(text("version", "The one last published by default")))
            .about("Its read examples must first pass on the real system: outside production at once, or where there is only production, once you have confirmed.")
    }),
    run: |with, invocation, entry| {
        Box::pin(async move {
            let (name, version) = (invocation.given("name"), invocation.text("version"));
            with.runs.amend(invocation, Amendment::Promote { name, version, goes_back: false }, entry).await
        })
    },
};

pub const PLUGIN_ROLLBACK: Command = Command {
    builtin: Builtin::new("plugin rollback", "Go back to a version that was promoted before", |usage| {
        usage
            .writes(Risk::High)
            .arg(subject(text("name", "The plugin")))
            .arg(positional(text("version", "The one before the present one by default")))
    }),
    run: |with, invocation, entry| {
        Box::pin(async move {
            let (name, version) = (invocation.given("name"), invocation.text("version"));
            with.runs.amend(invocation, Amendment::Promote { name, version, goes_back: true }, entry).await
        })
    },
};

pub const PLUGIN_RISK: Command = Command {
    builtin: Builtin::new("plugin risk", "Recalibrate the risk of one of a plugin's APIs, or of many", |usage| {
        usage
            .writes(Risk::Medium)
            .arg(subject(text("name", "The plugin")))
            .arg(required(choice("set", "The new risk; `declared` is what the manifest says", &["low", "medium", "high", "declared"])))
            .arg(repeated("api", "An API, as `enact plugin show` lists it"))
            .arg(repeated("command", "The writes of this command or group, or its one read"))
            .arg(choice("from", "Those that now have this risk", &["low", "medium", "high"]))
            .about("Lowering a risk needs the confirmation page. The new risk holds until a version declares another for that API.")
            .example("enact plugin risk web --command 'preview' --set medium --dry-run")
    }),
    run: |with, invocation, entry| {
        Box::pin(async move {
            with.runs.amend(invocation, Amendment::Recalibrate(Recalibration::asked_for(invocation)?), entry).await
        })
    },
};

pub const PLUGIN_REMOVE: Command = Command {
    builtin: Builtin::new("plugin remove", "Remove a plugin; its APIs keep their risks", |usage| {
        usage.writes(Risk::Low).arg(subject(text("name", "The plugin")))
    }),
    run: |with, invocation, entry| {
        Box::pin(async move { with.runs.amend(invocation, Amendment::Remove(invocation.given("name")), entry).await })
    },
};

pub const PLUGIN_SMOKE: Command = Command {
    builtin: Builtin::new("plugin smoke", "Run a registered plugin's read examples on the real system", |usage| {
        usage
            .arg(subject(text("name", "The plugin")))
            .arg(text("digest", "The package that is meant; the newest by default"))
            .columns(&["status", "command", "env", "detail"])
            .about("It notices that a system has changed under its plugin. With --app, the app's own ids stand in for the examples'.")
    }).safe_for_agents(),
    run: |with, invocation, _| Box::pin(with.reads.smoke_plugin(invocation)),
};
