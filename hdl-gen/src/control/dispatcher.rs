//! Decode and dispatch.

use pecring_spec::isa::*;
use pecring_spec::record::Record;
use pecring_sv::*;

use super::collector::instruction_bits;
use super::credits::credits;
use super::features::runs_layer;
use super::relocator::relocator;
use super::*;
use crate::engine::{Message, message};
use crate::fabric::{TransferOrder, transfer_order};
use crate::{Of, Types};

/// Beats that may be due until `Begin` has said how many.
const FIRST_READ_AHEAD: u32 = 48;

bundle! {
    /// The latest instruction for an engine and for a carrier. Every unit sees them.
    pub Broadcast(t: &Types) {
        message: message(t) => Message;
        transfer_order: transfer_order(t) => TransferOrder;
    }
}

/// The collected instruction, seen as each kind.
struct Decoded {
    header: Of<Header>,
    begin: Of<Begin>,
    layer: Of<Layer>,
    compute: Of<Compute>,
    transfer: Of<Transfer>,
}

fn body<R: Record>(t: &Types, code: Expr) -> Of<R> {
    code.bits(
        t.size("HeaderBits", 8 * HEADER_BYTES, "What comes before an instruction's body."),
        t.of::<R>().dim(),
    )
    .cast(t.of::<R>())
}

impl Decoded {
    fn new(m: &mut Module, t: &Types, code: Expr) -> Self {
        Self {
            header: m.unpack("header", t.of::<Header>(), code, 0),
            begin: m.wire("start", body(t, code)),
            layer: m.wire("layer", body(t, code)),
            compute: m.wire("compute", body(t, code)),
            transfer: m.wire("transfer", body(t, code)),
        }
    }

    fn is(&self, t: &Types, opcode: Opcode) -> Expr {
        self.header.opcode.eq(t.variant(opcode))
    }

    /// Declares the index of the unit that runs a `Compute` or a `Transfer`.
    fn unit(&self, m: &mut Module, t: &Types) -> Expr {
        let (bits, carrier) = (owner_bits(t), self.transfer.carrier);
        let mover = self.transfer.core.resize(bits) + t.n.cores;
        let carried_by =
            carrier.eq(t.variant(Carrier::Core)).mux(mover, carrier.unsigned().resize(bits) + 2 * t.n.cores);
        m.wire("unit", self.is(t, Opcode::Compute).mux(self.compute.core.resize(bits), carried_by))
    }
}

/// Declares whether the instruction is legal, and whether it can be carried out in this cycle.
fn judge(m: &mut Module, t: &Types, opcode: Expr, rules: [(Opcode, Expr, Expr); 8]) -> [Expr; 2] {
    let [legal, able] = ["legal", "able"].map(|name| m.signal(name, 1));
    m.comb(&[], |b| {
        b.case(opcode, |c| {
            for (opcode, is_legal, is_able) in rules {
                c.arm(t.variant(opcode), |b| {
                    b.set(legal, is_legal);
                    b.set(able, is_able);
                });
            }
            c.default(|b| b.set(cat([legal, able]), 0));
        });
    });
    [legal, able]
}

