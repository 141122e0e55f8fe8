//! `pecring compile`, and the arguments that `run` shares with it.

use std::path::PathBuf;

use anyhow::Result;
use pecring::bundle::{HostSteps, Prefix};
use pecring_compiler::{Listing, PlanOptions, Program};
use pecring_model::{ImportOptions, Model};
use pecring_spec::{Config, Hardware};
use pecring_tools::Progress;

use super::output::{Notes, print};

const DEFAULT_NAME: &str = "model";

/// A model, the hardware for it, and the plan.
#[derive(clap::Args)]
pub struct Source {
    /// An int8 or uint8 model: .tflite or .onnx
    pub model: PathBuf,
    #[command(flatten)]
    import: ImportOptions,
    #[command(flatten)]
    pub hardware: Hardware,
    #[command(flatten)]
    pub plan: PlanOptions,
}

impl Source {
    /// How to read the model, given the files that will be fed to it.
    pub fn import_options(&self, inputs: &[PathBuf]) -> ImportOptions {
        ImportOptions { input_files: inputs.to_vec(), ..self.import.clone() }
    }

    /// Loads and compiles the model for these input files, and notes what the user should know of either.
    pub fn compile(
        &self,
        inputs: &[PathBuf],
        config: &Config,
        notes: &mut Notes,
    ) -> Result<(Model, Program)> {
        let progress = Progress::new("Compiling");
        let model = Model::load(&self.model, &self.import_options(inputs))?;
        let program = pecring_compiler::compile(&model.graph, config, &self.plan)?;
        drop(progress);
        for note in model.warnings.iter().chain(&program.description.notes) {
            notes.add(note);
        }
        Ok((model, program))
    }
}

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  pecring compile kws.tflite --config ip/config.toml --name kws --out firmware/kws
  pecring compile kws.tflite --preset mac16 --testbench --input x.npy --out job")]
pub struct Arguments {
    /// The folder for the image, its description, its listing and its C
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Starts the names of files and in C, so that one folder and one firmware can hold several models
    #[arg(long, default_value = DEFAULT_NAME)]
    name: Prefix,
    /// Also write the hex files with which the SystemVerilog testbench runs one sample
    #[arg(long)]
    testbench: bool,
    /// The testbench's sample is the first of this file; repeat for each input [default: random]
    #[arg(long, value_name = "X.npy", requires = "testbench")]
    input: Vec<PathBuf>,
    /// Print the network after a pass of the compiler; may be repeated
    #[arg(long, value_name = "PASS", value_enum)]
    print: Vec<Listing>,
    #[command(flatten)]
    source: Source,
}

impl Arguments {
    pub fn execute(&self) -> Result<()> {
        let mut notes = Notes::default();
        let (model, program) =
            self.source.compile(&self.input, &self.source.hardware.resolve()?, &mut notes)?;
        self.print.iter().for_each(|&pass| print(program.print(pass).trim_end()));
        let mut description = serde_json::to_value(&program.description)?;
        description["host_ops"] = model.host_ops().into();
        description["host_steps"] = serde_json::to_value(HostSteps::of(&model))?;
        let (description, cycles) = (format!("{description:#}\n"), program.estimate(None).cycles);
        let listing = program.listing();
        let mut texts = pecring::bundle::c_model(&program, &model, &self.name);
        if self.testbench {
            let samples = if self.input.is_empty() {
                model.random_inputs(1, 1)
            } else {
                notes.take_from(model.read_inputs(&self.input)?)
            };
            texts.extend(pecring::bundle::testbench_data(&program, &samples[0]));
        }
        let own = [
            ("program.bin", &program.image[..]),
            ("program.json", description.as_bytes()),
            ("program.txt", listing.as_bytes()),
        ];
        let (name, mut files) =
            (self.name.as_str(), Vec::from(own.map(|(file, bytes)| (file.to_owned(), bytes))));
        if name != DEFAULT_NAME {
            // The files without a name are those of whichever model came to the folder last.
            files.extend(own.map(|(file, bytes)| (format!("{name}_{file}"), bytes)));
        }
        files.extend(texts.iter().map(|(file, text)| (file.clone(), text.as_bytes())));
        hdl_gen::write_set(&format!("compile-{name}"), &files, &self.out)?;
        print(&format!(
            "Wrote {} to {}: {} bytes, an estimated {cycles} cycles.",
            files.into_iter().map(|(name, _)| name).collect::<Vec<_>>().join(", "),
            self.out.display(),
            program.image.len()
        ));
        Ok(())
    }
}
