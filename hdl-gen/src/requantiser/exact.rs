//! The exact unit: a small sequenced datapath that rounds just as the runtimes do.

use pecring_spec::requant::*;
use pecring_sv::*;

use super::CENTRED_BITS;
use super::lane::RESULT_BITS;
use super::steps::{ACTIONS, IDLE, SCALES, SOURCES, Step, routines};
use crate::cells::booth_row;
use crate::{Spec, Types};

/// Bits of the multiplier that one cycle takes.
const DIGIT_BITS: u32 = 4;
const POINT: u32 = MULTIPLIER_BITS;
const FLOAT_BITS: u32 = f32::MANTISSA_DIGITS;

structure! {
    /// What a requantiser in doubt hands to the exact unit.
    pub RequantProblem = requant_problem(t) {
        value: signed(32);
        earlier: signed(CENTRED_BITS), "The value of the pass before.";
        multiplier: MULTIPLIER_BITS;
        exponent: signed(EXPONENT_BITS);
    }
}

structure! {
    /// What the exact unit needs to redo an addition.
    pub RequantRecipe = requant_recipe(t) {
        pair: t.of::<Pair>() => Spec<Pair>;
        late_multiplier: MULTIPLIER_BITS;
        last: signed(32), "The last multiplier, or the constant of fused multiply-adds.";
    }
}

structure! {
    /// One line of a routine of the exact unit.
    ExactStep = exact_step(t) {
        scale: t.enumeration(&SCALES);
        source: t.enumeration(&SOURCES);
        action: t.enumeration(&ACTIONS);
    }
}

/// The step in hand.
struct Sequencer<'a> {
    types: &'a Types,
    step: Rec<ExactStep>,
    /// Cycles into the step, from below zero while a multiplicand doubles.
    count: Reg,
}

impl Sequencer<'_> {
    fn action(&self, name: &str) -> Expr {
        self.types.enumeration(&ACTIONS).variant(&format!("{}{name}", ACTIONS.name))
    }

    fn source(&self, name: &str) -> Expr {
        self.types.enumeration(&SOURCES).variant(&format!("{}{name}", SOURCES.name))
    }

    fn scale(&self, name: &str) -> Expr {
        self.types.enumeration(&SCALES).variant(&format!("{}{name}", SCALES.name))
    }

    fn does(&self, action: &str) -> Expr {
        self.step.action.eq(self.action(action))
    }

    fn encode(&self, step: Step) -> Expr {
        cat([self.action(step.action), self.source(step.source), self.scale(step.scale)])
    }
}

