//! A caller's `--jq`. It is full jq and may never end, so it runs in a process that belongs to the caller.

use std::io::{Read, Write};
use std::process::ExitCode;

use enact_contract::expr::{Expr, STACK_BYTES};
use enact_contract::json::Json;

const MAX_OUTPUT_BYTES: usize = 256 << 20;
/// Short enough to compile on any thread's stack.
const SHORT_SOURCE_BYTES: usize = 100;

fn on_deep_stack<T: Send + 'static>(work: impl FnOnce() -> Result<T, String> + Send + 'static) -> Result<T, String> {
    let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(work).map_err(|cause| cause.to_string())?;
    thread.join().map_err(|_| "jq failed".to_owned())?
}

/// Whether it compiles. Nothing is run.
pub async fn check(expression: String) -> Result<(), String> {
    if expression.len() <= SHORT_SOURCE_BYTES {
        return Expr::unbounded(&expression).map(drop);
    }
    tokio::task::spawn_blocking(|| on_deep_stack(move || Expr::unbounded(&expression).map(drop)))
        .await
        .map_err(|cause| cause.to_string())?
}

/// Prints a line of JSON for each output. On a failure it prints the cause, and exits 1.
pub fn run_jq(expression: &str) -> ExitCode {
    let expression = expression.to_owned();
    let printed = on_deep_stack(move || {
        let mut input = Vec::new();
        std::io::stdin().read_to_end(&mut input).map_err(|cause| cause.to_string())?;
        let (expr, input) = (Expr::unbounded(&expression)?, Json::parse(&input)?);
        let mut printed = Vec::new();
        for output in expr.outputs(&input) {
            serde_json::to_writer(&mut printed, &output?).map_err(|cause| cause.to_string())?;
            printed.push(b'\n');
            if printed.len() > MAX_OUTPUT_BYTES {
                return Err(format!("it gave more than {} MiB", MAX_OUTPUT_BYTES >> 20));
            }
        }
        // The process ends next, which is quicker than freeing a large value.
        std::mem::forget(input);
        Ok(printed)
    });
    let code = if printed.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE };
    std::io::stdout()
        .write_all(&printed.unwrap_or_else(|cause| cause.replace('\n', " ").into_bytes()))
        .map_or(ExitCode::FAILURE, |()| code)
}
