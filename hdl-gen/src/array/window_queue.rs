//! The queue of lanewise taps.

use pecring_spec::isa::Operator;
use pecring_spec::queues::SCAN_SLACK;
use pecring_sv::*;

use super::records::{Indices, Taps, lane_bits, row_bits, tap_bits, task, window_banks};
use crate::Types;
use crate::cells::{RamWrite, low, registers};

pub fn window_queue(t: &Types) -> Module {
    let mut m = Module::new(
        "window_queue",
        "Holds lanewise taps, a byte for each lane, column by column. A task multiplies the oldest ones \
         and drops only those that the next window does not share. Entry n lies in bank n % WindowBanks, and \
         each bank feeds one multiplier of every lane, so the weight rows rotate and the data does not.",
    );
    let (banks, width, tap_bits) = (window_banks(t), lane_bits(t), tap_bits(t));
    let entries = m.local("Entries", t.window_entries);
    let entry_bits = m.local("EntryBits", entries.clog2());
    let (bank_bits, depth_bits) = (banks.clog2(), entry_bits - banks.clog2());
    let (push, data, room) = (m.input("push", 1), m.input("data", width), m.output("room", 1));
    m.port_group("Stage A: the task, and the banks that have one of its taps this cycle");
    let work = m.input("work", task(t));
    let [step, run, finish] = ["step", "run", "finish"].map(|name| m.input(name, 1));
    let live = m.output("live", banks);
    m.port_group("Those banks again and their weight rows in stage C, and the taps in stage D");
    let taps = Taps::output(&mut m, t, "tap_", banks);
    let indices = t.runs_two_of_four().then(|| {
        m.port_group("While it holds no taps, each bank holds the 2:4 indices of its PEC");
        Indices::input(&mut m, t, banks)
    });

    let [tail, head] = ["tail", "head"].map(|name| m.reg(name, entry_bits + 1, 0));
    let first_tap = m.reg("first_tap", tap_bits, 0);
    let lanewise = m.wire("lanewise", work.op.ne(t.variant(Operator::Convolve)));
    m.assign(tail.d, tail.q + push.resize(entry_bits + 1));
    m.comb(&[head, first_tap], |b| {
        b.when(lanewise & finish, |b| {
            b.set(head.d, head.q + work.spent.resize(entry_bits + 1));
            b.set(first_tap.d, 0);
        })
        .else_when(lanewise & run, |b| b.set(first_tap.d, first_tap.q + banks));
    });
    m.comment("An entry is free once the task that dropped it has left stage D.");
    let oldest = ["b", "c", "d"].into_iter().fold(head.q, |earlier, stage| {
        let head = m.reg(&format!("head_{stage}"), entry_bits + 1, 0);
        m.assign(head.d, step.mux(earlier, head.q));
        head.q
    });
    let level = m.wire("level", tail.q - oldest);
    m.assign(room, level.le(entries - SCAN_SLACK));
    m.assert("never_overflows", level.le(entries));
    m.cover("window_reuses_taps", lanewise & finish & work.spent.lt(work.taps));

    let first_row = stage!(m, "b", step; first_row = work.row).first_row;
    m.generate("gen_bank", "i", banks, |m, i| {
        let (tap, own) = match banks.value() {
            1 => (first_tap.q, push),
            _ => {
                let turn = (i.resize(bank_bits) - low(head.q, bank_bits)).resize(tap_bits);
                (first_tap.q | turn, push & low(tail.q, bank_bits).eq(i))
            }
        };
        let tap = m.wire("tap", tap);
        let entry = m.wire("entry", low(head.q, entry_bits) + tap.resize(entry_bits));
        m.assign(live.bit(i), run & lanewise & tap.lt(work.taps));
        let offset = work.op.eq(t.variant(Operator::Depthwise)).mux(low(tap, row_bits(t)), 0);
        let b =
            stage!(m, "b", step; valid = live.bit(i), address = entry.bits(bank_bits, depth_bits), offset);
        let c = stage!(m, "c", step; valid = b.valid, address = b.address, row = first_row + b.offset);
        let indices = indices.map(|all| all.of(t, i));
        let address =
            indices.map_or(c.address, |own| c.valid.mux(c.address, own.read_row.resize(depth_bits)));
        let d = stage!(m, "d", step; address);
        m.assign(taps.valid.bit(i), c.valid);
        m.assign(taps.rows.part(i, row_bits(t)), c.row);
        let mut write = RamWrite::whole(own, tail.q.bits(bank_bits, depth_bits), data);
        if let Some(Indices { write: loads, write_row, data, .. }) = indices {
            m.assert("indices_meet_no_taps", loads.implies(!push & tail.q.eq(head.q)));
            let address = loads.mux(write_row.resize(depth_bits), write.address);
            write = RamWrite::whole(own | loads, address, loads.mux(data, write.data));
        }
        registers(m, "bank", (entries / banks).value(), write, d.address, taps.bytes.part(i, width));
        m.unused_rest("bank", entry);
    });
    m.unused_rest("fields", work);
    m
}
