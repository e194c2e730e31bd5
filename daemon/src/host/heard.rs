//! Tells the gateway that a run's answer has reached its caller. Until it knows, it takes the same write for a retry.

use std::io::Write;
use std::path::PathBuf;

use enact_gateway::api::Request;

use crate::host::Host;

impl Host {
    /// A line for each answer that the gateway could not be told of.
    fn untold_file(&self) -> PathBuf {
        self.home.join(&format!("heard{}", self.folder_suffix))
    }

    pub async fn tell_heard(&self, run: String, need: u32) {
        let line = format!("{run} {need}\n");
        if let Err(error) = self.ask(Request::Delivered { run, need }).await {
            tracing::warn!("an answer's delivery was not recorded yet: {error}");
            let file = std::fs::File::options().append(true).create(true).open(self.untold_file());
            file.and_then(|mut file| file.write_all(line.as_bytes())).ok();
        }
    }

    /// Before a write, in case the gateway was away when an earlier one was answered.
    pub async fn tell_the_untold(&self) {
        let Ok(lines) = std::fs::read_to_string(self.untold_file()) else { return };
        std::fs::remove_file(self.untold_file()).ok();
        for (run, need) in lines.lines().filter_map(|line| line.split_once(' ')) {
            self.tell_heard(run.to_owned(), need.parse().unwrap_or_default()).await;
        }
    }
}
