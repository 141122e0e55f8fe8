//! Each core keeps some positions of the input, and depth slices of the weights go round the group.

use super::division::{Division, Members, Travels, longer_axis};
use super::relay;
use super::rounds::Rounds;
use super::scheduler::Exchange;
use crate::kernel::Kernel;
use crate::options::{Dataflow, PlanOptions};

pub struct WeightRelay;

impl Exchange for WeightRelay {
    const DATAFLOW: Dataflow = Dataflow::WeightRelay;

    fn suits(&self, kernel: &Kernel, _: usize, _: &PlanOptions) -> bool {
        kernel.dest.pixels() > 1
    }

    fn divide(&self, kernel: &Kernel, members: Members, options: &PlanOptions) -> Division {
        Division::new(kernel, Travels::Weights, Some(longer_axis(kernel, members)), members, options)
    }

    fn list(&self, rounds: &mut Rounds) {
        relay::list(rounds);
    }

    fn remark(&self, kernel: &Kernel, _: &PlanOptions) -> Option<&'static str> {
        (kernel.dest.pixels() == 1)
            .then_some("run direct, since a weight relay needs more than one output position to share")
    }
}
