//! From a matrix in memory to rows of weights.

use pecring_sv::*;

use crate::Types;
use crate::array::{lane_bits, row_bits, slots};
use crate::cells::{byte_mask, low, refit};
use crate::fabric::flit;

bundle! {
    /// A write to some bytes of the row that lies `row` past the tail of the weight buffer. Each PEC's lanes
    /// are adjacent. `completed` rows then join the buffer.
    pub MatrixWrite(t: &Types) ["matrix_"] {
        valid: 1;
        row: row_bits(t);
        mask: t.n.pecs * t.n.lanes;
        data: t.n.pecs * lane_bits(t);
        completed: row_bits(t) + 1;
    }
}

pub fn matrix_writer(t: &Types) -> Module {
    let mut m = Module::new(
        "matrix_writer",
        "Turns the mover's flits of a matrix into writes of weights, one a cycle with latency 1. A flit has \
         several lanes at one depth of the sum or, if the matrix is transposed, several depths of one lane. \
         Its address says which. A flit waits until its row is free.",
    );
    let input = m.stream_in("flit", flit(t));
    let free_rows = m.input("free_rows", row_bits(t) + 1);
    let out = MatrixWrite::output(&mut m, t);
    let (flit, format, pecs, lanes) = (input.data, input.data.matrix, t.n.pecs, t.n.lanes);
    let lane_index_bits = m.local("LaneIndexBits", t.matrix_step(false).ilog2());
    let depth_bits = m.local("DepthBits", t.matrix_step(true).ilog2());
    let (unit, kept) = (t.transposed_bytes(), t.matrix_step(false));

    m.section("Taking a flit");
    let (address, is_transposed) = (flit.address, format.transposed);
    let depth = is_transposed.mux(low(address, depth_bits), address.bits(lane_index_bits, depth_bits));
    let lane = is_transposed.mux(address.bits(depth_bits, lane_index_bits), low(address, lane_index_bits));
    let depth = m.wire("depth", depth);
    m.comment("It may lag, as rows are taken only between transfers.");
    let free_depth = m.delay("free_depth", free_rows.resize(depth_bits + 1) * pecs);
    m.assign(input.ready, depth.resize(depth_bits + 1).lt(free_depth));
    let stored = m.wire("stored", refit(flit.data, address, kept));
    let centred = m.signal("centred", stored.dim());
    m.generate("gen_byte", "i", kept, |m, i| {
        let byte = stored.part(i, 8);
        m.assign(centred.part(i, 8), if t.uint8_weights { byte - format.zero.unsigned() } else { byte });
    });
    let valid = m.flop("valid_held", input.fire(), 0);
    let held = stage!(m, "held", input.valid;
        depth, lane, bytes = flit.bytes, is_transposed, centred,
        completes = flit.last & format.completes,
    );

    m.section("Its place");
    let row = m.wire("row", held.depth / pecs);
    let first = m.wire("first", held.depth - row * pecs);
    let depths = m.wire("depths", byte_mask(first, held.is_transposed.mux(held.bytes, 1), pecs));
    let used = m.wire("lanes", byte_mask(held.lane, held.is_transposed.mux(1, held.bytes), lanes));
    m.comment(
        "A row's first write fills all of it, so that no multiplier reads a byte that was never written.",
    );
    let opens_row = m.wire("opens_row", !first.any() & !held.lane.any());
    m.assign(out.valid, valid);
    m.assign(out.row, valid.mux(low(row, row_bits(t)), 0));
    m.assign(out.completed, (valid & held.completes).mux(low(row, row_bits(t) + 1) + 1, 0));
    m.cover("waits_for_a_free_row", input.valid & !input.ready);
    m.cover("writes_a_transposed_matrix", valid & held.is_transposed);

    m.section("Its bytes");
    m.comment("One of these two is zero: a byte for each lane, or one for each depth of the row.");
    let (by_lane, by_depth) = (m.signal("by_lane", lane_bits(t)), m.signal("by_depth", pecs * 8));
    m.generate("gen_lane", "i", lanes, |m, i| {
        m.assign(by_lane.part(i, 8), (used.bit(i) & !held.is_transposed).mux(held.centred.part(i, 8), 0));
    });
    let adjacent = m.wire("adjacent", refit(held.centred, held.depth, unit).repeat(pecs.value() / unit));
    m.generate("gen_depth", "i", pecs, |m, i| {
        m.assign(by_depth.part(i, 8), (depths.bit(i) & held.is_transposed).mux(adjacent.part(i, 8), 0));
    });
    let [chosen, by_pec] = deal(&mut m, t, row, [depths, by_depth]);
    m.generate("gen_pec", "i", pecs, |m, i| {
        m.assign(out.mask.part(i, lanes), opens_row.mux(ones(lanes), chosen.bit(i).mux(used, 0)));
        m.assign(out.data.part(i, lane_bits(t)), by_lane | by_pec.part(i, 8).repeat(lanes));
    });
    m.unused_rest("fields", (flit, row));
    m
}

/// Moves a bit and a byte for each depth of a row to the PEC that the scan deals that depth to; see
/// `Config::pec_of`.
fn deal(m: &mut Module, t: &Types, row: Expr, [bits, bytes]: [Expr; 2]) -> [Expr; 2] {
    if !t.rotates_beats() {
        return [bits, bytes];
    }
    let pecs = t.n.pecs;
    m.comment(
        "The scan's deal moves on by one PEC with each beat, and by one more after each round of them.",
    );
    let beat = m.wire("beat", row / slots(t));
    let moves = m.wire("moves", beat + beat / pecs);
    let rotation = m.wire("rotation", (moves - moves / pecs * pecs).resize(pecs.index_bits()));
    [
        m.wire("chosen", (bits.repeat(2) >> rotation).resize(pecs)),
        m.wire("by_pec", (bytes.repeat(2) >> cat([rotation, zeros(3)])).resize(pecs * 8)),
    ]
}
