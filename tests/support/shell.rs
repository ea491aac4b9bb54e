//! Runs the plugin and real `kubectl` in an empty environment, with its own folder for files and history.

use std::fmt;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};

use serde_json::Value;

use super::server::{eventually, tools};

pub struct Shell {
    folder: tempfile::TempDir,
    /// Replaced by `demo` in the output, so that snapshots do not depend on it.
    pub namespace: String,
}

#[derive(Debug)]
pub struct Run {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Shell {
    /// With a kubeconfig path that leads nowhere, so that no ambient cluster can be reached.
    pub fn offline() -> Self {
        Self { folder: tempfile::tempdir().unwrap(), namespace: "demo".to_owned() }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
    }

    /// One JSON document after another, which is valid input for both tools.
    pub fn write_all(&self, name: &str, documents: &[Value]) {
        self.write(name, documents.iter().map(|document| format!("{document:#}\n")).collect::<String>());
    }

    /// `sh` runs the line, so it can have quotes, pipes and leading variables.
    pub fn command(&self, line: &str) -> Command {
        let plugin = Path::new(env!("CARGO_BIN_EXE_kubectl-strimzi")).parent().unwrap();
        let mut command = Command::new("sh");
        command.env_clear().current_dir(self.folder.path()).stdin(Stdio::null()).args(["-c", line]);
        command.env(
            "PATH",
            format!(
                "{}:{}:{}:/usr/bin:/bin",
                self.path("bin").display(),
                plugin.display(),
                tools().display()
            ),
        );
        command.env("HOME", self.folder.path()).env("KUBECONFIG", self.path("kubeconfig"));
        command.env("KUBECTL_STRIMZI_HOME", "history").env("COLUMNS", "80");
        command
    }

    pub fn sh(&self, line: &str) -> Run {
        let output = self.command(line).output().unwrap();
        let port = regex_lite::Regex::new(r"context http://127\.0\.0\.1:\d+").unwrap();
        let text = |bytes| {
            port.replace_all(
                &String::from_utf8(bytes).unwrap().replace(&self.namespace, "demo"),
                "context PROXY",
            )
            .into_owned()
        };
        Run {
            status: output.status.code().unwrap_or(-1),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    /// Starts the plugin as kubectl would, since kubectl itself takes several times as long to start
    /// as the plugin takes to run. The recipes, the help's examples and `spawn` go through kubectl.
    pub fn run(&self, arguments: &str) -> Run {
        self.sh(&format!("kubectl-strimzi {arguments}"))
    }

    /// As in a pipe with no COLUMNS, where no line is wrapped.
    pub fn run_unwrapped(&self, arguments: &str) -> Run {
        self.sh(&format!("COLUMNS= kubectl-strimzi {arguments}"))
    }

    #[track_caller]
    pub fn json(&self, status: i32, arguments: &str) -> Value {
        let run = self.run(&format!("{arguments} -o json")).exits(status);
        serde_json::from_str(&run.stdout).unwrap_or_else(|error| panic!("{error}\n{run}"))
    }

    /// The findings as `severity code`, leaving out notes, deprecations and predicted remarks,
    /// such as that on an even number of controllers.
    #[track_caller]
    pub fn problems(&self, status: i32, arguments: &str) -> Vec<String> {
        let report = self.json(status, arguments);
        let is_remark =
            |finding: &Value| finding["code"] == "operator-warning" && finding["rule"] != finding["code"];
        let findings = report["findings"].as_array().unwrap().iter();
        let problems = findings.filter(|finding| {
            finding["severity"] != "note" && finding["code"] != "deprecated-field" && !is_remark(finding)
        });
        problems
            .map(|finding| format!("{} {}", finding["severity"], finding["code"]).replace('"', ""))
            .collect()
    }

    /// Runs a finding's command exactly as it was printed.
    pub fn run_suggestion(&self, finding: &Value) -> Run {
        self.sh(&finding["command"].as_str().unwrap().replace("-n demo", &format!("-n {}", self.namespace)))
    }

    /// kubectl replaces itself with the plugin, so the child is the plugin's own process.
    pub fn spawn(&self, arguments: &str) -> Background {
        let mut command = self.command(&format!("COLUMNS= exec kubectl strimzi {arguments}"));
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let collect = |pipe: Box<dyn Read + Send>| {
            let text = Arc::new(Mutex::new(String::new()));
            let shared = text.clone();
            let lines = BufReader::new(pipe).lines().map_while(Result::ok);
            (
                text,
                std::thread::spawn(move || {
                    lines.for_each(|line| shared.lock().unwrap().push_str(&(line + "\n")))
                }),
            )
        };
        let pipes = [
            collect(Box::new(child.stdout.take().unwrap())),
            collect(Box::new(child.stderr.take().unwrap())),
        ];
        Background { child, pipes: pipes.into(), namespace: self.namespace.clone() }
    }
}

pub struct Background {
    child: Child,
    pipes: Vec<(Arc<Mutex<String>>, std::thread::JoinHandle<()>)>,
    namespace: String,
}

impl Background {
    fn output(&self) -> String {
        self.pipes.iter().map(|(text, _)| text.lock().unwrap().clone()).collect()
    }

    /// Returns once the text has been printed, and fails if the command has ended by then.
    #[track_caller]
    pub fn sees(&mut self, text: &str) {
        eventually(text, || self.output().contains(text) || self.child.try_wait().unwrap().is_some());
        assert!(self.child.try_wait().unwrap().is_none(), "ended before \"{text}\":\n{}", self.output());
    }

    pub fn signal(&self, name: &str) {
        assert!(
            Command::new("sh")
                .args(["-c", &format!("kill -{name} {}", self.child.id())])
                .status()
                .unwrap()
                .success()
        );
    }

    pub fn finish(mut self) -> Run {
        eventually("the command to end", || self.child.try_wait().unwrap().is_some());
        let status = self.child.wait().unwrap().code().unwrap_or(-1);
        let mut texts = std::mem::take(&mut self.pipes).into_iter().map(|(text, reader)| {
            reader.join().unwrap();
            text.lock().unwrap().replace(&self.namespace, "demo")
        });
        Run { status, stdout: texts.next().unwrap(), stderr: texts.next().unwrap() }
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

impl Run {
    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, status, "\n{self}");
        self
    }

    fn unwrapped(&self) -> String {
        format!("{} {}", self.stdout, self.stderr).split_whitespace().collect::<Vec<_>>().join(" ")
    }

    /// On either stream, however the lines were wrapped.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.unwrapped().contains(text), "expected \"{text}\" in:\n{self}");
        self
    }

    #[track_caller]
    pub fn never_says(self, text: &str) -> Self {
        assert!(!self.unwrapped().contains(text), "did not expect \"{text}\" in:\n{self}");
        self
    }
}

impl fmt::Display for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.stdout)?;
        if !self.stderr.is_empty() {
            write!(f, "--- stderr\n{}", self.stderr)?;
        }
        write!(f, "--- exit {}", self.status)
    }
}

/// The one finding with this code.
#[track_caller]
pub fn finding<'a>(report: &'a Value, code: &str) -> &'a Value {
    let matching: Vec<_> =
        report["findings"].as_array().unwrap().iter().filter(|finding| finding["code"] == code).collect();
    assert_eq!(matching.len(), 1, "expected one {code} in {:#}", report["findings"]);
    matching[0]
}
