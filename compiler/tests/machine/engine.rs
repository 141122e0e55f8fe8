//! What a `Compute` does, with TFLite's rounding only.

use pecring_spec::isa::{Compute, Layer, Operands, Operator, Side, Space, weight_of};
use pecring_spec::record::Record;
use pecring_spec::requant::{ADD_HEADROOM, DOUBLE_BITS, MULTIPLIER_BITS, SQUARE_HEADROOM};
use pecring_spec::requant::{CHANNEL_BYTES, Channel, Combine, Finish, Fused, Rounding, Term};
use pecring_spec::wide::WideOp;

use super::{Machine, wide};

fn scaled(value: i32, multiplier: u32, exponent: i32) -> i64 {
    let high = ((i128::from(value) << exponent.max(0)) * i128::from(multiplier) + (1 << 30)) >> 31;
    let shift = (-exponent).max(0);
    (high.signum() * ((high.abs() + (1 << shift >> 1)) >> shift)) as i64
}

fn requantised(sum: i32, operand: i8, finish: &Finish, channel: &Channel) -> i8 {
    assert_eq!(finish.rounding, Rounding::Double);
    let pair = finish.pair;
    let bytes = if pair.swapped { [operand, sum as i8] } else { [sum as i8, operand] };
    let centred = |byte: i8, term: Term| i32::from(if term.inverted { !byte } else { byte }) + term.offset;
    let (first, second) = (centred(bytes[0], pair.first), centred(bytes[1], pair.second));
    let total = |headroom: u32| {
        // A term is scaled before it is negated.
        let sign = if pair.first.inverted { -1 } else { 1 };
        let exponent = (ADD_HEADROOM - headroom) as i32 - pair.first.shift as i32;
        sign * scaled((sign * first) << headroom, channel.bias as u32, exponent) as i32
            + (second << (headroom - 1))
    };
    let value = match finish.combine {
        Combine::None => sum.wrapping_add(channel.bias),
        Combine::Prelu if first >= 0 => first,
        Combine::Multiply | Combine::Prelu => first * second,
        Combine::Max => first.max(second),
        Combine::Min => first.min(second),
        Combine::Add => total(ADD_HEADROOM),
        Combine::Square => total(SQUARE_HEADROOM).pow(2),
        Combine::FloatAdd | Combine::FloatSubtract => unreachable!("these round in float32"),
    };
    let value = match finish.combine {
        Combine::Prelu if first >= 0 => scaled(value, channel.bias as u32 >> 1, pair.bias_exponent),
        _ => scaled(value, (channel.multiplier >> (MULTIPLIER_BITS - DOUBLE_BITS)) as u32, channel.exponent),
    };
    (value + i64::from(finish.zero)).clamp(finish.min.into(), finish.max.into()) as i8
}

