//! What an integrator needs, as files that are usable without Rust.
//!
//! [`files`] is the bundle of one hardware build, and [`c_model`] is a compiled model for its driver.

mod amd;
mod c_header;
mod c_infer;
mod c_program;
mod host_steps;
mod manual;
mod map;
mod rdl;

use std::str::FromStr;

pub(crate) use c_infer::{c_type, float_literal};
pub(crate) use c_program::array_rows;
pub use c_program::c_program;
pub use host_steps::HostSteps;
pub use manual::register_manual;
use pecring_compiler::{CompileError, Program};
use pecring_model::{Model, Sample};
use pecring_spec::Config;
use pecring_tools::{context, fill};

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
    let design = hdl_gen::design(config, prefix);
    let testbench = inside("testbench", pecring_testbench::sources(&design));
    let wrappers = pecring_testbench::wrapper_sources(&design, &pecring_testbench::wrappers(&design));
    let wrappers = inside("testbench/wrappers", wrappers);
    let example = pecring_testbench::bundled_data(config)?;

    let ram = |hdl_gen::Ram { path, copies, depth, width, slice, ports }| context! { path, copies, depth, width, slice, ports };
    let values = context! {
        prefix,
        version => env!("CARGO_PKG_VERSION"),
        multipliers => config.multipliers(),
        fingerprint => format!("{:#010x}", config.fingerprint()),
        trace => config.trace,
        ram_pins => config.ram_pins,
        ram_bytes => hdl_gen::sram_bytes(config),
        rams => hdl_gen::rams(config).into_iter().map(ram).collect::<Vec<_>>(),
        rtl => paths(&rtl, ".sv"),
        testbench => paths(&testbench, ".sv"),
        wrappers => paths(&wrappers, ".sv"),
        example => paths(&example, ".hex"),
    };
    let others = vec![
        ("README.md".into(), fill(include_str!("files/README.md"), &values)),
        ("config.toml".into(), config.to_toml()),
        (format!("{prefix}.core"), fill(include_str!("files/fusesoc.core"), &values)),
        (format!("{prefix}.sdc"), fill(include_str!("files/timing.sdc"), &values)),
        (format!("{prefix}.rdl"), rdl::address_map(config, prefix)),
        (format!("{prefix}_litex.py"), include_str!("files/litex_core.py").into()),
        ("registers.md".into(), register_manual()),
    ];
    let amd = amd::files(&design, prefix, &paths(&rtl, ".sv"));
    let sources = [others, inside("driver", driver()), amd].concat().into_iter().map(with_licence).collect();
    Ok([sources, rtl, testbench, wrappers, inside("testbench/example", example)].concat())
}

/// A file with its SPDX line, in the comment of its language. A line that must come first stays first.
pub(crate) fn with_licence((path, text): (String, String)) -> (String, String) {
    let (open, close) = match path.rsplit_once('.').map_or("", |(_, extension)| extension) {
        "c" | "h" | "ld" => ("/* ", " */"),
        "v" | "rdl" => ("// ", ""),
        "md" | "xml" => ("<!-- ", " -->"),
        _ => ("# ", ""),
    };
    let must_lead = ["<?xml", "CAPI=", "#!"].iter().any(|start| text.starts_with(start));
    let (first, rest) = text.split_at(text.find('\n').filter(|_| must_lead).map_or(0, |end| end + 1));
    (path, format!("{first}{open}SPDX-License-Identifier: {}{close}\n{rest}", env!("CARGO_PKG_LICENSE")))
}

/// The C driver, which is the same for every build.
pub fn driver() -> Files {
    vec![
        ("pecring.c".into(), include_str!("files/pecring.c").into()),
        ("pecring.h".into(), include_str!("files/pecring.h").into()),
        ("pecring_host.h".into(), include_str!("files/pecring_host.h").into()),
        ("pecring_tail.h".into(), include_str!("files/pecring_tail.h").into()),
        ("pecring_registers.h".into(), c_header::registers()),
    ]
}

/// A compiled model as C: its program, and the function that runs a whole inference.
pub fn c_model(program: &Program, model: &Model, name: &Prefix) -> Files {
    let infer = c_infer::c_infer(&program.description, &HostSteps::of(model), name);
    [c_program(program, &model.host_ops(), name), infer].concat()
}

/// The files with which the testbench runs one sample, and expects the golden model's outputs.
pub fn testbench_data(program: &Program, inputs: &Sample) -> Files {
    pecring_testbench::data(
        program,
        inputs,
        &pecring_golden::run(&program.graph, inputs).outputs(&program.graph),
    )
}

pub(crate) fn inside(folder: &str, files: Files) -> Files {
    files.into_iter().map(|(name, text)| (format!("{folder}/{name}"), text)).collect()
}

fn paths<'a>(files: &'a Files, ending: &str) -> Vec<&'a str> {
    files.iter().map(|(path, _)| path.as_str()).filter(|path| path.ends_with(ending)).collect()
}
