//! The requantisers, and the ways round them for raw sums and 16-bit values.

use pecring_spec::requant::Combine;
use pecring_spec::wide::{WIDE_BITS, WideOp};
use pecring_sv::*;

use super::records::{channel_row_bits, side_bytes, step};
use crate::Types;
use crate::cells::low;
use crate::requantiser::{TableWrite, fuser, requantisers};
use crate::wide::{result_values, wide_unit};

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
    let is_wide =
        t.has_int16().then(|| m.wire("is_wide", !raw & input.data.finish.wide.ne(t.variant(WideOp::None))));
    let narrow = is_wide.map_or(!raw, |is_wide| m.wire("narrow", !raw & !is_wide));
    let [accepts, arrives, ends] = ["accepts", "arrives", "ends_block"].map(|name| m.signal(name, 1));
    let bytes = m.signal("bytes", width);
    let (unit, name) =
        if t.fused_elementwise { (fuser(t), "u_fuser") } else { (requantisers(t), "u_requantisers") };
    m.instance(&unit, name)
        .ports(t.fused_elementwise.then_some(("closes", input.data.closes)).as_slice())
        .ports(&[("in_valid", input.valid & narrow), ("in_ready", accepts), ("channels", channels)])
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
    let enters = input.fire() & narrow & input.data.last;
    m.assign(inside.d, inside.q + enters.resize(bits) - complete.resize(bits));
    let empty = m.flop("empty", !inside.q.any() & !(input.valid & narrow), 1);
    let (mut accepts, mut given) = (accepts, complete | (input.fire() & raw));
    let mut others = low(input.data.sums, gathered.dim());
    if let Some(is_wide) = is_wide {
        m.section("16-bit values wait for the requantisers too");
        let [ready, complete] = ["wide_ready", "wide_complete"].map(|name| m.signal(name, 1));
        let values = m.signal("wide_values", result_values(t) * WIDE_BITS);
        m.instance(&wide_unit(t), "u_wide_unit")
            .ports(&[
                ("in_valid", input.valid & is_wide & empty),
                ("in_ready", ready),
                ("channels", channels),
            ])
            .ports(&[("sums", input.data.sums), ("operands", input.data.operands)])
            .port("finish", input.data.finish)
            .ports(&[("last", input.data.last), ("closes", input.data.closes)])
            .ports(&[("out_valid", complete), ("values", values)])
            .done();
        (accepts, given) = (is_wide.mux(ready, accepts), given | complete);
        others = complete.mux(low(values, gathered.dim()), others);
    }
    m.assign(input.ready, raw.mux(empty, accepts));
    m.assign(valid, given);
    m.assign(gathered, complete.mux(low(block.bits(0, t.n.lanes * 8), gathered.dim()), others));
    m.unused_rest("lanes", (block, input.data));
    m
}
