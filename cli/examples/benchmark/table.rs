//! Markdown tables.

use std::fmt;

use anyhow::{Context, Result};

/// The first column names each row.
#[derive(Clone, Debug, PartialEq)]
pub struct Table {
    header: Vec<String>,
    pub rows: Vec<Vec<String>>,
}

impl Table {
    pub fn new(header: &[&str]) -> Self {
        Self { header: header.iter().map(|title| title.to_string()).collect(), rows: Vec::new() }
    }

    pub fn parse(lines: &[String]) -> Self {
        let cells =
            |line: &String| line.trim_matches('|').split('|').map(|cell| cell.trim().to_owned()).collect();
        let header = lines.first().map(cells).unwrap_or_default();
        Self { header, rows: lines.iter().skip(2).map(cells).collect() }
    }

    /// Replaces the row of this name, or adds it.
    pub fn row(&mut self, name: &str, cells: impl IntoIterator<Item = String>) {
        let row = [name.to_owned()].into_iter().chain(cells).collect();
        match self.rows.iter_mut().find(|row| row[0] == name) {
            Some(old) => *old = row,
            None => self.rows.push(row),
        }
    }

    /// The builds of the rows that a `--preset` means: that one, or else those that add options to it, or else a new one.
    pub fn builds_like(&self, chosen: &str) -> Vec<String> {
        let builds = self.builds();
        let longer: Vec<_> =
            builds.iter().filter(|build| build.starts_with(&format!("{chosen} "))).cloned().collect();
        if longer.is_empty() || builds.iter().any(|build| build == chosen) {
            vec![chosen.into()]
        } else {
            longer
        }
    }

    /// Of a table that has a row for each build.
    pub fn builds(&self) -> Vec<String> {
        self.rows.iter().map(|row| row[0].replace('`', "")).collect()
    }

    /// The figure of a row in the column of this title.
    pub fn figure(&self, name: &str, title: &str) -> Result<f64> {
        let column = self.header.iter().position(|own| own == title);
        let cell = self.rows.iter().find(|row| row[0] == name).and_then(|row| row.get(column?));
        cell.and_then(|cell| cell.replace(',', "").parse().ok())
            .with_context(|| format!("no table gives \"{title}\" for {name}; measure that first"))
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let is_text = |column: usize| {
            let has_words =
                |cell: &String| cell.starts_with(|first: char| first == '`' || first.is_alphabetic());
            column == 0 || self.rows.iter().any(|row| row.get(column).is_some_and(has_words))
        };
        let rule =
            (0..self.header.len()).map(|column| if is_text(column) { "---" } else { "---:" }.to_owned());
        let rule = rule.collect();
        [&self.header, &rule]
            .into_iter()
            .chain(&self.rows)
            .try_for_each(|row| writeln!(f, "| {} |", row.join(" | ")))
    }
}

/// A rounded figure with commas between its thousands.
pub fn whole(value: f64) -> String {
    let digits = format!("{value:.0}");
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

pub fn times(ratio: f64) -> String {
    format!("{ratio:.2}×")
}

pub fn code(text: &str) -> String {
    format!("`{text}`")
}

#[test]
fn a_bare_preset_finds_the_rows_that_give_it_options() {
    let mut table = Table::new(&["build"]);
    for build in ["mac16", "mac16 --soak 40", "mac64 --fpga ecp5", "mac64 --fpga xc7"] {
        table.row(&code(build), []);
    }
    assert_eq!(table.builds_like("mac16"), ["mac16"]);
    assert_eq!(table.builds_like("mac64"), ["mac64 --fpga ecp5", "mac64 --fpga xc7"]);
    assert_eq!(table.builds_like("mac6"), ["mac6"]);
}

#[test]
fn figures_are_grouped_in_thousands() {
    assert_eq!([999.4, 1000.0, 1234567.8].map(whole), ["999", "1,000", "1,234,568"]);
}
