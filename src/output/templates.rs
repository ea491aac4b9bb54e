//! Effective templates: a table of where each section comes from, then the merged YAML.

use super::table::{Table, cell};
use super::terminal::{paragraph, safe};
use super::{View, data};
use crate::base::json::Json;
use crate::base::secrets::masked;
use crate::base::words;
use crate::operator::template::{BESIDE_TEMPLATE, Provider, SECTIONS};
use crate::ops::templates::{Comparison, PoolTemplate};

impl PoolTemplate {
    fn source_cell(&self, part: &str) -> String {
        let source = self.sources.get(part).copied().or(self.beside.get(part).map(|beside| beside.source));
        let inherits_less =
            self.hidden_settings.iter().any(|setting| setting.split(['.', '[']).next() == Some(part));
        format!(
            "{}{}",
            source.unwrap_or(Provider::Unset),
            if inherits_less { " (not inherited)" } else { "" }
        )
    }

    fn details(&self) -> String {
        let mut text = paragraph(&format!("Pool {}", self.pool), "", "");
        for (label, settings) in [
            ("Not inherited from the Kafka", &self.hidden_settings),
            ("Overridden by the pool", &self.overridden_settings),
        ] {
            if !settings.is_empty() {
                text += &paragraph(&format!("{label}: {}", words::list(settings)), "  ", "    ");
            }
        }
        let is_empty = self.as_spec.entries().all(|(_, value)| value.is_blank());
        match &self.comparison {
            Some(comparison) => text + &self.compared(comparison),
            None if is_empty => text + "  It gets no template, JVM options or resources.\n",
            None => text + "  Effective:\n" + &data::indented_yaml(&self.as_spec, "    "),
        }
    }

    fn compared(&self, comparison: &Comparison) -> String {
        let release = &comparison.release;
        if comparison.changes.is_empty() {
            return paragraph(&format!("No change on Strimzi {release}."), "  ", "  ");
        }
        let [today, later] = [&self.as_spec, &comparison.as_spec].map(|spec| data::yaml(&masked(spec)));
        let diff = similar::TextDiff::from_lines(&today, &later);
        let diff = diff.unified_diff().header(&safe(&self.release.version), &safe(release)).to_string();
        let rolls = if comparison.rolls_pods {
            "the pods would restart"
        } else {
            "the pods would not restart for it"
        };
        let sections = words::list(comparison.changes.iter().map(|change| change.section));
        paragraph(&format!("On Strimzi {release} this changes {sections}, and {rolls}:"), "  ", "  ")
            + &textwrap::indent(&diff, "    ")
            + &paragraph("To keep today's behaviour, add this to the pool first:", "  ", "  ")
            + &data::indented_yaml(&comparison.patch, "    ")
    }
}

/// Where each section comes from. None when no pool has any.
fn sources(pools: &[PoolTemplate], view: View) -> Option<String> {
    let headers = pools.iter().map(|pool| pool.pool.as_str());
    let mut table = Table::new(["SECTION"].into_iter().chain(headers), view.shows_headers);
    let mut has_a_row = false;
    for part in SECTIONS.iter().chain(&BESIDE_TEMPLATE) {
        let cells: Vec<_> = pools.iter().map(|pool| pool.source_cell(part)).collect();
        if cells.iter().any(|text| *text != Provider::Unset.to_string()) {
            has_a_row = true;
            table.row([cell(part)].into_iter().chain(cells.iter().map(cell)));
        }
    }
    has_a_row.then(|| table.render())
}

pub fn render(pools: &[PoolTemplate], view: View) -> String {
    let mut blocks = Vec::new();
    for pools in
        pools.chunk_by(|a, b| (&a.within, &a.namespace, &a.cluster) == (&b.within, &b.namespace, &b.cluster))
    {
        let first = &pools[0];
        let place = first
            .within
            .as_ref()
            .map(|within| format!(" ({}, {})", within.name(), first.namespace))
            .unwrap_or_default();
        blocks.push(paragraph(&format!("Kafka/{}{place}, {}", first.cluster, first.release), "", "  "));
        blocks.extend(sources(pools, view));
        blocks.extend(pools.iter().map(PoolTemplate::details));
        if !first.cluster_wide.is_blank() {
            blocks.push(
                "Cluster-wide, whatever the pools set\n".to_owned()
                    + &data::indented_yaml(&first.cluster_wide, "    "),
            );
        }
    }
    blocks.join("\n")
}