pub fn exact(types: &Types) -> Module {
    let mut m = Module::new(
        "requant_exact",
        "Redoes the product of each lane in doubt, lowest first, with every rounding of the reference \
         runtime. Its inputs hold still meanwhile. The solution leaves out the zero point, and saturates.",
    );
    let lanes = types.n.step_lanes;
    let problem_bits = m.local("ProblemBits", requant_problem(types).width());
    let doubts = m.input("doubts", lanes);
    let problems = m.input("problems", lanes * problem_bits);
    let recipe = m.input("recipe", requant_recipe(types));
    let zero = m.input("zero", signed(8));
    let rounding = m.input("rounding", types.choice::<Rounding>());
    let [as_uint8, adds] = ["as_uint8", "adds"].map(|name| m.input(name, 1));
    let solved = m.output("solved", lanes);
    let solution = m.output("solution", signed(RESULT_BITS));

    let floats = types.onnx_rounding;
    let operand_bits = if floats { CENTRED_BITS + 1 + FLOAT_TERM_SHIFT } else { 32 };
    let total = m.reg_no_reset("total", signed(operand_bits + 32));
    let whole = m.wire("whole", total.q.bits(POINT, operand_bits).signed());
    let right = m.signal("right_shift", signed(EXPONENT_BITS));
    let s = sequence(&mut m, types, doubts.any(), (rounding, adds), right);

    m.section("Operands");
    let chosen = m.capture("chosen", s.does("Idle"), doubts & -doubts);
    let problem = m.signal("problem", requant_problem(types));
    m.comb(&[], |b| {
        b.set(problem, problems.part(0, problem_bits).cast(problem.ty()));
        b.each("i", lanes, |b, i| {
            b.when(chosen.bit(i), |b| b.set(problem, problems.part(i, problem_bits).cast(problem.ty())));
        });
    });
    let pair = recipe.pair;
    let is = |value: Rounding| rounding.eq(types.variant(value));
    let from_sum = m.wire("from_sum", s.step.scale.eq(s.scale("Late")) ^ pair.swapped);
    let term = m.wire("term", from_sum.mux(problem.earlier, problem.value.resize(CENTRED_BITS)));
    let double_term = cat([term.unsigned(), zeros(DOUBLE_TERM_SHIFT)]).signed().resize(operand_bits);
    let mut sources = vec![("Term", double_term), ("Total", whole)];
    let mut added_zero = None;
    if floats {
        m.comment("Where the zero point is added in floats, values enter as the runtime stores them.");
        let lift = m.wire("lift", cat([zeros(1), as_uint8, zeros(7)]).signed());
        let offset = from_sum.mux(pair.sum_offset, pair.operand_offset);
        let float_term = m.wire("float_term", is(Rounding::FloatWithZero).mux(term - offset + lift, term));
        let float_term = cat([float_term.unsigned(), zeros(FLOAT_TERM_SHIFT)]).signed().resize(operand_bits);
        let stored_zero =
            m.wire("stored_zero", is(Rounding::FloatWithZero).mux(zero.resize(CENTRED_BITS) + lift, 0));
        sources[0].1 = is(Rounding::Double).mux(double_term, float_term);
        sources.push(("Zero", stored_zero.resize(operand_bits)));
        sources.push(("Constant", cat([recipe.last.unsigned(), zeros(FUSED_CONSTANT_SHIFT)]).signed()));
        added_zero = Some(stored_zero);
        m.unused("inputs", pair.margin);
    } else {
        let fields = [pair.margin, pair.sum_offset, pair.operand_offset];
        m.unused("inputs", (fields, recipe.last.msb(), zero, as_uint8));
    }
    let source = m.signal("source", signed(operand_bits));
    let multiplier = m.signal("multiplier", MULTIPLIER_BITS);
    let last_multiplier = recipe.last.bits(0, MULTIPLIER_BITS);
    m.comb(&[], |b| {
        b.case(s.step.source, |c| {
            for (name, value) in sources {
                c.arm(s.source(name), |b| b.set(source, value));
            }
            c.default(|b| b.set(source, problem.value.resize(operand_bits)));
        });
        let set = |b: &mut Block, value: Expr, shift: Expr| {
            b.set(multiplier, value);
            b.set(right, shift.resize(EXPONENT_BITS).signed());
        };
        b.case(s.step.scale, |c| {
            c.arm(s.scale("Early"), |b| set(b, pair.early_multiplier, pair.early_shift));
            c.arm(s.scale("Late"), |b| set(b, recipe.late_multiplier, pair.late_shift));
            c.arm(s.scale("Last"), |b| set(b, last_multiplier, pair.last_shift));
            if floats {
                let shift = lit(EXPONENT_BITS, FLOAT_TERM_SHIFT - FUSED_EXPONENT);
                let rest = problem.multiplier.bits(0, REST_BITS).resize(MULTIPLIER_BITS);
                c.arm(s.scale("Rest"), |b| set(b, rest, lit(EXPONENT_BITS, REST_BITS)));
                c.arm(s.scale("Fused"), |b| set(b, last_multiplier, shift));
            }
            c.default(|b| set(b, problem.multiplier, -problem.exponent));
        });
    });
    let shift = m.delay("shift", right.msb().mux(0, right.bits(0, EXPONENT_BITS - 1)));
    let subtracts = m.wire("subtracts", adds & pair.subtract);
    calculate(&mut m, &s, total, Operands { source, multiplier, shift, subtracts });

    m.section("Solution");
    let narrow = RESULT_BITS - 1;
    let beyond = total.q.bits(POINT + narrow - 1, total.q.width() - POINT - narrow + 1);
    let limit = cat([total.q.msb(), (!total.q.msb()).repeat(narrow - 1)]).signed();
    let bounded = m.wire("bounded", (beyond.all() | !beyond.any()).mux(whole.resize(narrow), limit));
    let bounded = bounded.resize(RESULT_BITS);
    m.assign(solution, added_zero.map_or(bounded, |zero| bounded - zero.resize(RESULT_BITS)));
    m.assign(solved, s.does("Give").mux(chosen, 0));
    m.assert("solves_only_doubts", (solved & !doubts).eq(0));
    m
}

