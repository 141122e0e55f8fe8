//! The processing-element cluster.

use pecring_spec::isa::{INDEX_GAP_CYCLES, Operands, Operator};
use pecring_sv::*;

use super::lane_multipliers::lane_multipliers;
use super::period_link::{Hop, Neighbours};
use super::records::*;
use super::two_of_four::{self, LATER_VALUES, Picked};
use super::weight_ram::weight_ram;
use super::{compactor, operand_queue, period_link};
use crate::Types;
use crate::cells::{Queue, flop_queue, low};

bundle! {
    /// Stage A spends a cycle on a task; stages A to C move; stages D to F move.
    pub(super) Pace() { run: 1; step: 1; advance: 1; }
}

#[derive(Clone, Copy)]
struct Ports {
    beat_valid: Expr,
    beat: Rec<Beat>,
    bytes: Expr,
    present: Option<Expr>,
    counted: Expr,
    room: Expr,
    neighbours: Option<Neighbours>,
    skips_chain: Option<Expr>,
    work: Rec<Task>,
    count: Expr,
    agreed: Expr,
    ending: Expr,
    live: Expr,
    pace: Pace,
    taps: Taps,
    takes_odd_lanes: Option<Expr>,
    takes_low_bytes: Option<Expr>,
    fill: Fill,
    conflict: Expr,
    indices: Option<Indices>,
}

impl Ports {
    fn declare(m: &mut Module, t: &Types) -> Self {
        m.port_group("This PEC's share of each beat, and its count of operands in the task so far");
        let (beat_valid, beat) = (m.input("beat_valid", 1), m.input("beat", beat(t)));
        let bytes = m.input("bytes", slots(t) * 8);
        let present = (!t.zero_skip).then(|| m.input("present", slots(t)));
        let (counted, room) = (m.output("count", count_bits(t)), m.output("room", 1));
        let neighbours = t.zero_skip.then(|| Neighbours::declare(m, t));
        let skips_chain = t.zero_skip.then(|| m.input("skips_chain", 1));
        m.port_group("Stage A: the oldest task. It runs when every PEC has its sync period.");
        let (work, count) = (m.input("work", task(t)), m.input("count", count_bits(t)));
        let [agreed, ending] = ["agreed", "ending"].map(|name| m.output(name, 1));
        let live = m.output("live", t.n.multipliers);
        m.port_group("Stage A spends a cycle; A to C move; D to F move");
        let pace = Pace::input(m);
        m.port_group("Lanewise taps: valid and rows in stage C, bytes in stage D");
        let taps = Taps::input(m, t, "tap_", t.n.multipliers);
        let takes_odd_lanes = t.paired_multipliers.then(|| m.input("takes_odd_lanes", t.n.multipliers));
        let takes_low_bytes = t.has_int16().then(|| {
            m.port_group("Of 16-bit values, this PEC is dealt the low bytes");
            m.input("takes_low_bytes", 1)
        });
        m.port_group("Weight writes");
        let (fill, conflict) = (Fill::input(m, t, 1), m.output("conflict", 1));
        let indices = t.runs_two_of_four().then(|| {
            m.port_group("To its bank of the window queue");
            Indices::output(m, t, 1)
        });
        Self {
            beat_valid,
            beat,
            bytes,
            present,
            counted,
            room,
            neighbours,
            skips_chain,
            work,
            count,
            agreed,
            ending,
            live,
            pace,
            taps,
            takes_odd_lanes,
            takes_low_bytes,
            fill,
            conflict,
            indices,
        }
    }

    /// Whether a task's activations are unsigned here, in a build where they can be.
    fn is_unsigned(&self, t: &Types, work: Rec<Task>) -> Option<Expr> {
        self.takes_low_bytes.map(|is_even| is_even & work.operands.ne(t.variant(Operands::Bytes)))
    }

    fn zero(&self, t: &Types, work: Rec<Task>) -> Expr {
        self.is_unsigned(t, work).map_or(work.zero, |is_unsigned| is_unsigned.mux(0, work.zero))
    }
}

