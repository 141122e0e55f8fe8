//! From SystemVerilog to object files and a shared library.

use std::fs;
use std::path::{Path, PathBuf};

use pecring_tools::{Error, Progress, Tool, at, cache_entry, is_header, jobs, map_showing};

use crate::{Model, ffi};

const HOOKS: &str = include_str!("../shim/hooks.h");
const RUNTIME: &str = include_str!("../shim/runtime.cpp");
const WAVE_WRITER: &str = include_str!("../shim/wave.cpp");
const POINTS: &str = include_str!("../shim/points.h");
const SHIM: &str = include_str!("../shim/model.cpp");

const VERILATOR_FLAGS: &str = "--cc --assert -O3 --x-assign fast --x-initial unique --no-timing -Wno-fatal \
    --output-split 20000 --output-split-cfuncs 1000 --Mdir .";
const CXX_FLAGS: &str =
    "-std=gnu++17 -w -fPIC -fvisibility=hidden -faligned-new -pthread -include hooks.h -I. -c";
/// For the code that runs in every cycle.
const FAST: &str = "-O2";
const BRIEF: &str = "-Og";
/// Starts every batch. No design here switches its assertions off, and asking costs a tenth of the run
/// time, so the question becomes an inline call that gives 1.
const PRELUDE: &str = "#include \"verilated.h\"\n#define assertCtlGet(...) threads()\n";
const SHARING: &str = "sharing.vlt";
/// Generated files are compiled in batches, one for each processor, since Verilator's headers are slow to parse.
/// A smaller batch is not worth a process, and a larger one takes too much memory.
const BATCH_BYTES: (u64, u64) = (2 << 20, 6 << 20);

/// What a model can do besides simulating. Each slows it down.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Features {
    pub wave: bool,
    pub coverage: bool,
    /// It builds in less time, for runs that are too short to repay more optimisation.
    pub brief: bool,
}

/// A design to be built.
#[derive(Clone, Debug)]
pub struct Build {
    pub top: String,
    /// Each file's name and text, in reading order.
    pub files: Vec<(String, String)>,
    pub features: Features,
}

/// Object files for static linking. Models with the same features share one run-time library.
pub struct Objects {
    pub model: Vec<PathBuf>,
    pub runtime: Vec<PathBuf>,
}

impl Build {
    pub fn new(top: &str, files: Vec<(String, String)>) -> Build {
        Build { top: top.into(), files, features: Features::default() }
    }

