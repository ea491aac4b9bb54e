//! Keeping what may be a credential out of the output.

use std::sync::LazyLock;

use regex_lite::Regex;
use serde_json::Value;

use super::json::Json;

pub const MASK: &str = "(masked)";

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid literal pattern")
}

/// Whether a field or variable of this name holds a credential, as opposed to saying where one is.
pub fn sounds_secret(name: &str) -> bool {
    static SECRET: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?i)passw|passphrase|passcode|secret|token|credential|jaas|(pass|pwd|[._-]pw)$|(^|[._-])(pass|pwd|pin|sig|auth)([._-]|$)|(_|\.|-|api|access|account|private|license)key|connection[._-]?string|user\.info|authorization$|cookie$",
        )
    });
    static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?i)(name|path|file|uri|url|location|type|ref|class|mechanism|\.ms|seconds|converter|serializer|enabled?)$",
        )
    });
    SECRET.is_match(name) && !REFERENCE.is_match(name)
}

/// Text without the credentials in it: in a URL, after `Bearer`, or assigned to a telling name.
pub fn scrubbed(text: &str) -> String {
    static IN_PLACE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?i)(://|\bjdbc:oracle:\w+:)[^\s/@]*[:/][^\s@]*@(?:[^\s/@,;]*@)*|(://)[^\s/@]+@|(\bBearer[ +%]|\bBasic )[\w+/=.~%-]{5,}|(-----BEGIN [A-Z ]*PRIVATE KEY)[\s\S]*",
        )
    });
    static ASSIGNED: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"([\w.-]+)(\s?=\s?|\\?":\s?|: Invalid value: )"#));
    static VALUE: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"^(\\".*?\\"|"(\\.|[^"\\])*"|'[^']*'|[^\s;&,]+)"#));
    let text = IN_PLACE.replace_all(text, |found: &regex_lite::Captures| {
        let kept = found.iter().skip(1).flatten().next().map_or("", |kept| kept.as_str());
        format!("{kept}{MASK}{}", if found[0].ends_with('@') { "@" } else { "" })
    });
    let text = without_secret_words(&text);
    let mut result = String::new();
    let mut copied = 0;
    for found in ASSIGNED.captures_iter(&text) {
        let (before, start) = found.get(0).map_or((0, 0), |whole| (whole.start(), whole.end()));
        // In an address, these words alone are common names for a key.
        let is_key_in_address = text[..before].ends_with(['?', '&'])
            && (["code", "key"].contains(&&found[1]) || found[1].to_lowercase().ends_with("signature"));
        if start >= copied
            && (sounds_secret(&found[1]) || is_key_in_address)
            && let Some(value) = VALUE.find(&text[start..])
        {
            result.extend([&text[copied..start], MASK]);
            copied = start + value.end();
        }
    }
    result + &text[copied..]
}

/// Masks what follows a command's flag for a password, and the values that Kafka quotes when it refuses one.
fn without_secret_words(text: &str) -> String {
    static AFTER_FLAG: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"((?:^|\s)(?:--?[\w-]*(?:pass|password|token|secret) |(?:-u|--user) [^\s:]+:|pass:))[^\s-]\S*|(specified for key )'[^']*'",
        )
    });
    static REFUSED: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"Invalid value .*? for configuration ([\w.-]+)"));
    // Patterns are slow, and this runs on every value of a plan.
    if !text.contains(' ') {
        return text.to_owned();
    }
    let text = AFTER_FLAG.replace_all(text, format!("${{1}}${{2}}{MASK}"));
    let text = REFUSED.replace_all(&text, |found: &regex_lite::Captures| {
        if sounds_secret(&found[1]) {
            format!("Invalid value {MASK} for configuration {}", &found[1])
        } else {
            found[0].to_owned()
        }
    });
    text.into_owned()
}

/// A server's message without the objects that it quotes, which can be the whole live resource.
pub fn without_quoted_objects(message: &str) -> String {
    static OBJECT: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r#""(\{|map\[)(\\.|[^"\\])*"|(&?[\w.\[\]]+( \{\})?)?\{\\?"[\s\S]*\}|map\[[\s\S]*\]"#)
    });
    scrubbed(&OBJECT.replace_all(message, "(an object)"))
}

