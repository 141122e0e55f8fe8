//! Outside models on the ring, and at every size.

use anyhow::{Context, Result};
use pecring::explore::{AreaModel, LogicAreas, geometric_mean};
use pecring_spec::Config;
use pecring_synth::{Liberty, UnitArea, unit_areas};

use crate::bench::{Bench, Figure, Network, table};

const BENCHMARKS: [&str; 7] = [
    "micro_speech",
    "mlperf_autoencoder",
    "mlperf_kws",
    "mlperf_resnet8",
    "mlperf_vww",
    "person_detect",
    "mobilenetv2",
];
/// The models that every size runs.
pub const SCALED: [&str; 3] = ["mlperf_resnet8", "mobilenetv2", "onnx_resnet18"];

pub fn forced(bench: &mut Bench) -> Result<String> {
    let network = Network::case("onnx_resnet18")?;
    let auto = bench.run(&network, "mac256", "")?.cycles;
    let mut rows = vec![vec!["`auto`".into(), auto.to_string(), String::new()]];
    for dataflow in ["data-relay", "psum-exchange", "weight-relay", "broadcast"] {
        let cycles =
            bench.run(&network, "mac256", &format!("--dataflow {dataflow} --transport ring"))?.cycles;
        rows.push(vec![format!("`{dataflow}`"), cycles.to_string(), format!("{:.2}×", cycles.over(auto))]);
    }
    Ok(table(&["`--dataflow`", "cycles", "against `auto`"], 1, &rows))
}

pub fn ring(bench: &mut Bench) -> Result<String> {
    let (mut rows, mut on_shared, mut on_ring) = (Vec::new(), Vec::new(), Vec::new());
    for name in BENCHMARKS {
        let network = Network::case(name)?;
        let (shared, ring) = (bench.run(&network, "mac256", "")?, bench.run(&network, "ring256", "")?);
        let (ratio, spilled) = (
            ring.cycles.over(shared.cycles),
            Figure::from(u64::from(ring.program.description.scratch_bytes)),
        );
        rows.push(vec![
            name.into(),
            shared.cycles.to_string(),
            ring.cycles.to_string(),
            format!("{ratio:.2}×"),
            spilled.to_string(),
        ]);
        on_shared.push(shared.cycles.value);
        on_ring.push(ring.cycles.value);
    }
    let mean = format!("**{:.2}×**", geometric_mean(&on_ring) / geometric_mean(&on_shared));
    rows.push(["geometric mean", "", "", &mean, ""].map(String::from).into());
    Ok(table(&["model", "`mac256`", "`ring256`", "ratio", "`ring256`'s scratch bytes"], 1, &rows))
}

pub struct Size {
    pub preset: &'static str,
    pub multipliers: u32,
    pub area_mm2: f64,
    pub is_area_estimated: bool,
    /// For each of [`SCALED`].
    pub cycles: Vec<Figure>,
}

pub fn sizes(bench: &mut Bench, liberty: Option<&Liberty>) -> Result<Vec<Size>> {
    let networks: Vec<_> = SCALED.into_iter().map(Network::case).collect::<Result<_>>()?;
    let areas = AreaModel { logic: LogicAreas::sky130(), ram: Default::default() };
    let size = |preset| {
        let config = Config::preset(preset).context("no such preset")?;
        let cycles = networks
            .iter()
            .map(|network| Ok(bench.run(network, preset, "")?.cycles))
            .collect::<Result<_>>()?;
        let area_um2 = match liberty {
            Some(liberty) => {
                let units = unit_areas(&hdl_gen::chip_design(&config), liberty, &areas.ram)?;
                units.iter().map(UnitArea::total_area_um2).sum()
            }
            None => areas.estimate(&config)?.total_um2(),
        };
        let (multipliers, is_area_estimated) = (config.multipliers(), liberty.is_none());
        Ok(Size { preset, multipliers, area_mm2: area_um2 / 1e6, is_area_estimated, cycles })
    };
    ["mac16", "mac64", "mac256", "mac1024", "mac4096"].into_iter().map(size).collect()
}

pub fn size_table(sizes: &[Size]) -> String {
    let row = |size: &Size| {
        let texts = [
            format!("`{}`", size.preset),
            format!("{:.1}{}", size.area_mm2, if size.is_area_estimated { "†" } else { "" }),
        ];
        texts.into_iter().chain(size.cycles.iter().map(Figure::to_string)).collect()
    };
    table(&[&["preset", "mm²"][..], &SCALED].concat(), 1, &sizes.iter().map(row).collect::<Vec<_>>())
}
