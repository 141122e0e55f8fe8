//! Puts one module in the place of another throughout a hierarchy, and wires up the ports that it adds.

use std::sync::Arc;

use crate::block::Assignment;
use crate::instance::Instance;
use crate::module::Item;
use crate::{Direction, Expr, Module, Wire, any_of};

/// Gives the module that stands in for another, if any does.
type Substitute<'a> = &'a dyn Fn(&Module) -> Option<Module>;

impl Module {
    /// The value of a parameter in this use of the module.
    #[track_caller]
    pub fn parameter_value(&self, name: &str) -> u32 {
        let found = self.parameters.iter().find(|(own, _)| *own == name);
        found.unwrap_or_else(|| panic!("`{}` has no parameter `{name}`", self.name)).1.value()
    }

    /// This module with every instance below it replaced by its substitute, which has the same parameters and
    /// ports. It may add globals, and a one-bit output `<alarm>_o`, which each module above it gets as the OR of
    /// those inside.
    pub fn substituted(&self, alarm: &str, substitute: Substitute) -> Module {
        let mut module = self.clone();
        let items = std::mem::take(&mut module.items);
        let alarms = module.substitute_in(items, alarm, substitute);
        if !alarms.is_empty() {
            module.port_group("Gathered from the units inside");
            let output = module.output(alarm, 1);
            module.assign(output, any_of(alarms));
        }
        module
    }

    /// Adds the rewritten items, and gives their alarms.
    fn substitute_in(&mut self, items: Vec<Item>, alarm: &str, substitute: Substitute) -> Vec<Expr> {
        let mut alarms = Vec::new();
        for item in items {
            let item = match item {
                Item::Instance(old) => Item::Instance(self.reconnect(old, alarm, substitute, &mut alarms)),
                Item::Generate { label, variable, items } => {
                    let outer = std::mem::take(&mut self.items);
                    let inner = self.substitute_in(items, alarm, substitute);
                    let mut items = std::mem::replace(&mut self.items, outer);
                    if !inner.is_empty() {
                        let all = self.alarm_signal(label, &format!("{alarm}s"), (*variable.count).into());
                        let own = all.bit(variable.variable());
                        items.push(Item::Assign(Assignment::new(own, any_of(inner).into())));
                        alarms.push(all.any());
                    }
                    Item::Generate { label, variable, items }
                }
                other => other,
            };
            self.items.push(item);
        }
        alarms
    }

    /// Declares a signal that is named after an instance or a loop, before any comment on that.
    fn alarm_signal(&mut self, source: &str, alarm: &str, ty: crate::Type) -> Expr {
        let comment = self.items.pop_if(|item| matches!(item, Item::Comment(_)));
        let mut name = format!("{}_{alarm}", source.split_once('_').map_or(source, |(_, stem)| stem));
        while self.declares(&name) {
            name.insert_str(0, "next_");
        }
        let signal = self.signal(&name, ty).expr();
        self.items.extend(comment);
        signal
    }

    fn reconnect(
        &mut self,
        old: Instance,
        alarm: &str,
        substitute: Substitute,
        alarms: &mut Vec<Expr>,
    ) -> Instance {
        let mut module = substitute(&old.module).unwrap_or_else(|| old.module.substituted(alarm, substitute));
        module.parameters.clone_from(&old.module.parameters);
        let mut connections = Vec::new();
        for port in module.ports() {
            let kept =
                old.connections.iter().find(|(other, _)| other.name == port.name).map(|(_, value)| *value);
            let value = kept.or_else(|| self.implied(&module, port)).unwrap_or_else(|| {
                let is_alarm = port.direction == Direction::Output && port.name == format!("{alarm}_o");
                assert!(is_alarm, "port `{}` of `{}` is left open", port.name, old.name);
                alarms.push(self.alarm_signal(old.name, alarm, 1.into()));
                alarms[alarms.len() - 1]
            });
            connections.push((port, value));
        }
        Instance { module: Arc::new(module), connections, ..old }
    }
}
