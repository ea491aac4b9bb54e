//! Which servers kubectl reaches without `HTTPS_PROXY`. The rules are those of Go's `httpproxy`.

use std::net::IpAddr;

use http::Uri;
use http::uri::Authority;
use ipnet::IpNet;

const HTTPS_PORT: u16 = 443;

pub fn no_proxy() -> String {
    let mut values = ["NO_PROXY", "no_proxy"].into_iter().filter_map(|name| std::env::var(name).ok());
    values.find(|value| !value.is_empty()).unwrap_or_default()
}

pub fn is_direct(server: &Uri, no_proxy: &str) -> bool {
    if server.scheme_str() != Some("https") {
        return true;
    }
    let host = server.host().unwrap_or_default().to_lowercase();
    if host == "localhost" || address(&host).is_some_and(|address| address.is_loopback()) {
        return true;
    }
    let port = server.port_u16().unwrap_or(HTTPS_PORT);
    no_proxy.to_lowercase().split(',').any(|entry| covers(entry.trim(), &host, port))
}

fn address(host: &str) -> Option<IpAddr> {
    host.trim_matches(['[', ']']).parse().ok()
}

fn covers(entry: &str, host: &str, port: u16) -> bool {
    if entry == "*" {
        return true;
    }
    if let Ok(network) = entry.parse::<IpNet>() {
        return address(host).is_some_and(|address| network.contains(&address));
    }
    // The colons of a bare IPv6 address do not start a port.
    if address(entry).is_some() {
        return address(entry) == address(host);
    }
    let Ok(entry) = entry.parse::<Authority>() else { return false };
    if entry.port_u16().is_some_and(|only| only != port) {
        return false;
    }
    let name = entry.host();
    if address(host).is_some() {
        return address(name) == address(host);
    }
    match name.strip_prefix("*.").or(name.strip_prefix('.')) {
        Some(parent) => host.ends_with(&format!(".{parent}")),
        None => host == name || host.ends_with(&format!(".{name}")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_server_is_direct_where_it_is_for_kubectl() {
        for (server, no_proxy, expected) in [
            ("https://api.example.com", "", false),
            ("http://api.example.com", "", true),
            ("https://localhost:6443", "", true),
            ("https://[::1]:6443", "", true),
            ("https://api.example.com", "other.test, EXAMPLE.com", true),
            ("https://api.example.com", "other.test,*", true),
            ("https://api.example.com", "*.example.com", true),
            ("https://example.com", ".example.com", false),
            ("https://badexample.com", "example.com", false),
            ("https://api.example.com", "example.com:443", true),
            ("https://api.example.com:6443", "example.com:443", false),
            ("https://192.0.2.7:6443", "192.0.2.7:6443", true),
            ("https://192.0.2.7", "192.0.2.0/24", true),
            ("https://192.0.2.7", "2.7", false),
            ("https://[2001:db8::7]", "2001:db8::7", true),
            ("https://[2001:db8::7]", "2001:db8::/32", true),
        ] {
            assert_eq!(is_direct(&server.parse().unwrap(), no_proxy), expected, "{server} with {no_proxy}");
        }
    }
}
