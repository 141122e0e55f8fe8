//! What is printed keeps the sign that the builder checked.

use pecring_sv::*;

#[test]
fn a_signed_field_read_as_unsigned_is_extended_with_zeros() {
    let record = Package::new("pkg", "").structure(
        "pair_t",
        "",
        vec![("gain", signed(8), ""), ("count", 8.into(), "")],
    );
    let mut m = Module::new("widen", "");
    let (pair, wide) = (m.input("pair", record), m.output("wide", 12));
    m.assign(wide, pair.field("gain").unsigned().resize(12));
    assert!(m.text("demo").contains("12'($unsigned(pair_i.gain))"), "{}", m.text("demo"));
}
