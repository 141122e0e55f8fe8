//! What an integrator needs, as files that are usable without Rust.
//!
//! [`files`] is the bundle of one hardware build, and [`c_program`] is a compiled model for its driver.

mod c_header;
mod c_program;
mod manual;
mod map;
mod rdl;

use std::str::FromStr;

pub use c_program::c_program;
pub use manual::register_manual;
use pecring_compiler::{CompileError, PlanOptions, Program};
use pecring_model::Sample;
use pecring_spec::Config;

/// Each file's path and text.
pub type Files = Vec<(String, String)>;

/// A user's name that is safe at the start of a file's name and of an identifier in C or SystemVerilog.
#[derive(Clone, Debug)]
pub struct Prefix(String);

impl Prefix {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for Prefix {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let is_word = |word: &str| !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric());
        let valid = text.len() <= 32
            && text.starts_with(|c: char| c.is_ascii_alphabetic())
            && text.split('_').all(is_word);
        let remedy =
            "use up to 32 letters and digits, starting with a letter, with single underscores between words";
        valid.then(|| Prefix(text.into())).ok_or(remedy)
    }
}

/// The bundle. Every module's name starts with `prefix`.
pub fn files(config: &Config, Prefix(prefix): &Prefix) -> Result<Files, CompileError> {
    let rtl = inside("rtl", hdl_gen::rtl_files(config, prefix));
    let testbench = inside("testbench", pecring_testbench::sources(prefix));
    let program = pecring_compiler::compile(&pecring_testbench::example(), config, &PlanOptions::default())?;
    let example = testbench_data(&program, &pecring_golden::random::inputs(&program.graph, 0));

    let listed = |files: &Files| {
        lines(
            files.iter().filter(|(path, _)| path.ends_with(".sv")).map(|(path, _)| format!("      - {path}")),
        )
    };
    let copied = |(name, _): &(String, String)| {
        format!("      - testbench/example/{name}: {{copyto: example/{name}}}")
    };
    let values = [
        ("PREFIX", prefix.clone()),
        ("VERSION", env!("CARGO_PKG_VERSION").into()),
        ("MULTIPLIERS", config.multipliers().to_string()),
        ("FINGERPRINT", format!("{:#010x}", config.fingerprint())),
        ("RAM_BYTES", hdl_gen::sram_bytes(config).to_string()),
        ("RAMS", lines(hdl_gen::rams(config).iter().map(ram_row))),
        ("RTL", listed(&rtl)),
        ("TESTBENCH", listed(&testbench)),
        ("EXAMPLE", lines(example.iter().map(copied))),
    ];
    let fill = |form: &str| {
        values.iter().fold(form.to_owned(), |text, (key, value)| text.replace(&format!("@{key}@"), value))
    };
    let others = vec![
        ("README.md".into(), fill(include_str!("files/README.md"))),
        ("config.toml".into(), config.to_toml()),
        (format!("{prefix}.core"), fill(include_str!("files/fusesoc.core"))),
        (
            format!("{prefix}.sdc"),
            [
                include_str!("files/timing.sdc"),
                if config.trace { include_str!("files/trace.sdc") } else { "" },
            ]
            .concat(),
        ),
        (format!("{prefix}.rdl"), rdl::address_map(config, prefix)),
        ("registers.md".into(), register_manual()),
        ("driver/pecring.c".into(), include_str!("files/pecring.c").into()),
        ("driver/pecring.h".into(), include_str!("files/pecring.h").into()),
        ("driver/pecring_registers.h".into(), c_header::registers()),
    ];
    Ok([others, rtl, testbench, inside("testbench/example", example)].concat())
}

/// The files with which the testbench runs one sample, and expects the golden model's outputs.
pub fn testbench_data(program: &Program, inputs: &Sample) -> Files {
    pecring_testbench::data(
        program,
        inputs,
        &pecring_golden::run(&program.graph, inputs).outputs(&program.graph),
    )
}

fn inside(folder: &str, files: Files) -> Files {
    files.into_iter().map(|(name, text)| (format!("{folder}/{name}"), text)).collect()
}

fn lines(lines: impl Iterator<Item = String>) -> String {
    lines.collect::<Vec<_>>().join("\n")
}

fn ram_row(ram: &hdl_gen::Ram) -> String {
    let ports = ram.ports;
    format!("| `{}` | {} | {} | {} | {} | {ports} |", ram.path, ram.copies, ram.depth, ram.width, ram.slice)
}
