//! Copies between memories.

use super::*;

record! {
    /// How a core's mover makes one block of weights of a matrix. The transfer has a row for each depth of the
    /// sum, with a byte for each lane. Its `dest_step` is `matrix_step`, and `dest` counts from the block's start.
    MatrixFormat(config) {
        /// The transfer is such a one. It needs `matrix_products`.
        present: bool,
        /// It has a row for each lane instead, with a byte for each depth.
        transposed: bool,
        /// It is the block's last, so the rows up to that of its last byte join the buffer.
        completes: bool,
        /// Taken off each byte. It is 0 in a build without `uint8_weights`.
        zero: i8,
    }
}

record! {
    /// Copies `rows` rows of `row_bytes` bytes, each at least 1, at any alignment.
    Transfer(config) {
        carrier: Carrier,
        /// The core whose mover runs it, if the carrier is `Core`.
        core: u32 = config.core_bits(),
        /// The core that such a mover writes `Local` of.
        to_core: u32 = config.core_bits(),
        /// The cores that any other carrier writes to, a bit each.
        cores: u32 = config.cores,
        from: Space,
        to: Space,
        rows: u32 = COUNT_BITS,
        row_bytes: u32 = config.length_bits(),
        source: u32 = OFFSET_BITS,
        source_step: u32 = OFFSET_BITS,
        /// For `Weights` and `Channels`, which take whole buffer rows in order: 0.
        dest: u32 = OFFSET_BITS,
        /// For `Weights` and `Channels`: `row_bytes`, or the count of weight rows if their length varies.
        dest_step: u32 = OFFSET_BITS,
        follow_source: Follow,
        /// In a part, a moved `source` that reaches this has `source_wrap` taken off, once for all rows.
        source_end: u32 = config.address_bits(),
        source_wrap: u32 = config.address_bits(),
        follow_dest: bool,
        /// In a part, `rows` becomes the part's own count.
        follow_rows: bool,
        /// For the weight loader: the transfer ignores `overlap`, and retires without waiting for its bytes.
        /// A `Compute` waits for its rows in any case.
        prefetch: bool,
        /// For the weight loader. A mover's rows are padded: see `weight_row_bytes`.
        format: RowFormat,
        /// For a core's mover, in place of padded rows.
        matrix: MatrixFormat,
    }
}

impl Transfer {
    /// The rows that it appends to `Weights` or `Channels`.
    pub fn buffer_rows(&self, config: &Config) -> u32 {
        if self.matrix.present {
            let [row, byte] = [self.dest / self.dest_step, self.dest % self.dest_step];
            let depth = if self.matrix.transposed { byte + self.row_bytes } else { row + self.rows };
            return u32::from(self.matrix.completes) * depth.div_ceil(config.pecs_per_chain);
        }
        let bytes = self.rows * self.row_bytes;
        match (self.carrier, self.to) {
            (Carrier::WeightLoader, Space::Weights) if self.format.coding.varies() => self.dest_step,
            (Carrier::WeightLoader, Space::Weights) => bytes / self.format.bytes(config),
            (Carrier::WeightLoader, _) => bytes / self.dest_granule(config),
            _ => bytes / config.row_bytes(self.to),
        }
    }

    /// Most bytes that its destination accepts a cycle. A mover writes weights a row at a time.
    pub fn dest_granule(&self, config: &Config) -> u32 {
        if self.matrix.transposed {
            return config.transposed_bytes();
        }
        if (self.to, self.format.coding) == (Space::Channels, Coding::Narrow) {
            return config.channel_row_bytes() / 2;
        }
        let moves_weights = (self.carrier, self.to) == (Carrier::Core, Space::Weights);
        if moves_weights { config.weight_row_bytes() } else { config.granule(self.to) }
    }
}
