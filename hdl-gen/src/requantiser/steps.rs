//! The exact unit's routines, one for each way of rounding.

use pecring_spec::record::Choices;
use pecring_spec::requant::Rounding;

pub const ACTIONS: Choices = Choices {
    name: "Exact",
    doc: "A step of the exact unit, on an accumulator with 31 bits after the point.",
    variants: &[
        ("Idle", "Waits for a lane in doubt."),
        ("Start", "Takes a multiplicand and a multiplier."),
        ("Multiply", "Doubles the multiplicand for a positive exponent, then takes a digit a cycle."),
        ("Shift", "Shifts right for a negative exponent."),
        ("RoundUp", "To an integer, with ties up."),
        ("RoundAway", "To an integer, with ties away from zero."),
        ("Keep", "Sets the accumulator aside."),
        ("Add", "Adds or subtracts what was set aside."),
        ("Give", "Hands the result to the lane."),
        ("Load", "Takes an integer."),
        ("RoundFloat", "To 24 significant bits, with ties to even, in two cycles."),
        ("RoundEven", "To an integer, with ties to even."),
    ],
};

pub const SOURCES: Choices = Choices {
    name: "Input",
    doc: "The integer that a step of the exact unit takes.",
    variants: &[
        ("Value", "The lane's."),
        ("Term", "That of the term whose scale the step names."),
        ("Total", "The accumulator's whole part."),
        ("Same", "The last multiplicand."),
        ("Zero", "The zero point."),
        ("Constant", "That of fused multiply-adds."),
    ],
};

pub const SCALES: Choices = Choices {
    name: "Scale",
    doc: "The multiplier that a step of the exact unit takes, and the exponent that it leaves for the next.",
    variants: &[
        ("Lane", "The lane's."),
        ("Early", "That of an addition's early term."),
        ("Late", "That of its late term."),
        ("Last", "That of their sum."),
        ("Rest", "The fraction that the last multiplier is too high by."),
        ("Fused", "The shift that follows fused multiply-adds."),
    ],
};

/// Names of variants of the three enums.
#[derive(Clone, Copy)]
pub struct Step {
    pub action: &'static str,
    pub source: &'static str,
    pub scale: &'static str,
}

pub const IDLE: Step = Step { action: "Idle", source: "Value", scale: "Lane" };

pub struct Routine {
    pub doc: &'static str,
    pub rounding: Rounding,
    pub adds: bool,
    pub steps: Vec<Step>,
}

pub fn routines(floats: bool) -> Vec<Routine> {
    let with = |source, scale, actions: &[&'static str]| -> Vec<Step> {
        actions.iter().map(|&action| Step { action, source, scale }).collect()
    };
    let plain = |actions: &[&'static str]| with(IDLE.source, IDLE.scale, actions);
    let double = |source, scale| with(source, scale, &["Start", "Multiply", "RoundUp", "Shift", "RoundAway"]);
    let float = |source, scale| with(source, scale, &["Start", "Multiply", "RoundFloat", "Shift"]);
    let fused = |scale| with("Term", scale, &["Keep", "Start", "Multiply", "Shift", "Add"]);
    let routine = |doc, rounding, adds, parts: &[Vec<Step>]| Routine {
        doc,
        rounding,
        adds,
        steps: [parts.concat(), plain(&["Give"])].concat(),
    };
    let mut routines = vec![
        routine("Double rounding.", Rounding::Double, false, &[double("Value", "Lane")]),
        routine(
            "Double rounding of each term and of their sum.",
            Rounding::Double,
            true,
            &[
                double("Term", "Early"),
                plain(&["Keep"]),
                double("Term", "Late"),
                plain(&["Add"]),
                double("Total", "Last"),
            ],
        ),
        routine(
            "A float product.",
            Rounding::Float,
            false,
            &[plain(&["Load", "RoundFloat"]), float("Total", "Lane"), plain(&["RoundEven"])],
        ),
        routine(
            "Two float products, their difference, and its product with a long reciprocal.",
            Rounding::Float,
            true,
            &[
                float("Term", "Early"),
                plain(&["Keep"]),
                float("Term", "Late"),
                plain(&["Add", "RoundFloat"]),
                with("Total", "Rest", &["Start", "Multiply", "Shift", "Keep"]),
                with("Same", "Last", &["Start", "Multiply", "Add", "RoundFloat", "Shift"]),
                plain(&["RoundEven"]),
            ],
        ),
        routine(
            "A float product plus the zero point.",
            Rounding::FloatWithZero,
            false,
            &[
                with("Zero", "Lane", &["Load", "Keep"]),
                plain(&["Load", "RoundFloat"]),
                float("Total", "Lane"),
                plain(&["Add", "RoundFloat", "RoundEven"]),
            ],
        ),
        routine(
            "Two fused multiply-adds.",
            Rounding::FloatWithZero,
            true,
            &[
                with("Constant", "Last", &["Load", "Shift"]),
                fused("Early"),
                plain(&["RoundFloat"]),
                fused("Late"),
                with("Value", "Fused", &["RoundFloat", "Shift", "RoundEven"]),
            ],
        ),
    ];
    routines.retain(|routine| floats || routine.rounding == Rounding::Double);
    routines
}
