//! The top of the design with its memory and its host, a cycle at a time.

use pecring_spec::Config;
use pecring_spec::record::{BitReader, Record, Value};
use pecring_spec::registers::{Control, Name, Status};
use pecring_spec::trace::{CoreTrace, HubTrace};
use pecring_verilator::{Error, Pin, Sim};

use crate::axi::{LiteAccess, LiteHost, Memory, MemoryPins, Timing};
use crate::{Fault, Recording};

/// Far longer than any register access takes.
const REGISTER_PATIENCE: u32 = 1000;

/// What the trace ports showed in one cycle.
#[derive(Clone, Debug, Default)]
pub struct Cycle {
    pub cores: Vec<CoreTrace>,
    /// A word for each core. It is only kept up to date in cycles with a result.
    pub data: Vec<u8>,
    pub hub: HubTrace,
}

pub struct Chip {
    pub config: Config,
    pub sim: Sim,
    pub memory: Memory,
    /// The cycle that [`Chip::step`] last ran.
    pub seen: Cycle,
    pub(crate) timing: Timing,
    pub(crate) recording: Option<Recording>,
    memory_pins: MemoryPins,
    host: LiteHost,
    reply: Option<(u8, u32)>,
    interrupt: Pin,
    trace: [Pin; 3],
    trace_widths: (<CoreTrace as Value>::Widths, <HubTrace as Value>::Widths),
}

impl Chip {
    pub(crate) fn new(config: &Config, sim: Sim, timing: Timing, seed: u64) -> Chip {
        Chip {
            config: config.clone(),
            memory: Memory::new(config.bus_bytes, timing, seed),
            seen: Cycle { cores: vec![CoreTrace::default(); config.cores as usize], ..Cycle::default() },
            timing,
            recording: None,
            memory_pins: MemoryPins::new(&sim),
            host: LiteHost::new(&sim, timing, !seed),
            reply: None,
            interrupt: sim.pin("irq"),
            trace: ["trace_core", "trace_data", "trace_hub"].map(|name| sim.pin(name)),
            trace_widths: (CoreTrace::widths(0, config), HubTrace::widths(0, config)),
            sim,
        }
    }

    pub fn step(&mut self) -> Result<(), Fault> {
        let sim = &mut self.sim;
        self.memory_pins.drive(sim, &mut self.memory)?;
        self.host.drive(sim);
        self.reply = self.host.sample(sim)?.or(self.reply);
        let manager = self.memory_pins.sample(sim);

        let [cores, data, hub] = self.trace;
        let (core_widths, hub_widths) = &self.trace_widths;
        let mut reader = BitReader::new(sim.bytes(cores), 0);
        self.seen.cores.fill_with(|| CoreTrace::read(&mut reader, core_widths));
        if self.seen.cores.iter().any(|core| core.result) {
            sim.bytes(data).clone_into(&mut self.seen.data);
        }
        self.seen.hub = HubTrace::read(&mut BitReader::new(sim.bytes(hub), 0), hub_widths);

        self.recording.iter_mut().for_each(|recording| recording.take(sim));
        sim.tick()?;
        Ok(self.memory.clock(&manager)?)
    }

    pub fn interrupt(&mut self) -> bool {
        self.sim.is_high(self.interrupt)
    }

    /// Resets the design and both buses, whatever they are doing.
    pub fn reset(&mut self) -> Result<(), Fault> {
        self.memory.reset();
        self.host = LiteHost::new(&self.sim, self.timing, self.sim.cycle());
        self.memory_pins.drive(&mut self.sim, &mut self.memory)?;
        self.host.drive(&mut self.sim);
        self.sim.reset()?;
        Ok(self.wait_for_rams()?)
    }

    /// Lets a build with parity clear its RAMs, which would otherwise count towards the next job.
    pub(crate) fn wait_for_rams(&mut self) -> Result<(), Error> {
        (0..self.config.ram_clear_cycles()).try_for_each(|_| self.sim.tick())
    }

    pub fn read(&mut self, register: Name) -> Result<u32, Fault> {
        self.access(register, LiteAccess::Read { address: register.address() })
    }

    pub fn write(&mut self, register: Name, value: u32) -> Result<(), Fault> {
        self.access(register, LiteAccess::Write { address: register.address(), value }).map(drop)
    }

    pub fn status(&mut self) -> Result<Status, Fault> {
        Ok(Status::decode(&self.read(Name::Status)?.to_le_bytes(), 0, &self.config))
    }

    /// Gives a command, and returns in the cycle after the design has taken it, before its response.
    pub fn command(&mut self, control: Control) -> Result<(), Fault> {
        let bytes = control.encode(&self.config).expect("flags fit their bits");
        let value = bytes.iter().rev().fold(0, |value, byte| value << 8 | u32::from(*byte));
        self.begin(Name::Control, LiteAccess::Write { address: Name::Control.address(), value })?;
        self.step_while(Name::Control, LiteHost::is_sending)
    }

    fn begin(&mut self, register: Name, access: LiteAccess) -> Result<(), Fault> {
        self.step_while(register, LiteHost::is_busy)?;
        self.host.begin(access);
        Ok(())
    }

    fn access(&mut self, register: Name, access: LiteAccess) -> Result<u32, Fault> {
        self.begin(register, access)?;
        self.step_while(register, LiteHost::is_busy)?;
        match self.reply.take().expect("an access ends with its reply") {
            (0, value) => Ok(value),
            (code, _) => Err(Fault::RefusedRegister(register, code)),
        }
    }

    fn step_while(&mut self, register: Name, condition: fn(&LiteHost) -> bool) -> Result<(), Fault> {
        for _ in 0..REGISTER_PATIENCE {
            if !condition(&self.host) {
                return Ok(());
            }
            self.step()?;
        }
        Err(Fault::SilentRegister(register))
    }
}
