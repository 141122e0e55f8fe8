//! The search and the area model.

use pecring::explore::{AreaModel, Error, Exploration, Search, Space, Workload};
use pecring_golden::{Builder, Layer, random};
use pecring_model::{Arithmetic, Shape};
use pecring_spec::Config;

fn space() -> Space {
    Space {
        base: Config::preset("mac64").unwrap(),
        fixed: vec!["cores".into()],
        max_multipliers: 48,
        max_ram_bytes: 80 << 10,
    }
}

fn search(space: Space) -> Result<Exploration, Error> {
    let mut net = Builder::new(Arithmetic::Tflite, 0);
    let image = net.input(Shape::new(8, 8, 4));
    let first = net.conv(image, 16, Layer::same(3, 1).with_relu());
    let second = net.conv(first, 8, Layer::same(3, 2));
    let graph = net.finish(&[second]);
    let workloads = [Workload {
        name: "net".into(),
        sample: random::inputs(&graph, 0),
        graph,
        memory: Default::default(),
    }];
    let (areas, library) = (AreaModel::sky130(), String::new());
    Search { workloads: &workloads, space, areas, library, ram_um2_per_bit: 0.0, points: 60, seed: 1 }.run()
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
        assert_eq!((config.cores, config.bus_bytes), (2, 8));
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
    for space in [Space { max_multipliers: 1, ..space() }, Space { max_ram_bytes: 1024, ..space() }] {
        assert!(matches!(search(space), Err(Error::NothingFits)));
    }
}

#[test]
fn areas_match_synthesis_where_it_ran_and_come_near_where_it_did_not() {
    let model = AreaModel::sky130();
    assert!(model.anchors.len() > 3);
    for (index, anchor) in model.anchors.iter().enumerate() {
        let synthesised = anchor.units.values().sum::<u64>() as f64;
        let mut others = model.clone();
        others.anchors.remove(index);
        let [known, unknown] =
            [&model, &others].map(|model| model.logic_area_um2(&anchor.config) / synthesised - 1.0);
        println!(
            "{} multipliers: {known:+.3}, or {unknown:+.3} from the others",
            anchor.config.multipliers()
        );
        assert!(known.abs() < 0.03 && unknown.abs() < 0.1);
    }
}
