// The unwinder is linked in, since loading libgcc_s is a measurable part of a call.
#[cfg(all(target_os = "linux", target_env = "gnu", not(target_feature = "crt-static")))]
#[link(name = "gcc_eh", kind = "static", modifiers = "-bundle,+whole-archive")]
#[expect(unsafe_code, reason = "the block declares nothing")]
unsafe extern "C" {}

fn main() -> std::process::ExitCode {
    enact_client::main(&enact_client::enactd_beside())
}