pub fn pec(t: &Types) -> Module {
    let mut m = Module::new(
        "pec",
        "A processing-element cluster, for all lanes. It packs its share of a task's non-zero activations, \
         offers ceil(count / Multipliers) as its period, and then spends exactly the sync period on the \
         task, computing zeros once its own operands run out.",
    );
    let io = Ports::declare(&mut m, t);
    m.port_group("Stage F: each lane's sum of one cycle's products, and whether the sync period is reached");
    let [valid, done] = ["valid", "done"].map(|name| m.output(name, 1));
    let sums = m.output("sums", t.n.lanes * sum_bits(t));
    let (Pace { run, step, advance }, multipliers, row_bits) = (io.pace, t.n.multipliers, row_bits(t));

    m.section("Packing");
    let (operands, later_values) = pack(&mut m, t, io);
    m.section("Agreeing on the period");
    let sync = agree(&mut m, t, io);
    m.section("Stage A: pacing");
    let cycle = keep_pace(&mut m, t, io, sync);
    let idle = io.indices.map(|_| two_of_four::idle_row(&mut m, t, io.work, cycle));

    m.section("Stage B: operands");
    let b = stage!(m, "b", step; valid = run, done = io.ending, live = io.live, zero = io.zero(t, io.work),
        row = idle.map_or(io.work.row, |[row, _]| row));
    let is_unsigned =
        io.is_unsigned(t, io.work).map(|is_unsigned| stage!(m, "b", step; is_unsigned).is_unsigned);
    // The operands of a task that loads indices only fill a row of their queue.
    let own_rows =
        idle.map_or(b.live, |_| stage!(m, "b", step; has_row = io.live & !io.work.loads_indices).has_row);
    let values = m.signal("values", multipliers * activation_bits(t));
    let rows = m.signal("rows", multipliers * row_bits);
    m.generate("gen_operand", "j", multipliers, |m, j| {
        let picked = m.unpack("picked", operand(t), operands, j);
        let [value, zero] = [picked.value, b.zero].map(|byte| byte.signed().resize(activation_bits(t)));
        let value = is_unsigned.map_or(value, |is| cat([picked.value.msb() & !is, picked.value]).signed());
        m.comment("An idle multiplier takes zero times a weight that is sure to be loaded.");
        m.assign(values.part(j, activation_bits(t)), b.live.bit(j).mux((value - zero).unsigned(), 0));
        m.assign(rows.part(j, row_bits), own_rows.bit(j).mux(picked.row, b.row));
    });
    let choice = io.indices.zip(idle).zip(later_values).map(|((indices, [_, reads]), later_values)| {
        let picked = Picked { live: b.live, zero: b.zero, rows: [rows, b.row], later_values };
        let choice = two_of_four::follow(&mut m, t, io.pace, (io.work, reads, cycle), picked, indices);
        [("choice_values", choice.values), ("choice_field", choice.field), ("index_data", indices.data)]
    });

    m.section("Stage C: weights");
    let c = stage!(m, "c", step; valid = b.valid, done = b.done, values, rows);
    let weights = m.signal("weights", multipliers * lane_bits(t));
    m.assign(io.conflict, io.fill.valid & c.valid);
    m.comment("A cycle that only pads reads no weights, and leaves the multipliers as they are.");
    let wanted = any_of([io.live.any()].into_iter().chain(idle.map(|[_, reads]| reads)));
    let wanted = ["b", "c"].into_iter().fold(wanted, |wanted, name| stage!(m, name, step; wanted).wanted);
    let works = m.wire("works", step & c.valid & (wanted | io.taps.valid.any()));
    m.generate("gen_weights", "j", multipliers, |m, j| {
        let row = io.taps.valid.bit(j).mux(io.taps.rows.part(j, row_bits), c.rows.part(j, row_bits));
        m.instance(&weight_ram(t), "u_weights")
            .alike(io.fill)
            .ports(&[("read", works), ("row", row), ("word", weights.part(j, lane_bits(t)))])
            .done();
    });

    m.section("Stages D to F: multipliers");
    let moving = stage!(m, "d", advance; valid = c.valid & step, operands_valid = works);
    let d = stage!(m, "d", step; done = c.done, values = c.values, is_tap = io.taps.valid);
    let e = stage!(m, "e", advance; valid = moving.valid, done = d.done);
    let f = stage!(m, "f", advance; valid = e.valid, done = e.done);
    let top_weight = t.uint8_weights.then(|| {
        let stages = ["b", "c", "d"].into_iter();
        stages.fold(io.work.top_weight, |top_weight, name| stage!(m, name, step; top_weight).top_weight)
    });
    m.instance(&lane_multipliers(t), "u_multipliers")
        .ports(top_weight.map(|top_weight| ("top_weight", top_weight)).as_slice())
        .ports(&[("values", d.values), ("is_tap", d.is_tap), ("valid", moving.operands_valid)])
        .ports(choice.as_slice().as_flattened())
        .alike((advance, io.taps.bytes, io.takes_odd_lanes, weights, sums))
        .done();
    m.assign(valid, f.valid);
    m.assign(done, f.valid & f.done);
    m.unused_rest("fields", (io.beat, io.work, sync.spare));
    m
}

