//! The external memory that a program is planned for and simulated with.

use clap::{ValueEnum, value_parser};
use serde::{Deserialize, Serialize};

use crate::Config;
use crate::isa::Space;

/// The longest latency that can be asked for. It is well inside the simulator's patience with a silent bus.
const MAX_LATENCY: i64 = 1000;
/// The widest bus.
const MAX_BANDWIDTH: i64 = 128;

/// Round figures for a large RAM elsewhere on the same chip, and for a chip of its own.
const SRAM_PJ_PER_BYTE: u32 = 10;
const OFF_CHIP_PJ_PER_BYTE: u32 = 160;

/// A typical memory system.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum MemoryKind {
    /// 32 cycles of latency, and the whole bus
    #[default]
    Sram,
    /// 200 cycles of latency, and half of the bus
    Dram,
    /// The program at 64 cycles of latency and a byte a cycle; the other buffers as sram
    Flash,
}

/// The command-line choice of external memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::Args, Serialize, Deserialize)]
#[command(next_help_heading = "External memory")]
pub struct MemoryOptions {
    /// The memory to plan for and simulate
    #[arg(id = "memory", long = "memory", value_name = "KIND", value_enum, default_value_t)]
    pub kind: MemoryKind,
    /// Its latency [default: that of --memory]
    #[arg(long, value_name = "CYCLES", value_parser = value_parser!(u32).range(1..=MAX_LATENCY))]
    pub memory_latency: Option<u32>,
    /// Its bytes a cycle, of which the bus carries at most bus_bytes [default: those of --memory]
    #[arg(long, value_name = "BYTES", value_parser = value_parser!(u32).range(1..=MAX_BANDWIDTH))]
    pub memory_bandwidth: Option<u32>,
    /// The latency of a separate memory for the program and its weights
    #[arg(long, value_name = "CYCLES", value_parser = value_parser!(u32).range(1..=MAX_LATENCY))]
    pub program_latency: Option<u32>,
    /// The bytes a cycle of that memory
    #[arg(long, value_name = "BYTES", value_parser = value_parser!(u32).range(1..=MAX_BANDWIDTH))]
    pub program_bandwidth: Option<u32>,
    /// The energy of a byte of external traffic [default: 10 for sram, and else 160]
    #[arg(long, value_name = "PJ")]
    pub memory_pj_per_byte: Option<u32>,
}

/// How fast one memory is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct MemorySpeed {
    /// Cycles from a read's address to its first beat, and from a write's last beat to its response.
    pub latency: u32,
    /// Shared by reads and writes. A beat costs `bus_bytes`, however few of them are wanted.
    pub bytes_per_cycle: u32,
}

/// Where the job's buffers lie. If the two speeds are equal, they are one memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct ExternalMemory {
    /// Of the code and the constants.
    pub program: MemorySpeed,
    /// Of the input, output and scratch buffers.
    pub data: MemorySpeed,
    pub pj_per_byte: u32,
}

impl From<MemoryKind> for MemoryOptions {
    fn from(kind: MemoryKind) -> Self {
        Self { kind, ..Self::default() }
    }
}

impl MemoryOptions {
    /// The words of a command line that makes this choice.
    pub fn arguments(&self) -> Vec<String> {
        let kind =
            (self.kind != MemoryKind::default()).then(|| format!("--memory={:?}", self.kind).to_lowercase());
        let numbers = [
            ("memory-latency", self.memory_latency),
            ("memory-bandwidth", self.memory_bandwidth),
            ("program-latency", self.program_latency),
            ("program-bandwidth", self.program_bandwidth),
            ("memory-pj-per-byte", self.memory_pj_per_byte),
        ];
        let numbers = numbers.into_iter().filter_map(|(flag, value)| Some(format!("--{flag}={}", value?)));
        kind.into_iter().chain(numbers).collect()
    }

    pub fn resolve(&self, config: &Config) -> ExternalMemory {
        let bus = config.bus_bytes;
        let changed = |speed: MemorySpeed, latency: Option<u32>, bandwidth: Option<u32>| MemorySpeed {
            latency: latency.unwrap_or(speed.latency),
            bytes_per_cycle: bandwidth.unwrap_or(speed.bytes_per_cycle).min(bus),
        };
        let data = match self.kind {
            MemoryKind::Sram | MemoryKind::Flash => ExternalMemory::sram(bus).data,
            MemoryKind::Dram => MemorySpeed { latency: 200, bytes_per_cycle: bus / 2 },
        };
        let data = changed(data, self.memory_latency, self.memory_bandwidth);
        let program = match self.kind {
            MemoryKind::Sram | MemoryKind::Dram => data,
            MemoryKind::Flash => MemorySpeed { latency: 64, bytes_per_cycle: 1 },
        };
        let usual_pj = if self.kind == MemoryKind::Sram { SRAM_PJ_PER_BYTE } else { OFF_CHIP_PJ_PER_BYTE };
        ExternalMemory {
            program: changed(program, self.program_latency, self.program_bandwidth),
            data,
            pj_per_byte: self.memory_pj_per_byte.unwrap_or(usual_pj),
        }
    }
}

impl ExternalMemory {
    /// The latency of the default memory, at which cycles are quoted.
    pub const SRAM_LATENCY: u32 = 32;

    pub fn sram(bus_bytes: u32) -> Self {
        let speed = MemorySpeed { latency: Self::SRAM_LATENCY, bytes_per_cycle: bus_bytes };
        Self { program: speed, data: speed, pj_per_byte: SRAM_PJ_PER_BYTE }
    }

    /// The speed of one of the job's buffers.
    pub fn of(&self, buffer: Space) -> MemorySpeed {
        if buffer == Space::Program { self.program } else { self.data }
    }

    /// In µJ.
    pub fn energy_uj(&self, bytes: f64) -> f64 {
        bytes * f64::from(self.pj_per_byte) / 1e6
    }

    /// Whether the program's traffic leaves the other buffers their whole bandwidth.
    pub fn is_split(&self) -> bool {
        self.program != self.data
    }
}

impl MemorySpeed {
    /// Cycles that each beat of a long burst takes.
    pub fn beat_cycles(&self, config: &Config) -> f32 {
        config.bus_bytes as f32 / self.bytes_per_cycle as f32
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn numbers(options: MemoryOptions) -> [(u32, u32); 2] {
        let memory = options.resolve(&Config { bus_bytes: 8, ..Config::default() });
        [memory.program, memory.data].map(|speed| (speed.latency, speed.bytes_per_cycle))
    }

    #[test]
    fn each_kind_has_its_numbers_and_each_number_can_be_changed() {
        let [sram, dram, flash] = [MemoryKind::Sram, MemoryKind::Dram, MemoryKind::Flash].map(Into::into);
        assert_eq!([sram, dram, flash].map(numbers), [[(32, 8); 2], [(200, 4); 2], [(64, 1), (32, 8)]]);
        assert_eq!(numbers(MemoryOptions { memory_bandwidth: Some(100), ..dram }), [(200, 8); 2]);
        assert_eq!(numbers(MemoryOptions { memory_latency: Some(5), ..flash }), [(64, 1), (5, 8)]);
        assert_eq!(numbers(MemoryOptions { program_latency: Some(9), ..sram }), [(9, 8), (32, 8)]);
        assert_eq!(numbers(MemoryOptions { program_bandwidth: Some(2), ..flash }), [(64, 2), (32, 8)]);
    }
}
