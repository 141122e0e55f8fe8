//! The chart of cycles and area against the count of multipliers.

use maud::{Markup, html};

use crate::scaling::{SCALED, Size};

const COLOURS: [&str; 3] = ["#2b6cb0", "#dd6b20", "#2f855a"];
/// The size of each panel's plot, and the margins above it and to its left.
const PLOT: [f64; 2] = [260.0, 240.0];
const TOP: f64 = 70.0;
const LEFT: f64 = 70.0;

/// A name, and a value for each size.
type Series<'a> = (&'a str, Vec<f64>);

fn decade_label(decade: i32) -> String {
    let (exponent, suffix) =
        [(6, "M"), (3, "k"), (0, "")].into_iter().find(|&(least, _)| decade >= least).unwrap_or((0, ""));
    format!("{}{suffix}", 10_f64.powi(decade - exponent))
}

/// Both axes are logarithmic, and the sizes are evenly spaced on theirs.
fn panel(title: &str, sizes: &[Size], series: &[Series]) -> Markup {
    let logs = || series.iter().flat_map(|(_, points)| points).map(|value| value.log10());
    let (low, high) = (logs().fold(f64::MAX, f64::min).floor(), logs().fold(f64::MIN, f64::max).ceil());
    let x = |index: usize| (index as f64 * PLOT[0] / (sizes.len() - 1) as f64).round();
    let y = |log: f64| (PLOT[1] * (high - log) / (high - low)).round();
    html! {
        text y="-12" font-weight="bold" { (title) }
        @for decade in low as i32..=high as i32 {
            @let level = y(decade.into());
            line x2=(PLOT[0]) y1=(level) y2=(level) stroke="#ddd" {}
            text x="-10" y=(level + 4.0) text-anchor="end" { (decade_label(decade)) }
        }
        @for (index, size) in sizes.iter().enumerate() {
            text x=(x(index)) y=(PLOT[1] + 18.0) text-anchor="middle" { (size.multipliers) }
        }
        text x=(PLOT[0] / 2.0) y=(PLOT[1] + 38.0) text-anchor="middle" fill="#555" { "multipliers" }
        @for (number, ((name, points), colour)) in series.iter().zip(COLOURS).enumerate() {
            @let corners: Vec<_> = points.iter().enumerate().map(|(index, value)| format!("{},{}", x(index), y(value.log10()))).collect();
            polyline points=(corners.join(" ")) fill="none" stroke=(colour) stroke-width="2" {}
            @for (index, value) in points.iter().enumerate() {
                circle cx=(x(index)) cy=(y(value.log10())) r="5" fill=(colour) {}
            }
            text x=(PLOT[0]) y=(16 + 16 * number) text-anchor="end" fill=(colour) { (name) }
        }
    }
}

pub fn draw(sizes: &[Size]) -> String {
    let model =
        |(index, name): (usize, &'static str)| (name, sizes.iter().map(|size| size.cycles[index]).collect());
    let cycles: Vec<Series> = SCALED.into_iter().enumerate().map(model).collect();
    let area = ("", sizes.iter().map(|size| size.area_mm2).collect());
    let panels =
        [panel("Cycles of an inference", sizes, &cycles), panel("Area on sky130, mm²", sizes, &[area])];
    let chart = html! {
        svg xmlns="http://www.w3.org/2000/svg" width="700" height="360" font-family="sans-serif" font-size="13" {
            rect width="100%" height="100%" fill="#fff" {}
            text x="12" y="22" font-size="15" font-weight="bold" { "From 16 to 4,096 multipliers" }
            text x="688" y="22" text-anchor="end" fill="#555" { "Cycles are counted on the RTL, and areas include the RAMs" }
            @for (index, panel) in panels.iter().enumerate() {
                g transform=(format!("translate({},{TOP})", LEFT + index as f64 * (PLOT[0] + LEFT + 10.0))) { (panel) }
            }
        }
    };
    chart.into_string() + "\n"
}
