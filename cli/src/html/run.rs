//! The page of `pecring run`.

use std::collections::BTreeMap;

use crate::report::{LayerReport, Report, Simulated};
use maud::{Markup, html};
use pecring_compiler::Program;
use pecring_sim::Outcome;
use pecring_spec::record::Choice;
use pecring_spec::registers::snake_case;
use pecring_spec::trace::Activity;

use crate::html::chart::{Part, bar, key};
use crate::html::{count, page, percent, size, tile, timeline};

/// Characters of a layer's name that are shown. Converters join the names of all operators that they fuse.
const NAME_CHARACTERS: usize = 200;

/// Each activity's index, class and label, from the most useful to the least.
pub(super) fn activities() -> impl Iterator<Item = (usize, String, &'static str)> {
    let labels = [
        (Activity::Busy, "multiplying"),
        (Activity::WaitScan, "scanning operands"),
        (Activity::WaitOutput, "draining results"),
        (Activity::WaitWeights, "waiting for weights"),
        (Activity::WaitInput, "waiting for input or room"),
        (Activity::Idle, "no instruction"),
    ];
    let name = |activity: Activity| snake_case(Activity::CHOICES.variants[activity as usize].0);
    labels.into_iter().map(move |(activity, label)| (activity as usize, name(activity), label))
}

pub(super) fn layer_name(name: &str) -> String {
    name.chars().take(NAME_CHARACTERS).collect()
}

fn parts(cycles: impl Fn(&str) -> u64) -> Vec<Part> {
    activities()
        .map(|(_, class, label)| Part { amount: cycles(&class), class, label: label.into() })
        .collect()
}

fn parts_of(cycles: &BTreeMap<String, u64>) -> Vec<Part> {
    parts(|activity| cycles[activity])
}

/// `verdict` is the run's last line, and `first` is its first sample, if that ran on the RTL.
pub fn run_page(
    model: &str,
    verdict: &str,
    report: &Report,
    program: &Program,
    first: Option<&Outcome>,
) -> String {
    let config = &report.config;
    let class = match (report.passed, report.estimated) {
        (false, _) => "verdict fail",
        (true, true) => "verdict",
        (true, false) => "verdict pass",
    };
    let body = html! {
        h1 { (model) }
        p.note {
            (report.multipliers) " multipliers (" (config.cores) " cores × " (config.pecs_per_chain) " PECs × "
            (config.multipliers_per_pec) " × " (config.lanes) " lanes), " (size(report.sram_bytes.into())) " of RAM, "
            (report.bus_bytes) " bus bytes a cycle"
        }
        p class=(class) { (verdict) }
        @if !report.cycles.is_empty() {
            (headlines(report))
            @match first {
                Some(outcome) => (timeline::simulated(program, outcome)),
                None => (timeline::planned(program)),
            }
            @if let Some(simulated) = &report.simulated { (losses(report, simulated)) }
            (energy(report))
            (layers(report))
        }
        @if !report.host_ops.is_empty() { p { "On the host: " (report.host_ops.join(", ")) "." } }
        @for note in &report.notes { p.note { "Note: " (note) } }
        details { summary { "Configuration" } pre { (config.to_toml()) } }
    };
    page(model, body)
}

/// All products, and those that were skipped.
fn products(report: &Report) -> (u64, u64) {
    report
        .layers
        .iter()
        .fold((0, 0), |(all, skipped), layer| (all + layer.plan.macs, skipped + layer.skipped_macs))
}

fn headlines(report: &Report) -> Markup {
    let ((all, skipped), cycles) = (products(report), report.mean_cycles());
    let slots = cycles * u64::from(report.multipliers);
    html! {
        div.tiles {
            (tile(&count(cycles), if report.estimated { "estimated cycles" } else { "cycles an inference" }))
            @if let Some(time) = report.time {
                (tile(&format!("{} ms", time.rounded_milliseconds()), &format!("at {} MHz", time.clock_mhz)))
            }
            (tile(&format!("{:.2} µJ", report.energy_uj), "estimated energy"))
            @if let Some(accuracy) = report.accuracy {
                (tile(&format!("{:.1}%", 100.0 * accuracy.top1), "top-1 accuracy"))
            }
            (tile(&percent(all - skipped, slots), "utilisation"))
            (tile(&percent(skipped, all), "of products skipped"))
            (tile(&format!("{:.2}×", all as f64 / slots.max(1) as f64), "ideal dense speed"))
            (tile(&size(report.peak_activation_bytes), "for activations"))
            @if let Some(simulated) = &report.simulated {
                (tile(&size(simulated.external_read_bytes + simulated.external_write_bytes), "over the bus"))
            }
        }
    }
}

