//! The search and the area model.

use pecring::explore::{AreaModel, Error, Exploration, LogicAreas, Search, Space, Workload};
use pecring_golden::{Builder, Filter, random};
use pecring_model::{Arithmetic, Shape};
use pecring_spec::{Config, PRESETS};
use pecring_synth::RamModel;

fn space() -> Space {
    Space {
        base: Config::preset("mac64").unwrap(),
        fixed: vec!["cores".into()],
        max_multipliers: 48,
        max_ram_bytes: 80 << 10,
        max_area_um2: f64::INFINITY,
    }
}

fn sky130() -> AreaModel {
    AreaModel { logic: LogicAreas::sky130(), ram: RamModel::default() }
}

fn search(space: Space) -> Result<Exploration, Error> {
    search_with(space, sky130(), 60, None)
}

fn search_with(
    space: Space,
    areas: AreaModel,
    points: usize,
    max_cycles: Option<u64>,
) -> Result<Exploration, Error> {
    let mut net = Builder::new(Arithmetic::Tflite, 0);
    let image = net.input(Shape::new(8, 8, 4));
    let first = net.conv(image, 16, Filter::same(3, 1).with_relu());
    let second = net.conv(first, 8, Filter::same(3, 2));
    let graph = net.finish(&[second]);
    let workloads = [Workload {
        name: "net".into(),
        sample: random::inputs(&graph, 0),
        graph,
        options: Default::default(),
    }];
    let area = String::new();
    Search {
        workloads: &workloads,
        space,
        areas,
        area,
        clock_mhz: None,
        goal: Default::default(),
        max_cycles,
        points,
        seed: 1,
    }
    .run()
}

#[test]
fn the_front_is_exactly_the_unbeaten_points_within_the_budget() {
    let found = search(space()).unwrap();
    assert_eq!(found.points.len(), 60);
    let costs =
        |index: usize| (found.points[index].estimated_area_um2, found.points[index].estimated_cycles[0]);
    for (index, point) in found.points.iter().enumerate() {
        let config = &point.config;
        assert!(config.multipliers() <= 48 && point.sram_bytes <= 80 << 10, "{config:?}");
        assert_eq!((config.cores, config.bus_bytes), (space().base.cores, 8));
        let (area, cycles) = costs(index);
        let as_good = |other: &usize| costs(*other).0 <= area && costs(*other).1 <= cycles;
        let beaten = (0..60).filter(as_good).any(|other| costs(other) != (area, cycles));
        assert!(found.front.iter().any(as_good));
        assert!(!(beaten && found.front.contains(&index)));
    }
    let fewest = (0..60).map(|index| costs(index).1).min().unwrap();
    assert!(found.front.len() > 2 && costs(found.winner).1 * 100 <= fewest * 102);
    let chosen = found.chosen(3);
    assert!(chosen[0] == found.winner && chosen.is_sorted_by(|a, b| costs(*a).0 > costs(*b).0));
    assert_eq!((chosen.len(), found.chosen(0).len()), (3, 0));
}

#[test]
fn a_budget_that_nothing_fits_is_refused() {
    for space in [
        Space { max_multipliers: 0, ..space() },
        Space { max_ram_bytes: 1024, ..space() },
        Space { max_area_um2: 1e3, ..space() },
    ] {
        assert!(matches!(search(space), Err(Error::NothingFits)));
    }
}

#[test]
fn an_area_budget_counts_ram_and_a_time_picks_the_smallest_that_meets_it() {
    let whole = sky130().estimate(&space().base).unwrap();
    let max_area_um2 = 0.8 * whole.total_um2();
    assert!(whole.logic_um2 < max_area_um2);
    let run = |max_cycles| {
        let space = Space { max_area_um2, max_multipliers: 64, max_ram_bytes: u64::MAX, ..space() };
        search_with(space, sky130(), 12, max_cycles)
    };
    let free = run(None).unwrap();
    assert!(
        free.points.iter().all(|point| point.ram_area_um2 > 0.0 && point.estimated_area_um2 <= max_area_um2)
    );
    let cycles = |index: usize| free.points[index].estimated_cycles[0];
    let (smallest, next, fastest) = (free.front[0], free.front[1], *free.front.last().unwrap());
    assert_eq!(run(Some(cycles(smallest))).unwrap().winner, smallest);
    assert_eq!(run(Some(cycles(smallest) - 1)).unwrap().winner, next);
    let refusal = run(Some(cycles(fastest) - 1));
    assert!(matches!(refusal, Err(Error::TooSlow { fewest, .. }) if fewest == cycles(fastest)));
}

#[test]
fn a_unit_without_an_area_stops_the_search() {
    let mut areas = sky130();
    areas.logic.0.values_mut().for_each(|units| units.retain(|unit, _| unit != "pec"));
    assert!(matches!(search_with(space(), areas, 5, None), Err(Error::UnknownUnit(unit)) if unit == "pec"));
}

#[test]
fn the_stored_areas_know_every_unit_of_every_preset() {
    for (name, config) in PRESETS {
        if let Err(cause) = sky130().estimate(&config) {
            panic!("{name}: {cause}. docs/explore.md says how to renew the stored areas");
        }
    }
}

#[test]
fn each_stored_build_is_near_what_the_others_give() {
    let stored = LogicAreas::sky130();
    for (name, units) in &stored.0 {
        let mut others = stored.clone();
        others.0.remove(name);
        let (mut synthesised, mut estimated) = (0.0, 0.0);
        for (unit, &(copies, gates, area)) in units {
            assert!((stored.unit_um2(unit, gates).unwrap() - area as f64).abs() <= 0.2 * area as f64 + 100.0);
            // A unit that only this build has cannot be estimated.
            if let Ok(each) = others.unit_um2(unit, gates) {
                synthesised += (copies * area) as f64;
                estimated += copies as f64 * each;
            }
        }
        let error = estimated / synthesised - 1.0;
        println!("{name}: {error:+.3}");
        assert!(error.abs() < 0.1);
    }
}
