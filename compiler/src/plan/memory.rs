//! Gives every storage an address by its lifetime: in the shared memory, or in `Scratch` if it does not fit.

use std::ops::Range;

use pecring_spec::isa::Space;

use super::segment::Segment;
use crate::code::Pool;
use crate::dataflow::Outline;
use crate::lower::Home;
use crate::packing::{Occupancy, Request, admit, pack};
use crate::schedule::Placement;
use crate::target::Target;
use crate::view::StorageId;

pub struct MemoryPlan {
    pub placement: Placement,
    /// For each segment, the shared memory that it has to itself.
    pub rooms: Vec<Vec<Range<usize>>>,
    pub scratch_bytes: usize,
}

/// The storages that the plan places, parted into those on chip and the others.
struct Residence<'a> {
    target: &'a Target<'a>,
    segments: &'a [Segment],
    /// Segments for which memory stays taken after its last use, so that a group need not wait for the one before.
    lag: usize,
    /// For each storage, the one whose memory it has: itself, or an input that it overwrites.
    hosts: Vec<StorageId>,
    /// For each segment, whether its room has been halved to keep a storage on chip.
    is_tight: Vec<bool>,
    resident: Vec<Request>,
    spilled: Vec<Request>,
    /// The resident storages and the segments' rooms, with their addresses.
    placed: Vec<(Request, usize)>,
}

impl MemoryPlan {
    /// Constant tensors go to `pool`. Fails with a segment that cannot fit.
    pub fn new(target: &Target, segments: &[Segment], pool: &mut Pool) -> Result<Self, usize> {
        let lag = target.options.groups.0.len().saturating_sub(1).min(2);
        // The rooms of long rows may not fit side by side.
        let packed = |in_place| match Residence::new(target, segments, in_place, lag).packed() {
            Err(_) if lag > 0 && target.network.has_row_layers() => {
                Residence::new(target, segments, in_place, 0).packed()
            }
            packed => packed,
        };
        let apart = packed(false);
        let spilled =
            |packed: &Result<Residence, usize>| packed.as_ref().map_or(usize::MAX, Residence::spilled_bytes);
        // An input and the result that overwrites it go off chip together, so that is only for when memory is short.
        let in_place = (target.saves_memory() || spilled(&apart) > 0).then(|| packed(true));
        Ok(in_place.into_iter().chain([apart]).min_by_key(spilled).expect("there is one")?.settled(pool))
    }
}

impl<'a> Residence<'a> {
    fn new(target: &'a Target<'a>, segments: &'a [Segment], in_place: bool, lag: usize) -> Self {
        let (mut hosts, mut lifetimes): (Vec<_>, _) =
            ((0..target.lifetimes.len()).map(StorageId).collect(), target.lifetimes.clone());
        let singles = segments.iter().filter(|segment| in_place && segment.layers.len() == 1);
        for (result, input) in singles.filter_map(|segment| target.in_place(segment.layers.start)) {
            hosts[result.0] = hosts[input.0];
            lifetimes[hosts[input.0].0].end = std::mem::take(&mut lifetimes[result.0]).end;
        }
        let segment_of = |layer: usize| segments.partition_point(|segment| segment.layers.end <= layer);
        let request = |(id, lifetime): (StorageId, &Range<usize>)| {
            let (first, last) = (segment_of(lifetime.start), segment_of(lifetime.end.checked_sub(1)?));
            let bytes = target.network[id].bytes.next_multiple_of(target.config.word_bytes() as usize);
            let exists = target.is_free(id) && !target.is_inside(id, &segments[first].layers);
            exists.then_some(Request { bytes, lifetime: first..last + 1 + lag, storage: Some(id) })
        };
        let requests = (0..).map(StorageId).zip(&lifetimes).filter_map(request).collect();
        let (resident, spilled) = admit(requests, target.config.shared_bytes() as usize);
        Self {
            target,
            segments,
            lag,
            hosts,
            is_tight: vec![false; segments.len()],
            resident,
            spilled,
            placed: Vec::new(),
        }
    }

    fn is_spilled(&self) -> Vec<bool> {
        let mut spilled = vec![false; self.hosts.len()];
        self.spilled.iter().flat_map(|request| request.storage).for_each(|id| spilled[id.0] = true);
        self.hosts.iter().map(|host| spilled[host.0]).collect()
    }

    fn spilled_bytes(&self) -> usize {
        let storages = self.target.network.storages.iter().zip(self.is_spilled());
        storages.filter(|(_, is_spilled)| *is_spilled).map(|(storage, _)| storage.bytes).sum()
    }

