//! The page of `pecring explore`.

use crate::explore::{Exploration, Point, geometric_mean};
use maud::{Markup, html};
use pecring_compiler::Goal;

use crate::html::chart::{key, ticks};
use crate::html::{count, page, size, tile};

/// The drawing area, and the margins for its labels at the left and below.
const WIDTH: f64 = 1000.0;
const HEIGHT: f64 = 380.0;
const LEFT: f64 = 80.0;
const BELOW: f64 = 42.0;

pub fn explore_page(exploration: &Exploration) -> String {
    let (title, winner) = (exploration.models.join(", "), &exploration.points[exploration.winner]);
    let body = html! {
        h1 { "Designs for " (title) }
        p.note {
            (count(exploration.points.len() as u64)) " configurations. Cycles are the cost model's estimates"
            @if exploration.models.len() > 1 { ", as a geometric mean over the models" }
            ". Areas are estimates of " (exploration.area) "."
        }
        div.tiles {
            (tile(&count(winner.mean_cycles().round() as u64), "the winner's estimated cycles"))
            @if let Some(cycles) = &winner.rtl_cycles { (tile(&count(geometric_mean(cycles).round() as u64), "counted on the RTL")) }
            (tile(&format!("{:.2} mm²", winner.estimated_area_um2 / 1e6), "estimated area"))
            (tile(&count(winner.multipliers.into()), "multipliers"))
            (tile(&size(winner.sram_bytes), "of RAM"))
        }
        h2 { "Cycles against area" }
        p.note { (key("winner", "the winner")) (key("front", "the Pareto front")) (key("beaten", "beaten in both")) "A cross marks a count on the RTL." }
        (plot(exploration, Goal::Cycles))
        h2 { "Energy against area" }
        p.note { "In nanojoules an inference, external traffic included. It is an estimate for sky130 with gated clocks." }
        (plot(exploration, Goal::Energy))
        h2 { "The Pareto front" }
        div.wide { table {
            tr { @for name in exploration.header() { th.number { (name) } } }
            @for index in exploration.listed() { tr { @for cell in exploration.row(index) { td.number { (cell) } } } }
        } }
        h2 { "The winner's configuration" }
        pre { (winner.config.to_toml()) }
    };
    page(&title, body)
}

/// Area runs from 0 along the bottom, and cycles or nanojoules run up a logarithmic axis.
fn plot(exploration: &Exploration, shown: Goal) -> Markup {
    let points = &exploration.points;
    let area = |point: &Point| point.estimated_area_um2 / 1e6;
    let height = |point: &Point| {
        if shown == Goal::Cycles { point.mean_cycles() } else { 1e3 * point.mean_energy_uj() }
    };
    let counted =
        |point: &Point| point.rtl_cycles.as_deref().map(geometric_mean).filter(|_| shown == Goal::Cycles);
    let cycles = || points.iter().map(height).chain(points.iter().filter_map(counted));
    let widest = 1.03 * points.iter().map(area).fold(0.0, f64::max);
    let (low, high) = (cycles().fold(f64::MAX, f64::min) / 1.3, cycles().fold(0.0, f64::max) * 1.3);
    let x = |area: f64| (WIDTH * area / widest).round();
    let y = |cycles: f64| (HEIGHT * (high / cycles).ln() / (high / low).ln()).round();
    let levels = (0..12).flat_map(|power| [1, 2, 5].map(|digit| digit * 10u64.pow(power)));
    let front = || exploration.front.iter().map(|&index| &points[index]);
    let dot = |point: &Point, class: &str, radius: f64| {
        let config = &point.config;
        html! {
            circle class=(class) r=(radius) cx=(x(area(point))) cy=(y(height(point))) { title {
                (config.cores) " cores × " (config.pecs_per_chain) " PECs × " (config.multipliers_per_pec) " × "
                (config.lanes) " lanes, " (size(point.sram_bytes)) ": " (count(point.mean_cycles().round() as u64)) " cycles, "
                (format!("{:.2}", point.mean_energy_uj())) " µJ"
            } }
        }
    };
    let corners: Vec<_> = front().map(|point| format!("{},{}", x(area(point)), y(height(point)))).collect();
    html! {
        svg.plot viewBox=(format!("{} -8 {} {}", -LEFT, WIDTH + LEFT + 16.0, HEIGHT + BELOW + 8.0)) {
            @for level in levels.filter(|level| (low..high).contains(&(*level as f64))) {
                line x2=(WIDTH) y1=(y(level as f64)) y2=(y(level as f64)) {}
                text x="-8" y=(y(level as f64) + 4.0) text-anchor="end" { (count(level)) }
            }
            @for tick in ticks(widest) {
                line x1=(x(tick)) x2=(x(tick)) y2=(HEIGHT) {}
                text x=(x(tick)) y=(HEIGHT + 17.0) text-anchor="middle" { (tick as f32) }
            }
            text x=(WIDTH / 2.0) y=(HEIGHT + BELOW - 5.0) text-anchor="middle" { "estimated area, mm²" }
            @for point in points { (dot(point, "beaten", 2.0)) }
            polyline.front points=(corners.join(" ")) {}
            @for point in front() { (dot(point, "front", 3.5)) }
            (dot(&points[exploration.winner], "winner", 6.0))
            @for point in front() {
                @if let Some(cycles) = counted(point) {
                    path.cross d=(format!("M{} {}m-5-5l10 10m0-10l-10 10", x(area(point)), y(cycles))) {}
                }
            }
        }
    }
}
