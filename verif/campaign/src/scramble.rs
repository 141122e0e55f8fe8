//! Fills the fields that mean nothing with garbage. The compiler leaves them 0, which would hide hardware
//! that heeds them.

use pecring_compiler::Program;
use pecring_spec::Config;
use pecring_spec::isa::*;
use pecring_spec::record::{BitWriter, Choice, Kind, Record};
use rand::Rng;
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;

/// A record with any value in each number and flag, and the first variant of each choice.
fn garbage<T: Record>(config: &Config, rng: &mut SmallRng) -> T {
    let mut writer = BitWriter::default();
    for field in T::layout(config).fields {
        let is_number = matches!(field.kind, Kind::Signed | Kind::Unsigned);
        for _ in 0..field.bits {
            writer.push(u64::from(is_number && rng.random()), 1);
        }
    }
    T::decode(&writer.into_bytes(), 0, config)
}

/// Takes the named fields of `$record` from `$junk` if the condition holds.
macro_rules! spoil {
    ($record:expr, $junk:expr, $($condition:expr => $($field:ident)+;)+) => {$(
        if $condition {
            $($record.$field = $junk.$field;)+
        }
    )+};
}

fn scramble_one(instruction: &mut Instruction, convolves: &mut bool, config: &Config, rng: &mut SmallRng) {
    let fixed = !instruction.in_part;
    match &mut instruction.body {
        Body::Layer(layer) => *convolves = layer.op == Operator::Convolve,
        Body::Compute(compute) => {
            let junk: Compute = garbage(config, rng);
            spoil!(compute, junk,
                fixed => follow_source follow_side follow_dest follow_rows;
                !fixed && config.has_shared() => source_shared;
                !*convolves => run_bytes run_rows;
                compute.side == Side::None => side_shared side_address side_x_step side_y_step;
                compute.side != Side::Sums => side_terms side_term_step;
                compute.raw => channel_offset channel_step;
                compute.blocks == 1 => weight_step channel_step;
                compute.columns == 1 => side_x_step dest_x_step;
                compute.rows == 1 && fixed => side_y_step dest_y_step;
            );
        }
        Body::Transfer(transfer) => {
            let follow_source = *Follow::ALL.choose(rng).expect("there are variants");
            let to_core = rng.random_range(0..config.cores);
            let junk = Transfer { follow_source, to_core, ..garbage(config, rng) };
            spoil!(transfer, junk,
                transfer.rows == 1 && fixed => source_step;
                transfer.rows == 1 && fixed && !transfer.format.coding.varies() => dest_step;
                fixed => follow_source follow_dest follow_rows;
                transfer.carrier != Carrier::Core => core to_core;
                transfer.carrier != Carrier::WeightLoader => prefetch;
                transfer.to != Space::Local => to_core;
                transfer.carrier == Carrier::Core || transfer.to == Space::Shared => cores;
            );
        }
        Body::Stage(set) => {
            for need in [&mut set.stage.first, &mut set.stage.second].into_iter().filter(|need| !need.present)
            {
                *need = Need { present: false, ..garbage(config, rng) };
            }
        }
        Body::Begin(_) | Body::ShortCompute(_) | Body::Nop | Body::Run(_) | Body::End => {}
    }
}

/// The code from `offset` to the end of the job or of a part, and that of the stages that it names.
fn scramble_from(
    image: &mut [u8],
    mut offset: usize,
    convolves: &mut bool,
    config: &Config,
    rng: &mut SmallRng,
) {
    let (mut stages, short) = (Vec::new(), Opcode::ShortCompute.bytes(config) as usize);
    // The last words of the latest whole `Compute`, as they were. A short one may need the fields that it did not.
    let mut shared_words = (0, Vec::new());
    while let Some(mut instruction) = Instruction::decode(&image[offset..], config) {
        match instruction.body.opcode() {
            Opcode::Compute => {
                shared_words =
                    (offset + short, image[offset..][short..Opcode::Compute.bytes(config) as usize].to_vec());
            }
            Opcode::ShortCompute => {
                image[shared_words.0..][..shared_words.1.len()].copy_from_slice(&shared_words.1)
            }
            _ => {}
        }
        scramble_one(&mut instruction, convolves, config, rng);
        let bytes = instruction.encode(config).expect("garbage fits its fields");
        image[offset..][..bytes.len()].copy_from_slice(&bytes);
        offset += bytes.len();
        match instruction.body {
            Body::Stage(set) => stages.push(set.stage.code as usize),
            Body::Run(run) => {
                stages.drain(..).for_each(|code| scramble_from(image, code, convolves, config, rng));
                offset = run.resume as usize;
            }
            body if body == Body::End || instruction.ends_part => return,
            _ => {}
        }
    }
}

pub fn scramble(program: &mut Program, rng: &mut SmallRng) {
    scramble_from(&mut program.image, 0, &mut false, &program.description.config, rng);
}
