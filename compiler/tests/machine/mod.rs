//! A machine that runs an image one instruction at a time and panics if it breaks a rule of
//! `docs/instructions.md`. It needs no simulator build, so tests can try hundreds of configurations.

mod controller;
mod engine;
mod memory;
mod rows;
mod unpack;
mod wide;

use std::iter::repeat_n;

use pecring_compiler::Program;
use pecring_spec::Config;
use pecring_spec::isa::{Body, Carrier, Layer, Space, Transfer, WINDOW};

use memory::Memory;

struct Machine<'a> {
    config: &'a Config,
    program: &'a Program,
    /// The golden model's value of each tensor.
    tensors: &'a [Vec<i8>],
    memory: Memory,
    /// Each core's weight and channel rows.
    queues: Vec<[Vec<u8>; 2]>,
    layer: Option<Layer>,
    /// The latest instruction, and what earlier ones have left after it.
    collected: Vec<u8>,
    /// Each core's rows of a matrix that have not yet joined its weights.
    unfinished: Vec<Vec<u8>>,
}

impl Machine<'_> {
    /// Places the bytes of a matrix, and gives the padded rows that they complete.
    fn matrix_rows(&mut self, transfer: &Transfer, bytes: &[u8]) -> Vec<u8> {
        let (config, format) = (self.config, transfer.matrix);
        assert!(config.matrix_products && (config.uint8_weights || format.zero == 0));
        assert_eq!((transfer.carrier, transfer.to), (Carrier::Core, Space::Weights));
        assert_eq!(transfer.dest_step, config.matrix_step(format.transposed));
        let [step, pitch, pecs, lanes, scan] = [
            transfer.dest_step,
            config.weight_row_bytes(),
            config.pecs_per_chain,
            config.lanes,
            config.scan_bytes(),
        ]
        .map(|size| size as usize);
        let rows = &mut self.unfinished[transfer.core as usize];
        for (row, bytes) in bytes.chunks(transfer.row_bytes as usize).enumerate() {
            for (address, byte) in (transfer.dest as usize + row * step..).zip(bytes) {
                let (outer, inner) = (address / step, address % step);
                let (depth, lane) = if format.transposed { (inner, outer) } else { (outer, inner) };
                assert!(lane < lanes);
                if lane == 0 && depth % pecs == 0 {
                    assert_eq!(rows.len(), depth / pecs * pitch, "rows are opened in order");
                    rows.extend(repeat_n(0xa5, pitch));
                }
                let at = depth / pecs * pitch + config.pec_of(depth / scan, depth) * lanes + lane;
                rows[at] = byte.wrapping_sub(format.zero as u8);
            }
        }
        if format.completes { std::mem::take(rows) } else { Vec::new() }
    }

    fn transfer(&mut self, transfer: &Transfer) {
        let Transfer { carrier, from, to, .. } = *transfer;
        let external =
            |space| matches!(space, Space::Program | Space::Input | Space::Output | Space::Scratch);
        let writable = matches!(to, Space::Local | Space::Shared | Space::Output | Space::Scratch);
        let legal = match carrier {
            Carrier::WeightLoader => from == Space::Program && matches!(to, Space::Weights | Space::Channels),
            Carrier::DataLoader => {
                external(from) && matches!(to, Space::Local | Space::Shared | Space::Table)
            }
            Carrier::Controller => from == Space::Shared && writable,
            Carrier::Core => {
                matches!(from, Space::Local | Space::Shared) && (writable || to == Space::Weights)
            }
        };
        assert!(legal && transfer.rows > 0 && transfer.row_bytes > 0, "{transfer:?}");
        let cores = match (carrier, to) {
            _ if to == Space::Shared || external(to) => 1,
            (Carrier::Core, Space::Local) => 1 << transfer.to_core,
            (Carrier::Core, _) => 1 << transfer.core,
            _ => transfer.cores,
        };
        let offsets =
            |step: u32| (0..transfer.rows).flat_map(move |row| row * step..row * step + transfer.row_bytes);
        let source = self.memory.bank(from, transfer.core);
        let bytes: Vec<u8> = offsets(transfer.source_step)
            .map(|offset| self.memory.read(source, transfer.source + offset))
            .collect();
        let is_packed = carrier == Carrier::WeightLoader;
        let bytes = if is_packed { unpack::unpacked(bytes, transfer, self.config) } else { bytes };
        let bytes = if transfer.matrix.present { self.matrix_rows(transfer, &bytes) } else { bytes };
        for core in (0..self.config.cores).filter(|core| cores >> core & 1 == 1) {
            if let Some(index) = [Space::Weights, Space::Channels].iter().position(|&queue| queue == to) {
                let (queue, row) = (&mut self.queues[core as usize][index], self.config.row_bytes(to));
                queue.extend(&bytes);
                assert_eq!(bytes.len() % row as usize, 0);
                assert!(
                    queue.len() as u32 <= row * [self.config.weight_rows, self.config.channel_rows][index],
                    "{to:?} overflows"
                );
                continue;
            }
            let dest = self.memory.bank(to, core);
            offsets(transfer.dest_step)
                .zip(&bytes)
                .for_each(|(offset, &byte)| self.memory.write(dest, transfer.dest + offset, byte));
        }
    }

    /// Runs a `Compute` or a `Transfer`, and compares it and its results with what the compiler says.
    fn execute(&mut self, body: Body, overlap: u32) {
        let (index, tracked) = (self.memory.now, &self.program.tracked[self.memory.now]);
        assert_eq!(body, tracked.body, "instruction {index}");
        self.memory.now += 1;
        self.memory.retired = index.saturating_sub(overlap.min(WINDOW - 1) as usize);
        let results = match &body {
            Body::Compute(compute) => self.compute(compute),
            Body::Transfer(transfer) => return self.transfer(transfer),
            _ => panic!("{body:?} is not tracked"),
        };
        let Some(map) = tracked.results else { return };
        assert_eq!(map.count(), results.len());
        for (number, result) in results.iter().enumerate() {
            let expected = &self.tensors[map.tensor.0][map.values(number)];
            assert_eq!(result, expected, "layer {}, result {number} of {body:?}", tracked.layer);
        }
    }
}

