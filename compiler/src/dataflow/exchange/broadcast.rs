//! Each core owns a share of the output channels, and is sent the whole input. It is the relay of a single slice
//! that every core starts with.

use super::division::{Division, Members, Travels};
use super::relay;
use super::rounds::Rounds;
use super::scheduler::Exchange;
use crate::kernel::Kernel;
use crate::options::{Dataflow, PlanOptions};

pub struct Broadcast;

impl Exchange for Broadcast {
    const DATAFLOW: Dataflow = Dataflow::Broadcast;

    fn divide(&self, kernel: &Kernel, members: Members, options: &PlanOptions) -> Division {
        Division::new(kernel, Travels::Nothing, None, members, options)
    }

    fn list(&self, rounds: &mut Rounds) {
        relay::list(rounds);
    }
}
