//! A loader.

use pecring_sv::*;

use super::{Burst, burst, burst_bits, burst_room};
use crate::Types;
use crate::cells::queue;
use crate::control::{TURN_BITS, has_come};
use crate::fabric::{Cut, Errand, cut_rows, errand};

pub fn loader(t: &Types) -> Module {
    let mut m = Module::new(
        "loader",
        "Cuts transfers from external memory into bursts. It goes on to the next transfer without waiting for the data.",
    );
    let push = m.input("errand_push", 1);
    let errand = m.input("errand", errand(t));
    let room = m.output("errand_room", 1);
    let retired = m.input("retired", TURN_BITS);
    let out = m.stream_out("burst", burst(t));

    let errands = queue(&mut m, "queued", push, errand);
    let Errand { turn, from, to, cores, .. } = *errands.out.data;
    m.comment("One transfer may be on its way.");
    m.assign(room, errands.spare.gt(1));
    let start = errands.out.valid & has_come(turn, retired);
    let cut = cut_rows(&mut m, start, errands.out.data, [32, t.address_bits(), burst_bits(t)]);
    m.assign(cut.most, burst_room(t, cut.source));
    m.assign(errands.out.ready, cut.take & cut.last);

    let valid = m.reg("valid", 1, 0);
    m.assign(cut.take, cut.valid & !valid.q);
    m.assign(valid.d, cut.take | (valid.q & !out.ready));
    let Cut { source, dest, bytes, last, .. } = cut;
    let next = m.pack("next", burst(t), Burst { from, to, cores, source, dest, bytes, last });
    let held = m.capture("burst", cut.take, next);
    m.assign(out.valid, valid.q);
    m.assign(out.data, held);
    m.unused_rest("fields", errands.out.data);
    m
}
