//! The engine's instruction queue.

use pecring_spec::isa::{Compute, Layer};
use pecring_spec::trace::Activity;
use pecring_sv::*;

use super::records::{Orders, Rows, rows, stock};
use crate::Types;
use crate::cells::flop_queue;
use crate::control::{engine_queue_depth, has_come};

pub fn issue(t: &Types) -> Module {
    let mut m = Module::new(
        "issue",
        "Queues the controller's messages, and starts each once its turn has come and its weights are there. \
         The instruction and its layer are stable from the cycle before op_valid_o.",
    );
    let Orders { message_push: push, message, retired } = Orders::input(&mut m, t);
    let taken = m.output("message_taken", 1);
    m.port_group("Rows in the buffers, and those that an instruction takes out of stock as its walk ends");
    let stock = m.input("stock", stock(t));
    let claim = m.output("claim", rows(t));
    m.port_group("The running instruction");
    let running = m.stream_out("op", t.of::<Compute>());
    let layer = m.output("layer", t.of::<Layer>());
    m.port_group("Why none runs");
    let waiting = m.output("waiting", t.choice::<Activity>());

    let queued = flop_queue(&mut m, "next", engine_queue_depth(t), push, message);
    m.assign(taken, queued.out.fire());
    let current = m.pipe("current", queued.out);
    let op = current.data.op;
    m.comment(
        "It leaves a cycle after its walk, as the walk's handshake has no time to steer so many flops.",
    );
    let ended = m.flop("ended", running.fire(), 0);
    m.assign(current.ready, ended);

    let in_turn = m.wire("in_turn", has_come(current.data.turn, retired));
    let stocked =
        m.wire("stocked", stock.level.weights.ge(op.weight_rows) & stock.level.channels.ge(op.channel_rows));
    let active = m.reg("active", 1, 0);
    m.assign(active.d, active.q.mux(!running.ready, current.valid & !ended & in_turn & stocked));
    m.assign(running.valid, active.q);
    m.assign(running.data, op);
    m.assign(layer, current.data.layer);
    let releasing = m.wire("releasing", ended & op.release_rows);
    let [weights, channels] = [op.weight_rows, op.channel_rows].map(|rows| releasing.mux(rows, 0));
    m.assign_fields(claim, Rows { weights, channels });
    let cause = in_turn.mux(
        stocked.mux(t.variant(Activity::WaitScan), t.variant(Activity::WaitWeights)),
        t.variant(Activity::WaitInput),
    );
    m.assign(waiting, current.valid.mux(cause, t.variant(Activity::Idle)));
    m.unused_rest("fields", (stock, queued.spare));
    m
}
