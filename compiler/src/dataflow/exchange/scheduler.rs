//! What all exchanges have in common as a [`Scheduler`]: which layers they take, and where results go.

use std::fmt;
use std::ops::Range;
use std::panic::RefUnwindSafe;

use pecring_model::Axis::Channels;
use pecring_spec::isa::Space;

use super::division::{Division, Members, even_shares, mailbox_bytes};
use super::messages::{Messenger, Source};
use super::rounds::{Dest, Rounds};
use super::space::{Limits, Tiling};
use crate::code::MAX_STEPS;
use crate::dataflow::{Kept, Label, Outline, Proposal, Scheduler, Site, Unfit};
use crate::estimate::Cycles;
use crate::kernel::Kernel;
use crate::options::{Dataflow, PlanOptions, Transport};
use crate::schedule::{KernelSchedule, Place, SegmentSchedule};
use crate::target::Target;
use crate::view::{Bounds, whole, with};

/// A result stays in the local memories if it takes at most this part of each. The rest is enough for the
/// layer's input to have stayed too, and for its tiles.
const KEPT_PART: usize = 4;

/// What tells one exchange from another.
pub trait Exchange: Send + Sync + RefUnwindSafe {
    const DATAFLOW: Dataflow;

    /// Whether it suits the options and a layer that starts with this kernel, in a group of `members` cores.
    fn suits(&self, _: &Kernel, _members: usize, _: &PlanOptions) -> bool {
        true
    }

    fn divide(&self, kernel: &Kernel, members: Members, options: &PlanOptions) -> Division;

    fn list(&self, rounds: &mut Rounds);

    /// As [`Scheduler::remark`].
    fn remark(&self, _: &Kernel, _: &PlanOptions) -> Option<&'static str> {
        None
    }
}

/// An exchange over the ring or through the shared memory.
pub struct Over<E>(pub E, pub Transport);

impl<E: Exchange> fmt::Display for Over<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, {}", E::DATAFLOW, self.1)
    }
}

impl<E: Exchange> Scheduler for Over<E> {
    fn label(&self) -> Label {
        Label { dataflow: E::DATAFLOW, transport: self.1, drive: None }
    }

    fn propose(&self, target: &Target) -> Vec<Proposal> {
        let propose = |layer| Some(Proposal::single(layer, self.cycles(target, layer).ok()?));
        (0..target.network.layers.len()).filter_map(propose).collect()
    }

    fn rooms(&self, Outline { target, .. }: &Outline) -> Option<Vec<usize>> {
        Some(vec![mailbox_bytes(self.1, target.config)])
    }

    fn schedule(&self, site: &mut Site) -> Result<SegmentSchedule, Unfit> {
        let kernels = site.layer().kernels.iter().map(|kernel| self.schedule_kernel(site, kernel));
        Ok(SegmentSchedule::Whole(kernels.collect::<Result<_, _>>()?))
    }

    fn takes_kept_results(&self) -> bool {
        true
    }

    fn remark(&self, target: &Target, layer: usize) -> Option<&'static str> {
        match self.cycles(target, layer) {
            Ok(_) => self.0.remark(&target.network.layers[layer].kernels[0], target.options),
            Err(reason) => reason,
        }
    }
}

