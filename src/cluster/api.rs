//! Single requests: a deadline on each, and a retry only where that is safe.

use std::cell::RefCell;
use std::collections::HashSet;
use std::time::{Duration, Instant};

use http::{Method, Response, header};
use http_body_util::BodyExt;
use kube::Client;
use kube::client::Body;
use serde_json::Value;
use tokio::io::{AsyncRead, AsyncWrite};

use super::{ApiError, Connection, ConnectionOptions, credentials, options, transport};
use crate::base::failure::{Failure, Result};
use crate::base::notice::{Notice, Notify};
use crate::base::secrets::scrubbed;
use crate::model::snapshot::Known;

pub const DEFAULT_DEADLINE: Duration = Duration::from_secs(20);
const MOST_RETRIES: u32 = 4;
/// The time that a request needs after the pause before it.
const LAST_TRY: Duration = Duration::from_millis(500);
/// Credentials younger than this were refused on their merits, not because they expired.
const FRESH_CREDENTIALS: Duration = Duration::from_secs(10);
const USER_AGENT: &str = concat!("kubectl-strimzi/", env!("CARGO_PKG_VERSION"));

#[derive(Debug, Clone)]
pub struct Call {
    method: Method,
    path: String,
    query: Vec<(&'static str, String)>,
    content_type: &'static str,
    accept: &'static str,
    body: Vec<u8>,
    /// The API version in the path is from the user's own manifest.
    pub has_users_version: bool,
}

pub const JSON: &str = "application/json";
pub const MERGE_PATCH: &str = "application/merge-patch+json";
pub const JSON_PATCH: &str = "application/json-patch+json";
pub const APPLY_PATCH: &str = "application/apply-patch+yaml";

impl Call {
    pub fn get(path: impl Into<String>) -> Self {
        Self {
            method: Method::GET,
            path: path.into(),
            query: Vec::new(),
            content_type: JSON,
            accept: JSON,
            body: Vec::new(),
            has_users_version: false,
        }
    }

    pub fn post(path: impl Into<String>, body: &Value) -> Self {
        Self { method: Method::POST, body: body.to_string().into_bytes(), ..Self::get(path) }
    }

    pub fn patch(path: impl Into<String>, content_type: &'static str, body: &Value) -> Self {
        Self { method: Method::PATCH, content_type, ..Self::post(path, body) }
    }

    pub fn with(mut self, name: &'static str, value: impl Into<String>) -> Self {
        self.query.push((name, value.into()));
        self
    }

    pub fn metadata_only(self) -> Self {
        Self { accept: "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1", ..self }
    }

    pub fn selecting(self, selector: Option<&str>) -> Self {
        selector.into_iter().fold(self, |call, selector| call.with("labelSelector", selector))
    }

    fn changes_nothing(&self) -> bool {
        self.method == Method::GET || self.query.iter().any(|(name, _)| *name == "dryRun")
    }

    fn uri(&self) -> String {
        let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(&self.query).finish();
        if query.is_empty() { self.path.clone() } else { format!("{}?{query}", self.path) }
    }
}

pub struct Api {
    pub connection: Connection,
    client: RefCell<(Client, Instant)>,
    /// Requests that are refused together run the credential plugin once.
    renewal: tokio::sync::Mutex<()>,
    deadline: Duration,
    pub notify: Notify,
    is_verbose: bool,
    shown_warnings: RefCell<HashSet<String>>,
}

fn causes(error: &dyn std::error::Error) -> Vec<String> {
    std::iter::successors(Some(error), |error| error.source()).map(ToString::to_string).collect()
}

async fn client_for(connection: &Connection) -> Result<(Client, Instant)> {
    let mut config = connection.config.clone();
    credentials::resolve(&mut config.auth_info).await?;
    let unusable = |error: kube::Error| {
        let cause = scrubbed(&causes(&error).pop().unwrap_or_default());
        Failure::new(format!("cannot set up the connection: {cause}"))
            .hint("Check the certificates and keys in the kubeconfig.")
    };
    Ok((transport::client(config).map_err(unusable)?, Instant::now()))
}

impl Api {
    pub async fn new(connection: Connection, options: &ConnectionOptions, notify: Notify) -> Result<Self> {
        // A person may be signing in, so only a limit that was asked for applies.
        let limit =
            options::zero_as_unlimited(options.sign_in_limit.or(options.request_timeout).unwrap_or_default());
        let client = tokio::time::timeout(limit, client_for(&connection)).await.map_err(|_| {
            Failure::new(format!(
                "timed out: the credential plugin did not finish within {}",
                humantime::format_duration(limit)
            ))
            .hint("Check that kubectl itself can sign in.")
        })??;
        Ok(Self {
            notify,
            client: RefCell::new(client),
            renewal: Default::default(),
            connection,
            deadline: options.request_timeout.map_or(DEFAULT_DEADLINE, super::options::zero_as_unlimited),
            is_verbose: options.verbose.is_some_and(|level| level > 0),
            shown_warnings: RefCell::default(),
        })
    }

