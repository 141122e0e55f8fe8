//! `pecring explore`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::value_parser;
use comfy_table::{CellAlignment, Table, presets};
use pecring::explore::{AreaModel, Exploration, LogicAreas, Search, Space, Workload};
use pecring_compiler::{Goal, PlanOptions};
use pecring_model::{ImportOptions, Model};
use pecring_sim::{Conditions, Simulator};
use pecring_spec::{Hardware, MemoryOptions};
use pecring_synth::{Liberty, RamModel};

use super::Verdict;
use super::output::{self, Notes, plain, print};
use super::slurm::Slurm;

/// A printed row has at most this share of the cycles or energy of the one before it.
const ROW_RATIO: f64 = 0.85;

#[derive(clap::Args)]
#[command(after_help = "\
The search starts from the given hardware, and keeps its bus and every key that --set names.

Examples:
  pecring explore model.tflite --input x.npy --html front.html --out best.toml
  pecring explore model.tflite --max-area 12 --clock 200 --max-ms 0.5
  pecring explore a.tflite b.onnx --preset mac64 --max-ram-kib 96 --set cores=2 --confirm 3")]
pub struct Arguments {
    /// The models that the hardware should be good at
    #[arg(required = true, value_name = "MODEL")]
    models: Vec<PathBuf>,
    #[command(flatten)]
    import: ImportOptions,
    /// Its first sample gives the activations; repeat for each input of each model [default: random]
    #[arg(long, value_name = "X.npy")]
    input: Vec<PathBuf>,
    /// What to trade against area
    #[arg(long, value_enum, default_value_t)]
    optimise: Goal,
    /// The budget of area, logic and RAM together, in square millimetres
    #[arg(long, value_name = "MM2", value_parser = positive)]
    max_area: Option<f64>,
    /// The time to meet: the winner is the smallest design that runs each model in this many milliseconds
    #[arg(long, value_name = "MS", requires = "clock", value_parser = positive)]
    max_ms: Option<f64>,
    /// Also give times, at this clock
    #[arg(long, value_name = "MHZ", value_parser = positive)]
    clock: Option<f64>,
    /// The budget of multipliers [default: those of the given hardware, or none with --max-area]
    #[arg(long, value_name = "N")]
    max_multipliers: Option<u32>,
    /// The budget of on-chip RAM [default: that of the given hardware, or none with --max-area]
    #[arg(long, value_name = "KIB")]
    max_ram_kib: Option<u32>,
    /// How many configurations to estimate; with --slurm, in each task
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = value_parser!(u32).range(1..=20_000))]
    points: u32,
    /// How many points of the front to run on the RTL, from the winner down
    #[arg(long, value_name = "N", default_value_t = 1)]
    confirm: usize,
    /// Synthesise the units for this cell library [default: stored areas for sky130_fd_sc_hd]
    #[arg(long, value_name = "LIB[.gz]")]
    liberty: Option<PathBuf>,
    /// The area of RAM macros [default: that of SRAM22 on sky130]
    #[arg(long, value_name = "FILE.toml")]
    ram_model: Option<PathBuf>,
    /// Price RAM macros at this many square micrometres a bit, in place of a model
    #[arg(long, value_name = "AREA", conflicts_with = "ram_model")]
    ram_um2_per_bit: Option<f64>,
    /// How many configurations to work on at a time [default: one for each processor]
    #[arg(long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Write the winner's configuration
    #[arg(long, value_name = "FILE.toml")]
    out: Option<PathBuf>,
    /// Write every point as JSON
    #[arg(long, value_name = "R.json")]
    report: Option<PathBuf>,
    /// Write the plot and the front as one web page
    #[arg(long, value_name = "R.html")]
    html: Option<PathBuf>,
    /// Decides the search and random inputs
    #[arg(long, default_value_t = 1)]
    seed: u64,
    #[command(flatten)]
    hardware: Hardware,
    #[command(flatten)]
    memory: MemoryOptions,
    #[command(flatten)]
    cluster: Slurm,
}

fn name_of(path: &std::path::Path) -> String {
    plain(&path.to_string_lossy())
}

fn positive(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|value| (1e-6..=1e9).contains(value)).ok_or("use a number from 0.000001 to 1e9")
}

