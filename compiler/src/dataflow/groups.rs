//! Gives the layers to the groups in turn, and each layer's result to the next.

use std::ops::Range;

use pecring_spec::isa::Space;

use super::carry::{Carrier, Source, packed};
use super::crew::{Crew, Dest};
use super::division::{Division, even_shares};
use super::interleave::interleave;
use super::shape::{Limits, Shape};
use super::{Flow, Scheme, relay, sums};
use crate::code::{Code, Place, Work, core_mask};
use crate::kernel::Kernel;
use crate::lower::{Home, LoweredLayer as Layer};
use crate::plan::{Choice, Memory, Method, Planner, Segment, lifetimes};
use crate::view::{Bounds, View};
use crate::{Dataflow, PlanOptions};

/// A result stays in the local memories if it takes at most this part of each. The rest is enough for the
/// layer's input to have stayed too, and for its tiles.
const KEPT_PART: usize = 4;

/// Segments for which memory stays taken after its last use, so that a group need not wait for the one before.
pub fn lag(options: &PlanOptions) -> usize {
    options.groups.0.len().saturating_sub(1).min(2)
}

/// The least that any layer has.
pub fn least_limits(planner: &Planner) -> Limits {
    let bytes = planner.config.local_bytes() as usize;
    Limits { local_bytes: bytes - 2 * (bytes / KEPT_PART), stages_results: true }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Group {
    pub index: usize,
    pub cores: Range<usize>,
}

/// The group of each layer. Layers without filters stay with the group before.
pub fn assign(planner: &Planner) -> Vec<Group> {
    let (all, sizes) = ([planner.config.cores], &planner.options.groups.0[..]);
    let sizes = if sizes.is_empty() { &all } else { sizes };
    let mut turns = 0_usize;
    let group = |layer: &Layer| {
        turns += usize::from(layer.kernels.iter().any(|kernel| !kernel.is_uniform()));
        let index = turns.saturating_sub(1) % sizes.len();
        let first = sizes[..index].iter().sum::<u32>() as usize;
        Group { index, cores: first..first + sizes[index] as usize }
    };
    planner.network.layers.iter().map(group).collect()
}

/// A result that is still in the cores that made it.
struct Kept {
    results: Vec<(usize, Place)>,
    /// What it takes of each local memory: the start or the end.
    bytes: Range<usize>,
}

/// Lists the segments that are one layer each.
pub struct Turns<'a> {
    planner: Planner<'a>,
    segments: &'a [Segment],
    memory: &'a Memory,
    groups: Vec<Group>,
    lifetimes: Vec<Range<usize>>,
    /// The segment that last wrote each storage.
    writers: Vec<Option<usize>>,
    kept: Option<Kept>,
    /// The group of each step.
    streams: Vec<usize>,
    pub handover_bytes: u64,
    /// Nodes whose result is too large to stay in the cores for the next layer.
    pub parked: Vec<usize>,
}

impl<'a> Turns<'a> {
    pub fn new(planner: &Planner<'a>, segments: &'a [Segment], memory: &'a Memory) -> Self {
        let network = planner.network;
        Self {
            planner: *planner,
            segments,
            memory,
            groups: assign(planner),
            lifetimes: lifetimes(
                network,
                segments.iter().map(|segment| &network.layers[segment.layers.clone()]),
            ),
            writers: vec![None; network.storages.len()],
            kept: None,
            streams: Vec::new(),
            handover_bytes: 0,
            parked: Vec::new(),
        }
    }

