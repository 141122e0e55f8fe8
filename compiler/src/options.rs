//! The choices that a user may take from the compiler.

use std::fmt;
use std::str::FromStr;

use clap::ValueEnum;
use pecring_spec::Config;
use pecring_spec::MemoryOptions;
use serde::Serialize;

use crate::error::CompileError;

/// Keeps a part's rows, times any stride, within a stage's fields.
pub const MAX_PART_ROWS: u8 = 64;

/// Declares a choice that the command line, the report and messages all spell the same way.
macro_rules! choice {
    ($(#[$doc:meta])+ $name:ident { $($(#[$variant_doc:meta])+ $variant:ident,)+ }) => {
        $(#[$doc])+
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, ValueEnum, Serialize)]
        #[serde(rename_all = "kebab-case")]
        pub enum $name {
            /// The compiler chooses
            #[default]
            Auto,
            $($(#[$variant_doc])+ $variant,)+
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self.to_possible_value().expect("no choice is skipped").get_name())
            }
        }
    };
}

choice! {
    /// How the cores share a convolution or a fully connected layer.
    Dataflow {
        /// Each core reads what its own outputs need, and nothing is exchanged
        Direct,
        /// Every core is sent the whole input
        Broadcast,
        /// Slices of the input go round the cores
        DataRelay,
        /// Slices of the weights go round the cores
        WeightRelay,
        /// Each core convolves a slice of the depth, and bands of partial sums are exchanged
        PsumExchange,
        /// Each core keeps its results for the next layers. A report may say this, but it cannot be asked for.
        #[value(hide = true)]
        Resident,
    }
}

choice! {
    /// What carries data between cores.
    Transport {
        /// The ring
        Ring,
        /// The shared memory
        Shared,
        /// External memory, for what fits neither. A report may say this, but it cannot be asked for.
        #[value(hide = true)]
        External,
    }
}

choice! {
    /// The order in which layers run.
    Order {
        /// Each layer whole, in turn
        Layer,
        /// A few rows at a time through many layers, for the least memory
        DepthFirst,
        /// Adjacent layers at the same time, on groups of cores that keep their weights
        Pipeline,
    }
}

choice! {
    /// What the controller sends the cores for each part of a fused layer.
    Drive {
        /// The part's bytes
        Data,
        /// Its address
        Command,
    }
}

choice! {
    /// How a data relay slices the input.
    Slices {
        /// By channels; the steps' results are added
        Depth,
        /// By rows, with halos; the steps' results are joined
        Rows,
    }
}

choice! {
    /// When a relay's weights are loaded.
    WeightLoading {
        /// All before the first step
        UpFront,
        /// Each step's just before it
        Stepwise,
    }
}

choice! {
    /// What a core of a relay sends in each step.
    Passing {
        /// The slice that it last received, to its neighbour
        Forward,
        /// Its own first slice, to a different core each time
        Own,
    }
}

choice! {
    /// How a group hands its results to a group of another size.
    Handover {
        /// Whole, with the smallest adjacent results merged
        Merged,
        /// Cut into even runs
        Even,
    }
}

choice! {
    /// How partial sums are cut for an exchange.
    Bands {
        /// By rows
        Rows,
        /// By columns
        Columns,
    }
}

/// What the compiler makes least.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Goal {
    #[default]
    Cycles,
    /// The estimate on the chip, and that of external traffic
    Energy,
}

/// The sizes of the groups of cores, in ring order. Empty leaves them to the compiler.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Groups(pub Vec<u32>);

impl FromStr for Groups {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text == "auto" {
            return Ok(Self::default());
        }
        let sizes = text.split(',').map(|size| size.trim().parse().ok().filter(|&size| size > 0));
        let sizes = sizes.collect::<Option<_>>();
        sizes.map(Self).ok_or_else(|| "write auto, or the cores of each group, such as 4,3".to_owned())
    }
}

