//! Turns a task and the places of its operands into a `Compute` and its `Layer`.

use std::sync::Arc;

use pecring_model::Axis::{self, Channels, Height, Width};
use pecring_spec::isa::{Compute, Layer, SUM_BYTES, Side, Space, TAP_BITS};

use super::place::wrapped;
use super::{Code, Computation, Owner, Place, Step, Task, Work, field_max};
use crate::view::{Bounds, Tile};

/// Partial sums on chip, for the outputs in `bounds`: row by row, with no gaps.
#[derive(Clone, Copy, Debug)]
pub struct Sums {
    pub space: Space,
    pub address: usize,
    /// Covers a tile's own positions only, so spaced rows or columns are adjacent here.
    pub tile: Tile,
    /// Copies that are added, each `term_step` bytes after the last. A `Compute` writes the first.
    pub terms: usize,
    pub term_step: usize,
}

impl Sums {
    pub fn new(space: Space, address: usize, tile: Tile) -> Self {
        Self { space, address, tile, terms: 1, term_step: 0 }
    }

    /// The address of the first sum of `tile`, and the steps to its next column and row.
    fn walk(&self, tile: &Tile) -> [u32; 3] {
        let pixel = self.tile[Channels].count * SUM_BYTES as usize;
        let strides = [self.tile[Width].count * pixel, pixel, SUM_BYTES as usize];
        let offset =
            |axis: Axis| (tile[axis].start - self.tile[axis].start) / self.tile[axis].step * strides[axis];
        let step = |axis: Axis| if tile[axis].count > 1 { tile[axis].step / self.tile[axis].step } else { 0 };
        [
            self.address + offset(Height) + offset(Width) + offset(Channels),
            step(Width) * strides[Width],
            step(Height) * strides[Height],
        ]
        .map(|value| value as u32)
    }
}

/// All on chip. A place in `Local` is in the computing core.
#[derive(Clone, Debug)]
pub struct Operands {
    /// Whatever lies outside its bounds is taken for padding.
    pub source: Place,
    pub side: Option<Place>,
    /// Sums of earlier passes, which are added.
    pub earlier: Option<Sums>,
    /// Where a task that does not finish leaves its sums.
    pub sums: Option<Sums>,
    /// Where a task that finishes stores its bytes.
    pub dest: Option<Place>,
}

/// The address of the first byte of `tile`, and the steps to its next column and row.
fn walk(place: &Place, tile: &Tile) -> [u32; 3] {
    let step = |axis: Axis| if tile[axis].count > 1 { tile[axis].step * place.strides[axis] } else { 0 };
    [place.at(Bounds::of(tile).start) as u32, step(Width) as u32, step(Height) as u32]
}