    fn layer(&self, segment: usize) -> &'a Layer {
        &self.planner.network.layers[self.segments[segment].layers.start]
    }

    fn group(&self, segment: usize) -> Group {
        self.groups[self.segments[segment].layers.start].clone()
    }

    fn scheme(&self, segment: usize) -> Option<Scheme> {
        match self.segments.get(segment)?.method {
            Method::Exchange(scheme) => Some(scheme),
            _ => None,
        }
    }

    /// The cores that made a view, if they are not those of `segment`.
    fn other_makers(&self, view: &View, segment: usize) -> Option<Range<usize>> {
        let makers = self.group(self.writers[view.storage.0]?);
        (makers != self.group(segment)).then_some(makers.cores)
    }

    /// Appends a segment's steps.
    pub fn emit(&mut self, code: &mut Code, segment: usize) -> Choice {
        let (layer, group) = (self.layer(segment), self.group(segment));
        code.node = layer.node;
        let (dataflow, transport) = match self.scheme(segment) {
            Some(scheme) => {
                layer.kernels.iter().for_each(|kernel| self.exchange(code, segment, kernel, scheme));
                (scheme.flow.dataflow(), scheme.transport)
            }
            None => {
                let (first, workspace) = (code.steps.len(), &self.memory.rooms[segment].workspace);
                let transport = self.planner.direct(code, layer, group.cores, self.memory, workspace);
                self.count_direct_reads(code, segment, first);
                (Dataflow::Direct, transport)
            }
        };
        layer.kernels.iter().for_each(|kernel| self.writers[kernel.dest.storage.0] = Some(segment));
        self.streams.resize(code.steps.len(), group.index);
        Choice { dataflow, transport, group: group.index, fused: None, drive: None }
    }

    /// A direct layer reads what another group made once, or once for each core that shares its channels.
    fn count_direct_reads(&mut self, code: &Code, segment: usize, first_step: usize) {
        let sharing = code.steps[first_step..].iter().filter_map(|step| match &step.work {
            Work::Compute(work) if work.task.tile[..2].iter().all(|span| span.start == 0) => {
                Some(work.compute.core as usize)
            }
            _ => None,
        });
        let sharing = core_mask(sharing).count_ones() as usize;
        for kernel in &self.layer(segment).kernels {
            let foreign = kernel.reads().filter(|view| self.other_makers(view, segment).is_some());
            let bytes: usize = foreign.map(|view| view.packed_bytes(view.dims)).sum();
            self.handover_bytes += (bytes * if kernel.convolves() { sharing } else { 1 }) as u64;
        }
    }

    /// Whether the next layer alone reads a segment's result, and could take it from the cores.
    fn feeds_next(&self, segment: usize, scheme: Scheme) -> bool {
        if !scheme.flow.owns_channels() || self.scheme(segment + 1).is_none() {
            return false;
        }
        let ([maker], [reader]) = (&self.layer(segment).kernels[..], &self.layer(segment + 1).kernels[..])
        else {
            return false;
        };
        let storage = maker.dest.storage;
        maker.dest == reader.source
            && self.planner.network[storage].home == Home::Free
            && self.lifetimes[storage.0] == (segment..segment + 2)
    }

    /// Takes room for a result at the end of the local memories that the input leaves free.
    fn keep(&mut self, code: &mut Code, segment: usize, room: &mut Range<usize>) -> Option<Vec<Place>> {
        let (layer, cores) = (self.layer(segment), self.group(segment).cores);
        let [rows, columns, channels] = layer.kernels[0].dest.dims;
        let shares = even_shares(channels, cores.len());
        let bytes = (rows * columns * shares[0].count).next_multiple_of(code.config.word_bytes() as usize);
        if bytes > code.config.local_bytes() as usize / KEPT_PART {
            self.parked.push(layer.node);
            return None;
        }
        let taken = if room.start == 0 { 0..bytes } else { room.end - bytes..room.end };
        *room = without(room, &taken);
        let mut places = Vec::new();
        for share in shares {
            let bounds = Bounds { start: [0, 0, share.start as isize], dims: [rows, columns, share.count] };
            places.push(packed(code, bounds, Space::Local, taken.start));
        }
        self.kept = Some(Kept { results: cores.zip(places.iter().cloned()).collect(), bytes: taken });
        Some(places)
    }

    fn exchange(&mut self, code: &mut Code, segment: usize, kernel: &Kernel, scheme: Scheme) {
        let Planner { network, config, options, .. } = self.planner;
        let cores = self.group(segment).cores;
        let mut room = 0..config.local_bytes() as usize;
        let source = match self.kept.take() {
            Some(Kept { results, bytes }) => {
                room = without(&room, &bytes);
                Source::Kept(results)
            }
            None => Source::Home(self.memory.place(&kernel.source, network, code)),
        };
        let kept = self.feeds_next(segment, scheme).then(|| self.keep(code, segment, &mut room)).flatten();
        let dest =
            kept.map_or_else(|| Dest::Home(self.memory.place(&kernel.dest, network, code)), Dest::Kept);

        let makers = self.other_makers(&kernel.source, segment);
        let division = Division::new(kernel, scheme, cores.len(), makers.as_ref().map(Range::len), options);
        let stages_results = matches!(&dest, Dest::Home(home) if !home.is_on_chip());
        let shape = Shape::choose(&division, Limits { local_bytes: room.len(), stages_results }, config);
        let shape = shape.expect("a scheme is chosen only if it fits the least limits");
        if let Some(table) = &kernel.table {
            code.load_table(table, core_mask(cores.clone()));
        }
        let start = self.memory.rooms[segment].workspace.start;
        let mailbox = start..start + scheme.mailbox_bytes(config);
        let carrier = Carrier {
            transport: scheme.transport,
            cores,
            source,
            makers,
            mailbox,
            posted: 0,
            handover_bytes: 0,
        };
        let mut crew = Crew::new(code, &division, shape, carrier, dest, room);
        match scheme.flow {
            Flow::SumExchange => sums::emit(&mut crew),
            _ => relay::emit(&mut crew),
        }
        self.handover_bytes += crew.finish();
    }

    /// Lets the groups run side by side.
    pub fn finish(&self, code: &mut Code) {
        if self.streams.iter().any(|&group| group > 0) {
            interleave(code, &self.streams);
        }
    }
}

/// What is left of `room` when one of its ends is taken.
fn without(room: &Range<usize>, taken: &Range<usize>) -> Range<usize> {
    if taken.start == room.start { taken.end..room.end } else { room.start..taken.start }
}
