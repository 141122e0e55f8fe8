//! A row's total, and the factors that follow from it.

use pecring_spec::rows::*;
use pecring_sv::*;

use super::records::*;
use crate::{Of, Types};

/// Bits after the point of a reciprocal or a reciprocal root, which lies between 1 and 2.
const ESTIMATE_POINT: u32 = UNIT_POINT - 2;
/// Newton's steps after the first guess.
const REFINEMENTS: u32 = 3;
/// The shifts that bring the total's leading bit to the top. Each is made if it loses nothing.
const STRIDES: [u32; 3] = [1, 2, 8];
/// Turns count down: the last has the short stride, these have the middle one, and the earlier ones the long one.
const MIDDLE_TURNS: u32 = 3;
/// A sum of exponentials is at least 1, which is 13 bits from the top. A variance that is not 0 is at most 43.
const SOFTMAX_TURNS: u32 = MIDDLE_TURNS + 1;
const NORM_TURNS: u32 = MIDDLE_TURNS + 5;
/// How far the length and the sum of the distances can always be shifted left beyond half of the total's shift.
const HEADROOM: u32 = 3;

pecring_spec::choice! {
    /// What the row unit's solver does next. From `AddSquares` on, but for the two that say so, it waits for a product.
    SolverStep {
        /// It adds up terms, or makes outputs.
        Streaming,
        /// It squares the sum of the distances.
        SquareSum,
        /// It adds the length times the sum of their squares to epsilon.
        AddSquares,
        /// It takes the squared sum off that.
        TakeSquare,
        /// It shifts the total left, at once.
        Normalise,
        /// It starts a linear guess, at once.
        Guess,
        /// It updates the estimate, and multiplies that by the total or, in the end, by the gain.
        Refine,
        /// For a root, it multiplies by the estimate again.
        Square,
        /// It multiplies the estimate by its error.
        Correct,
        /// It stores the gain.
        Gain,
        /// It stores the centre.
        Centre,
    }
}

/// What the parts of the solver share.
#[derive(Clone, Copy)]
struct State {
    settings: Rec<RowSettings>,
    term: Rec<RowTerm>,
    /// The term is one of the total, or the header, or that of an output.
    sums: Expr,
    heads: Expr,
    outputs: Expr,
    /// The step that is taken in this cycle, or `Streaming`.
    step: Expr,
    /// A bit for each stride, and whether the total is shifted by it in this cycle.
    shifts: Expr,
    adds_products: Expr,
    guessed: Expr,
    refined: Expr,
    product: Expr,
    high: Expr,
}

impl State {
    fn takes(self, t: &Types, step: SolverStep) -> Expr {
        self.step.eq(t.variant(step))
    }
}

pub fn solver(t: &Types) -> Module {
    let mut m = Module::new(
        "row_solver",
        "Adds up a row's terms. When the header comes, it finds the total's reciprocal, or for a normalisation \
         its reciprocal root, by Newton's method on the shared multiplier. Then it gives that multiplier the \
         factors of each output. Its cycles never depend on the values.",
    );
    let settings = m.input("settings", row_settings(t));
    let (valid, term) = (m.input("term_valid", 1), m.input("term", row_term(t)));
    let (factors, product) = (Factors::output(&mut m, t), Product::input(&mut m, t));
    m.port_group("For the outputs, which may be asked for after solved_o");
    let (gain_out, shift_out) = (m.output("gain", guarded_bits(t)), m.output("shift", shift_bits(t)));
    let solved = m.output("solved", 1);

    let is_value = term.tag.usage.eq(t.variant(ReadUse::Value));
    let sums = m.wire("sums", valid & is_value & !term.tag.outputs);
    let (heads, outputs) = (m.wire("heads", valid & !is_value), m.wire("outputs", valid & term.tag.outputs));
    let total = m.reg_no_reset("total", t.size("RowTotalBits", ROW_TOTAL_BITS, "The total of a row."));
    let state = State {
        settings,
        term,
        sums,
        heads,
        outputs,
        step: m.signal("step", t.choice::<SolverStep>()),
        shifts: m.signal("shifts", STRIDES.len() as u32),
        adds_products: m.signal("adds_products", 1),
        guessed: m.signal("guessed", 1),
        refined: m.signal("refined", 1),
        product: product.value,
        high: m.wire("high", high(t, product.value)),
    };
    m.section("Steps");
    sequence(&mut m, t, state, product.valid & product.solving, total.q);
    m.comment("An output's constants take longer to come than the last product.");
    m.assign(
        solved,
        settings
            .softmax
            .mux(state.takes(t, SolverStep::Refine) & state.refined, state.takes(t, SolverStep::Gain)),
    );
    m.section("The total");
    add_up(&mut m, t, state, total);
    m.section("The gain, the centre and the shift");
    let [gain, centre, shift] = scales(&mut m, t, state);
    m.assign(gain_out, gain);
    m.assign(shift_out, shift);
    m.section("The next factors");
    choose_factors(&mut m, t, state, [total.q, gain, centre], factors);
    m.unused_rest("fields", (settings, term, product.last, product.value));
    m
}

