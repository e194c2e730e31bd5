//! The names and choices of arguments.

use super::Meaning::*;
use super::Table;
use crate::harm::Harm::*;

pub const TABLE: Table = &[
    // `scopes` is listed as written, since one `scope` is usually only a filter.
    (
        HarmfulArgument(Granted),
        "access-level acl admin authorized-key collaborator grant owner passwd password permission permission-level
         privilege role scopes ssh-key",
    ),
    (HandsOver, "passwd password owner"),
    (HarmfulArgument(Exposed), "visibility-level webhook webhook-url"),
    (HarmfulArgument(Run), "cmd command entrypoint script"),
    (HarmfulSwitch(Lost), "deleted deletion force force-push forced hard overwrite permanent"),
    (HarmfulSwitch(Exposed), "anonymous insecure public"),
    (
        HarmfulSwitch(Granted),
        "admin administrator owner privileged registration-allowed signup-enabled staff sudo superuser",
    ),
    (HarmfulSwitch(Run), "auto-deploy auto-merge"),
    (Safeguard, "private protected protection ssl ssl-verification tls"),
    (Negates, "block disable disabled ignore no not prevent restrict skip"),
    (HarmfulValue(Exposed), "anyone everyone public world"),
    (HarmfulValue(Granted), "admin administrator owner superuser"),
    (HarmfulValue(Lost), "deleted destroyed revoked terminated"),
    (ChoosesAction, "act action cmd command do event method op operation"),
    (ChoosesAudience, "access audience privacy visibility"),
    (ChoosesState, "mode state status type"),
];
