//! The manual's measured tables. Each follows a line `<!-- benchmark: NAME -->`, and the text around it stays.

use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::table::Table;

pub struct Pages {
    files: Vec<(PathBuf, Vec<String>)>,
    /// Whether a new table is saved as well as printed.
    pub writes: bool,
}

fn table_name(line: &str) -> Option<&str> {
    line.strip_prefix("<!-- benchmark: ")?.strip_suffix(" -->")
}

impl Pages {
    pub fn read(folder: &Path, writes: bool) -> Result<Self> {
        let mut files = Vec::new();
        for entry in std::fs::read_dir(folder)? {
            let path = entry?.path();
            if path.extension().is_some_and(|extension| extension == "md") {
                let lines = std::fs::read_to_string(&path)?.lines().map(str::to_owned).collect();
                files.push((path, lines));
            }
        }
        Ok(Self { files, writes })
    }

    /// What follows `kind` in each name that starts with it.
    pub fn names_after(&self, kind: &str) -> Vec<String> {
        let lines = self.files.iter().flat_map(|(_, lines)| lines);
        lines.filter_map(|line| Some(table_name(line)?.strip_prefix(kind)?.to_owned())).collect()
    }

    /// The file and the lines of a table.
    fn find(&self, name: &str) -> Result<(usize, Range<usize>)> {
        let found = self.files.iter().enumerate().find_map(|(file, (_, lines))| {
            let start = 1 + lines.iter().position(|line| table_name(line) == Some(name))?;
            Some((
                file,
                start..start + lines[start..].iter().take_while(|line| line.starts_with('|')).count(),
            ))
        });
        found.with_context(|| {
            format!("no page has the line <!-- benchmark: {name} -->; add it where the table goes")
        })
    }

    pub fn table(&self, name: &str) -> Result<Table> {
        let (file, lines) = self.find(name)?;
        Ok(Table::parse(&self.files[file].1[lines]))
    }

    pub fn put(&mut self, name: &str, table: &Table) -> Result<()> {
        let text = table.to_string();
        println!("{name}\n\n{text}");
        if self.writes {
            let (file, place) = self.find(name)?;
            let (path, lines) = &mut self.files[file];
            lines.splice(place, text.lines().map(str::to_owned));
            std::fs::write(path, lines.join("\n") + "\n")?;
        }
        Ok(())
    }
}

#[test]
fn a_row_is_renewed_and_everything_else_stays() -> Result<()> {
    let page = |area| {
        format!(
            "Before.\n\n<!-- benchmark: area -->\n| build | mm² |\n| --- | ---: |\n| `a` | {area} |\n| `b` | 2,000 |\n\n\
             | another | table |\n"
        )
    };
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("page.md");
    std::fs::write(&path, page(1))?;
    for (writes, area) in [(false, 1), (true, 7)] {
        let mut pages = Pages::read(folder.path(), writes)?;
        let mut table = pages.table("area")?;
        assert_eq!(table.figure("`b`", "mm²")?, 2000.0);
        assert!(table.figure("`c`", "mm²").is_err() && pages.table("clock").is_err());
        table.row("`a`", ["7".to_owned()]);
        pages.put("area", &table)?;
        assert_eq!(std::fs::read_to_string(&path)?, page(area));
    }
    Ok(())
}
