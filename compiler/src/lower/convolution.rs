//! Convolutions: dense, depthwise, or a few groups at a time.

use pecring_model::Axis::Channels;
use pecring_model::{Conv, Node, Op};
use pecring_spec::isa::{Operands, Operator};

use super::{Lowering, Problem};
use crate::kernel::{Kernel, Weights};
use crate::rescale::{self, PerChannel};
use crate::view::{Span, View};
use crate::weights::useful_share;

/// The share of values that a ReLU is expected to let through.
const RECTIFIED_DENSITY: f32 = 0.5;

/// Whether each of several channels has a filter of its own.
pub(super) fn is_depthwise(conv: &Conv) -> bool {
    conv.groups > 1 && conv.groups == conv.bias.len() && conv.depth() == conv.window.taps()
}

impl Lowering<'_> {
    /// A computed tensor that has nothing below its zero point has most likely been rectified.
    pub(super) fn density(&self) -> f32 {
        if self.is_rectified() { RECTIFIED_DENSITY } else { 1.0 }
    }

    /// Whether the input is known to have nothing below its zero point.
    pub(super) fn is_rectified(&self) -> bool {
        let input = self.node().inputs[0];
        let zero = self.graph[input].quantization.zero_point;
        let maker = self.graph.nodes[..self.index].iter().rfind(|node| node.output == input);
        let least = |maker: &Node| maker.clamp.within(self.graph[input].data_type.range()).min;
        maker.is_some_and(|maker| least(maker) == zero && maker.op != Op::Reshape)
    }

    pub(super) fn convolution(&self, conv: &Conv, source: View, dest: View) -> Result<Vec<Kernel>, Problem> {
        let PerChannel { finish, mut channels } =
            rescale::convolution(self.config, self.graph, self.node(), conv)?;
        let zero = self.graph[self.node().inputs[0]].quantization.zero_byte();
        if is_depthwise(conv) {
            // The lanes multiply stored bytes, so the zero point comes off here.
            for (output, channel) in channels.iter_mut().enumerate() {
                let sum =
                    conv.filter(output).iter().fold(0_i32, |sum, &weight| sum.wrapping_add(weight.into()));
                channel.bias = channel.bias.wrapping_sub(sum.wrapping_mul(zero.into()) << finish.sum_shift);
            }
        }
        Ok(self.filters(conv, PerChannel { finish, channels }, (Operands::Bytes, zero), [source, dest]))
    }

    /// The kernels of a convolution whose inputs are the source's bytes and whose outputs are lanes.
    pub(super) fn filters(
        &self,
        conv: &Conv,
        PerChannel { finish, channels }: PerChannel,
        (operands, zero): (Operands, i8),
        [source, dest]: [View; 2],
    ) -> Vec<Kernel> {
        let (inputs, outputs) = (source.dims[Channels] / conv.groups, dest.dims[Channels] / conv.groups);
        let depthwise = is_depthwise(conv);
        let skips = self.config.skips_weights() && conv.groups == 1;
        let density =
            self.density() * if skips { useful_share(&conv.weights, conv.depth(), self.config) } else { 1.0 };
        let kernel = |source, dest: View, first: usize, weights| Kernel {
            node: self.index,
            operator: if depthwise { Operator::Depthwise } else { Operator::Convolve },
            operands,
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
            return vec![kernel(source, dest, 0, Weights::fitted(&conv.weights[..], self.config))];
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
        Span::new(0, conv.groups).chunks(together).map(joined).collect()
    }
}
