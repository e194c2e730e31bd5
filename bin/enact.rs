fn main() -> std::process::ExitCode {
    enact_client::main(&enact_client::enactd_beside())
}
