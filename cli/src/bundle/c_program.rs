//! A compiled model as C, for the driver.

use pecring_compiler::{Description, Port, Program, StateLayout, StateTensor};

use crate::bundle::{Files, Prefix};

/// A literal that holds exactly these bytes. `?` could start a trigraph.
pub(super) fn string_literal(text: &str) -> String {
    let escape = |byte: u8| match byte {
        b' '..=b'~' if !b"\"\\?".contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{}\"", text.bytes().map(escape).collect::<String>())
}

fn tensors(array: &str, ports: &[Port]) -> String {
    let tensor = |port: &Port| {
        let Port { name, offset, bytes, shape: [rows, columns, channels], value_bytes, scale, zero_point } =
            port;
        format!(
            "    {{.name = {}, .offset = {offset}, .bytes = {bytes},\n     \
             .rows = {rows}, .columns = {columns}, .channels = {channels}, .value_bytes = {value_bytes}, \
             .scale = {scale:e}f, .zero_point = {zero_point}}},\n",
            string_literal(name)
        )
    };
    format!(
        "static const struct pecring_tensor {array}[] = {{\n{}}};\n",
        ports.iter().map(tensor).collect::<String>()
    )
}

/// The definitions that describe a program's state, and its fields of `struct pecring_program`.
fn state(StateLayout { step_bytes, positions, tensors }: &StateLayout) -> [String; 2] {
    let (mut arrays, mut entries) = (String::new(), String::new());
    for (index, StateTensor { offset, frames, frame_bytes, initial, .. }) in tensors.iter().enumerate() {
        let values = if initial.iter().all(|&value| value == initial[0]) { &initial[..1] } else { initial };
        let rows = array_rows(values.iter().map(|value| format!("{value},")), 32);
        arrays += &format!("static const int8_t initial_{index}[] = {{\n{rows}}};\n");
        entries += &format!(
            "    {{.offset = {offset}, .frames = {frames}, .frame_bytes = {frame_bytes}, \
             .initial = initial_{index}, .initial_bytes = sizeof initial_{index}}},\n"
        );
    }
    let fields = format!(
        "    .states = states,\n    .state_count = sizeof states / sizeof *states,\n    \
         .state_step_bytes = {step_bytes},\n    .state_positions = {positions},\n"
    );
    [format!("{arrays}\nstatic const struct pecring_state states[] = {{\n{entries}}};\n\n"), fields]
}

/// The lines of an array's initialiser. Each entry ends in its comma.
pub(crate) fn array_rows(entries: impl Iterator<Item = impl AsRef<str>>, a_row: usize) -> String {
    let mut text = String::from("    ");
    for (index, entry) in entries.enumerate() {
        text += if index > 0 && index % a_row == 0 { "\n    " } else { "" };
        text += entry.as_ref();
    }
    text + "\n"
}

fn byte_rows(bytes: &[u8]) -> String {
    let numbers: Vec<_> = (0..=u8::MAX).map(|byte| format!("{byte},")).collect();
    array_rows(bytes.iter().map(|&byte| &numbers[usize::from(byte)]), 32)
}

/// `<name>_program.h` and `<name>_program.c`, which define `<name>_program`.
pub fn c_program(program: &Program, host_ops: &[String], Prefix(name): &Prefix) -> Files {
    let Description {
        fingerprint,
        program_bytes,
        input_bytes,
        output_bytes,
        scratch_bytes,
        inputs,
        outputs,
        config,
        ..
    } = &program.description;
    let (upper, alignment) = (name.to_uppercase(), config.bus_bytes);
    let [states, state_fields] = program.description.state.as_ref().map(state).unwrap_or_default();
    let header = format!(
        r#"/* A model for the pecring driver. Written by `pecring compile`. */
#ifndef {upper}_PROGRAM_H
#define {upper}_PROGRAM_H

#include "pecring.h"

#define {upper}_INPUT_BYTES {input_bytes}u
#define {upper}_OUTPUT_BYTES {output_bytes}u
#define {upper}_SCRATCH_BYTES {scratch_bytes}u

extern const struct pecring_program {name}_program;

#endif
"#
    );
    let start = format!(
        r#"/* Written by `pecring compile`. */
#include "{name}_program.h"

{}
{}
{states}static const uint8_t image[{program_bytes}] PECRING_ALIGNED({alignment}) = {{
"#,
        tensors("inputs", inputs),
        tensors("outputs", outputs)
    );
    let end = format!(
        r#"}};

const struct pecring_program {name}_program = {{
    .fingerprint = {fingerprint:#010x}u,
    .image = image,
    .image_bytes = sizeof image,
    .image_alignment = {alignment},
    .input_bytes = {upper}_INPUT_BYTES,
    .output_bytes = {upper}_OUTPUT_BYTES,
    .scratch_bytes = {upper}_SCRATCH_BYTES,
    .inputs = inputs,
    .outputs = outputs,
    .input_count = sizeof inputs / sizeof *inputs,
    .output_count = sizeof outputs / sizeof *outputs,
    .host_ops = {},
{state_fields}}};
"#,
        string_literal(&host_ops.join(", "))
    );
    // The image's text may be hundreds of megabytes, so it is not copied.
    let mut source = byte_rows(&program.image) + &end;
    source.insert_str(0, &start);
    vec![(format!("{name}_program.h"), header), (format!("{name}_program.c"), source)]
}
