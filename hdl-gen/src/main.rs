//! `cargo run -p hdl-gen`: writes the RTL of one configuration.

use std::error::Error;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use pecring_spec::Hardware;

/// Writes the accelerator as SystemVerilog: one module a file, a package and a file list.
#[derive(Parser)]
struct Arguments {
    /// The folder to write
    #[arg(long, value_name = "DIR", default_value = "rtl")]
    out: PathBuf,
    #[command(flatten)]
    hardware: Hardware,
}

fn generate(arguments: &Arguments) -> Result<(), Box<dyn Error>> {
    let files = hdl_gen::rtl_files(&arguments.hardware.resolve()?, hdl_gen::PREFIX);
    hdl_gen::write(&files, &arguments.out)?;
    println!("{} files in {}", files.len(), arguments.out.display());
    Ok(())
}

fn main() -> ExitCode {
    match generate(&Arguments::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::from(2)
        }
    }
}