    /// Has all instances of each of these modules run one compiled body, which builds in less time and
    /// stays in the processor's cache. Each comes with its inputs, less the clock and the reset.
    pub fn sharing<'a>(mut self, modules: impl IntoIterator<Item = (String, Vec<&'a str>)>) -> Build {
        let mut text = String::from("`verilator_config\n");
        for (module, inputs) in modules {
            text += &format!("no_inline -module \"{module}\"\n");
            // Else each instance would read its parent's signals directly, and so differ from the others.
            text.extend(
                inputs.iter().map(|input| format!("public_flat_rd -module \"{module}\" -var \"{input}\"\n")),
            );
        }
        self.files.insert(0, (SHARING.into(), text));
        self
    }

    /// Loads the design as a shared library, building it unless it is in the cache.
    pub fn load(&self) -> Result<Model, crate::Error> {
        const SYMBOL: &str = "pecring_design";
        let tools = Toolchain::find(self.features)?;
        let folder = cache_entry("library", &self.ingredients(&tools, SYMBOL), |folder| {
            let scratch = tempfile::tempdir_in(folder).map_err(at(folder))?;
            self.compile(&tools, SYMBOL, scratch.path())?;
            let objects = [files_in(scratch.path(), "o")?, tools.runtime()?].concat();
            let link = ["-shared", "-pthread", "-o", "model.so"];
            tools.cxx.run(|c| c.current_dir(folder).args(link).args(objects).args(&tools.libraries)).map(drop)
        })?;
        Model::load(&folder.join("model.so"), SYMBOL)
    }

    /// Object files that define `symbol` as a `pecring_model`.
    pub fn objects(&self, symbol: &str) -> Result<Objects, Error> {
        let tools = Toolchain::find(self.features)?;
        let folder = cache_entry("objects", &self.ingredients(&tools, symbol), |folder| {
            self.compile(&tools, symbol, folder)
        })?;
        Ok(Objects { model: files_in(&folder, "o")?, runtime: tools.runtime()? })
    }

    fn level(&self) -> &'static str {
        if self.features.brief { BRIEF } else { FAST }
    }

    fn ingredients<'a>(&'a self, tools: &'a Toolchain, symbol: &'a str) -> Vec<&'a str> {
        let fixed = [
            &tools.identity,
            VERILATOR_FLAGS,
            self.level(),
            PRELUDE,
            SHIM,
            POINTS,
            ffi::HEADER,
            symbol,
            &self.top,
        ];
        fixed.into_iter().chain(self.files.iter().flat_map(|(name, text)| [name.as_str(), text])).collect()
    }

    fn compile(&self, tools: &Toolchain, symbol: &str, folder: &Path) -> Result<(), Error> {
        let progress = Progress::new(&format!("Building a simulator of {}", self.top));
        let scratch = tempfile::tempdir_in(folder).map_err(at(folder))?;
        let work = scratch.path();
        self.files.iter().try_for_each(|(name, text)| write(work, name, text))?;
        let class = format!("V{symbol}");
        tools.verilator.run(|c| {
            c.current_dir(work).args(VERILATOR_FLAGS.split_whitespace());
            c.args(self.features.wave.then_some(["--trace-fst", "--trace-structs"]).into_iter().flatten());
            // This pass optimises across instances, after which no two are alike.
            c.args(self.files.iter().any(|file| file.0 == SHARING).then_some("-fno-dfg"));
            let coverage = ["--coverage-line", "--coverage-toggle", "--coverage-user"];
            c.args(self.features.coverage.then_some(coverage).into_iter().flatten());
            c.args(["--prefix", &class, "--top-module", &self.top])
                .args(self.files.iter().map(|file| &file.0).filter(|name| !is_header(name.as_ref())))
        })?;

        let mut batches = batch_files(work, self.level())?;
        write(work, "design.h", &design_header(work, &class, symbol)?)?;
        write(work, "model.h", ffi::HEADER)?;
        batches[0].0 += SHIM;
        if self.features.coverage {
            write(work, "points.h", POINTS)?;
            batches.iter_mut().for_each(|(text, _)| text.insert_str(0, "#include \"points.h\"\n"));
        }
        tools.compile(work, folder, symbol, batches, &progress)
    }
}

