//! Add, Sub and Mul: the engine reads one operand, and the other joins it at the requantiser.

use pecring_model::Axis::{self, Channels, Height, Width};
use pecring_spec::isa::Side;

use super::{Lowering, Problem};
use crate::kernel::Kernel;
use crate::rescale;
use crate::view::View;

/// `view` with its single rows and columns repeated to the size of `dest`.
pub(super) fn repeated(view: View, dest: &View) -> View {
    let strides =
        Axis::PLANE.map(|axis| if view.dims[axis] == dest.dims[axis] { view.strides[axis] } else { 0 });
    View { dims: [dest.dims[Height], dest.dims[Width], view.dims[Channels]], strides, ..view }
}

impl Lowering<'_> {
    pub(super) fn elementwise(&mut self, dest: View) -> Result<Vec<Kernel>, Problem> {
        let inputs = [self.input(0), self.input(1)];
        // Only the side operand can repeat one channel.
        let size = |view: &View| (view.dims[Channels], view.dims[Height], view.dims[Width]);
        let swapped = size(&inputs[1]) > size(&inputs[0]);
        let [source, side] = [swapped, !swapped].map(|second| repeated(inputs[usize::from(second)], &dest));
        let constants = rescale::elementwise(self.config, self.graph, self.node(), swapped)?;
        let repeats =
            side.dims[Channels] < dest.dims[Channels] || side.dims[Channels] == 1 && side.strides[Width] == 0;
        let side = Some((if repeats { Side::Scalar } else { Side::Bytes }, side));
        Ok(vec![Kernel { side, ..self.uniform(constants, source, dest) }])
    }
}
