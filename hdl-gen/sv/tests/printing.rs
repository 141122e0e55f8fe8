//! What is printed reads as it would be written by hand.

use pecring_sv::*;

record!(Pair { gain, bytes });

/// Builds a module with two 8-bit inputs, and expects each of `lines` in it, whatever their spacing.
#[track_caller]
fn check(lines: &[&str], body: impl FnOnce(&mut Module, &mut Package, [Expr; 2])) -> String {
    let (mut m, mut package) = (Module::new("unit", ""), Package::new("pkg", ""));
    let inputs = ["a", "b"].map(|name| m.input(name, 8));
    body(&mut m, &mut package, inputs);
    let files = Design::new(&package, &m, "demo").files();
    let text = files.iter().flat_map(|(_, text)| text.split_whitespace()).collect::<Vec<_>>().join(" ");
    lines.iter().for_each(|line| assert!(text.contains(line), "`{line}` is not in: {text}"));
    text
}

fn pair(package: &mut Package) -> StructOf<Pair> {
    StructOf::new(package.structure("pair_t", "", vec![("gain", signed(8), ""), ("bytes", 32.into(), "")]))
}

#[test]
fn a_negated_comparison_is_the_other_comparison() {
    check(&["{a_i != b_i, a_i >= b_i, a_i > b_i, a_i == '0, |a_i}"], |m, _, [a, b]| {
        m.wire("tests", cat([!a.eq(b), !a.lt(b), !a.le(b), !a.any(), a.any()]));
    });
}

#[test]
fn only_a_named_count_keeps_a_loop_of_one_turn() {
    let text = check(&["assign inner = a_i[3:0];", "y = b_i;", "k < Cores"], |m, package, [a, b]| {
        m.generate("gen_once", "i", 1, |m, i| _ = m.wire("inner", a.part(i, 4)));
        let y = m.signal("y", 8);
        m.comb(&[], |block| block.each("j", 1, |block, j| block.set(y, b.part(j, 8))));
        m.generate("gen_core", "k", package.size("Cores", 1, ""), |m, k| _ = m.wire("own", a.bit(k)));
    });
    assert!(!text.contains("< 1"), "{text}");
}

#[test]
fn a_module_names_the_sizes_that_it_uses() {
    let lines =
        ["localparam int unsigned Bits = 2*Lanes;", "Bits = demo_pkg::Bits )", "output logic [Bits-1:0] y_o"];
    let text = check(&lines, |m, package, [a, _]| {
        let lanes = package.size("Lanes", 4, "");
        let y = m.output("y", package.size("Bits", 2 * lanes, ""));
        m.assign(y, a);
    });
    assert!(!text.contains("demo_pkg::Lanes"), "{text}");
}

#[test]
fn a_width_that_follows_from_a_name_gets_one() {
    let lines = [
        "Depth = 4, localparam int unsigned DepthW = $clog2(Depth+1) )",
        "Log2Depth = $clog2(Depth);",
        "= a_i[Log2Depth-1:0];",
    ];
    check(&lines, |m, _, [a, _]| {
        let depth = m.parameter("Depth", 4);
        let level = m.output("level", depth.bits_for());
        m.assign(level, depth);
        m.wire("index", a.bits(0, depth.index_bits()));
    });
}

#[test]
fn structs_are_unpacked_and_their_fields_named() {
    let lines = [
        "assign one = pairs_i[i*PairWidth +: PairWidth];",
        "assign picked = one_bytes_field[a_i[1:0]*8 +: 8];",
    ];
    check(&lines, |m, package, [a, _]| {
        let pair = pair(package);
        let pairs = m.input("pairs", 2 * pair.dim());
        m.generate("gen_pair", "i", 2, |m, i| {
            let one = m.unpack("one", pair, pairs, i);
            m.wire("picked", one.bytes.part(a.bits(0, 2), 8));
        });
    });
}

#[test]
fn masks_are_binary_or_hex() {
    check(&["Odd = 8'b1010_1010;", "Third = 20'h4_9249;", "assign odd = a_i & Odd;"], |m, _, [a, _]| {
        let odd = m.mask("Odd", 8, |bit| bit % 2 == 1, "");
        m.mask("Third", 20, |bit| bit % 3 == 0, "");
        m.wire("odd", a & odd);
    });
}

#[test]
fn only_the_valid_of_a_stage_has_a_reset() {
    let lines = [
        "if (!rst_ni) begin valid_b_q <= 1'b0; end else if (a_i[0]) begin valid_b_q <= a_i[1]; end",
        "always_ff @(posedge clk_i) begin if (a_i[0]) begin b_b_q <= b_i; sum_b_q <= a_i + b_i; end end",
    ];
    check(&lines, |m, _, [a, b]| {
        let stage = stage!(m, "b", a.bit(0); valid = a.bit(1), b, sum = a + b);
        m.unused("stage", (stage.valid, stage.b, stage.sum));
    });
}
