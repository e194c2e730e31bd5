/// Under load, a fifth of the gateway's time went to glibc's allocator.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    enact_tools::declare_builtins();
    enact_gateway::operator::main()
}
