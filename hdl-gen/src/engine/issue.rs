//! The engine's instruction queue and layer table.

use pecring_spec::isa::{Compute, LAYER_SLOTS, Layer};
use pecring_spec::trace::Activity;
use pecring_sv::*;

use super::records::{Orders, Rows, rows, stock};
use crate::Types;
use crate::cells::{RamWrite, queue, storage};
use crate::control::has_come;

pub fn issue(t: &Types) -> Module {
    let mut m = Module::new(
        "issue",
        "Queues the controller's messages, looks up the layer that each names, and starts it once its turn \
         has come and its weights are there. The instruction and its layer are stable from the cycle \
         before op_valid_o.",
    );
    let Orders { message_push: push, message, set_layer, new_layer, retired } = Orders::input(&mut m, t);
    let room = m.output("message_room", 1);
    m.port_group("Rows in the buffers, and those that an instruction takes out of stock as its walk ends");
    let stock = m.input("stock", stock(t));
    let claim = m.output("claim", rows(t));
    m.port_group("The running instruction");
    let running = m.stream_out("op", t.of::<Compute>());
    let layer = m.output("layer", t.of::<Layer>());
    m.port_group("Why none runs");
    let waiting = m.output("waiting", t.choice::<Activity>());

    let queued = queue(&mut m, "queued", push, message);
    let op = queued.out.data.op;
    m.assign(room, queued.spare.any());
    let active = m.reg("active", 1, 0);
    let ended = m.flop("ended", running.fire(), 0);
    let pending = m.wire("pending", queued.out.valid & !active.q & !ended);
    let looking = m.flop("looking", pending, 0);
    let looked_up = m.flop("looked_up", pending & looking, 0);
    let entry = m.signal("entry", t.of::<Layer>());
    let write = RamWrite::whole(set_layer, new_layer.slot, new_layer.layer);
    storage(&mut m, "layers", LAYER_SLOTS, write, (pending, op.slot), entry);
    m.comment("The walkers add with nearly every field, which a RAM's output leaves no time for.");
    let (held_op, held_layer) = (m.delay("op", op), m.delay("layer", entry));
    m.comb(&[], |b| {
        b.set(layer, held_layer);
        b.set(layer.finish, entry.finish);
    });

    let in_turn = m.wire("in_turn", has_come(queued.out.data.turn, retired));
    let stocked =
        m.wire("stocked", stock.level.weights.ge(op.weight_rows) & stock.level.channels.ge(op.channel_rows));
    let started = m.wire("started", pending & looked_up & in_turn & stocked);
    m.assign(active.d, started | (active.q & !running.ready));
    m.assign(running.valid, active.q);
    m.assign(running.data, held_op);
    m.assign(queued.out.ready, ended);
    let releasing = m.wire("releasing", ended & op.release_rows);
    let [weights, channels] = [op.weight_rows, op.channel_rows].map(|rows| releasing.mux(rows, 0));
    m.assign_fields(claim, Rows { weights, channels });
    let cause = in_turn.mux(
        stocked.mux(t.variant(Activity::WaitScan), t.variant(Activity::WaitWeights)),
        t.variant(Activity::WaitInput),
    );
    m.assign(waiting, queued.out.valid.mux(cause, t.variant(Activity::Idle)));
    m.unused_rest("fields", (stock, held_layer));
    m
}
