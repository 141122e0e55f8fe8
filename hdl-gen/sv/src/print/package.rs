//! Prints a package.

use super::expr::Printer;
use super::layout::{Page, flat, padded, widest};
use super::separator;
use crate::package::Member;
use crate::{Enum, Expr, Node, Package, Struct};

pub(crate) fn package(package: &Package, prefix: &str) -> String {
    let (printer, mut page) =
        (Printer { prefix, in_package: true, enables_as_events: false }, Page::default());
    page.comment(&package.doc);
    page.line(&format!("package {prefix}{};", package.name));
    page.depth += 1;
    page.blank();
    page.comment("Not every module or configuration uses every constant.\nverilator lint_off UNUSEDPARAM");
    page.blank();
    let leading = leading_sizes(package);
    let rows = leading.iter().map(|&position| &package.members[position]).filter_map(|(member, doc)| {
        let Member::Size(name, value) = member else { return None };
        Some((*name, flat(&format!("{value:#}")), doc.as_str()))
    });
    let rows: Vec<_> = rows.collect();
    let width = rows.iter().map(|row| row.0.len()).max().unwrap_or(0);
    let rows = rows
        .iter()
        .map(|(name, value, doc)| (format!("localparam int unsigned {name:width$} = {value};"), *doc));
    page.commented(&rows.collect::<Vec<_>>());
    for (_, (member, doc)) in package.members.iter().enumerate().filter(|(at, _)| !leading.contains(at)) {
        page.blank();
        page.comment(doc);
        match member {
            Member::Size(name, value) => page.line(&format!("localparam int unsigned {name} = {value:#};")),
            Member::Constant(name, value) => page.line(&format!(
                "localparam {} {name} = {};",
                printer.ty(value.ty()),
                address(printer, *value)
            )),
            Member::Enum(enumeration) => printer.enumeration(&mut page, *enumeration),
            Member::Struct(structure) => printer.structure(&mut page, *structure),
        }
    }
    page.blank();
    page.comment("verilator lint_on UNUSEDPARAM");
    page.blank();
    page.close("endpackage");
    page.blank();
    page.comment("The asynchronous reset also switches the assertions off, which Verilator takes for a second, synchronous use.");
    page.line("`ifdef VERILATOR\n`verilator_config");
    page.line(&format!("lint_off -rule SYNCASYNCNET -file \"*{prefix}*.sv\""));
    page.line("`verilog\n`endif");
    page.text
}

/// The package's constants are addresses and codes, which read best in hex.
fn address(printer: Printer, value: Expr) -> String {
    match *value.node() {
        Node::Literal(number) if value.width() > 1 && !value.is_signed() => {
            format!("{}'h{number:01$x}", value.width(), value.width().div_ceil(4) as usize)
        }
        _ => printer.expr(value),
    }
}

/// The positions of the sizes that need no struct's width, and so can stand together at the top.
fn leading_sizes(package: &Package) -> Vec<usize> {
    let (mut names, mut positions) = (Vec::new(), Vec::new());
    for (position, (member, _)) in package.members.iter().enumerate() {
        let Member::Size(name, value) = member else { continue };
        let mut page = Page::default();
        page.line(&format!("{value:#}"));
        if page.sizes.iter().all(|used| names.contains(&used.as_str())) {
            names.push(name);
            positions.push(position);
        }
    }
    positions
}

impl Printer<'_> {
    fn enumeration(self, page: &mut Page, enumeration: Enum) {
        let variants = &enumeration.0.entries;
        let width = variants.iter().map(|variant| variant.0.len()).max().unwrap_or(0);
        let rows = variants.iter().enumerate().map(|(position, (name, value, doc))| {
            (format!("{name:width$} = {value}{}", separator(position, variants.len())), doc.as_str())
        });
        page.open(&format!("typedef enum logic [{}:0] {{", enumeration.width() - 1));
        page.commented(&rows.collect::<Vec<_>>());
        page.close(&format!("}} {};", enumeration.0.name));
    }

    fn structure(self, page: &mut Page, structure: Struct) {
        let types: Vec<_> = structure.fields().map(|(_, ty)| self.ty(ty)).collect();
        let rows = structure.0.entries.iter().zip(&types).rev();
        let rows = rows
            .map(|((name, _, doc), ty)| (format!("{} {name};", padded(ty, widest(&types))), doc.as_str()));
        page.open("typedef struct packed {");
        page.commented(&rows.collect::<Vec<_>>());
        page.close(&format!("}} {};", structure.0.name));
        page.line(&format!("localparam int unsigned {} = {};", structure.dim(), structure.width()));
    }
}
