//! The bookkeeping of a buffer of rows.

use pecring_sv::*;

bundle! {
    /// The ports of a row buffer. `reserve` takes the `asked` bytes, and the mover takes `moved`. `tail` is the row being written and `filled`
    /// how many rows this write completes; `head` and `level` are the stock.
    pub Books(row_bits: Dim, byte_bits: Dim) {
        reserve: 1;
        asked: byte_bits;
        moved: byte_bits;
        filled: row_bits + 1;
        claim: row_bits + 1;
        spent: row_bits + 1;
    } back {
        free: byte_bits;
        tail: row_bits;
        head: row_bits;
        level: row_bits + 1;
    }
}

pub fn row_buffer((rows, row_bytes): (u32, u32)) -> Module {
    let mut m = Module::new(
        "row_buffer",
        "Keeps the books of a ring of rows. Bytes are reserved before they are fetched. A row is in stock \
         from when it is written until an instruction claims it, and free once that instruction has spent it.",
    );
    let (rows, row_bytes) = (m.parameter("Rows", rows), m.parameter("RowBytes", row_bytes));
    let bits = m.local("RowBits", rows.clog2());
    let byte_bits = m.local("ByteBits", bits + row_bytes.clog2() + 1);
    let Books { reserve, asked, moved, filled, claim, spent, free, tail, head, level } =
        Books::input(&mut m, bits, byte_bits);

    let unreserved = m.reg("free", byte_bits, rows * row_bytes);
    let [first, next] = ["head", "tail"].map(|name| m.reg(name, bits + 1, 0));
    m.comment("Registered, as it comes at the end of the drain's handshake.");
    let freed = m.flop("spent", spent, 0);
    m.comment("So is a reservation, which follows the read port's grant. The next question comes after it.");
    let reserved = m.flop("reserved", reserve.mux(asked, 0), 0);
    m.assign(
        unreserved.d,
        unreserved.q + (freed.resize(byte_bits) << row_bytes.clog2()) - (reserved | moved),
    );
    m.assert("one_takes_at_a_time", !(reserved.any() & moved.any()));
    m.assign(first.d, first.q + claim);
    m.assign(next.d, next.q + filled);
    m.assign(free, unreserved.q);
    m.assign(tail, next.q.bits(0, bits));
    m.assign(head, first.q.bits(0, bits));
    m.assign(level, next.q - first.q);
    m.assert("never_overdrawn", unreserved.q.le(rows * row_bytes) & level.le(rows));
    m
}