/// The member of the constants that a term's word holds.
fn constants<R: pecring_spec::record::Record>(m: &mut Module, t: &Types, name: &str, word: Expr) -> Of<R> {
    m.wire(name, word.bits(0, t.of::<R>().dim()).cast(t.of::<R>()))
}

/// Drives the step, the shifts and the progress of the refinement.
fn sequence(m: &mut Module, t: &Types, state: State, returns: Expr, total: Expr) {
    use SolverStep::*;
    let softmax = state.settings.softmax;
    let next = m.reg("next_step", t.choice::<SolverStep>(), t.variant(Streaming));
    let is = |step| next.q.eq(t.variant(step));
    let goes = m.wire("goes", returns | is(SquareSum) | is(Normalise) | is(Guess));
    m.assign(state.step, goes.mux(next.q, t.variant(Streaming)));
    let turn = m.reg_no_reset("turn", bits_for(NORM_TURNS));
    let refinements = m.reg("refinements", bits_for(REFINEMENTS), 0);
    m.assign(state.guessed, !refinements.q.any());
    m.assign(state.refined, refinements.q.eq(REFINEMENTS));
    let turns = [!turn.q.any(), turn.q.any() & turn.q.le(MIDDLE_TURNS), turn.q.gt(MIDDLE_TURNS)];
    for (index, (stride, has_turn)) in (0..).zip(STRIDES.into_iter().zip(turns)) {
        m.assign(
            state.shifts.bit(index),
            is(Normalise) & has_turn & !total.bits(total.dim() - stride, stride).any(),
        );
    }
    m.comment("A root needs an even shift.");
    let is_normal = m.wire("is_normal", turn.q.eq((!softmax).resize(turn.q.dim())));
    let adds_products = m.delay("waits_for_squares", is(AddSquares) | is(TakeSquare));
    m.assign(state.adds_products, adds_products);

    let go = |b: &mut Block, to| b.set(next.d, t.variant(to));
    let fork = |b: &mut Block, to_softmax, to_norm| {
        b.set(next.d, softmax.mux(t.variant(to_softmax), t.variant(to_norm)))
    };
    m.comb(&[next, turn, refinements], |b| {
        b.case(state.step, |c| {
            c.arm(t.variant(SquareSum), |b| go(b, AddSquares));
            c.arm(t.variant(AddSquares), |b| go(b, TakeSquare));
            c.arm(t.variant(TakeSquare), |b| go(b, Normalise));
            c.arm(t.variant(Normalise), |b| {
                b.set(turn.d, turn.q - 1);
                b.when(is_normal, |b| go(b, Guess));
            });
            c.arm(t.variant(Guess), |b| go(b, Refine));
            c.arm(t.variant(Refine), |b| {
                b.set(refinements.d, refinements.q + 1);
                b.when(state.refined, |b| go(b, Gain)).otherwise(|b| fork(b, Correct, Square));
            });
            c.arm(t.variant(Square), |b| go(b, Correct));
            c.arm(t.variant(Correct), |b| go(b, Refine));
            c.arm(t.variant(Gain), |b| fork(b, Streaming, Centre));
            c.arm(t.variant(Centre), |b| go(b, Streaming));
            c.default(|b| {
                b.when(state.heads, |b| {
                    fork(b, Normalise, SquareSum);
                    b.set(turn.d, softmax.mux(lit(turn.q.dim(), SOFTMAX_TURNS), NORM_TURNS));
                });
            });
        });
    });
    m.assert("terms_wait_for_the_solver", (state.sums | state.heads | state.outputs).implies(is(Streaming)));
}

