//! The names that Kubernetes, DNS and Kafka accept.

/// Only ASCII letters, digits and the given signs.
pub fn is_made_of(text: &str, signs: &str) -> bool {
    text.chars().all(|letter| letter.is_ascii_alphanumeric() || signs.contains(letter))
}

/// Letters and digits, with the given signs only between them.
pub fn is_word(text: &str, signs: &str) -> bool {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric();
    is_made_of(text, signs) && text.starts_with(is_plain) && text.ends_with(is_plain)
}

pub fn is_lower_word(text: &str, signs: &str) -> bool {
    is_word(text, signs) && !text.contains(|letter: char| letter.is_ascii_uppercase())
}

pub const LONGEST_LABEL: usize = 63;

pub fn is_dns_label(text: &str) -> bool {
    text.len() <= LONGEST_LABEL && is_lower_word(text, "-")
}

pub fn is_label_value(text: &str) -> bool {
    text.is_empty() || (text.len() <= LONGEST_LABEL && is_word(text, "-_."))
}

pub fn is_label_key(text: &str) -> bool {
    let (prefix, name) = text.split_once('/').unwrap_or(("a", text));
    prefix.split('.').all(|part| is_lower_word(part, "-")) && !name.is_empty() && is_label_value(name)
}

/// What a certificate can be issued for: a DNS name, a wildcard or an IP address.
pub fn is_certificate_name(text: &str) -> bool {
    let name = text.strip_prefix("*.").unwrap_or(text);
    let mut labels = name.strip_suffix('.').unwrap_or(name).split('.');
    text.parse::<std::net::IpAddr>().is_ok()
        || (text.len() <= 255 && labels.all(|label| label.len() <= LONGEST_LABEL && is_word(label, "-")))
}

pub fn is_cidr(text: &str) -> bool {
    text.trim().split_once('/').is_some_and(|(address, bits)| {
        let most =
            address.parse::<std::net::IpAddr>().map(|address| if address.is_ipv4() { 32 } else { 128 });
        most.is_ok_and(|most| bits.parse::<u8>().is_ok_and(|bits| bits <= most))
    })
}

pub fn is_topic_name(text: &str) -> bool {
    (1..=249).contains(&text.len()) && is_made_of(text, "._-") && text != "." && text != ".."
}
