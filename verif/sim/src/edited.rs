//! The RTL of a bundle, as its user has edited it.

use std::fs;
use std::path::{Path, PathBuf};

use pecring_spec::{Config, ConfigError, Hardware};
use pecring_sv::Design;
use pecring_tools::{at, is_header};
use pecring_verilator::Model;

type Files = Vec<(String, String)>;

#[derive(Debug, thiserror::Error)]
pub enum BundleError {
    #[error("{0}; --rtl takes a folder that `pecring generate` wrote")]
    File(#[from] pecring_tools::Error),
    #[error("{0}; --rtl takes a folder that `pecring generate` wrote")]
    Config(#[from] ConfigError),
    #[error("{}: {problem}", place.display())]
    Unusable { place: PathBuf, problem: String },
}

fn unusable(place: &Path, problem: impl Into<String>) -> BundleError {
    BundleError::Unusable { place: place.into(), problem: problem.into() }
}

pub struct EditedRtl {
    pub config: Config,
    folder: PathBuf,
    prefix: String,
    /// The chip as it was generated.
    emitted: Design,
    /// The user's files, in reading order.
    files: Files,
}

fn text_of<'a>(files: &'a [(String, String)], name: &str) -> Option<&'a str> {
    files.iter().find(|file| file.0 == name).map(|file| file.1.as_str())
}

fn paths_in(folder: &Path) -> Result<Vec<PathBuf>, BundleError> {
    let entries = fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<_> = entries.map_err(at(folder))?;
    paths.sort();
    Ok(paths)
}

fn read(path: &Path) -> Result<String, BundleError> {
    Ok(String::from_utf8_lossy(&fs::read(path).map_err(at(path))?).into())
}

/// The files that a list names, and the headers in its folder and in its include folders.
fn read_list(list: &Path, folder: &Path) -> Result<Files, BundleError> {
    let (mut paths, mut includes, mut defines) = (Vec::new(), vec![folder.to_owned()], String::new());
    let text = read(list)?;
    let lines = text.lines().map(|line| line.split(" //").next().unwrap_or(line).trim());
    for line in lines.filter(|line| !line.is_empty() && !line.starts_with("//") && !line.starts_with('#')) {
        if let Some(macros) = line.strip_prefix("+define+") {
            defines.extend(
                macros.split_terminator('+').map(|one| format!("`define {}\n", one.replacen('=', " ", 1))),
            );
        } else if let Some(folders) = line.strip_prefix("+incdir+") {
            includes.extend(folders.split_terminator('+').map(|include| folder.join(include)));
        } else if line.starts_with(['+', '-']) {
            return Err(unusable(
                list,
                format!("`{line}` is not supported; a line is one file, +define+ or +incdir+"),
            ));
        } else {
            paths.push(folder.join(line));
        }
    }
    for include in includes {
        paths.extend(paths_in(&include)?.into_iter().filter(|path| is_header(path)));
    }
    let mut files = Files::from_iter((!defines.is_empty()).then(|| ("list_defines.sv".into(), defines)));
    for path in paths {
        let (text, name) = (read(&path)?, path.file_name().unwrap_or_default().to_string_lossy());
        // The name becomes a tool's argument, where it must not pass for an option or for C++.
        let is_verilog = is_header(&path) || name.ends_with(".sv") || name.ends_with(".v");
        if !is_verilog || name.starts_with(['+', '-']) {
            return Err(unusable(&path, "a source must be named NAME.sv, .v, .svh or .vh"));
        }
        match text_of(&files, &name) {
            None => files.push((name.into(), text)),
            Some(earlier) if earlier == text => {}
            Some(_) => return Err(unusable(&path, "another file of the bundle has this name; rename one")),
        }
    }
    Ok(files)
}

