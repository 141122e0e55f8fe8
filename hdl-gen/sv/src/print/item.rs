//! Prints the body of a module.

use super::expr::Printer;
use super::layout::{Page, padded, widest};
use super::separator;
use crate::block::Statement;
use crate::instance::Instance;
use crate::module::{CLOCK, Item, RESET};
use crate::{Block, Direction, Node};

impl Printer<'_> {
    pub(super) fn items(self, page: &mut Page, items: &[Item]) {
        let is_wiring = |item: &Item| {
            matches!(item, Item::Declare(_) | Item::Assign(_) | Item::Register { .. } | Item::Property { .. })
        };
        for section in items.chunk_by(|_, next| !matches!(next, Item::Section(_))) {
            let mut commented = false;
            for run in section.chunk_by(|a, b| is_wiring(a) && is_wiring(b)) {
                if !commented {
                    page.blank();
                }
                commented = matches!(run[0], Item::Comment(_));
                self.run(page, run);
            }
            self.registers(page, section);
            self.properties(page, section);
        }
    }

    fn run(self, page: &mut Page, run: &[Item]) {
        match &run[0] {
            Item::Declare(_) | Item::Assign(_) | Item::Register { .. } | Item::Property { .. } => {
                self.wiring(page, run)
            }
            Item::Comb(block) => {
                page.open("always_comb begin");
                self.statements(page, "=", &block.0);
                page.close("end");
            }
            Item::Clocked(block) => self.clocked(page, &block.0),
            Item::Latched(block) => {
                page.open("always_latch begin");
                self.statements(page, "=", &block.0);
                page.close("end");
            }
            Item::Generate { label, variable, items } => {
                let (name, count) = (variable.name, variable.count);
                page.open(&format!("for (genvar {name} = 0; {name} < {count}; {name}++) begin : {label}"));
                self.items(page, items);
                page.close("end");
            }
            Item::Instance(instance) => self.instance(page, instance),
            Item::Comment(text) => page.comment(text),
            Item::Section(title) => {
                let rule = "/".repeat(title.len() + 6);
                page.line(&rule);
                page.comment(&format!("{title} //"));
                page.line(&rule);
            }
        }
    }

    /// Neighbouring declarations and assignments, as one aligned group of each.
    fn wiring(self, page: &mut Page, run: &[Item]) {
        let (mut declarations, mut assignments) = (Vec::<(String, String, bool)>::new(), Vec::new());
        for item in run {
            match item {
                Item::Declare(signal) => {
                    let size =
                        signal.ty().elements.map(|elements| format!(" [{elements}]")).unwrap_or_default();
                    // Yosys takes an array that only instances drive for a memory that nothing writes.
                    let is_wires = !size.is_empty() && !signal.to_string().ends_with("_q");
                    let (ty, name) = (self.ty(signal.ty()), format!("{signal}{size}"));
                    let next_value = name.strip_suffix("_q").map(|stem| format!("{stem}_d"));
                    match declarations.last_mut() {
                        Some(last) if last.0 == ty && Some(&last.1) == next_value.as_ref() => {
                            last.1 += &format!(", {name}")
                        }
                        _ => declarations.push((ty, name, is_wires)),
                    }
                }
                Item::Assign(assignment) => assignments.push(*assignment),
                _ => {}
            }
        }
        let width = widest(declarations.iter().map(|(ty, ..)| ty));
        for (ty, names, is_wires) in &declarations {
            let attribute = if *is_wires { "(* mem2reg *) " } else { "" };
            page.line(&format!("{attribute}{} {names};", padded(ty, width)));
        }
        if declarations.len() > 2 && !assignments.is_empty() {
            page.blank();
        }
        self.assignments(page, "assign ", "=", &assignments);
    }

    fn clocked(self, page: &mut Page, statements: &[Statement]) {
        page.open(&format!("always_ff @(posedge {CLOCK}) begin"));
        self.statements(page, "<=", statements);
        page.close("end");
    }

    fn registers(self, page: &mut Page, section: &[Item]) {
        let (mut resets, mut updates, mut plain) = (Vec::new(), Vec::new(), Vec::new());
        for item in section {
            match item {
                Item::Register { reset: Some(reset), update } => {
                    resets.extend_from_slice(&reset.0);
                    self.share_enable(&mut updates, update);
                }
                Item::Register { reset: None, update } => self.share_enable(&mut plain, update),
                _ => {}
            }
        }
        if !resets.is_empty() {
            page.blank();
            page.open(&format!("always_ff @(posedge {CLOCK} or negedge {RESET}) begin"));
            page.open(&format!("if (!{RESET}) begin"));
            self.statements(page, "<=", &resets);
            if let [Statement::If { arms, .. }] = &updates[..] {
                page.reopen(&format!("end else if ({}) begin", self.alone(arms[0].0)));
                self.statements(page, "<=", &arms[0].1.0);
            } else {
                page.reopen("end else begin");
                self.statements(page, "<=", &updates);
            }
            page.close("end");
            page.close("end");
        }
        for statement in
            plain.extract_if(.., |next| self.enables_as_events && matches!(next, Statement::If { .. }))
        {
            let Statement::If { arms, .. } = statement else { continue };
            page.open(&format!("always_ff @(posedge {CLOCK} iff ({})) begin", self.alone(arms[0].0)));
            self.statements(page, "<=", &arms[0].1.0);
            page.close("end");
        }
        if !plain.is_empty() {
            page.blank();
            self.clocked(page, &plain);
        }
    }

    /// Appends a register's update, under an earlier register's `if` where their enables match.
    fn share_enable(self, statements: &mut Vec<Statement>, update: &Block) {
        if let [Statement::If { arms, .. }] = &update.0[..] {
            for statement in statements.iter_mut() {
                if let Statement::If { arms: earlier, .. } = statement
                    && earlier[0].0 == arms[0].0
                {
                    return earlier[0].1.0.extend_from_slice(&arms[0].1.0);
                }
            }
        }
        statements.extend_from_slice(&update.0);
    }

    fn properties(self, page: &mut Page, section: &[Item]) {
        if !section.iter().any(|item| matches!(item, Item::Property { .. })) {
            return;
        }
        let in_generate = page.depth > 1;
        page.begin_checks();
        page.open(&format!("always @(posedge {CLOCK}) begin"));
        page.open(&format!("if ({RESET}) begin"));
        for item in section {
            if let Item::Property { keyword, name, condition } = item {
                let check = format!("{keyword} ({});", self.alone(*condition));
                if in_generate {
                    // Yosys gives a label the same name in every round of a loop, and then refuses it.
                    page.open(&format!("begin : {name}"));
                    page.line(&check);
                    page.close("end");
                } else {
                    page.line(&format!("{name}:{}{check}", super::layout::BREAK));
                }
            }
        }
        page.close("end");
        page.close("end");
        page.end_checks();
    }

    fn instance(self, page: &mut Page, instance: &Instance) {
        let module = format!("{}{}", self.prefix, instance.module.name);
        if instance.module.parameters.is_empty() {
            page.open(&format!("{module} {} (", instance.name));
        } else {
            page.open(&format!("{module} #("));
            connections(
                page,
                instance
                    .module
                    .parameters
                    .iter()
                    .map(|(name, value)| (*name, Some(value.to_string())))
                    .collect(),
            );
            page.reopen(&format!(") {} (", instance.name));
        }
        let ports = instance.connections.iter().map(|&(port, value)| match (port.direction, value.node()) {
            (_, Node::Signal(signal))
                if signal.name == port.name && value.ty().name() == port.ty().name() =>
            {
                (port.name, None)
            }
            (Direction::Input, _) if value.is_signed() => (port.name, Some(self.expr(value))),
            (Direction::Input, _) => (port.name, Some(self.value(value, port.ty()))),
            (Direction::Output, _) => (port.name, Some(self.target(value))),
        });
        connections(page, ports.collect());
        page.close(");");
    }
}

/// A port without a value connects to the signal of its own name.
pub(super) fn connections(page: &mut Page, rows: Vec<(&str, Option<String>)>) {
    let width = rows.iter().filter(|row| row.1.is_some()).map(|(name, _)| name.len()).max().unwrap_or(0);
    for (position, (name, value)) in rows.iter().enumerate() {
        let separator = separator(position, rows.len());
        match value {
            Some(value) => page.line(&format!(".{name:width$}({value}){separator}")),
            None => page.line(&format!(".{name}{separator}")),
        }
    }
}
