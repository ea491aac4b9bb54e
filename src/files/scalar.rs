//! Unquoted YAML scalars, typed as kubectl types them: by YAML 1.1, where `no` is a boolean and
//! `0644` is octal. `apply` writes what is read here, so any other reading would change a spec.

use base64::Engine;
use serde_json::Value;

pub fn plain(text: &str) -> Result<Value, String> {
    Ok(match text {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => true.into(),
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => false.into(),
        ".nan" | ".NaN" | ".NAN" | ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" | "-.inf"
        | "-.Inf" | "-.INF" => {
            return Err(format!("{text} is not a number that Kubernetes can hold; put it in quotes"));
        }
        _ => number(text).unwrap_or_else(|| text.into()),
    })
}

/// A scalar with an explicit tag such as `!!str`.
pub fn tagged(text: &str, tag: &str) -> Result<Value, String> {
    let mismatch = || format!("the value does not fit its !!{tag} tag");
    match tag {
        "int" | "float" | "bool" | "null" => {
            Some(plain(text)?).filter(|value| !value.is_string()).ok_or_else(mismatch)
        }
        "binary" => {
            let bytes =
                base64::prelude::BASE64_STANDARD.decode(text.replace('\n', "")).map_err(|_| mismatch())?;
            Ok(String::from_utf8_lossy(&bytes).into())
        }
        _ => Ok(text.into()),
    }
}

fn number(text: &str) -> Option<Value> {
    if !text.starts_with(|first: char| first.is_ascii_digit() || "+-.".contains(first)) {
        return None;
    }
    let text = text.replace('_', "").to_ascii_lowercase();
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(&text);
    let prefixes = [("0x", 16), ("0o", 8), ("0b", 2), ("0", 8), ("", 10)];
    let (digits, radix) =
        prefixes.iter().find_map(|(prefix, radix)| Some((unsigned.strip_prefix(prefix)?, *radix)))?;
    let magnitude =
        if !digits.starts_with(['+', '-']) { i64::from_str_radix(digits, radix).ok() } else { None };
    if let Some(magnitude) = magnitude {
        return Some(if text.starts_with('-') { -magnitude } else { magnitude }.into());
    }
    let float: f64 = text.parse().ok().filter(|float: &f64| float.is_finite())?;
    // kubectl sends 1.0 as 1.
    Some(if float.fract() == 0.0 && float.abs() < 2f64.powi(63) {
        (float as i64).into()
    } else {
        float.into()
    })
}
