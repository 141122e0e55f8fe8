//! The stream driver and monitor themselves.

use verif::{Bits, Failure, Sink, Source};

fn pass_through(careless: bool) -> Result<Vec<i64>, Failure> {
    let mut dut = verif::bench("careless_stage", 1);
    dut.set("careless", careless.into());
    let mut source = Source::new(&dut, "in", 2).stalling(0.3);
    let mut sink = Sink::new(&dut, "out", 3).stalling(0.5);
    (-50..50).for_each(|value| source.push(Bits::pack([(0, 67), (value, 13)])));
    while sink.received.len() < 100 {
        verif::step(&mut dut, &mut [&mut source, &mut sink])?;
    }
    Ok(sink.received.iter().map(|(_, data)| data.get_signed(67, 13)).collect())
}

#[test]
fn values_arrive_in_order_under_stalls() {
    assert_eq!(pass_through(false).unwrap(), Vec::from_iter(-50..50));
}

#[test]
fn a_withdrawn_offer_is_caught() {
    assert!(pass_through(true).unwrap_err().to_string().contains("withdrew an offer"));
}
