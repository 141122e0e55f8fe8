//! Random networks on random configurations.

use pecring_sim::{Features, Simulator};
use pecring_spec::Config;
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

use crate::methods::scenarios;
use crate::session::Session;
use crate::{Campaign, Error, Record, Test, host};

const NETWORKS: usize = 125;
const NETWORKS_A_SESSION: usize = 3;
/// Larger builds take long and have nothing new.
const MOST_MULTIPLIERS: u32 = 64;
/// The terminal's summary cuts longer lines short.
const SETTINGS_A_LINE: usize = 12;

fn configuration(seed: u64) -> Config {
    let mut rng = SmallRng::seed_from_u64(seed);
    loop {
        let (zero_skip, onnx_rounding) = (rng.random_bool(0.8), rng.random_bool(0.7));
        let mut one_of = |values: &[u32]| *values.choose(&mut rng).expect("there are values");
        let config = Config {
            cores: one_of(&[1, 2, 2, 3, 3, 4, 5, 6]),
            pecs_per_chain: one_of(&[1, 2, 2, 3, 4, 5, 7]),
            multipliers_per_pec: one_of(&[1, 1, 2, 3, 4, 5]),
            lanes: one_of(&[1, 2, 3, 4, 5, 6, 8, 12]),
            zero_skip,
            weight_skip: one_of(&[0, 1]) == 1,
            two_of_four: true,
            packed_weights: one_of(&[0, 1, 1]) == 1,
            scan_ratio: one_of(&[1, 2, 3, 4, 8]),
            depthwise_taps: one_of(&[1, 2, 4, 8]),
            window_entries: one_of(&[16, 32, 64]),
            requantisers: one_of(&[1, 1, 2, 3, 4]),
            onnx_rounding,
            uint8_weights: one_of(&[0, 1]) == 1,
            fused_elementwise: one_of(&[0, 1, 1]) == 1,
            matrix_products: one_of(&[0, 1, 1]) == 1,
            int16: one_of(&[0, 1, 1]) == 1,
            row_operators: one_of(&[0, 1, 1]) == 1,
            dsp_multipliers: one_of(&[0, 1]) == 1,
            paired_multipliers: one_of(&[0, 1]) == 1,
            trace: true,
            bus_bytes: one_of(&[4, 8, 16, 32, 64, 128]),
            local_kib: one_of(&[2, 3, 4, 7, 16]),
            local_banks: one_of(&[1, 2, 4]),
            shared_kib: one_of(&[0, 8, 13, 32, 100]),
            shared_banks: one_of(&[2, 4, 8]),
            weight_rows: one_of(&[128, 256, 1024]),
            channel_rows: one_of(&[16, 32, 64, 128]),
            clock_gates: one_of(&[0, 1]) == 1,
            ram_parity: one_of(&[0, 0, 1]) == 1,
            axi_address_bits: one_of(&[32, 32, 40, 64]),
            ..Config::default()
        };
        if config.multipliers() <= MOST_MULTIPLIERS && config.checked().is_ok() {
            return config;
        }
    }
}

fn soak(campaign: &Campaign, name: &str) -> Result<Record, Error> {
    let config = configuration(campaign.seed(name));
    let settings: Vec<_> =
        config.to_toml().lines().map(|line| format!("--set {}", line.replace(' ', ""))).collect();
    let hardware: String =
        settings.chunks(SETTINGS_A_LINE).map(|line| format!("\n  {}", line.join(" "))).collect();
    let features = Features { wave: campaign.wave.is_some(), brief: true, ..Features::default() };
    let (simulator, mut networks) = (Simulator::new(&config, features)?, 0);
    for check in host::CHECKS {
        if let Err(fault) =
            check.run(&simulator, campaign.seed(&format!("{name}/{}", check.name)), campaign.wave.as_deref())
        {
            return Ok(Record::failed(format!("host/{}: {fault}\nThe hardware:{hardware}", check.name)));
        }
    }
    for (round, scenario) in scenarios(&config).iter().cycle().take(NETWORKS).enumerate() {
        let count = NETWORKS_A_SESSION.min(NETWORKS - networks);
        let session =
            Session::random(&config, scenario, count, &[], campaign.seed(&format!("{name}/{round}")));
        if let Err(failure) = session.run(&simulator, campaign.wave.as_deref()) {
            let failure = session.explain(&simulator, failure);
            return Ok(Record::failed(format!("{}, {failure}\nThe hardware:{hardware}", scenario.name)));
        }
        networks += session.networks.len();
        if networks == NETWORKS {
            break;
        }
    }
    Ok(Record { networks, message: Some(settings.join(" ")), ..Record::default() })
}

pub fn tests(campaign: &Campaign) -> Vec<Test<'_>> {
    let count = campaign.options.soak.unwrap_or(campaign.at_full_level(20));
    let names = (1..=count).map(|number| format!("soak/{number}"));
    names.map(|name| Test::new(name.clone(), move || soak(campaign, &name))).collect()
}
