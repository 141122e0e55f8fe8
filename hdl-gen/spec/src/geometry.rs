//! Sizes that follow from a configuration.

use sha2::{Digest, Sha256};

use crate::Config;
use crate::config::FILE_DEFAULTS;
use crate::isa::{self, SPARSE_GROUP, Space};
use crate::record::{bits_for, index_bits};
use crate::requant::CHANNEL_BYTES;

impl Config {
    pub fn multipliers(&self) -> u32 {
        self.cores * self.chain_multipliers() * self.lanes
    }

    /// Activations that a core multiplies a cycle, each by a weight for every lane.
    pub fn chain_multipliers(&self) -> u32 {
        self.pecs_per_chain * self.multipliers_per_pec
    }

    /// Activations that a core scans a cycle: one beat.
    #[inline]
    pub fn scan_bytes(&self) -> u32 {
        self.pecs_per_chain * self.scan_per_pec()
    }

    /// Taps of a lanewise window that a core multiplies a cycle.
    pub fn window_taps(&self) -> u32 {
        self.depthwise_taps.min(1 << (self.chain_multipliers() / self.lanes_per_multiplier()).ilog2())
    }

    /// Lanes whose products one physical multiplier makes. They must share an activation, so a lanewise tap
    /// takes this many multipliers.
    pub fn lanes_per_multiplier(&self) -> u32 {
        1 + u32::from(self.paired_multipliers)
    }

    /// Lanes that leave the aggregator a cycle: the requantisers that a core really has.
    pub fn step_lanes(&self) -> u32 {
        self.requantisers.min(self.lanes)
    }

    /// Cycles, and channel rows, that one block of `lanes` outputs takes to drain.
    pub fn block_steps(&self) -> u32 {
        self.lanes.div_ceil(self.step_lanes())
    }

    /// Whether the bytes of a window's later beats are dealt to other PECs than those of its first.
    pub fn rotates_beats(&self) -> bool {
        self.zero_skip && self.pecs_per_chain > 1
    }

    /// The PEC that gets byte `byte` of a run, which lies in beat `beat` of its window. Neighbouring pixels
    /// have their zeros in the same channels, so the deal moves on with each beat to even out the loads,
    /// and once more after each round, so that it does not repeat from pixel to pixel.
    #[inline]
    pub fn pec_of(&self, beat: usize, byte: usize) -> usize {
        let pecs = self.pecs_per_chain as usize;
        let rotation = if self.rotates_beats() { (beat + beat / pecs) % pecs } else { 0 };
        (byte + pecs - rotation) % pecs
    }

    /// Width of the local memory, the shared memory and the ring.
    #[inline]
    pub fn word_bytes(&self) -> u32 {
        self.scan_bytes()
            .max(self.lanes)
            .max(4 * self.step_lanes())
            .max(self.row_read_bytes())
            .next_power_of_two()
    }

    pub fn local_bytes(&self) -> u32 {
        self.local_kib * 1024
    }

    /// Size of the shared memory: whole words in every bank.
    #[inline]
    pub fn shared_bytes(&self) -> u32 {
        let stripe = self.shared_banks * self.word_bytes();
        self.shared_kib * 1024 / stripe * stripe
    }

    pub fn has_shared(&self) -> bool {
        self.shared_kib > 0
    }

    /// Bytes of a weight row that a mover carries. PEC `i` has bytes `i * lanes` on; the rest is padding.
    pub fn weight_row_bytes(&self) -> u32 {
        (self.pecs_per_chain * self.lanes).next_power_of_two().max(2)
    }

    /// Every plain row of weights is a multiple of this many bytes.
    pub fn packed_unit(&self) -> u32 {
        (1 << self.pecs_per_chain.trailing_zeros()).min(self.bus_bytes)
    }

    /// The `dest_step` of a transfer of a matrix to `Weights`.
    pub fn matrix_step(&self, transposed: bool) -> u32 {
        let lanes = self.lanes.max(self.transposed_bytes()).max(2);
        if transposed { self.weight_rows * self.pecs_per_chain } else { lanes }.next_power_of_two()
    }

    /// Bytes of a transposed matrix that a mover writes a cycle. They go to different PECs.
    pub fn transposed_bytes(&self) -> u32 {
        1 << self.pecs_per_chain.trailing_zeros()
    }

    /// Weight rows that the loader can write a cycle. With one lane, most of them may then be skipped.
    pub fn fill_rows(&self) -> u32 {
        if self.lanes == 1 { (self.bus_bytes / self.weight_row_bytes()).clamp(1, 8) } else { 1 }
    }

    /// Whether products are skipped whose weights are zero in all lanes. A build with one lane always does.
    pub fn skips_weights(&self) -> bool {
        self.zero_skip && (self.weight_skip || self.lanes == 1)
    }

    /// Whether 2:4 weights run at twice the rate. A PEC then scans one group a beat, and keeps the indices
    /// in a bank of the window queue.
    pub fn runs_two_of_four(&self) -> bool {
        let scans_a_group = self.multipliers_per_pec == 1 && self.scan_per_pec() == SPARSE_GROUP;
        self.two_of_four && scans_a_group && self.window_taps() == self.pecs_per_chain && self.lanes > 1
    }

