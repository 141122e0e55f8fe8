//! The accelerator beside a VexRiscv CPU in a LiteX system, with firmware that runs a model's samples.

mod simulate;

use std::fs;
use std::path::Path;

use pecring_compiler::{CompileError, Program};
use pecring_model::{Array, Element, Model};
use pecring_spec::Config;
use pecring_tools::{Progress, Scratch, Tool, at, context, fill};
pub use simulate::{Cycles, Run};

use crate::bundle::{self, Files, array_rows, c_type, float_literal, inside, with_licence};

const INSTALL_LITEX: &str = "Install LiteX with `pip install litex==2024.12 litex-boards==2023.12 litedram liteeth \
                             pythondata-cpu-vexriscv`. In a checkout, scripts/pecring does that for you.";
const INSTALL_GCC: &str = "Install GCC for bare RISC-V, for example with `apt install gcc-riscv64-unknown-elf`. \
                           In a checkout, scripts/pecring does that for you.";

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Tool(#[from] pecring_tools::Error),
    #[error(transparent)]
    Write(#[from] hdl_gen::WriteError),
    #[error(transparent)]
    Compile(#[from] CompileError),
    #[error(transparent)]
    Simulator(#[from] pecring_verilator::Error),
    #[error("LiteX could not build the system: {0}")]
    Litex(String),
}

/// A target of litex-boards, and its system clock.
pub struct Board {
    pub name: String,
    pub megahertz: f64,
}

/// What the firmware runs. Each array has the samples along axis 0, in the model's own type and order.
pub struct Workload<'a> {
    pub model: &'a Model,
    pub program: &'a Program,
    pub inputs: &'a [Array],
    pub expected: &'a [Array],
}

impl Workload<'_> {
    fn samples_header(&self) -> String {
        let array = |(array, element): (&Array, Element)| {
            let literal = |value: f64| match element {
                Element::Float32 => float_literal(value as f32) + ",",
                _ => format!("{value},"),
            };
            let error = array.library_error().map(|error| float_literal(error as f32));
            context! { element => c_type(element), rows => array_rows(array.values().map(literal), 16), error }
        };
        let inputs = self.inputs.iter().zip(self.model.inputs.iter().map(|input| input.element));
        let outputs = self.expected.iter().zip(self.model.results().into_iter().map(|output| output.element));
        let values = context! {
            samples => self.expected[0].dims[0],
            has_state => self.program.description.state.is_some(),
            inputs => inputs.map(array).collect::<Vec<_>>(),
            outputs => outputs.map(array).collect::<Vec<_>>(),
        };
        fill(include_str!("files/samples.h"), &values)
    }

    fn sources(&self, is_for_fpga: bool) -> Result<Files, Error> {
        let name = |text: &str| text.parse().expect("a plain name");
        // Nothing reads the trace here, and an FPGA has no clock gates. Neither changes a program.
        let own = &self.program.description.config;
        let config = Config { trace: false, clock_gates: own.clock_gates && !is_for_fpga, ..own.clone() };
        let firmware = vec![
            ("main.c".into(), include_str!("files/main.c").into()),
            ("link.ld".into(), include_str!("files/link.ld").into()),
            ("samples.h".into(), self.samples_header()),
        ];
        let mut files = inside("firmware", firmware);
        files.push(("soc.py".into(), include_str!("files/soc.py").into()));
        Ok([
            files.into_iter().map(with_licence).collect(),
            inside("firmware", bundle::c_model(self.program, self.model, &name("model"))),
            inside("ip", bundle::files(&config, &name(hdl_gen::PREFIX))?),
        ]
        .concat())
    }

    /// Has LiteX write the system's gateware, and compiles the firmware. Without a board it is for [`System::simulate`].
    pub fn build(&self, board: Option<&Board>) -> Result<System, Error> {
        let (python, compiler, folder) = (python_with_litex()?, riscv_gcc()?, Scratch::new()?);
        let _progress = Progress::new("Building the system and its firmware");
        hdl_gen::write(&self.sources(board.is_some())?, folder.path())?;
        let choice = board
            .iter()
            .flat_map(|board| [format!("--board={}", board.name), format!("--clock={}", board.megahertz)]);
        let printed = python
            .run(|run| {
                run.current_dir(&folder)
                    .args(["-B", "soc.py", "--compiler"])
                    .arg(compiler.path())
                    .args(choice)
            })
            .map_err(explain)?;
        let last = printed.lines().last().and_then(|line| line.strip_prefix("RAM: ")).map(numbers);
        let Some(&[ram_bytes, ram_base]) = last.as_deref() else { return Err(Error::Litex(printed)) };
        Ok(System { folder, ram_base, ram_bytes })
    }
}

/// The Python that LiteX's own commands were installed for.
fn python_with_litex() -> Result<Tool, pecring_tools::Error> {
    let beside = Tool::find("litex_sim", INSTALL_LITEX)?.path().with_file_name("python3");
    Tool::find(&beside.to_string_lossy(), INSTALL_LITEX).or_else(|_| Tool::find("python3", INSTALL_LITEX))
}

fn riscv_gcc() -> Result<Tool, pecring_tools::Error> {
    let others = ["riscv32-unknown-elf-gcc", "riscv64-elf-gcc", "riscv-none-elf-gcc"];
    Tool::find("riscv64-unknown-elf-gcc", INSTALL_GCC)
        .or_else(|missing| others.iter().find_map(|name| Tool::find(name, INSTALL_GCC).ok()).ok_or(missing))
}

fn explain(error: pecring_tools::Error) -> Error {
    let pecring_tools::Error::ToolFailed { output, .. } = error else { return error.into() };
    match output
        .lines()
        .find(|line| line.starts_with("ModuleNotFoundError") || line.starts_with("ImportError"))
    {
        Some(missing) => {
            Error::Litex(format!("{missing}. {INSTALL_LITEX} Some boards need further LiteX packages."))
        }
        None => Error::Litex(output),
    }
}

/// The words of a line that are whole numbers.
fn numbers(line: &str) -> Vec<u64> {
    line.split_whitespace().filter_map(|word| word.parse().ok()).collect()
}

/// A built project, in a temporary folder.
pub struct System {
    folder: Scratch,
    ram_base: u64,
    /// All that the firmware needs, the model and its samples included.
    pub ram_bytes: u64,
}

impl System {
    /// Every file of the project, with a README.
    pub fn files(&self, board: &Board) -> Result<Vec<(String, Vec<u8>)>, Error> {
        let values = context! { board => board.name, clock => board.megahertz.to_string(), ram_bytes => self.ram_bytes };
        let (name, text) = with_licence(("README.md".into(), fill(include_str!("files/README.md"), &values)));
        let mut files = vec![(name, text.into_bytes())];
        self.collect(self.folder.path(), &mut files)?;
        files.sort();
        Ok(files)
    }

    fn collect(&self, folder: &Path, files: &mut Vec<(String, Vec<u8>)>) -> Result<(), pecring_tools::Error> {
        for entry in fs::read_dir(folder).map_err(at(folder))? {
            let path = entry.map_err(at(folder))?.path();
            let name =
                path.strip_prefix(self.folder.path()).expect("it is inside").to_string_lossy().into_owned();
            if path.is_dir() {
                self.collect(&path, files)?;
            } else if !name.starts_with('.') {
                files.push((name, fs::read(&path).map_err(at(&path))?));
            }
        }
        Ok(())
    }
}
