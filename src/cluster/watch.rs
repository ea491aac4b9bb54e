//! Tells when something may have changed, so that the caller reads again.
//!
//! A watch only says when to read. Since every answer comes from a fresh read, a dropped connection
//! or a 410 cannot lose an event: it counts as one more change, and starts over.

use std::time::Duration;

use futures::stream::{self, LocalBoxStream, SelectAll};
use futures::{FutureExt, StreamExt};
use http_body_util::BodyExt;
use kube::client::Body;

use super::api::Call;
use super::session::Scope;
use super::{ApiError, Session};
use crate::base::json::Json;
use crate::model::Kind;

const RECONNECT_PAUSE: Duration = Duration::from_secs(1);
const DENIED_PAUSE: Duration = Duration::from_secs(15);
/// The server ends each watch after this long, which also replaces one that has silently died.
const WATCH_SECONDS: u64 = 240;

pub struct Watcher<'a>(SelectAll<LocalBoxStream<'a, ()>>);

enum State {
    Starting(Duration),
    Watching(Body),
}

impl<'a> Watcher<'a> {
    pub fn new(session: &'a Session, scope: Scope, kinds: impl IntoIterator<Item = Kind>) -> Self {
        let watch = |kind| {
            let path = session.collection(kind, None, scope);
            stream::unfold(State::Starting(Duration::ZERO), move |state| {
                step(session, path.clone(), state).map(|next| Some(((), next)))
            })
            .boxed_local()
        };
        Self(stream::select_all(kinds.into_iter().map(watch)))
    }

    /// Returns after a change and a `settle` time that takes in a burst, or else after `longest`.
    pub async fn wait_for_change(&mut self, settle: Duration, longest: Duration) {
        if tokio::time::timeout(longest, self.0.next()).await.is_ok() {
            let drain = async { while self.0.next().await.is_some() {} };
            futures::join!(tokio::time::timeout(settle, drain), tokio::time::sleep(settle)).0.ok();
        }
    }
}

async fn step(session: &Session, path: String, state: State) -> State {
    match state {
        State::Starting(pause) => {
            tokio::time::sleep(pause).await;
            match start(session, &path).await {
                Ok(body) => State::Watching(body),
                Err(error) => {
                    State::Starting(if error.is_forbidden() { DENIED_PAUSE } else { RECONNECT_PAUSE })
                }
            }
        }
        // After an error event such as a 410 the server closes the stream, so events need no parsing.
        State::Watching(mut body) => {
            match tokio::time::timeout(Duration::from_secs(WATCH_SECONDS + 10), body.frame()).await {
                Ok(Some(Ok(_))) => State::Watching(body),
                _ => State::Starting(RECONNECT_PAUSE),
            }
        }
    }
}

async fn start(session: &Session, path: &str) -> Result<Body, ApiError> {
    let list = session.api.json(&Call::get(path).with("limit", "1")).await?;
    let from_now = Call::get(path)
        .with("watch", "true")
        .with("resourceVersion", list.at("metadata.resourceVersion").text());
    session.api.stream(&from_now.with("timeoutSeconds", WATCH_SECONDS.to_string())).await
}
