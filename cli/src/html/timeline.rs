//! One sample over time: the layers, the cores, the ring, the DMA and the memory in use.

use maud::{Markup, html};
use pecring_compiler::Program;
use pecring_sim::{Outcome, Snapshot};

use crate::html::chart::{Stack, axis, key};
use crate::html::run::{activities, layer_name};
use crate::html::{count, share, size};

/// Most steps of the memory drawing.
const STEPS: usize = 500;
/// A layer with less of the run, in percent, has no room for its number.
const LABELLED_SHARE: f64 = 1.8;
const MEMORIES: [(&str, &str); 3] =
    [("local", "local memories"), ("shared", "shared memory"), ("scratch", "external scratch")];

/// The run in the order of its instructions, for want of a clock.
pub fn planned(program: &Program) -> Markup {
    let ends: Vec<_> = (1..=program.tracked.len() as u64).collect();
    html! {
        h2 { "Memory over the program" }
        p.note { (memory_keys()) }
        div.tracks {
            span { "layer" } (layers(program, &ends))
            (memory(program, &ends))
            span { "instruction" } (axis(ends.len() as u64))
        }
    }
}

pub fn simulated(program: &Program, outcome: &Outcome) -> Markup {
    let (config, snapshots) = (&program.description.config, &outcome.timeline.snapshots);
    let edges: Vec<_> = snapshots.iter().map(|snapshot| snapshot.cycles).collect();
    let rate = |total: &dyn Fn(&Snapshot) -> u64| -> Vec<f64> {
        let spans = snapshots.windows(2);
        spans
            .map(|span| (total(&span[1]) - total(&span[0])) as f64 / (span[1].cycles - span[0].cycles) as f64)
            .collect()
    };
    let core = |core: usize| {
        let working = activities().filter(|(_, class, _)| class != "idle");
        let series = working.map(|(index, class, _)| (class, rate(&|snapshot| snapshot.cores[core][index])));
        Stack { edges: &edges, series: series.collect(), top: 1.0 }.draw()
    };
    let link = |label: &str, peak: u32, total: &dyn Fn(&Snapshot) -> u64| {
        let stack = Stack { edges: &edges, series: vec![("link".into(), rate(total))], top: peak.into() };
        html! { span title={ "Full height is " (peak) " bytes a cycle." } { (label) } (stack.draw()) }
    };
    let mut ends = outcome.counts.retired_at.clone();
    if let Some(last) = ends.last_mut() {
        *last = outcome.counts.cycles;
    }
    html! {
        h2 { "Timeline of the first sample" }
        p.note { @for (_, class, label) in activities() { (key(&class, label)) } }
        div.tracks {
            span { "layer" } (layers(program, &ends))
            @for index in 0..config.cores as usize { span { "core " (index) } (core(index)) }
            (link("ring", config.cores * config.word_bytes(), &|snapshot| snapshot.ring_bytes))
            (link("DMA reads", config.bus_bytes, &|snapshot| snapshot.traffic.read_bytes))
            (link("DMA writes", config.bus_bytes, &|snapshot| snapshot.traffic.write_bytes))
            (memory(program, &ends))
            span { "cycle" } (axis(outcome.counts.cycles))
        }
        p.note { (memory_keys()) " A full ring or DMA track is that link's peak rate." }
    }
}

/// The layer of the oldest unfinished instruction. `ends` gives the time at which each one finishes.
fn layers(program: &Program, ends: &[u64]) -> Markup {
    let total = ends.last().copied().unwrap_or(0);
    let mut spans: Vec<(usize, u64, u64)> = Vec::new();
    for (tracked, &end) in program.tracked.iter().zip(ends) {
        match spans.last_mut() {
            // Fused layers take turns faster than a page can show.
            Some((layer, start, last)) if *layer == tracked.layer || (end - *start) * 1000 < total => {
                *last = end
            }
            last => {
                let start = last.map_or(0, |span| span.2);
                spans.push((tracked.layer, start, end));
            }
        }
    }
    html! {
        div.layers {
            @for (layer, start, end) in spans {
                @let width = share(end - start, total);
                i.odd[layer % 2 == 1] style=(format!("width:{width:.3}%"))
                    title={ (layer_name(&program.description.layers[layer].name)) ", from " (count(start)) " to " (count(end)) } {
                    @if width >= LABELLED_SHARE { (layer) }
                }
            }
        }
    }
}

fn memory_keys() -> Markup {
    html! {
        "Activations that are still needed, by the program's addresses: "
        @for (class, label) in MEMORIES { (key(class, label)) }
    }
}

fn memory(program: &Program, ends: &[u64]) -> Markup {
    let live = program.live_bytes();
    let (mut edges, mut fullest) = (vec![0], Vec::new());
    for (live, ends) in
        live.chunks(live.len().div_ceil(STEPS).max(1)).zip(ends.chunks(ends.len().div_ceil(STEPS).max(1)))
    {
        edges.extend(ends.last());
        fullest.extend(live.iter().max_by_key(|bytes| bytes.iter().sum::<u64>()));
    }
    let peak = fullest.iter().map(|bytes: &[u64; 3]| bytes.iter().sum::<u64>()).max().unwrap_or(0);
    let series =
        |space: usize| (MEMORIES[space].0.into(), fullest.iter().map(|bytes| bytes[space] as f64).collect());
    let stack =
        Stack { edges: &edges, series: (0..MEMORIES.len()).map(series).collect(), top: peak.max(1) as f64 };
    html! { span { "memory," br; "to " (size(peak)) } div.tall { (stack.draw()) } }
}
