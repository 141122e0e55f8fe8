//! Counts the small faults that the bundle's testbench finds:
//! `cargo run -p pecring-testbench --example mutants -- [COUNT [SEED]]`.
//!
//! All faults go into one Verilator build of the testbench, which takes a few minutes. Icarus would need hours, and
//! would also find the faults that only let an X through.

use std::error::Error;

use pecring_spec::Config;
use pecring_sv::{Design, MUTANT_PORT, Mutation};
use pecring_tools::{Scratch, Tool};
use sha2::{Digest, Sha256};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fate {
    Killed,
    KilledBySignature,
    Survived,
}

/// Builds the testbench, in which `+mutant=<index>` switches one fault on.
fn build(design: &Design, sample: &[Mutation], config: &Config) -> Result<Scratch, Box<dyn Error>> {
    let (folder, count) = (Scratch::new()?, sample.len());
    let mut sources = [design.mutated(sample).files(), pecring_testbench::sources(design)].concat();
    let switch = format!(
        "int mutant; initial void'($value$plusargs(\"mutant=%d\", mutant));\n\
         pecring_top u_dut (.{MUTANT_PORT}_i({count}'(1) << mutant),"
    );
    sources.iter_mut().for_each(|(_, text)| *text = text.replace("pecring_top u_dut (", &switch));
    hdl_gen::write(&[&sources[..], &pecring_testbench::bundled_data(config)?].concat(), folder.path())?;
    let flags = "--binary --assert --x-initial unique -Wno-fatal -j 0 --top-module pecring_tb -o tb -MAKEFLAGS OPT_FAST=-O1";
    let names = sources.iter().map(|(name, _)| name);
    Tool::verilator()?.run(|run| run.current_dir(&folder).args(flags.split(' ')).args(names))?;
    Ok(folder)
}

/// The signature, if the testbench passes. Registers and RAMs start with random contents.
fn signature(folder: &Scratch, mutant: usize) -> Result<Option<String>, std::io::Error> {
    let mut command = std::process::Command::new(folder.path().join("obj_dir/tb"));
    command.current_dir(folder).args([
        "+verilator+rand+reset+2",
        "+verilator+seed+1",
        &format!("+mutant={mutant}"),
    ]);
    let log = String::from_utf8_lossy(&command.output()?.stdout).into_owned();
    Ok(log
        .lines()
        .find(|line| line.starts_with("Signature"))
        .filter(|_| log.contains("PASS: "))
        .map(Into::into))
}

fn main() -> Result<(), Box<dyn Error>> {
    let number =
        |place, default| std::env::args().nth(place).map_or(Ok(default), |text| text.parse::<usize>());
    let (count, seed) = (number(1, 200)?, number(2, 1)?);
    // The default preset with every unit, as a chip holds it, but with fewer cores and lanes.
    let config = Config {
        cores: 2,
        lanes: 4,
        requantisers: 2,
        bus_bytes: 8,
        shared_banks: 4,
        trace: false,
        ..Config::default()
    };
    let design = hdl_gen::design(&config, hdl_gen::PREFIX);
    let mut mutations = design.mutations();
    mutations.sort_by_cached_key(|mutation| Sha256::digest(format!("{seed} {mutation}")));
    let sample = &mutations[..count.min(mutations.len())];
    let folder = build(&design, sample, &config)?;
    let own = signature(&folder, sample.len())?.ok_or("the testbench fails without a fault")?;
    let fates = pecring_tools::map_in_parallel(sample, |index, mutation| {
        let fate = match signature(&folder, index)? {
            None => Fate::Killed,
            Some(other) if other != own => Fate::KilledBySignature,
            Some(_) => Fate::Survived,
        };
        println!("{fate:?}: {mutation}");
        Ok::<_, std::io::Error>(fate)
    })?;
    let [killed, by_signature] = [Fate::Killed, Fate::KilledBySignature]
        .map(|fate| fates.iter().filter(|other| **other == fate).count());
    println!(
        "Of {} out of {}: {killed} killed, and {by_signature} more with the signature",
        sample.len(),
        mutations.len()
    );
    Ok(())
}
