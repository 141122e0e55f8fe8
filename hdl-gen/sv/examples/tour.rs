//! Prints a small design that uses every construct of the builder.

use pecring_sv::*;

record!(Pair { gain, bytes });
record!(Job { op, pair => Pair, pick });

fn fifo(width: u32, depth: u32) -> Module {
    let mut m = Module::new("fifo", "A queue whose depth is a power of two.");
    let width = m.parameter("Width", width);
    let depth = m.parameter("Depth", depth);
    let address_bits = m.local("AddrBits", depth.clog2());
    m.port_group("Entries in");
    let push = m.stream_in("push", width);
    m.port_group("Entries out");
    let pop = m.stream_out("pop", width);

    let entries = m.signal("entries_q", width.array(depth));
    let head = m.reg("head", address_bits + 1, 0);
    let tail = m.reg("tail", address_bits + 1, 0);
    let level = m.wire("level", tail.q - head.q);
    m.assign(push.ready, level.ne(depth));
    m.assign(pop.valid, level.any());
    m.assign(pop.data, entries.at(head.q.bits(0, address_bits)));
    m.comb(&[head, tail], |b| {
        b.when(push.fire(), |b| b.set(tail.d, tail.q + 1));
        b.when(pop.fire(), |b| b.set(head.d, head.q + 1));
    });
    m.clocked(|b| {
        b.when(push.fire(), |b| b.set(entries.at(tail.q.bits(0, address_bits)), push.data));
    });
    m.assert("never_overfull", level.le(depth));
    m.cover("fills", !push.ready);
    m
}

pub fn design() -> Design {
    let mut package = Package::new("pkg", "Types of the tour.");
    let limit = package.constant("Limit", 8, 200, "The largest byte that is counted.");
    let op = package.enumeration(
        "op_e",
        "What to do.",
        2,
        &[("OpAdd", 0, "Add."), ("OpMax", 1, "Keep the larger.")],
    );
    let pair = package.structure(
        "pair_t",
        "Operands.",
        vec![("gain", signed(8), "Factor."), ("bytes", 32.into(), "")],
    );
    let job = package.structure(
        "job_t",
        "A job.",
        vec![("op", op.into(), ""), ("pair", pair.into(), ""), ("pick", 2.into(), "")],
    );
    let (pair, job) = (StructOf::<Pair>::new(pair), StructOf::<Job>::new(job));

    let mut m = Module::new("tour", "Scales four bytes and folds one of them into a total.");
    let input = m.stream_in("job", job);
    let result = m.stream_out("result", pair);
    let small = m.output("small", 3);
    let last_op = m.output("last_op", op);
    let queued = m.stream("queued", job);
    m.instance(&fifo(job.width(), 4), "u_jobs").stream("push", input).stream("pop", queued).done();

    m.section("Products");
    let (operands, pick) = (queued.data.pair, queued.data.pick);
    let products = m.signal("products", signed(16).array(4));
    let below = m.signal("below", 4);
    m.generate("gen_lane", "i", 4, |m, i| {
        let operand = m.wire("operand", operands.bytes.part(i, 8));
        m.assign(products.at(i), operand.signed().resize(16) * operands.gain.resize(16));
        m.assign(below.bit(i), operand.lt(limit) & pick.ne(i));
        m.assert("sign_is_kept", (operand.eq(1) & operands.gain.lt(0)).implies(products.at(i).lt(0)));
    });
    m.assign(small, below.count_ones(3));

    m.section("Total");
    let total = m.reg("total", signed(32), -1);
    let history = m.reg_no_reset("history", Type::from(2).array(2));
    let mode = m.reg("mode", op, op.variant("OpAdd"));
    let first = m.signal("first", 2);
    let chosen = m.wire("chosen", (products.at(pick) + (products.at(first) >> 1)).resize(32));
    m.comb(&[total, mode, history], |b| {
        b.set(first, 0);
        b.each("i", 4, |b, i| {
            b.when(below.bit(3 - i), |b| b.set(first, 3 - i));
        });
        b.when(queued.fire(), |b| {
            b.set(history.d.at(pick.bit(0)), pick);
            b.set(mode.d, below.all().mux(op.variant("OpMax"), queued.data.op));
            b.case(queued.data.op, |c| {
                c.arm(op.variant("OpAdd"), |b| b.set(total.d, total.q + chosen));
                c.arm(op.variant("OpMax"), |b| b.set(total.d, chosen.gt(total.q).mux(chosen, total.q)));
            });
        });
    });
    m.assign(last_op, mode.q);
    m.comment("The picked byte goes out beside the total.");
    let picked = operands.bytes.part(pick, 8);
    let gain =
        (picked + cat([history.q.at(0), history.q.at(1), zeros(3), picked.bit(7)])).bits(1, 7).resize(8);
    let data = m.pack("folded", pair, Pair { gain: gain.signed(), bytes: total.q.unsigned() });
    m.instance(&fifo(pair.width(), 2), "u_results")
        .stream("push", queued.with(data))
        .stream("pop", result)
        .done();
    Design::new(&package, &m, "demo")
}

fn main() {
    design().files().iter().for_each(|(_, text)| println!("{text}"));
}
