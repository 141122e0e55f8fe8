//! RAMs that check their own parity, and the unit that clears them.

use pecring_sv::*;

use super::ram::{RamShape, RamWrite, ram_1r1w_with, ram_1rw_with};
use crate::Types;

const DOC: &str = "Each slice is stored with an even parity bit. parity_error_o follows the read of a wrong one by \
                   three cycles. While ram_clear_i is set, the RAM writes zeros.";

pub fn clear_bits(t: &Types) -> Dim {
    t.size("RamClearBits", t.ram_clear_cycles().ilog2(), "A word's address in the deepest RAM.")
}

pub fn ram_cleaner(t: &Types) -> Module {
    let mut m = Module::new(
        "ram_cleaner",
        "Has every RAM write zeros to all its words, after a reset and after a job with a parity error. A job \
         reads words that it has only partly written, so they must have good parity beforehand.",
    );
    let [error, awake] = ["parity_error", "awake"].map(|name| m.input(name, 1));
    let (clear, clear_address) = (m.output("ram_clear", 1), m.output("ram_clear_address", clear_bits(t)));

    let (dirty, address) = (m.reg("dirty", 1, 1), m.reg("address", clear_bits(t), 0));
    m.assign(clear, dirty.q & !awake);
    m.assign(clear_address, address.q);
    m.assign(address.d, address.q + clear.resize(clear_bits(t)));
    m.assign(dirty.d, clear.mux(!address.q.all(), dirty.q | error));
    m
}

/// A RAM's shape, and what surrounds the wrapper inside it.
struct Guard {
    shape: RamShape,
    slices: Dim,
    clear: Expr,
    clear_address: Expr,
}

impl Guard {
    fn new(m: &mut Module, t: &Types, [width, depth, slice]: [u32; 3]) -> Guard {
        assert!(depth <= t.ram_clear_cycles(), "a RAM of {depth} words would not be cleared");
        let shape = RamShape::declare(m, width, depth, slice);
        let slices = m.local("Slices", shape.width / shape.slice);
        let (clear, clear_address) = (m.global("ram_clear", 1), m.global("ram_clear_address", clear_bits(t)));
        Guard { shape, slices, clear, clear_address }
    }

    /// The parameters of the wrapper.
    fn stored(&self) -> [(&'static str, Dim); 3] {
        let RamShape { width, depth, slice } = self.shape;
        [("Width", width + self.slices), ("Depth", depth), ("Slice", slice + 1)]
    }

    fn holds(&self, address: Expr) -> Expr {
        address.resize(address.dim() + 1).lt(self.shape.depth)
    }

    /// The write that the wrapper gets.
    fn encode(&self, m: &mut Module, write: RamWrite) -> RamWrite {
        m.section("Writes");
        let (slice, clear) = (self.shape.slice, self.clear);
        let encoded = m.signal("encoded", self.shape.width + self.slices);
        m.generate("gen_encode", "i", self.slices, |m, i| {
            let value = write.data.part(i, slice);
            m.assign(encoded.part(i, slice + 1), clear.mux(0, cat([value.parity(), value])));
        });
        RamWrite {
            enable: m
                .wire("writes", clear.mux(self.clear_address.resize(32).lt(self.shape.depth), write.enable)),
            address: m
                .wire("address", clear.mux(self.clear_address.bits(0, write.address.dim()), write.address)),
            mask: m.wire("mask", clear.mux(ones(self.slices), write.mask)),
            data: encoded,
        }
    }

    /// Drives the outputs from the wrapper's `word`, which is checked if it was read while `is_sure`.
    fn check(&self, m: &mut Module, is_sure: Expr, word: Expr, data: Expr) {
        m.section("Reads");
        let (slice, error) = (self.shape.slice, m.output("parity_error", 1));
        let arrived = m.flop("arrived", is_sure & !self.clear, 0);
        m.comment("A RAM's data comes too late in the cycle for any logic.");
        let (checking, held) = (m.flop("checking", arrived, 0), m.capture("word", arrived, word));
        let odd = m.signal("odd", self.slices);
        m.generate("gen_decode", "i", self.slices, |m, i| {
            m.assign(data.part(i, slice), word.bits(i * (slice + 1), slice));
            m.assign(odd.bit(i), held.part(i, slice + 1).parity());
        });
        let found = m.flop("error", checking & odd.any(), 0);
        m.assign(error, found);
    }
}

pub fn checked_ram_1rw(t: &Types, shape: [u32; 3]) -> Module {
    let mut m = Module::new("checked_ram_1rw", &format!("A single-port RAM with parity. {DOC}"));
    let guard = Guard::new(&mut m, t, shape);
    let (select, access, read_data) = guard.shape.one_port(&mut m);
    let write = guard.encode(&mut m, access);
    let word = m.signal("word", write.data.dim());
    m.instance(&ram_1rw_with(t, guard.stored().map(|(_, size)| size.value())), "u_ram")
        .parameters(&guard.stored())
        .ports(&[("select", guard.clear.mux(write.enable, select)), ("write", write.enable)])
        .ports(&[("address", write.address), ("write_mask", write.mask), ("write_data", write.data)])
        .port("read_data", word)
        .done();
    guard.check(&mut m, select & !access.enable & guard.holds(access.address), word, read_data);
    m
}

pub fn checked_ram_1r1w(t: &Types, shape: [u32; 3]) -> Module {
    let doc = format!(
        "A RAM with a write port, a read port and parity. {DOC} A word that is read while it is written is not checked."
    );
    let mut m = Module::new("checked_ram_1r1w", &doc);
    let guard = Guard::new(&mut m, t, shape);
    let (given, [read, read_address, read_data]) = guard.shape.two_ports(&mut m);
    let write = guard.encode(&mut m, given);
    let word = m.signal("word", write.data.dim());
    m.instance(&ram_1r1w_with(t, guard.stored().map(|(_, size)| size.value())), "u_ram")
        .parameters(&guard.stored())
        .ports(&[("write", write.enable), ("write_address", write.address)])
        .ports(&[("write_mask", write.mask), ("write_data", write.data)])
        .ports(&[("read", read), ("read_address", read_address), ("read_data", word)])
        .done();
    let collides = m.wire("collides", given.enable & given.address.eq(read_address));
    guard.check(&mut m, read & !collides & guard.holds(read_address), word, read_data);
    m
}

/// `module` with the pins and the parity that the configuration asks for on every RAM below it.
pub fn with_ram_options(t: &Types, module: Module) -> Module {
    if !t.ram_parity && t.ram_pins == 0 {
        return module;
    }
    module.substituted("parity_error", &|ram| {
        let fitted = match (ram.name(), t.ram_parity) {
            ("ram_1rw", true) => checked_ram_1rw,
            ("ram_1r1w", true) => checked_ram_1r1w,
            ("ram_1rw", false) => ram_1rw_with,
            ("ram_1r1w", false) => ram_1r1w_with,
            _ => return None,
        };
        Some(fitted(t, ["Width", "Depth", "Slice"].map(|name| ram.parameter_value(name))))
    })
}
