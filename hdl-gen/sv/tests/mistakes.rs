//! Each kind of mistake in a design stops the generator, and says what is wrong.

use std::panic::{AssertUnwindSafe, catch_unwind};

use pecring_sv::*;

/// Builds a module with an 8-bit input and output, and expects `message`.
#[track_caller]
fn check(message: &str, body: impl FnOnce(&mut Module, Expr, Expr)) -> String {
    let build = || {
        let mut m = Module::new("unit", "");
        let (a, y) = (m.input("a", 8), m.output("y", 8));
        body(&mut m, a, y);
        Design::new(&Package::new("pkg", ""), &m, "test")
    };
    let text =
        *catch_unwind(AssertUnwindSafe(build)).expect_err("it is refused").downcast::<String>().unwrap();
    assert!(text.contains(message), "{text}");
    text
}

fn constant(value: u32) -> Module {
    let mut m = Module::new("constant", "");
    let y = m.output("y", 4);
    m.assign(y, value);
    m
}

#[test]
fn widths_and_signs_must_agree() {
    check("`y_o` is 8 unsigned bits, but `a_i[3:0]` is 4", |m, a, y| m.assign(y, a.bits(0, 4)));
    check("is 8 signed bits", |m, a, y| m.assign(y, a * a.signed()));
    check("256 does not fit", |m, a, y| m.assign(y, a + 256));
    check("-129 does not fit", |m, a, y| m.assign(y.signed(), a.signed() + -129));
    check("a condition is one bit", |m, a, y| m.assign(y, a.mux(a, 0)));
    check("[11:8] is outside `a_i`", |m, a, y| {
        m.generate("gen_part", "i", 2, |m, i| m.assign(y.part(i, 4), a.part(i + 1, 4)))
    });
}

#[test]
fn every_bit_has_one_driver() {
    check("bit 7 of `y_o` is not driven", |m, a, y| {
        m.generate("gen_bit", "i", 7, |m, i| m.assign(y.bit(i), a.bit(i)))
    });
    check("bit 0 of `a_i` already has a driver", |m, a, _| m.assign(a, 0));
    let text = check("bit 0 of `y_o` already has a driver", |m, a, y| {
        m.generate("gen_copy", "i", 2, |m, _| m.assign(y, a))
    });
    assert!(text.contains("mistakes.rs:"), "{text}");
}

#[test]
fn latches_are_refused() {
    check("bit 0 of `y_o` is a latch", |m, a, y| m.comb(&[], |b| _ = b.when(a.any(), |b| b.set(y, 1))));
    check("is a latch", |m, a, y| m.comb(&[], |b| b.set(y.bit(a.bits(0, 3)), 1)));
    check("is a latch", |m, a, y| m.comb(&[], |b| b.case(a, |c| c.arm(0, |b| b.set(y, 1)))));
}

#[test]
fn names_and_ports_are_checked() {
    check("`table` is a SystemVerilog keyword", |m, a, _| _ = m.wire("table", a));
    check("already has a `a_i`", |m, _, _| _ = m.input("a", 1));
    check("port `y_o` of `u_one` is left open", |m, _, _| m.instance(&constant(1), "u_one").done());
    check("`inner` is used outside", |m, a, y| {
        let mut escaped = a;
        m.generate("gen_copy", "i", 1, |m, _| escaped = m.wire("inner", a));
        m.assign(y, escaped);
    });
    check("differ in more than their parameters", |m, _, y| {
        m.instance(&constant(1), "u_one").port("y", y.part(0, 4)).done();
        m.instance(&constant(2), "u_two").port("y", y.part(1, 4)).done();
    });
}

#[test]
fn comments_cannot_escape() {
    let text = Module::new("unit", "one\nendmodule\rendmodule").text("test");
    assert!(text.starts_with("// one\n// endmodule endmodule\nmodule test_unit"), "{text}");
}

record!(Halves { low, high });

#[test]
fn a_field_is_never_reached_by_its_offset() {
    let fields = vec![("low", 4.into(), ""), ("high", 4.into(), "")];
    let halves = StructOf::<Halves>::new(Package::new("pkg", "").structure("halves_t", "", fields));
    check("field `high` is read of a struct that is only a cast or a part", |m, a, y| {
        m.assign(y, a.cast(halves).high.resize(8))
    });
    check("bits are taken from the struct `named`", |m, a, y| {
        let named = m.wire("named", a.cast(halves));
        m.assign(y, named.whole.bits(4, 4).resize(8))
    });
}

#[test]
fn nested_loops_differ_in_name() {
    check("both over `i`", |m, a, y| {
        m.comb(&[], |b| b.each("i", 2, |b, _| b.each("i", 2, |b, _| b.set(y, a))))
    });
}
