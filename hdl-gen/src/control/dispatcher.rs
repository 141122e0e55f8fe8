//! Decode and dispatch.

use pecring_spec::isa::*;
use pecring_spec::record::Choice;
use pecring_spec::registers::BUFFERS;
use pecring_sv::*;

use super::relocator::relocator;
use super::{CodeBlock, TURN_BITS, block, has_come, part, units};
use crate::Types;
use crate::cells::low;
use crate::engine::message;
use crate::fabric::errand;

pub fn dispatcher(t: &Types) -> Module {
    let mut m = Module::new(
        "dispatcher",
        "Collects each instruction, a word a cycle, and hands it to its unit with the turn at which it may \
         start. It stops for good at an illegal instruction or another build's program.",
    );
    let (word, unit_bits) = (t.granule(Space::Code), index_bits(units(t)));
    let words = m.stream_in("word", 8 * word);
    let bases = m.input("bases", 32 * BUFFERS.len());
    m.port_group("The units' queues, and the tracker");
    let push = m.output("push", units(t));
    let room = m.input("room", units(t));
    let (message, given_errand) = (m.output("message", message(t)), m.output("errand", errand(t)));
    let dispatch = m.output("dispatch", 1);
    let unit = m.output("unit", unit_bits);
    let window_room = m.input("window_room", 1);
    let [dispatched, retired] = ["dispatched", "retired"].map(|name| m.input(name, TURN_BITS));
    let set_layer = m.output("set_layer", 1);
    let new_layer = m.output("new_layer", t.of::<SetLayer>());
    m.port_group("The rest of the first run of code");
    let rest = m.stream_out("rest", block(t));
    m.port_group("Fused groups");
    let set_stage = m.output("set_stage", 1);
    let new_stage = m.output("new_stage", t.of::<SetStage>());
    let run = m.stream_out("run", t.of::<Run>());
    let parts = m.stream_in("part", part(t));
    m.port_group("The end of the job");
    let [ended, foreign, illegal] = ["ended", "foreign", "illegal"].map(|name| m.output(name, 1));

    m.section("Collecting");
    let length = |opcode: Opcode| opcode.bytes(t) / word;
    let longest = Opcode::ALL.iter().map(|opcode| length(*opcode)).max().expect("there are opcodes");
    let code = m.signal("code_q", longest * 8 * word);
    let index = m.reg("index", index_bits(longest), 0);
    let (complete, leaves) = (m.reg("complete", 1, 0), m.signal("leaves", 1));
    let opcodes = t.choice::<Opcode>();
    let arriving = m.wire(
        "arriving",
        index.q.any().mux(code.bits(0, opcodes.width()), words.data.bits(0, opcodes.width())),
    );
    let last_index = m.signal("last_index", index.q.width());
    m.comb(&[], |b| {
        b.case(arriving, |c| {
            for &opcode in Opcode::ALL.iter().filter(|opcode| opcode.bytes(t) > UNIT_BYTES) {
                c.arm(t.variant(opcode), |b| b.set(last_index, length(opcode) - 1));
            }
            c.default(|b| b.set(last_index, UNIT_BYTES / word - 1));
        });
    });
    m.assign(words.ready, !complete.q | leaves);
    m.assign(index.d, words.fire().mux(index.q.eq(last_index).mux(0, index.q + 1), index.q));
    m.assign(complete.d, (words.fire() & index.q.eq(last_index)) | !words.ready);
    m.clocked(|b| {
        b.each("i", longest, |b, i| {
            b.when(words.fire() & index.q.eq(i), |b| b.set(code.part(i, 8 * word), words.data));
        });
    });

    m.section("Decoding");
    let header = m.wire("header", code.bits(0, t.of::<Header>().width()).cast(t.of::<Header>()));
    let body = |ty: Struct| code.bits(8 * HEADER_BYTES, ty.dim());
    let start = m.wire("start", body(*t.of::<Begin>()).cast(t.of::<Begin>()));
    let compute = m.wire("compute", body(*t.of::<Compute>()).cast(t.of::<Compute>()));
    let transfer = m.wire("transfer", body(*t.of::<Transfer>()).cast(t.of::<Transfer>()));
    m.assign(new_layer, body(*new_layer.ty()));
    m.assign(new_stage, body(*new_stage.ty()));
    m.assign(run.data, body(*run.data.ty()));
    m.assign_fields(
        rest.data,
        CodeBlock { offset: lit(OFFSET_BITS, FIRST_BLOCK_BYTES), bytes: start.more_bytes },
    );
    let is = |opcode| header.opcode.eq(t.variant(opcode));
    let turn = m.wire("turn", dispatched - header.overlap.resize(TURN_BITS));
    let [compute_legal, transfer_legal] = ["compute_legal", "transfer_legal"].map(|name| m.signal(name, 1));
    let errand = m.signal("errand", errand(t));
    m.instance(&relocator(t), "u_relocator")
        .ports(&[("in_part", header.in_part), ("part", parts.data.whole)])
        .alike((turn, bases, compute, transfer, compute_legal, transfer_legal))
        .alike((message, errand))
        .done();
    let carrier = transfer.carrier;
    let carried_by = carrier
        .eq(t.variant(Carrier::Core))
        .mux(low(transfer.core, unit_bits) + t.cores, low(carrier, unit_bits) + 2 * t.cores);
    m.assign(unit, is(Opcode::Compute).mux(low(compute.core, unit_bits), carried_by));

    m.section("Dispatching");
    let begun = m.reg("begun", 1, 0);
    let [legal, able] = ["legal", "able"].map(|name| m.signal(name, 1));
    let queued = m.wire("has_room", room.bit(unit) & window_room);
    let fused = lit(1, t.has_shared());
    m.comb(&[], |b| {
        b.case(header.opcode, |c| {
            let rules = [
                (Opcode::Begin, !begun.q, rest.ready & !foreign),
                (Opcode::Nop, begun.q, ones(1)),
                (Opcode::Layer, begun.q, has_come(turn, retired)),
                (Opcode::Compute, begun.q & compute_legal, queued),
                (Opcode::Transfer, begun.q & transfer_legal, queued),
                (Opcode::Stage, begun.q & fused, ones(1)),
                (Opcode::Run, begun.q & fused, run.ready),
                (Opcode::End, begun.q, zeros(1)),
            ];
            for (opcode, is_legal, is_able) in rules {
                c.arm(t.variant(opcode), |b| {
                    b.set(legal, is_legal);
                    b.set(able, is_able);
                });
            }
            c.default(|b| b.set(cat([legal, able]), 0));
        });
    });
    m.assign(illegal, complete.q & !legal);
    m.assign(foreign, complete.q & is(Opcode::Begin) & start.fingerprint.ne(t.fingerprint_constant()));
    let live = m.wire("live", complete.q & legal & (!header.in_part | parts.valid));
    m.assign(leaves, live & able);
    m.assign(begun.d, begun.q | leaves);
    let offered = m.wire("offered", live & window_room & (is(Opcode::Compute) | is(Opcode::Transfer)));
    m.assign(dispatch, offered & queued);
    let chosen = m.wire("chosen", offered.mux((lit(units(t), 1) << unit) & room, 0));
    m.comment("A transfer takes a cycle more, for its addresses to reach all the queues.");
    let carriers = m.flop("carriers", chosen.bits(t.cores, units(t) - t.cores), 0);
    let errand = m.delay("errand", errand);
    m.assign(push, cat([carriers, chosen.bits(0, t.cores)]));
    m.assign(given_errand, errand);
    m.assign(set_layer, leaves & is(Opcode::Layer));
    m.assign(set_stage, leaves & is(Opcode::Stage));
    m.assign(rest.valid, live & is(Opcode::Begin) & !foreign);
    m.assign(run.valid, live & is(Opcode::Run));
    m.assign(parts.ready, leaves & header.ends_part);
    m.assign(ended, live & is(Opcode::End) & has_come(turn, retired));
    m.unused_rest("padding", code);
    m
}