    /// Spills storages until the others and the segments' rooms all have an address.
    fn packed(mut self) -> Result<Self, usize> {
        loop {
            let requests = [self.resident.clone(), self.room_requests()?].concat();
            let addresses = pack(&requests, self.target.config.shared_bytes() as usize);
            if addresses.iter().all(Option::is_some) {
                self.placed = requests.into_iter().zip(addresses.into_iter().flatten()).collect();
                return Ok(self);
            }
            let left_out = requests.iter().zip(&addresses).filter(|(_, address)| address.is_none());
            self.make_room(left_out.map(|(request, _)| request))?;
        }
    }

    /// What the segments need for themselves.
    fn room_requests(&self) -> Result<Vec<Request>, usize> {
        let spilled = self.is_spilled();
        let is_external = |id: StorageId| spilled[id.0] || !self.target.is_free(id);
        let mut requests = Vec::new();
        for (index, Segment { layers, scheduler, variant }) in self.segments.iter().enumerate() {
            let outline = Outline {
                target: self.target,
                layers: layers.clone(),
                variant: *variant,
                is_external: &is_external,
                is_tight: self.is_tight[index],
            };
            let request = |bytes: usize| Request {
                bytes: bytes.next_multiple_of(self.target.config.word_bytes() as usize),
                lifetime: index..index + 1 + self.lag,
                storage: None,
            };
            requests.extend(scheduler.rooms(&outline).ok_or(index)?.into_iter().map(request));
        }
        Ok(requests)
    }

    /// Whatever is left out makes the rooms that it meets give way, and then the largest storage.
    fn make_room<'r>(&mut self, left_out: impl Iterator<Item = &'r Request>) -> Result<(), usize> {
        let before = self.spilled.len();
        for request in left_out {
            let rooms = self.is_tight.iter_mut().take(request.lifetime.end).skip(request.lifetime.start);
            let were_tight = rooms.fold(true, |all, is_tight| all & std::mem::replace(is_tight, true));
            if were_tight && !self.spilled[before..].iter().any(|victim| victim.meets(&request.lifetime)) {
                let rivals =
                    (0..self.resident.len()).filter(|&index| self.resident[index].meets(&request.lifetime));
                let victim =
                    rivals.max_by_key(|&index| self.resident[index].bytes).ok_or(request.lifetime.start)?;
                self.spilled.push(self.resident.remove(victim));
            }
        }
        Ok(())
    }

    fn settled(&self, pool: &mut Pool) -> MemoryPlan {
        let Target { network, config, .. } = *self.target;
        let fixed = |(home, lifetime): (&Home, &Range<usize>)| match home {
            Home::Input(offset) => Some((Space::Input, *offset)),
            Home::Output(offset) => Some((Space::Output, *offset)),
            Home::State(offset) => Some((Space::Scratch, *offset)),
            Home::Constant(values) if !lifetime.is_empty() => {
                Some((Space::Program, pool.tensor(values, config)))
            }
            Home::Constant(_) | Home::Free => None,
        };
        let homes = network.storages.iter().map(|storage| &storage.home).zip(&self.target.lifetimes);
        let mut plan = MemoryPlan {
            placement: Placement(homes.map(fixed).collect()),
            rooms: vec![Vec::new(); self.segments.len()],
            scratch_bytes: network.state_bytes,
        };
        for (request, address) in
            self.spilled.iter().zip(pack(&self.spilled, usize::MAX).into_iter().flatten())
        {
            let address = network.state_bytes + address;
            request
                .storage
                .into_iter()
                .for_each(|id| plan.placement.0[id.0] = Some((Space::Scratch, address)));
            plan.scratch_bytes = plan.scratch_bytes.max(address + request.bytes);
        }
        let mut occupancy = Occupancy::new(self.segments.len() + self.lag);
        for &(ref request, address) in &self.placed {
            match request.storage {
                Some(id) => {
                    plan.placement.0[id.0] = Some((Space::Shared, address));
                    occupancy.take(request, address);
                }
                None => plan.rooms[request.lifetime.start].push(address..address + request.bytes),
            }
        }
        plan.placement = Placement(self.hosts.iter().map(|host| plan.placement.0[host.0]).collect());
        // A single room may as well be all that is free.
        for (index, rooms) in
            plan.rooms.iter_mut().enumerate().filter(|_| !self.target.saves_memory() && self.lag == 0)
        {
            let widest =
                occupancy.gaps(index..index + 1, config.shared_bytes() as usize).max_by_key(Range::len);
            if let ([room], Some(widest)) = (&mut rooms[..], widest) {
                *room = widest;
            }
        }
        plan
    }
}