impl Arguments {
    pub fn execute(&self) -> Result<Verdict> {
        self.jobs.into_iter().for_each(pecring_tools::limit_jobs);
        let as_task = self.cluster.serve(|task| {
            let seed = self.seed.wrapping_add(u64::from(task.index - 1));
            Ok(Search { seed, ..self.search(&self.workloads()?)? }.visit()?)
        });
        if let Some(verdict) = as_task {
            return verdict;
        }
        let read = self.models.iter().chain(&self.input).chain(&self.hardware.config).chain(&self.liberty);
        let read = read.chain(&self.ram_model);
        output::clear_destinations(read, self.out.iter().chain(&self.report).chain(&self.html))?;
        let workloads = self.workloads()?;
        if self.confirm > 0 {
            pecring_tools::Tool::verilator()
                .map_err(|missing| anyhow::anyhow!("{missing} Or add --confirm 0."))?;
        }
        let search = self.search(&workloads)?;
        let mut found = match self.cluster.tasks() {
            Some(tasks) => search.conclude(self.cluster.gather::<Vec<_>>(tasks)?.concat())?,
            None => search.run()?,
        };
        let verdict = self.confirm(&mut found, &workloads)?;

        print(&render(&found));
        let winner = found.points[found.winner].config.to_toml();
        match &self.out {
            Some(path) => output::write(path, winner.as_bytes())?,
            None => print(&format!("\nThe winner, which --out would write:\n{winner}")),
        }
        if let Some(path) = &self.report {
            output::write(path, (serde_json::to_string_pretty(&found)? + "\n").as_bytes())?;
        }
        if let Some(path) = &self.html {
            output::write(path, pecring::html::explore_page(&found).as_bytes())?;
        }
        Ok(verdict)
    }

