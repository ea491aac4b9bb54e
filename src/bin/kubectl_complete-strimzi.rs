//! What kubectl looks for to complete `kubectl strimzi`. It hands over to the plugin beside it.

use std::process::{Command, ExitCode};

fn main() -> std::io::Result<ExitCode> {
    let plugin = std::env::current_exe()?.with_file_name("kubectl-strimzi");
    let status = Command::new(plugin).arg("__complete").args(std::env::args_os().skip(1)).status()?;
    Ok(if status.success() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