/// A source text and its optimisation level.
type Batch = (String, &'static str);

/// Groups the generated files. Those that only run at start-up are not worth optimising.
fn batch_files(work: &Path, fast: &'static str) -> Result<Vec<Batch>, Error> {
    let mut batches: Vec<Batch> = Vec::new();
    for (level, slow) in [(fast, false), ("-O0", true)] {
        let mut files = Vec::new();
        for file in files_in(work, "cpp")? {
            let name = file.file_name().unwrap_or_default().to_string_lossy().into_owned();
            if !name.contains("_vm_classes") && (name.contains("__Slow") || name.contains("__Syms")) == slow {
                files.push((name, file.metadata().map_err(at(&file))?.len()));
            }
        }
        let total: u64 = files.iter().map(|(_, bytes)| bytes).sum();
        let limit = total.div_ceil(jobs() as u64).clamp(BATCH_BYTES.0, BATCH_BYTES.1);
        let mut filled = limit;
        for (name, bytes) in files {
            if filled >= limit {
                batches.push((PRELUDE.into(), level));
                filled = 0;
            }
            filled += bytes;
            batches.last_mut().expect("a batch is open").0 += &format!("#include \"{name}\"\n");
        }
    }
    Ok(batches)
}

/// Lists the ports, from the lines such as `VL_IN8(&name,7,0);` in Verilator's header.
fn design_header(work: &Path, class: &str, symbol: &str) -> Result<String, Error> {
    let path = work.join(format!("{class}.h"));
    let port = |line: &str| {
        let (kind, arguments) = line.trim().split_once("(&")?;
        let mut arguments = arguments.split([',', ')']);
        let (name, high, low) = (arguments.next()?, arguments.next()?, arguments.next()?);
        kind.starts_with("VL_")
            .then(|| format!(" PORT({name}, {high} - {low} + 1, {})", kind.starts_with("VL_IN")))
    };
    let ports: String = fs::read_to_string(&path).map_err(at(&path))?.lines().filter_map(port).collect();
    Ok(format!(
        "#include \"{class}.h\"\nusing Top = {class};\n#define PECRING_SYMBOL {symbol}\n#define PECRING_PORTS{ports}\n"
    ))
}

struct Toolchain {
    verilator: Tool,
    cxx: Tool,
    features: Features,
    flags: Vec<String>,
    libraries: Vec<String>,
    /// All that decides what the tools make of a source.
    identity: String,
}

impl Toolchain {
    fn find(features: Features) -> Result<Toolchain, Error> {
        let (verilator, cxx) = (Tool::verilator()?, Tool::cxx()?);
        let root = verilator.run(|c| c.args(["--getenv", "VERILATOR_ROOT"]))?;
        let (root, prefix) = (root.trim(), verilator.prefix().display());
        let (wave, coverage) = (u8::from(features.wave), u8::from(features.coverage));
        let mut flags: Vec<_> = CXX_FLAGS.split(' ').map(String::from).collect();
        flags.extend([format!("-I{root}/include"), format!("-I{root}/include/vltstd")]);
        flags.extend([
            format!("-DVM_TRACE={wave}"),
            format!("-DVM_TRACE_FST={wave}"),
            format!("-DVM_COVERAGE={coverage}"),
        ]);
        // Wide signals simulate 7% faster. The flags are in a build's name, so unlike machines can share a cache.
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("bmi2") {
            flags.extend(["-mavx2", "-mbmi", "-mbmi2"].map(String::from));
        }
        let mut libraries = Vec::new();
        if features.wave {
            // A conda environment keeps the compression libraries beside Verilator.
            flags.push(format!("-idirafter{prefix}/include"));
            libraries.extend([format!("-L{prefix}/lib"), format!("-Wl,-rpath,{prefix}/lib"), "-lz".into()]);
            // Older releases bring their own copy of LZ4.
            libraries.extend(Path::new(root).join("include/fstcpp").exists().then(|| "-llz4".into()));
        }
        let versions = [verilator.run(|c| c.arg("--version"))?, cxx.run(|c| c.arg("--version"))?];
        let writer = if features.wave { WAVE_WRITER } else { "" };
        let identity =
            format!("{versions:?}{flags:?}{FAST}{}{HOOKS}{RUNTIME}{writer}", std::env::consts::ARCH);
        Ok(Toolchain { verilator, cxx, features, flags, libraries, identity })
    }

    fn runtime(&self) -> Result<Vec<PathBuf>, Error> {
        let folder = cache_entry("runtime", &[&self.identity], |folder| {
            let mut batches = vec![(RUNTIME.into(), "-O1")];
            batches.extend(self.features.wave.then(|| (WAVE_WRITER.into(), "-O1")));
            self.compile(
                folder,
                folder,
                "runtime",
                batches,
                &Progress::new("Building Verilator's run-time library"),
            )
        })?;
        files_in(&folder, "o")
    }

    /// Compiles the batches on every core, in `work`, into objects in `out`.
    fn compile(
        &self,
        work: &Path,
        out: &Path,
        stem: &str,
        batches: Vec<Batch>,
        progress: &Progress,
    ) -> Result<(), Error> {
        write(work, "hooks.h", HOOKS)?;
        let compiled = map_showing(progress, &batches, |number, (text, level)| {
            let (source, object) = (format!("batch{number}.cc"), out.join(format!("{stem}{number}.o")));
            write(work, &source, text)?;
            self.cxx.run(|c| {
                c.current_dir(work).args(&self.flags).args([level, source.as_str(), "-o"]).arg(object)
            })
        });
        compiled.map(drop)
    }
}

fn write(folder: &Path, name: &str, text: &str) -> Result<(), Error> {
    fs::write(folder.join(name), text).map_err(at(&folder.join(name)))
}

fn files_in(folder: &Path, extension: &str) -> Result<Vec<PathBuf>, Error> {
    let entries = fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut files: Vec<PathBuf> = entries.map_err(at(folder))?;
    files.retain(|file| file.extension().is_some_and(|found| found == extension));
    files.sort();
    Ok(files)
}
