//! `kubectl strimzi`. docs/architecture.md is the map.

mod checks;
mod cluster;
mod commands;
mod failure;
mod history;
mod json;
mod manifests;
mod output;
mod strimzi;
mod words;

use std::process::ExitCode;

use commands::Exit;

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let code = match commands::run().await {
        Ok(Exit::Clean) => 0,
        Ok(Exit::Flagged) => 1,
        Err(failure) => {
            output::terminal::fail(&failure);
            2
        }
    };
    // Returning would wait for a name lookup that has already timed out.
    std::process::exit(code)
}
