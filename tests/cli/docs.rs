//! The pages that are generated from the program. `UPDATE_DOCS=1 cargo test manual` writes them anew.

use std::collections::{BTreeMap, BTreeSet};

use crate::prelude::*;
use crate::support::server::ROOT;

fn read(page: &str) -> String {
    std::fs::read_to_string(format!("{ROOT}/{page}")).unwrap()
}

pub fn assert_current(page: &str, expected: &str) {
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(format!("{ROOT}/{page}"), expected).unwrap();
    }
    assert_eq!(read(page), expected, "{page} is out of date; run: UPDATE_DOCS=1 cargo test manual");
}

fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// A flag as it is written, and what it does.
type Flag = (String, String);

struct Help {
    about: Vec<String>,
    usage: String,
    flags: Vec<Flag>,
    examples: Vec<String>,
}

fn flags_in(text: &str) -> Vec<Flag> {
    let mut flags: Vec<Flag> = Vec::new();
    for line in text.lines() {
        match flags.last_mut() {
            Some((_, meaning)) if line.starts_with("          ") => {
                *meaning = one_line(&format!("{meaning} {line}"))
            }
            _ if line.trim_start().starts_with('-') => flags.push((line.trim().to_owned(), String::new())),
            _ => {}
        }
    }
    flags.retain(|(flag, _)| !flag.contains("--help") && !flag.contains("--version"));
    flags
}

fn helps() -> Vec<(String, Help)> {
    let shell = Shell::offline();
    let overview = shell.run("--help").exits(0).stdout;
    let groups = overview.split_once("Usage: ").unwrap().1.split_once("Upgrade Strimzi:").unwrap().0;
    let listed = groups.lines().filter(|line| line.starts_with("  "));
    let help = |command: &str| {
        let text = shell.run(&format!("{command} --help")).exits(0).stdout;
        let after = |heading: &str| text.split_once(heading).unwrap().1;
        let (about, rest) = text.split_once("Examples:\n").unwrap();
        let (examples, rest) = rest.split_once("\nUsage: ").unwrap();
        Help {
            about: about.trim().split("\n\n").map(one_line).collect(),
            usage: rest.lines().next().unwrap().to_owned(),
            flags: flags_in(after("Options:\n")),
            examples: examples.lines().map(|line| line.trim().to_owned()).collect(),
        }
    };
    let names =
        listed.filter(|line| !line.starts_with("   ")).filter_map(|line| line.split_whitespace().next());
    names.map(|name| (name.to_owned(), help(name))).collect()
}

fn flag_table<'a>(flags: impl IntoIterator<Item = &'a Flag>) -> String {
    let rows: String =
        flags.into_iter().map(|(flag, meaning)| format!("| `{flag}` | {meaning} |\n")).collect();
    if rows.is_empty() { rows } else { format!("\n| Flag | Meaning |\n|---|---|\n{rows}") }
}

#[test]
fn the_manual_lists_the_commands_as_the_help_does() {
    let helps = helps();
    let all = || helps.iter().flat_map(|(_, help)| &help.flags);
    let shared: BTreeSet<_> = all().filter(|flag| all().filter(|other| other == flag).count() >= 3).collect();
    let mut page = format!(
        "# Commands\n\nThis page is generated from `--help`. A TARGET is `KIND/NAME`, `KIND NAME`, or a name that only one resource has.\n\n\
         ## Shared flags\n\nEach command says which of these it takes.\n{}\nEvery command takes these.\n{}",
        flag_table(shared.iter().copied()),
        flag_table(&flags_in(
            Shell::offline().run("--help").stdout.split_once("every command:\n").unwrap().1
        ))
    );
    let mut first_to_take: BTreeMap<String, &str> = BTreeMap::new();
    for (name, help) in &helps {
        let (taken, own): (Vec<_>, Vec<_>) = help.flags.iter().partition(|flag| shared.contains(flag));
        let long_name = |(flag, _): &&Flag| {
            format!("`{}`", flag[flag.find("--").unwrap()..].split([' ', '[']).next().unwrap())
        };
        let taken = taken.iter().map(long_name).collect::<Vec<_>>().join(", ");
        let first = *first_to_take.entry(taken.clone()).or_insert(name);
        let taken = if first == name { taken } else { format!("as for [{first}](#{first})") };
        page += &format!(
            "\n## {name}\n\n{}\n\n```text\n{}\n\n{}\n```\n{}\nShared flags: {}.\n",
            [format!("{}.", help.about[0]), help.about[1..].join(" ")].join(" ").trim_end(),
            help.usage,
            help.examples.join("\n"),
            flag_table(own),
            taken
        );
    }
    assert_current("docs/commands.md", &page);
}

