//! Verilates the unit benches, links them with `cc` and binds them with `bindgen`.

use std::collections::BTreeSet;
use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

use pecring_tools::Tool;
use pecring_verilator::{Build, ffi};

#[path = "src/units.rs"]
mod units;

fn main() {
    if let Err(error) = build() {
        println!("cargo::error={}", error.to_string().replace('\n', "\ncargo::error="));
    }
}

fn build() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-env-changed=PECRING_TOOLS");
    let verilator = Tool::verilator()?;
    println!("cargo::rerun-if-changed={}", verilator.path().display());
    // A conda environment keeps libclang beside Verilator, where bindgen does not look.
    let libraries = verilator.prefix().join("lib");
    if env::var_os("LIBCLANG_PATH").is_none() && libraries.join("libclang.so").exists() {
        // SAFETY: no other thread has started.
        unsafe { env::set_var("LIBCLANG_PATH", libraries) };
    }

    let (mut header, mut arms, mut objects) = (ffi::HEADER.to_owned(), String::new(), BTreeSet::new());
    for (name, design) in units::all() {
        let symbol = format!("bench_{name}");
        let built = Build::new(&design.top_name(), design.files()).objects(&symbol)?;
        objects.extend(built.model.into_iter().chain(built.runtime));
        header += &format!("extern const pecring_model {symbol};\n");
        arms += &format!("{name:?} => Some(&raw const {symbol}),\n");
    }
    cc::Build::new().cpp(true).objects(objects).try_compile("benches")?;

    let bindings =
        bindgen::builder().header_contents("benches.h", &header).allowlist_var("bench_.*").generate()?;
    let lookup = format!(
        "pub fn find(name: &str) -> Option<*const pecring_model> {{ match name {{\n{arms}_ => None }} }}"
    );
    Ok(fs::write(PathBuf::from(env::var("OUT_DIR")?).join("benches.rs"), format!("{bindings}\n{lookup}"))?)
}