    /// Most rows of indices that a block of 2:4 weights may have.
    pub fn index_rows(&self) -> u32 {
        const MOST_ROWS: u32 = 8;
        if self.runs_two_of_four() { (self.window_entries / self.pecs_per_chain).min(MOST_ROWS) } else { 0 }
    }

    /// Whether weights may have any [`Coding`](crate::coding::Coding). A row's length must fit a byte.
    pub fn packs_weights(&self) -> bool {
        self.packed_weights && self.lanes > 1 && (8..=128).contains(&(self.pecs_per_chain * self.lanes))
    }

    /// Whether channel constants may be narrow. Each must then arrive in one beat.
    pub fn packs_channels(&self) -> bool {
        self.packs_weights() && self.bus_bytes >= CHANNEL_BYTES / 2
    }

    /// Bytes of a row of `Weights` or `Channels`.
    pub fn row_bytes(&self, buffer: Space) -> u32 {
        if buffer == Space::Weights { self.weight_row_bytes() } else { self.channel_row_bytes() }
    }

    /// Bytes that a channel row takes in a transfer. Requantiser `i` has bytes `i * CHANNEL_BYTES` on.
    pub fn channel_row_bytes(&self) -> u32 {
        self.step_lanes().next_power_of_two() * CHANNEL_BYTES
    }

    /// Bytes of the function table that are written at once. Its load holds the bus, so a build that spends logic
    /// on short loads takes whole beats. The others keep the narrow words that suit an FPGA's distributed RAM.
    pub fn table_word_bytes(&self) -> u32 {
        self.bus_bytes.min(if self.packed_weights { 32 } else { 4 })
    }

    /// Most bytes that a space accepts a cycle. No write crosses a multiple of this.
    pub fn granule(&self, space: Space) -> u32 {
        match space {
            Space::Local | Space::Shared => self.word_bytes(),
            Space::Weights => self.bus_bytes.max(self.weight_row_bytes()),
            Space::Channels => self.channel_row_bytes(),
            Space::Table => self.table_word_bytes(),
            Space::Code => isa::UNIT_BYTES.min(self.bus_bytes),
            Space::Program | Space::Input | Space::Output | Space::Scratch => self.bus_bytes,
        }
    }

    /// Bits of an on-chip byte address or size.
    #[inline]
    pub fn address_bits(&self) -> u32 {
        bits_for(self.local_bytes().max(self.shared_bytes()))
    }

    /// Bits of a transfer's row length: any on-chip buffer fits one row.
    pub fn length_bits(&self) -> u32 {
        let buffers =
            [self.weight_rows * self.weight_row_bytes(), self.channel_rows * self.channel_row_bytes()];
        buffers.map(bits_for).into_iter().fold(self.address_bits(), u32::max)
    }

    /// Bits of a count of partial sums. Each core may give four.
    pub fn side_term_bits(&self) -> u32 {
        bits_for(4 * self.cores)
    }

    pub fn core_bits(&self) -> u32 {
        index_bits(self.cores)
    }

    /// Bits of an AXI address above the low 32. They come from a register of each buffer.
    pub fn base_high_bits(&self) -> u32 {
        self.axi_address_bits - 32
    }

    /// Cycles for which the RAMs are cleared, to give them good parity: a power of two that no RAM's depth passes.
    pub fn ram_clear_cycles(&self) -> u32 {
        let banks = [self.local_bytes() / self.local_banks, self.shared_bytes() / self.shared_banks];
        let depths = banks
            .map(|bytes| bytes / self.word_bytes())
            .into_iter()
            .chain([self.weight_rows, self.channel_rows]);
        // The queues and tables are shorter than this.
        if self.ram_parity { depths.fold(1024, u32::max).next_power_of_two() } else { 0 }
    }

    /// The same accelerator with the default ports and RAM wrappers, and no clock gates. It runs the same programs.
    pub fn plainly_wired(&self) -> Config {
        let Config { ram_parity, ram_pins, axi_address_bits, axi_id_bits, axi_id, .. } = FILE_DEFAULTS;
        let Config { axi_read_cache, axi_write_cache, axi_prot, clock_gates, .. } = FILE_DEFAULTS;
        let wired = Config { ram_parity, ram_pins, axi_address_bits, axi_id_bits, axi_id, ..self.clone() };
        Config { axi_read_cache, axi_write_cache, axi_prot, clock_gates, ..wired }
    }

    /// The same hardware with its trace ports, through which a simulation watches it.
    pub fn traced(&self) -> Config {
        Config { trace: true, ..self.clone() }
    }

    /// Identifies the configuration and the instruction set. Hardware refuses a program with another.
    pub fn fingerprint(&self) -> u32 {
        let mut digest = Sha256::new();
        digest.update(self.traced().plainly_wired().to_toml());
        digest.update(isa::signature(self));
        let bytes = digest.finalize();
        u32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]])
    }
}
