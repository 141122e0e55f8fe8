//! Each core owns a share of the output channels, and slices of the input go round the group.

use pecring_model::Axis::{Channels, Height};

use super::division::{Division, Members, Travels};
use super::relay;
use super::rounds::Rounds;
use super::scheduler::Exchange;
use crate::kernel::Kernel;
use crate::options::{Dataflow, PlanOptions, Slices};

#[derive(PartialEq, Eq)]
pub enum DataRelay {
    /// Each step adds to the sums of the one before.
    ByDepth,
    /// Each slice has its halo, and each step finishes some outputs.
    ByRows,
}

impl Exchange for DataRelay {
    const DATAFLOW: Dataflow = Dataflow::DataRelay;

    fn suits(&self, kernel: &Kernel, members: usize, options: &PlanOptions) -> bool {
        match options.slices {
            _ if kernel.dest.dims[Height] == 1 => *self == Self::ByDepth,
            Slices::Depth => *self == Self::ByDepth,
            Slices::Rows => *self == Self::ByRows,
            Slices::Auto if kernel.source.dims[Channels] < members => *self == Self::ByRows,
            // What a core hands over to another group is a slice of the depth.
            Slices::Auto => *self == Self::ByDepth || options.groups.0.is_empty(),
        }
    }

    fn divide(&self, kernel: &Kernel, members: Members, options: &PlanOptions) -> Division {
        let (travels, axis) = match self {
            Self::ByDepth => (Travels::InputChannels, None),
            Self::ByRows => (Travels::InputRows, Some(Height)),
        };
        Division { loading: options.weight_loading, ..Division::new(kernel, travels, axis, members, options) }
    }

    fn list(&self, rounds: &mut Rounds) {
        relay::list(rounds);
    }

    fn remark(&self, kernel: &Kernel, options: &PlanOptions) -> Option<&'static str> {
        let lacks_rows = options.slices == Slices::Rows && kernel.dest.dims[Height] == 1;
        (lacks_rows && *self == Self::ByDepth).then_some("sliced by depth, since there is one row")
    }
}
