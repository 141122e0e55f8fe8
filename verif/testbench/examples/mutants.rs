//! Counts the small faults that the bundle's testbench finds. It takes minutes:
//! `cargo run -p pecring-testbench --example mutants`.

use std::convert::Infallible;

use pecring_spec::Config;
use pecring_sv::{Design, Mutation};
use pecring_testbench::{Error, Level, bundled_data, run_on_icarus};
use sha2::{Digest, Sha256};

const SAMPLE: usize = 40;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fate {
    Killed,
    KilledBySignature,
    Survived,
}

fn signature(design: &Design, data: &[(String, String)]) -> Option<String> {
    match run_on_icarus(design, data, Level::Rtl, &[]) {
        Ok(log) => Some(log.lines().find(|line| line.starts_with("Signature")).unwrap().into()),
        Err(Error::Failed(_)) => None,
        Err(other) => panic!("{other}"),
    }
}

fn main() {
    // The smallest build with a ring and a shared memory, as a chip holds it.
    let config =
        Config { cores: 2, shared_kib: 8, local_kib: 2, trace: false, ..Config::preset("mac16").unwrap() };
    let (design, data) = (hdl_gen::design(&config, hdl_gen::PREFIX), bundled_data(&config).unwrap());
    let own = signature(&design, &data).expect("the design passes without a fault");
    let mut mutations = design.mutations();
    mutations.sort_by_cached_key(|mutation| Sha256::digest(mutation.to_string()));
    let judge = |_, mutation: &Mutation| {
        let fate = match signature(&design.changed(mutation), &data) {
            None => Fate::Killed,
            Some(other) if other != own => Fate::KilledBySignature,
            Some(_) => Fate::Survived,
        };
        println!("{fate:?}: {mutation}");
        Ok::<_, Infallible>(fate)
    };
    let Ok(fates) = pecring_tools::map_in_parallel(&mutations[..SAMPLE], judge);
    let count = |fate| fates.iter().filter(|other| **other == fate).count();
    let (killed, by_signature) = (count(Fate::Killed), count(Fate::KilledBySignature));
    println!(
        "Of {SAMPLE} out of {}: {killed} killed, and {by_signature} more with the signature",
        mutations.len()
    );
}