/// Whether a setting's value holds an HTTP header that may carry a credential. Services make up
/// their own names for those, so only the standard headers about the content are known not to.
fn holds_a_secret_header(text: &str) -> bool {
    static HEADER: LazyLock<Regex> = LazyLock::new(|| pattern(r#"(?:^|[,;|{\n])\s*['"]?([\w-]+)['"]?\s*:"#));
    static HARMLESS: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?i)^(accept|content-|cache-control|connection|host|user-agent)"));
    HEADER.captures_iter(text).any(|found| !HARMLESS.is_match(&found[1]))
}

/// Whether this plain value, under this name, may be a credential.
pub fn may_be_secret(name: &str, value: &Value) -> bool {
    match value {
        Value::String(text) => {
            let are_headers = name.to_lowercase().contains("header");
            sounds_secret(name) || scrubbed(text) != *text || (are_headers && holds_a_secret_header(text))
        }
        Value::Number(_) => sounds_secret(name),
        _ => false,
    }
}

/// A copy without the values that look like credentials.
pub fn masked(value: &Value) -> Value {
    masked_as("", value)
}

pub fn masked_as(name: &str, value: &Value) -> Value {
    let field = |(key, inner): (&String, &Value)| {
        (key.clone(), masked_as(if key == "value" { value["name"].text() } else { key }, inner))
    };
    match value {
        Value::Object(fields) => fields.iter().map(field).collect(),
        Value::Array(items) => items.iter().map(|item| masked_as(name, item)).collect(),
        _ if may_be_secret(name, value) => MASK.into(),
        _ => value.clone(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn masks_by_name_or_by_form() {
        for (name, value, is_secret) in [
            ("DB_PASS", json!("a"), true),
            ("DB_PWD", json!("a"), true),
            ("SSL_PASSPHRASE", json!("a"), true),
            ("ssl.keyStorePassword", json!(482913), true),
            ("HEADERS", json!("Authorization=Bearer abcde"), true),
            ("http.headers", json!("X-Api-Key: a"), true),
            ("http.request.headers", json!("Accept:text/plain|X-Auth-Token:a"), true),
            ("http.header.Cookie", json!("id=a"), true),
            ("http.headers", json!("X-Honeycomb-Team: a"), true),
            ("http.url", json!("https://host/api?code=a"), true),
            ("headers", json!("Cookie: id=a"), true),
            ("http.headers", json!("Content-Type: application/json, Accept: */*"), false),
            ("AZURE", json!("Name=a;AccountKey=b"), true),
            ("connection.url", json!("jdbc:sqlserver://db;uid=a;pwd=b"), true),
            ("proxy", json!("socks4://a:b@host"), true),
            ("connection.url", json!("jdbc:postgresql://db/orders?ssl=true"), false),
            ("secretName", json!("broker-tls"), false),
            ("cleanup.policy", json!("compact"), false),
            ("key.converter", json!("org.example.Json"), false),
            ("topologyKey", json!("zone"), false),
            ("memory", json!("8Gi"), false),
        ] {
            assert_eq!(may_be_secret(name, &value), is_secret, "{name}: {value}");
        }
    }

    #[test]
    fn a_log_line_loses_its_credentials() {
        for line in [
            "mongodb://admin:hun@ter2@db:27017/x",
            "Invalid value hunter2 for configuration ssl.keystore.password: bad",
            "Value not specified for key 'hunter2' in JAAS config",
            "https://s3.test/x?X-Amz-Signature=hunter2",
            "keytool -storepass hunter2 -list",
            "curl -u bob:hunter2 --password hunter2 pass:hunter2",
        ] {
            assert!(!scrubbed(line).contains("ter2"), "{}", scrubbed(line));
        }
        let harmless = "Invalid value eight for configuration num.io.threads";
        assert_eq!(scrubbed(harmless), harmless);
    }

    #[test]
    fn a_refusal_loses_what_it_quotes_and_keeps_its_cause() {
        for quoted in [
            r#""{\"spec\":{\"x\":\"hunter2\"}}""#,
            r#"map[string]interface {}{"x":"hunter2"}"#,
            "map[x:hunter2]",
            r#"{"x":"hunter2"}"#,
        ] {
            let cleaned = without_quoted_objects(&format!("patch: Invalid value: {quoted}: not a list"));
            assert_eq!(cleaned, "patch: Invalid value: (an object): not a list");
        }
        assert_eq!(
            scrubbed(r#"required username="a" password="b c";"#),
            r#"required username="a" password=(masked);"#
        );
    }
}
