//! The AXI4-Lite registers: one table for the RTL, the host, the C header and the manual.

use crate::Config;
use crate::isa::{OFFSET_BITS, Space};
use crate::record::{Choice, Layout, Record, Value};
use crate::trace::Activity;

/// Bits of a register's byte address.
pub const ADDRESS_BITS: u32 = 12;
/// Bits of the core that a status names.
pub const STATUS_CORE_BITS: u32 = 5;
pub const WATCHDOG_BITS: u32 = 24;
/// The job's buffers, in the order of their registers.
pub const BUFFERS: [Space; 4] = [Space::Program, Space::Input, Space::Output, Space::Scratch];

choice! {
    /// Why a job stopped early.
    Cause {
        /// It did not.
        None,
        /// The program was compiled for another hardware build; recompile it.
        Fingerprint,
        /// The program holds an illegal instruction; check that it was loaded whole.
        Instruction,
        /// An address lies outside the job's buffers or the on-chip memory; check the base and size registers.
        Address,
        /// Memory answered a read with an error; check the base registers.
        ReadError,
        /// Memory answered a write with an error; check the base registers.
        WriteError,
        /// Nothing moved for as long as the watchdog allows; check that memory answers.
        Watchdog,
        /// The host asked for a soft reset.
        Aborted,
        /// An on-chip RAM gave a word with wrong parity; discard the output and run the job again.
        Parity,
    }
}

choice! {
    /// The unit that has the oldest unfinished instruction.
    Unit {
        /// None has one: the controller is fetching.
        Fetch,
        /// The loader of weights.
        WeightLoader,
        /// The loader of activations.
        DataLoader,
        /// The controller's mover.
        Controller,
        /// A core's mover.
        Mover,
        /// A core's compute engine.
        Engine,
    }
}

record! {
    /// Commands. Writing 1 gives one.
    Control(config) {
        /// Starts a job, unless one is running. Clears the status and the counters.
        start: bool,
        /// Stops the running job, lets the bus drain and resets the engine. The job ends as aborted.
        soft_reset: bool,
        /// Clears `done`, and with it the interrupt.
        acknowledge: bool,
    }
}

record! {
    /// The state of the job.
    Status(config) {
        /// A job is running, or the bus is still draining after one.
        busy: bool,
        /// A job has ended, well or not. The interrupt is this bit, if enabled. With `busy`, memory has
        /// stopped answering, and the buffers are in use until `busy` falls.
        done: bool,
        cause: Cause,
        /// The blocked unit, if there is a cause.
        unit: Unit,
        /// Its core, if it is in one.
        core: u32 = STATUS_CORE_BITS,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    ReadOnly,
    ReadWrite,
    /// Reads as 0.
    WriteOnly,
}

/// Names a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Name {
    Fingerprint,
    Control,
    Status,
    InterruptEnable,
    Watchdog,
    Base(Space),
    BaseHigh(Space),
    Size(Space),
    Count(Counter),
}

/// A read-only count for the latest job. It wraps at 32 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Counter {
    Cycles,
    Retired,
    ReadBytes,
    WriteBytes,
    RingBytes,
    SharedReads,
    SharedWrites,
    Core(u32, Activity),
}

#[derive(Clone, Debug)]
pub struct Register {
    pub name: Name,
    /// The name in snake case.
    pub label: String,
    pub doc: String,
    pub address: u32,
    pub access: Access,
    /// The low bits that exist; the others read as 0.
    pub bits: u32,
    pub reset: u32,
    /// The fields, unless the register is one number.
    pub fields: Option<Layout>,
}

impl Name {
    pub fn address(self) -> u32 {
        match self {
            Self::Fingerprint => 0x00,
            Self::Control => 0x04,
            Self::Status => 0x08,
            Self::InterruptEnable => 0x0c,
            Self::Watchdog => 0x10,
            Self::Base(space) => 0x20 + 8 * space as u32,
            Self::BaseHigh(space) => 0x80 + 4 * space as u32,
            Self::Size(space) => 0x24 + 8 * space as u32,
            Self::Count(Counter::Cycles) => 0x40,
            Self::Count(Counter::Retired) => 0x44,
            Self::Count(Counter::ReadBytes) => 0x48,
            Self::Count(Counter::WriteBytes) => 0x4c,
            Self::Count(Counter::RingBytes) => 0x50,
            Self::Count(Counter::SharedReads) => 0x54,
            Self::Count(Counter::SharedWrites) => 0x58,
            Self::Count(Counter::Core(core, activity)) => 0x100 + 0x20 * core + 4 * activity as u32,
        }
    }
}

