//! What a `Compute` of the row unit does, as `docs/row-unit.md` gives it.

use pecring_spec::Config;
use pecring_spec::isa::{Compute, Layer, Operator};
use pecring_spec::record::Record;
use pecring_spec::requant::Rounding;
use pecring_spec::rows::*;

use super::Machine;

/// Three of Newton's steps. `error` is what an estimate falls short by.
fn refined(guess: i128, high: impl Fn(i128, i128) -> i128, error: impl Fn(i128) -> i128) -> i128 {
    (0..3).fold(guess, |y, _| y + 4 * high(y, error(y)))
}

/// The total's leading 31 bits after a shift by a multiple of `stride`, and that shift.
fn normalised(total: i128, stride: u32) -> (i128, u32) {
    let shift = (ROW_TOTAL_BITS - 1 - total.max(1).ilog2()) / stride * stride;
    (total << shift >> (ROW_TOTAL_BITS - UNIT_POINT), shift)
}

/// Each output, and the bits after its point.
fn softmax(distances: &[i128], constants: &[u8], rounding: Rounding, config: &Config) -> (Vec<i128>, u32) {
    let SoftmaxHeader { factor, shift } = Record::decode(constants, 0, config);
    let entry = |&distance: &i128| {
        let at = (ROW_HEADER_BYTES + EXPONENTIAL_BYTES * distance as u32) as usize;
        i128::from(i32::from_le_bytes(constants[at..][..4].try_into().unwrap()))
    };
    let dropped = if rounding == Rounding::Double { ROUNDED_TERM_BITS } else { 0 };
    let terms =
        distances.iter().map(|distance| (entry(distance) + (1 << dropped >> 1)) >> dropped << dropped);
    let (x, raised) = normalised(terms.sum::<i128>() << ROW_TOTAL_POINT, 1);
    let high = |a: i128, b: i128| (a * b + (1 << 30)) >> UNIT_POINT;
    let [base, slope] = [48.0, -32.0].map(|part: f64| (part / 17.0 * f64::from(1 << 29)).round() as i128);
    let y = refined(base + high(slope, x), high, |y| (1 << 29) - high(y, x));
    let gain = (2 * high(y, factor.into())).min(i32::MAX.into());
    (distances.iter().map(|distance| high(gain, entry(distance))).collect(), OFFSET_POINT + shift - raised)
}

fn layer_norm(distances: &[i128], constants: &[u8], config: &Config) -> (Vec<i128>, u32) {
    let (length, sum) = (distances.len() as i128, distances.iter().sum::<i128>());
    let spread = length * distances.iter().map(|distance| distance * distance).sum::<i128>() - sum * sum;
    let epsilon = i128::from(NormHeader::decode(constants, 0, config).epsilon);
    let (x, raised) = normalised((spread << ROW_TOTAL_POINT) + epsilon, 2);
    let high = |a: i128, b: i128| (a * b) >> UNIT_POINT;
    let y = refined((273 << 22) + high(-39 << 24, x), high, |y| (1 << 28) - high(y, 2 * high(y, x)));
    let [gain, centre] = [length, sum].map(|value| (y * value) << (raised / 2) >> 23);
    let channels = constants[ROW_HEADER_BYTES as usize..].chunks(NORM_CHANNEL_BYTES as usize);
    let output = |(distance, channel): (&i128, &[u8])| {
        let channel = NormChannel::decode(channel, 0, config);
        high((centre - distance * gain) >> 4, channel.gain.into()) + i128::from(channel.offset)
    };
    (distances.iter().zip(channels).map(output).collect(), OFFSET_POINT)
}

impl Machine<'_> {
    /// Gives the bytes of each result.
    pub(super) fn on_rows(&mut self, compute: &Compute, layer: &Layer) -> Vec<Vec<i8>> {
        let (config, length) = (self.config, layer.block_x_step);
        assert!(config.row_operators && (1..1 << ROW_LENGTH_BITS).contains(&length));
        assert_eq!([compute.blocks, compute.weight_rows, compute.channel_rows], [1, 0, 0]);
        let [source, side, dest] = [compute.source_shared, compute.side_shared, compute.dest_shared]
            .map(|shared| self.on_chip(shared, compute.core));
        let constants = compute.side_address..compute.side_address + layer.op.row_constant_bytes(length);
        let constants: Vec<_> = constants.map(|address| self.memory.read(side, address)).collect();
        let mut results = Vec::new();
        for (row, column) in
            (0..compute.rows).flat_map(|row| (0..compute.columns).map(move |column| (row, column)))
        {
            let from = compute.source + row * compute.source_step + compute.x as u32 + column * layer.x_step;
            let values: Vec<_> =
                (from..from + length).map(|address| self.memory.read(source, address) as i8).collect();
            let largest = values.iter().copied().fold(i8::MIN, i8::max);
            let distances: Vec<_> =
                values.iter().map(|&value| i128::from(largest) - i128::from(value)).collect();
            let (outputs, point) = match layer.op {
                Operator::Softmax => softmax(&distances, &constants, layer.finish.rounding, config),
                _ => layer_norm(&distances, &constants, config),
            };
            let byte = |output: &i128| {
                (((output + (1 << point >> 1)) >> point) + i128::from(layer.finish.zero)).clamp(-128, 127)
                    as i8
            };
            let bytes: Vec<_> = outputs.iter().map(byte).collect();
            let to = compute.dest + row * compute.dest_y_step + column * compute.dest_x_step;
            (to..).zip(&bytes).for_each(|(address, &byte)| self.memory.write(dest, address, byte as u8));
            results.extend(bytes.chunks(config.chunk_bytes() as usize).map(<[i8]>::to_vec));
        }
        results
    }
}
