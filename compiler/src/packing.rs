//! Packs requests for memory by their lifetimes.

use std::cmp::Reverse;
use std::ops::Range;

use crate::view::StorageId;

/// Bytes that are wanted for some time, which is counted in segments or in kernels.
#[derive(Clone, Debug)]
pub struct Request {
    pub bytes: usize,
    pub lifetime: Range<usize>,
    /// None for a buffer that cannot be spilled.
    pub storage: Option<StorageId>,
}

impl Request {
    pub fn meets(&self, lifetime: &Range<usize>) -> bool {
        self.lifetime.start < lifetime.end && lifetime.start < self.lifetime.end
    }
}

fn duration(requests: &[Request]) -> usize {
    requests.iter().map(|request| request.lifetime.end).max().unwrap_or(0)
}

/// For each time, the stretches that are taken. Those that touch are joined.
pub struct Occupancy(Vec<Vec<Range<usize>>>);

impl Occupancy {
    pub fn new(duration: usize) -> Self {
        Self(vec![Vec::new(); duration])
    }

    pub fn take(&mut self, request: &Request, address: usize) {
        let bytes = address..address + request.bytes;
        for taken in &mut self.0[request.lifetime.clone()] {
            let touching = taken.extract_if(.., |other| other.end == bytes.start || other.start == bytes.end);
            let joined = touching.fold(bytes.clone(), |joined, other| {
                joined.start.min(other.start)..joined.end.max(other.end)
            });
            taken.push(joined);
        }
    }

    /// The stretches below `limit` that are free during all of `lifetime`, lowest first.
    pub fn gaps(&self, lifetime: Range<usize>, limit: usize) -> impl Iterator<Item = Range<usize>> + use<> {
        let mut taken = self.0[lifetime].concat();
        taken.sort_unstable_by_key(|bytes| bytes.start);
        let gap = |free: &mut usize, bytes: Range<usize>| {
            let gap = *free..bytes.start;
            *free = bytes.end.max(*free);
            Some(gap)
        };
        taken.into_iter().chain(std::iter::once(limit..limit)).scan(0, gap).filter(|gap| !gap.is_empty())
    }
}

/// An address for each request that fits below `limit`. Each goes as low as it can, in the order of `key`.
fn first_fit(requests: &[Request], limit: usize, key: fn(&Request) -> usize) -> Vec<Option<usize>> {
    let mut order: Vec<usize> = (0..requests.len()).filter(|&index| requests[index].bytes > 0).collect();
    order.sort_by_key(|&index| Reverse(key(&requests[index])));
    let (mut addresses, mut occupancy) = (vec![Some(0); requests.len()], Occupancy::new(duration(requests)));
    for index in order {
        let request = &requests[index];
        let gap = occupancy.gaps(request.lifetime.clone(), limit).find(|gap| gap.len() >= request.bytes);
        addresses[index] = gap.map(|gap| gap.start).inspect(|&address| occupancy.take(request, address));
    }
    addresses
}

/// The tightest of a few packings.
pub fn pack(requests: &[Request], limit: usize) -> Vec<Option<usize>> {
    let keys: [fn(&Request) -> usize; 3] = [
        |request| request.bytes,
        |request| request.bytes * request.lifetime.len(),
        |request| request.lifetime.len() << 32 | request.bytes,
    ];
    let waste = |addresses: &Vec<Option<usize>>| {
        let add =
            |(left_out, end): (usize, usize), (request, address): (&Request, &Option<usize>)| match address {
                Some(address) => (left_out, end.max(address + request.bytes)),
                None => (left_out + request.bytes, end),
            };
        requests.iter().zip(addresses).fold((0, 0), add)
    };
    keys.map(|key| first_fit(requests, limit, key)).into_iter().min_by_key(waste).unwrap_or_default()
}

/// Parts the requests that would fit below `limit` if packed perfectly, smallest first, from the others.
pub fn admit(mut requests: Vec<Request>, limit: usize) -> (Vec<Request>, Vec<Request>) {
    let mut loads = vec![0; duration(&requests)];
    requests.sort_by_key(|request| request.bytes);
    requests.into_iter().partition(|request| {
        let loads = &mut loads[request.lifetime.clone()];
        let fits = loads.iter().all(|load| load + request.bytes <= limit);
        loads.iter_mut().filter(|_| fits).for_each(|load| *load += request.bytes);
        fits
    })
}
