//! Prints assignments and the statements of procedural blocks.

use super::expr::Printer;
use super::layout::{ARM, BREAK, Page, flat, padded, widest};
use crate::Case;
use crate::block::{Assignment, Statement};

impl Printer<'_> {
    /// A run of assignments with their operators aligned.
    pub(super) fn assignments(self, page: &mut Page, lead: &str, operator: &str, run: &[Assignment]) {
        let targets: Vec<_> = run.iter().map(|assignment| self.target(assignment.target)).collect();
        // A target that is much longer than the rest does not push them to the right.
        let mut lengths: Vec<_> = targets.iter().map(|target| flat(target).len()).collect();
        lengths.sort();
        let longest = lengths.get(lengths.len().saturating_sub(1) / 2).map_or(0, |median| median + 14);
        let width = widest(targets.iter().filter(|target| flat(target).len() <= longest));
        for (target, assignment) in targets.iter().zip(run) {
            let value = self.value(assignment.value, assignment.target.ty());
            let left = format!("{lead}{} {operator}", padded(target, width));
            // A long value starts beside its target and wraps there; a shorter one moves down whole.
            let gap = if (flat(&value).len() < 60 && !value.contains(ARM)) || flat(&left).len() > 44 {
                BREAK
            } else {
                ' '
            };
            page.line(&format!("{left}{gap}{value};"));
        }
    }

    pub(super) fn statements(self, page: &mut Page, operator: &str, statements: &[Statement]) {
        for run in statements.chunk_by(|a, b| matches!((a, b), (Statement::Set(_), Statement::Set(_)))) {
            match &run[0] {
                Statement::Set(_) => {
                    let sets = run
                        .iter()
                        .filter_map(|set| if let Statement::Set(set) = set { Some(*set) } else { None });
                    self.assignments(page, "", operator, &sets.collect::<Vec<_>>());
                }
                Statement::If { arms, otherwise } => {
                    page.open(&format!("if ({}) begin", self.alone(arms[0].0)));
                    self.statements(page, operator, &arms[0].1.0);
                    for (condition, body) in &arms[1..] {
                        page.reopen(&format!("end else if ({}) begin", self.alone(*condition)));
                        self.statements(page, operator, &body.0);
                    }
                    if let Some(body) = otherwise {
                        page.reopen("end else begin");
                        self.statements(page, operator, &body.0);
                    }
                    page.close("end");
                }
                Statement::Case(case) => self.case(page, operator, case),
                Statement::For(variable, body) => {
                    let (name, count) = (variable.name, variable.count);
                    page.open(&format!("for (int {name} = 0; {name} < {count}; {name}++) begin"));
                    self.statements(page, operator, &body.0);
                    page.close("end");
                }
                Statement::Comment(text) => page.comment(text),
            }
        }
    }

    fn case(self, page: &mut Page, operator: &str, case: &Case) {
        page.open(&format!("unique case ({})", self.subject(case.subject)));
        let arms = case.arms.iter().map(|(value, body)| (self.expr(*value), body));
        for (label, body) in arms.chain([("default".into(), &case.default)]) {
            match &body.0[..] {
                [] => page.line(&format!("{label}: ;")),
                [Statement::Set(only)] => self.assignments(page, &format!("{label}: "), operator, &[*only]),
                body => {
                    page.open(&format!("{label}: begin"));
                    self.statements(page, operator, body);
                    page.close("end");
                }
            }
        }
        page.close("endcase");
    }
}