/// The default leaves everything to the compiler.
#[derive(Clone, Debug, Default, PartialEq, Eq, clap::Args)]
#[command(next_help_heading = "Plan")]
pub struct PlanOptions {
    /// What to make least
    #[arg(long, value_enum, default_value_t)]
    pub optimise: Goal,
    /// How the cores share each convolution and fully connected layer
    #[arg(long, value_enum, default_value_t)]
    pub dataflow: Dataflow,
    /// What carries data between cores
    #[arg(long, value_enum, default_value_t)]
    pub transport: Transport,
    /// Cores of each group, such as 4,3; consecutive layers go to the groups in turn
    #[arg(long, value_name = "SIZES", default_value = "auto")]
    pub groups: Groups,
    /// The order in which layers run
    #[arg(long, value_enum, default_value_t)]
    pub schedule: Order,
    /// What the controller sends the cores for each part of a fused layer
    #[arg(long, value_enum, default_value_t)]
    pub drive: Drive,
    /// Rows that a fused layer makes at a time; more take more memory and fewer cycles [default: auto]
    #[arg(long, value_name = "ROWS", value_parser = clap::value_parser!(u8).range(1..=i64::from(MAX_PART_ROWS)), hide_short_help = true)]
    pub part_rows: Option<u8>,
    /// How a data relay slices the input
    #[arg(long, value_enum, default_value_t, hide_short_help = true)]
    pub slices: Slices,
    /// When a relay's weights are loaded
    #[arg(long, value_enum, default_value_t, hide_short_help = true)]
    pub weight_loading: WeightLoading,
    /// What a core of a relay sends in each step
    #[arg(long, value_enum, default_value_t, hide_short_help = true)]
    pub passing: Passing,
    /// How a group hands its results to a group of another size
    #[arg(long, value_enum, default_value_t, hide_short_help = true)]
    pub handover: Handover,
    /// How partial sums are cut for an exchange
    #[arg(long, value_enum, default_value_t, hide_short_help = true)]
    pub bands: Bands,
    #[command(flatten)]
    pub memory: MemoryOptions,
}

impl PlanOptions {
    /// Whether no convolution is left to the direct dataflow.
    pub(crate) fn must_exchange(&self) -> bool {
        !matches!(self.dataflow, Dataflow::Auto | Dataflow::Direct) || self.transport == Transport::Ring
    }

    /// Fused layers run direct, on all cores.
    pub(crate) fn rules_out_fusing(&self, config: &Config) -> bool {
        self.must_exchange() || self.groups.0.iter().any(|&size| size != config.cores)
    }

    /// Refuses what the hardware lacks, and choices that contradict each other.
    pub(crate) fn check(&self, config: &Config) -> Result<(), CompileError> {
        let wants_shared = [
            (self.transport == Transport::Shared, "--transport shared"),
            (
                self.schedule == Order::DepthFirst && !config.has_sequencer(),
                "--schedule depth-first on one core",
            ),
            (self.drive == Drive::Data, "--drive data"),
            (self.drive == Drive::Command && !config.has_sequencer(), "--drive on one core"),
        ];
        let lacking = wants_shared.iter().find(|(wanted, _)| *wanted && !config.has_shared());
        let (cores, wanted) = (config.cores, self.groups.0.iter().map(|&size| u64::from(size)).sum::<u64>());
        let problem = if let Some((_, flag)) = lacking {
            let remedy = "leave it out, or add one with --set shared_kib=32";
            format!("{flag} needs a shared memory, which this build lacks; {remedy}")
        } else if wanted > cores.into() {
            let exists =
                u32::try_from(wanted).is_ok_and(|cores| Config { cores, ..config.clone() }.checked().is_ok());
            let remedy = if exists { format!(", or add --set cores={wanted}") } else { String::new() };
            format!("--groups asks for {wanted} cores and this build has {cores}; use smaller groups{remedy}")
        } else if self.transport == Transport::External {
            "--transport external cannot be asked for; use auto, ring or shared".to_owned()
        } else if self.dataflow == Dataflow::Resident {
            "--dataflow resident cannot be asked for; auto takes it in a build with no shared memory"
                .to_owned()
        } else if self.dataflow == Dataflow::Direct && self.transport == Transport::Ring {
            "--dataflow direct sends nothing over the ring; leave it or --transport ring out".to_owned()
        } else if self.must_exchange() && cores == 1 {
            "a single core has none to exchange with; leave --dataflow and --transport out, or add --set cores=2"
                .to_owned()
        } else if self.schedule == Order::Pipeline && cores == 1 {
            "a single core cannot form a pipeline; leave --schedule out, or add --set cores=2".to_owned()
        } else if self.schedule == Order::Pipeline
            && (self.rules_out_fusing(config) || self.drive != Drive::Auto)
        {
            "--schedule pipeline chooses its own groups and exchanges nothing within them; leave it out, or leave \
             out --dataflow, --drive, --groups and --transport ring"
                .to_owned()
        } else if self.rules_out_fusing(config) && self.schedule == Order::DepthFirst {
            "--schedule depth-first runs every layer directly on all cores; leave it out, or leave out \
             --dataflow, --groups and --transport ring"
                .to_owned()
        } else {
            return Ok(());
        };
        Err(CompileError::Plan(problem))
    }
}
