//! Arithmetic on byte addresses and words of bytes.

use pecring_sv::*;

/// The low `bits` of a value, extended if it has fewer.
#[track_caller]
pub fn low(value: Expr, bits: impl Into<Dim>) -> Expr {
    let bits = bits.into();
    if bits.value() <= value.width() { value.bits(0, bits) } else { value.unsigned().resize(bits) }
}

/// The smaller of two unsigned values, at the narrower one's width.
#[track_caller]
pub fn min(a: Expr, b: Expr) -> Expr {
    let (wide, narrow) = if a.width() < b.width() { (b.dim(), a.dim()) } else { (a.dim(), b.dim()) };
    low(a, wide).lt(low(b, wide)).mux(low(a, narrow), low(b, narrow))
}

/// Bytes from `address` up to the next multiple of `size`, a power of two, at `bits` bits.
#[track_caller]
pub fn to_boundary(address: Expr, size: impl Into<Dim>, bits: impl Into<Dim>) -> Expr {
    let (size, bits) = (size.into(), bits.into());
    lit(bits, size) - low(address, size.clog2()).resize(bits)
}

/// A mask of `size` bits with `count` of them set from `first` on.
#[track_caller]
pub fn byte_mask(first: Expr, count: Expr, size: impl Into<Dim>) -> Expr {
    !(ones(size) << count) << first
}

/// A word in which each byte sits at its address, as a word of `bytes` bytes in which the same holds.
#[track_caller]
pub fn refit(data: Expr, address: Expr, bytes: u32) -> Expr {
    let own = data.width() / 8;
    if bytes >= own {
        return data.repeat(bytes / own);
    }
    data.part(address.bits(bytes.ilog2(), (own / bytes).ilog2()), 8 * bytes)
}

/// Declares `name`: `address + step` in a ring of `size` bytes that ends at `end`.
#[track_caller]
pub fn wrap(m: &mut Module, name: &str, address: Expr, step: Expr, end: Expr, size: Expr) -> Expr {
    let bits = address.dim();
    let moved = m.wire(&format!("{name}_unwrapped"), address.resize(bits + 1) + step.resize(bits + 1));
    m.wire(name, moved.ge(end.resize(bits + 1)).mux(address + step - low(size, bits), low(moved, bits)))
}

fn rotator(bytes: u32) -> Module {
    let mut m = Module::new("rotator", "Moves every byte of a word up by amount_i places, round the top.");
    let bytes = m.parameter("Bytes", bytes);
    let width = m.local("Width", bytes * 8);
    let data = m.input("data", width);
    let amount = m.input("amount", bytes.clog2());
    let rotated = m.output("data", width);
    m.comb(&[], |b| {
        b.set(rotated, data);
        b.each("i", bytes.clog2(), |b, i| {
            let places = i.power_of_two() * 8;
            b.when(amount.bit(i), |b| b.set(rotated, (rotated << places) | (rotated >> (width - places))));
        });
    });
    m
}

/// Declares `name`: `data` with every byte moved up by `amount` places, round the top.
#[track_caller]
pub fn rotate(m: &mut Module, name: &str, data: Expr, amount: Expr) -> Expr {
    let rotated = m.signal(name, data.dim());
    m.instance(&rotator(data.width() / 8), &format!("u_{name}"))
        .parameters(&[("Bytes", data.dim() / 8)])
        .ports(&[("data_i", data), ("amount", amount), ("data_o", rotated)])
        .done();
    rotated
}
