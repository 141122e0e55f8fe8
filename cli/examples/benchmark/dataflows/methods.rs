//! What each method promises, against its baseline.

use anyhow::Result;

use super::bench::{Bench, Network, Run};
use crate::table::{Table, whole};

/// What is compared, and how to read it off a run.
type Measure = (&'static str, fn(&Run) -> u64);

const CYCLES: Measure = ("cycles", |run| run.outcome.counts.cycles);
const FIRST_PRODUCT: Measure = ("cycles to the first product", |run| run.first_product);
const RING_BYTES: Measure = ("bytes on the ring", |run| run.outcome.counts.ring_bytes);
const READ_BYTES: Measure = ("external bytes read", |run| run.outcome.traffic.read_bytes);
const HANDED_OVER: Measure = ("bytes handed over", |run| run.program.description.handover_bytes);
const MEMORY: Measure = ("activation bytes", |run| run.program.description.peak_activation_bytes);

struct Method {
    name: &'static str,
    network: Network,
    preset: &'static str,
    /// The flags that both runs have, the method's own, and the baseline's.
    flags: [&'static str; 3],
    measures: &'static [Measure],
}

fn all() -> Vec<Method> {
    let method = |name, (input, kernel, channels): (_, _, &[usize]), flags, measures| Method {
        name,
        network: Network::chain(input, kernel, channels),
        preset: "mac256",
        flags,
        measures,
    };
    let [relay, broadcast] = ["--dataflow data-relay", "--dataflow broadcast"];
    let (ring, ring_relay) =
        ("--transport ring --groups 4", "--dataflow data-relay --transport ring --groups 4");
    let [deep, dense, tall]: [(_, _, &[usize]); 3] =
        [([6, 6, 128], 3, &[64]), ([1, 1, 256], 1, &[256, 128]), ([48, 16, 16], 3, &[16, 16, 16])];
    // Its whole input fits a local memory, so a broadcast does not cut it into parts.
    let small: (_, _, &[usize]) = ([4, 4, 128], 1, &[64]);
    let [depth_first, by_layer] = ["--schedule depth-first", "--schedule layer"];
    vec![
        method("relaying slices", small, [ring, relay, broadcast], &[FIRST_PRODUCT, CYCLES]),
        method(
            "relaying through the shared memory",
            small,
            ["--transport shared --groups 4", relay, broadcast],
            &[FIRST_PRODUCT, CYCLES],
        ),
        method(
            "slices of the rows",
            ([16, 16, 8], 3, &[64]),
            [ring_relay, "--slices rows", "--slices depth"],
            &[CYCLES],
        ),
        method(
            "loading weights step by step",
            ([1, 1, 512], 1, &[64]),
            [ring_relay, "--weight-loading stepwise", "--weight-loading up-front"],
            &[FIRST_PRODUCT],
        ),
        method(
            "handing over first slices",
            dense,
            ["--transport ring --groups 2,2", relay, broadcast],
            &[HANDED_OVER],
        ),
        method(
            "handing over through the shared memory",
            dense,
            ["--transport shared --groups 2,2", relay, broadcast],
            &[HANDED_OVER],
        ),
        Method {
            preset: "signoff",
            ..method(
                "even runs for a smaller group",
                ([1, 1, 64], 1, &[400, 96]),
                [
                    "--dataflow data-relay --transport ring --groups 4,3",
                    "--handover even",
                    "--handover merged",
                ],
                &[CYCLES],
            )
        },
        method(
            "keeping results in one group",
            dense,
            ["--dataflow data-relay --transport ring", "--groups 4", "--groups 2,2"],
            &[HANDED_OVER],
        ),
        method(
            "relays side by side",
            ([16, 16, 32], 3, &[32]),
            ["--dataflow data-relay --transport ring", "--groups auto", "--groups 4"],
            &[CYCLES],
        ),
        method(
            "moving the weights",
            ([16, 16, 64], 3, &[16]),
            [ring, "--dataflow weight-relay", broadcast],
            &[CYCLES],
        ),
        method(
            "moving partial sums",
            ([2, 2, 512], 1, &[16]),
            [ring, "--dataflow psum-exchange", broadcast],
            &[CYCLES],
        ),
        method(
            "forwarding a slice",
            deep,
            [ring_relay, "--passing forward", "--passing own"],
            &[RING_BYTES, CYCLES],
        ),
        method("depth first", tall, ["", depth_first, by_layer], &[MEMORY, CYCLES]),
        Method {
            preset: "ring256",
            ..method("depth first in the cores", tall, ["", depth_first, by_layer], &[MEMORY, CYCLES])
        },
        method(
            "the command drive",
            tall,
            [depth_first, "--drive command", "--drive data"],
            &[MEMORY, CYCLES],
        ),
        method(
            "a pipeline",
            ([96, 96, 16], 1, &[16, 16, 16, 16]),
            ["", "--schedule pipeline", depth_first],
            &[READ_BYTES, CYCLES],
        ),
        Method {
            preset: "ring256",
            ..method(
                "resident activations",
                tall,
                ["", "--dataflow auto", "--dataflow direct"],
                &[READ_BYTES, CYCLES],
            )
        },
    ]
}

pub fn table(bench: &mut Bench) -> Result<Table> {
    let mut table =
        Table::new(&["method", "layers and options", "compared", "measure", "with it", "baseline"]);
    for Method { name, network, preset, flags: [both, own, baseline], measures } in all() {
        let mut run = |flags| bench.run(&network, preset, &format!("{both} {flags}"));
        let (with, without) = (run(own)?, run(baseline)?);
        let common = format!("--preset {preset} {both}").replace("--preset mac256", "");
        let common = if common.trim().is_empty() { String::new() } else { format!("; `{}`", common.trim()) };
        let mut texts =
            [name.into(), format!("{}{common}", network.name), format!("`{own}` against `{baseline}`")];
        for (measure, read) in measures {
            let [with, without] = [&with, &without].map(|run| whole(read(run) as f64));
            table.rows.push([std::mem::take(&mut texts), [measure.to_string(), with, without]].concat());
        }
    }
    Ok(table)
}