impl<E: Exchange> Over<E> {
    /// The quick estimate of a layer, or why it cannot run so, if a user would wonder.
    fn cycles(&self, target: &Target, layer: usize) -> Result<Cycles, Option<&'static str>> {
        let (kernels, count) = (&target.network.layers[layer].kernels, target.groups[layer].cores.len());
        if !kernels.iter().all(|kernel| kernel.convolves() && !kernel.is_uniform()) {
            let has_filters = kernels.iter().any(Kernel::has_filters);
            return Err(
                has_filters.then_some("run direct, since the channels of a depthwise layer share nothing")
            );
        }
        if kernels.iter().any(|kernel| kernel.weights.matrix().is_some()) {
            return Err(Some("run direct, since its weights are a tensor"));
        }
        if count == 1 {
            return Err(Some("run direct, since the group has one core"));
        }
        if !self.0.suits(&kernels[0], count, target.options) {
            return Err(self.0.remark(&kernels[0], target.options));
        }
        let local_bytes = target.config.local_bytes() as usize;
        let least = Limits { local_bytes: local_bytes - 2 * (local_bytes / KEPT_PART), stages_results: true };
        let usual = Limits { local_bytes, stages_results: !target.config.has_shared() };
        let mut cycles = Cycles::default();
        for kernel in kernels {
            let division =
                self.0.divide(kernel, Members { count, makers: None, transport: self.1 }, target.options);
            let found =
                Tiling::exists(&division, least, target).then(|| Tiling::choose(&division, usual, target));
            let found = found
                .flatten()
                .ok_or("run direct, since not even the smallest slices fit this build's memories")?;
            cycles = cycles + Cycles::of(&found.load, target);
        }
        Ok(cycles)
    }

    fn schedule_kernel(&self, site: &mut Site, kernel: &Kernel) -> Result<KernelSchedule, Unfit> {
        let (target, cores, makers) = (site.target, site.cores(), site.other_makers(&kernel.source));
        let members =
            Members { count: cores.len(), makers: makers.as_ref().map(Range::len), transport: self.1 };
        let division = self.0.divide(kernel, members, target.options);

        let mut room = 0..target.config.local_bytes() as usize;
        let source = match site.kept.take() {
            Some(Kept { results, bytes }) => {
                room = without(&room, &bytes);
                Source::Kept(results)
            }
            None => Source::Home(site.placement.place(&kernel.source)),
        };
        let kept =
            (site.may_keep && division.owns_channels()).then(|| keep(site, kernel, &mut room)).flatten();
        let dest = kept.map_or_else(|| Dest::Home(site.placement.place(&kernel.dest)), Dest::Kept);
        let stages_results = matches!(&dest, Dest::Home(home) if !home.is_on_chip());
        let found = Tiling::choose(&division, Limits { local_bytes: room.len(), stages_results }, target);
        let found = found.expect("a layer is proposed only if it fits the least limits");
        if found.load.instructions > MAX_STEPS as f32 {
            return Err(Unfit::TooLong);
        }

        let mailbox = site.rooms[0].start..site.rooms[0].start + mailbox_bytes(self.1, target.config);
        let messenger =
            Messenger::new(target.config, site.owners, self.1, cores.clone(), (source, makers), mailbox);
        let mut rounds = Rounds::new(&division, found.tiling, messenger, dest, room);
        self.0.list(&mut rounds);
        let (rounds, handover_bytes) = rounds.finish();
        site.handover_bytes += handover_bytes;
        Ok(KernelSchedule {
            kernel: division.kernel.clone(),
            cores,
            summary: found.tiling.to_string(),
            rounds,
        })
    }
}

/// Takes room for a result at the end of the local memories that the input leaves free.
fn keep(site: &mut Site, kernel: &Kernel, room: &mut Range<usize>) -> Option<Vec<Place>> {
    let (config, dest) = (site.target.config, &kernel.dest);
    let shares = even_shares(dest.dims[Channels], site.cores().len());
    let bytes = dest.packed_bytes(with(dest.dims, Channels, shares[0].count));
    let bytes = bytes.next_multiple_of(config.word_bytes() as usize);
    if bytes > config.local_bytes() as usize / KEPT_PART {
        site.remark =
            Some("the result is too large for the local memories, so it waits outside them for its reader");
        return None;
    }
    let taken = if room.start == 0 { 0..bytes } else { room.end - bytes..room.end };
    *room = without(room, &taken);
    let place = |share| {
        let bounds = Bounds::of(&with(whole(dest.dims), Channels, share));
        Place::dense(dest.data_type, bounds, Space::Local, taken.start, site.owners.fresh())
    };
    let places: Vec<_> = shares.into_iter().map(place).collect();
    site.kept = Some(Kept { results: site.cores().zip(places.iter().cloned()).collect(), bytes: taken });
    Some(places)
}

/// What is left of `room` when one of its ends is taken.
fn without(room: &Range<usize>, taken: &Range<usize>) -> Range<usize> {
    if taken.start == room.start { taken.end..room.end } else { room.start..taken.start }
}