    pub async fn json(&self, call: &Call) -> Result<Value, ApiError> {
        serde_json::from_slice(&self.bytes(call).await?).map_err(|error| self.garbled(&error))
    }

    pub async fn bytes(&self, call: &Call) -> Result<Vec<u8>, ApiError> {
        self.within_deadline(async { self.collect(self.answer(call).await?).await }).await
    }

    /// The body as it arrives. The deadline covers only the wait for its start.
    pub async fn stream(&self, call: &Call) -> Result<Body, ApiError> {
        self.within_deadline(self.answer(call)).await
    }

    /// The next piece of a streamed body, if it comes within the deadline.
    pub async fn next_chunk(&self, body: &mut Body, into: &mut Vec<u8>) -> Result<bool, ApiError> {
        let frame = self
            .within_deadline(async { body.frame().await.transpose().map_err(|error| self.broken(&error)) })
            .await?;
        into.extend_from_slice(frame.as_ref().and_then(|frame| frame.data_ref()).map_or(&[], |data| data));
        Ok(frame.is_some())
    }

    /// A stream to a port of a pod, through the API server. No local port is opened.
    pub async fn forward(
        &self,
        namespace: &str,
        pod: &str,
        port: u16,
    ) -> Known<impl AsyncRead + AsyncWrite + Unpin + use<>> {
        let pods: kube::Api<k8s_openapi::api::core::v1::Pod> =
            kube::Api::namespaced(self.client.borrow().0.clone(), namespace);
        let mut forwarder = pods.portforward(pod, &[port]).await.map_err(|error| match error {
            kube::Error::Api(status) if status.code == 403 => {
                "you may not forward a port of its pod".to_owned()
            }
            kube::Error::Api(status) if status.code == 404 => "it has no pod".to_owned(),
            other => {
                format!("the port-forward failed: {}", scrubbed(&causes(&other).pop().unwrap_or_default()))
            }
        })?;
        forwarder.take_stream(port).ok_or_else(|| "the port-forward gave no stream".to_owned())
    }

    pub fn garbled(&self, cause: &dyn std::fmt::Display) -> ApiError {
        let cause = format!(
            "the answer from {} is not what a Kubernetes API server sends: {cause}",
            self.connection.server
        );
        ApiError::Silence { cause, may_have_arrived: true }
    }

    async fn within_deadline<T>(
        &self,
        work: impl Future<Output = Result<T, ApiError>>,
    ) -> Result<T, ApiError> {
        tokio::time::timeout(self.deadline, work).await.unwrap_or_else(|_| {
            let cause = format!(
                "timed out: {} did not answer within {}",
                self.connection.server,
                humantime::format_duration(self.deadline)
            );
            Err(ApiError::Silence { cause, may_have_arrived: true })
        })
    }

    async fn collect(&self, mut body: Body) -> Result<Vec<u8>, ApiError> {
        let mut bytes = Vec::new();
        while self.next_chunk(&mut body, &mut bytes).await? {}
        Ok(bytes)
    }