fn sequence<'a>(
    m: &mut Module,
    types: &'a Types,
    asked: Expr,
    (rounding, adds): (Expr, Expr),
    right: Expr,
) -> Sequencer<'a> {
    m.section("Routines");
    let step_type = exact_step(types);
    let routines = routines(types.onnx_rounding);
    let lines: usize = routines.iter().map(|routine| routine.steps.len()).sum();
    let step = m.reg("step", step_type, 0);
    let line = m.reg_no_reset("line", bits_for(lines as u32));
    let s = Sequencer { types, step: step.q, count: m.reg_no_reset("count", signed(EXPONENT_BITS)) };
    let [entry, next_line] = ["entry", "next_line"].map(|name| m.signal(name, line.q.width()));
    let next_step = m.signal("next_step", step_type.width());
    m.assign(next_line, s.does("Idle").mux(entry, line.q + 1));
    m.comb(&[], |b| {
        b.set(entry, 0);
        let mut first = routines[0].steps.len();
        for routine in &routines[1..] {
            let adds = if routine.adds { adds } else { !adds };
            b.when(rounding.eq(types.variant(routine.rounding)) & adds, |b| b.set(entry, first as u32));
            first += routine.steps.len();
        }
    });
    m.comb(&[], |b| {
        b.case(next_line, |c| {
            let steps = routines
                .iter()
                .flat_map(|routine| routine.steps.iter().enumerate().map(move |step| (routine, step)));
            for (line, (routine, (index, &step))) in steps.enumerate() {
                c.arm(line as u32, |b| {
                    if index == 0 {
                        b.comment(routine.doc);
                    }
                    b.set(next_step, s.encode(step));
                });
            }
            c.default(|b| b.set(next_step, s.encode(IDLE)));
        });
    });
    let count = s.count;
    let lasts = [("Multiply", 32 / DIGIT_BITS), ("RoundFloat", 2)];
    let lingers =
        m.wire("lingers", any_of(lasts.map(|(action, cycles)| s.does(action) & count.q.ne(cycles - 1))));
    m.comb(&[step.whole(), line, count], |b| {
        b.when(s.does("Give"), |b| b.set(step.d, s.encode(IDLE).cast(step_type)))
            .else_when(lingers, |b| b.set(count.d, count.q + 1))
            .else_when(asked, |b| {
                b.set(step.d, next_step.cast(step_type));
                b.set(line.d, next_line);
                b.set(count.d, (s.does("Start") & right.msb()).mux(right, 0));
            });
    });
    for (index, routine) in routines.iter().enumerate() {
        let first: usize = routines[..index].iter().map(|routine| routine.steps.len()).sum();
        let name = format!("runs_{:?}_{}", routine.rounding, if routine.adds { "sum" } else { "scale" });
        m.cover(&heck::ToSnakeCase::to_snake_case(&*name), !s.does("Idle") & line.q.eq(first as u32));
    }
    s
}

struct Operands {
    source: Expr,
    multiplier: Expr,
    shift: Expr,
    subtracts: Expr,
}

