//! Printing, and files that appear whole or not at all.

use std::ffi::OsString;
use std::fs::File;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use comfy_table::{CellAlignment, Row, Table, presets};
use pecring_model::{Inputs, Sample};
use pecring_tools::Scratch;

/// As many symbolic links as Linux follows.
const MOST_LINKS: usize = 40;
/// The options that name a result, and its usual extension.
const RESULT_OPTIONS: [(&str, &str); 5] =
    [("--report", "json"), ("--junit", "xml"), ("--html", "html"), ("--output", "npy"), ("--wave", "fst")];

/// Prints a line. A reader that has gone away, such as `head`, does not change the verdict.
pub fn print(text: &str) {
    _ = writeln!(std::io::stdout(), "{text}");
}

/// A model's own text, made safe for a terminal.
pub fn plain(text: &str) -> String {
    text.replace(char::is_control, " ")
}

/// What the user should know of a run. Each note is printed at once, and kept for the reports.
#[derive(Default)]
pub struct Notes(Vec<String>);

impl Notes {
    pub fn add(&mut self, note: &str) {
        print(&format!("note: {}", plain(note)));
        self.0.push(note.into());
    }

    /// Notes what is known of the inputs, and gives their samples.
    pub fn take_from(&mut self, inputs: Inputs) -> Vec<Sample> {
        inputs.notes.iter().for_each(|note| self.add(note));
        inputs.samples
    }

    pub fn into_list(self) -> Vec<String> {
        self.0
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// The file that writing to `path` would reach, whether it exists or not.
fn resolve(path: &Path) -> std::io::Result<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..MOST_LINKS {
        match path.read_link() {
            Ok(target) => path = folder_of(&path).join(target),
            Err(_) => return Ok(folder_of(&path).canonicalize()?.join(path.file_name().unwrap_or_default())),
        }
    }
    Err(std::io::Error::other("its links form a loop"))
}

/// Removes an earlier run's results, so that none can pass for this run's if it is refused or killed.
/// Refuses, before any long work, a file that cannot be made or that the command also uses otherwise.
pub fn clear_destinations<'a>(
    read: impl Iterator<Item = &'a PathBuf>,
    written: impl Iterator<Item = &'a PathBuf>,
) -> Result<()> {
    let mut taken: Vec<_> = read.filter_map(|path| path.canonicalize().ok()).collect();
    let clear = |path: &PathBuf| {
        let context = || {
            format!("cannot write {}; name a file in a folder that exists and is writable", path.display())
        };
        let resolved = resolve(path).with_context(context)?;
        ensure!(!resolved.is_dir(), context());
        ensure!(
            !taken.contains(&resolved),
            "{} would overwrite another file of this command; give it a name of its own",
            path.display()
        );
        if resolved.exists() {
            std::fs::remove_file(&resolved).with_context(context)?;
        }
        tempfile::tempfile_in(folder_of(&resolved)).with_context(context)?;
        taken.push(resolved);
        Ok(())
    };
    // One bad name must not spare the others.
    let results: Vec<_> = written.filter(|path| !is_stream(path)).map(clear).collect();
    results.into_iter().collect()
}

/// Does the same for a command line that could not be parsed. Any word of it may be a slip, so a file is
/// removed only if its name fits its option, it is named once, and it does not start a list of its kind.
pub fn clear_after_usage_error(arguments: impl Iterator<Item = OsString>) {
    let split = |word: OsString| match word.to_str().and_then(|text| text.split_once('=')) {
        Some((option, value)) if option.starts_with("--") => vec![option.into(), value.into()],
        _ => vec![PathBuf::from(word)],
    };
    let words: Vec<_> = arguments.flat_map(split).collect();
    for (index, path) in words.iter().enumerate().skip(1) {
        let fits = |&(option, extension): &(&str, &str)| {
            let has_extension = |path: &PathBuf| path.extension().is_some_and(|found| found == extension);
            words[index - 1] == Path::new(option)
                && has_extension(path)
                && !words.get(index + 1).is_some_and(has_extension)
        };
        if RESULT_OPTIONS.iter().any(fits) {
            _ = clear_destinations(words[..index].iter().chain(&words[index + 1..]), [path].into_iter());
        }
    }
}

/// A device or a pipe, which is written to and not replaced.
fn is_stream(path: &Path) -> bool {
    path.starts_with("/dev") && path.exists() && !path.starts_with("/dev/shm")
        || path.metadata().is_ok_and(|file| !file.is_file() && !file.is_dir())
}

pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    let replace = || -> Result<()> {
        if is_stream(path) {
            return Ok(append_to(path)?.write_all(bytes)?);
        }
        let path = resolve(path)?;
        let mut draft = tempfile::Builder::new()
            .permissions(PermissionsExt::from_mode(0o666))
            .tempfile_in(folder_of(&path))?;
        draft.write_all(bytes)?;
        draft.persist(path)?;
        Ok(())
    };
    replace().with_context(|| format!("cannot write {}", path.display()))
}

fn append_to(stream: &Path) -> std::io::Result<File> {
    File::options().append(true).open(stream)
}

/// A waveform that a simulator writes under another name, until it is known to be whole.
pub struct Wave<'a> {
    destination: &'a Path,
    folder: Scratch,
}

impl Wave<'_> {
    pub fn new(destination: &Path) -> Result<Wave<'_>> {
        let folder = if is_stream(destination) {
            Scratch::new()
        } else {
            Scratch::inside(folder_of(&resolve(destination)?))
        };
        Ok(Wave { destination, folder: folder? })
    }

    pub fn draft(&self) -> PathBuf {
        self.folder.path().join("wave.fst")
    }

    /// A run that failed before the sample with the waveform leaves none.
    pub fn finish(self) -> Result<()> {
        let (draft, destination) = (self.draft(), self.destination);
        if !draft.exists() {
            return Ok(());
        }
        let deliver = || -> Result<()> {
            ensure!(pecring_verilator::is_whole_wave(&draft)?, "it was cut short; make room on its disk");
            if is_stream(destination) {
                std::io::copy(&mut File::open(&draft)?, &mut append_to(destination)?)?;
            } else {
                std::fs::rename(&draft, resolve(destination)?)?;
            }
            Ok(())
        };
        deliver().with_context(|| format!("cannot write {}", destination.display()))
    }
}

/// A name and some figures a row.
pub fn table(header: impl Into<Row>, rows: impl Iterator<Item = impl Into<Row>>) -> String {
    let mut table = Table::new();
    table.load_preset(presets::NOTHING).set_header(header).add_rows(rows);
    table.column_iter_mut().skip(1).for_each(|column| column.set_cell_alignment(CellAlignment::Right));
    table.trim_fmt()
}
