//! Gives every storage an address by its lifetime: in the shared memory, or in `Scratch` if it does not fit.

use std::ops::Range;

use pecring_spec::Config;
use pecring_spec::isa::Space;

use super::packing::{Occupancy, Request, admit, pack};
use super::{Method, Segment};
use crate::code::{Code, Place};
use crate::fuse::Group;
use crate::lower::{Home, LoweredLayer as Layer, Network};
use crate::view::{StorageId, View};

/// The segments during which each storage is in use.
pub fn lifetimes<'a>(network: &Network, segments: impl Iterator<Item = &'a [Layer]>) -> Vec<Range<usize>> {
    let mut lifetimes = vec![0..0; network.storages.len()];
    for (index, layers) in segments.enumerate() {
        for view in layers.iter().flat_map(|layer| &layer.kernels).flat_map(|kernel| kernel.views()) {
            let lifetime = &mut lifetimes[view.storage.0];
            *lifetime = if lifetime.end == 0 { index } else { lifetime.start }..index + 1;
        }
    }
    lifetimes
}

/// Shared memory with which a layer is sure to have a tiling, if the storages in `external` are staged.
pub fn workspace_bytes(
    layer: &Layer,
    external: impl Fn(StorageId) -> bool,
    frugal: bool,
    config: &Config,
) -> usize {
    const LEAST: usize = 2048;
    let buffers =
        |view: &View| 2 * view.packed_bytes(view.dims).next_multiple_of(config.word_bytes() as usize);
    let staged = layer
        .kernels
        .iter()
        .map(|kernel| kernel.views().filter(|view| external(view.storage)).map(buffers).sum());
    let quarter = config.shared_bytes() as usize / 4 / 64 * 64;
    staged.max().unwrap_or(0).min(if frugal { LEAST.min(quarter) } else { quarter })
}

/// What one segment has to itself.
#[derive(Clone, Debug, Default)]
pub struct Room {
    /// Free shared memory.
    pub workspace: Range<usize>,
    /// A fused segment's group, and the address of each of its rooms.
    pub group: Option<(Group, Vec<usize>)>,
}

#[derive(Clone, Debug)]
pub struct Memory {
    /// For each free storage that outlasts a fused group.
    homes: Vec<Option<(Space, usize)>>,
    pub rooms: Vec<Room>,
    pub scratch_bytes: usize,
}

