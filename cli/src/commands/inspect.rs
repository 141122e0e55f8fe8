//! `pecring inspect`.

use anyhow::Result;
use comfy_table::{Table, presets};
use pecring_model::{Model, Place, Port, SourceLayer};

use super::compile::Source;
use super::expect::float_layers;
use super::output::{plain, print};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  pecring inspect model.tflite
  pecring inspect model.onnx --preset mac16 --input-shape 1,3,96,96")]
pub struct Arguments {
    #[command(flatten)]
    source: Source,
}

fn shape(sizes: impl Iterator<Item = i64>) -> String {
    sizes.map(|size| if size > 0 { size.to_string() } else { "?".into() }).collect::<Vec<_>>().join("x")
}

fn table<const N: usize>(header: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    let mut table = Table::new();
    table
        .load_preset(presets::NOTHING)
        .set_header(header)
        .add_rows(rows.map(|row| row.map(|cell| plain(&cell))));
    table.trim_fmt() + "\n"
}

fn port_row((kind, port): (&str, &Port)) -> [String; 4] {
    [kind.into(), port.type_name.into(), shape(port.dims.iter().copied()), port.name.clone()]
}

fn layer_row(layer: &SourceLayer) -> [String; 4] {
    let place = match layer.place {
        Place::Npu => "NPU",
        Place::Host => "host",
        Place::Folded => "folded",
        Place::Blocked(_) => "BLOCKED",
        Place::Unchecked => "unchecked",
    };
    let dims = shape(layer.dims.iter().flatten().map(|&size| size as i64));
    [layer.op.clone(), place.into(), dims, layer.tensors.join(", ")]
}

impl Arguments {
    /// A model that cannot run is described all the same, so that is no error.
    pub fn execute(&self) -> Result<()> {
        let config = self.source.hardware.resolve()?;
        let found = Model::inspect(&self.source.model, &self.source.import_options(&[]))?;
        let inputs = found.inputs.iter().map(|port| ("input", port));
        let ports = inputs.chain(found.outputs.iter().map(|port| ("output", port)));
        print(&table(["port", "type", "shape", "name"], ports.map(port_row)));
        // Constants would bury the layers.
        let layers = found.layers.iter().filter(|layer| layer.dims.is_some() || layer.place != Place::Folded);
        print(&table(["op", "runs on", "shape", "tensor"], layers.map(layer_row)));

        let compiled = found.model.map_err(anyhow::Error::from).and_then(|model| {
            let program = pecring_compiler::compile(&model.graph, &config, &self.source.plan)?;
            Ok((model, program))
        });
        print(&match compiled {
            Err(refusal) => format!("Blocked: {refusal:#}"),
            Ok((model, program)) => format!(
                "It runs on this hardware, following {}: a program of {} bytes and an estimated {} cycles. {}",
                model.reference,
                program.image.len(),
                program.estimate(None).cycles,
                float_layers(&model).unwrap_or_default()
            ),
        });
        Ok(())
    }
}
