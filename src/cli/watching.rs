//! `--watch`: reading again whenever something may have changed.

use std::time::{Duration, Instant};

use serde::Serialize;

use crate::base::failure::Result;
use crate::cluster::{Session, Watcher};
use crate::output::{Format, data, terminal};

const SETTLE: Duration = Duration::from_millis(300);
/// Claims, pods and Secrets are not watched, so they are read again at least this often.
const REFRESH: Duration = Duration::from_secs(15);

/// Calls `refresh` until Ctrl-C, or until nobody reads the output. Its failures are outlasted.
pub async fn watch(
    session: &Session,
    all_namespaces: bool,
    mut refresh: impl AsyncFnMut() -> Result<Option<String>>,
) -> Result<()> {
    let mut watcher =
        Watcher::new(session, (!all_namespaces).then(|| session.namespace()), session.served.kinds());
    let mut settle = SETTLE;
    let mut is_in_trouble = false;
    while !terminal::reader_has_left() {
        watcher.wait_for_change(settle, REFRESH.max(settle * 4)).await;
        let started = Instant::now();
        let update = refresh().await;
        // Keeps the load on the server bounded, however large and busy the fleet.
        settle = SETTLE.max(started.elapsed() * if update.is_ok() { 4 } else { 0 });
        match &update {
            Ok(text) => terminal::print(text.as_deref().unwrap_or_default())?,
            Err(failure) if !is_in_trouble => terminal::notice(&format!("{failure}; still trying")),
            Err(_) => {}
        }
        is_in_trouble = update.is_err();
    }
    Ok(())
}

/// A watch is a stream of whole results: JSON lines, or YAML documents.
pub fn as_stream(data: &impl Serialize, format: Format) -> Option<String> {
    match format {
        Format::Json => Some(data::json_line(data)),
        Format::Yaml => Some(format!("---\n{}", data::yaml(data))),
        _ => None,
    }
}
