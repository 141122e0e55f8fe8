//! Finds and runs outside programs.

use std::env;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::{AtExit, Error, at, cleanup};

/// An outside program that was found.
#[derive(Clone, Debug)]
pub struct Tool(PathBuf);

impl Tool {
    /// Looks in the `bin` folder under `PECRING_TOOLS`, in the Python environment beside it, then along `PATH`.
    pub fn find(program: &str, remedy: &'static str) -> Result<Tool, Error> {
        let own = env::var_os("PECRING_TOOLS").map(PathBuf::from);
        let own = own.iter().flat_map(|tools| [tools.join("bin"), tools.with_file_name("venv").join("bin")]);
        let path = env::var_os("PATH").unwrap_or_default();
        let mut candidates = own.chain(env::split_paths(&path)).map(|folder| folder.join(program));
        let found = candidates.find(|file| file.is_file()).and_then(|file| std::path::absolute(file).ok());
        found.map(Tool).ok_or_else(|| Error::MissingTool { program: program.into(), remedy })
    }

    pub fn verilator() -> Result<Tool, Error> {
        Tool::find(
            "verilator",
            "Install Verilator 5.006 or later with `conda install -c conda-forge verilator=5.052 lz4-c zlib` \
             or `apt install verilator`. In a checkout, scripts/pecring does that for you.",
        )
    }

    pub fn yosys() -> Result<Tool, Error> {
        Tool::find("yosys", "Install Yosys 0.69 or later with `conda install -c conda-forge yosys=0.69`.")
    }

    pub fn cxx() -> Result<Tool, Error> {
        let program = env::var("CXX").unwrap_or_else(|_| "c++".into());
        Tool::find(
            &program,
            "Install a C++17 compiler, for example with `apt install g++`, or name one in CXX.",
        )
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// The folder that holds this tool's `bin`, `include` and `lib`.
    pub fn prefix(&self) -> &Path {
        self.0.ancestors().nth(2).unwrap_or(&self.0)
    }

    /// Has the tool run later, even if this process is interrupted or killed.
    pub fn run_at_exit(&self, arguments: impl FnOnce(&mut Command) -> &mut Command) -> Result<AtExit, Error> {
        cleanup::run_at_exit(r#"exec "$@""#, |shell| arguments(shell.arg(&self.0))).map(AtExit)
    }

    /// Runs the tool with whatever `arguments` adds, and returns its standard output.
    pub fn run(&self, arguments: impl FnOnce(&mut Command) -> &mut Command) -> Result<String, Error> {
        let mut command = Command::new(&self.0);
        let output =
            arguments(command.process_group(cleanup::tool_group()?)).output().map_err(at(&self.0))?;
        let stdout = String::from_utf8_lossy(&output.stdout);
        if output.status.success() {
            return Ok(stdout.into());
        }
        let output = format!("{stdout}{}({})", String::from_utf8_lossy(&output.stderr), output.status);
        Err(Error::ToolFailed { program: self.0.display().to_string(), output })
    }
}

/// Whether a Verilog file is included by others, and so is not given to a tool itself.
pub fn is_header(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "svh" || extension == "vh")
}
