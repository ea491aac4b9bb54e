//! Chooses the server and the user as kubectl does. kube does the rest; docs/limits.md lists
//! where the two still differ.

use kube::Config;
use kube::config::{
    AuthInfo, Cluster, Context, KubeConfigOptions, Kubeconfig, NamedAuthInfo, NamedCluster, NamedContext,
};

use super::ConnectionOptions;
use super::kubeconfig_files::{broken_kubeconfig, load_kubeconfig};
use super::no_proxy::{is_direct, no_proxy};
use crate::base::failure::{Failure, Result};

#[derive(Clone)]
pub struct Connection {
    pub config: Config,
    /// The key of the local history.
    pub server: String,
    pub user_name: String,
    pub context: String,
}

impl Connection {
    /// None when there is no kubeconfig at all. A broken one is an error, and never leads to
    /// in-cluster credentials, which could be another cluster's.
    pub async fn find(options: &ConnectionOptions) -> Result<Option<Self>> {
        let mut kubeconfig = load_kubeconfig(options)?;
        let context = options.context.clone().or(kubeconfig.current_context.clone());
        let is_unconfigured = kubeconfig.contexts.is_empty()
            && options.context.is_none()
            && options.cluster.is_none()
            && options.server.is_none();
        let (mut config, user_name) = if is_unconfigured {
            let was_asked_for = options.kubeconfig.is_some()
                || std::env::var_os("KUBECONFIG").is_some_and(|paths| !paths.is_empty());
            let Some(config) = (!was_asked_for).then(Config::incluster).and_then(Result::ok) else {
                return Ok(None);
            };
            (config, "service account".to_owned())
        } else {
            let user_name = narrow(&mut kubeconfig, options)?;
            let own_proxy = own_proxy(&kubeconfig)?;
            let mut config = Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default())
                .await
                .map_err(broken_kubeconfig)?;
            if own_proxy.is_some() {
                // As in kubectl, NO_PROXY has no say over the kubeconfig's own proxy.
                config.proxy_url = own_proxy;
            } else if is_direct(&config.cluster_url, &no_proxy()) {
                // kube has taken HTTPS_PROXY for more servers than kubectl does.
                config.proxy_url = None;
            }
            (config, user_name)
        };
        override_user(&mut config, options)?;
        // Writes must never be repeated blindly, so retries are ours.
        config.default_retry = false;
        if let Some(namespace) = options.namespace.as_ref().filter(|namespace| !namespace.is_empty()) {
            config.default_namespace.clone_from(namespace);
        }
        let server = without_credentials(config.cluster_url.to_string().trim_end_matches('/'));
        // With another server, the context no longer says where the requests go.
        let context = match context {
            Some(name) if options.server.is_none() => name,
            _ => server.clone(),
        };
        Ok(Some(Self { config, server, context, user_name: options.as_user.clone().unwrap_or(user_name) }))
    }

    pub async fn require(options: &ConnectionOptions) -> Result<Self> {
        Self::find(options).await?.ok_or_else(|| {
            Failure::new("found no kubeconfig with a context")
                .hint("Set KUBECONFIG, or pass --kubeconfig FILE.")
        })
    }

    pub fn namespace(&self) -> &str {
        &self.config.default_namespace
    }
}

pub fn without_credentials(url: &str) -> String {
    let (scheme, rest) = url.split_at(url.find("://").map_or(0, |end| end + 3));
    format!("{scheme}{}", rest.rsplit('@').next().unwrap_or(rest))
}

fn own_proxy(narrowed: &Kubeconfig) -> Result<Option<http::Uri>> {
    let cluster = narrowed.clusters.first().and_then(|named| named.cluster.as_ref());
    let url = cluster.and_then(|cluster| cluster.proxy_url.as_deref()).filter(|url| !url.is_empty());
    url.map(str::parse).transpose().map_err(|_| {
        Failure::new("the kubeconfig's proxy-url is not an address").hint("Write it as http://HOST:PORT.")
    })
}

