//! The skid buffer.

use pecring_sv::*;

fn skid_buffer(width: Dim) -> Module {
    let mut m = Module::new(
        "skid_buffer",
        "A pipeline stage that cuts every path: valid, data and ready all come from flops. Latency 1, one entry a cycle.",
    );
    let width = m.parameter("Width", width);
    let (input, output) = (m.stream_in("in", width), m.stream_out("out", width));
    let [valid, skidded] = ["valid", "skidded"].map(|name| m.reg(name, 1, 0));
    let moves = m.wire("moves", !valid.q | output.ready);
    m.assign(valid.d, !moves | skidded.q | input.valid);
    m.assign(skidded.d, !moves & (skidded.q | input.valid));
    let spare = m.capture("spare", input.valid & !skidded.q, input.data);
    let data = m.capture("data", moves & (skidded.q | input.valid), skidded.q.mux(spare, input.data));
    m.assign(input.ready, !skidded.q);
    m.assign(output.valid, valid.q);
    m.assign(output.data, data);
    m
}

/// Instantiates `u_<name>_buffer`, which gives `input` a cycle later as the stream `<name>`.
#[track_caller]
pub fn skid<W: Wire>(m: &mut Module, name: &str, input: Stream<W>) -> Stream<W> {
    let output = m.stream(name, input.data.expr().ty());
    m.instance(&skid_buffer(output.data.dim()), &format!("u_{name}_buffer"))
        .stream("in", input)
        .stream("out", output)
        .done();
    output.with(W::of(output.data))
}
