//! `kubectl strimzi`. docs/development/architecture.md is the map.

mod base;
mod catalog;
mod checks;
mod cli;
mod cluster;
#[cfg(test)]
mod conformance;
mod files;
mod history;
mod kafka;
mod model;
mod observe;
mod operator;
mod ops;
mod output;

use std::process::ExitCode;

use cli::Exit;

// Checking files is mostly small allocations on several threads. The gain was measured only on Linux.
#[cfg(target_os = "linux")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let code = match cli::run().await {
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
