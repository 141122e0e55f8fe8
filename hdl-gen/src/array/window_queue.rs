//! The queue of lanewise taps.

use pecring_spec::isa::{Operator, QUEUE_DEPTH};
use pecring_sv::*;

use super::records::{SCAN_SLACK, row_bits, tap_bits, task};
use crate::Types;
use crate::cells::{RamWrite, low, storage};

pub fn window_queue(t: &Types) -> Module {
    let mut m = Module::new(
        "window_queue",
        "Holds lanewise taps, a byte for each lane, column by column. A task multiplies the oldest ones \
         and drops only those that the next window does not share. Entry n lies in bank n % Banks, and \
         each bank feeds one multiplier of every lane, so the weight rows rotate and the data does not.",
    );
    let (taps, width) = (t.window_taps(), 8 * t.lanes);
    let (bank_bits, depth_bits) = (taps.ilog2(), index_bits(QUEUE_DEPTH));
    let bits = bank_bits + depth_bits + 1;
    let banks = m.local("Banks", taps);
    let push = m.input("push", 1);
    let data = m.input("data", width);
    let room = m.output("room", 1);
    m.port_group("Stage A: the task, and the banks that have one of its taps this cycle");
    let job = m.input("job", task(t));
    let [step, run, finish] = ["step", "run", "finish"].map(|name| m.input(name, 1));
    let live = m.output("live", banks);
    m.port_group("Stage C: those banks again, and their weight rows");
    let valid = m.output("tap_valid", banks);
    let rows = m.output("tap_rows", banks * row_bits(t));
    m.port_group("Stage D: the taps");
    let bytes = m.output("tap_bytes", banks * width);

    let tail = m.reg("tail", bits, 0);
    let head = m.reg("head", bits, 0);
    let first_tap = m.reg("first_tap", tap_bits(t), 0);
    let lanewise = m.wire("lanewise", job.op.ne(t.variant(Operator::Convolve)));
    m.assign(tail.d, tail.q + push.resize(bits));
    m.comb(&[head, first_tap], |b| {
        b.when(lanewise & finish, |b| {
            b.set(head.d, head.q + job.spent.resize(bits));
            b.set(first_tap.d, 0);
        })
        .else_when(lanewise & run, |b| b.set(first_tap.d, first_tap.q + taps));
    });
    m.comment("Stages B and C may each still have to read an entry of each bank that was just dropped.");
    m.assign(room, (tail.q - head.q).lt((QUEUE_DEPTH - 2) * taps - SCAN_SLACK));
    m.assert("never_overflows", (tail.q - head.q).le((QUEUE_DEPTH - 2) * taps));
    m.cover("window_reuses_taps", lanewise & finish & job.spent.lt(job.taps));

    let first_row = m.capture("first_row", step, job.row);
    m.generate("gen_bank", "i", banks, |m, i| {
        let (turn, own) = match bank_bits {
            0 => (first_tap.q, push),
            _ => {
                let turn = (i.resize(bank_bits) - low(head.q, bank_bits)).resize(tap_bits(t));
                (first_tap.q | turn, push & low(tail.q, bank_bits).eq(i))
            }
        };
        let tap = m.wire("tap", turn);
        m.assign(live.bit(i), run & lanewise & tap.lt(job.taps));
        let weight = job.op.eq(t.variant(Operator::Depthwise)).mux(low(tap, row_bits(t)), 0);
        let weight = m.capture("weight", step, weight);
        let row = m.capture("row", step, first_row + weight);
        let entry = (low(head.q, bits - 1) + tap.resize(bits - 1)).bits(bank_bits, depth_bits);
        let address =
            ["address_b", "address_c"].iter().fold(entry, |address, name| m.capture(name, step, address));
        let is_tap = m.reg("is_tap", 2, 0);
        m.assign(is_tap.d, step.mux(cat([is_tap.q.bit(0), live.bit(i)]), is_tap.q));
        m.assign(valid.bit(i), is_tap.q.bit(1));
        m.assign(rows.part(i, row_bits(t)), row);
        let port = RamWrite::whole(own, tail.q.bits(bank_bits, depth_bits), data);
        storage(m, "bank", QUEUE_DEPTH, port, (step & valid.bit(i), address), bytes.part(i, width));
    });
    m.unused_rest("job", job);
    m
}