fn calculate(m: &mut Module, s: &Sequencer, total: Reg, operands: Operands) {
    let Operands { source, multiplier, shift, subtracts } = operands;
    let (floats, width, operand_bits) = (s.types.onnx_rounding, total.q.width(), source.width());
    let bits = m.wire("total_bits", total.q.unsigned());
    let negative = total.q.msb();

    m.section("Rounding and adding");
    let fraction = lit(width, (1u32 << POINT) - 1);
    let mut carry = s.does("Add") & subtracts | s.does("RoundUp") | s.does("RoundAway") & !negative;
    let mut dropped = fraction;
    if floats {
        m.comment("A float drops what is over 23 places below the highest bit that differs from the sign.");
        let spare = width - 1 - FLOAT_BITS;
        let mut below = m.wire("differs", bits.bits(FLOAT_BITS, spare) ^ negative.repeat(spare));
        for span in (0..index_bits(spare)).map(|power| 1u32 << power) {
            below = m.wire(&format!("within_{}", 2 * span), below | below >> span);
        }
        let measures = s.does("RoundFloat") & s.count.q.eq(0);
        let mask = m.delay("mask", measures.mux(below, (1u32 << POINT) - 1));
        let odd = m.wire("odd", (bits.bits(1, spare) & mask & !(mask >> 1)).any());
        carry = carry | (s.does("RoundFloat") | s.does("RoundEven")) & odd;
        dropped = mask.resize(width);
    }
    let kept = m.capture("kept", s.does("Keep"), bits ^ subtracts.repeat(width));
    m.comment("Rounding adds just under a half, and one more if a tie goes up.");
    let carry = m.wire("carry", carry);
    let dropped = m.wire("dropped", s.does("Add").mux(0, dropped));
    let addend = m.wire("addend", s.does("Add").mux(kept, dropped >> 1));
    let adjusted = m.wire("adjusted", (bits + addend + carry.resize(width)) & !dropped);

    m.section("Accumulator");
    m.comment(
        "The multiplier starts in the low word, and the product shifts in over it, two Booth rows a cycle.",
    );
    let multiplicand = m.reg_no_reset("multiplicand", signed(operand_bits));
    let partial_bits = operand_bits + DIGIT_BITS;
    let borrowed = m.delay("borrowed", s.does("Multiply") & !s.count.q.msb() & bits.bit(DIGIT_BITS - 1));
    let digits = m.wire("digits", cat([bits.bits(0, DIGIT_BITS), borrowed]));
    let single = m.wire("single", multiplicand.q.resize(operand_bits + 1).unsigned());
    let mut terms = vec![bits.bits(32, operand_bits).signed().resize(partial_bits).unsigned()];
    let mut excess = 0i64;
    for place in (0..DIGIT_BITS).step_by(2) {
        let row = m.wire(&format!("row_{place}"), booth_row(single, single << 1, digits.bits(place, 3)));
        terms.extend([row, digits.bit(place + 2)].map(|term| term.resize(partial_bits) << place));
        excess += 1 << (operand_bits + place);
    }
    let partial = m.wire("partial", sum_of(terms) + (-excess).rem_euclid(1 << partial_bits));
    m.comb(&[total, multiplicand], |b| {
        b.case(s.step.action, |c| {
            c.arm(s.action("Start"), |b| {
                b.when(s.step.source.ne(s.source("Same")), |b| b.set(multiplicand.d, source));
                b.set(total.d, multiplier.resize(width).signed());
            });
            c.arm(s.action("Multiply"), |b| {
                b.when(s.count.q.msb(), |b| {
                    b.comment("This wraps in 32 bits, as TFLite's shift does.");
                    b.set(
                        multiplicand.d,
                        cat([multiplicand.q.bits(0, 31), zeros(1)]).signed().resize(operand_bits),
                    );
                })
                .otherwise(|b| {
                    b.set(total.d, cat([partial, bits.bits(DIGIT_BITS, 32 - DIGIT_BITS)]).signed())
                });
            });
            c.arm(s.action("Shift"), |b| b.set(total.d, total.q >> shift));
            let mut adjusting = vec!["RoundUp", "RoundAway", "Add"];
            if floats {
                adjusting.push("RoundEven");
                let loaded = cat([source.unsigned(), zeros(POINT)]).signed().resize(width);
                c.arm(s.action("Load"), |b| b.set(total.d, loaded));
                c.arm(s.action("RoundFloat"), |b| {
                    b.when(s.count.q.bit(0), |b| b.set(total.d, adjusted.signed()));
                });
            }
            for action in adjusting {
                c.arm(s.action(action), |b| b.set(total.d, adjusted.signed()));
            }
        });
    });
}
