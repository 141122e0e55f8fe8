//! Fits the prices of the quick estimate of energy to the gates.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use pecring_compiler::energy::{Event, Events, Part, Prices};
use pecring_model::{ImportOptions, Model};
use pecring_spec::Config;
use pecring_sv::Design;

use crate::runner::{Runner, items, number};
use crate::table::Table;

/// In the second column of the cases that the prices are fitted to.
const FITTED: &str = "fitted";
const SWEEPS: usize = 100_000;

/// A unit belongs to the part of the first of these instances that it lies in, and else to the control.
const PLACES: [(Part, &[&str]); 6] = [
    (
        Part::Scan,
        &[
            "u_compactor",
            "u_operand_queue",
            "u_window_queue",
            "u_reader",
            "u_tap_walker",
            "u_position_walker",
        ],
    ),
    (Part::Multipliers, &["u_pec_array"]),
    (Part::Requantisers, &["u_channel_buffer"]),
    (Part::Transfers, &["u_weight_store", "u_dma", "u_mover", "u_ring"]),
    (Part::Requantisers, &["u_engine"]),
    (Part::Memories, &["u_shared_memory", "u_memory_port"]),
];

/// The events that can cost each part's logic anything, and the one for its RAMs.
fn causes() -> [(Part, Vec<Event>, Option<Event>); 6] {
    use Event::*;
    [
        (Part::Multipliers, vec![Product, LaneProduct, MultiplierCycle, EngineCycle], Some(WeightRam)),
        (Part::Scan, vec![ScannedByte, Product, LaneProduct, EngineCycle, CoreCycle], None),
        (Part::Requantisers, vec![Result, SideValue, WeightByte, CoreCycle], None),
        (Part::Memories, vec![ScannedByte, Result, MovedByte, CoreCycle], Some(ActivationRam)),
        (Part::Transfers, vec![WeightByte, MovedByte, BusByte, CoreCycle], None),
        (Part::Control, vec![CoreCycle, EngineCycle, Instruction], None),
    ]
}

fn part_of(design: &Design, unit: &str) -> Part {
    let places = design.instances_of(&unit[design.prefix().len() + 1..]);
    let lies_in = |names: &[&str]| {
        places.first().is_some_and(|place| place.path.iter().any(|name| names.contains(name)))
    };
    PLACES.into_iter().find(|(_, names)| lies_in(names)).map_or(Part::Control, |(part, _)| part)
}

/// One inference: its events, and each part's picojoules in logic and in RAMs.
struct Observation {
    events: Events,
    parts: BTreeMap<Part, [f64; 2]>,
    total: f64,
}

fn observe(runner: &Runner, liberty: &Path, case: &str, design: &Design) -> Result<Observation> {
    let path = runner.model(case)?;
    let model = Model::load(&path, &ImportOptions::default())?;
    let program = pecring_compiler::compile(&model.graph, &Config::default(), &Default::default())?;
    let sample = &model.read_inputs(&[path.with_file_name("inputs.npy")])?.samples[0];
    let estimate = program.estimate(Some(&pecring_golden::run(&program.graph, sample).tensors));

    let (report, mut parts) = (runner.power(liberty, case, "")?, BTreeMap::<_, [f64; 2]>::new());
    for unit in items(&report["units"]) {
        let [logic, rams] =
            parts.entry(part_of(design, unit["name"].as_str().unwrap_or_default())).or_default();
        *rams += 1e6 * number(&unit["kinds"]["rams"]);
        *logic += 1e6 * (number(&unit["energy_uj"]) - number(&unit["kinds"]["rams"]));
    }
    Ok(Observation {
        events: Events::total(&estimate.events),
        parts,
        total: 1e6 * number(&report["energy_uj"]),
    })
}

/// The prices, none negative, with the least sum of squared errors as shares of each inference's whole energy.
fn fit(seen: &[Observation], events: &[Event], energy: impl Fn(&Observation) -> f64) -> Vec<(Event, f64)> {
    let mut prices = vec![0.0; events.len()];
    for index in (0..SWEEPS).map(|sweep| sweep % events.len()) {
        let (mut pull, mut weight) = (0.0, f64::MIN_POSITIVE);
        for one in seen {
            let estimate: f64 =
                events.iter().zip(&prices).map(|(&event, price)| one.events[event] * price).sum();
            let count = one.events[events[index]] / one.total;
            pull += count * (energy(one) - estimate) / one.total;
            weight += count * count;
        }
        prices[index] = f64::max(prices[index] + pull / weight, 0.0);
    }
    let rounded = prices.into_iter().map(|price| (price * 1e3).round() / 1e3);
    events.iter().copied().zip(rounded).filter(|&(_, price)| price > 0.0).collect()
}

/// The text of the file of prices, from the cases that `table` marks.
pub fn fitted(runner: &Runner, liberty: &Path, table: &Table) -> Result<String> {
    let design = hdl_gen::chip_design(&Config::default());
    let cases = table.rows.iter().filter(|row| row[1] == FITTED);
    let seen = cases.map(|row| observe(runner, liberty, &row[0], &design)).collect::<Result<Vec<_>>>()?;
    let prices_of = |(part, events, ram): (Part, Vec<Event>, Option<Event>)| {
        let mut own = fit(&seen, &events, |one| {
            one.parts[&part][0] + if ram.is_none() { one.parts[&part][1] } else { 0.0 }
        });
        own.extend(ram.into_iter().flat_map(|ram| fit(&seen, &[ram], |one| one.parts[&part][1])));
        (part, own.into_iter().collect())
    };
    let prices: Prices = causes().into_iter().map(prices_of).collect();
    Ok(format!(
        "# Picojoules for each event. `scripts/benchmark prices --write` fits them.\n\n{}",
        toml::to_string(&prices)?
    ))
}
