//! A plain SystemVerilog testbench that runs a compiled model, and the files that it reads.

mod example;
mod four_state;
mod networks;
mod tour;
mod wrappers;

pub use example::{example, example_with_ties};
pub use four_state::{Error, Level, four_state, run_on_icarus};
use pecring_compiler::Program;
use pecring_model::Sample;
use pecring_sv::Design;
use pecring_tools::{Value, context, fill};
pub use tour::bundled_data;
pub use wrappers::{check_wrapper, wrapper_sources, wrappers};

/// The name and text of the testbench's sources, which follow the RTL's. The top is `<prefix>_tb`.
/// They take the build's sizes from its package.
pub fn sources(design: &Design) -> Vec<(String, String)> {
    let templates = [
        ("tb_memory", include_str!("../sv/tb_memory.sv")),
        ("tb_checker", include_str!("../sv/tb_checker.sv")),
        ("tb_system", include_str!("../sv/tb_system.sv")),
        ("tb", include_str!("../sv/tb.sv")),
    ];
    filled(design, templates, context! { has_parity => design.module("ram_cleaner").is_some() })
}

/// Each template as a source of this design.
fn filled<'a>(
    design: &Design,
    templates: impl IntoIterator<Item = (&'a str, &'a str)>,
    values: Value,
) -> Vec<(String, String)> {
    let has = |name| design.top().ports().iter().any(|port| port.name == name);
    let [has_ram_pins, has_trace] = ["ram_pins_i", "trace_hub_o"].map(has);
    let (prefix, licence) = (design.prefix(), hdl_gen::LICENCE_LINE);
    let values = context! { prefix, has_ram_pins, has_trace, ..values };
    let file = |(name, text)| (format!("{prefix}_{name}.sv"), format!("{licence}{}", fill(text, &values)));
    templates.into_iter().map(file).collect()
}

/// The name and text of the files that make the testbench run `program` on `inputs`.
pub fn data(program: &Program, inputs: &Sample, expected: &Sample) -> Vec<(String, String)> {
    let description = &program.description;
    let job = [
        description.fingerprint,
        description.program_bytes,
        description.input_bytes,
        description.output_bytes,
        description.scratch_bytes,
        program.tracked.len() as u32,
        description.state.as_ref().map_or(0, |state| (state.positions * state.step_bytes) as u32),
    ];
    let mut input = vec![0; description.input_bytes as usize];
    for (port, values) in description.inputs.iter().zip(inputs) {
        let bytes = &mut input[port.offset as usize..][..port.bytes as usize];
        bytes.iter_mut().zip(values).for_each(|(byte, value)| *byte = value.cast_unsigned());
    }
    let outputs = description.outputs.iter().zip(expected);
    let outputs = outputs.flat_map(|(port, values)| (port.offset..).zip(values));
    let state = description.state.as_ref().map(|state| {
        let mut bytes = vec![0; state.positions * state.step_bytes];
        state.reset(&mut bytes);
        ("state.hex".into(), hex(&bytes))
    });
    let files = [
        ("job.hex".into(), job.iter().map(|word| format!("{word:08x}\n")).collect()),
        ("program.hex".into(), hex(&program.image)),
        ("input.hex".into(), hex(&input)),
    ];
    let expected = outputs.map(|(offset, value)| format!("{offset:x} {value:02x}\n")).collect();
    // In the order in which the testbench reads them.
    files.into_iter().chain(state).chain([("expected.hex".into(), expected)]).collect()
}

fn hex(bytes: &[u8]) -> String {
    let line =
        |bytes: &[u8]| bytes.iter().map(|byte| format!("{byte:02x}")).collect::<Vec<_>>().join(" ") + "\n";
    bytes.chunks(32).map(line).collect()
}
