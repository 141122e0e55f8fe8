//! Brings the second operand of a matrix product into a core's weight buffer.

use pecring_model::Axis::{Channels, Height, Width};
use pecring_spec::isa::{MatrixFormat, Space, Transfer};

use super::weights::MOVER;
use super::{Code, MatrixPlace, Place, Route, Task};
use crate::kernel::Matrix;
use crate::view::{Bounds, Span, Tile, tiles};

impl Code {
    /// Has a core's mover append the weights of a task, a block at a time.
    pub(super) fn move_matrix(&mut self, core: usize, task: &Task, matrix: &Matrix, place: &MatrixPlace) {
        let (depths, half) = (task.pass.taps[Channels], place.staging.len() / 2);
        for outputs in task.tile[Channels].chunks(self.config.lanes as usize) {
            let [rows, bytes] = if matrix.transposed { [outputs, depths] } else { [depths, outputs] };
            let block = [Span::new(0, 1), rows, bytes];
            if place.home.is_on_chip() {
                self.move_piece(core, matrix, &place.home, block, block);
                continue;
            }
            let row_bytes = bytes.count.min(half);
            for piece in tiles(block, [1, half / row_bytes, row_bytes]) {
                let address = place.staging.start + self.buffers[core].next_half() * half;
                let (data_type, owner) = (matrix.view.data_type, self.owners.fresh());
                let staged = Place::dense(data_type, Bounds::of(&piece), Space::Local, address, owner);
                self.fill(Route::Loader(1 << core), &place.home, &staged);
                self.move_piece(core, matrix, &staged, piece, block);
            }
        }
    }

    fn move_piece(&mut self, core: usize, matrix: &Matrix, from: &Place, piece: Tile, block: Tile) {
        let step = self.config.matrix_step(matrix.transposed);
        let [row, byte] = [Width, Channels].map(|axis| (piece[axis].start - block[axis].start) as u32);
        let end = |tile: Tile| [Height, Width, Channels].map(|axis| Bounds::of(&tile).end(axis));
        let transfer = Transfer {
            rows: piece[Width].count as u32,
            row_bytes: piece[Channels].count as u32,
            source: from.at(Bounds::of(&piece).start) as u32,
            source_step: if piece[Width].count > 1 { from.strides[Width] as u32 } else { 0 },
            dest: row * step + byte,
            dest_step: step,
            matrix: MatrixFormat {
                present: true,
                transposed: matrix.transposed,
                completes: end(piece) == end(block),
                zero: matrix.zero,
            },
            ..Route::Core { from: core, to: core }.transfer(from.space, Space::Weights)
        };
        self.push_transfer(transfer, MOVER);
    }
}