/// Reduces the kubeconfig to the one chosen cluster and user, and returns the user's name.
fn narrow(kubeconfig: &mut Kubeconfig, options: &ConnectionOptions) -> Result<String> {
    let missing = |what: &str, name: &str| {
        Failure::new(format!("the kubeconfig has no {what} named \"{name}\""))
            .hint(format!("List them with: kubectl config get-{what}s"))
    };
    let context = match options.context.as_ref().or(kubeconfig.current_context.as_ref()) {
        Some(name) => kubeconfig
            .contexts
            .iter()
            .find(|named| named.name == *name)
            .ok_or_else(|| missing("context", name))?
            .context
            .clone(),
        None => None,
    };
    let context = context.unwrap_or_default();

    let cluster_name = options.cluster.as_ref().unwrap_or(&context.cluster);
    let mut cluster = match kubeconfig.clusters.iter().find(|named| named.name == *cluster_name) {
        Some(named) => named.cluster.clone().unwrap_or_default(),
        None if options.server.is_some() && options.cluster.is_none() => Cluster::default(),
        None if cluster_name.is_empty() => {
            return Err(Failure::new("the kubeconfig has no current context").hint("Pass --context NAME."));
        }
        None => return Err(missing("cluster", cluster_name)),
    };
    override_cluster(&mut cluster, options)?;

    let user_name = options.user.clone().or(context.user).unwrap_or_default();
    let user = match kubeconfig.auth_infos.iter().find(|named| named.name == user_name) {
        Some(named) => named.auth_info.clone(),
        None if user_name.is_empty() || options.token.is_some() => None,
        None => return Err(missing("user", &user_name)),
    };
    let only = || "chosen".to_owned();
    let namespace = context.namespace.filter(|namespace| !namespace.is_empty());
    let context = Context { cluster: only(), user: Some(only()), namespace, ..Context::default() };
    *kubeconfig = Kubeconfig {
        clusters: vec![NamedCluster { name: only(), cluster: Some(cluster), ..Default::default() }],
        auth_infos: vec![NamedAuthInfo { name: only(), auth_info: user, ..Default::default() }],
        contexts: vec![NamedContext { name: only(), context: Some(context), ..Default::default() }],
        current_context: Some(only()),
        ..Kubeconfig::default()
    };
    Ok(user_name)
}

fn override_cluster(cluster: &mut Cluster, options: &ConnectionOptions) -> Result<()> {
    let is_insecure = options.insecure_skip_tls_verify == Some(true);
    if is_insecure && options.certificate_authority.is_some() {
        return Err(Failure::new("--certificate-authority contradicts --insecure-skip-tls-verify")
            .hint("Pass only one of them."));
    }
    if is_insecure || options.certificate_authority.is_some() {
        cluster.certificate_authority.clone_from(&options.certificate_authority);
        cluster.certificate_authority_data = None;
        cluster.insecure_skip_tls_verify = None;
    }
    cluster.insecure_skip_tls_verify = options.insecure_skip_tls_verify.or(cluster.insecure_skip_tls_verify);
    let has_file = cluster.certificate_authority.is_some();
    let has_data = cluster.certificate_authority_data.is_some();
    if has_file && has_data {
        return Err(Failure::new(
            "the kubeconfig has both certificate-authority and certificate-authority-data",
        )
        .hint("Remove one of them from its cluster."));
    }
    let has_authority = has_file || has_data;
    if has_authority && cluster.insecure_skip_tls_verify == Some(true) {
        return Err(Failure::new("the kubeconfig has both a CA and insecure-skip-tls-verify")
            .hint("Remove insecure-skip-tls-verify from its cluster, so that the server is verified."));
    }
    // The kubeconfig's name is that of its own server, and must not vouch for another.
    if options.tls_server_name.is_some() || options.server.is_some() {
        cluster.tls_server_name.clone_from(&options.tls_server_name);
    }
    if let Some(data) = &mut cluster.certificate_authority_data {
        data.retain(|c| !c.is_whitespace());
    }

    let server = options.server.clone().or(cluster.server.take()).unwrap_or_default();
    // Without a scheme kubectl sends no credentials, so https is never assumed.
    let is_usable = server.parse::<http::Uri>().is_ok_and(|url| {
        matches!(url.scheme_str(), Some("http" | "https")) && url.host().is_some_and(|host| !host.is_empty())
    });
    if !is_usable {
        return Err(Failure::new(format!(
            "\"{}\" is not the address of a server",
            without_credentials(&server)
        ))
        .hint("Write it as https://HOST:PORT."));
    }
    cluster.server = Some(server);
    Ok(())
}

fn override_user(config: &mut Config, options: &ConnectionOptions) -> Result<()> {
    let user = &mut config.auth_info;

    if options.token.is_some() {
        *user = AuthInfo {
            token: options.token.clone(),
            token_file: None,
            auth_provider: None,
            password: None,
            ..user.clone()
        };
    }
    if options.client_certificate.is_some() {
        (user.client_certificate, user.client_certificate_data) = (options.client_certificate.clone(), None);
    }
    if options.client_key.is_some() {
        (user.client_key, user.client_key_data) = (options.client_key.clone(), None);
    }
    // As in kubectl, no credential travels over plain HTTP.
    if config.cluster_url.scheme_str() == Some("http") {
        *user = AuthInfo {
            impersonate: user.impersonate.take(),
            impersonate_groups: user.impersonate_groups.take(),
            ..AuthInfo::default()
        };
    }
    if user.username.is_some()
        && (user.token.is_some() || user.token_file.is_some())
        && user.password.is_some()
    {
        return Err(
            Failure::new("the kubeconfig's user has both a token and a password").hint("Remove one of them.")
        );
    }
    user.impersonate = options.as_user.clone().or(user.impersonate.take());
    if !options.as_group.is_empty() {
        user.impersonate_groups = Some(options.as_group.clone());
    }
    if user.impersonate.is_none() && !options.as_group.is_empty() {
        return Err(Failure::new("--as-group needs a user to impersonate").hint("Add --as USER."));
    }
    Ok(())
}
