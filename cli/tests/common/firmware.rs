//! Compiles a model's firmware with GCC and with Clang, and runs it round a stand-in for the accelerator.

use std::fs::{self, File};

use pecring::bundle::{c_model, driver};
use pecring_compiler::{Description, PlanOptions};
use pecring_model::{Array, Data, Element, Model, Sample};
use pecring_spec::Config;
use pecring_tools::Tool;
use tempfile::TempDir;

const STRICT: &str = "-std=c99 -pedantic -Wall -Wextra -Wconversion -Wdouble-promotion -Werror -O2 -c";
/// Each stops at undefined behaviour. GCC fuses products with additions wherever this machine can.
const COMPILERS: [(&str, &str); 2] =
    [("gcc", "-march=native -ffp-contract=fast"), ("clang-22", "-fsanitize=undefined -fsanitize-trap=all")];

pub struct Firmware<'a> {
    pub model: &'a Model,
    pub description: Description,
    pub folder: TempDir,
}

fn to_bytes(data: &Data) -> Vec<u8> {
    match data {
        Data::Int8(values) => values.iter().map(|value| value.cast_unsigned()).collect(),
        Data::Uint8(values) => values.clone(),
        Data::Int16(values) => values.iter().flat_map(|value| value.to_ne_bytes()).collect(),
        Data::Uint16(values) => values.iter().flat_map(|value| value.to_ne_bytes()).collect(),
        Data::Float(values) => values.iter().flat_map(|value| value.to_ne_bytes()).collect(),
        Data::Int32(values) => values.iter().flat_map(|value| value.to_ne_bytes()).collect(),
        Data::Int(values) => values.iter().flat_map(|value| value.to_ne_bytes()).collect(),
    }
}

fn from_bytes(element: Element, bytes: &[u8]) -> Data {
    fn each<const N: usize, T>(bytes: &[u8], value: fn([u8; N]) -> T) -> Vec<T> {
        bytes.as_chunks().0.iter().map(|&chunk| value(chunk)).collect()
    }
    match element {
        Element::Int8 => Data::Int8(each(bytes, i8::from_ne_bytes)),
        Element::Uint8 => Data::Uint8(bytes.into()),
        Element::Int16 => Data::Int16(each(bytes, i16::from_ne_bytes)),
        Element::Uint16 => Data::Uint16(each(bytes, u16::from_ne_bytes)),
        Element::Float32 => Data::Float(each(bytes, f32::from_ne_bytes)),
        Element::Int32 => Data::Int32(each(bytes, i32::from_ne_bytes)),
        Element::Int64 => Data::Int(each(bytes, i64::from_ne_bytes)),
    }
}

/// Its type in C, and its size.
fn in_c(element: Element) -> (&'static str, usize) {
    match element {
        Element::Int8 => ("int8_t", 1),
        Element::Uint8 => ("uint8_t", 1),
        Element::Int16 => ("int16_t", 2),
        Element::Uint16 => ("uint16_t", 2),
        Element::Float32 => ("float", 4),
        Element::Int32 => ("int32_t", 4),
        Element::Int64 => ("int64_t", 8),
    }
}

fn arrays_header(model: &Model) -> String {
    let (mut text, mut arguments) = (String::new(), Vec::new());
    let inputs: Vec<_> = model.inputs.iter().map(|input| input.element).collect();
    for (kind, elements) in
        [("INPUT", inputs), ("OUTPUT", model.results().into_iter().map(|output| output.element).collect())]
    {
        let mut each = format!("#define FOR_{kind}S(DO)");
        for (index, element) in elements.into_iter().enumerate() {
            text += &format!("static {} {kind}{index}[NET_{kind}_{index}_VALUES];\n", in_c(element).0);
            each += &format!(" DO({kind}{index})");
            arguments.push(format!("{kind}{index}"));
        }
        text += &(each + "\n");
    }
    let reset = if model.graph.states.is_empty() { "" } else { "net_reset(&cached);" };
    text + &format!("#define RESET {reset}\n#define ARGUMENTS {}\n", arguments.join(", "))
}

