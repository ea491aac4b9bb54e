//! One test's namespace, kubeconfig and data folder.

use std::ops::Deref;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use super::server::{Server, eventually};
use super::{Shell, Strimzi};

pub struct Sandbox {
    shell: Shell,
    pub server: &'static Server,
    pub release: Strimzi,
}

impl Deref for Sandbox {
    type Target = Shell;

    fn deref(&self) -> &Shell {
        &self.shell
    }
}

impl Sandbox {
    pub fn on(release: Strimzi) -> Self {
        Self::on_server(release.server(), release)
    }

    pub fn on_server(server: &'static Server, release: Strimzi) -> Self {
        static NEXT: AtomicUsize = AtomicUsize::new(100);
        let mut shell = Shell::offline();
        // As long as `demo`, so that replacing it moves no line break.
        shell.namespace = format!("q{}", NEXT.fetch_add(1, Ordering::Relaxed));
        server.request("POST", "/api/v1/namespaces", &json!({"metadata": {"name": shell.namespace}}));
        let admin = std::fs::read_to_string(&server.kubeconfig).unwrap();
        shell.write(
            "kubeconfig",
            admin.replace("user: admin}", &format!("user: admin, namespace: {}}}", shell.namespace)),
        );
        Self { shell, server, release }
    }

    /// `target` is `plural` or `plural/name`.
    pub fn url(&self, target: &str) -> String {
        let group = match target.split('/').next().unwrap() {
            "persistentvolumeclaims" | "pods" | "secrets" | "configmaps" | "resourcequotas" => {
                "api/v1".to_owned()
            }
            "statefulsets" => "apis/apps/v1".to_owned(),
            "horizontalpodautoscalers" => "apis/autoscaling/v1".to_owned(),
            "roles" | "rolebindings" => "apis/rbac.authorization.k8s.io/v1".to_owned(),
            "strimzipodsets" => format!("apis/core.strimzi.io/{}", self.release.api_version()),
            _ => format!("apis/kafka.strimzi.io/{}", self.release.api_version()),
        };
        format!("/{group}/namespaces/{}/{target}", self.namespace)
    }

    /// Adds this release's `apiVersion` where there is none.
    pub fn versioned(&self, mut resource: Value) -> Value {
        if resource["apiVersion"].is_null() {
            let group = if resource["kind"] == "StrimziPodSet" { "core" } else { "kafka" };
            resource["apiVersion"] = json!(format!("{group}.strimzi.io/{}", self.release.api_version()));
        }
        resource
    }

    pub fn create(&self, resources: impl IntoIterator<Item = Value>) {
        for resource in resources {
            let plural = resource["kind"].as_str().unwrap().to_lowercase() + "s";
            self.server.request("POST", &self.url(&plural), &self.versioned(resource));
        }
    }

    pub fn save(&self, name: &str, resources: impl IntoIterator<Item = Value>) {
        self.write_all(
            name,
            &resources.into_iter().map(|resource| self.versioned(resource)).collect::<Vec<_>>(),
        );
    }

    pub fn get(&self, target: &str) -> Value {
        self.server.request("GET", &self.url(target), &Value::Null)
    }

    pub fn exists(&self, target: &str) -> bool {
        self.server.try_request("GET", &self.url(target), &Value::Null).0 == 200
    }

    /// A merge patch that goes around the plugin.
    pub fn edit(&self, target: &str, patch: Value) {
        self.server.request("PATCH", &self.url(target), &patch);
    }

    pub fn set_status(&self, target: &str, status: Value) {
        self.edit(&format!("{target}/status"), json!({"status": status}));
    }

    pub fn delete(&self, target: &str) {
        self.server.request("DELETE", &self.url(target), &Value::Null);
    }

    /// Returns the flag that acts as a user who has only these verbs on these Strimzi resources.
    pub fn user_with(&self, verbs: &[&str], resources: &[&str]) -> String {
        let rule = json!({"apiGroups": ["kafka.strimzi.io", "core.strimzi.io"], "resources": resources, "verbs": verbs});
        self.user_with_rules(&format!("{}-{}", verbs.len(), resources.len()), &json!([rule]))
    }

    pub fn user_with_rules(&self, name: &str, rules: &Value) -> String {
        let (metadata, api) = (json!({"name": name}), "rbac.authorization.k8s.io/v1");
        self.create([
            json!({"apiVersion": api, "kind": "Role", "metadata": metadata, "rules": rules}),
            json!({"apiVersion": api, "kind": "RoleBinding", "metadata": metadata,
                   "roleRef": {"kind": "Role", "name": name}, "subjects": [{"kind": "User", "name": name}]}),
        ]);
        eventually("the role", || {
            let [verb, kind] = ["verbs", "resources"].map(|key| rules[0][key][0].as_str().unwrap());
            let only = rules[0]["resourceNames"][0].as_str().map(|one| format!("/{one}")).unwrap_or_default();
            self.sh(&format!("kubectl auth can-i {verb} {kind}{only} --as {name}")).status == 0
        });
        format!("--as {name}")
    }

    /// The rights of Strimzi's own `strimzi-admin` role: no `/status`, CRDs, claims or classes.
    pub fn strimzi_admin(&self) -> String {
        let kinds = [
            "kafkas",
            "kafkanodepools",
            "kafkaconnects",
            "kafkaconnectors",
            "kafkamirrormakers",
            "kafkamirrormaker2s",
            "kafkabridges",
            "kafkatopics",
            "kafkausers",
            "kafkarebalances",
            "strimzipodsets",
        ];
        self.user_with(&["get", "list", "watch", "create", "delete", "patch", "update"], &kinds)
    }

    /// Each record as `previous>new state`, newest first.
    pub fn history(&self, flags: &str) -> Vec<String> {
        let history = self.json(0, &format!("history {flags}"));
        let line = |record: &Value| {
            format!(
                "{}>{} {}",
                record["previousReplicas"],
                record["replicas"],
                record["state"].as_str().unwrap()
            )
        };
        history["items"].as_array().unwrap().iter().map(line).collect()
    }
}
