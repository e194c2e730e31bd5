//! What a process that holds a gateway sets up for itself.

/// Only Enact's own events pass: a library's may hold an address or a header.
pub fn log_to_stderr(level: Option<&str>, usual: tracing::Level) {
    use tracing_subscriber::fmt::format::FmtSpan;
    use tracing_subscriber::prelude::*;
    let own = tracing_subscriber::filter::Targets::new()
        .with_target("enact", level.and_then(|level| level.parse().ok()).unwrap_or(usual));
    let lines = tracing_subscriber::fmt::layer()
        .with_writer(std::io::stderr)
        .with_target(false)
        .with_span_events(FmtSpan::CLOSE);
    tracing_subscriber::registry().with(lines).with(own).try_init().ok();
}

/// A call in flight takes two descriptors, and a shell's usual 256 or 1,024 are soon gone.
pub fn raise_descriptor_limit() {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    // macOS refuses more than the second.
    let wishes = [65_536, 10_240].into_iter().map(|wish| maximum.map_or(wish, |most| most.min(wish)));
    (wishes.filter(|wish| current.is_some_and(|now| now < *wish)))
        .find_map(|wish| setrlimit(Resource::Nofile, Rlimit { current: Some(wish), maximum }).ok());
}

/// See `enact_contract::heavy`. The runtime's other tasks move to another thread for the while.
pub(crate) fn step_aside(work: &mut dyn FnMut()) {
    use tokio::runtime::{Handle, RuntimeFlavor};
    match Handle::try_current().map(|runtime| runtime.runtime_flavor()) {
        Ok(RuntimeFlavor::MultiThread) => tokio::task::block_in_place(work),
        _ => work(),
    }
}
