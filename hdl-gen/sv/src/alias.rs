//! Icarus takes no variable select on a field, so such a field gets a signal of its own.

use crate::block::Statement;
use crate::module::Item;
use crate::{Block, Direction, Expr, Module, Node};

impl Module {
    /// Adds an item, after any signals that it needs for its fields.
    pub(crate) fn add(&mut self, mut item: Item) {
        let mut written = Vec::new();
        if let Item::Comb(block) = &mut item {
            block.visit(&mut |_| {}, &mut |target| written.push(root(target)));
        }
        let mut read = |value: &mut Expr| *value = self.with_aliases(*value, &written);
        match &mut item {
            Item::Assign(assignment) => read(&mut assignment.value),
            Item::Comb(block)
            | Item::Clocked(block)
            | Item::Latched(block)
            | Item::Register { update: block, .. } => block.visit(&mut read, &mut |_| {}),
            Item::Instance(instance) => {
                let inputs =
                    instance.connections.iter_mut().filter(|(port, _)| port.direction == Direction::Input);
                inputs.for_each(|(_, value)| read(value));
            }
            Item::Property { condition, .. } => read(condition),
            Item::Declare(_) | Item::Generate { .. } | Item::Comment(_) | Item::Section(_) => {}
        }
        self.items.push(item);
    }

    /// A copy would lag behind a struct that the same block has `written`, so that is left for the check to refuse.
    fn with_aliases(&mut self, expr: Expr, written: &[Expr]) -> Expr {
        let expr = expr.map_operands(|operand| self.with_aliases(operand, written));
        match expr.node() {
            Node::Slice(field, at)
                if at.varies()
                    && matches!(field.node(), Node::Field { .. })
                    && !written.contains(&root(*field)) =>
            {
                Expr::new(Node::Slice(self.alias(*field), at.clone()), expr.ty())
            }
            _ => expr,
        }
    }

    /// `flit_i.data` as `flit_data`.
    fn alias(&mut self, field: Expr) -> Expr {
        if let Some(&(_, alias)) = self.aliases.iter().find(|(other, _)| *other == field) {
            return alias;
        }
        let path = field.to_string();
        let mut words: Vec<_> =
            path.split(|c: char| !c.is_alphanumeric()).filter(|word| word.len() > 1).collect();
        words.dedup();
        let mut name = words.join("_") + "_field";
        while self.declares(&name) {
            name += "_copy";
        }
        let alias = self.wire(&name, field);
        self.aliases.push((field, alias));
        alias
    }
}

/// The signal that a select is taken of.
fn root(expr: Expr) -> Expr {
    expr.operands().first().map_or(expr, |of| root(*of))
}

impl Block {
    fn visit(&mut self, read: &mut dyn FnMut(&mut Expr), write: &mut dyn FnMut(Expr)) {
        for statement in &mut self.0 {
            let (arms, rest) = match statement {
                Statement::Set(assignment) => {
                    read(&mut assignment.value);
                    write(assignment.target);
                    continue;
                }
                Statement::If { arms, otherwise } => (&mut arms[..], otherwise.as_mut()),
                Statement::Case(case) => {
                    read(&mut case.subject);
                    (&mut case.arms[..], Some(&mut case.default))
                }
                Statement::For(_, body) => (&mut [][..], Some(body)),
                Statement::Comment(_) => continue,
            };
            for (condition, body) in arms {
                read(condition);
                body.visit(read, write);
            }
            rest.into_iter().for_each(|body| body.visit(read, write));
        }
    }
}
