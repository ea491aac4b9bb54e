//! kubectl's connection flags.

use std::time::Duration;

use clap::Args;

use crate::base::words::shell_word;

#[derive(Debug, Clone, Default, Args)]
#[command(next_help_heading = "Connection")]
pub struct ConnectionOptions {
    /// The namespace, in place of the context's
    #[arg(short, long, global = true, value_name = "NAME")]
    pub namespace: Option<String>,
    /// The kubeconfig file, in place of $KUBECONFIG or ~/.kube/config
    #[arg(long, global = true, value_name = "FILE")]
    pub kubeconfig: Option<String>,
    /// The kubeconfig context to use
    #[arg(long, global = true, value_name = "NAME")]
    pub context: Option<String>,
    /// The kubeconfig cluster to use
    #[arg(long, global = true, value_name = "NAME", hide_short_help = true)]
    pub cluster: Option<String>,
    /// The kubeconfig user to use
    #[arg(long, global = true, value_name = "NAME", hide_short_help = true)]
    pub user: Option<String>,
    /// The address of the API server
    #[arg(short, long, global = true, value_name = "URL", hide_short_help = true)]
    pub server: Option<String>,
    /// A bearer token for the API server
    #[arg(long, global = true, hide_short_help = true)]
    pub token: Option<secrecy::SecretString>,
    /// A user to impersonate
    #[arg(long = "as", global = true, value_name = "USER", hide_short_help = true)]
    pub as_user: Option<String>,
    /// A group to impersonate; repeatable
    #[arg(long, global = true, value_name = "GROUP", hide_short_help = true)]
    pub as_group: Vec<String>,
    /// The certificate authority of the API server
    #[arg(long, global = true, value_name = "FILE", hide_short_help = true)]
    pub certificate_authority: Option<String>,
    /// A client certificate for TLS
    #[arg(long, global = true, value_name = "FILE", hide_short_help = true)]
    pub client_certificate: Option<String>,
    /// The key of the client certificate
    #[arg(long, global = true, value_name = "FILE", hide_short_help = true)]
    pub client_key: Option<String>,
    /// The name to expect in the server's certificate
    #[arg(long, global = true, value_name = "NAME", hide_short_help = true)]
    pub tls_server_name: Option<String>,
    /// Do not verify the server's certificate
    #[arg(long, global = true, value_name = "BOOL", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "true", hide_short_help = true, hide_possible_values = true)]
    pub insecure_skip_tls_verify: Option<bool>,
    /// How long one request may take, retries included; 0 for no limit [default: 20s]
    #[arg(long, global = true, value_name = "DURATION", value_parser = parse_duration)]
    #[arg(hide_short_help = true)]
    pub request_timeout: Option<Duration>,
    /// Show each request on stderr, without credentials
    #[arg(short, long, visible_alias = "v", global = true, value_name = "LEVEL", num_args = 0..=1)]
    #[arg(require_equals = true, default_missing_value = "6")]
    pub verbose: Option<u8>,
    /// How long a credential plugin may take at the start.
    #[arg(skip)]
    pub sign_in_limit: Option<Duration>,
}

const A_YEAR: Duration = Duration::from_secs(365 * 24 * 3600);

pub fn zero_as_unlimited(limit: Duration) -> Duration {
    if limit.is_zero() { A_YEAR } else { limit }
}

/// A duration as kubectl takes it: with units, or as whole seconds.
pub fn parse_duration(text: &str) -> Result<Duration, String> {
    let duration = text.parse().map(Duration::from_secs).or_else(|_| humantime::parse_duration(text));
    let within_a_year = duration.ok().filter(|duration| *duration <= A_YEAR);
    within_a_year.ok_or_else(|| "expected a duration such as 30s, 5m or 1h".to_owned())
}

impl ConnectionOptions {
    /// As in kubectl, an empty value is no value, so that a script can pass an unset variable.
    pub fn drop_empty_values(&mut self) {
        let Self {
            namespace,
            kubeconfig,
            context,
            cluster,
            user,
            server,
            as_user,
            certificate_authority,
            client_certificate,
            client_key,
            tls_server_name,
            ..
        } = self;
        for value in [
            namespace,
            kubeconfig,
            context,
            cluster,
            user,
            server,
            as_user,
            certificate_authority,
            client_certificate,
            client_key,
            tls_server_name,
        ] {
            value.take_if(|text| text.is_empty());
        }
        self.token.take_if(|token| secrecy::ExposeSecret::expose_secret(token).is_empty());
    }

    /// The flags that a suggested command needs to reach the same cluster as the same user.
    pub fn as_flags(&self) -> String {
        let server = self.server.as_deref().map(super::kubeconfig::without_credentials);
        let flags = [
            ("kubeconfig", &self.kubeconfig),
            ("context", &self.context),
            ("cluster", &self.cluster),
            ("user", &self.user),
            ("server", &server),
            ("as", &self.as_user),
        ];
        let given = flags.into_iter().filter_map(|(name, value)| Some((name, value.as_ref()?)));
        let groups = self.as_group.iter().map(|group| ("as-group", group));
        given.chain(groups).map(|(name, value)| format!(" --{name} {}", shell_word(value))).collect()
    }
}
