//! Prints packages and modules in the lowRISC style.

mod expr;
mod item;
mod layout;
mod quirks;
mod statement;

use crate::package::Member;
use crate::{Direction, Module, Package, Type};
use expr::Printer;
use layout::{Page, padded, widest};

fn separator(position: usize, count: usize) -> &'static str {
    if position + 1 < count { "," } else { "" }
}

impl Printer<'_> {
    fn ty(self, ty: Type) -> String {
        if let Some((package, name)) = ty.name() {
            return self.qualified(package, name);
        }
        let range = if ty.is_scalar() { String::new() } else { format!(" [{}:0]", ty.width - 1) };
        format!("logic{}{range}", if ty.is_signed() { " signed" } else { "" })
    }
}

pub(crate) fn module(module: &Module, prefix: &str) -> String {
    let (printer, mut page) = (Printer { prefix, in_package: false }, Page::default());
    page.comment(&module.doc);
    let parameters = module
        .parameters
        .iter()
        .map(|(name, value)| format!("parameter int unsigned {name} = {}", value.value()));
    let locals =
        module.locals.iter().map(|(name, value)| format!("localparam int unsigned {name} = {value}"));
    let header: Vec<_> = parameters.chain(locals).collect();
    if header.is_empty() {
        page.open(&format!("module {prefix}{} (", module.name));
    } else {
        page.open(&format!("module {prefix}{} #(", module.name));
        for (position, line) in header.iter().enumerate() {
            page.line(&format!("{line}{}", separator(position, header.len())));
        }
        page.reopen(") (");
    }

    let ports = module.ports();
    let implicit = ports.len() - module.ports.len();
    let types: Vec<_> = ports.iter().map(|port| printer.ty(port.signal.ty())).collect();
    for (position, (port, ty)) in ports.iter().zip(&types).enumerate() {
        for (_, comment) in module.port_groups.iter().filter(|(first, _)| first + implicit == position) {
            page.blank();
            page.comment(comment);
        }
        let direction = if port.direction == Direction::Input { "input " } else { "output" };
        page.line(&format!(
            "{direction} {} {}{}",
            padded(ty, widest(&types)),
            port.name,
            separator(position, ports.len())
        ));
    }
    page.close(");");

    page.depth += 1;
    printer.items(&mut page, &module.items);
    page.blank();
    page.close("endmodule");
    page.text
}

pub(crate) fn package(package: &Package, prefix: &str) -> String {
    let (printer, mut page) = (Printer { prefix, in_package: true }, Page::default());
    page.comment(&package.doc);
    page.line(&format!("package {prefix}{};", package.name));
    page.depth += 1;
    page.blank();
    page.comment("Not every module or configuration uses every constant.\nverilator lint_off UNUSEDPARAM");
    for (member, doc) in &package.members {
        page.blank();
        page.comment(doc);
        match member {
            Member::Constant(name, value) => page.line(&format!(
                "localparam {} {name} = {};",
                printer.ty(value.ty()),
                printer.expr(*value)
            )),
            Member::Enum(enumeration) => {
                let variants = &enumeration.0.entries;
                let width = variants.iter().map(|variant| variant.0.len()).max().unwrap_or(0);
                let rows = variants.iter().enumerate().map(|(position, (name, value, doc))| {
                    (format!("{name:width$} = {value}{}", separator(position, variants.len())), doc.as_str())
                });
                page.open(&format!("typedef enum logic [{}:0] {{", enumeration.width() - 1));
                page.commented(&rows.collect::<Vec<_>>());
                page.close(&format!("}} {};", enumeration.0.name));
            }
            Member::Struct(structure) => {
                let types: Vec<_> = structure.fields().map(|(_, ty)| printer.ty(ty)).collect();
                let rows = structure.0.entries.iter().zip(&types).rev().map(|((name, _, doc), ty)| {
                    (format!("{} {name};", padded(ty, widest(&types))), doc.as_str())
                });
                page.open("typedef struct packed {");
                page.commented(&rows.collect::<Vec<_>>());
                page.close(&format!("}} {};", structure.0.name));
            }
        }
    }
    page.blank();
    page.comment("verilator lint_on UNUSEDPARAM");
    page.blank();
    page.close("endpackage");
    page.text
}
