//! The controller's parts, wired together.

use pecring_spec::isa::{Run, STAGES, SetLayer, SetStage, Space};
use pecring_spec::registers::{BUFFERS, Unit};
use pecring_sv::*;

use super::{TURN_BITS, block, dispatcher, fetcher, part, sequencer, tracker, units};
use crate::Types;
use crate::bus::burst;
use crate::engine::message;
use crate::fabric::errand;

pub fn controller(t: &Types) -> Module {
    let mut m = Module::new(
        "controller",
        "Fetches the program, hands each instruction to its unit, and retires them in order.",
    );
    let word = 8 * t.granule(Space::Code);
    let bases = m.input("bases", 32 * BUFFERS.len());
    m.port_group("Instruction fetch");
    let fetch = m.stream_out("fetch", burst(t));
    let code = [m.input("code_valid", 1), m.input("code", word)];
    m.port_group(
        "The units, a bit each: the engines, the cores' movers, the two loaders, the controller's mover",
    );
    let queues = [m.output("push", units(t)), m.input("room", units(t))];
    let done = m.input("done", units(t));
    let orders = (
        m.output("message", message(t)),
        m.output("errand", errand(t)),
        m.output("set_layer", 1),
        m.output("new_layer", t.of::<SetLayer>()),
    );
    let retired = m.output("retired", TURN_BITS);
    m.port_group("The state of the job");
    let endings = ["ended", "foreign", "illegal"].map(|name| m.output(name, 1));
    let progress =
        [m.output("retires", 1), m.output("oldest", t.choice::<Unit>()), m.output("oldest_core", 4)];
    let choices = [m.output("chosen", 1), m.output("chosen_stage", index_bits(STAGES))];

    let [rest, stage_code] = ["rest", "stage_code"].map(|name| m.stream(name, block(t)));
    let words = m.stream("word", word);
    m.assign(stage_code.ready, rest.ready);
    let blocks = Stream {
        valid: rest.valid | stage_code.valid,
        ready: rest.ready,
        data: rest.valid.mux(rest.data, stage_code.data),
    };
    m.instance(&fetcher::fetcher(t), "u_fetcher")
        .port("base", bases.part(Space::Program as u32, 32))
        .stream("block", blocks)
        .stream("fetch", fetch)
        .alike(code)
        .stream("word", words)
        .done();

    let tracking = [
        m.signal("dispatch", 1),
        m.signal("unit", index_bits(units(t))),
        m.signal("window_room", 1),
        m.signal("dispatched", TURN_BITS),
        retired,
    ];
    let stages = (m.signal("set_stage", 1), m.signal("new_stage", t.of::<SetStage>()));
    let (run, parts) = (m.stream("run", t.of::<Run>()), m.stream("part", part(t)));
    m.instance(&dispatcher::dispatcher(t), "u_dispatcher")
        .stream("word", words)
        .stream("rest", rest)
        .stream("run", run)
        .stream("part", parts)
        .alike((bases, queues, orders, tracking, stages, endings))
        .done();
    m.instance(&tracker::tracker(t), "u_tracker").alike(tracking).alike(done).alike(progress).done();

    if t.has_shared() {
        let sequencer = m.instance(&sequencer::sequencer(t), "u_sequencer").alike(stages).alike(choices);
        sequencer.stream("run", run).stream("block", stage_code).stream("part", parts).done();
    } else {
        m.comment("Fused groups need the shared memory, so this build has no sequencer.");
        for signal in [
            run.ready,
            stage_code.valid,
            stage_code.data.whole,
            parts.valid,
            parts.data.whole,
            choices[0],
            choices[1],
        ] {
            m.assign(signal, 0);
        }
        m.unused("groups", (stages, run.valid, run.data, stage_code.ready, parts.ready));
    }
    m
}