/// Gives the operands of stage B and, for 2:4 weights, the values that follow them.
fn pack(m: &mut Module, t: &Types, io: Ports) -> (Expr, Option<Expr>) {
    let (beat, bytes) = (io.beat, io.bytes);
    let packed = Packed::signals(m, t);
    let mut skipping = vec![("zero", io.zero(t, beat.work)), ("close", beat.close)];
    let later_values = t.runs_two_of_four().then(|| {
        skipping.extend([("grouped", beat.work.grouped), ("aligns", beat.work.loads_indices)]);
        m.signal("later_values", LATER_VALUES * 8)
    });
    m.instance(&compactor(t), "u_compactor")
        .ports(&[("valid", io.beat_valid & beat.feed.eq(t.variant(Feed::Operands))), ("bytes", bytes)])
        .ports(&[("row", beat.row), ("count", io.counted)])
        .ports(&io.present.map_or(skipping, |present| vec![("present", present)]))
        .alike(packed)
        .done();
    let operands = m.signal("operands", t.n.multipliers * operand(t).dim());
    m.instance(&operand_queue(t), "u_operand_queue")
        .alike((packed, io.room, operands, later_values))
        .ports(later_values.map(|_| ("grouped", io.work.grouped)).as_slice())
        .port("read", io.live.bit(0))
        .done();
    (operands, later_values)
}

/// Gives the queue of sync periods.
fn agree(m: &mut Module, t: &Types, io: Ports) -> Queue {
    let cycles = |count: Expr, each: Dim| {
        let wide = count.resize(bits_for((1 << count.width()) + each.value()));
        low(if each.value() > 1 { (wide + (each - 1)) / each } else { count }, period_bits(t))
    };
    let work = io.beat.work;
    let sparse = if t.zero_skip { cycles(io.counted, t.n.multipliers) } else { lit(period_bits(t), 1) };
    let loading = || low(work.taps, period_bits(t)) + INDEX_GAP_CYCLES;
    let sparse = if t.runs_two_of_four() { work.loads_indices.mux(loading(), sparse) } else { sparse };
    let period = work.op.eq(t.variant(Operator::Convolve)).mux(sparse, cycles(work.taps, window_banks(t)));
    let own =
        Hop { valid: m.wire("close", io.beat_valid & io.beat.close), period: m.wire("own_period", period) };
    let mut agreed = own;
    if let Some((neighbours, skips_chain)) = io.neighbours.zip(io.skips_chain) {
        m.instance(&period_link(t), "u_period_link")
            .bundle("own_", Hop { valid: own.valid & !skips_chain, ..own })
            .alike(neighbours.hops())
            .done();
        let back = neighbours.down_in;
        agreed.valid = back.valid | (own.valid & skips_chain);
        agreed.period = back.valid.mux(back.period, cycles(work.taps, window_banks(t)));
    }
    m.comment("It cannot overflow: the array's task queue is as deep and holds each task for longer.");
    flop_queue(m, "sync_period", t.task_depth(), agreed.valid, agreed.period)
}

/// Gives the cycles that the task has had.
fn keep_pace(m: &mut Module, t: &Types, io: Ports, sync: Queue) -> Expr {
    let Ports { ending, live, count, pace: Pace { run, .. }, .. } = io;
    let multipliers = t.n.multipliers;
    let cycle = m.reg("cycle", period_bits(t), 0);
    m.assign(io.agreed, sync.out.valid);
    m.assign(ending, (cycle.q + 1).eq(sync.out.data));
    m.assign(sync.out.ready, run & ending);
    m.assign(cycle.d, run.mux(ending.mux(0, cycle.q + 1), cycle.q));
    // A lanewise task has no operands, and may last longer than any count.
    let bits = count.width().max(bits_for(t.multipliers_per_pec << cycle.q.width()));
    let (used, count) = (m.wire("used", cycle.q.resize(bits) * multipliers), count.resize(bits));
    m.generate("gen_live", "j", multipliers, |m, j| m.assign(live.bit(j), run & (used + j).lt(count)));

    let convolves = run & io.work.op.eq(t.variant(Operator::Convolve));
    m.assert("period_covers_operands", (run & ending).implies((used + multipliers).ge(count)));
    m.cover("every_multiplier_has_an_operand", live.all());
    m.cover("task_without_operands", convolves & !count.any());
    m.cover("later_periods_wait_in_the_queue", run & sync.spare.lt(t.task_depth() - 1));
    m.cover("pads_with_zeros", convolves & !live.any());
    cycle.q
}
