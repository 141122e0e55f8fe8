//! Convolutions: dense, depthwise, or a few groups at a time.

use pecring_model::Axis::Channels;
use pecring_model::{Conv, Op};
use pecring_spec::isa::Operator;

use super::{Lowering, Problem};
use crate::kernel::{Kernel, Weights};
use crate::rescale::{self, PerChannel};
use crate::view::{Span, View};
use crate::weights::useful_share;

/// The share of values that a ReLU is expected to let through.
const RECTIFIED_DENSITY: f32 = 0.5;

impl Lowering<'_> {
    /// A computed tensor that has nothing below its zero point has most likely been rectified.
    pub(super) fn density(&self) -> f32 {
        let input = self.node().inputs[0];
        let zero = self.graph[input].quantization.zero_point;
        let maker = self.graph.nodes[..self.index].iter().rfind(|node| node.output == input);
        let rectified = maker.is_some_and(|maker| maker.clamp.min == zero && maker.op != Op::Reshape);
        if rectified { RECTIFIED_DENSITY } else { 1.0 }
    }

    pub(super) fn convolution(&self, conv: &Conv, source: View, dest: View) -> Result<Vec<Kernel>, Problem> {
        let PerChannel { finish, mut channels } =
            rescale::convolution(self.config, self.graph, self.node(), conv)?;
        let zero = self.graph[self.node().inputs[0]].quantization.zero_point;
        let (inputs, outputs) = (source.dims[Channels] / conv.groups, dest.dims[Channels] / conv.groups);
        let depthwise = conv.groups > 1 && [inputs, outputs] == [1, 1];
        if depthwise {
            // The lanes multiply stored bytes, so the zero point comes off here.
            for (output, channel) in channels.iter_mut().enumerate() {
                let sum =
                    conv.filter(output).iter().fold(0_i32, |sum, &weight| sum.wrapping_add(weight.into()));
                channel.bias = channel.bias.wrapping_sub(sum.wrapping_mul(zero.into()) << finish.sum_shift);
            }
        }
        let skips = self.config.skips_weights() && conv.groups == 1;
        let density =
            self.density() * if skips { useful_share(&conv.weights, conv.depth(), self.config) } else { 1.0 };
        let kernel = |source, dest: View, first: usize, weights| Kernel {
            node: self.index,
            operator: if depthwise { Operator::Depthwise } else { Operator::Convolve },
            zero,
            window: conv.window,
            source,
            spread: 1,
            side: None,
            dest,
            weights,
            channels: channels[first..][..dest.dims[Channels]].into(),
            finish,
            table: None,
            density,
            packed_passes: false,
            two_of_four: false,
        };
        if depthwise || conv.groups == 1 {
            return Ok(vec![kernel(source, dest, 0, Weights::fitted(&conv.weights[..], self.config))]);
        }

        // As many groups as fill the lanes become one convolution whose weights are zero between groups.
        let together = (self.config.lanes as usize / outputs).max(1);
        let joined = |groups: Span| {
            let depth = groups.count * inputs;
            let mut weights = vec![0; groups.count * outputs * conv.window.taps() * depth];
            for (output, filter) in weights.chunks_mut(conv.window.taps() * depth).enumerate() {
                let taps = conv.filter(groups.start * outputs + output).chunks(inputs);
                for (to, from) in filter.chunks_mut(depth).zip(taps) {
                    to[output / outputs * inputs..][..inputs].copy_from_slice(from);
                }
            }
            let part = |view: View, size: usize| {
                view.along(Channels, Span::new(groups.start * size, groups.count * size))
            };
            kernel(
                part(source, inputs),
                part(dest, outputs),
                groups.start * outputs,
                Weights::fitted(weights, self.config),
            )
        };
        Ok(Span::new(0, conv.groups).chunks(together).map(joined).collect())
    }
}