impl Code {
    /// Appends a task for one core, whose weights [`Code::load_weights`] has put in its buffer.
    pub fn compute(&mut self, core: usize, task: Task, operands: &Operands) {
        let (config, in_part) = (&self.config, self.in_part);
        let (kernel, tile, source) = (&task.kernel, &task.tile, &operands.source);
        let lanes = config.lanes as usize;
        let width = if kernel.is_on_rows() { 1 } else { tile[Channels].count };
        let blocks = width.div_ceil(lanes);
        let taps = kernel.walk(task.pass.taps.map(|span| span.count), config);
        let [pitch, pixel] = source.strides;

        // The image is cropped to what the tile reads, which keeps its fields small. A part moves down
        // the image, so there the rows stay whole.
        let reach = kernel.source_bounds(tile, &task.pass.taps);
        let mut image = reach.intersection(&source.bounds);
        if in_part {
            (image.start[Height], image.dims[Height]) = (0, kernel.source.dims[Height]);
        }
        let lane_offset = if kernel.spread > 1 { tile[Channels].start } else { 0 };
        let (y, x, row_bytes) = if image.is_empty() {
            (0, 0, 0)
        } else {
            let x = (reach.start[Width] - image.start[Width]) * pixel as isize + lane_offset as isize;
            (
                reach.start[Height] - image.start[Height],
                x,
                (image.dims[Width] - 1) * pixel + image.dims[Channels] * source.data_type.bytes(),
            )
        };
        let ring = source.walked_ring(config);

        // A step that is too wide for its field belongs to a loop that tiling has cut to one turn.
        let narrow = |step: usize, bits: u32| if step > field_max(bits) { 0 } else { step as u32 };
        let (stride, dilation) = (kernel.window.stride, kernel.window.dilation);
        let y_step = narrow(stride[Height] * tile[Height].step, TAP_BITS);
        let tap_y_step = narrow(dilation[Height], TAP_BITS);
        let tap_x_step = narrow(dilation[Width] * pixel, config.address_bits());
        // Repeated pixels have no edges, so only a window that moves keeps columns.
        let kept_columns = if tile[Width].step == 1 && pixel > 0 { taps.kept_columns as u32 } else { 0 };
        let layer = Layer {
            op: kernel.operator,
            operands: kernel.operands,
            zero: kernel.zero,
            weight_zero: kernel.weights.zero(),
            y_step,
            tap_y_step,
            x_step: narrow(stride[Width] * tile[Width].step * pixel, config.address_bits()),
            tap_x_step,
            block_x_step: match kernel.is_on_rows() {
                true => tile[Channels].count as u32,
                false => config.lanes * u32::from(!kernel.convolves()),
            },
            kept_columns,
            kept_taps: kept_columns * taps.tap_rows as u32,
            kept_x: kept_columns * tap_x_step,
            finish: kernel.finish,
        };

        let mut compute = Compute {
            core: core as u32,
            blocks: blocks as u32,
            last_lanes: (width - (blocks - 1) * lanes) as u32,
            rows: tile[Height].count as u32,
            columns: tile[Width].count as u32,
            tap_rows: taps.tap_rows as u32,
            tap_columns: taps.tap_columns as u32,
            run_bytes: taps.run_bytes as u32,
            run_rows: taps.run_rows as u32,
            index_rows: taps.index_rows as u32,
            source_shared: source.space == Space::Shared,
            y: y as i32,
            height: image.dims[Height].max(1) as u32,
            x: x as i32,
            row_bytes: row_bytes as u32,
            source: wrapped(
                source.at([reach.start[Height], image.start[Width], image.start[Channels]]),
                &ring,
            ) as u32,
            source_step: (y_step as usize * pitch % ring.len()) as u32,
            source_tap_step: (tap_y_step as usize * pitch % ring.len()) as u32,
            source_end: ring.end as u32,
            source_wrap: ring.len() as u32,
            weight_step: if blocks > 1 && !kernel.is_uniform() { taps.weight_rows as u32 } else { 0 },
            channel_step: !kernel.is_uniform(),
            raw: !task.finishes,
            follow_source: in_part && source.ring.is_some(),
            follow_rows: in_part,
            ..Compute::default()
        };
        self.address_side(&mut compute, &task, operands);
        let owner = self.address_results(&mut compute, &task, operands);
        self.buffers[core].address(&task, &mut compute, self.steps.len());
        if *self.layer != layer {
            self.layer = Arc::new(layer);
        }
        let work = Work::Compute(Box::new(Computation::new(compute, self.layer.clone(), task, pitch)));
        self.steps.push(Step { node: self.node, work, owner });
    }

    fn address_side(&self, compute: &mut Compute, task: &Task, operands: &Operands) {
        let (kernel, tile, in_part) = (&task.kernel, &task.tile, self.in_part);
        if let Some(sums) = operands.earlier {
            [compute.side_address, compute.side_x_step, compute.side_y_step] = sums.walk(tile);
            (compute.side, compute.side_shared) = (Side::Sums, sums.space == Space::Shared);
            (compute.side_terms, compute.side_term_step) = (sums.terms as u32, sums.term_step as u32);
        } else if let Some(((side, _), place)) = kernel.side.zip(operands.side.as_ref()) {
            [compute.side_address, compute.side_x_step, compute.side_y_step] =
                walk(place, &kernel.side_tile(tile));
            (compute.side, compute.side_shared) = (side, place.space == Space::Shared);
            compute.follow_side = in_part;
        }
    }

    /// Gives the owner of what the task writes.
    fn address_results(&mut self, compute: &mut Compute, task: &Task, operands: &Operands) -> Owner {
        let (tile, in_part) = (&task.tile, self.in_part);
        if task.finishes {
            let dest = operands.dest.as_ref().expect("a task that finishes has a destination");
            [compute.dest, compute.dest_x_step, compute.dest_y_step] = walk(dest, tile);
            (compute.dest_shared, compute.follow_dest) = (dest.space == Space::Shared, in_part);
            dest.owner
        } else {
            let sums = operands.sums.expect("a task that does not finish has room for its sums");
            [compute.dest, compute.dest_x_step, compute.dest_y_step] = sums.walk(tile);
            compute.dest_shared = sums.space == Space::Shared;
            self.owners.fresh()
        }
    }
}
