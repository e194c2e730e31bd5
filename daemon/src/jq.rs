//! A caller's `--jq`. It is full jq and may never end, so it runs in a process that belongs to the caller.

use std::io::{Read, Write};
use std::process::ExitCode;

use enact_contract::expr::{Expr, on_deep_stack};
use enact_contract::json::Json;

const MAX_OUTPUT_BYTES: usize = 256 << 20;

/// Prints a line of JSON for each output. On a failure it prints the cause, and exits 1.
pub fn run_jq(expression: &str) -> ExitCode {
    let printed = on_deep_stack(true, || {
        let mut input = Vec::new();
        std::io::stdin().read_to_end(&mut input).map_err(|cause| cause.to_string())?;
        let (expr, input) = (Expr::unbounded(expression)?, Json::parse(&input)?);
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
