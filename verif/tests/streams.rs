//! The stream driver and monitor themselves.

use pecring_bench::{Bits, Failure, Pace, Sink, Source, step};

fn pass_through(careless: bool) -> Result<Vec<i64>, Failure> {
    let mut dut = verif::bench("careless_stage", 1);
    dut.set("careless", careless.into());
    let pace = Pace { seed: 2, source_stall: 0.3, sink_stall: 0.5, hold: 0 };
    let (mut source, mut sink) = (Source::new(&dut, "in", pace), Sink::new(&dut, "out", pace));
    (-50..50).for_each(|value| source.push(0, Bits::pack([(0, 67), (value, 13)])));
    while sink.received.len() < 100 {
        step(&mut dut, &mut [&mut source, &mut sink])?;
    }
    Ok(sink.received.iter().map(|got| got.data.get_signed(67, 13)).collect())
}

#[test]
fn values_arrive_in_order_under_stalls() {
    assert_eq!(pass_through(false).unwrap(), Vec::from_iter(-50..50));
}

#[test]
fn a_withdrawn_offer_is_caught() {
    assert!(pass_through(true).unwrap_err().to_string().contains("withdrew an offer"));
}
