//! `pecring power`.

use std::path::PathBuf;

use anyhow::Result;
use pecring::power::{Measurement, measure};
use pecring_sim::{Features, Simulator};
use pecring_synth::power::{Conditions, Kinds};
use pecring_synth::{Liberty, read_ram_model};

use super::compile::Source;
use super::output::{Notes, clear_destinations, print, table, write};
use super::{Verdict, number};

/// A unit with a smaller share is only in the report.
const LEAST_SHARE: f64 = 0.005;
const LEFT_OUT: [&str; 5] = [
    "glitches",
    "external memory and pads",
    "the RAMs' leakage",
    "the power grid",
    "buffers that layout adds to signals",
];

#[derive(clap::Args)]
#[command(after_help = "\
Example:
  pecring power model.tflite --input x.npy --liberty sky130_fd_sc_hd.lib --report energy.json")]
pub struct Arguments {
    /// A standard-cell library, which may be compressed with gzip
    #[arg(long, value_name = "LIB")]
    liberty: PathBuf,
    /// The energy of RAM macros [default: that of SRAM22 on sky130]
    #[arg(long, value_name = "FILE.toml")]
    ram_model: Option<PathBuf>,
    /// The inference takes the first sample of this file; repeat for each input [default: random]
    #[arg(long, value_name = "X.npy")]
    input: Vec<PathBuf>,
    /// The clock, for leakage and mean power
    #[arg(long, value_name = "MHZ", default_value_t = Conditions::default().clock_mhz, value_parser = number::megahertz)]
    clock: f64,
    /// The capacitance of wires
    #[arg(long, value_name = "FF", default_value_t = Conditions::default().wire_ff_per_um, value_parser = number::not_negative)]
    wire_ff_per_um: f64,
    /// Write the figures as JSON
    #[arg(long, value_name = "R.json")]
    report: Option<PathBuf>,
    #[command(flatten)]
    source: Source,
}

impl Arguments {
    pub fn execute(&self) -> Result<Verdict> {
        let read = [&self.liberty, &self.source.model].into_iter().chain(&self.ram_model).chain(&self.input);
        clear_destinations(read.chain(&self.source.hardware.config), self.report.iter())?;
        let config = self.source.hardware.resolve()?;
        let ram_model = self.ram_model.as_deref().map(read_ram_model).transpose()?.unwrap_or_default();
        let liberty = Liberty::read(&self.liberty)?;
        let mut notes = Notes::default();
        let (model, program) = self.source.compile(&self.input, &config, &mut notes)?;
        let samples = if self.input.is_empty() {
            notes.add("no --input is given, so the data is random, which takes more energy than real data");
            model.random_inputs(1, 1)
        } else {
            notes.take_from(model.read_inputs(&self.input)?)
        };

        let golden = pecring_golden::run(&program.graph, &samples[0]);
        let recording = match Simulator::new(&config, Features::default())?.record(&program, &golden, 1) {
            Ok((_, recording)) => recording,
            Err(fault) => {
                print(&format!("FAIL: {fault}"));
                return Ok(Verdict::Failed);
            }
        };
        let circuit = pecring_synth::circuit(&hdl_gen::chip_design(&config), &liberty, &ram_model)?;
        let conditions = Conditions { clock_mhz: self.clock, wire_ff_per_um: self.wire_ff_per_um, ram_model };
        let measured = measure(&circuit, &recording, &conditions)?;
        print(&self.describe(&measured));

        let mut json = serde_json::to_value(&measured.job)?;
        json["clock_mhz"] = self.clock.into();
        json["power_mw"] = self.milliwatts(&measured).into();
        json["busy_pj_per_cycle"] = measured.job.pj_per_cycle().into();
        json["idle_pj_per_cycle"] = measured.idle.pj_per_cycle().into();
        json["left_out"] = LEFT_OUT.as_slice().into();
        json["notes"] = notes.into_list().into();
        json["config"] = serde_json::to_value(config)?;
        self.report.iter().try_for_each(|path| write(path, format!("{json:#}\n").as_bytes()))?;
        Ok(Verdict::Passed)
    }

    fn milliwatts(&self, Measurement { job, .. }: &Measurement) -> f64 {
        1e3 * job.energy_uj * self.clock / job.cycles as f64
    }

    fn describe(&self, measured @ Measurement { job, idle }: &Measurement) -> String {
        let row = |name: &str, kinds: &Kinds| {
            let figures = kinds.named().map(|(_, energy)| energy).into_iter().chain([kinds.total()]);
            let share = format!("{:.1}%", 100.0 * kinds.total() / job.energy_uj);
            [name.to_owned()]
                .into_iter()
                .chain(figures.map(|energy| format!("{energy:.3}")))
                .chain([share])
                .collect::<Vec<_>>()
        };
        let header =
            ["µJ"].into_iter().chain(job.kinds.named().map(|(name, _)| name)).chain(["all", "share"]);
        let units = job.units.iter().filter(|unit| unit.energy_uj >= LEAST_SHARE * job.energy_uj);
        let rows = units.map(|unit| row(&unit.name, &unit.kinds)).chain([row("all units", &job.kinds)]);
        format!(
            "{}\n\nAn inference takes {:.3} µJ in {} cycles, which is {:.1} mW at {} MHz. The gates' outputs equal the RTL's.\n\
             Between jobs, with the clock running, the dynamic power is {:.2}% of that in a job.\n\
             This is before layout, and leaves out {}.",
            table(header.collect::<Vec<_>>(), rows),
            job.energy_uj,
            job.cycles,
            self.milliwatts(measured),
            self.clock,
            100.0 * idle.pj_per_cycle() / job.pj_per_cycle(),
            LEFT_OUT.join(", ")
        )
    }
}
