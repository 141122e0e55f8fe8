//! The PEC array of one core: `lanes` chains side by side, which share their operands and their period.

mod aggregator;
mod compactor;
mod dot_product;
mod lane_multipliers;
mod operand_queue;
mod pec;
mod period_link;
mod records;
mod two_of_four;
mod weight_ram;
mod window_queue;

pub use aggregator::aggregator;
pub use compactor::compactor;
pub use operand_queue::operand_queue;
pub use pec::pec;
pub use period_link::{period_link, waiting_depth};
pub use records::*;
pub use window_queue::window_queue;

use pecring_spec::isa::Operator;
use pecring_spec::queues::SCAN_SLACK;
use pecring_sv::*;

use crate::Types;
use crate::cells::flop_queue;
use pec::Pace;
use period_link::Chain;

/// The array's inputs from the scan.
#[derive(Clone, Copy)]
struct Scanned {
    valid: Expr,
    beat: Rec<Beat>,
    bytes: Expr,
}

bundle! {
    /// What the PECs report, side by side.
    Reports(t: &Types) ["pec_"] {
        room: t.n.pecs;
        counts: t.n.pecs * count_bits(t);
        agreed: t.n.pecs;
        ending: t.n.pecs;
        live: t.n.pecs * t.n.multipliers;
        conflict: t.n.pecs;
        valid: t.n.pecs;
        done: t.n.pecs;
        sums: t.n.pecs * t.n.lanes * sum_bits(t);
    }
}

pub fn pec_array(t: &Types) -> Module {
    let mut m = Module::new(
        "pec_array",
        "The PECs of a core and their aggregator. Beats of activations go in and one sum for each lane \
         comes out. The PECs agree on each task's period while earlier tasks compute, then spend exactly \
         that long on it together. Stages: A paces, B picks operands, C reads weights, \
         D holds them, E multiplies, F aggregates.",
    );
    m.port_group("Beats. One more may follow in the cycle in which room_o falls.");
    let room = m.output("room", 1);
    let scanned = Scanned {
        valid: m.input("beat_valid", 1),
        beat: m.input("beat", beat(t)),
        bytes: m.input("beat_bytes", 8 * t.scan_bytes().max(t.lanes)),
    };
    let nearly_full = t.zero_skip.then(|| {
        m.port_group("The open task has so many operands that its next beat must close it");
        m.output("nearly_full", 1)
    });
    m.port_group("Weight writes, always accepted");
    let fill = Fill::input(&mut m, t, t.n.pecs);
    m.port_group("Finished sums");
    let sums = m.stream_out("sums", t.n.lanes * total_bits(t));
    m.port_group("Whether stage A spends this cycle on a task, whether that ends a sum, and which multipliers get an operand");
    let [busy, summed] = ["busy", "summed"].map(|name| m.output(name, 1));
    let live = m.output("live", t.n.pecs * t.n.multipliers);
    let tap_live = m.output("tap_live", window_banks(t));
    m.port_group("The PECs whose done signal the aggregator takes; whether waiting sums hold the array");
    let done = m.output("done", t.n.pecs);
    let blocked = m.output("blocked", 1);

    m.section("Tasks");
    let pecs = Reports::signals(&mut m, t);
    let close = m.wire("close", scanned.valid & scanned.beat.close);
    let closed =
        m.pack("closed", counted_task(t), CountedTask { work: scanned.beat.work, counts: pecs.counts });
    let tasks = flop_queue(&mut m, "oldest", t.task_depth(), close, closed);
    if let Some(nearly_full) = nearly_full {
        watch_counts(&mut m, t, scanned, pecs.counts, nearly_full);
    }
    let work = m.wire("work", tasks.out.data.work);
    let counts = m.wire("counts", tasks.out.data.counts);
    m.comment("Waiting sums hold every stage. A weight write that takes a needed RAM port holds A to C.");
    let advance = m.wire("advance", !sums.valid | sums.ready);
    let step = m.wire("step", advance & !pecs.conflict.any());
    let run = m.wire("run", step & tasks.out.valid & pecs.agreed.all());
    m.assign(tasks.out.ready, run & pecs.ending.all());
    m.assign(busy, run);
    m.assign(summed, tasks.out.ready & work.last);
    m.assign(live, pecs.live);
    m.assign(done, advance.mux(pecs.done, 0));
    m.assign(blocked, !advance);
    m.assert("pecs_end_together", run.implies(pecs.ending.all() | !pecs.ending.any()));
    m.cover("weight_write_holds_the_array", advance & !step);

    m.section("Lanewise taps");
    let window_room = m.signal("window_room", 1);
    let banks = Taps::signals(&mut m, t, "bank_", window_banks(t));
    let indices = t.runs_two_of_four().then(|| Indices::signals(&mut m, t, t.n.pecs));
    m.instance(&window_queue(t), "u_window_queue")
        .port("push", scanned.valid & scanned.beat.feed.eq(t.variant(Feed::Taps)))
        .ports(&[("data", scanned.bytes.bits(0, lane_bits(t))), ("room", window_room)])
        .alike((work, step, run, indices))
        .ports(&[("finish", tasks.out.ready), ("live", tap_live)])
        .bundle("tap_", banks)
        .done();
    let taps = deal_taps(&mut m, t, banks);
    m.assign(room, tasks.spare.gt(SCAN_SLACK) & pecs.room.all() & window_room);

    m.section("The chain");
    place_pecs(&mut m, t, scanned, (work, counts), Pace { run, step, advance }, (taps, fill, indices), pecs);

    m.section("Aggregator");
    m.comment("These follow the task to stage F.");
    let is_max = work.op.eq(t.variant(Operator::Max));
    let (mut flags, mut operands) = ((work.last, is_max), t.has_int16().then_some(work.operands));
    for (name, enable) in [("b", step), ("c", step), ("d", step), ("e", advance), ("f", advance)] {
        let stage = stage!(m, name, enable; last = flags.0, largest = flags.1);
        flags = (stage.last, stage.largest);
        operands = operands.map(|operands| stage!(m, name, enable; operands).operands);
    }
    m.instance(&aggregator(t), "u_aggregator")
        .ports(&[("valid", pecs.valid), ("done", pecs.done), ("products", pecs.sums)])
        .ports(&[("last", flags.0), ("largest", flags.1)])
        .ports(operands.map(|operands| ("operands", operands)).as_slice())
        .stream("sums", sums)
        .done();
    m
}

