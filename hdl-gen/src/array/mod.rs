//! The PEC array of one core: `lanes` chains side by side, which share their operands and their period.

mod aggregator;
mod compactor;
mod dot_product;
mod operand_queue;
mod pec;
mod period_link;
mod records;
mod weight_filter;
mod weight_ram;
mod window_queue;

pub use aggregator::aggregator;
pub use compactor::compactor;
pub use operand_queue::operand_queue;
pub use pec::pec;
pub use period_link::period_link;
pub use records::*;
pub use window_queue::window_queue;

use pecring_spec::isa::Operator;
use pecring_sv::*;

use crate::Types;
use crate::cells::queue;

pub fn pec_array(t: &Types) -> Module {
    let mut m = Module::new(
        "pec_array",
        "The PECs of a core and their aggregator. Beats of activations go in and one sum for each lane \
         comes out. The PECs agree on each task's period while earlier tasks compute, then spend exactly \
         that long on it together. Stages: A paces, B picks operands, C reads weights, \
         D holds them, E multiplies, F aggregates.",
    );
    let pecs = t.n.pecs;
    let (p, scan, taps) = (t.multipliers_per_pec, t.scan_per_pec(), t.window_taps());
    let lane_bits = 8 * t.lanes;
    m.port_group("Beats. A few more may follow after room_o falls.");
    let room = m.output("room", 1);
    let beat_valid = m.input("beat_valid", 1);
    let beat = m.input("beat", beat(t));
    let bytes = m.input("beat_bytes", 8 * t.scan_bytes().max(t.lanes));
    m.port_group("Weight writes, always accepted");
    let Fill { valid: fill_valid, row: fill_row, mask: fill_mask, data: fill_data } =
        Fill::input(&mut m, t, t.pecs_per_chain);
    let [slices, fill_bits] = [fill_mask, fill_data].map(|all| all.width() / t.pecs_per_chain);
    m.port_group("Finished sums");
    let sums = m.stream_out("sums", 32 * t.lanes);
    m.port_group("Whether stage A spends this cycle on a task, whether that ends a sum, and which multipliers get an operand");
    let [busy, summed] = ["busy", "summed"].map(|name| m.output(name, 1));
    let live = m.output("live", pecs * p);
    let tap_live = m.output("tap_live", taps);
    m.port_group("The PECs whose done signal the aggregator takes; whether waiting sums hold the array");
    let finished = m.output("done", pecs);
    let blocked = m.output("blocked", 1);

    m.section("Tasks");
    let counts = m.signal("counts", pecs * count_bits(t));
    let close = m.wire("close", beat_valid & beat.close);
    let tasks = queue(&mut m, "queued", close, cat([counts, beat.job.whole]));
    let job = m.signal("job", task(t));
    m.assign(job, tasks.out.data.bits(0, job.dim()));
    let job_counts = m.wire("job_counts", tasks.out.data.bits(job.dim(), counts.width()));

    let [pec_room, agreed, ending, conflict, valid, done] =
        ["pec_room", "agreed", "ending", "conflict", "valid", "done"].map(|name| m.signal(name, pecs));
    m.comment("Waiting sums hold every stage. A weight write that takes a needed RAM port holds A to C.");
    let advance = m.wire("advance", !sums.valid | sums.ready);
    let step = m.wire("step", advance & !conflict.any());
    let run = m.wire("run", step & tasks.out.valid & agreed.all());
    m.assign(tasks.out.ready, run & ending.all());
    m.assign(busy, run);
    m.assign(summed, tasks.out.ready & job.last);
    m.assign(blocked, !advance);
    m.assert("pecs_end_together", run.implies(ending.all() | !ending.any()));

    m.section("Lanewise taps");
    let window_room = m.signal("window_room", 1);
    let dealt =
        [("tap_valid", 1), ("tap_rows", row_bits(t)), ("tap_bytes", lane_bits)].map(|(name, width)| {
            let all = m.signal(name, t.chain_multipliers() * width);
            if taps < t.chain_multipliers() {
                m.assign(all.bits(taps * width, all.width() - taps * width), 0);
            }
            (name, all, width)
        });
    m.instance(&window_queue(t), "u_window_queue")
        .ports(&[
            ("push", beat_valid & beat.feed.eq(t.variant(Feed::Taps))),
            ("data", bytes.bits(0, lane_bits)),
        ])
        .ports(&[
            ("room", window_room),
            ("job", job.whole),
            ("step", step),
            ("run", run),
            ("finish", tasks.out.ready),
        ])
        .port("live", tap_live)
        .ports(&dealt.map(|(name, all, width)| (name, all.bits(0, taps * width))))
        .done();
    m.assign(room, tasks.spare.gt(SCAN_SLACK) & pec_room.all() & window_room);

    m.section("The chain");
    let chain = t.zero_skip.then(|| {
        m.comment("Element i lies on the head's side of PEC i. A period of 1 enters at the tail.");
        let [up, down] = ["up", "down"].map(|name| {
            let valid = m.signal(&format!("{name}_valid"), Type::from(1).array(pecs + 1));
            (valid, m.signal(&format!("{name}_period"), Type::from(period_bits(t)).array(pecs + 1)))
        });
        m.assign(up.0.at(pecs), 1);
        m.assign(up.1.at(pecs), 1);
        m.unused("tail", (down.0.at(pecs), down.1.at(pecs)));
        m.assign(down.0.at(0), up.0.at(0));
        m.assign(down.1.at(0), up.1.at(0));
        (up, down)
    });
    let products = m.signal("products", pecs * (t.lanes * sum_bits(t)));
    m.generate("gen_pec", "i", pecs, |m, i| {
        m.comment("Bytes are dealt out in turn, so that a short beat loads the PECs evenly.");
        let own = m.signal("own_bytes", 8 * scan);
        m.generate("gen_byte", "j", scan, |m, j| m.assign(own.part(j, 8), bytes.part(j * pecs + i, 8)));
        m.comment("Adjacent taps go to one PEC, so that its two weight reads are in different banks.");
        let mut ports: Vec<_> = dealt.map(|(name, all, width)| (name, all.part(i, p * width))).into();
        if let Some((up, down)) = chain {
            ports.extend([("up_valid_i", up.0.at(i + 1)), ("up_period_i", up.1.at(i + 1))]);
            ports.extend([("up_valid_o", up.0.at(i)), ("up_period_o", up.1.at(i))]);
            ports.extend([("down_valid_i", down.0.at(i)), ("down_period_i", down.1.at(i))]);
            ports.extend([("down_valid_o", down.0.at(i + 1)), ("down_period_o", down.1.at(i + 1))]);
        } else {
            let present = m.signal("present", scan);
            m.generate("gen_present", "j", scan, |m, j| {
                m.assign(present.bit(j), beat.bytes.gt(j * pecs + i))
            });
            ports.push(("present", present));
        }
        m.instance(&pec(t), "u_pec")
            .ports(&[
                ("beat_valid", beat_valid),
                ("beat", beat.whole),
                ("bytes", own),
                ("room", pec_room.bit(i)),
            ])
            .ports(&[
                ("count_o", counts.part(i, count_bits(t))),
                ("count_i", job_counts.part(i, count_bits(t))),
            ])
            .ports(&[
                ("job", job.whole),
                ("agreed", agreed.bit(i)),
                ("ending", ending.bit(i)),
                ("live", live.part(i, p)),
            ])
            .ports(&[("run", run), ("step", step), ("advance", advance), ("conflict", conflict.bit(i))])
            .ports(&[
                ("fill_valid", fill_valid),
                ("fill_row", fill_row),
                ("fill_mask", fill_mask.part(i, slices)),
                ("fill_data", fill_data.part(i, fill_bits)),
            ])
            .ports(&[
                ("valid", valid.bit(i)),
                ("done", done.bit(i)),
                ("sums", products.part(i, t.lanes * sum_bits(t))),
            ])
            .ports(&ports)
            .done();
    });
    m.assign(finished, advance.mux(done, 0));

    m.section("Aggregator");
    m.comment("These follow the task to stage F.");
    let follow = |m: &mut Module, name: &str, flag: Expr| {
        let stages = [("b", step), ("c", step), ("d", step), ("e", advance), ("f", advance)];
        stages.iter().fold(flag, |flag, (stage, enable)| m.capture(&format!("{name}_{stage}"), *enable, flag))
    };
    let last = follow(&mut m, "last", job.last);
    let largest = follow(&mut m, "largest", job.op.eq(t.variant(Operator::Max)));
    m.instance(&aggregator(t), "u_aggregator")
        .ports(&[
            ("valid", valid),
            ("done", done),
            ("products", products),
            ("last", last),
            ("largest", largest),
        ])
        .stream("sums", sums)
        .done();
    m
}
