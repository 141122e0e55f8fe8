//! A core's requantisers: an exact pipeline from sums to bytes. `docs/requantiser.md` has the arithmetic.

mod combiner;
mod float;
mod fuser;
mod records;
mod rounder;
mod scaler;
mod table;

pub use fuser::fuser;
pub use table::TableWrite;

use pecring_spec::requant::{Channel, Combine, Finish};
use pecring_sv::*;

use crate::Types;
use crate::types::Of;
use records::*;
pub(crate) use records::{centred_bits, exponent_bits, float_bits, multiplier_bits, term_shift_bits};

/// The ports of the requantisers, with or without the fuser round them.
#[derive(Clone, Copy)]
struct Ports {
    valid: Expr,
    ready: Expr,
    sums: Expr,
    operands: Expr,
    channels: Expr,
    finish: Of<Finish>,
    tag: Expr,
    out_valid: Expr,
    bytes: Expr,
    out_tag: Expr,
    table: TableWrite,
}

impl Ports {
    fn declare(m: &mut Module, t: &Types) -> Self {
        let lanes = t.n.step_lanes;
        m.port_group("Sums in");
        let valid = m.input("in_valid", 1);
        let ready = m.output("in_ready", 1);
        let sums = m.input("sums", lanes * sum_bits(t));
        let operands = m.input("operands", lanes * output_bits(t));
        let channels = m.input("channels", lanes * t.of::<Channel>().dim());
        let finish = m.input("finish", t.of::<Finish>());
        let tag = m.input("tag", 1);
        m.port_group("Bytes out, with no back-pressure");
        let out_valid = m.output("out_valid", 1);
        let bytes = m.output("bytes", lanes * output_bits(t));
        let out_tag = m.output("tag", 1);
        m.port_group("The function table, which is indexed by the unsigned byte");
        let table = TableWrite::input(m, t);
        Self { valid, ready, sums, operands, channels, finish, tag, out_valid, bytes, out_tag, table }
    }
}

pub fn requantisers(t: &Types) -> Module {
    let mut m = Module::new(
        "requantisers",
        "Turns steps of sums into bytes, in order. Sums go straight to the scaler and leave 7 cycles later; \
         element-wise operators take 5 more in the combiner. No stage ever stalls, so when a step is taken \
         depends only on the operators. It must hold still until then.",
    );
    let Ports { valid, ready, sums, operands, channels, finish, tag, out_valid, bytes, out_tag, table } =
        Ports::declare(&mut m, t);
    let lanes = t.n.step_lanes;

    let inside = Occupancy::signals(&mut m);
    let looping = m.signal("looping", 1);
    let Admitted { takes_sums, takes_pair, pass, last_pass } =
        admit(&mut m, t, [valid, ready], finish, inside, looping);

    m.section("The pipeline");
    let ending = Ending {
        zero: finish.zero,
        min: finish.min,
        max: finish.max,
        lookup: finish.lookup,
        rounding: finish.rounding,
        as_uint8: finish.as_uint8,
        tag,
    };
    let ending = m.pack("ending", records::ending(t), ending);
    let first_channel = m.unpack("first_channel", t.of::<Channel>(), channels, 0);
    let low_bytes = m.signal("low_bytes", lanes * output_bits(t));
    m.generate("gen_lane", "i", lanes, |m, i| {
        m.assign(low_bytes.part(i, output_bits(t)), sums.bits(i * sum_bits(t), output_bits(t)));
    });
    let terms = Terms::signals(&mut m, t);
    m.instance(&combiner::combiner(t), "u_combiner")
        .ports(&[
            ("valid", takes_pair),
            ("pass", pass),
            ("last_pass", last_pass),
            ("combine", finish.combine),
        ])
        .port("pair", finish.pair)
        .port("channel", first_channel)
        .alike((ending, low_bytes, operands, inside, terms))
        .done();
    let products = Products::signals(&mut m, t);
    m.instance(&scaler::scaler(t), "u_scaler")
        .ports(&[("valid", takes_sums), ("sum_shift", finish.sum_shift)])
        .alike((sums, channels, ending, terms, looping, products))
        .done();
    let levels = Levels::signals(&mut m, t);
    m.instance(&rounder::rounder(t), "u_rounder").alike((products, levels)).done();
    m.instance(&table::function_table(t), "u_table")
        .alike((table, levels, out_valid, bytes))
        .port("tag", out_tag)
        .done();
    m.unused_rest("other_fields", finish);
    m
}

/// What enters the pipeline in this cycle.
struct Admitted {
    takes_sums: Expr,
    takes_pair: Expr,
    pass: Expr,
    last_pass: Expr,
}

fn admit(
    m: &mut Module,
    t: &Types,
    [valid, ready]: [Expr; 2],
    finish: Of<Finish>,
    inside: Occupancy,
    looping: Expr,
) -> Admitted {
    m.section("Taking a step");
    m.comment(
        "No step may overtake one on a longer way. A square enters the scaler again 4 cycles after it leaves \
         the combiner, which must then have nothing to give.",
    );
    let is = |combine: Combine| finish.combine.eq(t.variant(combine));
    let plain = m.wire("plain", is(Combine::None));
    let squares_ahead = is(Combine::Square).mux(inside.square_collides, inside.holds_square);
    let waits = m.wire("waits", plain.mux(inside.holds_any | looping, squares_ahead));
    let goes = m.wire("goes", valid & !waits);
    m.cover("sums_wait_for_the_combiner", valid & plain & inside.holds_any);
    m.cover("sums_wait_for_a_square", valid & plain & looping);
    let mut pass = zeros(pass_bits(t));
    let mut last = lit(1, 1);
    if t.onnx_rounding {
        let count = m.reg("pass", pass_bits(t), 0);
        let ends = |of: Combine| count.q.eq(of.passes() - 1);
        let [two, three] = [Combine::FloatAdd, Combine::FloatSubtract];
        last = m.wire("last_pass", is(two).mux(ends(two), !is(three) | ends(three)));
        m.assign(count.d, goes.mux(last.mux(0, count.q + 1), count.q));
        pass = count.q;
    }
    m.assign(ready, !waits & last);
    Admitted { takes_sums: goes & plain, takes_pair: goes & !plain, pass, last_pass: last }
}
