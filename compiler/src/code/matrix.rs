//! Brings the second operand of a matrix product into a core's weight buffer.

use pecring_model::Axis::{Channels, Height, Width};
use pecring_spec::isa::{MatrixFormat, Space, Transfer};

use super::{Code, MOVER, MatrixPlace, Place, Route, Task, core_mask};
use crate::kernel::Matrix;
use crate::view::{Bounds, Span, Tile, tiles};

/// Some cores, and the task whose weights they all take.
pub(super) type Takers<'a> = (Vec<usize>, &'a Task);

/// A part of a matrix that one transfer moves, and the block of weights that it belongs to.
type Piece = [Tile; 2];

/// A task's weights, in pieces of at most `most_bytes`.
fn pieces(task: &Task, matrix: &Matrix, lanes: usize, most_bytes: usize) -> Vec<Piece> {
    let cut = |outputs| {
        let depths = task.pass.taps[Channels];
        let [rows, bytes] = if matrix.transposed { [outputs, depths] } else { [depths, outputs] };
        let (block, row_bytes) = ([Span::new(0, 1), rows, bytes], bytes.count.min(most_bytes));
        tiles(block, [1, rows.count.min(most_bytes / row_bytes), row_bytes]).map(move |piece| [piece, block])
    };
    task.tile[Channels].chunks(lanes).flat_map(cut).collect()
}

impl Code {
    /// Has the cores' movers append the weights of their tasks. Instructions are dispatched in order, so the
    /// cores take a piece each in turn, and pieces from off chip are sent for one turn ahead.
    pub(super) fn move_matrix(&mut self, takers: &[Takers], matrix: &Matrix, place: &MatrixPlace) {
        let (lanes, half) = (self.config.lanes as usize, place.staging.len() / 2);
        let most_bytes = if place.home.is_on_chip() { usize::MAX } else { half };
        let all: Vec<_> = takers.iter().map(|(_, task)| pieces(task, matrix, lanes, most_bytes)).collect();
        let mut ready: Vec<(&[usize], Place, Piece)> = Vec::new();
        for turn in 0..=all.iter().map(Vec::len).max().unwrap_or(0) {
            let address = place.staging.start + self.staging_turns % 2 * half;
            let wanted =
                takers.iter().zip(&all).filter_map(|((cores, _), all)| Some((&cores[..], *all.get(turn)?)));
            let next = wanted
                .map(|(cores, piece)| (cores, self.stage(cores, &place.home, &piece[0], address), piece));
            let next: Vec<_> = next.collect();
            self.staging_turns += usize::from(!next.is_empty());
            for (cores, from, piece) in std::mem::replace(&mut ready, next) {
                cores.iter().for_each(|&core| self.move_piece(core, matrix, &from, piece));
            }
        }
    }

    /// Where the cores' movers find a piece: at its home if that is on chip, and else at `address`.
    fn stage(&mut self, cores: &[usize], home: &Place, piece: &Tile, address: usize) -> Place {
        if home.is_on_chip() {
            return home.clone();
        }
        let staged =
            Place::dense(home.data_type, Bounds::of(piece), Space::Local, address, self.owners.fresh());
        self.fill(Route::Loader(core_mask(cores.iter().copied())), home, &staged);
        staged
    }

    fn move_piece(&mut self, core: usize, matrix: &Matrix, from: &Place, [piece, block]: Piece) {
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