fn junk(bytes: u32) -> impl Iterator<Item = u8> {
    (0..bytes).map(|index| (index * 37 + 11) as u8)
}

/// The scratch buffer before a stream's first job.
pub fn fresh_scratch(program: &Program) -> Vec<u8> {
    let mut scratch: Vec<_> = junk(program.description.scratch_bytes).collect();
    program.description.state.iter().for_each(|state| state.reset(&mut scratch));
    scratch
}

/// Runs a program on the inputs among `tensors`, and gives its outputs.
pub fn run(program: &Program, tensors: &[Vec<i8>]) -> Vec<Vec<i8>> {
    run_on(program, tensors, &mut fresh_scratch(program))
}

/// Likewise, on a scratch buffer from its moved base.
pub fn run_on(program: &Program, tensors: &[Vec<i8>], scratch: &mut [u8]) -> Vec<Vec<i8>> {
    let (description, config) = (&program.description, &program.description.config);
    let mut input: Vec<u8> = junk(description.input_bytes).collect();
    for (port, id) in description.inputs.iter().zip(&program.graph.inputs) {
        input[port.offset as usize..]
            .iter_mut()
            .zip(&tensors[id.0])
            .for_each(|(byte, &value)| *byte = value as u8);
    }
    let mut memory = Memory::default();
    memory.add(Space::Program, 0, program.image.iter().copied());
    memory.add(Space::Input, 0, input.into_iter());
    memory.add(Space::Output, 0, junk(description.output_bytes));
    memory.add(Space::Scratch, 0, scratch.iter().copied());
    memory.add(Space::Shared, 0, junk(config.shared_bytes()));
    for core in 0..config.cores {
        memory.add(Space::Local, core, junk(config.local_bytes()));
        memory.add(Space::Table, core, junk(256));
    }
    let queues = repeat_n(Default::default(), config.cores as usize).collect();
    let unfinished = vec![Vec::new(); config.cores as usize];
    let mut machine =
        Machine { config, program, tensors, memory, queues, unfinished, layer: None, collected: Vec::new() };
    machine.run_code();
    assert_eq!(machine.memory.now, program.tracked.len());

    for (space, core) in
        (0..config.cores).map(|core| (Space::Local, core)).chain([(Space::Shared, 0), (Space::Scratch, 0)])
    {
        let buffers: Vec<_> =
            program.buffers.iter().filter(|buffer| (buffer.space, buffer.core) == (space, core)).collect();
        let counted = |address: &u32| buffers.iter().any(|buffer| buffer.bytes.contains(address));
        assert!(
            machine.memory.written(space, core).iter().all(counted),
            "{space:?} is written outside the buffers"
        );
    }
    scratch.copy_from_slice(&machine.memory.contents(Space::Scratch, 0));
    let output = machine.memory.contents(Space::Output, 0);
    let values = |offset: u32, bytes: u32| {
        output[offset as usize..][..bytes as usize].iter().map(|&byte| byte as i8).collect()
    };
    description.outputs.iter().map(|port| values(port.offset, port.bytes)).collect()
}
