//! Ctrl-C, for work that must say where it stopped.

use futures::future::{FutureExt, LocalBoxFuture, Shared};

thread_local! {
    /// One listener for the whole run, so that a signal between two steps is not lost.
    static CTRL_C: Shared<LocalBoxFuture<'static, bool>> =
        tokio::signal::ctrl_c().map(|heard| heard.is_ok()).boxed_local().shared();
}

/// None after Ctrl-C. From the first call on, Ctrl-C no longer ends the process by itself.
pub async fn unless_interrupted<T>(work: impl Future<Output = T>) -> Option<T> {
    tokio::select! {
        biased;
        true = CTRL_C.with(Clone::clone) => None,
        result = work => Some(result),
    }
}
