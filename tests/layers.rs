//! A folder of `src` imports only from the rows above its own, and the first five have no I/O.

use std::path::Path;

const ROWS: [&[&str]; 9] = [
    &["base"],
    &["model"],
    &["catalog"],
    &["operator"],
    &["checks", "observe"],
    &["files", "cluster", "kafka", "history"],
    &["ops"],
    &["output"],
    &["cli", "conformance"],
];

fn sources(folder: &Path) -> Vec<(String, String)> {
    let read = |entry: std::io::Result<std::fs::DirEntry>| match entry.unwrap().path() {
        path if path.is_dir() => sources(&path),
        path if path.extension().is_some_and(|ending| ending == "rs") => {
            vec![(path.display().to_string(), std::fs::read_to_string(path).unwrap())]
        }
        _ => Vec::new(),
    };
    std::fs::read_dir(folder).unwrap().flat_map(read).collect()
}

/// The top folders that a file names, in `crate::a::b` and in `crate::{a, b}` alike.
fn imported(text: &str) -> Vec<&str> {
    let names = text.split("crate::").skip(1).flat_map(|rest| match rest.strip_prefix('{') {
        Some(group) => group.split('}').next().unwrap().split(',').collect(),
        None => vec![rest],
    });
    names.filter_map(|name| name.trim().split(|letter: char| !letter.is_alphanumeric()).next()).collect()
}

#[test]
fn imports_go_one_way() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    for entry in
        std::fs::read_dir(&source).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap())
    {
        assert!(
            ["bin", "main.rs"].contains(&&*entry) || ROWS.concat().contains(&&*entry),
            "src/{entry} has no row"
        );
    }
    for (row, folder) in
        ROWS.iter().enumerate().flat_map(|(row, folders)| folders.iter().map(move |folder| (row, folder)))
    {
        let mut banned = vec!["super::super::"];
        if row < 5 {
            banned.extend([
                "std::fs",
                "std::process",
                "std::env",
                "tokio",
                "Instant",
                "Timestamp::now",
                "SystemTime",
            ]);
        }
        if row < 7 {
            banned.extend(["println!", "stdout()", "stderr()"]);
        }
        if *folder == "ops" {
            banned.push("clap");
        }
        for (path, text) in sources(&source.join(folder)) {
            for other in imported(&text) {
                assert!(other == *folder || ROWS[..row].concat().contains(&other), "{path} imports {other}");
            }
            assert_eq!(banned.iter().find(|word| text.contains(*word)), None, "in {path}");
        }
    }
}