fn add_up(m: &mut Module, t: &Types, state: State, total: Reg) {
    let (bits, point) = (total.q.dim(), total_point(t));
    let header = constants::<NormHeader>(m, t, "norm_header", state.term.word);
    let term = cat([state.term.value.bits(0, factor_bits(t)), zeros(point)]).resize(bits);
    let addend = m.wire("addend", state.adds_products.mux(state.product.bits(0, bits), term));
    let adds = m.wire(
        "adds",
        state.sums | state.takes(t, SolverStep::AddSquares) | state.takes(t, SolverStep::TakeSquare),
    );
    let sum = m.wire("sum", (state.term.tag.first & !state.adds_products).mux(0, total.q) + addend);
    m.comb(&[total], |b| {
        b.when(state.heads & !state.settings.softmax, |b| b.set(total.d, header.epsilon.resize(bits)));
        for (index, stride) in (0..).zip(STRIDES) {
            b.when(state.shifts.bit(index), |b| b.set(total.d, total.q << stride));
        }
        b.when(adds, |b| b.set(total.d, sum));
    });
}

fn total_point(t: &Types) -> Dim {
    t.size("RowTotalPoint", ROW_TOTAL_POINT, "Bits after the point of a row's total.")
}

/// A normalised value is `centre - distance * gain`. The two start as the sum of the distances and the length,
/// and are shifted half as far as the total. A softmax has a gain only, and shifts its outputs instead.
fn scales(m: &mut Module, t: &Types, state: State) -> [Expr; 3] {
    let State { settings, term, high, .. } = state;
    let (bits, headroom) = (guarded_bits(t), headroom(t));
    let header = constants::<SoftmaxHeader>(m, t, "softmax_header", term.word);
    let [gain, centre] = ["gain", "centre"].map(|name| m.reg_no_reset(name, bits));
    let exponent = m.reg_no_reset("exponent", shift_bits(t));
    let root_point = ESTIMATE_POINT + (ROW_TOTAL_BITS - ROW_TOTAL_POINT) / 2 + HEADROOM;
    let dropped = m.local("DroppedBits", root_point - NORMALISED_POINT - GUARD_BITS);
    let rooted = m.wire("rooted", state.product.bits(dropped, bits));
    m.comment("Twice the reciprocal, which TFLite keeps below 1.");
    let doubled =
        high.bit(high.dim() - 2).mux(ones(factor_bits(t) - 1), cat([high.bits(0, high.dim() - 2), zeros(1)]));
    let doubled = m.wire("doubled", doubled.resize(bits));
    let raised = |value: Expr| value.resize(bits) << headroom;
    let so_far = term.tag.first.mux(0, distance_sum(t, centre.q));
    let distances = m.wire("more_distances", so_far + term.tag.distance.resize(so_far.dim()));
    m.comb(&[gain, centre, exponent], |b| {
        b.when(state.sums & !settings.softmax, |b| {
            b.set(centre.d, raised(distances));
        });
        b.when(state.heads, |b| {
            b.set(gain.d, settings.softmax.mux(header.factor.resize(bits), raised(settings.length)));
            b.set(exponent.d, header.shift);
        });
        for (index, stride) in (0..).zip(STRIDES) {
            b.when(state.shifts.bit(index), |b| b.set(exponent.d, exponent.q - stride));
            if stride > 1 {
                b.when(state.shifts.bit(index) & !settings.softmax, |b| {
                    [gain, centre].into_iter().for_each(|scale| b.set(scale.d, scale.q << (stride / 2)));
                });
            }
        }
        b.when(state.takes(t, SolverStep::Gain), |b| b.set(gain.d, settings.softmax.mux(doubled, rooted)));
        b.when(state.takes(t, SolverStep::Centre), |b| b.set(centre.d, rooted));
    });
    m.comment("The last outputs of the row before may need theirs after the header has come.");
    let shift = m.capture("shift", state.takes(t, SolverStep::Gain), settings.softmax.mux(exponent.q, 0));
    [gain.q, centre.q, shift]
}

/// What the centre holds until the total is shifted.
fn distance_sum(t: &Types, centre: Expr) -> Expr {
    centre.bits(headroom(t), length_bits(t) + 8)
}