fn losses(report: &Report, simulated: &Simulated) -> Markup {
    let (all, skipped) = products(report);
    let mut total = parts(|activity| simulated.cores.iter().map(|core| core[activity]).sum());
    let useful = ((all - skipped) / u64::from(report.multipliers / report.config.cores)).min(total[0].amount);
    let unfilled = Part {
        class: "unfilled".into(),
        label: "busy, but on no product of the model".into(),
        amount: total[0].amount - useful,
    };
    total[0].amount = useful;
    total.insert(1, unfilled);
    let whole = total.iter().map(|part| part.amount).sum();
    html! {
        h2 { "Where the multipliers' cycles went" }
        div.tracks {
            span { "all" } div.thick { (bar(&total, whole)) }
            @for (index, core) in simulated.cores.iter().enumerate() {
                span { "core " (index) } (bar(&parts_of(core), core.values().sum()))
            }
        }
        p { @for part in &total { (key(&part.class, &format!("{} {}", percent(part.amount, whole), part.label))) } }
    }
}

fn energy(report: &Report) -> Markup {
    let on_chip = report.energy_by_unit_uj.iter().map(|(part, &energy)| (part.name(), energy));
    let part = |(class, energy): (String, f64)| Part {
        label: format!("{class} {energy:.2} µJ"),
        class,
        amount: (1e6 * energy) as u64,
    };
    let parts: Vec<_> = on_chip.chain([("external".into(), report.external_energy_uj)]).map(part).collect();
    html! {
        h2 { "Where the energy went" }
        p.note {
            "An estimate for sky130 with gated clocks, before layout. External traffic is priced at "
            (report.memory.pj_per_byte) " pJ a byte, and is not in the other figures."
            @if let Some(time) = report.time { " The mean power is " (format!("{:.1}", time.power_mw)) " mW." }
        }
        div.thick { (bar(&parts, parts.iter().map(|part| part.amount).sum())) }
        p { @for part in &parts { (key(&part.class, &part.label)) } }
    }
}

fn layers(report: &Report) -> Markup {
    let longest = report.layers.iter().map(|layer| layer.cycles).max().unwrap_or(0);
    let time = |layer: &LayerReport| match report.simulated {
        Some(_) => bar(&parts_of(&layer.activity), longest * u64::from(report.config.cores)),
        None => {
            bar(&[Part { class: "link".into(), label: "estimated".into(), amount: layer.cycles }], longest)
        }
    };
    let sparsity = |layer: &LayerReport| {
        let part = |class: &str, amount| Part { class: class.into(), label: class.into(), amount };
        bar(
            &[part("skipped", layer.skipped_macs), part("multiplied", layer.plan.macs - layer.skipped_macs)],
            layer.plan.macs,
        )
    };
    html! {
        h2 { "Layers" }
        p.note {
            "Means over the samples. A cycle belongs to the layer of the oldest unfinished instruction. Layers overlap, "
            "so a short one can pass 100%. Utilisation counts the products that were not skipped."
        }
        div.wide { table {
            tr {
                th.number { "#" } th { "layer" } th { "op" } th { "plan" }
                th.number { @if report.estimated { "estimated " } "cycles" } th {}
                th.number { "utilisation" } th.number { "products" } th.number { "skipped" } th {} th.number { "µJ" }
            }
            @for (index, layer) in report.layers.iter().enumerate() {
                @let (plan, name) = (&layer.plan, layer_name(&layer.plan.name));
                @let slots = if plan.macs == 0 { 0 } else { layer.cycles * u64::from(report.multipliers) };
                tr {
                    td.number { (index) }
                    td.name title=(name) { bdi { (name.split(';').next().unwrap_or_default()) } }
                    td { (plan.op) }
                    td.note { (plan.dataflow) ", " (plan.transport) @if let Some(drive) = plan.drive { ", fused (" (drive) ")" } }
                    td.number { (count(layer.cycles)) } td.long { (time(layer)) }
                    td.number { (percent(plan.macs - layer.skipped_macs, slots)) }
                    td.number { (count(plan.macs)) }
                    td.number { (percent(layer.skipped_macs, plan.macs)) } td.short { (sparsity(layer)) }
                    td.number { (format!("{:.3}", layer.energy_uj)) }
                }
            }
        } }
    }
}
