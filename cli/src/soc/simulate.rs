//! Boots the system under Verilator. Outside it are only a clock, the main memory and the UART's far end.

use std::fs;

use pecring_model::{Array, Model};
use pecring_sim::{Features, build_of};
use pecring_spec::Config;
use pecring_tools::{Progress, at};
use pecring_verilator::{Build, Pin, Sim};

use super::{Error, System, Workload, numbers};

/// What memory holds where the firmware's image does not reach.
const GARBAGE: u8 = 0xa5;
/// A system has hung if it prints nothing for this many times the job's estimate and the bytes of RAM together.
const OVERRUN: u64 = 200;

/// What one inference took.
#[derive(Clone, Copy, Debug, serde::Serialize)]
pub struct Cycles {
    /// Of the whole call, less the wait for the interrupt.
    pub cpu: u64,
    /// By the accelerator's own counter.
    pub npu: u64,
}

/// What the firmware did.
pub struct Run {
    pub outputs: Vec<Array>,
    pub cycles: Vec<Cycles>,
    /// Its last line, unless that was a pass.
    pub failure: Option<String>,
}

/// The main memory, on a Wishbone bus. It answers in the cycle after a request.
struct Memory {
    base: u64,
    bytes: Vec<u8>,
    pins: [Pin; 8],
    is_answering: bool,
}

impl Memory {
    fn step(&mut self, sim: &mut Sim) -> Result<(), String> {
        let [cycle, strobe, address, writes, select, written, read, acknowledge] = self.pins;
        sim.set(acknowledge, self.is_answering.into());
        let is_asked = sim.is_high(cycle) && sim.is_high(strobe);
        if self.is_answering {
            let width = sim.width(read) as usize / 8;
            let address = sim.get(address) * width as u64;
            let word = address
                .checked_sub(self.base)
                .and_then(|offset| self.bytes.get_mut(offset as usize..)?.get_mut(..width));
            let word =
                word.ok_or_else(|| format!("the bus reached for {address:#x}, past the firmware's memory"))?;
            if sim.is_high(writes) {
                let select = sim.get(select);
                let lanes = word.iter_mut().zip(sim.bytes(written)).enumerate();
                lanes
                    .filter(|(lane, _)| select >> lane & 1 == 1)
                    .for_each(|(_, (byte, value))| *byte = *value);
            }
            sim.set_bytes(read, word);
        }
        self.is_answering = is_asked && !self.is_answering;
        Ok(())
    }
}

/// Runs until the firmware's verdict, and gives every line that it printed.
fn console(sim: &mut Sim, memory: &mut Memory, patience: u64) -> Result<Vec<String>, String> {
    let [valid, character] = ["serial_source_valid", "serial_source_data"].map(|name| sim.pin(name));
    sim.set("serial_source_ready", 1);
    let (mut lines, mut line, mut deadline) = (Vec::new(), String::new(), patience);
    while sim.cycle() < deadline {
        memory.step(sim)?;
        match sim.is_high(valid).then(|| sim.get(character) as u8) {
            None | Some(b'\r') => {}
            Some(b'\n') => {
                let is_last = line.starts_with("PASS") || line.starts_with("FAIL");
                lines.push(std::mem::take(&mut line));
                if is_last {
                    return Ok(lines);
                }
                deadline = sim.cycle() + patience;
            }
            Some(other) => line.push(other.into()),
        }
        sim.tick().map_err(|error| error.to_string())?;
    }
    Err(format!("the firmware printed nothing for {patience} cycles; its last line was {:?}", lines.last()))
}

/// The outputs of every sample, from the addresses that the firmware printed.
fn read_outputs(model: &Model, samples: usize, lines: &[String], memory: &Memory) -> Option<Vec<Array>> {
    let mut addresses =
        lines.iter().filter(|line| line.starts_with("output at")).flat_map(|line| numbers(line));
    let read = |output: &pecring_model::Output| {
        output.array_from_bytes(
            samples,
            memory.bytes.get(addresses.next()?.checked_sub(memory.base)? as usize..)?,
        )
    };
    model.results().into_iter().map(read).collect()
}

impl System {
    fn verilated(&self, config: &Config) -> Result<Build, Error> {
        let folder = self.folder.path().join("build/gateware");
        let read = |name: &str| fs::read_to_string(folder.join(name)).map_err(at(&folder.join(name)));
        let mut files = Vec::new();
        for name in read("soc.f")?.lines() {
            // LiteX dates its comments, which would keep the build out of the cache.
            let is_code = |line: &&str| name != "soc.v" || !line.trim_start().starts_with("//");
            files.push((name.into(), read(name)?.split_inclusive('\n').filter(is_code).collect()));
        }
        let design = hdl_gen::chip_design(config).with_files(files);
        Ok(Build { top: "soc".into(), ..build_of(&design, Features::default()) })
    }

    /// Runs the firmware to its end. The inner error says why it did not get through its samples.
    pub fn simulate(&self, workload: &Workload, seed: u64) -> Result<Result<Run, String>, Error> {
        let mut sim = self.verilated(&workload.program.description.config)?.load()?.start(seed, None)?;
        sim.progress = Some(Progress::new("Simulating the system"));
        let image = self.folder.path().join("build/software/firmware.bin");
        let mut bytes = fs::read(&image).map_err(at(&image))?;
        bytes.resize(self.ram_bytes as usize, GARBAGE);
        let pins = ["cyc", "stb", "adr", "we", "sel", "dat_w", "dat_r", "ack"];
        let pins = pins.map(|name| sim.pin(&format!("memory_{name}")));
        let mut memory = Memory { base: self.ram_base, bytes, pins, is_answering: false };
        let patience = OVERRUN * (workload.program.estimate(None).cycles + self.ram_bytes);
        let lines = console(&mut sim, &mut memory, patience);
        Ok(lines.and_then(|lines| Run::of(workload, &lines, &memory)))
    }
}

impl Run {
    fn of(workload: &Workload, lines: &[String], memory: &Memory) -> Result<Run, String> {
        let (samples, verdict) = (workload.expected[0].dims[0], lines.last().expect("there is a verdict"));
        let cycles =
            lines.iter().filter(|line| line.starts_with("sample")).map(|line| match numbers(line)[..] {
                [_, cpu, npu, 1] => Ok(Cycles { cpu, npu }),
                _ => Err(format!("a job did not end in exactly one interrupt: {line}")),
            });
        let cycles = cycles.collect::<Result<Vec<_>, _>>()?;
        let outputs =
            read_outputs(workload.model, samples, lines, memory).filter(|_| cycles.len() == samples);
        let failure = verdict.strip_prefix("FAIL: ").map(|reason| format!("the firmware says: {reason}"));
        match outputs {
            Some(outputs) => Ok(Run { outputs, cycles, failure }),
            None => Err(failure.unwrap_or_else(|| format!("the firmware's report is incomplete: {lines:?}"))),
        }
    }
}