impl EditedRtl {
    pub fn read(bundle: &Path) -> Result<EditedRtl, BundleError> {
        let (folder, settings) = (bundle.join("rtl"), bundle.join("config.toml"));
        let config = Hardware { config: Some(settings.clone()), ..Hardware::default() }.resolve()?;
        if !config.trace {
            return Err(unusable(
                &settings,
                "the checks read the trace ports; generate the bundle with --set trace=true",
            ));
        }
        let prefix_of = |path: &PathBuf| {
            let prefix = path.file_name()?.to_str()?.strip_suffix(".f")?;
            let is_name = prefix.starts_with(char::is_alphabetic)
                && prefix.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
            (is_name && folder.join(format!("{prefix}_top.sv")).exists()).then(|| prefix.to_owned())
        };
        let [prefix] = &paths_in(&folder)?.iter().filter_map(prefix_of).collect::<Vec<_>>()[..] else {
            return Err(unusable(
                &folder,
                "it must hold one build: a file list PREFIX.f beside PREFIX_top.sv",
            ));
        };
        let files = read_list(&folder.join(format!("{prefix}.f")), &folder)?;
        Ok(EditedRtl {
            emitted: hdl_gen::design(&config, prefix),
            prefix: prefix.clone(),
            config,
            folder,
            files,
        })
    }

    /// The bundle's configuration, if there is a bundle, and else that of the command line.
    pub fn config_or(rtl: Option<&EditedRtl>, hardware: &Hardware) -> Result<Config, ConfigError> {
        rtl.map_or_else(|| hardware.resolve(), |rtl| Ok(rtl.config.clone()))
    }

    /// The whole accelerator.
    pub fn chip(&self) -> Design {
        self.emitted.clone().with_files(self.files.clone())
    }

    /// The names of the files of `design`, a part of the chip, that the user has changed or removed.
    pub fn changed_in(&self, design: &Design) -> Vec<String> {
        let emitted = self.emitted.files();
        let is_changed = |name: &String| {
            text_of(&emitted, name).is_some_and(|text| text_of(&self.files, name) != Some(text))
        };
        design
            .clone()
            .with_prefix(&self.prefix)
            .files()
            .into_iter()
            .map(|file| file.0)
            .filter(is_changed)
            .collect()
    }

    /// The user's version of one module, with the package and every file that the user has added.
    pub fn files_for(&self, module: &str) -> Files {
        let (emitted, own) = (self.emitted.files(), format!("{}_{module}.sv", self.prefix));
        let is_needed = |name: &String| *name == own || text_of(&emitted[1..], name).is_none();
        self.files.iter().filter(|file| is_needed(&file.0)).cloned().collect()
    }

    /// A unit's design with the user's files in it, or else the name of a changed file that does not fit it.
    pub fn unit(&self, design: &Design) -> Result<Design, String> {
        let (changed, emitted) = (self.changed_in(design), self.emitted.files());
        let design = design.clone().with_prefix(&self.prefix);
        let mut files = design.files();
        // The package and the top have the bench's sizes. Any other module gets its sizes from its instance.
        for (name, text) in [&files[0], &files[files.len() - 1]] {
            if changed.contains(name) && text_of(&emitted, name) != Some(text) {
                return Err(name.clone());
            }
        }
        for (name, text) in files.iter_mut().filter(|file| changed.contains(&file.0)) {
            *text = text_of(&self.files, name).unwrap_or_default().into();
        }
        if !changed.is_empty() {
            files
                .splice(1..1, self.files.iter().filter(|file| text_of(&emitted, &file.0).is_none()).cloned());
        }
        Ok(design.with_files(files))
    }

    /// Refuses a build of the chip or of a unit that its bench could not be connected to. Further inputs stay 0.
    pub fn check_ports(&self, design: &Design, model: Model) -> Result<(), BundleError> {
        let found = model.ports();
        for port in design.top().ports() {
            let (name, width, is_input) =
                (port.name, port.width, port.direction == pecring_sv::Direction::Input);
            if !found.contains(&(name.into(), width, is_input)) {
                let kind = if is_input { "input" } else { "output" };
                let problem = format!(
                    "{} needs its {kind} `{name}` of {width} bit(s), as config.toml gives it",
                    design.top_name()
                );
                return Err(unusable(&self.folder, problem));
            }
        }
        Ok(())
    }
}
