//! What the row unit is told, and what its parts pass to each other.

use pecring_spec::rows::*;
use pecring_sv::*;

use crate::Types;

/// Bits that a normalisation's gain and centre have below those of a normalised value.
pub const GUARD_BITS: u32 = 4;

pub fn length_bits(t: &Types) -> Dim {
    t.size("RowLengthBits", ROW_LENGTH_BITS, "The length of a row of a softmax or a normalisation.")
}

pub fn chunk_bytes(t: &Types) -> Dim {
    t.size("ChunkBytes", t.chunk_bytes(), "Values that the row unit reads or stores at a time.")
}

pub fn read_bytes(t: &Types) -> Dim {
    t.size("RowReadBytes", t.row_read_bytes(), "Its longest read.")
}

pub fn factor_bits(t: &Types) -> Dim {
    t.size("RowFactorBits", UNIT_POINT + 1, "A factor of its multiplier, which is a fraction with a sign.")
}

pub fn guarded_bits(t: &Types) -> Dim {
    t.size("GuardedBits", factor_bits(t) + GUARD_BITS, "A normalised value with its guard bits.")
}

pub fn offset_bits(t: &Types) -> Dim {
    t.size("RowOffsetBits", ROW_OFFSET_BITS, "The offset of a channel of a normalisation.")
}

pub fn shift_bits(t: &Types) -> Dim {
    t.size("RowShiftBits", ROW_SHIFT_BITS, "How far a softmax's products are shifted right.")
}

/// A product as a fraction like its factors.
pub fn high(t: &Types, product: Expr) -> Expr {
    product.bits(factor_bits(t) - 1, factor_bits(t)).signed()
}

structure! {
    /// What all rows of an instruction have in common.
    pub RowSettings = row_settings(t) {
        softmax: 1, "Else they are normalised.";
        rounds_terms: 1, "The exponentials are added up as in TFLite.";
        length: length_bits(t);
        zero: signed(8), "The output's zero point.";
        source_shared: 1;
        dest_shared: 1;
        constants_shared: 1;
        constants: t.n.address_bits;
    }
}

structure! {
    /// Where one row is, and where its outputs go.
    pub Row = row(t) {
        source: t.n.address_bits;
        dest: t.n.address_bits;
        last: 1, "The instruction's last.";
    }
}

pecring_spec::choice! {
    /// What a read of the row unit brings.
    ReadUse {
        /// A chunk of the row, in the pass that finds its largest value.
        Peak,
        /// A chunk in a later pass.
        Chunk,
        /// A value's constants.
        Value,
        /// The header of the constants, after the last term.
        Header,
    }
}

structure! {
    /// A read of the row unit, at any alignment.
    pub RowRead = row_read(t) {
        shared: 1;
        address: t.n.address_bits;
        bytes: read_bytes(t).bits_for();
    }
}

structure! {
    /// What such a read is for.
    pub RowTag = row_tag(t) {
        usage: t.choice::<ReadUse>();
        outputs: 1, "It belongs to the last pass.";
        first: 1, "It starts a pass.";
        last: 1, "It ends one.";
        distance: 8, "How far the value lies below the row's largest; 0 once a softmax has used that as an address.";
    }
}

structure! {
    /// A read and its tag.
    pub TaggedRead = tagged_read(t) {
        read: row_read(t) => RowRead;
        tag: row_tag(t) => RowTag;
    }
}

structure! {
    /// A value's constants, or the header.
    pub RowTerm = row_term(t) {
        tag: row_tag(t) => RowTag;
        word: 8 * read_bytes(t);
        value: guarded_bits(t), "Its term of the total, or in the last pass its distance times the gain.";
    }
}

bundle! {
    /// What the multiplier takes.
    pub Factors(t: &Types) ["factor_"] {
        valid: 1;
        solving: 1;
        last: 1;
        narrow: signed(factor_bits(t));
        wide: signed(factor_bits(t) + 1);
        offset: signed(offset_bits(t));
    }
}

bundle! {
    /// What it gives: an output, or a step of the solver.
    pub Product(t: &Types) ["product_"] {
        valid: 1;
        solving: 1;
        last: 1;
        value: 2 * factor_bits(t);
    }
}
