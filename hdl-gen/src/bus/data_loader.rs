//! The data loader.

use pecring_spec::isa::Carrier;
use pecring_sv::*;

use super::{Burst, burst, burst_bits, burst_room, no_format};
use crate::Types;
use crate::control::{has_come, queue_transfers, turn_bits};
use crate::fabric::{Cut, TransferOrder, cut_rows, transfer_order};

pub fn data_loader(t: &Types) -> Module {
    let mut m = Module::new(
        "data_loader",
        "Cuts transfers from external memory into bursts, one every other cycle. It goes on to the next \
         transfer without waiting for the data.",
    );
    let (push, given) = (m.input("transfer_push", 1), m.input("transfer_order", transfer_order(t)));
    let taken = m.output("transfer_taken", 1);
    let retired = m.input("retired", turn_bits(t));
    let out = m.stream_out("read", burst(t));

    let oldest = queue_transfers(&mut m, t, Carrier::DataLoader, push, given);
    let TransferOrder { turn, from, to, cores, .. } = *oldest.data;
    let start = m.wire("start", oldest.valid & has_come(turn, retired));
    let cut = cut_rows(&mut m, start, oldest.data, [t.n.axi_address_bits, t.n.address_bits, burst_bits(t)]);
    m.assign(cut.most, burst_room(t, cut.source));
    m.assign(oldest.ready, cut.take & cut.last);
    m.assign(taken, oldest.ready);

    let valid = m.reg("valid", 1, 0);
    m.assign(cut.take, cut.valid & !valid.q);
    m.assign(valid.d, cut.take | (valid.q & !out.ready));
    let Cut { source, dest, bytes, last, .. } = cut;
    let format = no_format(t);
    let next = m.pack("next", burst(t), Burst { from, to, cores, format, source, dest, bytes, last });
    let held = m.capture("burst", cut.take, next);
    m.assign(out.valid, valid.q);
    m.assign(out.data, held);
    m.unused_rest("fields", oldest.data);
    m
}
