//! Markdown tables.

pub struct Table(String);

impl Table {
    /// The first column is text, and the others figures.
    pub fn new(header: &[&str]) -> Self {
        Self(format!("| {} |\n| --- |{}\n", header.join(" | "), " ---: |".repeat(header.len() - 1)))
    }

    pub fn row(&mut self, name: &str, cells: impl IntoIterator<Item = String>) {
        self.0 += &cells.into_iter().fold(format!("| {name} |"), |line, cell| format!("{line} {cell} |"));
        self.0.push('\n');
    }

    pub fn finish(self) -> String {
        self.0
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

#[test]
fn figures_are_grouped_in_thousands() {
    assert_eq!([999.4, 1000.0, 1234567.8].map(whole), ["999", "1,000", "1,234,568"]);
}
