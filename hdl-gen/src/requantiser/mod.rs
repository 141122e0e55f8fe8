//! A core's requantisers: narrow lanes that estimate, and one exact unit for what they cannot be sure of.

mod estimate;
mod exact;
mod lane;
mod steps;

use pecring_spec::Config;
use pecring_spec::isa::TABLE_WORD_BYTES;
use pecring_spec::requant::{Channel, Combine, Finish, Rounding};
use pecring_sv::*;

use crate::{Fields, Types};

/// Cycles from the first pass of an input until its product is in a lane's last register.
const STAGES: u32 = 3;
/// Bits of a byte less a zero point.
const CENTRED_BITS: u32 = 9;

pub fn requantisers(config: &Config, types: &Types) -> Module {
    let mut m = Module::new(
        "requantisers",
        "Turns sums into bytes, in order, four cycles after they are taken. An input takes one cycle, or two \
         in an addition and four in a multiplication, and holds still until it is taken. Each lane only \
         estimates its product. Where that is too close to a tie to round, all lanes wait while the exact \
         unit redoes it.",
    );
    let lanes = types.n.step_lanes;
    let channel_type = types.of::<Channel>();
    m.port_group("Sums in. Lane 0 is always used");
    let valid = m.input("in_valid", 1);
    let ready = m.output("in_ready", 1);
    let sums = m.input("sums", lanes * 32);
    let operands = m.input("operands", lanes * 8);
    let channels = m.input("channels", lanes * channel_type.width());
    let finish = m.input("finish", types.of::<Finish>());
    let used = m.input("used", lanes);
    let tag = m.input("tag", 1);
    m.port_group("Bytes out, with no back-pressure");
    let out_valid = m.output("out_valid", 1);
    let bytes = m.output("bytes", lanes * 8);
    let out_tag = m.output("tag", 1);
    m.port_group("The function table, which is indexed by the unsigned byte");
    let table = lane::table_ports(&mut m);
    let doubts = m.signal("doubts", lanes);
    let advance = m.wire("advance", !doubts.any());
    let [giving, adding] = ["giving", "adding"].map(|name| m.reg(name, STAGES, 0));

    m.section("Passes");
    m.comment(
        "An addition sends the sum and then the operand through the lanes. A multiplication sends the sum \
         with the operand as its scale, waits for that product, and sends it through again.",
    );
    let phase = m.reg("phase", 2, 0);
    let is = |combine: Combine| finish.combine.eq(types.variant(combine));
    let adds = m.wire("adds", is(Combine::Add));
    let multiplies = m.wire("multiplies", is(Combine::Multiply));
    let last = m.wire("last_pass", adds.mux(phase.q.eq(1), !multiplies | phase.q.eq(STAGES)));
    let recipe_held = m.signal("recipe_held", 1);
    m.assign(ready, advance & (!valid | last));
    m.comb(&[phase], |b| {
        b.when(valid & advance, |b| {
            b.when(last, |b| b.set(phase.d, 0))
                .else_when(!adds | recipe_held, |b| b.set(phase.d, phase.q + 1));
        });
    });
    let pair = finish.pair;
    let second = m.wire("second_pass", phase.q.eq(1));
    let pass = m.pack(
        "pass",
        lane::requant_pass(types),
        lane::RequantPass {
            takes_bias: !adds & !multiplies,
            takes_operand: second,
            takes_product: phase.q.eq(STAGES),
            offset: second.mux(pair.operand_offset, pair.sum_offset),
            operand_offset: pair.operand_offset,
            negates: adds & pair.subtract & (pair.swapped ^ second),
            factors: multiplies & !last,
        },
    );
    m.assume("lane_0_is_used", valid.implies(used.bit(0)));

    m.section("What travels beside the lanes");
    let Fields::<Finish> { zero, min, max, lookup, rounding, as_uint8, .. } = *finish;
    let entering = m.pack(
        "ticket",
        requant_ticket(types),
        RequantTicket { zero, min, max, lookup, rounding, as_uint8, adds, tag },
    );
    let [young, middle, ticket] = carry(&mut m, "ticket", advance, entering);
    let [_, _, lanes_used] = carry(&mut m, "used", advance, used);
    let factors = m.capture("factors_1", advance, pass.factors);
    let factors = m.capture("factors_2", advance, factors);
    m.comment("Only an input's last pass gives a result.");
    m.comb(&[giving, adding], |b| {
        b.when(advance, |b| {
            b.set(giving.d, cat([giving.q.bits(0, STAGES - 1), valid & last]));
            b.set(adding.d, cat([adding.q.bits(0, STAGES - 1), valid & last & adds]));
        });
    });
    let leaving = m.wire("leaving", giving.q.msb() & advance);
    let left = m.flop("left", leaving, 0);
    m.assign(out_valid, left);
    let left_tag = m.delay("left_tag", ticket.tag);
    m.assign(out_tag, left_tag);
    let looked_up = m.delay("looked_up", ticket.lookup);

    m.section("The constants of an addition");
    m.comment("There is one copy, so an addition with other constants waits for those ahead of it.");
    let first_channel = m.wire("first_channel", channels.part(0, channel_type.width()).cast(channel_type));
    let wanted = m.pack(
        "wanted_recipe",
        exact::requant_recipe(types),
        exact::RequantRecipe {
            pair,
            late_multiplier: first_channel.late_multiplier,
            last: first_channel.bias,
        },
    );
    m.unused_rest("first_channel", first_channel);
    let recipe = m.capture("recipe", !adding.q.any(), wanted);
    m.assign(recipe_held, !adding.q.any() | recipe.whole.eq(wanted));
    m.cover("waits_for_recipe", valid & adds & !recipe_held);

    m.section("Lanes");
    let rounds_twice = young.rounding.eq(types.variant(Rounding::Double));
    let nudges = m.capture("nudges", advance, giving.q.bit(0) & !young.adds & rounds_twice);
    let margin = m.wire("margin", adding.q.bit(1).mux(recipe.pair.margin, 0));
    let checked = m.capture("checked", advance, ones(lane::CHECKED_BITS) << margin);
    let centred = |bound: Expr| bound.resize(CENTRED_BITS) - middle.zero.resize(CENTRED_BITS);
    let floor = m.capture("floor", advance, centred(middle.min));
    let ceiling = m.capture("ceiling", advance, centred(middle.max));
    m.comment("Empty lanes rest. An earlier pass is in them only while its input is valid.");
    let moves = m.wire("lanes_move", advance & (valid | giving.q.bits(0, STAGES - 1).any()));
    let problem_bits = m.local("ProblemBits", exact::requant_problem(types).width());
    let problems = m.signal("problems", lanes * problem_bits);
    let solved = m.signal("solved", lanes);
    let solution = m.signal("solution", signed(lane::RESULT_BITS));
    m.generate("gen_lane", "i", lanes, |m, i| {
        m.instance(&lane::lane(types), "u_lane")
            .ports(&[("advance", moves), ("pass", pass.whole)])
            .ports(&[("sum", sums.part(i, 32)), ("operand", operands.part(i, 8))])
            .port("channel", channels.part(i, channel_type.width()).cast(channel_type))
            .ports(&[("accumulates", adding.q.bit(1)), ("factors", factors), ("nudges", nudges)])
            .ports(&[("live", giving.q.msb() & lanes_used.bit(i)), ("checked", checked)])
            .ports(&[("floor", floor), ("ceiling", ceiling), ("doubt", doubts.bit(i))])
            .ports(&[("problem", problems.part(i, problem_bits)), ("solved", solved.bit(i))])
            .port("solution", solution)
            .ports(&[
                ("zero", ticket.zero),
                ("min", ticket.min),
                ("max", ticket.max),
                ("lookup", ticket.lookup),
            ])
            .ports(&[("looked_up", looked_up), ("result", bytes.part(i, 8))])
            .ports(&[("table_write", table.enable), ("table_row", table.address), ("table_data", table.data)])
            .done();
    });
    m.instance(&exact::exact(types), "u_exact")
        .ports(&[("doubts", doubts), ("problems", problems), ("recipe", recipe.whole)])
        .ports(&[
            ("zero", ticket.zero),
            ("rounding", ticket.rounding),
            ("as_uint8", ticket.as_uint8),
            ("adds", ticket.adds),
        ])
        .ports(&[("solved", solved), ("solution", solution)])
        .done();
    if config.step_lanes() > 1 {
        m.cover("several_lanes_doubt", (doubts & (doubts - 1)).any());
    }
    m
}

/// Rows of the function table.
const TABLE_ROWS: u32 = 256 / TABLE_WORD_BYTES;

structure! {
    /// What the requantisers need of an input after its first stage.
    RequantTicket = requant_ticket(t) {
        zero: signed(8);
        min: signed(8);
        max: signed(8);
        lookup: 1;
        rounding: t.choice::<Rounding>();
        as_uint8: 1;
        adds: 1;
        tag: 1;
    }
}

/// `<name>_1_q` and so on: the value as it stands in each stage.
fn carry<W: Wire>(m: &mut Module, name: &str, advance: Expr, mut value: W) -> [W; STAGES as usize] {
    std::array::from_fn(|index| {
        value = m.capture(&format!("{name}_{}", index + 1), advance, value);
        value
    })
}
