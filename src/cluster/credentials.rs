//! Turns a token file or an exec plugin into plain credentials. Left to itself, kube runs the
//! plugin three times and chokes on a newline in the file.

use std::collections::HashMap;
use std::io::IsTerminal;
use std::process::Stdio;

use base64::prelude::{BASE64_STANDARD, Engine};
use kube::config::{AuthInfo, ExecConfig, ExecInteractiveMode};
use secrecy::ExposeSecret;
use serde_json::{Value, json};

use crate::base::failure::{Cause, Failure, Result};
use crate::base::json::Json;

pub async fn resolve(user: &mut AuthInfo) -> Result<()> {
    if let Some(path) = user.token_file.take() {
        let unreadable = |error| {
            Failure::new(format!("cannot read the token file {path}: {error}"))
                .hint("Check tokenFile in the kubeconfig.")
        };
        user.token = Some(std::fs::read_to_string(&path).map_err(unreadable)?.trim().into());
    }
    if let Some(plugin) = user.exec.take()
        && user.token.is_none()
    {
        let status = run(&plugin).await?;
        user.token = status["token"].as_str().filter(|token| !token.is_empty()).map(Into::into);
        if let (Some(certificate), Some(key)) =
            (status["clientCertificateData"].as_str(), status["clientKeyData"].as_str())
        {
            user.client_certificate_data = Some(BASE64_STANDARD.encode(certificate));
            user.client_key_data = Some(BASE64_STANDARD.encode(key).into());
        }
    }
    if let Some(provider) = &mut user.auth_provider {
        withhold_refresh_token(&mut provider.config);
    }
    // kube panics on a token that cannot be sent in a header.
    let provided = user
        .auth_provider
        .iter()
        .flat_map(|provider| &provider.config)
        .filter(|(key, _)| key.ends_with("token"));
    let mut tokens =
        user.token.iter().map(ExposeSecret::expose_secret).chain(provided.map(|(_, token)| token.as_str()));
    if tokens.any(|token| http::HeaderValue::from_str(token).is_err()) {
        return Err(Failure::new("the token holds a line break or another character that cannot be sent")
            .hint("Check the token, without printing it."));
    }
    Ok(())
}

/// kube verifies an OIDC issuer with the system's roots, even where the kubeconfig trusts only its own CA.
fn withhold_refresh_token(provider: &mut HashMap<String, String>) {
    if provider.keys().any(|key| key.starts_with("idp-certificate-authority")) {
        provider.remove("refresh-token");
    }
}

/// Returns the `status` of the plugin's ExecCredential.
async fn run(plugin: &ExecConfig) -> Result<Value> {
    let program = plugin.command.as_deref().unwrap_or_default();
    let failed = |cause: &dyn std::fmt::Display| {
        Failure::new(format!("the credential plugin {program} {cause}"))
            .hint("Check that kubectl itself can sign in.")
            .caused_by(Cause::SignIn)
    };
    let interactive =
        plugin.interactive_mode != Some(ExecInteractiveMode::Never) && std::io::stdin().is_terminal();
    if plugin.interactive_mode == Some(ExecInteractiveMode::Always) && !interactive {
        return Err(failed(&"needs a terminal"));
    }
    let mut request = json!({
        "apiVersion": plugin.api_version,
        "kind": "ExecCredential",
        "spec": {"interactive": interactive},
    });
    if plugin.provide_cluster_info {
        request["spec"]["cluster"] = json!(plugin.cluster);
    }
    let output = tokio::process::Command::new(program)
        .kill_on_drop(true)
        .args(plugin.args.iter().flatten())
        .envs(plugin.env.iter().flatten().filter_map(|entry| entry.get("name").zip(entry.get("value"))))
        .env("KUBERNETES_EXEC_INFO", request.to_string())
        .stdin(if interactive { Stdio::inherit() } else { Stdio::null() })
        .stdout(Stdio::piped())
        .stderr(Stdio::inherit())
        .spawn()
        .map_err(|error| failed(&format!("did not start: {error}")))
        .map_err(|failure| Failure { hint: plugin.install_hint.clone().or(failure.hint), ..failure })?;
    let output = output.wait_with_output().await.map_err(|error| failed(&format!("broke off: {error}")))?;
    if !output.status.success() {
        return Err(failed(&format!("failed ({})", output.status)));
    }
    let answer: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
    Some(answer["status"].clone())
        .filter(|status| !status.is_blank())
        .ok_or_else(|| failed(&"printed no ExecCredential"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_issuer_with_its_own_authority_gets_no_refresh_token() {
        for (key, is_kept) in [("client-id", true), ("idp-certificate-authority-data", false)] {
            let mut provider =
                HashMap::from([key, "refresh-token"].map(|key| (key.to_owned(), "x".to_owned())));
            withhold_refresh_token(&mut provider);
            assert_eq!(provider.contains_key("refresh-token"), is_kept, "{key}");
        }
    }
}