impl Memory {
    /// A `frugal` plan gives no segment more than it needs. Memory is not reused until `lag` segments after
    /// its last use. Fails with a fused segment that cannot fit.
    pub fn plan(
        network: &Network,
        segments: &[Segment],
        frugal: bool,
        lag: usize,
        config: &Config,
    ) -> Result<Self, usize> {
        let (limit, word) = (config.shared_bytes() as usize, config.word_bytes() as usize);
        let lifetimes =
            lifetimes(network, segments.iter().map(|segment| &network.layers[segment.layers.clone()]));
        let is_fused = |segment: usize| matches!(segments[segment].method, Method::Fused { .. });
        let passes_through = |id: StorageId| {
            let lifetime = &lifetimes[id.0];
            network[id].home == Home::Free && lifetime.len() == 1 && is_fused(lifetime.start)
        };
        let free = (0..network.storages.len()).map(StorageId).filter(|&id| network[id].home == Home::Free);
        let wanted =
            free.filter(|&id| !lifetimes[id.0].is_empty() && !passes_through(id)).map(|id| Request {
                bytes: network[id].bytes.next_multiple_of(word),
                segments: lifetimes[id.0].start..lifetimes[id.0].end + lag,
                storage: Some(id),
            });
        let (mut resident, mut spilled) = admit(wanted.collect(), limit);
        loop {
            let mut external: Vec<bool> =
                network.storages.iter().map(|storage| storage.home != Home::Free).collect();
            spilled.iter().flat_map(|request| request.storage).for_each(|id| external[id.0] = true);
            let (mut requests, mut groups) = (resident.clone(), Vec::new());
            for (index, Segment { layers, method }) in segments.iter().enumerate() {
                let layers = &network.layers[layers.clone()];
                let (group, sizes) = match *method {
                    Method::Fused { part_rows } => {
                        let group = Group::new(
                            network,
                            layers,
                            part_rows,
                            frugal,
                            |id| external[id.0],
                            passes_through,
                        )
                        .ok_or(index)?;
                        let sizes = group.rooms(word).collect();
                        (Some(group), sizes)
                    }
                    Method::Exchange(scheme) => (None, vec![scheme.mailbox_bytes(config)]),
                    Method::Direct => {
                        (None, vec![workspace_bytes(&layers[0], |id| external[id.0], frugal, config)])
                    }
                };
                groups.push((group, requests.len()..requests.len() + sizes.len()));
                let own = |bytes: usize| Request {
                    bytes: bytes.next_multiple_of(word),
                    segments: index..index + 1 + lag,
                    storage: None,
                };
                requests.extend(sizes.into_iter().map(own));
            }
            let addresses = pack(&requests, limit);
            let left_out: Vec<_> =
                requests.iter().zip(&addresses).filter(|(_, address)| address.is_none()).collect();
            if left_out.is_empty() {
                let addresses: Vec<usize> = addresses.into_iter().flatten().collect();
                let mut occupancy = Occupancy::new(segments.len() + lag);
                resident
                    .iter()
                    .zip(&addresses)
                    .for_each(|(request, &address)| occupancy.take(request, address));
                let room = |(index, (group, own)): (usize, (Option<Group>, Range<usize>))| match group {
                    Some(group) => Room { workspace: 0..0, group: Some((group, addresses[own].to_vec())) },
                    None => {
                        let least = addresses[own.start]..addresses[own.start] + requests[own.start].bytes;
                        let widest = occupancy.gaps(index..index + 1, limit).max_by_key(Range::len);
                        Room {
                            workspace: widest.filter(|_| !frugal && lag == 0).unwrap_or(least),
                            group: None,
                        }
                    }
                };
                let rooms = groups.into_iter().enumerate().map(room).collect();
                return Ok(Self::with_homes(network, rooms, resident.iter().zip(addresses), &spilled));
            }
            // Whatever is left out makes the largest storage that it meets give way.
            let before = spilled.len();
            for (request, _) in left_out {
                if !spilled[before..].iter().any(|victim| victim.meets(&request.segments)) {
                    let rivals =
                        (0..resident.len()).filter(|&index| resident[index].meets(&request.segments));
                    let victim =
                        rivals.max_by_key(|&index| resident[index].bytes).ok_or(request.segments.start)?;
                    spilled.push(resident.remove(victim));
                }
            }
        }
    }

    fn with_homes<'a>(
        network: &Network,
        rooms: Vec<Room>,
        resident: impl Iterator<Item = (&'a Request, usize)>,
        spilled: &'a [Request],
    ) -> Self {
        let mut memory = Self { homes: vec![None; network.storages.len()], rooms, scratch_bytes: 0 };
        let outside = spilled.iter().zip(pack(spilled, usize::MAX).into_iter().flatten());
        let all =
            resident.map(|home| (Space::Shared, home)).chain(outside.map(|home| (Space::Scratch, home)));
        for (space, (request, address)) in all {
            request.storage.into_iter().for_each(|id| memory.homes[id.0] = Some((space, address)));
            if space == Space::Scratch {
                memory.scratch_bytes = memory.scratch_bytes.max(address + request.bytes);
            }
        }
        memory
    }

    /// Where a view is when no fused group holds it.
    pub fn place(&self, view: &View, network: &Network, code: &mut Code) -> Place {
        let (space, base) = match &network[view.storage].home {
            Home::Input(offset) => (Space::Input, *offset),
            Home::Output(offset) => (Space::Output, *offset),
            Home::Constant(values) => (Space::Program, code.pool.tensor(values, &code.config)),
            Home::Free => self.homes[view.storage.0].expect("what has no home stays within its fused group"),
        };
        Place::of(view, space, base)
    }
}
