//! The CRDs of each release: the real ones under `STRIMZI_RELEASES`, or else our compact ones.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use serde_json::{Value, json};

use super::server::{ROOT, Server, tools};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Strimzi {
    V0_32,
    V0_45,
    V0_48,
    V0_51,
    V1_2,
}

/// The documents of a file as kubectl reads them.
pub fn read_with_kubectl(path: &Path) -> Vec<Value> {
    let mut kubectl = Command::new(tools().join("kubectl"));
    kubectl
        .env("KUBECONFIG", "/dev/null")
        .args(["annotate", "--local", "none-", "-o", "json", "-f"])
        .arg(path);
    let output = kubectl.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::Deserializer::from_slice(&output.stdout).into_iter().map(Result::unwrap).collect()
}

fn remove_fields(schema: &mut Value, names: &[&str]) {
    if let Some(fields) = schema.get_mut("properties").and_then(Value::as_object_mut) {
        fields.retain(|name, _| !names.contains(&name.as_str()));
    }
    schema
        .as_object_mut()
        .into_iter()
        .flat_map(|map| map.values_mut())
        .for_each(|inner| remove_fields(inner, names));
}

impl Strimzi {
    pub const ALL: [Self; 5] = [Self::V0_32, Self::V0_45, Self::V0_48, Self::V0_51, Self::V1_2];

    pub fn number(self) -> &'static str {
        ["0.32.0", "0.45.2", "0.48.0", "0.51.0", "1.2.0"][self as usize]
    }

    pub fn api_version(self) -> &'static str {
        if self == Self::V1_2 { "v1" } else { "v1beta2" }
    }

    /// The folder with this release's own `crds` and `examples`.
    pub fn real_files(self) -> Option<PathBuf> {
        std::env::var_os("STRIMZI_RELEASES").map(|folder| Path::new(ROOT).join(folder).join(self.number()))
    }

    pub fn crds(self) -> Vec<Value> {
        self.real_files()
            .map_or_else(|| self.compact_crds(), |folder| read_with_kubectl(&folder.join("crds")))
    }

    pub fn compact_crds(self) -> Vec<Value> {
        let mut crds = read_with_kubectl(&Path::new(ROOT).join("tests/support/crds.yaml"));
        crds.retain(|crd| self > Self::V0_32 || crd["spec"]["names"]["kind"] != "KafkaNodePool");
        for crd in &mut crds {
            let mut old = crd["spec"]["versions"][0].clone();
            if self == Self::V0_32 {
                remove_fields(
                    &mut old,
                    &["operatorLastSuccessfulVersion", "kafkaMetadataVersion", "kafkaMetadataState"],
                );
                remove_fields(&mut old, &["registeredNodeIds", "autoRebalance", "kraftMetadata"]);
            }
            let pointer = "/schema/openAPIV3Schema/properties/spec/properties/kafka/properties";
            if let Some(kafka) = old.pointer_mut(pointer).filter(|_| self >= Self::V0_48) {
                kafka["metricsConfig"]["properties"]["values"] = json!({"type": "object"});
            }
            let mut new = old.clone();
            (new["name"], new["storage"]) = (json!("v1"), json!(self == Self::V1_2));
            remove_fields(&mut new, &["overrides", "zookeeper", "statefulset"]);
            if let Some(kafka) = new.pointer_mut(pointer).and_then(Value::as_object_mut) {
                kafka.retain(|name, _| !["replicas", "storage", "resources"].contains(&name.as_str()));
            }
            crd["spec"]["versions"] = match self {
                Self::V1_2 => json!([new]),
                Self::V0_51 => json!([new, old]),
                _ => json!([old]),
            };
        }
        crds
    }

    /// One server for each release, shared by all tests.
    pub fn server(self) -> &'static Server {
        static SERVERS: [OnceLock<Server>; 5] = [const { OnceLock::new() }; 5];
        SERVERS[self as usize].get_or_init(|| {
            let server = Server::start();
            server.install(&self.crds());
            for (name, expands) in [("standard", true), ("fast", true), ("zone-a", true), ("zone-b", true), ("zone-c", true), ("rigid", false)] {
                let class = json!({"metadata": {"name": name}, "provisioner": "none", "allowVolumeExpansion": expands});
                server.request("POST", "/apis/storage.k8s.io/v1/storageclasses", &class);
            }
            server
        })
    }
}