impl<'a> Firmware<'a> {
    pub fn new(model: &'a Model, config: &Config) -> Self {
        let mut program = pecring_compiler::compile(&model.graph, config, &PlanOptions::default()).unwrap();
        // The stand-in does not read the image, and a large one is slow to compile.
        (program.image, program.description.program_bytes) = (vec![0], 1);
        let own = vec![
            ("arrays.h".into(), arrays_header(model)),
            ("main.c".into(), include_str!("firmware.c").into()),
        ];
        let folder = tempfile::tempdir().unwrap();
        hdl_gen::write(
            &[driver(), c_model(&program, model, &"net".parse().unwrap()), own].concat(),
            folder.path(),
        )
        .unwrap();
        for (name, flags) in COMPILERS {
            let run = |tool, arguments: String| {
                let tool = Tool::find(tool, "Run scripts/test, which installs it.").unwrap();
                tool.run(|command| command.current_dir(&folder).args(arguments.split(' ')))
                    .unwrap_or_else(|error| panic!("{error}"))
            };
            run(name, format!("{STRICT} {flags} -ffreestanding -fPIC pecring.c net_program.c net_infer.c"));
            run("gcc", format!("-o by-{name} main.c pecring.o net_program.o net_infer.o"));
        }
        Firmware { model, description: program.description, folder }
    }

    /// Runs the first samples of `inputs`, for which the accelerator answers `results`. It holds the input buffer
    /// and the outputs to those of the host's steps in Rust, and gives the outputs.
    pub fn check(&self, inputs: &[Array], results: &[Sample]) -> Result<Vec<Array>, String> {
        let (description, path) = (&self.description, |name: &str| self.folder.path().join(name));
        let paths: Vec<_> = (0..inputs.len()).map(|index| path(&format!("{index}.npy"))).collect();
        inputs.iter().zip(&paths).for_each(|(array, path)| array.write(path).unwrap());
        let samples = self.model.read_inputs(&paths).unwrap().samples;

        let (mut fed, inputs): (Vec<u8>, Vec<_>) =
            (Vec::new(), inputs.iter().map(|array| to_bytes(&array.data)).collect());
        for (sample, results) in results.iter().enumerate() {
            fed.extend(
                inputs
                    .iter()
                    .flat_map(|bytes| bytes.chunks(bytes.len() / samples.len()).nth(sample).unwrap()),
            );
            let mut buffer = vec![0; description.output_bytes as usize];
            for (port, values) in description.outputs.iter().zip(results) {
                buffer[port.offset as usize..][..values.len()]
                    .copy_from_slice(&to_bytes(&Data::Int8(values.clone())));
            }
            fed.extend(buffer);
        }
        fs::write(path("fed"), fed).unwrap();

        let (expected, mut outputs) = (self.model.outputs_to_arrays(results), Vec::new());
        for (name, _) in COMPILERS {
            let ran = std::process::Command::new(path(&format!("by-{name}")))
                .stdin(File::open(path("fed")).unwrap())
                .output()
                .unwrap();
            assert!(ran.status.success(), "{name}: {}: {}", ran.status, String::from_utf8_lossy(&ran.stderr));
            let (mut rest, mut found) = (&ran.stdout[..], vec![Vec::new(); expected.len()]);
            for sample in &samples[..results.len()] {
                let buffer = rest.split_off(..description.input_bytes as usize).unwrap();
                for (port, values) in description.inputs.iter().zip(sample) {
                    if from_bytes(Element::Int8, &buffer[port.offset as usize..][..values.len()])
                        != Data::Int8(values.clone())
                    {
                        return Err(format!("{name}: the input buffer differs at {}", port.name));
                    }
                }
                for (output, bytes) in self.model.results().into_iter().zip(&mut found) {
                    let size = output.dims.iter().product::<usize>() * in_c(output.element).1;
                    bytes.extend(rest.split_off(..size).unwrap());
                }
            }
            outputs.clear();
            for (index, (expected, bytes)) in expected.iter().zip(found).enumerate() {
                let mut array = expected.clone();
                array.data = from_bytes(self.model.results()[index].element, &bytes);
                if let Some(mismatch) = array.compare(expected, 0.0).unwrap() {
                    return Err(format!("{name}: output {index}: {mismatch}"));
                }
                outputs.push(array);
            }
        }
        Ok(outputs)
    }
}
