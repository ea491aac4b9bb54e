//! A throwaway kube-apiserver with its own etcd.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use serde_json::Value;

pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// The folder with kube-apiserver, etcd and kubectl.
pub static TOOLS: LazyLock<Result<PathBuf, String>> = LazyLock::new(|| {
    let output = Command::new("bash").arg(format!("{ROOT}/tests/support/tools.sh")).output().unwrap();
    let text = |bytes| String::from_utf8_lossy(bytes).trim().to_owned();
    if output.status.success() { Ok(text(&output.stdout).into()) } else { Err(text(&output.stderr)) }
});

pub fn tools() -> &'static Path {
    TOOLS.as_ref().unwrap_or_else(|advice| panic!("{advice}"))
}

pub struct Server {
    pub kubeconfig: PathBuf,
    /// `host:port` of a `kubectl proxy`, which gives plain HTTP with admin rights.
    pub plain_address: String,
    agent: ureq::Agent,
    /// Each stops when its standard input closes, which it does at the latest when we exit.
    _processes: [Child; 2],
}

/// Returns once the program has printed its first line.
pub fn start(command: &mut Command) -> (Child, String) {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut line = String::new();
    BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
    assert!(!line.is_empty(), "{command:?} did not start");
    (child, line.trim().to_owned())
}

/// Polls for something that another process will bring about.
pub fn eventually(what: &str, mut has_happened: impl FnMut() -> bool) {
    let started = Instant::now();
    while !has_happened() {
        assert!(started.elapsed() < Duration::from_secs(90), "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(50));
    }
}

impl Server {
    pub fn start() -> Self {
        let (server, kubeconfig) =
            start(Command::new("bash").arg(format!("{ROOT}/tests/support/apiserver.sh")).arg(tools()));
        let script = r#""$0" --kubeconfig "$1" proxy --port=0 2>/dev/null & cat >/dev/null; kill $!"#;
        let (proxy, banner) =
            start(Command::new("sh").args(["-c", script]).arg(tools().join("kubectl")).arg(&kubeconfig));
        let agent = ureq::Agent::config_builder().http_status_as_error(false).proxy(None).build().into();
        let plain_address = banner.rsplit(' ').next().unwrap().to_owned();
        Self { kubeconfig: kubeconfig.into(), plain_address, agent, _processes: [server, proxy] }
    }

    /// A PATCH is a merge patch.
    pub fn try_request(&self, method: &str, path: &str, body: &Value) -> (u16, Value) {
        let content_type =
            if method == "PATCH" { "application/merge-patch+json" } else { "application/json" };
        let request =
            ureq::http::Request::builder().method(method).uri(format!("http://{}{path}", self.plain_address));
        let text = if body.is_null() { String::new() } else { body.to_string() };
        let mut response =
            self.agent.run(request.header("Content-Type", content_type).body(text).unwrap()).unwrap();
        (
            response.status().as_u16(),
            serde_json::from_reader(response.body_mut().as_reader()).unwrap_or_default(),
        )
    }

    pub fn request(&self, method: &str, path: &str, body: &Value) -> Value {
        let (code, answer) = self.try_request(method, path, body);
        assert!(code < 300, "{method} {path}: {}", answer["message"]);
        answer
    }

    pub fn install(&self, crds: &[Value]) {
        for crd in crds {
            self.request("POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", crd);
        }
        for spec in crds.iter().map(|crd| &crd["spec"]) {
            let text = |pointer| spec.pointer(pointer).and_then(Value::as_str).unwrap();
            for version in
                spec["versions"].as_array().unwrap().iter().map(|version| version["name"].as_str().unwrap())
            {
                for document in ["/apis", "/openapi/v3/apis"] {
                    let path = format!("{document}/{}/{version}", text("/group"));
                    let kind = format!("\"{}\"", text("/names/kind"));
                    eventually(&path, || {
                        self.try_request("GET", &path, &Value::Null).1.to_string().contains(&kind)
                    });
                }
            }
        }
    }
}
