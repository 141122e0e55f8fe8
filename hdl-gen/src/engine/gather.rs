//! The requantisers, and the way round them for raw sums.

use pecring_spec::requant::Combine;
use pecring_sv::*;

use super::records::{channel_row_bits, side_bytes, step};
use crate::Types;
use crate::cells::low;
use crate::requantiser::{TableWrite, requantisers};

pub fn gather(t: &Types) -> Module {
    let mut m = Module::new(
        "gather",
        "Requantises each step and gathers a block's bytes into one result. Raw sums go round the \
         requantisers once those are empty, so results stay in order.",
    );
    let (width, steps) = (t.n.step_lanes * 8, m.local("BlockSteps", t.block_steps()));
    let input = m.stream_in("step", step(t));
    let channels = m.input("channels", channel_row_bits(t));
    let table = TableWrite::input(&mut m, t);
    let valid = m.output("gathered_valid", 1);
    let gathered = m.output("gathered", side_bytes(t) * 8);

    let raw = input.data.raw;
    let [accepts, arrives, ends] = ["accepts", "arrives", "ends_block"].map(|name| m.signal(name, 1));
    let bytes = m.signal("bytes", width);
    m.instance(&requantisers(t), "u_requantisers")
        .ports(&[("in_valid", input.valid & !raw), ("in_ready", accepts), ("channels", channels)])
        .ports(&[("sums", input.data.sums), ("operands", input.data.operands)])
        .port("finish", input.data.finish)
        .ports(&[("tag_i", input.data.last), ("out_valid", arrives), ("bytes", bytes), ("tag_o", ends)])
        .alike(table)
        .done();

    let index = m.reg("index", steps.index_bits(), 0);
    m.assign(index.d, arrives.mux(ends.mux(0, index.q + 1), index.q));
    let block = m.signal("block_q", steps * width);
    m.clocked(|b| {
        b.each("i", steps, |b, i| {
            b.when(arrives & index.q.eq(i), |b| b.set(block.part(i, width), bytes));
        });
    });
    let complete = m.flop("complete", arrives & ends, 0);

    let bits = m.local("InsideBits", bits_for(Combine::Square.latency() + 1));
    let inside = m.reg("blocks_inside", bits, 0);
    let enters = input.fire() & !raw & input.data.last;
    m.assign(inside.d, inside.q + enters.resize(bits) - complete.resize(bits));
    let empty = m.flop("empty", !inside.q.any() & !(input.valid & !raw), 1);
    m.assign(input.ready, raw.mux(empty, accepts));
    m.assign(valid, complete | (input.fire() & raw));
    m.assign(
        gathered,
        complete.mux(low(block.bits(0, t.n.lanes * 8), gathered.dim()), low(input.data.sums, gathered.dim())),
    );
    m.unused_rest("lanes", block);
    m
}
