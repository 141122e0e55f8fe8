//! Products of two 16-bit tensors, as products of the first one's words with the bytes of the second.
//!
//! Two lanes make each output, from the low and the high bytes of its weights. Both operands are first copied:
//!
//! - The matrix writer rotates each row of weights among the PECs, which words do not allow. So each depth takes a
//!   whole row, with its weight in every PEC and its value followed by zeros.
//! - A weight is signed, so a low byte loses 128. That and the zero points come back through further runs of depths.

use pecring_model::Axis::{Channels, Height, Width};
use pecring_model::{DataType, Table};
use pecring_spec::isa::{Operands, Operator};

use super::matmul::matrix;
use super::wide::LOW_OFFSET;
use super::{Home, Lowering, Problem, looked_up};
use crate::kernel::{Kernel, Weights};
use crate::rescale::Uniform;
use crate::view::{Dims, Span, View, with};

/// What each operand has over one run of the product's depth. None stands for its own tensor.
#[derive(Clone, Copy)]
struct Run {
    value: Option<i16>,
    /// The low byte and the high one.
    weight: Option<[i8; 2]>,
}

/// The runs that add up to the product, if the first operand's zero point is `rest` above the engine's `zero`,
/// and each weight's bytes are `missing` short.
fn runs(zero: i64, rest: i64, missing: i64) -> Vec<Run> {
    let bytes = |word: i64| Some([word as i8, i8::try_from((word - i64::from(word as i8)) >> 8).ok()?]);
    let parts = if bytes(missing).is_some() { [missing, 0] } else { [missing / 2, missing - missing / 2] };
    let constants = parts.into_iter().filter(|&part| part != 0).map(bytes);
    let own = [None].into_iter().chain(constants).map(|weight| Run { value: None, weight });
    own.chain((rest != 0).then_some(Run { value: Some((zero - rest) as i16), weight: None })).collect()
}

fn from_byte(view: View, byte: usize) -> View {
    View { offset: view.offset + byte, ..view }
}

impl Lowering<'_> {
    pub(super) fn wide_matmul(&mut self, source: View, dest: View) -> Result<Vec<Kernel>, Problem> {
        self.allow_matrices(dest)?;
        let [first, second] = [0, 1].map(|index| self.graph[self.node().inputs[index]].quantization);
        let (zero, rest) = (i64::from(first.zero_point) / 256 * 256, i64::from(first.zero_point) % 256);
        let (missing, depth) = (LOW_OFFSET - i64::from(second.zero_point), source.dims[Channels] / 2);
        let runs = runs(zero, rest, missing);
        let largest = |run: &Run| {
            let weight = run.weight.map_or(128, |[low, high]| low.unsigned_abs().max(high.unsigned_abs()));
            i64::from(weight) * if run.value.is_some() { rest.abs() } else { 32768 + zero.abs() }
        };
        i32::try_from(depth as i64 * runs.iter().map(largest).sum::<i64>())
            .map_err(|_| Problem::WideDepth)?;

        let (values, mut kernels) = self.spread_values(source, &runs, zero as i16)?;
        let (weights, copies) = self.spread_weights(&runs)?;
        kernels.extend(copies);
        let (lanes, bias) = (dest.dims[Channels], -rest * missing * depth as i64);
        let (finish, channels) =
            self.constants().convolution(&vec![second.scale; lanes], &vec![bias; lanes], true)?;
        let constants = Uniform { finish, channel: channels[0], weight: 1, padding: (zero >> 8) as i8 };
        let product = |row| Kernel {
            operator: Operator::Convolve,
            operands: Operands::Words,
            weights: Weights::rows_of_tensor(matrix(&weights, row), self.config),
            channels: channels[..].into(),
            ..self.uniform(constants, matrix(&values, row), matrix(&dest, row))
        };
        kernels.extend((0..dest.dims[Height]).map(product));
        Ok(kernels)
    }

    /// An image of `dims` whose pixels all start with the same `bytes`.
    fn filling(&mut self, bytes: Vec<i8>, dims: Dims) -> View {
        let pixel = self.new_storage(DataType::Int8, [1, 1, bytes.len()], Home::Constant(bytes.into()));
        View { dims, strides: [0; 2], ..pixel }
    }

    /// The first operand as the engine reads it, and the kernels that make that.
    fn spread_values(
        &mut self,
        source: View,
        runs: &[Run],
        zero: i16,
    ) -> Result<(View, Vec<Kernel>), Problem> {
        let (pecs, depth) = (self.config.pecs_per_chain as usize, source.dims[Channels] / 2);
        let dims = with(source.dims, Channels, runs.len() * depth * pecs);
        let (values, mut kernels) = (self.new_storage(DataType::Int8, dims, Home::Free), Vec::new());
        for (index, run) in runs.iter().enumerate() {
            let (from, step) = match run.value {
                Some(value) => (self.filling(DataType::Int16.store([value]), dims), 0),
                None => (source, 2),
            };
            let to = from_byte(values, index * depth * pecs);
            kernels.extend(self.copy_values([from, to], [[depth, 2, step], [depth, 2, pecs]])?);
        }
        if pecs > 2 {
            let zeros = self.filling(DataType::Int16.store(vec![zero; pecs / 2 - 1]), dims);
            let gaps = [0, pecs].map(|step| [runs.len() * depth, pecs - 2, step]);
            kernels.extend(self.copy_values([zeros, from_byte(values, 2)], gaps)?);
        }
        Ok((values, kernels))
    }

    /// Likewise the second operand.
    fn spread_weights(&mut self, runs: &[Run]) -> Result<(View, Vec<Kernel>), Problem> {
        let (second, pecs) = (self.input(1), self.config.pecs_per_chain as usize);
        let ([batches, depth, bytes], signed) =
            (second.dims, self.new_storage(DataType::Int8, second.dims, Home::Free));
        let halves = |byte| {
            self.copy_values([second, signed].map(|view| from_byte(view, byte)), [[bytes / 2, 1, 2]; 2])
        };
        let (lows, mut kernels, flip) = (halves(0)?, halves(1)?, Table::from_fn(|x| x ^ i8::MIN));
        kernels.extend(lows.into_iter().map(|kernel| looked_up(kernel, &flip)));
        let weights =
            self.new_storage(DataType::Int8, [batches, runs.len() * depth * pecs, bytes], Home::Free);
        for (index, run) in runs.iter().enumerate() {
            let to = weights.along(Width, Span::new(index * depth * pecs, depth * pecs));
            if let Some(weight) = run.weight {
                let from = self.filling(weight.repeat(bytes / 2), to.dims);
                kernels.push(self.copy(from, to));
                continue;
            }
            let repeated = |view: &View, batch, strides| View {
                dims: [depth, pecs, bytes],
                strides,
                ..matrix(view, batch)
            };
            kernels.extend((0..batches).map(|batch| {
                self.copy(repeated(&signed, batch, [bytes, 0]), repeated(&to, batch, [pecs * bytes, bytes]))
            }));
        }
        Ok((weights, kernels))
    }
}
