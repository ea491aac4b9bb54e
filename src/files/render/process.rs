//! Running the user's own kubectl or helm on files that a stranger may have written.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

pub const RENDER_DEADLINE: Duration = Duration::from_secs(60);
const POLL: Duration = Duration::from_millis(2);
/// One byte more than a file may have, so that the reader refuses it.
const MOST_OUTPUT: u64 = (64 << 20) + 1;

/// Gives what the program printed, or else its complaint.
pub fn run(command: &mut Command, deadline: Duration) -> Result<Vec<u8>, String> {
    let program = command.get_program().to_string_lossy().into_owned();
    match run_until(command, deadline) {
        Ok(Some((true, stdout, _))) => Ok(stdout),
        Ok(Some((false, _, stderr))) => Err(String::from_utf8_lossy(&stderr).into_owned()),
        Ok(None) => Err(format!("{program} did not finish within {}", humantime::format_duration(deadline))),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Err(format!("{program} is not installed")),
        Err(error) => Err(format!("{program} did not start: {error}")),
    }
}

/// Whether it succeeded, its output and its errors.
type Ended = (bool, Vec<u8>, Vec<u8>);

fn run_until(command: &mut Command, deadline: Duration) -> io::Result<Option<Ended>> {
    // Files, since a pipe stays open for as long as anything that the program has started.
    let stdout = tempfile::tempfile()?;
    let stderr = tempfile::tempfile()?;
    let mut child =
        command.stdin(Stdio::null()).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?).spawn()?;
    let started = Instant::now();
    while started.elapsed() < deadline {
        if let Some(status) = child.try_wait()? {
            return Ok(Some((status.success(), read_back(stdout)?, read_back(stderr)?)));
        }
        std::thread::sleep(POLL);
    }
    child.kill()?;
    child.wait()?;
    Ok(None)
}

fn read_back(mut file: File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.take(MOST_OUTPUT).read_to_end(&mut bytes)?;
    Ok(bytes)
}
