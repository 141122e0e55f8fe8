//! Gives every storage an address by its lifetime: in the shared memory, or in `Scratch` if it does not fit.

use std::ops::Range;

use pecring_spec::isa::Space;

use super::packing::{Occupancy, Request, admit, pack};
use super::segment::Segment;
use crate::code::Pool;
use crate::lower::Home;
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
    resident: Vec<Request>,
    spilled: Vec<Request>,
}

impl MemoryPlan {
    /// Constant tensors go to `pool`. Fails with a segment that cannot fit.
    pub fn new(target: &Target, segments: &[Segment], pool: &mut Pool) -> Result<Self, usize> {
        let mut residence = Residence::new(target, segments);
        loop {
            let requests = [residence.resident.clone(), residence.room_requests()?].concat();
            let addresses = pack(&requests, target.config.shared_bytes() as usize);
            let left_out = requests.iter().zip(&addresses).filter(|(_, address)| address.is_none());
            match addresses.iter().copied().collect::<Option<Vec<_>>>() {
                Some(addresses) => return Ok(residence.settled(&requests, &addresses, pool)),
                None => residence.make_room(left_out.map(|(request, _)| request))?,
            }
        }
    }
}

impl<'a> Residence<'a> {
    fn new(target: &'a Target<'a>, segments: &'a [Segment]) -> Self {
        let lag = target.options.groups.0.len().saturating_sub(1).min(2);
        let segment_of = |layer: usize| segments.partition_point(|segment| segment.layers.end <= layer);
        let request = |(id, lifetime): (StorageId, &Range<usize>)| {
            let (first, last) = (segment_of(lifetime.start), segment_of(lifetime.end.checked_sub(1)?));
            let bytes = target.network[id].bytes.next_multiple_of(target.config.word_bytes() as usize);
            let exists = target.is_free(id) && !target.is_inside(id, &segments[first].layers);
            exists.then_some(Request { bytes, segments: first..last + 1 + lag, storage: Some(id) })
        };
        let requests = (0..).map(StorageId).zip(&target.lifetimes).filter_map(request).collect();
        let (resident, spilled) = admit(requests, target.config.shared_bytes() as usize);
        Self { target, segments, lag, resident, spilled }
    }

    /// What the segments need for themselves.
    fn room_requests(&self) -> Result<Vec<Request>, usize> {
        let mut external: Vec<_> =
            self.target.network.storages.iter().map(|storage| storage.home != Home::Free).collect();
        self.spilled.iter().flat_map(|request| request.storage).for_each(|id| external[id.0] = true);
        let mut requests = Vec::new();
        for (index, Segment { layers, scheduler, .. }) in self.segments.iter().enumerate() {
            let request = |bytes: usize| Request {
                bytes: bytes.next_multiple_of(self.target.config.word_bytes() as usize),
                segments: index..index + 1 + self.lag,
                storage: None,
            };
            requests.extend(
                scheduler
                    .rooms(self.target, layers, &|id| external[id.0])
                    .ok_or(index)?
                    .into_iter()
                    .map(request),
            );
        }
        Ok(requests)
    }

    /// Whatever is left out makes the largest storage that it meets give way.
    fn make_room<'r>(&mut self, left_out: impl Iterator<Item = &'r Request>) -> Result<(), usize> {
        let before = self.spilled.len();
        for request in left_out {
            if !self.spilled[before..].iter().any(|victim| victim.meets(&request.segments)) {
                let rivals =
                    (0..self.resident.len()).filter(|&index| self.resident[index].meets(&request.segments));
                let victim =
                    rivals.max_by_key(|&index| self.resident[index].bytes).ok_or(request.segments.start)?;
                self.spilled.push(self.resident.remove(victim));
            }
        }
        Ok(())
    }

    /// `requests` are those of the resident storages and then of the rooms.
    fn settled(&self, requests: &[Request], addresses: &[usize], pool: &mut Pool) -> MemoryPlan {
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
        for (request, &address) in requests.iter().zip(addresses) {
            match request.storage {
                Some(id) => {
                    plan.placement.0[id.0] = Some((Space::Shared, address));
                    occupancy.take(request, address);
                }
                None => plan.rooms[request.segments.start].push(address..address + request.bytes),
            }
        }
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
