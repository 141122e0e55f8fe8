//! Tries the bundle of `mac16` with tools that others wrote.

mod bus;
#[path = "../common/mod.rs"]
mod common;
mod driver;
mod firmware;
mod released;
mod tools;

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use pecring::bundle::{Files, Prefix};
use pecring_compiler::{PlanOptions, Program};
use pecring_golden::{Builder, Filter};
use pecring_model::{Arithmetic, Graph, Op, Shape};
use pecring_spec::Config;
use tempfile::TempDir;

fn mac16() -> Config {
    Config::preset("mac16").unwrap()
}

fn network() -> Graph {
    let mut net = Builder::new(Arithmetic::Tflite, 0);
    let image = net.input(Shape::new(4, 4, 3));
    let features = net.conv(image, 4, Filter::same(3, 1).with_relu());
    let filtered = net.depthwise(features, 1, Filter::same(3, 1));
    let residual = net.binary(Op::Add, features, filtered);
    let scores = net.dense(residual, 5, false);
    net.finish(&[scores])
}

fn compile(graph: &Graph) -> Program {
    pecring_compiler::compile(graph, &mac16(), &PlanOptions::default()).unwrap()
}

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/bundle").join(name)
}

/// A folder that holds the bundle in `ip`, and in which tools run.
struct Project(TempDir);

impl Project {
    fn new() -> Project {
        let project = Project(tempfile::tempdir().unwrap());
        project.generate("ip", &mac16(), "pecring");
        project
    }

    fn generate(&self, folder: &str, config: &Config, prefix: &str) {
        self.write(folder, &pecring::bundle::files(config, &prefix.parse().unwrap()).unwrap());
    }

    fn write(&self, folder: &str, files: &Files) {
        hdl_gen::write(files, &self.0.path().join(folder)).unwrap();
    }

    /// Takes a command line without quotes. The tools call each other, so they are found through `PATH`.
    fn command(&self, line: &str) -> Command {
        let tools = Path::new(env!("PECRING_TOOLS"));
        let path = format!(
            "{}/bin:{}/bin:{}",
            tools.with_file_name("venv").display(),
            tools.display(),
            std::env::var("PATH").unwrap()
        );
        let mut words = line.split_whitespace();
        let mut command = Command::new(words.next().unwrap());
        command.args(words).current_dir(&self.0).env("PATH", path).env("PYTHONDONTWRITEBYTECODE", "1");
        command.env("XDG_CACHE_HOME", self.0.path());
        command
    }
}

/// Runs the command, checks whether it succeeds, and gives all that it printed.
#[track_caller]
fn expect(success: bool, command: &mut Command) -> String {
    let Output { status, stdout, stderr } = command.output().unwrap_or_else(|cause| {
        panic!("{:?}: {cause}; scripts/test installs the tools", command.get_program())
    });
    let text = String::from_utf8_lossy(&[stdout, stderr].concat()).into_owned();
    assert_eq!(status.success(), success, "{:?}: {text}", command.get_args());
    text
}

#[test]
fn the_register_manual_is_fresh() {
    let (page, fresh) = (fixture("../../../docs/registers.md"), pecring::bundle::register_manual());
    if std::fs::read_to_string(&page).unwrap_or_default() != fresh {
        std::fs::write(page, fresh).unwrap();
        panic!("docs/registers.md was stale and has been rewritten; commit it");
    }
}

#[test]
fn every_file_but_the_data_names_its_licence() {
    let files = pecring::bundle::files(&mac16(), &"npu".parse().unwrap()).unwrap();
    for (path, text) in files.iter().filter(|(path, _)| !path.ends_with(".hex") && !path.ends_with(".f")) {
        assert!(
            text.lines().take(2).any(|line| line.contains("SPDX-License-Identifier: Apache-2.0")),
            "{path}"
        );
    }
}

#[test]
fn a_prefix_is_a_plain_name() {
    for good in ["pecring", "npu_0", "A"] {
        assert!(good.parse::<Prefix>().is_ok(), "{good}");
    }
    for bad in ["", "0npu", "../npu", "a b", "a-b", "npu_", "a__b", "é", "a;", &"a".repeat(33)] {
        assert!(bad.parse::<Prefix>().is_err(), "{bad}");
    }
}