impl Machine<'_> {
    pub(super) fn on_chip(&self, shared: bool, core: u32) -> super::memory::Bank {
        self.memory.bank(if shared { Space::Shared } else { Space::Local }, core)
    }

    /// The sums of one block at one position.
    fn sums(
        &mut self,
        compute: &Compute,
        layer: &Layer,
        [block, row, column]: [u32; 3],
        lanes: u32,
    ) -> Vec<i32> {
        let (config, source) = (self.config, self.on_chip(compute.source_shared, compute.core));
        let (pecs, row_bytes) = (config.pecs_per_chain, config.weight_row_bytes());
        let weights = &self.queues[compute.core as usize][0][..(compute.weight_rows * row_bytes) as usize];
        let first_row = compute.weight_offset + block * compute.weight_step;
        let byte_at =
            |row: u32, pec: u32, lane: u32| weights[(row * row_bytes + pec * config.lanes + lane) as usize];
        let weight = |row: u32, pec: u32, lane: u32| {
            i32::from(weight_of(byte_at(first_row + row, pec, lane), layer.weight_zero))
        };
        // The 2:4 weight that meets byte `place` of a group whose two weights start at `row`.
        let sparse_weight = |row: u32, pec: u32, lane: u32, place: u32| -> i32 {
            assert!(row / 4 < compute.index_rows && compute.index_rows <= config.index_rows());
            let index =
                |row: u32| u32::from(byte_at(first_row - 1 - row / 4, pec, lane)) >> (row % 4 * 2) & 3;
            (0..2)
                .filter(|kept| kept + index(row + kept) == place)
                .map(|kept| weight(row + kept, pec, lane))
                .sum()
        };
        assert!(config.uint8_weights || layer.weight_zero == 0);
        assert!(compute.source_step.max(compute.source_tap_step) <= compute.source_wrap);
        let halves = layer.operands != Operands::Bytes;
        assert!(config.has_int16() || !halves && layer.finish.wide == WideOp::None);
        let is_low = |byte: u32| halves && byte.is_multiple_of(2);
        let ring = u64::from(compute.source_end - compute.source_wrap);
        let mut sums = vec![if layer.op == Operator::Max { i32::MIN } else { 0 }; lanes as usize];
        for tap in 0..compute.tap_rows * compute.tap_columns {
            let (tap_row, tap_column) = (tap % compute.tap_rows, tap / compute.tap_rows);
            let y = compute.y + (row * layer.y_step + tap_row * layer.tap_y_step) as i32;
            let x = compute.x
                + (block * layer.block_x_step + column * layer.x_step + tap_column * layer.tap_x_step) as i32;
            assert!(x < 1 << config.address_bits(), "the column overflows");
            let moved = u64::from(row) * u64::from(compute.source_step)
                + u64::from(tap_row * compute.source_tap_step);
            let address =
                (ring + (u64::from(compute.source) - ring + moved) % u64::from(compute.source_wrap)) as u32;
            let mut read = |byte: u32| {
                let x = x + byte as i32;
                let inside =
                    (0..compute.height as i32).contains(&y) && (0..compute.row_bytes as i32).contains(&x);
                let stored = inside.then(|| self.memory.read(source, address + x as u32));
                if is_low(byte) {
                    stored.map_or(0, i32::from)
                } else {
                    stored.map_or(layer.zero, u8::cast_signed).into()
                }
            };
            if layer.op == Operator::Convolve {
                for byte in 0..compute.run_bytes {
                    let raised = if layer.operands == Operands::Words { 8 } else { 0 };
                    let value = if is_low(byte) {
                        read(byte)
                    } else {
                        (read(byte) - i32::from(layer.zero)) << raised
                    };
                    let beat =
                        tap * compute.run_bytes.div_ceil(config.scan_bytes()) + byte / config.scan_bytes();
                    let dealt = if compute.index_rows > 0 { byte / 4 } else { byte };
                    let (pec, run) = (
                        config.pec_of(if halves { 0 } else { beat as usize }, dealt as usize) as u32,
                        tap * compute.run_rows,
                    );
                    for (lane, sum) in (0..).zip(&mut sums) {
                        let weight = match compute.index_rows {
                            0 => weight(run + byte / pecs, pec, lane),
                            _ => sparse_weight(run + byte / config.scan_bytes() * 2, pec, lane, byte % 4),
                        };
                        *sum = sum.wrapping_add(value * weight);
                    }
                }
                continue;
            }
            let row = if layer.op == Operator::Depthwise { tap } else { 0 };
            let product = |lane| (read(lane) - 128 * i32::from(is_low(lane))) * weight(row, tap % pecs, lane);
            let (products, together) = ((0..lanes).map(product).collect::<Vec<_>>(), 1 + usize::from(halves));
            for (sums, products) in sums.chunks_mut(together).zip(products.chunks(together)) {
                if layer.op != Operator::Max {
                    sums.iter_mut()
                        .zip(products)
                        .for_each(|(sum, product)| *sum = sum.wrapping_add(*product));
                } else if products.iter().rev().gt(sums.iter().rev()) {
                    sums.copy_from_slice(products);
                }
            }
        }
        sums
    }

    fn channel(&self, compute: &Compute, block: u32, lane: u32) -> Channel {
        let config = self.config;
        let row = compute.channel_offset
            + u32::from(compute.channel_step) * block * config.block_steps()
            + lane / config.step_lanes();
        assert!(row < compute.channel_rows, "a channel row is not waited for");
        let start = row * config.channel_row_bytes() + lane % config.step_lanes() * CHANNEL_BYTES;
        Channel::decode(&self.queues[compute.core as usize][1][start as usize..], 0, config)
    }

    /// Gives the bytes of each result, unless they are raw.
    pub(super) fn compute(&mut self, compute: &Compute) -> Vec<Vec<i8>> {
        let (config, core) = (self.config, compute.core);
        let layer = self.layer.expect("a Layer comes first");
        if layer.op.is_on_rows() {
            return self.on_rows(compute, &layer);
        }
        if layer.kept_columns > 0 {
            assert_eq!(
                layer.x_step + layer.kept_x,
                compute.tap_columns * layer.tap_x_step * u32::from(layer.x_step > 0)
            );
            assert_eq!(
                [layer.kept_taps, layer.kept_x],
                [compute.tap_rows, layer.tap_x_step].map(|each| each * layer.kept_columns)
            );
            assert!(
                layer.op != Operator::Max && compute.tap_rows * compute.tap_columns <= config.task_taps()
            );
        }
        let (side, dest) = (self.on_chip(compute.side_shared, core), self.on_chip(compute.dest_shared, core));
        let table = self.memory.bank(Space::Table, core);
        let mut results = Vec::new();
        for index in 0..compute.blocks * compute.rows * compute.columns {
            let (block, row, column) = (
                index / compute.columns / compute.rows,
                index / compute.columns % compute.rows,
                index % compute.columns,
            );
            let lanes = if block + 1 == compute.blocks { compute.last_lanes } else { config.lanes };
            let from = compute.side_address + row * compute.side_y_step + column * compute.side_x_step;
            let to = compute.dest + row * compute.dest_y_step + column * compute.dest_x_step;
            let (mut bytes, mut even) = (Vec::new(), (0, 0));
            for (lane, mut sum) in (0..).zip(self.sums(compute, &layer, [block, row, column], lanes)) {
                let output = block * config.lanes + lane;
                let mut operand = 0;
                match compute.side {
                    Side::None => {}
                    Side::Bytes => operand = self.memory.read(side, from + output) as i8,
                    Side::Scalar => operand = self.memory.read(side, from) as i8,
                    Side::Sums => {
                        for start in (0..compute.side_terms)
                            .map(|term| from + term * compute.side_term_step + 4 * output)
                        {
                            sum = sum.wrapping_add(i32::from_le_bytes(
                                [0, 1, 2, 3].map(|byte| self.memory.read(side, start + byte)),
                            ));
                        }
                    }
                }
                if compute.raw {
                    (to + 4 * output..)
                        .zip(sum.to_le_bytes())
                        .for_each(|(address, byte)| self.memory.write(dest, address, byte));
                    continue;
                }
                if layer.finish.wide != WideOp::None {
                    let (earlier, lane_bytes) =
                        (std::mem::replace(&mut even, (sum, operand)), layer.finish.lane_bytes());
                    if lane_bytes == 2 || lane % 2 == 1 {
                        let value = wide::value(
                            [earlier, even],
                            &layer.finish,
                            &self.channel(compute, block, lane),
                            config,
                        );
                        for (address, byte) in (to + (output + 1) * lane_bytes - 2..).zip(value.to_le_bytes())
                        {
                            self.memory.write(dest, address, byte);
                            bytes.push(byte as i8);
                        }
                    }
                    continue;
                }
                let (finish, mut channel) = (layer.finish, self.channel(compute, block, lane));
                let mut byte = |sum, finish: &Finish, channel: &Channel| {
                    let value = requantised(sum, operand, finish, channel) as u8;
                    if finish.lookup { self.memory.read(table, value.into()) } else { value }
                };
                if let Fused { present: true, zero, min, max, lookup, rounding, channel: own } = finish.fused
                {
                    assert!(config.fused_elementwise && compute.side != Side::Sums);
                    let first = Finish { zero, min, max, lookup, rounding, ..Finish::default() };
                    (sum, channel) = (byte(sum, &first, &channel).into(), own);
                }
                let value = byte(sum, &finish, &channel);
                self.memory.write(dest, to + output, value);
                bytes.push(value as i8);
            }
            match layer.finish.lane_bytes() {
                2 if !compute.raw => {
                    results.extend(bytes.chunks(2 * config.step_lanes() as usize).map(Vec::from))
                }
                _ => results.push(bytes),
            }
        }
        if compute.release_rows {
            let [weights, channels] = &mut self.queues[core as usize];
            weights.drain(..(compute.weight_rows * config.weight_row_bytes()) as usize);
            channels.drain(..(compute.channel_rows * config.channel_row_bytes()) as usize);
        }
        results
    }
}
