//! Serves the requests of bus.h from a simulated chip.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use pecring_sim::axi::{Access, Timing};
use pecring_sim::{Chip, Features, Simulator};
use pecring_spec::Config;
use pecring_spec::registers::table;

use crate::Project;

/// Runs the project's program `host` to its end. `other` answers each request that bus.h does not make
/// itself, given its words and the first two numbers among them.
pub fn serve(project: &Project, config: &Config, mut other: impl FnMut(&mut Chip, &[&str], [u32; 2]) -> u32) {
    let mut chip =
        Simulator::new(config, Features::default()).unwrap().chip(Timing::Random, 3, None).unwrap();
    let mut host = project.command("./host").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut answers, mut bytes) = (host.stdin.take().unwrap(), Vec::new());
    let registers = table(&Config { axi_address_bits: 64, ..config.clone() });
    let register = |address| registers.iter().find(|register| register.address == address).unwrap().name;
    for line in BufReader::new(host.stdout.take().unwrap()).lines().map(Result::unwrap) {
        assert!(chip.sim.cycle() < 1_000_000, "the driver hangs");
        let words: Vec<_> = line.split(' ').collect();
        let [first, second] = [1, 2].map(|index| words[index].parse().unwrap());
        let mut answer = 0;
        match words[0] {
            "read" => answer = chip.read(register(first)).unwrap(),
            "write" => chip.write(register(first), second).unwrap(),
            "byte" => bytes.push(first as u8),
            "place" => chip.memory.storage.map(first, std::mem::take(&mut bytes), Access::ReadWrite),
            _ => answer = other(&mut chip, &words, [first, second]),
        }
        writeln!(answers, "{answer}").unwrap();
    }
    assert!(host.wait().unwrap().success());
}

/// Holds the buffer at `base`, from `offset` on, to the expected values.
#[track_caller]
pub fn check_output(chip: &Chip, [base, offset]: [u32; 2], expected: &[i8]) {
    let output = &chip.memory.storage.buffer(base)[offset as usize..][..expected.len()];
    assert_eq!(output.iter().map(|byte| byte.cast_signed()).collect::<Vec<_>>(), expected);
}
