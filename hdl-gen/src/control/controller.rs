//! The controller's parts, wired together.

use pecring_spec::isa::{Run, SetStage, Space};
use pecring_sv::*;

use super::collector::{collector, instruction_bits};
use super::dispatcher::dispatcher;
use super::sequencer::sequencer;
use super::tracker::tracker;
use super::*;
use crate::Types;
use crate::bus::burst;

pub fn controller(t: &Types) -> Module {
    let mut m = Module::new(
        "controller",
        "Fetches the program, hands each instruction to its unit, and retires them in order.",
    );
    let bases = m.input("bases", t.n.buffers * t.n.axi_address_bits);
    m.port_group("Instruction fetch");
    let fetch = m.stream_out("fetch", burst(t));
    let code = CodeArrival::input(&mut m, t);
    let read_ahead = m.output("read_ahead", read_ahead_bits(t));
    m.port_group("The units: an instruction enters a queue, leaves it, and is finished");
    let delivery = Delivery::output(&mut m, units(t));
    let broadcast = Broadcast::output(&mut m, t);
    let retired = m.output("retired", turn_bits(t));
    m.port_group("The state of the job");
    let (ending, oldest, chosen) =
        (Ending::output(&mut m), Oldest::output(&mut m, t), Chosen::output(&mut m, t));

    let (rest, stage_code) = (m.stream("rest", t.n.offset_bits), m.stream("stage_code", code_block(t)));
    let words = m.stream("word", code_word_bits(t));
    m.instance(&fetcher(t), "u_fetcher")
        .port("base", bases.part(Space::Program as u32, t.n.axi_address_bits))
        .stream("block", stage_code)
        .alike((rest, fetch, code, words))
        .done();
    let instructions = m.stream("instruction", instruction_bits(t));
    m.instance(&collector(t), "u_collector").alike((words, instructions)).done();

    let tracking = Tracking::signals(&mut m, t);
    let stages = m.stream("stage", t.of::<SetStage>());
    let (run, parts) = (m.stream("run", t.of::<Run>()), m.stream("part", part(t)));
    m.instance(&dispatcher(t), "u_dispatcher")
        .alike((instructions, bases, delivery.push, delivery.taken, broadcast, tracking, retired))
        .alike((rest, read_ahead, stages, run, parts, ending))
        .done();
    m.instance(&tracker(t), "u_tracker").alike((tracking, retired, delivery.done, oldest)).done();

    if t.has_sequencer() {
        m.instance(&sequencer(t), "u_sequencer")
            .alike((stages, run, parts, chosen))
            .stream("block", stage_code)
            .done();
    } else {
        m.comment("A single core without a shared memory runs no fused groups.");
        for signal in
            (stages.ready, run.ready, stage_code.valid, stage_code.data, parts.valid, parts.data, chosen)
                .list()
        {
            m.assign(signal, 0);
        }
        m.unused("groups", (stages.valid, stages.data, run.valid, run.data, stage_code.ready, parts.ready));
    }
    m
}
