use enact_daemon::Role;

fn main() -> std::process::ExitCode {
    enact_tools::declare_builtins();
    match Role::of_this_process() {
        Role::Serve => enact_daemon::serve(),
        Role::Jq(expression) => enact_daemon::run_jq(&expression),
        Role::OneProcess(handover) => enact_client::in_one_process(handover, enact_tools::host_one_call),
        Role::Client => enact_client::main(&std::env::current_exe().unwrap_or_default()),
    }
}
