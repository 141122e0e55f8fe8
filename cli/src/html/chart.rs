//! The drawings that the pages share. A colour is a class of style.css.

use maud::{Markup, html};

use crate::html::{count, percent, share};

/// One part of a whole.
pub struct Part {
    pub class: String,
    pub label: String,
    pub amount: u64,
}

/// The parts side by side, in a bar whose full length is `whole`.
pub fn bar(parts: &[Part], whole: u64) -> Markup {
    let sum = parts.iter().map(|part| part.amount).sum();
    html! {
        div.bar {
            @for part in parts.iter().filter(|part| part.amount > 0) {
                i class=(part.class) style=(format!("width:{:.2}%", share(part.amount, whole)))
                    title={ (part.label) ": " (percent(part.amount, sum)) } {}
            }
        }
    }
}

pub fn key(class: &str, label: &str) -> Markup {
    html! { span.key { i class=(class) {} (label) } }
}

/// Each series holds a value for each span between two `edges`.
pub struct Stack<'a> {
    pub edges: &'a [u64],
    pub series: Vec<(String, Vec<f64>)>,
    /// The value at the top of the drawing.
    pub top: f64,
}

impl Stack<'_> {
    /// Stepped areas, with the first series lowest.
    pub fn draw(&self) -> Markup {
        let end = self.edges.last().copied().unwrap_or(0);
        let mut heights = vec![0.0; self.edges.len()];
        let mut outline = |values: &[f64]| {
            let (mut path, mut level) = (String::from("M0 100"), 100.0);
            for ((height, value), edge) in heights.iter_mut().zip(values).zip(self.edges) {
                *height += 100.0 * value / self.top;
                let next = (100.0 - *height).round();
                if next != level {
                    path += &format!("H{:.1}V{next}", 10.0 * share(*edge, end));
                    level = next;
                }
            }
            path + "H1000V100Z"
        };
        let areas: Vec<_> = self
            .series
            .iter()
            .filter(|(_, values)| values.iter().any(|value| *value > 0.0))
            .map(|(class, values)| (class, outline(values)))
            .collect();
        html! {
            svg viewBox="0 0 1000 100" preserveAspectRatio="none" {
                @for (class, path) in areas.iter().rev() { path class=(class) d=(path) {} }
            }
        }
    }
}

/// At most seven round values from 0 to `top`.
pub fn ticks(top: f64) -> impl Iterator<Item = f64> {
    let decade = 10f64.powf((top / 6.0).log10().floor());
    let step = decade * [1.0, 2.0, 5.0].into_iter().find(|step| step * decade * 7.0 > top).unwrap_or(10.0);
    (0..7).map(move |index| f64::from(index) * step).filter(move |tick| *tick <= top)
}

/// The labels under a drawing that runs from 0 to `end`.
pub fn axis(end: u64) -> Markup {
    html! {
        div.axis {
            @for tick in ticks(end as f64).filter(|tick| tick.fract() == 0.0) {
                span style=(format!("left:{:.2}%", share(tick as u64, end))) { (count(tick as u64)) }
            }
        }
    }
}
