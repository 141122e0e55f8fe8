//! What decides a campaign's tests.

use std::str::FromStr;

use pecring_spec::MemoryOptions;
use serde::{Deserialize, Serialize};

use crate::Thresholds;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    /// Unit benches, random networks, your models, faults and the short proofs
    Quick,
    /// More of each, and all proofs, code coverage, four-state runs, mutation and a soak
    Full,
}

impl Level {
    pub(crate) fn choose<T>(self, quick: T, full: T) -> T {
        if self == Level::Quick { quick } else { full }
    }
}

/// Every `count`-th test, from the `index`-th on, counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    pub index: u32,
    pub count: u32,
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Shard, Self::Err> {
        let parse = |(index, count): (&str, &str)| {
            Some(Shard { index: index.parse().ok()?, count: count.parse().ok()? })
        };
        let shard = text.split_once('/').and_then(parse);
        shard
            .filter(|shard| (1..=shard.count).contains(&shard.index))
            .ok_or("write I/N with I from 1 to N, such as 2/4")
    }
}

#[derive(Clone, Debug, PartialEq, Eq, clap::Args, Serialize, Deserialize)]
pub struct Options {
    /// How much to check
    #[arg(long, value_enum, default_value = "quick")]
    pub level: Level,
    /// Decides all stimulus, the mutants and the soak's configurations
    #[arg(long, value_name = "S", default_value_t = 1)]
    pub seed: u64,
    /// Run part I of N, counted from 1; --merge joins their reports
    #[arg(long, value_name = "I/N", default_value = "1/1")]
    pub shard: Shard,
    /// Run one test, such as unit/ring, or all of a kind, such as proof; may be repeated
    #[arg(long, value_name = "TEST")]
    pub only: Vec<String>,
    /// Random configurations to soak with 125 networks each [default: 20 at the full level]
    #[arg(long, value_name = "N")]
    pub soak: Option<u16>,
    /// Mutants to try [default: 500 at the full level]
    #[arg(long, value_name = "N")]
    pub mutants: Option<u16>,
    #[command(flatten)]
    #[serde(default)]
    pub memory: MemoryOptions,
    #[command(flatten)]
    #[serde(default)]
    pub thresholds: Thresholds,
}
