//! Finds, reads and merges kubeconfig files as kubectl does.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use kube::config::{Kubeconfig, KubeconfigError};
use serde_json::Value;

use super::options::ConnectionOptions;
use crate::base::failure::{Failure, Result};
use crate::base::json::Json;
use crate::base::secrets::scrubbed;

/// These are relative to the file that names them.
const PATH_FIELDS: &[&str] = &["certificate-authority", "client-certificate", "client-key", "tokenFile"];

pub fn broken_kubeconfig(error: KubeconfigError) -> Failure {
    // The parser's own message quotes the file, which holds credentials.
    let cause = match &error {
        KubeconfigError::Parse(_) => "it is not a valid kubeconfig file".to_owned(),
        other => scrubbed(&other.to_string()),
    };
    Failure::new(format!("cannot use the kubeconfig: {cause}")).hint("Check it with: kubectl config view")
}

pub fn load_kubeconfig(options: &ConnectionOptions) -> Result<Kubeconfig> {
    let listed = std::env::var_os("KUBECONFIG").filter(|paths| !paths.is_empty());
    let paths: Vec<PathBuf> = match (&options.kubeconfig, listed) {
        (Some(path), _) => vec![path.into()],
        (None, Some(paths)) => std::env::split_paths(&paths).filter(|path| path.exists()).collect(),
        (None, None) => dirs::home_dir()
            .map(|home| home.join(".kube/config"))
            .into_iter()
            .filter(|path| path.exists())
            .collect(),
    };
    paths.iter().try_fold(Kubeconfig::default(), |merged, path| {
        merged.merge(read(path).map_err(|failure| failure.during(path.display()))?).map_err(broken_kubeconfig)
    })
}

fn read(path: &Path) -> Result<Kubeconfig> {
    let bytes = std::fs::read(path)
        .map_err(|error| broken_kubeconfig(KubeconfigError::ReadConfig(error, path.to_owned())))?;
    let invalid = |_| {
        Failure::new("cannot use the kubeconfig: it is not a valid kubeconfig file")
            .hint("Check it with: kubectl config view")
    };
    let documents: Vec<Value> =
        serde_saphyr::from_multiple(&encoding_rs::UTF_8.decode(&bytes).0).map_err(invalid)?;
    let Some(mut document) = documents.into_iter().next() else { return Ok(Kubeconfig::default()) };
    normalise(&mut document, path.parent().unwrap_or(path));
    for named in document.get_mut("contexts").and_then(Value::as_array_mut).into_iter().flatten() {
        if let Some(context) = named.get_mut("context").and_then(Value::as_object_mut) {
            context.entry("cluster").or_insert("".into());
        }
    }
    refuse_repeated_names(&document)?;
    // kube would take the text "true" for the setting, and send the token to an unverified server.
    if document
        .select("clusters[].cluster.insecure-skip-tls-verify")
        .iter()
        .any(|(_, value)| !value.is_boolean())
    {
        return Err(Failure::new("the kubeconfig's insecure-skip-tls-verify is neither true nor false")
            .hint("Write it without quotes, or remove it."));
    }
    Kubeconfig::from_yaml(&document.to_string()).map_err(broken_kubeconfig)
}

/// Choosing between two entries of one name could pair a token with the wrong server.
fn refuse_repeated_names(document: &Value) -> Result<()> {
    for section in ["clusters", "contexts", "users"] {
        let mut seen = HashSet::new();
        for entry in document[section].items() {
            let name = entry["name"].text();
            if !seen.insert(name) {
                return Err(Failure::new(format!("the kubeconfig has two {section} named \"{name}\""))
                    .hint("Remove or rename one of them."));
            }
        }
    }
    Ok(())
}

/// Go cannot tell an empty field from an absent one, so tools write both.
fn normalise(value: &mut Value, folder: &Path) {
    for item in value.as_array_mut().into_iter().flatten() {
        normalise(item, folder);
    }
    let Some(fields) = value.as_object_mut() else { return };
    fields
        .retain(|key, inner| ["name", "value"].contains(&key.as_str()) || !(inner.is_null() || *inner == ""));
    for (key, inner) in fields {
        if inner.is_string()
            && (PATH_FIELDS.contains(&key.as_str())
                || (key == "command" && inner.text().contains(std::path::MAIN_SEPARATOR)))
        {
            *inner = folder.join(inner.text()).to_string_lossy().into();
        }
        normalise(inner, folder);
    }
}
