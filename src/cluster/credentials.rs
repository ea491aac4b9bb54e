//! Turns a token file or an exec plugin into plain credentials. Left to itself, kube runs the
//! plugin three times and chokes on a newline in the file.

use std::io::IsTerminal;
use std::process::{Command, Stdio};

use base64::prelude::{BASE64_STANDARD, Engine};
use kube::config::{AuthInfo, ExecConfig, ExecInteractiveMode};
use serde_json::{Value, json};

use crate::base::failure::{Failure, Result};
use crate::base::json::Json;

pub fn resolve(user: &mut AuthInfo) -> Result<()> {
    if let Some(path) = user.token_file.take() {
        let unreadable = |error| {
            Failure::new(format!("cannot read the token file {path}: {error}"))
                .hint("Check tokenFile in the kubeconfig.")
        };
        user.token = Some(std::fs::read_to_string(&path).map_err(unreadable)?.trim().into());
    }
    if let Some(plugin) = user.exec.take().filter(|_| user.token.is_none()) {
        let status = run(&plugin)?;
        user.token = status["token"].as_str().map(Into::into);
        if let (Some(certificate), Some(key)) =
            (status["clientCertificateData"].as_str(), status["clientKeyData"].as_str())
        {
            user.client_certificate_data = Some(BASE64_STANDARD.encode(certificate));
            user.client_key_data = Some(BASE64_STANDARD.encode(key).into());
        }
    }
    Ok(())
}

/// Returns the `status` of the plugin's ExecCredential.
fn run(plugin: &ExecConfig) -> Result<Value> {
    let program = plugin.command.as_deref().unwrap_or_default();
    let failed = |cause: &dyn std::fmt::Display| {
        Failure::new(format!("the credential plugin {program} {cause}"))
            .hint("Check that kubectl itself can sign in.")
    };
    let interactive =
        plugin.interactive_mode != Some(ExecInteractiveMode::Never) && std::io::stdin().is_terminal();
    if plugin.interactive_mode == Some(ExecInteractiveMode::Always) && !interactive {
        return Err(failed(&"needs a terminal"));
    }
    let mut request = json!({"apiVersion": plugin.api_version, "kind": "ExecCredential", "spec": {"interactive": interactive}});
    if plugin.provide_cluster_info {
        request["spec"]["cluster"] = json!(plugin.cluster);
    }
    let output = Command::new(program)
        .args(plugin.args.iter().flatten())
        .envs(plugin.env.iter().flatten().filter_map(|entry| entry.get("name").zip(entry.get("value"))))
        .env("KUBERNETES_EXEC_INFO", request.to_string())
        .stdin(if interactive { Stdio::inherit() } else { Stdio::null() })
        .stderr(Stdio::inherit())
        .output()
        .map_err(|error| failed(&format!("did not start: {error}")))
        .map_err(|failure| Failure { hint: plugin.install_hint.clone().or(failure.hint), ..failure })?;
    if !output.status.success() {
        return Err(failed(&format!("failed ({})", output.status)));
    }
    let answer: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
    Some(answer["status"].clone())
        .filter(|status| !status.is_blank())
        .ok_or_else(|| failed(&"printed no ExecCredential"))
}
