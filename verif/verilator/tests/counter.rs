//! Builds and drives a small design.

use pecring_verilator::{Build, Error, Features, is_whole_wave};

const COUNTER: &str = "
module counter (
  input logic clk_i, rst_ni,
  input logic [2:0] step_i,
  input logic [99:0] wide_i,
  output logic [99:0] inverse_o,
  output logic [11:0] count_o,
  output logic [63:0] unreset_o
);
  assign inverse_o = ~wide_i;
  always_ff @(posedge clk_i or negedge rst_ni) count_o <= rst_ni ? count_o + 12'(step_i) : '0;
  always_ff @(posedge clk_i) if (step_i == 3'd6) unreset_o <= '0;
  always @(posedge clk_i) if (rst_ni) begin stays_small: assert (count_o < 12'd300); end
endmodule";

fn counter() -> Build {
    Build::new("counter", vec![("counter.sv".into(), COUNTER.into())])
}

#[test]
fn ports_carry_values_of_any_width() {
    let mut sim = counter().load().unwrap().start(1, None).unwrap();
    sim.set_bytes("wide", &[0xf0; 20]);
    assert_eq!(sim.bytes("inverse"), [0x0f; 13]);
    sim.set("step", 0xff);
    (0..40).for_each(|_| sim.tick().unwrap());
    assert_eq!((sim.get("count"), sim.cycle()), (280, 40));
}

#[test]
fn a_failed_assertion_is_an_error_in_that_instance_alone() {
    let model = counter().load().unwrap();
    let (mut failing, mut other) = (model.start(1, None).unwrap(), model.start(1, None).unwrap());
    failing.set("step", 5);
    let error = (0..100).try_for_each(|_| failing.tick()).unwrap_err();
    assert!(
        matches!(&error, Error::Assertion { cycle: 60, message } if message.contains("stays_small")),
        "{error}"
    );
    other.tick().unwrap();
}

#[test]
fn the_seed_decides_the_initial_state_on_any_thread() {
    let state = |seed| counter().load().unwrap().start(seed, None).unwrap().get("unreset");
    let states =
        [0, 0, 1].map(|seed| std::thread::spawn(move || state(seed))).map(|thread| thread.join().unwrap());
    assert!(states[0] == states[1] && states[0] != states[2], "{states:?}");
}

#[test]
fn waves_are_written_and_coverage_is_counted() {
    let folder = tempfile::tempdir().unwrap();
    let wave = folder.path().join("a wave.fst");
    let model =
        Build { features: Features { wave: true, coverage: true, brief: true }, ..counter() }.load().unwrap();
    let mut sim = model.start(1, Some(&wave)).unwrap();
    let before = sim.reached();
    sim.set("step", 1);
    (0..8).try_for_each(|_| sim.tick()).unwrap();
    let mut points = sim.points().lines().zip(before.into_iter().zip(sim.reached()));
    assert!(points.any(|(point, reached)| point.contains("count_o") && reached == (false, true)));
    drop(sim);
    assert!(is_whole_wave(&wave).unwrap());
    let bytes = std::fs::read(&wave).unwrap();
    for length in 0..bytes.len() {
        std::fs::write(&wave, &bytes[..length]).unwrap();
        assert!(!is_whole_wave(&wave).unwrap(), "{length} of {} bytes", bytes.len());
    }
    assert!(matches!(model.start(1, Some(&folder.path().join("no/such.fst"))), Err(Error::Tool(_))));
}

#[test]
fn tool_errors_say_what_is_wrong() {
    let broken =
        Build::new("broken", vec![("broken.sv".into(), "module broken; assign = ; endmodule".into())]);
    assert!(broken.load().unwrap_err().to_string().contains("broken.sv:1"));
}
