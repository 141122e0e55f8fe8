//! The second way through the requantisers, for an element-wise operator that takes sums.

use pecring_spec::requant::{Channel, Combine, FUSED_STEPS, Finish};
use pecring_sv::*;

use super::records::{flags, output_bits, sum_bits};
use super::{Ports, requantisers};
use crate::Types;
use crate::cells::flop_queue;
use crate::types::Of;

structure! {
    /// What a fused step needs for its second way through the requantisers.
    FusedStep = fused_step(t) {
        operands: t.n.step_lanes * output_bits(t);
        tag: 1;
        closes: 1, "The instruction's last step.";
    }
}

pub fn fuser(t: &Types) -> Module {
    let mut m = Module::new(
        "fuser",
        "Sends a fused step through the requantisers twice: its sums become bytes, and those then meet the side \
         operands. Any other step goes through once. finish_i must hold from an instruction's first step until \
         its last is taken, which is only when that starts its second way.",
    );
    let io = Ports::declare(&mut m, t);
    m.port_group("The step is its instruction's last");
    let closes = m.input("closes", 1);
    let (lanes, fused) = (t.n.step_lanes, io.finish.fused.present);

    m.section("Between the two ways");
    let [accepts, starts, arrives] = ["accepts", "starts", "arrives"].map(|name| m.signal(name, 1));
    let (depth, latency) = (m.local("Steps", FUSED_STEPS), m.local("FirstWay", Combine::None.latency()));
    let step = m.pack("new_step", fused_step(t), FusedStep { operands: io.operands, tag: io.tag, closes });
    let steps = flop_queue(&mut m, "step", depth, starts, step);
    let returning = flags(&mut m, "returning", latency, starts).msb();
    let made = flop_queue(&mut m, "made", depth, returning, io.bytes);
    m.assign(io.out_valid, arrives & !returning);
    m.assert("finish_holds", steps.out.valid.implies(fused));

    m.section("Taking turns; the second way goes first");
    let (again, closing) = (made.out.valid, m.reg("closing", 1, 0));
    let may_enter = m.wire("may_enter", !again & !closing.q & steps.spare.any());
    m.assign(starts, io.valid & may_enter & accepts & fused);
    m.assign(made.out.ready, accepts);
    m.assign(steps.out.ready, made.out.fire());
    m.assign(io.ready, accepts & again.mux(steps.out.data.closes, may_enter & !(fused & closes)));
    m.assign(closing.d, closing.q.mux(!io.ready, starts & closes));
    m.cover("sums_wait_for_a_second_way", io.valid & again & !closing.q);

    m.section("What the requantisers get");
    let sums = m.signal("either_sums", io.sums.dim());
    m.generate("gen_lane", "i", lanes, |m, i| {
        let (sum, byte) = (m.wire("sum", io.sums.part(i, sum_bits(t))), output_bits(t));
        let low_byte = again.mux(made.out.data.part(i, byte), sum.bits(0, byte));
        m.assign(sums.part(i, sum_bits(t)), cat([sum.bits(byte, sum_bits(t) - byte), low_byte]));
    });
    let channels = m.signal("either_channels", io.channels.dim());
    m.comb(&[], |b| {
        b.set(channels, io.channels);
        let constants = io.finish.fused.channel.whole.unsigned();
        b.when(again, |b| b.set(channels.part(0, t.of::<Channel>().dim()), constants));
    });
    let is_first = m.wire("is_first_way", fused & !again);
    let finish = either_finish(&mut m, t, io.finish, is_first);
    m.instance(&requantisers(t), "u_requantisers")
        .ports(&[("in_valid", again | io.valid & may_enter), ("in_ready", accepts)])
        .ports(&[("sums", sums), ("channels", channels)])
        .port("operands", again.mux(steps.out.data.operands, io.operands))
        .port("finish", finish)
        .port("tag_i", again.mux(steps.out.data.tag, io.tag))
        .ports(&[("out_valid", arrives), ("bytes", io.bytes), ("tag_o", io.out_tag)])
        .alike(io.table)
        .done();
    m.unused("spare", made.spare);
    m
}

fn either_finish(m: &mut Module, t: &Types, finish: Of<Finish>, is_first: Expr) -> Of<Finish> {
    let (either, first) = (m.signal("either_finish", t.of::<Finish>()), finish.fused);
    m.comb(&[], |b| {
        b.set(either, finish);
        b.when(is_first, |b| {
            b.set(either.zero, first.zero);
            b.set(either.min, first.min);
            b.set(either.max, first.max);
            b.set(either.lookup, first.lookup);
            b.set(either.rounding, first.rounding);
            b.set(either.combine, t.variant(Combine::None));
        });
    });
    either
}
