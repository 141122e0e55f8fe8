//! `pecring compile`, and the arguments that `run` shares with it.

use std::path::PathBuf;

use anyhow::Result;
use pecring_compiler::{PlanOptions, Program};
use pecring_model::{Model, Tail};
use pecring_spec::Hardware;

use crate::output::{plain, print};

/// A model, the hardware for it, and the plan.
#[derive(clap::Args)]
pub struct Source {
    /// An int8 or uint8 model: .tflite or .onnx
    pub model: PathBuf,
    /// Leave out a final softmax or logistic
    #[arg(long)]
    logits: bool,
    #[command(flatten)]
    pub hardware: Hardware,
    #[command(flatten)]
    plan: PlanOptions,
}

impl Source {
    /// Loads and compiles the model, and prints what the user should know of either.
    pub fn compile(&self) -> Result<(Model, Program)> {
        let config = self.hardware.resolve()?;
        let model = Model::load(&self.model, if self.logits { Tail::Drop } else { Tail::Keep })?;
        let program = pecring_compiler::compile(&model.graph, &config, &self.plan)?;
        for note in model.warnings.iter().chain(&program.description.notes) {
            print(&format!("note: {}", plain(note)));
        }
        Ok((model, program))
    }
}

#[derive(clap::Args)]
pub struct Arguments {
    /// The folder for the image, its description and its listing
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    #[command(flatten)]
    source: Source,
}

impl Arguments {
    pub fn execute(&self) -> Result<()> {
        let (model, program) = self.source.compile()?;
        let mut description = serde_json::to_value(&program.description)?;
        description["host_ops"] = model.host_ops().into();
        let files = [
            ("program.bin".to_owned(), program.image.clone()),
            ("program.json".to_owned(), format!("{description:#}\n").into_bytes()),
            ("program.txt".to_owned(), program.listing().into_bytes()),
        ];
        hdl_gen::write(&files, &self.out)?;
        print(&format!(
            "Wrote {} to {}: {} bytes, an estimated {} cycles.",
            files.map(|(name, _)| name).join(", "),
            self.out.display(),
            program.image.len(),
            program.estimate(None).cycles
        ));
        Ok(())
    }
}
