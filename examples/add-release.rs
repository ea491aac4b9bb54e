//! Adds a Strimzi release to the built-in tables, from a checkout of its tag:
//!
//!     cargo run --example add-release -- 1.3.0 ../strimzi-kafka-operator
//!
//! Only facts are taken: names, types, allowed values, bounds and what is required. Lines are only
//! ever appended, so the diff is what the release changed.

use std::error::Error;
use std::path::Path;

use serde_json::{Value, json};

const DATA: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/src/catalog/data");
const RELEASE_FILE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/src/model/release.rs");

/// The shapes of fields, one a line. A shape names the shapes inside it by their line numbers.
struct Shapes(Vec<String>);

impl Shapes {
    fn add(&mut self, name: &str, schema: &Value) -> usize {
        let mut inner = |key: &str| schema[key].is_object().then(|| self.add(name, &schema[key]));
        let (items, values) = (inner("items"), inner("additionalProperties"));
        let properties = schema["properties"].as_object().into_iter().flatten();
        let fields: serde_json::Map<_, _> =
            properties.map(|(name, field)| (name.clone(), self.add(name, field).into())).collect();
        let options = schema["oneOf"].as_array().into_iter().flatten();
        let is_either = schema["x-kubernetes-int-or-string"] == true;
        let mut shape = json!({
            "is": if is_either { Some("integer-or-string") } else { schema["type"].as_str() },
            "fields": (!fields.is_empty()).then_some(fields),
            "items": items,
            "values": values,
            "open": schema["x-kubernetes-preserve-unknown-fields"],
            "needs": schema["required"],
            "needsOne": options.map(|option| option["required"][0].as_str()).collect::<Option<Vec<_>>>(),
            "choices": schema["enum"],
            "least": schema["minimum"],
            "most": schema["maximum"],
            "leastItems": schema["minItems"],
            "format": schema["pattern"].as_str().and_then(|pattern| format_of(name, pattern)),
        });
        if let Some(facts) = shape.as_object_mut() {
            facts.retain(|_, fact| !fact.is_null() && *fact != json!([]));
        }
        let line = shape.to_string();
        let position = self.0.iter().position(|known| *known == line).unwrap_or_else(|| {
            self.0.push(line);
            self.0.len() - 1
        });
        position + 1
    }
}

/// Our name for what a field's pattern asks. `model/schema/format.rs` checks each.
fn format_of(field: &str, pattern: &str) -> Option<&'static str> {
    let regex = regex_lite::Regex::new(pattern).ok()?;
    Some(match field {
        "name" if regex.is_match("two-words") => "plugin-name",
        "name" => "listener-name",
        "alias" => "alias",
        "-Xms" | "-Xmx" => "heap-size",
        "limits" | "requests" | "sizeLimit" | "tmpDirSizeLimit" | "disk" | "cpu" => "quantity",
        "inboundNetwork" | "outboundNetwork" => "bandwidth",
        "url" => "url",
        _ => {
            eprintln!("The pattern of {field} is not checked: it has no format yet.");
            return None;
        }
    })
}

fn read_yaml(path: &Path) -> Result<Value, Box<dyn Error>> {
    let text = std::fs::read_to_string(path).map_err(|error| format!("{}: {error}", path.display()))?;
    Ok(serde_saphyr::from_str(&text)?)
}

/// Replaces the rows that start with `key`, so that running this twice changes nothing.
fn put_rows(file: &str, key: &str, rows: &str) -> std::io::Result<()> {
    let path = Path::new(DATA).join(file);
    let text = std::fs::read_to_string(&path)?;
    let others = text.split_inclusive('\n').filter(|row| row.split('\t').next() != Some(key));
    std::fs::write(path, others.collect::<String>() + rows)
}

fn add_schemas(minor: &str, checkout: &Path) -> Result<(), Box<dyn Error>> {
    let path = Path::new(DATA).join("shapes.jsonl");
    let mut shapes = Shapes(std::fs::read_to_string(&path)?.lines().map(str::to_owned).collect());
    let mut files = std::fs::read_dir(checkout.join("install/cluster-operator"))?
        .map(|entry| Ok(entry?.path()))
        .collect::<std::io::Result<Vec<_>>>()?;
    files.retain(|file| file.to_string_lossy().contains("-Crd-"));
    files.sort();
    let mut rows = String::new();
    for file in files {
        let spec = read_yaml(&file)?["spec"].take();
        for version in spec["versions"].as_array().into_iter().flatten() {
            let root = shapes.add("", &version["schema"]["openAPIV3Schema"]);
            let [kind, name] =
                [&spec["names"]["kind"], &version["name"]].map(|name| name.as_str().unwrap_or_default());
            rows += &format!("{minor}\t{kind}\t{name}\t{root}\n");
        }
    }
    std::fs::write(path, shapes.0.join("\n") + "\n")?;
    Ok(put_rows("schemas.tsv", minor, &rows)?)
}

fn add_kafka_versions(release: &str, checkout: &Path) -> Result<(), Box<dyn Error>> {
    let versions = read_yaml(&checkout.join("kafka-versions.yaml"))?;
    let marked = |flag: &str| {
        let chosen = versions.as_array().into_iter().flatten().filter(|version| version[flag] == true);
        chosen.filter_map(|version| version["version"].as_str()).collect::<Vec<_>>().join(",")
    };
    let row = format!("{release}\t{}\t{}\n", marked("supported"), marked("default"));
    let is_known = std::fs::read_to_string(Path::new(DATA).join("kafka-versions.tsv"))?.contains(&row);
    if !is_known {
        put_rows("kafka-versions.tsv", release, &row)?;
    }
    Ok(())
}

fn raise_newest(major: u16, minor: u16) -> Result<(), Box<dyn Error>> {
    let source = std::fs::read_to_string(RELEASE_FILE)?;
    let newest = regex_lite::Regex::new(r"NEWEST: Self = Self\((\d+), (\d+)\)")?;
    let found = newest.captures(&source).ok_or("Release::NEWEST has moved")?;
    if (major, minor) > (found[1].parse()?, found[2].parse()?) {
        std::fs::write(
            RELEASE_FILE,
            source.replace(&found[0], &format!("NEWEST: Self = Self({major}, {minor})")),
        )?;
    }
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let usage = "give a release such as 1.3.0, and the folder that holds its source";
    let [release, checkout] = &arguments[..] else { return Err(usage.into()) };
    let [major, minor, _] = release.split('.').collect::<Vec<_>>()[..] else { return Err(usage.into()) };
    add_schemas(&format!("{major}.{minor}"), Path::new(checkout))?;
    add_kafka_versions(release, Path::new(checkout))?;
    raise_newest(major.parse()?, minor.parse()?)
}
