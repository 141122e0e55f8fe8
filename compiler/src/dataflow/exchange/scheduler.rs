//! What all exchanges have in common as a [`Scheduler`]: which layers they take, and where results go.

use std::fmt;
use std::ops::Range;
use std::panic::RefUnwindSafe;

use pecring_model::Axis::Channels;
use pecring_spec::isa::Space;

use super::arrangements::fastest_division;
use super::division::{Division, Members, even_shares, mailbox_bytes};
use super::messages::{Messenger, Source};
use super::rounds::{Dest, Room, Rounds, TileRound, join};
use super::space::{Limits, Tiling};
use crate::code::MAX_STEPS;
use crate::dataflow::direct::Staging;
use crate::dataflow::{Kept, Label, Outline, Proposal, Scheduler, Site, Unfit};
use crate::estimate::Cycles;
use crate::kernel::Kernel;
use crate::options::{Dataflow, PlanOptions, Transport};
use crate::schedule::{KernelSchedule, Place, Round, SegmentSchedule};
use crate::target::Target;
use crate::view::{Bounds, View, whole, with};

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

    fn rooms(&self, Outline { target, layers, .. }: &Outline) -> Option<Vec<usize>> {
        Some(vec![mailbox_bytes(self.1, target.config) + Self::workspace_bytes(target, layers.start)])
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
    /// Shared memory that a forced exchange keeps from the tensors; any other takes only what is free. A filter
    /// that fills half the weight buffer spends far longer on each activation than a spill would.
    fn workspace_bytes(target: &Target, layer: usize) -> usize {
        let (config, options, kernel) =
            (target.config, target.options, &target.network.layers[layer].kernels[0]);
        let is_deep = 2 * kernel.walk(kernel.filter_dims(), config).weight_rows > config.weight_rows as usize;
        let is_laid_out_freely = options.groups.0.is_empty() && E::DATAFLOW != Dataflow::Broadcast;
        if is_deep && is_laid_out_freely && options.must_exchange() {
            config.shared_bytes() as usize / 2
        } else {
            0
        }
    }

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
        if kernels.iter().any(Kernel::is_wide) {
            return Err(Some("run direct, since it makes 16-bit values"));
        }
        if kernels.iter().any(Kernel::takes_one_pass) {
            return Err(Some("run direct, since an element-wise operator is fused into it"));
        }
        if count == 1 {
            return Err(Some("run direct, since the group has one core"));
        }
        if !self.0.suits(&kernels[0], count, target.options) {
            return Err(self.0.remark(&kernels[0], target.options));
        }
        let local_bytes = target.config.local_bytes() as usize;
        let least = Limits {
            local_bytes: local_bytes - 2 * (local_bytes / KEPT_PART),
            shared_bytes: 0,
            stages_input: true,
            stages_results: true,
        };
        let (shared_bytes, mut cycles) = (Self::workspace_bytes(target, layer), Cycles::default());
        let is_off_chip = |view: &View| {
            target.network[view.storage].bytes + shared_bytes > target.config.shared_bytes() as usize
        };
        for kernel in kernels {
            let (stages_input, stages_results) = (is_off_chip(&kernel.source), is_off_chip(&kernel.dest));
            let usual = Limits { local_bytes, shared_bytes, stages_input, stages_results };
            let members = Members { count, makers: None, transport: self.1 };
            let divide = |members| self.0.divide(kernel, members, target.options);
            let fits = Tiling::exists(&divide(members), least, target);
            let found = fits.then(|| fastest_division(divide, members, usual, target)).flatten();
            let (_, found) =
                found.ok_or("run direct, since not even the smallest slices fit this build's memories")?;
            cycles = cycles + Cycles::of(&found.load, target);
        }
        Ok(cycles)
    }

    fn schedule_kernel(&self, site: &mut Site, kernel: &Kernel) -> Result<KernelSchedule, Unfit> {
        let (target, cores, makers) = (site.target, site.cores(), site.other_makers(&kernel.source));
        let members =
            Members { count: cores.len(), makers: makers.as_ref().map(Range::len), transport: self.1 };
        let divide = |members| self.0.divide(kernel, members, target.options);

        let mut local = 0..target.config.local_bytes() as usize;
        let source = match site.kept.take() {
            Some(Kept { results, bytes }) => {
                local = without(&local, &bytes);
                Source::Kept(results)
            }
            None => Source::Home(site.placement.place(&kernel.source)),
        };
        let one_relay = divide(members);
        let kept =
            (site.may_keep && one_relay.owns_channels()).then(|| keep(site, kernel, &mut local)).flatten();
        let dest = kept.map_or_else(|| Dest::Home(site.placement.place(&kernel.dest)), Dest::Kept);
        let mailbox = site.rooms[0].start;
        let mut shared = mailbox + mailbox_bytes(self.1, target.config)..site.rooms[0].end;
        let limits = Limits {
            local_bytes: local.len(),
            shared_bytes: shared.len(),
            stages_input: matches!(&source, Source::Home(home) if !home.is_on_chip()),
            stages_results: matches!(&dest, Dest::Home(home) if !home.is_on_chip()),
        };
        // What stays in the cores is cut for one relay.
        let found = match (&source, &dest) {
            (Source::Home(_), Dest::Home(_)) => fastest_division(divide, members, limits, target),
            _ => Tiling::choose(&one_relay, limits, target).map(|found| (one_relay, found)),
        };
        let (division, found) = found.expect("a layer is proposed only if it fits the least limits");
        if found.load.instructions > MAX_STEPS as f32 {
            return Err(Unfit::TooLong);
        }

        let (mut all, share) = (Vec::new(), division.mailbox_share(target.config));
        for (relay, first) in cores.clone().step_by(division.members).enumerate() {
            let (own, mailbox) = (first..first + division.members, mailbox + relay * share);
            let input = (source.clone(), makers.clone());
            let messenger =
                Messenger::new(target.config, site.owners, self.1, own, input, mailbox..mailbox + share);
            let room = Room { local: local.clone(), shared };
            let mut rounds = Rounds::new(&division, (found.tiling, relay), messenger, dest.clone(), room);
            self.0.list(&mut rounds);
            let (rounds, handover_bytes, left) = rounds.finish();
            (site.handover_bytes, shared) = (site.handover_bytes + handover_bytes, left);
            join(&mut all, rounds);
        }
        let rounds = match &source {
            Source::Home(home) if division.reads_shared() => {
                let staging = Staging::new(
                    &kernel.source,
                    home,
                    (Space::Shared, shared.start),
                    found.tiling.buffers.staged,
                    0,
                );
                read_in_shared(site, &division, staging, all)
            }
            _ => all.into_iter().map(|(round, _)| round).collect(),
        };
        let summary = match division.relays.len() {
            1 => found.tiling.to_string(),
            relays => format!("{relays} relays of {} cores, {}", division.members, found.tiling),
        };
        Ok(KernelSchedule { kernel: division.kernel.clone(), cores, summary, rounds })
    }
}

/// Points the tasks at their input in the shared memory. All relays read the same, so it is staged once.
fn read_in_shared(
    site: &mut Site,
    division: &Division,
    mut staging: Staging,
    all: Vec<TileRound>,
) -> Vec<Round> {
    let mut rounds = Vec::with_capacity(all.len());
    for (round, tile) in all {
        rounds.push(round);
        if let Some(tile) = tile {
            let bounds = division.input(&tile, &division.kernel.whole_pass().taps);
            let source = staging.fetch(bounds, &mut rounds, site.owners);
            let assignments = &mut rounds.last_mut().expect("it was just added").assignments;
            assignments.iter_mut().for_each(|assignment| assignment.operands.source = source.clone());
        }
    }
    rounds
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
