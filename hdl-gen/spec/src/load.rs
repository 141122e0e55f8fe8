//! Turns a preset or a TOML file, and any overrides, into a checked configuration.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use toml::{Table, Value};

use crate::{Config, PRESETS};

/// Largest configuration file. Real ones have a few hundred bytes.
const MAX_FILE_BYTES: u64 = 1 << 20;

/// The command-line choice of hardware.
#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Hardware")]
pub struct Hardware {
    /// Start from a preset: mac16, mac64, mac256 (the default), ring256, fpga256, mac1024, mac4096 or signoff
    #[arg(long, value_name = "NAME", conflicts_with = "config")]
    pub preset: Option<String>,
    /// Start from a TOML file
    #[arg(long, value_name = "FILE.toml")]
    pub config: Option<PathBuf>,
    /// Change one key, such as cores=8; may be repeated
    #[arg(long, value_name = "KEY=VALUE")]
    pub set: Vec<String>,
}

/// Says where a configuration is wrong and what would be valid.
#[derive(Debug, thiserror::Error)]
#[error("{place}: {problem}")]
pub struct ConfigError {
    place: String,
    problem: String,
}

fn error(place: impl ToString, problem: impl ToString) -> ConfigError {
    ConfigError { place: place.to_string(), problem: problem.to_string() }
}

/// One key as the user gave it.
struct Setting {
    place: String,
    key: String,
    value: Value,
}

impl Hardware {
    pub fn resolve(&self) -> Result<Config, ConfigError> {
        let mut settings = self.config.as_deref().map_or(Ok(Vec::new()), read_settings)?;
        let named = settings.iter().position(|setting| setting.key == "preset").map(|at| settings.remove(at));
        let base = match (&self.preset, named) {
            (Some(name), _) => preset(&format!("--preset {name}"), name)?,
            (None, Some(Setting { place, value, .. })) => preset(&place, value.as_str().unwrap_or_default())?,
            (None, None) if self.config.is_some() => Config::file_defaults(),
            (None, None) => Config::default(),
        };
        for text in &self.set {
            let place = format!("--set {text}");
            let (key, value) =
                text.split_once('=').ok_or_else(|| error(&place, "write key=value, such as cores=8"))?;
            let value = value.trim().parse().unwrap_or_else(|_| Value::from(value));
            settings.push(Setting { place, key: key.trim().to_owned(), value });
        }
        apply(&base, &settings)
    }
}

fn preset(place: &str, name: &str) -> Result<Config, ConfigError> {
    let names = PRESETS.map(|(name, _)| name).join(", ");
    Config::preset(name).ok_or_else(|| error(place, format!("no such preset; use one of {names}")))
}

fn read_settings(path: &Path) -> Result<Vec<Setting>, ConfigError> {
    let name = path.display();
    let mut text = String::new();
    File::open(path)
        .and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_string(&mut text))
        .map_err(|cause| error(&name, format!("{cause}; give a TOML file saved as UTF-8")))?;
    if text.len() as u64 > MAX_FILE_BYTES {
        return Err(error(&name, "the file is larger than 1 MiB; give a TOML file of `key = value` lines"));
    }
    let table: std::collections::BTreeMap<toml::Spanned<String>, Value> =
        toml::from_str(&text).map_err(|cause| error(&name, cause.to_string().trim_end()))?;
    if table.is_empty() {
        return Err(error(&name, "the file sets no key; add lines such as `cores = 4`, or use --preset"));
    }
    let settings = table.into_iter().map(|(key, value)| {
        let line = text[..key.span().start].matches('\n').count() + 1;
        Setting { place: format!("{name}:{line}"), key: key.into_inner(), value }
    });
    Ok(settings.collect())
}

fn apply(base: &Config, settings: &[Setting]) -> Result<Config, ConfigError> {
    let mut table = Table::try_from(base).expect("a configuration is a table");
    for Setting { place, key, value } in settings {
        let Some(old) = table.get(key) else {
            let keys = table.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
            return Err(error(place, format!("unknown key `{key}`; the keys are {keys}")));
        };
        match (old, value) {
            (Value::Boolean(_), Value::Boolean(_)) => {}
            (Value::Integer(_), Value::Integer(number)) if u32::try_from(*number).is_ok() => {}
            (Value::Boolean(_), _) => {
                return Err(error(place, format!("`{key}` is {value}; use true or false")));
            }
            _ => return Err(error(place, format!("`{key}` is {value}; use a whole number, such as {old}"))),
        }
        table.insert(key.clone(), value.clone());
    }
    let config: Config = table.try_into().expect("every key and type was checked");
    config.violation().map_or(Ok(config), |violation| {
        let source = settings.iter().rfind(|setting| setting.key == violation.key);
        let place = source.map_or("configuration", |setting| &setting.place);
        Err(error(place, format!("`{}`: {}", violation.key, violation.remedy)))
    })
}

impl Config {
    /// Checks a configuration that was built in code.
    pub fn checked(&self) -> Result<Self, ConfigError> {
        apply(self, &[])
    }

    /// The text of a configuration file with every key.
    pub fn to_toml(&self) -> String {
        toml::to_string(self).expect("a configuration is a table")
    }
}