pub fn dispatcher(t: &Types) -> Module {
    let mut m = Module::new(
        "dispatcher",
        "Hands each instruction to its unit with the turn at which it may start, and each Compute with the \
         latest Layer. What goes to the units is registered. It stops for good at an illegal instruction or \
         another build's program.",
    );
    let instruction = m.stream_in("instruction", instruction_bits(t));
    let bases = m.input("bases", t.n.buffers * t.n.axi_address_bits);
    m.port_group("The units, and the tracker");
    let (push, taken) = (m.output("push", units(t)), m.input("taken", units(t)));
    let broadcast = Broadcast::output(&mut m, t);
    let tracking = Tracking::output(&mut m, t);
    let retired = m.input("retired", turn_bits(t));
    m.port_group("What Begin says: the bytes of code after the first block, and how far reads run ahead");
    let rest = m.stream_out("rest", t.n.offset_bits);
    let read_ahead = m.output("read_ahead", read_ahead_bits(t));
    m.port_group("Fused groups");
    let stages = m.stream_out("stage", t.of::<SetStage>());
    let run = m.stream_out("run", t.of::<Run>());
    let parts = m.stream_in("part", part(t));
    m.port_group("The end of the job");
    let ending = Ending::output(&mut m);

    m.section("Decoding");
    let decoded = Decoded::new(&mut m, t, instruction.data);
    let Decoded { header, begin, compute, transfer, .. } = decoded;
    let is = |opcode| decoded.is(t, opcode);
    m.assign(stages.data, body::<SetStage>(t, instruction.data));
    m.assign(run.data, body::<Run>(t, instruction.data));
    m.assign(rest.data, begin.more_bytes);
    let turn = m.wire("turn", tracking.dispatched - header.overlap.resize(turn_bits(t)));
    let [compute_legal, transfer_legal] = ["compute_legal", "transfer_legal"].map(|name| m.signal(name, 1));
    let (op, transfer_order) =
        (m.signal("op", t.of::<Compute>()), m.signal("transfer_order", transfer_order(t)));
    m.comment("The drive mode. A group's parts all come between its Run and the next.");
    let data_driven = m.reg("data_driven", 1, 0);
    m.assign(data_driven.d, run.fire().mux(run.data.data_driven, data_driven.q));
    m.instance(&relocator(t), "u_relocator")
        .port("data_driven", data_driven.q)
        .ports(&[("in_part", header.in_part), ("part", parts.data.whole)])
        .alike((turn, bases, compute, op, compute_legal, transfer, transfer_order, transfer_legal))
        .done();
    let unit = decoded.unit(&mut m, t);

    m.section("Dispatching");
    let [sent, room] = ["sent", "room"].map(|name| m.signal(name, units(t)));
    m.instance(&credits(t), "u_credits").alike((sent, taken, room)).done();
    let places = m.wire("places", tracking.window_room.mux((lit(units(t), 1) << unit) & room, 0));
    let [begun, has_layer] = ["begun", "has_layer"].map(|name| m.reg(name, 1, 0));
    let fuses = if t.has_sequencer() { begun.q } else { zeros(1) };
    let rules = [
        (Opcode::Begin, !begun.q, rest.ready & !ending.foreign),
        (Opcode::Nop, begun.q, ones(1)),
        (Opcode::Layer, begun.q, ones(1)),
        (Opcode::Compute, has_layer.q & compute_legal, places.any()),
        (Opcode::Transfer, begun.q & transfer_legal, places.any()),
        (Opcode::Stage, fuses, stages.ready),
        (Opcode::Run, fuses, run.ready),
        (Opcode::End, begun.q, zeros(1)),
    ];
    let [legal, able] = judge(&mut m, t, header.opcode, rules);
    let live = m.wire("live", instruction.valid & legal & (!header.in_part | parts.valid));
    m.assign(instruction.ready, live & able);
    m.assign(begun.d, begun.q | instruction.ready);
    let runs_layer = m.wire("runs_layer", runs_layer(t, decoded.layer));
    m.assign(has_layer.d, (live & is(Opcode::Layer)).mux(runs_layer, has_layer.q));
    m.assign(sent, (live & (is(Opcode::Compute) | is(Opcode::Transfer))).mux(places, 0));
    m.assign(tracking.dispatch, sent.any());
    m.assign(tracking.owner, (is(Opcode::Transfer) & transfer_order.prefetch).mux(units(t), unit));
    m.assign(rest.valid, live & is(Opcode::Begin) & !ending.foreign);
    m.assign(stages.valid, live & is(Opcode::Stage));
    m.assign(run.valid, live & is(Opcode::Run));
    m.assign(parts.ready, instruction.ready & header.ends_part);
    m.assign(ending.illegal, instruction.valid & !legal);
    let is_foreign = begin.fingerprint.ne(t.fingerprint_constant());
    m.assign(ending.foreign, instruction.valid & is(Opcode::Begin) & is_foreign);
    m.assign(ending.ended, live & is(Opcode::End) & has_come(turn, retired));

    m.section("What the units see");
    let holds = |opcode| instruction.valid & is(opcode);
    let layer = m.capture("layer", holds(Opcode::Layer), decoded.layer);
    let computing = stage!(m, "sent", holds(Opcode::Compute); turn, op);
    m.assign_fields(broadcast.message, Message { turn: computing.turn, op: computing.op, layer });
    let transfer_order = m.capture("transfer_order", holds(Opcode::Transfer), transfer_order);
    m.assign(broadcast.transfer_order, transfer_order);
    let pushed = m.flop("push", sent, 0);
    m.assign(push, pushed);
    let limit = m.reg("read_ahead", read_ahead_bits(t), FIRST_READ_AHEAD);
    m.assign(limit.d, holds(Opcode::Begin).mux(begin.read_ahead, limit.q));
    m.assign(read_ahead, limit.q);
    m.unused_rest("padding", instruction.data);
    m
}