    fn search<'a>(&self, workloads: &'a [Workload]) -> Result<Search<'a>> {
        let ((ram, ram_name), space) = (self.ram_model()?, self.space()?);
        let (logic, library) = match &self.liberty {
            Some(path) => (LogicAreas::synthesise(&Liberty::read(path)?, Some(&space.base))?, name_of(path)),
            None => (LogicAreas::sky130(), "sky130_fd_sc_hd".into()),
        };
        print(&format!("Searching within {}.", budget(&space)));
        Ok(Search {
            workloads,
            space,
            areas: AreaModel { logic, ram },
            area: format!("the whole chip: logic on {library}, and RAM macros {ram_name}"),
            clock_mhz: self.clock,
            goal: self.optimise,
            max_cycles: self.max_ms.zip(self.clock).map(|(ms, mhz)| (1e3 * ms * mhz).round() as u64),
            points: self.points as usize,
            seed: self.seed,
        })
    }

    /// With what it is, in words.
    fn ram_model(&self) -> Result<(RamModel, String)> {
        Ok(match (&self.ram_model, self.ram_um2_per_bit) {
            (Some(path), _) => (pecring_synth::read_ram_model(path)?, format!("by {}", name_of(path))),
            (None, Some(area)) => {
                ensure!(
                    (0.0..=1000.0).contains(&area),
                    "--ram-um2-per-bit {area} is not valid; use 0 to 1000"
                );
                (RamModel::by_the_bit(area), format!("at {area} µm² a bit"))
            }
            (None, None) => (RamModel::default(), "by a fit to SRAM22 on sky130".into()),
        })
    }

    fn space(&self) -> Result<Space> {
        let base = self.hardware.resolve()?;
        let keys = self.hardware.set.iter().filter_map(|setting| setting.split_once('='));
        let (multipliers, ram_bytes) = match self.max_area {
            Some(_) => (u32::MAX, u64::MAX),
            None => (base.multipliers(), hdl_gen::sram_bytes(&base).into()),
        };
        Ok(Space {
            max_area_um2: self.max_area.map_or(f64::INFINITY, |mm2| 1e6 * mm2),
            fixed: keys.map(|(key, _)| key.trim().into()).collect(),
            max_multipliers: self.max_multipliers.unwrap_or(multipliers),
            max_ram_bytes: self.max_ram_kib.map_or(ram_bytes, |kib| 1024 * u64::from(kib)),
            base,
        })
    }

    fn workloads(&self) -> Result<Vec<Workload>> {
        let models =
            self.models.iter().map(|path| Model::load(path, &self.import)).collect::<Result<Vec<_>, _>>()?;
        let (given, needed) =
            (self.input.len(), models.iter().map(|model| model.inputs.len()).sum::<usize>());
        ensure!(
            given == 0 || given == needed,
            "--input is given {given} times, but the models have {needed} inputs; give one for each, in order"
        );
        if given == 0 {
            print(&format!("No --input was given, so the data is random (seed {}).", self.seed));
        }
        let mut paths = self.input.iter().cloned();
        let workload = |(model, path): (Model, &PathBuf)| {
            let own: Vec<_> = paths.by_ref().take(model.inputs.len()).collect();
            let mut samples = if own.is_empty() {
                model.random_inputs(self.seed, 1)
            } else {
                Notes::default().take_from(model.read_inputs(&own)?)
            };
            Ok(Workload {
                name: name_of(path),
                graph: model.graph,
                sample: samples.swap_remove(0),
                options: PlanOptions {
                    optimise: self.optimise,
                    memory: self.memory,
                    ..PlanOptions::default()
                },
            })
        };
        models.into_iter().zip(&self.models).map(workload).collect()
    }

    /// Runs the chosen points on the RTL, against the golden model.
    fn confirm(&self, found: &mut Exploration, workloads: &[Workload]) -> Result<Verdict> {
        for index in found.chosen(self.confirm) {
            let point = &mut found.points[index];
            print(&format!("Confirming the point of {:.3} mm² on the RTL.", point.estimated_area_um2 / 1e6));
            let simulator = Simulator::fast(&point.config)?;
            let mut cycles = Vec::new();
            for workload in workloads {
                let conditions = Conditions { seed: self.seed, ..Conditions::default() };
                match simulator.run(
                    &workload.compile(&point.config)?,
                    std::slice::from_ref(&workload.sample),
                    &conditions,
                ) {
                    Ok(runs) => cycles.push(runs[0].0.counts.cycles),
                    Err(fault) => {
                        print(&format!(
                            "FAIL: {}: {fault}\nThe configuration:\n{}",
                            workload.name,
                            point.config.to_toml()
                        ));
                        return Ok(Verdict::Failed);
                    }
                }
            }
            if let (Some(ms), Some(mhz), true) = (self.max_ms, self.clock, index == found.winner) {
                let slowest = cycles.iter().copied().max().unwrap_or(0) as f64 / mhz / 1e3;
                if slowest > ms {
                    print(&format!(
                        "On the RTL the winner takes {slowest:.3} ms, so ask for a lower --max-ms."
                    ));
                }
            }
            point.rtl_cycles = Some(cycles);
        }
        Ok(Verdict::Passed)
    }
}

fn budget(space: &Space) -> String {
    let limits = [
        space.max_area_um2.is_finite().then(|| format!("{} mm²", space.max_area_um2 / 1e6)),
        (space.max_multipliers < u32::MAX).then(|| format!("{} multipliers", space.max_multipliers)),
        (space.max_ram_bytes < u64::MAX)
            .then(|| format!("{} KiB of RAM", space.max_ram_bytes.div_ceil(1024))),
    ];
    limits.into_iter().flatten().collect::<Vec<_>>().join(" and ")
}

/// The front, less the points that gain little over the row before them.
fn render(found: &Exploration) -> String {
    let mut table = Table::new();
    table.load_preset(presets::NOTHING).set_header(found.header());
    let mut shown = f64::MAX;
    for index in found.listed() {
        let point = &found.points[index];
        if point.cost(found.goal) <= ROW_RATIO * shown || point.rtl_cycles.is_some() || index == found.winner
        {
            shown = point.cost(found.goal);
            table.add_row(found.row(index));
        }
    }
    for column in table.column_iter_mut() {
        column.set_padding((0, 2)).set_cell_alignment(CellAlignment::Right);
    }
    format!(
        "{}\n\n{} of the {} points on the Pareto front, from {} configurations; --html and --report give all.\n\
         Areas are estimates of {}.",
        table.trim_fmt(),
        table.row_count(),
        found.listed().len(),
        found.points.len(),
        found.area
    )
}
