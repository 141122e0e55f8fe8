//! Random expressions mean the same to the builder, to Verilator and to Yosys.

use pecring_sv::{Design, Expr, Module, Package, cat, lit};
use pecring_tools::Tool;
use pecring_verilator::Build;
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

const VECTORS: usize = 32;
const INPUT_WIDTHS: [u32; 4] = [1, 3, 8, 13];

/// An expression, and its bits for each test vector.
#[derive(Clone, Copy)]
struct Term(Expr, [u64; VECTORS]);

impl Term {
    fn new(expr: Expr, value: impl Fn(usize) -> i64) -> Term {
        Term(expr, std::array::from_fn(|vector| value(vector) as u64 & ((1 << expr.width()) - 1)))
    }

    fn at(&self, vector: usize) -> i64 {
        let spare = if self.0.is_signed() { 64 - self.0.width() } else { 0 };
        (self.1[vector] << spare) as i64 >> spare
    }

    fn convert(self, width: u32, signed: bool) -> Term {
        let resized = self.0.resize(width);
        Term::new(if signed { resized.signed() } else { resized.unsigned() }, |v| self.at(v))
    }
}

fn random_term(rng: &mut SmallRng, leaves: &[Term], depth: u32) -> Term {
    if depth == 0 {
        return leaves[rng.random_range(0..leaves.len())];
    }
    let [a, b, c] = [depth - 1, rng.random_range(0..depth), 0].map(|depth| random_term(rng, leaves, depth));
    let (x, width) = (a.0, a.0.width());
    let (b, amount, flag) = (b.convert(width, x.is_signed()), c.convert(2, false), c.convert(1, false));
    let low = rng.random_range(0..width);
    match rng.random_range(0..23) {
        0 => Term::new(x + b.0, |v| a.at(v) + b.at(v)),
        1 => Term::new(b.0 - x, |v| b.at(v) - a.at(v)),
        2 => Term::new(x * b.0, |v| a.at(v).wrapping_mul(b.at(v))),
        3 => Term::new(x & b.0, |v| a.at(v) & b.at(v)),
        4 => Term::new(b.0 | x, |v| a.at(v) | b.at(v)),
        5 => Term::new(x ^ !b.0, |v| a.at(v) ^ !b.at(v)),
        6 => Term::new(-x, |v| -a.at(v)),
        7 => Term::new(x << amount.0, |v| a.at(v) << amount.at(v)),
        8 => Term::new(x >> amount.0, |v| a.at(v) >> amount.at(v)),
        9 => Term::new(x >> low, |v| a.at(v) >> low),
        10 => Term::new(x.lt(b.0), |v| (a.at(v) < b.at(v)).into()),
        11 => Term::new(flag.0.mux(x, b.0), |v| if flag.at(v) == 1 { a.at(v) } else { b.at(v) }),
        12 => Term::new(x.bits(low, width - low), |v| a.at(v) >> low),
        13 if width >= 8 => Term::new(x.part(amount.0, 2), |v| a.at(v) >> (2 * amount.at(v))),
        14 => Term::new(cat([x, amount.0]), |v| a.at(v) << 2 | amount.at(v)),
        15 if depth == 1 => Term::new(x.count_ones(5), |v| a.1[v].count_ones().into()),
        16 => Term::new(x.parity(), |v| a.1[v].count_ones().into()),
        17 => Term::new(!x.ge(b.0), |v| (a.at(v) < b.at(v)).into()),
        18 => Term::new(!x.any(), |v| (a.at(v) == 0).into()),
        19 => Term::new(flag.0.mux(x, 0), |v| a.at(v) * flag.at(v)),
        20 => Term::new(flag.0.mux(0, x), |v| a.at(v) * (1 - flag.at(v))),
        21 if width > 1 => Term::new(x - 1, |v| a.at(v) - 1),
        _ => a.convert(rng.random_range(1..24), rng.random()),
    }
}

#[test]
fn tools_compute_what_the_builder_means() {
    let (mut rng, mut m) = (SmallRng::seed_from_u64(1), Module::new("top", ""));
    let mut leaves = Vec::new();
    for width in INPUT_WIDTHS {
        let values: [i64; VECTORS] = rng.random();
        leaves.push(Term::new(m.input(&format!("in{width}"), width), |v| values[v]));
    }
    let (size, five) = (m.parameter("Size", 3), m.parameter("Five", 5));
    let mut package = Package::new("pkg", "");
    let six = package.size("Six", 6, "");
    leaves.extend([
        Term::new(six.resize(4), |_| 6),
        Term::new(leaves[3].0.resize(six), |v| leaves[3].at(v)),
        Term::new(five.resize(3), |_| 5),
        Term::new(lit(size, 6), |_| 6),
        leaves[2].convert(8, true),
    ]);
    leaves.push(Term::new(lit(pecring_sv::signed(8), -128), |_| -128));
    let terms: Vec<_> = (0..300).map(|_| random_term(&mut rng, &leaves, 4)).collect();
    for (index, term) in terms.iter().enumerate() {
        let output = m.output(&format!("out{index}"), term.0.ty());
        m.assign(output, term.0);
    }
    let files = Design::new(&package, &m, "random").files();

    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("top.sv"), [&*files[0].1, &files[1].1].concat()).unwrap();
    let script = "read_verilog -sv top.sv; proc; opt_clean; write_verilog -noattr /dev/stdout";
    let yosys = Tool::find("yosys", "Run scripts/test.").unwrap();
    let netlist = yosys.run(|c| c.current_dir(folder.path()).args(["-q", "-p", script])).unwrap();

    for (tool, files) in [("Verilator", files), ("Yosys", vec![("netlist.v".into(), netlist)])] {
        let mut sim = Build::new("random_top", files).load().unwrap().start(1, None).unwrap();
        for vector in 0..VECTORS {
            INPUT_WIDTHS
                .iter()
                .zip(&leaves)
                .for_each(|(width, leaf)| sim.set(&*format!("in{width}"), leaf.1[vector]));
            for (index, term) in terms.iter().enumerate() {
                assert_eq!(sim.get(&*format!("out{index}")), term.1[vector], "{tool}: {}", term.0);
            }
        }
    }
}
