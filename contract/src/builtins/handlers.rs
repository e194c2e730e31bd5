//! Where each built-in command runs. Each place matches on its own enum, so the compiler finds a missing handler.

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Served {
    Gateway(InGateway),
    Daemon(InDaemon),
    /// In the caller's own process, since it holds the terminal or runs until stopped.
    Tools(InTools),
    /// By the gateway, once the caller's own process has run the admission tests.
    Admitted(InGateway),
}

impl Served {
    pub fn needs_tools(self) -> bool {
        matches!(self, Served::Tools(_) | Served::Admitted(_))
    }
}

/// Handled in `gateway/src/builtins/mod.rs`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InGateway {
    Search,
    GrantCreate,
    GrantList,
    GrantRevoke,
    Whoami,
    Context,
    AppList,
    AppShow,
    AppFind,
    AppImport,
    AppBind,
    RunList,
    RunStatus,
    RunCancel,
    RunResolve,
    PluginList,
    PluginShow,
    PluginInstall,
    PluginPublish,
    PluginPromote,
    PluginRollback,
    PluginRisk,
    PluginRemove,
    PluginSmoke,
    SystemList,
    SystemConnect,
    SkillsShow,
    TraceList,
    TraceShow,
    NoteList,
    NoteRemove,
    NoteSearch,
    ProposalList,
    AuditList,
    AuditVerify,
}

/// Handled in `daemon/src/commands/mod.rs`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InDaemon {
    Help,
    Describe,
    Completion,
    Login,
    Logout,
    RunWait,
    Watch,
    PluginUpdate,
    PluginSchema,
    SystemAdd,
    SystemRemove,
    SkillsHook,
    NoteAdd,
    Doctor,
    DaemonStatus,
    DaemonStop,
    DaemonLogs,
    Console,
}

/// Handled in `tools/src/lib.rs`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InTools {
    PluginNew,
    PluginScan,
    PluginTest,
    PluginImport,
    PluginMock,
    SkillsInstall,
    SkillsList,
    SkillsCheck,
    SkillsNew,
    SkillsRemove,
    Init,
    ProposalPull,
    EvalRun,
    EvalAdd,
    Mcp,
    Demo,
}