fn headroom(t: &Types) -> Dim {
    t.size("RowHeadroom", HEADROOM, "Bits after the point of the length and of the sum of the distances.")
}

/// Gives the slope of the first guess, the present estimate and the next.
fn estimate(m: &mut Module, t: &Types, state: State) -> [Expr; 3] {
    let (ty, softmax) = (signed(factor_bits(t)), state.settings.softmax);
    let mut constant = |name: &str, real: f64, doc: &str| {
        m.constant(name, ty, (real * f64::from(1 << ESTIMATE_POINT)).round() as i32, doc)
    };
    let [reciprocal, root] = [
        [
            ("ReciprocalBase", 48.0 / 17.0, "48/17, as in gemmlowp."),
            ("ReciprocalSlope", -32.0 / 17.0, "-32/17."),
        ],
        [
            ("RootBase", 273.0 / 128.0, "273/128."),
            ("RootSlope", -39.0 / 32.0, "-39/32: this line is within 9%."),
        ],
    ]
    .map(|line| line.map(|(name, real, doc)| constant(name, real, doc)));
    let [base, slope] = [0, 1].map(|index| softmax.mux(reciprocal[index], root[index]));
    let updated = m.signal("updated", ty);
    let present = m.capture("estimate", state.takes(t, SolverStep::Refine), updated);
    m.assign(updated, state.guessed.mux(base, present) + state.guessed.mux(state.high, state.high << 2));
    [slope, present, updated]
}

fn choose_factors(m: &mut Module, t: &Types, state: State, [total, gain, centre]: [Expr; 3], out: Factors) {
    use SolverStep::*;
    let (State { settings, term, high, .. }, bits, point) = (state, factor_bits(t), total_point(t));
    let [slope, present, updated] = estimate(m, t, state);
    let channel = constants::<NormChannel>(m, t, "channel", term.word);
    let fraction = m.wire("fraction", total.bits(total.dim() - (bits - 1), bits - 1).resize(bits));
    let deviation = m.wire("deviation", centre - term.value);
    let distances = m.wire("distances", distance_sum(t, centre).resize(bits) << (point / 2));
    let one = m.constant("One", signed(bits), 1 << ESTIMATE_POINT, "What an exact estimate would give.");
    let error = m.wire("error", settings.softmax.mux(one, one >> 1) - high);
    let unsigned = |value: Expr| cat([zeros(1), value.bits(0, bits)]).signed();
    let give = |b: &mut Block, narrow: Expr, wide: Expr| {
        b.set(out.narrow, narrow);
        b.set(out.wide, wide);
    };
    m.comb(&[], |b| {
        b.set(out.valid, 1);
        b.case(state.step, |c| {
            c.arm(t.variant(SquareSum), |b| give(b, -distances.signed(), unsigned(distances)));
            c.arm(t.variant(Guess), |b| give(b, slope, unsigned(fraction)));
            c.arm(t.variant(Refine), |b| {
                give(b, updated, state.refined.mux(unsigned(gain), unsigned(fraction)))
            });
            c.arm(t.variant(Square), |b| give(b, present, high.resize(bits + 1) << 1));
            c.arm(t.variant(Correct), |b| give(b, present, error.resize(bits + 1)));
            c.arm(t.variant(Gain), |b| {
                give(b, present, unsigned(centre));
                b.set(out.valid, !settings.softmax);
            });
            c.default(|b| {
                let normalised = settings.softmax.mux(gain.bits(0, bits), deviation.bits(GUARD_BITS, bits));
                b.comment("An exponential lies where a channel has its gain.");
                give(b, normalised.signed(), channel.gain.resize(bits + 1));
                b.when(state.heads, |b| {
                    give(
                        b,
                        total.bits(point, bits).signed(),
                        (settings.length.resize(bits + 1) << point).signed(),
                    );
                });
                b.set(out.valid, state.outputs | state.heads & !settings.softmax);
            });
        });
    });
    m.assign(out.solving, !state.outputs);
    m.assign(out.last, term.tag.last);
    m.assign(out.offset, (state.outputs & !settings.softmax).mux(channel.offset, 0));
    m.unused("guard", deviation.bits(0, GUARD_BITS));
}
