//! ONNX's softmax and layer normalisation, which the golden model has in fixed point, against float64.

use pecring_golden::{Builder, run};
use pecring_model::{Arithmetic, Clamp, Op, Quantization, Shape};
use rand::prelude::*;

const LENGTHS: [usize; 9] = [1, 2, 3, 16, 98, 384, 1024, 4097, 8191];

/// Rows that are even, narrow or wide, each also with one value far out.
fn rows(rng: &mut StdRng, length: usize) -> Vec<i8> {
    let mut values = Vec::new();
    for (spread, outlier) in [0, 1, 8, 127]
        .into_iter()
        .flat_map(|spread| [None, Some(i8::MIN), Some(i8::MAX)].map(|outlier| (spread, outlier)))
    {
        let centre: i8 = rng.random();
        let mut row: Vec<_> =
            (0..length).map(|_| centre.saturating_add(rng.random_range(-spread..=spread))).collect();
        row[0] = outlier.unwrap_or(row[0].saturating_add(1));
        values.extend(row);
    }
    values
}

/// The furthest that an output is from `real`, which gives a row's results in steps.
fn worst(op: Op, values: Vec<i8>, length: usize, scales: [f32; 2], real: impl Fn(&[f64]) -> Vec<f64>) -> f64 {
    let (mut net, shape) = (Builder::new(Arithmetic::Onnx, 1), Shape::new(1, values.len() / length, length));
    let input = net.input_with(shape, Quantization::new(scales[0], 3));
    let output = net.node(op, &[input], shape, Quantization::new(scales[1], -100), Clamp::NONE);
    let reals: Vec<_> = values.iter().map(|&value| f64::from(value) * f64::from(scales[0])).collect();
    let found = &run(&net.finish(&[output]), &[values])[output];
    let wanted = reals.chunks(length).flat_map(real).map(|steps| (steps - 100.0).clamp(-128.0, 127.0));
    wanted.zip(found).map(|(wanted, &found)| (wanted - f64::from(found)).abs()).fold(0.0, f64::max)
}

const ALLOWED: f64 = 0.5 + 1.0 / 256.0;

#[test]
fn a_softmax_rounds_as_the_real_one_but_near_a_tie() {
    let mut rng = StdRng::seed_from_u64(1);
    for (length, steps) in LENGTHS
        .into_iter()
        .flat_map(|length| [1.0, 255.0, 256.0, 3333.3, 65536.0].map(|steps| (length, steps)))
    {
        let scale = 2f32.powf(rng.random_range(-10.0..1.0));
        let real = |row: &[f64]| {
            let sum: f64 = row.iter().map(|x| x.exp()).sum();
            row.iter().map(|x| x.exp() / sum * f64::from(steps)).collect()
        };
        let error = worst(
            Op::Softmax { beta: 1.0, steps },
            rows(&mut rng, length),
            length,
            [scale, 1.0 / steps],
            real,
        );
        assert!(error <= ALLOWED, "{error} in rows of {length} with {steps} steps");
    }
}

#[test]
fn a_normalisation_rounds_as_the_real_one_but_near_a_tie() {
    let mut rng = StdRng::seed_from_u64(1);
    for (length, most_gain) in
        LENGTHS.into_iter().flat_map(|length| [3.0, 40.0, 1023.0].map(|gain| (length, gain)))
    {
        for epsilon in [1e-12, 1e-5, 1.0] {
            let [gains, offsets]: [Vec<f32>; 2] = [most_gain, 3.0 * most_gain]
                .map(|most| (0..length).map(|_| rng.random_range(-most..most)).collect());
            let real = |row: &[f64]| {
                let mean = row[0] + row.iter().map(|x| x - row[0]).sum::<f64>() / length as f64;
                let variance = row.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / length as f64;
                let normalised = row.iter().map(|x| (x - mean) / (variance + f64::from(epsilon)).sqrt());
                normalised
                    .zip(gains.iter().zip(&offsets))
                    .map(|(x, (&gain, &offset))| x * f64::from(gain) + f64::from(offset))
                    .collect()
            };
            let op = Op::LayerNorm { gains: gains.clone(), offsets: offsets.clone(), epsilon };
            let error = worst(op, rows(&mut rng, length), length, [0.03, 1.0], real);
            assert!(
                error <= ALLOWED,
                "{error} in rows of {length} with gains to {most_gain}, epsilon {epsilon}"
            );
        }
    }
}
