use clap::Args;

use super::args::OutputArg;
use super::{Exit, Globals};
use crate::base::failure::Result;
use crate::checks::registry::{all_rules, known_name};
use crate::checks::rule::Rule;
use crate::checks::{ALL_CODES, Code};
use crate::output::{data, explain, terminal};

/// Explain a finding's code or a rule, or list the codes
#[derive(Debug, Args)]
#[command(after_help = "\
Examples:
  kubectl strimzi explain
  kubectl strimzi explain storage-rejected
  kubectl strimzi explain listener-port-duplicate")]
pub struct ExplainArgs {
    /// A finding's code, or the name of a rule
    #[arg(value_name = "CODE", value_parser = known_name)]
    name: Option<&'static str>,
    #[command(flatten)]
    output: OutputArg,
}

pub fn run(args: &ExplainArgs, globals: &Globals) -> Result<Exit> {
    let name = args.name;
    let is_a_code = ALL_CODES.iter().any(|code| Some(code.name) == name);
    let is_chosen =
        |rule: &&Rule| name.is_none() || name == Some(if is_a_code { rule.code.name } else { rule.name });
    let rules: Vec<_> = all_rules().filter(is_chosen).collect();
    let is_asked_for = |code: &&Code| {
        name.is_none_or(|name| code.name == name) || rules.iter().any(|rule| rule.code == *code)
    };
    let codes: Vec<&Code> = ALL_CODES.iter().copied().filter(is_asked_for).collect();
    let text =
        data::render(&explain::as_data(&codes, &rules), args.output.output).unwrap_or_else(|| match name {
            None => explain::code_table(&codes, !globals.no_headers),
            Some(_) if is_a_code => explain::code_page(codes[0], &rules),
            Some(_) => explain::rule_page(&rules),
        });
    terminal::print(&text).map(|()| Exit::Clean)
}
