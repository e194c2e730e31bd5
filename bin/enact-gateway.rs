fn main() -> std::process::ExitCode {
    enact_gateway::operator::main()
}
