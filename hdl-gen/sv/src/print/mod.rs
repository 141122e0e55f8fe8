//! Prints packages and modules in the lowRISC style.

mod expr;
mod handshake;
mod integers;
mod item;
mod layout;
mod package;
mod quirks;
mod statement;
mod unroll;

use crate::module::{Constant, Contents};
use crate::{Direction, Module, Type};
use expr::Printer;
pub(crate) use handshake::{CHECKER, checker};
use layout::{BREAK, Page, padded, widest};
pub(crate) use layout::{DERIVED, SIZE};
pub(crate) use package::package;

fn separator(position: usize, count: usize) -> &'static str {
    if position + 1 < count { "," } else { "" }
}

impl Printer<'_> {
    fn ty(self, ty: Type) -> String {
        if let Some((package, name)) = ty.name() {
            return self.qualified(package, name);
        }
        let range = match ty.width - 1 {
            _ if ty.is_scalar() => String::new(),
            top if self.in_package => format!(" [{top:#}:0]"),
            top => format!(" [{top}:0]"),
        };
        format!("logic{}{range}", if ty.is_signed() { " signed" } else { "" })
    }
}

pub(crate) fn module(module: &Module, prefix: &str, package: &str) -> String {
    let printer = Printer { prefix, in_package: false, enables_as_events: module.enables_as_events };
    let mut ports = Page::default();
    printer.ports(&mut ports, module);
    let mut body = Page::default();
    body.depth = 1;
    printer.constants(&mut body, module);
    printer.items(&mut body, &unroll::without_single_turns(module));
    for handshake in &module.handshakes {
        body.begin_checks();
        printer.handshake(&mut body, handshake);
        body.end_checks();
    }
    let [header, inner] = integers::declarations(printer, package, module, &ports, &body);

    let mut page = Page::default();
    page.comment(&module.doc);
    if header.is_empty() {
        page.line(&format!("module {prefix}{} (", module.name));
    } else {
        page.open(&format!("module {prefix}{} #(", module.name));
        for (position, line) in header.iter().enumerate() {
            page.line(&format!("{line}{}", separator(position, header.len())));
        }
        page.close(") (");
    }
    page.text += &ports.text;
    page.line(");");
    page.blank();
    page.depth = 1;
    inner.iter().for_each(|line| page.line(&format!("{line};")));
    page.blank();
    page.text += &body.text;
    page.blank();
    page.close("endmodule");
    page.text
}

impl Printer<'_> {
    fn ports(self, page: &mut Page, module: &Module) {
        page.depth = 1;
        let ports = module.ports();
        let implicit = ports.len() - module.ports.len();
        let types: Vec<_> = ports.iter().map(|port| self.ty(port.signal.ty())).collect();
        for (position, (port, ty)) in ports.iter().zip(&types).enumerate() {
            for (_, comment) in module.port_groups.iter().filter(|(first, _)| first + implicit == position) {
                page.blank();
                page.comment(comment);
            }
            let direction = if port.direction == Direction::Input { "input " } else { "output" };
            let (ty, separator) = (padded(ty, widest(&types)), separator(position, ports.len()));
            page.line(&format!("{direction} {ty} {}{separator}", port.name));
        }
    }

    fn constants(self, page: &mut Page, module: &Module) {
        for Constant { name, ty, contents, doc } in &module.constants {
            let value = match contents {
                Contents::Value(value) => self.expr(*value),
                Contents::Bits(bits) => pattern(bits),
            };
            page.comment(doc);
            page.line(&format!("localparam {} {name} ={BREAK}{value};", self.ty(*ty)));
        }
    }
}

/// A mask in binary, or in hex if it is long, with an underscore between every four digits.
fn pattern(bits: &[bool]) -> String {
    let (base, digit_bits) = if bits.len() <= 16 { ('b', 1) } else { ('h', 4) };
    let digit =
        |bits: &[bool]| format!("{:x}", bits.iter().rev().fold(0, |digit, &bit| 2 * digit + u8::from(bit)));
    let group = |bits: &[bool]| bits.chunks(digit_bits).rev().map(digit).collect::<String>();
    let groups: Vec<_> = bits.chunks(4 * digit_bits).rev().map(group).collect();
    format!("{}'{base}{}", bits.len(), groups.join("_"))
}
