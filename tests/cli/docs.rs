//! The pages that are generated from the program, and the output quoted in the README.
//! `UPDATE_DOCS=1 cargo test docs` writes the pages anew.

use crate::prelude::*;
use crate::support::server::ROOT;

pub fn assert_current(page: &str, expected: &str) {
    let path = format!("{ROOT}/{page}");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(&path, expected).unwrap();
    }
    assert_eq!(
        std::fs::read_to_string(path).unwrap(),
        expected,
        "{page} is out of date; run: UPDATE_DOCS=1 cargo test docs"
    );
}

#[test]
fn the_command_reference_is_the_help() {
    let shell = Shell::offline();
    let help = |command: &str| {
        shell
            .run(&format!("{command} --help"))
            .exits(0)
            .stdout
            .lines()
            .map(|line| format!("{}\n", line.trim_end()))
            .collect::<String>()
    };
    let overview = help("");
    let mut page = format!(
        "# Commands\n\nGenerated from `--help`. Every command takes the connection flags listed first.\n\n```text\n{overview}```\n"
    );
    let listed = overview
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1)
        .take_while(|line| !line.starts_with("  help"));
    for command in
        listed.filter(|line| !line.starts_with("   ")).filter_map(|line| line.split_whitespace().next())
    {
        let text = help(command);
        let (own, rest) = text.split_once("Connection:\n").unwrap();
        let (_, examples) = rest.split_once("Examples:\n").unwrap();
        page += &format!(
            "\n## {command}\n\n```text\n{}Examples:\n{examples}```\n",
            own.replace("\n\n      -", "\n      -").replace("\n\n  -", "\n  -")
        );
    }
    assert_current("docs/commands.md", &page);
}

#[test]
fn the_page_of_findings_is_explain() {
    let mut page = "# Finding codes\n\nGenerated from `kubectl strimzi explain`. The severity is the usual one; the text says when it differs.\n".to_owned();
    for item in Shell::offline().json(0, "explain")["items"].as_array().unwrap() {
        let [code, severity, summary, explanation] =
            ["code", "severity", "summary", "explanation"].map(|key| item[key].as_str().unwrap());
        page += &format!("\n## {code}\n\n**{summary}** ({severity})\n\n{explanation}\n");
    }
    assert_current("docs/findings.md", &page);
}

#[test]
fn explain_shows_one_code() {
    assert_snapshot!(Shell::offline().run("explain volume-removed"), @"
    volume-removed (error): The edit is accepted, but a JBOD volume and its data go

    The operator removes a JBOD volume without checking what is on it. A partition
    whose replicas all sit on such volumes is lost.

    This often happens by accident: a merge patch replaces the whole volumes list,
    so a patch that names one volume drops the others. Use --type json, or list them
    all. To remove a volume on purpose, move its partitions first and pass --allow
    volume-removed.
    --- exit 0
    ");
}
