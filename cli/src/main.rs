//! The `pecring` command: arguments and printing only.

mod commands;

use std::io::Write;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use commands::{Verdict, compile, explore, generate, inspect, output, power, run, soc, synth, verify};

const EXAMPLES: &str = "\
Examples:
  pecring run model.tflite --input x.npy --expect y.npy    check a model on the RTL
  pecring run model.onnx --preset mac64 --backend golden   estimate its cycles, without Verilator
  pecring generate --set cores=8 --out ip                  write the SystemVerilog and its driver
  pecring compile model.tflite --out build                 write the program
  pecring synth --preset mac64 --fpga ecp5                 count its resources on an FPGA
  pecring explore model.tflite --out best.toml             find the best hardware for a model

Exit codes: 0 success; 1 a mismatch or a failed check; 2 refused input or a missing tool.";

/// Generates sparse int8 neural accelerators, and compiles and runs models on their RTL
#[derive(Parser)]
#[command(name = "pecring", version, after_help = EXAMPLES, args_override_self = true)]
enum Command {
    /// Write the accelerator's SystemVerilog, with its registers, driver, constraints and testbench
    Generate(generate::Arguments),
    /// List a model's ports and layers, where each would run, and what blocks it
    Inspect(inspect::Arguments),
    /// Compile a model into a program for one hardware build
    Compile(compile::Arguments),
    /// Run a model on the RTL, and compare every layer with the golden model
    Run(run::Arguments),
    /// Run a model on a whole system with a RISC-V CPU, or write that system for a board
    Soc(soc::Arguments),
    /// Verify a hardware build: regression, proofs, coverage and mutation
    Verify(verify::Arguments),
    /// Measure area and clock on a cell library, or resources on an FPGA
    Synth(synth::Arguments),
    /// Measure an inference's energy from the switching of the gates
    Power(power::Arguments),
    /// Search configurations for the best trade of cycles against area
    Explore(explore::Arguments),
    /// Print the JSON schema of a configuration file
    #[command(after_help = "Example:\n  pecring schema > pecring.schema.json")]
    Schema,
    /// Print a completion script for a shell
    #[command(after_help = "Example:\n  source <(pecring completions bash)")]
    Completions { shell: clap_complete::Shell },
}

fn execute(command: Command) -> anyhow::Result<Verdict> {
    match command {
        Command::Generate(arguments) => arguments.execute()?,
        Command::Inspect(arguments) => arguments.execute()?,
        Command::Compile(arguments) => arguments.execute()?,
        Command::Run(arguments) => return arguments.execute(),
        Command::Soc(arguments) => return arguments.execute(),
        Command::Verify(arguments) => return arguments.execute(),
        Command::Synth(arguments) => arguments.execute()?,
        Command::Power(arguments) => return arguments.execute(),
        Command::Explore(arguments) => return arguments.execute(),
        Command::Schema => output::print(&serde_json::to_string_pretty(&pecring_spec::Config::schema())?),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Command::command(), "pecring", &mut script);
            output::print(&String::from_utf8(script)?);
        }
    }
    Ok(Verdict::Passed)
}

fn main() -> ExitCode {
    let command = Command::try_parse().unwrap_or_else(|error| {
        if error.use_stderr() {
            output::clear_after_usage_error(std::env::args_os());
        }
        error.exit()
    });
    match execute(command) {
        Ok(Verdict::Passed) => ExitCode::SUCCESS,
        Ok(Verdict::Failed) => ExitCode::from(1),
        Err(error) => {
            _ = writeln!(std::io::stderr(), "error: {error:#}");
            ExitCode::from(2)
        }
    }
}