#[test]
fn every_example_in_the_help_is_a_valid_command() {
    let shell = Shell::offline();
    for example in helps().iter().flat_map(|(_, help)| &help.examples) {
        let words = example.split(['>', '|']).find(|part| part.contains("kubectl strimzi"));
        words.into_iter().for_each(|words| {
            drop(
                shell
                    .sh(&format!("{words} </dev/null"))
                    .never_says("For the usage:")
                    .never_says("Did you mean --"),
            )
        });
    }
}

#[test]
fn the_manual_explains_every_code() {
    let (mut index, mut sections) = (String::new(), String::new());
    let mut codes = Shell::offline().json(0, "explain")["items"].as_array().unwrap().clone();
    codes.sort_by_key(|item| item["code"].to_string());
    for item in &codes {
        let [code, severity, summary, explanation] =
            ["code", "severity", "summary", "explanation"].map(|key| item[key].as_str().unwrap());
        index += &format!("| [{code}](#{code}) | {severity} | {summary} |\n");
        sections += &format!("\n## {code}\n\n{explanation}\n");
    }
    let head = "# Finding codes\n\nThis page is generated from `kubectl strimzi explain`. The severity is the usual one, and the text says when it differs.\n";
    assert_current(
        "docs/findings.md",
        &format!("{head}\n| Code | Severity | Meaning |\n|---|---|---|\n{index}{sections}"),
    );
}

#[test]
fn the_manual_lists_every_rule() {
    const HEAD: &str = "| Rule | Code | When | The operator | Releases |\n|---|---|---|---|---|\n";
    let explained = Shell::offline().json(0, "explain");
    let mut rows: BTreeMap<_, Vec<&str>> = BTreeMap::new();
    for rule in explained["rules"].as_array().unwrap() {
        let [name, code, when, operator, releases] =
            ["rule", "code", "when", "operator", "releases"].map(|key| rule[key].as_str().unwrap());
        let causes = rows.entry((name, code, operator, releases)).or_default();
        if !causes.contains(&when) {
            causes.push(when);
        }
    }
    // Rules that differ only in their name share a row.
    let mut alike: Vec<(Vec<String>, String)> = Vec::new();
    for ((name, code, operator, releases), causes) in rows {
        let name = format!("`{name}`");
        let rest = format!("`{code}` | {} | {operator} | {releases}", causes.join(". ").replace('|', "\\|"));
        match alike.last_mut() {
            Some((names, same)) if *same == rest => names.push(name),
            _ => alike.push((vec![name], rest)),
        }
    }
    let table: String =
        alike.iter().map(|(names, rest)| format!("| {} | {rest} |\n", names.join(", "))).collect();
    assert_current(
        "docs/rules.md",
        &format!("{}{HEAD}{table}", read("docs/rules.md").split(HEAD).next().unwrap()),
    );
}

/// A finding can only be made from a `Rule`, so this covers everything that can be emitted.
#[test]
fn explain_has_every_rule_and_code_that_is_declared() {
    let declared = |pattern: &str| {
        let lines = Shell::offline().sh(&format!("grep -rE '{pattern}' {ROOT}/src")).exits(0).stdout;
        lines.lines().count()
    };
    let explained = Shell::offline().json(0, "explain");
    assert_eq!(explained["items"].as_array().unwrap().len(), declared("static [A-Z0-9_]+: Code ="));
    assert_eq!(
        explained["rules"].as_array().unwrap().len(),
        declared("static [A-Z0-9_]+: Rule =|^    option!")
    );
    Shell::offline()
        .run("explain listener-port-reserved")
        .exits(0)
        .says("ListenersValidator.validatePortNumbers");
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