/// `CamelCase` as `snake_case`.
pub fn snake_case(name: &str) -> String {
    heck::AsSnakeCase(name).to_string()
}

/// Every register, by rising address.
pub fn table(config: &Config) -> Vec<Register> {
    let register = |name: Name, label: &str, access, bits, doc: &str| Register {
        name,
        label: label.to_owned(),
        doc: doc.to_owned(),
        address: name.address(),
        access,
        bits,
        reset: 0,
        fields: None,
    };
    let counter =
        |counter, label: &str, doc: &str| register(Name::Count(counter), label, Access::ReadOnly, 32, doc);
    let mut table = vec![
        Register {
            reset: config.fingerprint(),
            ..register(
                Name::Fingerprint,
                "fingerprint",
                Access::ReadOnly,
                32,
                "Identifies the hardware build.",
            )
        },
        Register {
            fields: Some(Control::layout(config)),
            ..register(Name::Control, "control", Access::WriteOnly, Control::bits(config), "Commands.")
        },
        Register {
            fields: Some(Status::layout(config)),
            ..register(
                Name::Status,
                "status",
                Access::ReadOnly,
                Status::bits(config),
                "The state of the job.",
            )
        },
        register(
            Name::InterruptEnable,
            "interrupt_enable",
            Access::ReadWrite,
            1,
            "Lets the end of a job interrupt.",
        ),
        Register {
            reset: 1 << 20,
            ..register(
                Name::Watchdog,
                "watchdog",
                Access::ReadWrite,
                WATCHDOG_BITS,
                "Cycles without progress that stop a job; 0 for never.",
            )
        },
    ];
    for space in BUFFERS {
        let name = snake_case(&format!("{space:?}"));
        let alignment =
            if space == Space::Program { "a multiple of the bus width" } else { "at any alignment" };
        let base = format!("Address of the {name} buffer, {alignment}.");
        let size = format!("Bytes of the {name} buffer.");
        table.push(register(Name::Base(space), &format!("{name}_base"), Access::ReadWrite, 32, &base));
        table.push(register(
            Name::Size(space),
            &format!("{name}_size"),
            Access::ReadWrite,
            OFFSET_BITS + 1,
            &size,
        ));
    }
    table.extend([
        counter(Counter::Cycles, "cycles", "Clock cycles from the start command to the end of the job."),
        counter(Counter::Retired, "retired", "Compute and transfer instructions finished, in program order."),
        counter(Counter::ReadBytes, "read_bytes", "Bytes read over AXI, in whole beats."),
        counter(Counter::WriteBytes, "write_bytes", "Bytes written over AXI."),
        counter(Counter::RingBytes, "ring_bytes", "Bytes carried by the ring, once a hop."),
        counter(Counter::SharedReads, "shared_reads", "Words read from the shared memory."),
        counter(Counter::SharedWrites, "shared_writes", "Words written to the shared memory."),
    ]);
    for space in BUFFERS.into_iter().filter(|_| config.base_high_bits() > 0) {
        let name = snake_case(&format!("{space:?}"));
        let doc = format!(
            "The {name} buffer's address above bit 31. It has only the bits that axi_address_bits gives."
        );
        let (label, bits) = (format!("{name}_base_high"), config.base_high_bits());
        table.push(register(Name::BaseHigh(space), &label, Access::ReadWrite, bits, &doc));
    }
    for core in 0..config.cores {
        // Idle cycles are what the others leave.
        for (&activity, (name, meaning)) in Activity::ALL.iter().zip(Activity::CHOICES.variants).skip(1) {
            let doc = format!("Cycles of core {core}'s multipliers in this state: {meaning}");
            table.push(counter(
                Counter::Core(core, activity),
                &format!("core{core}_{}", snake_case(name)),
                &doc,
            ));
        }
    }
    table
}