fn watch_counts(m: &mut Module, t: &Types, scanned: Scanned, counts: Expr, nearly_full: Expr) {
    let (most, heavy) = (m.local("ClosingOperands", t.closing_operands()), m.signal("heavy", t.n.pecs));
    m.generate("gen_heavy", "i", t.n.pecs, |m, i| {
        m.assign(heavy.bit(i), counts.part(i, count_bits(t)).gt(most))
    });
    let held = m.flop("nearly_full", heavy.any() & !(scanned.valid & scanned.beat.close), 0);
    m.assign(nearly_full, held);
}

/// Gives each bank of the window queue to the next multipliers of the chain.
fn deal_taps(m: &mut Module, t: &Types, banks: Taps) -> Taps {
    let all = t.n.pecs * t.n.multipliers;
    let taps = Taps::signals(m, t, "tap_", all);
    let (each, fed) = (t.lanes_per_multiplier(), t.window_taps() * t.lanes_per_multiplier());
    let members = [
        (taps.valid, banks.valid, 1.into()),
        (taps.rows, banks.rows, row_bits(t)),
        (taps.bytes, banks.bytes, lane_bits(t)),
    ];
    if t.paired_multipliers {
        m.comment("A paired multiplier takes a tap for one lane of each pair, so two of them share a bank.");
    }
    m.generate("gen_fed", "i", window_banks(t) * each, |m, i| {
        for (to, from, width) in members {
            m.assign(to.part(i, width), from.part(i / each, width));
        }
    });
    if fed < all.value() {
        m.generate("gen_unfed", "i", all - fed, |m, i| {
            members.into_iter().for_each(|(to, _, width)| m.assign(to.part(i + fed, width), 0));
        });
    }
    taps
}

fn place_pecs(
    m: &mut Module,
    t: &Types,
    Scanned { valid, beat, bytes }: Scanned,
    (work, counts): (Rec<Task>, Expr),
    pace: Pace,
    (taps, fill, indices): (Taps, Fill, Option<Indices>),
    reports: Reports,
) {
    let (pecs, multipliers) = (t.n.pecs, t.n.multipliers);
    let is_lanewise = beat.work.op.ne(t.variant(Operator::Convolve));
    let chain = t.zero_skip.then(|| Chain::declare(m, t, valid & beat.close, is_lanewise));
    m.generate("gen_pec", "i", pecs, |m, i| {
        let share = |all: Expr| all.part(i, all.width() / t.pecs_per_chain);
        m.comment("Bytes are dealt out in turn, so that a short beat loads the PECs evenly.");
        let own = m.signal("own_bytes", slots(t) * 8);
        m.generate("gen_byte", "j", slots(t), |m, j| m.assign(own.part(j, 8), bytes.part(j * pecs + i, 8)));
        let mut ports = chain.map_or(Vec::new(), |chain| chain.ports(i));
        if !t.zero_skip {
            let present = m.signal("present", slots(t));
            m.generate("gen_present", "j", slots(t), |m, j| {
                m.assign(present.bit(j), beat.bytes.gt(j * pecs + i))
            });
            ports.push(("present", present));
        }
        if t.paired_multipliers {
            let odd = m.signal("takes_odd_lanes", multipliers);
            m.generate("gen_parity", "j", multipliers, |m, j| {
                m.assign(odd.bit(j), ((i * multipliers + j) % 2).resize(1));
            });
            ports.push(("takes_odd_lanes", odd));
        }
        ports.extend(t.has_int16().then(|| ("takes_low_bytes", ((i + 1) % 2).resize(1))));
        let taps = Taps {
            valid: taps.valid.part(i, multipliers),
            rows: taps.rows.part(i, multipliers * row_bits(t)),
            bytes: taps.bytes.part(i, multipliers * lane_bits(t)),
        };
        let data = fill.data.part(i, lane_bits(t) * t.fill_rows());
        if let Some(Indices { read_row, write, write_row, data }) = indices.map(|all| all.of(t, i)) {
            ports.extend([("index_read_row", read_row), ("index_write", write)]);
            ports.extend([("index_write_row", write_row), ("index_data", data)]);
        }
        m.instance(&pec(t), "u_pec")
            .alike((valid, beat, work, pace))
            .ports(&[("bytes", own), ("room", reports.room.bit(i))])
            .port("count_o", reports.counts.part(i, count_bits(t)))
            .port("count_i", counts.part(i, count_bits(t)))
            .ports(&[("agreed", reports.agreed.bit(i)), ("ending", reports.ending.bit(i))])
            .ports(&[("live", reports.live.part(i, multipliers)), ("conflict", reports.conflict.bit(i))])
            .bundle("tap_", taps)
            .bundle("fill_", Fill { mask: share(fill.mask), data, ..fill })
            .ports(&[("valid", reports.valid.bit(i)), ("done", reports.done.bit(i))])
            .port("sums", reports.sums.part(i, t.n.lanes * sum_bits(t)))
            .ports(&ports)
            .done();
    });
}