    async fn answer(&self, call: &Call) -> Result<Body, ApiError> {
        let started = Instant::now();
        let mut retries = 0;
        loop {
            let (head, body) = match self.send(call).await {
                // As in kubectl, a read is repeated when its connection closes under it.
                Err(error) if error.leaves_doubt() && call.changes_nothing() && retries < MOST_RETRIES => {
                    tokio::time::sleep(Duration::from_millis(50 << retries)).await;
                    retries += 1;
                    continue;
                }
                answer => answer?.into_parts(),
            };
            let code = head.status.as_u16();
            self.relay_warnings(call, &head.headers);
            if head.status.is_success() {
                return Ok(body);
            }
            let error = ApiError::from_answer(code, &self.collect(body).await?);
            let asked = head
                .headers
                .get(header::RETRY_AFTER)
                .and_then(|value| value.to_str().ok()?.parse::<u32>().ok());
            let pause = asked
                .map_or(Duration::from_millis(100 << retries), |seconds| Duration::from_secs(seconds.into()));
            // 429 and 401 mean that the request was not looked at. After a 5xx a write may have been.
            let is_worth_repeating = match code {
                429 => true,
                401 => retries == 0 && self.renew_credentials(started).await,
                502..=504 => call.changes_nothing(),
                500 => asked.is_some() && call.changes_nothing(),
                _ => false,
            };
            // Giving up before the deadline lets the user see the server's error, not a timeout.
            if !is_worth_repeating
                || retries == MOST_RETRIES
                || started.elapsed() + pause + LAST_TRY > self.deadline
            {
                return Err(error);
            }
            tokio::time::sleep(pause).await;
            retries += 1;
        }
    }

    /// A long wait can outlive a token. Returns whether newer credentials are in place.
    async fn renew_credentials(&self, refused_at: Instant) -> bool {
        let _alone = self.renewal.lock().await;
        let age = self.client.borrow().1.elapsed();
        if age > FRESH_CREDENTIALS
            && let Ok(renewed) = client_for(&self.connection).await
        {
            self.client.replace(renewed);
        }
        self.client.borrow().1 > refused_at
    }

    async fn send(&self, call: &Call) -> Result<Response<Body>, ApiError> {
        let request = http::Request::builder()
            .method(call.method.clone())
            .uri(call.uri())
            .header(header::USER_AGENT, USER_AGENT)
            .header(header::ACCEPT, call.accept)
            .header(header::CONTENT_TYPE, call.content_type)
            .body(Body::from(call.body.clone()))
            .map_err(|error| ApiError::Silence {
                cause: format!("cannot form the request: {error}"),
                may_have_arrived: false,
            })?;
        let client = self.client.borrow().0.clone();
        let started = Instant::now();
        let response = client.send(request).await;
        if self.is_verbose {
            let status =
                response.as_ref().map_or("no answer".to_owned(), |response| response.status().to_string());
            (self.notify)(Notice::Request(format!(
                "{} {}{} {status} in {} ms",
                call.method,
                self.connection.server,
                call.uri(),
                started.elapsed().as_millis()
            )));
        }
        response.map_err(|error| self.broken(&error))
    }

    fn broken(&self, error: &kube::Error) -> ApiError {
        let mut causes = causes(error);
        let never_connected = causes.iter().any(|cause| cause.contains("(Connect)"));
        let what = if never_connected { "cannot connect to" } else { "lost the connection to" };
        let cause = format!("{what} {}: {}", self.connection.server, causes.pop().unwrap_or_default());
        ApiError::Silence { cause, may_have_arrived: !never_connected }
    }

    fn relay_warnings(&self, call: &Call, headers: &http::HeaderMap) {
        let values =
            headers.get_all(header::WARNING).iter().map(|value| String::from_utf8_lossy(value.as_bytes()));
        for value in values {
            let text = value
                .split_once('"')
                .map_or(&*value, |(_, quoted)| quoted.strip_suffix('"').unwrap_or(quoted))
                .replace("\\\"", "\"");
            // Unknown fields come back as findings, with more to say.
            let is_about_our_choice = text.contains("deprecated") && !call.has_users_version;
            if !text.starts_with("unknown field")
                && !is_about_our_choice
                && self.shown_warnings.borrow_mut().insert(text.clone())
            {
                (self.notify)(Notice::Remark(format!("the API server warns: {text}")));
            }
        }
    }
}
