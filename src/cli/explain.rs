use clap::Args;
use serde_json::{Value, json};

use super::args::OutputArg;
use super::{Exit, Globals};
use crate::base::failure::Result;
use crate::checks::{ALL_CODES, Code, code_named};
use crate::output::table::{Table, cell, coloured};
use crate::output::{data, terminal};

/// Explain a finding code, or list them all
#[derive(Debug, Args)]
#[command(after_help = "\
Examples:
  kubectl strimzi explain
  kubectl strimzi explain storage-rejected")]
pub struct ExplainArgs {
    /// A finding code
    #[arg(value_name = "CODE", value_parser = code_named)]
    code: Option<&'static Code>,
    #[command(flatten)]
    output: OutputArg,
}

pub fn run(args: &ExplainArgs, globals: &Globals) -> Result<Exit> {
    let codes = args.code.as_ref().map_or(ALL_CODES, std::slice::from_ref);
    let item = |code: &&Code| json!({"code": code.name, "severity": code.severity, "summary": code.summary, "explanation": code.explanation});
    let text = data::render(&json!({"items": codes.iter().map(item).collect::<Value>()}), args.output.output);
    terminal::print(&text.unwrap_or_else(|| args.code.map_or_else(|| table(globals), page)))?;
    Ok(Exit::Clean)
}

fn page(code: &Code) -> String {
    let title = format!("{} ({}): {}", code.name, code.severity, code.summary);
    let paragraphs = [title.as_str()].into_iter().chain(code.explanation.split("\n\n"));
    paragraphs.map(|text| terminal::paragraph(text, "", "")).collect::<Vec<_>>().join("\n")
}

fn table(globals: &Globals) -> String {
    let mut table = Table::new(["CODE", "SEVERITY", "SUMMARY"], !globals.no_headers);
    for code in ALL_CODES.iter() {
        table.row([cell(code.name), coloured(cell(code.severity), code.severity), cell(code.summary)]);
    }
    table.wrap_last_column(u16::MAX);
    table.render()
}
