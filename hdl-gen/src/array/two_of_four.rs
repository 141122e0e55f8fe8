//! What a PEC adds for 2:4 weights, which spends two cycles on a group of four activations.
//!
//! In each, a lane's index picks one of three adjacent activations. The weight RAM has no bits to spare for
//! indices, and the window queue is idle during a convolution. So a task at the start of each block copies the
//! block's indices from the one to the other.

use pecring_spec::isa::{INDEX_BITS, INDICES_PER_BYTE, SPARSE_GROUP, SPARSE_KEPT};
use pecring_sv::*;

use super::pec::Pace;
use super::records::*;
use crate::Types;
use crate::cells::low;

/// The activations beside the operand that an index can pick.
pub const LATER_VALUES: u32 = SPARSE_GROUP - SPARSE_KEPT;

bundle! {
    /// Stage D: the activations that follow the operand, and which index of each lane's tap byte picks one.
    /// With no bit of `field` set, every lane takes the operand.
    pub(super) Choice(t: &Types) ["choice_"] { values: activation_bits(t) * LATER_VALUES; field: INDICES_PER_BYTE; }
}

impl Choice {
    /// A lane's activation.
    pub fn pick(self, m: &mut Module, operand: Expr, indices: Expr) -> Expr {
        let field = |at: u32| indices.part(at, INDEX_BITS) & self.field.bit(at).repeat(INDEX_BITS);
        let index = m.wire("index", any_of((0..INDICES_PER_BYTE).map(field)));
        let [second, third] = [0, 1].map(|at| self.values.part(at, operand.dim()));
        m.wire("chosen", index.bit(1).mux(third, index.bit(0).mux(second, operand)))
    }
}

/// The weight row of an idle multiplier in this cycle of a task, and whether that is a row of indices.
pub fn idle_row(m: &mut Module, t: &Types, work: Rec<Task>, cycle: Expr) -> [Expr; 2] {
    let bits = cycle.width().max(tap_bits(t).value());
    let reads = m.wire("reads_indices", work.loads_indices & low(cycle, bits).lt(low(work.taps, bits)));
    [reads.mux(work.row + !low(cycle, row_bits(t)), work.row), reads]
}

/// What a PEC knows of an operand in stage B.
pub struct Picked {
    pub live: Expr,
    pub zero: Expr,
    /// Its weight row, and the first of its block.
    pub rows: [Expr; 2],
    pub later_values: Expr,
}

/// Drives `indices`, but for their data. `reads` and `cycle` are those of stage A.
pub fn follow(
    m: &mut Module,
    t: &Types,
    Pace { run, step, advance }: Pace,
    (work, reads, cycle): (Rec<Task>, Expr, Expr),
    Picked { live, zero, rows: [row, first_row], later_values }: Picked,
    indices: Indices,
) -> Choice {
    let (bits, field_bits) = (index_row_bits(t), INDICES_PER_BYTE.ilog2());
    let b =
        stage!(m, "b", step; grouped = work.grouped, write_valid = run & reads, index_row = low(cycle, bits));
    let place = m.wire("place_in_block", low(row, bits + field_bits) - low(first_row, bits + field_bits));
    let chooses = m.wire("chooses", live & b.grouped);
    let later = m.signal("later", activation_bits(t) * LATER_VALUES);
    m.generate("gen_later", "j", LATER_VALUES, |m, j| {
        let [value, zero] =
            [later_values.part(j, 8), zero].map(|byte| byte.signed().resize(activation_bits(t)));
        m.assign(later.part(j, activation_bits(t)), (value - zero).unsigned());
    });
    let field = chooses.mux(lit(INDICES_PER_BYTE, 1) << low(place, field_bits), 0);
    let index_row = chooses.mux(place.bits(field_bits, bits), b.index_row);
    let c = stage!(m, "c", step; write_valid = b.write_valid, index_row, field);
    let later = stage!(m, "c", step & chooses; later).later;
    let d = stage!(m, "d", step; index_row = c.index_row, field = c.field);
    let later = stage!(m, "d", step & c.field.any(); later).later;
    let writes = stage!(m, "d", advance; write_valid = c.write_valid & step).write_valid;
    let e = stage!(m, "e", advance; write_valid = writes, index_row = d.index_row);
    m.assign(indices.read_row, c.index_row);
    m.assign(indices.write, e.write_valid);
    m.assign(indices.write_row, e.index_row);
    m.cover("picks_from_a_group", chooses);
    Choice { values: later, field: d.field }
}
