//! Inputs and expected outputs, in the forms that people save them.

use pecring_model::{Array, Data, Error, ImportOptions, Model, Sample};
use rand::prelude::*;
use std::io::Write;
use std::path::Path;
use tempfile::NamedTempFile;

/// Both `relu.tflite` and `conv.onnx` take 4 rows, 5 columns and 3 channels, with scale 0.5 and zero point -10.
fn model(name: &str) -> Model {
    Model::load(
        &Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/models").join(name),
        &ImportOptions::default(),
    )
    .unwrap()
}

fn npy(descr: &str, fortran: bool, shape: &str, body: impl IntoIterator<Item = u8>) -> Vec<u8> {
    let order = if fortran { "True" } else { "False" };
    let header = format!("{{'descr': {descr}, 'fortran_order': {order}, 'shape': ({shape}), }}\n");
    b"\x93NUMPY\x01\0"
        .iter()
        .copied()
        .chain((header.len() as u16).to_le_bytes())
        .chain(header.bytes())
        .chain(body)
        .collect()
}

fn saved(bytes: &[u8]) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    file.as_file().write_all(bytes).unwrap();
    file
}

fn read(model: &Model, bytes: &[u8]) -> Result<Vec<Sample>, Error> {
    model.read_inputs(&[saved(bytes).path().into()]).map(|inputs| inputs.samples)
}

/// The test image's stored values, with its axes taken in `order`.
fn image(order: [usize; 3]) -> impl Iterator<Item = i8> {
    let [(a, step_a), (b, step_b), (c, step_c)] = order.map(|axis| [(4, 15), (5, 3), (3, 1)][axis]);
    (0..a).flat_map(move |i| {
        (0..b).flat_map(move |j| (0..c).map(move |k| i * step_a + j * step_b + k * step_c - 30))
    })
}

#[test]
fn every_form_of_an_image_gives_the_same_sample() {
    let (hwc, chw) = ([0, 1, 2], [2, 0, 1]);
    let bytes = |order| image(order).map(|x| x as u8);
    let real = |x: i8| (f64::from(x) + 10.2) * 0.5;
    let forms = [
        npy("'|i1'", false, "1, 4, 5, 3", bytes(hwc)),
        npy("'|i1'", false, "4, 5, 3", bytes(hwc)),
        npy("'|i1'", false, "1, 1, 4, 5, 3", bytes(hwc)),
        npy("'|i1'", false, "1, 3, 4, 5", bytes(chw)),
        npy("'|i1'", true, "4, 5, 3", bytes([2, 1, 0])),
        npy("'>i2'", false, "4, 5, 3", image(hwc).flat_map(|x| i16::from(x).to_be_bytes())),
        npy("'<i8'", false, "4, 5, 3", image(hwc).flat_map(|x| i64::from(x).to_le_bytes())),
        npy("'<f4'", false, "4, 5, 3", image(hwc).flat_map(|x| (real(x) as f32).to_le_bytes())),
        npy("'>f8'", false, "3, 4, 5", image(chw).flat_map(|x| real(x).to_be_bytes())),
    ];
    let expected = vec![vec![image(hwc).collect::<Vec<_>>()]];
    for (index, form) in forms.iter().enumerate() {
        assert_eq!(read(&model("relu.tflite"), form).unwrap(), expected, "form {index}");
    }
    for floats in &forms[7..] {
        assert_eq!(read(&model("conv.onnx"), floats).unwrap(), expected);
    }
}

#[test]
fn a_wrong_array_is_told_what_was_found_and_what_is_needed() {
    let model = model("relu.tflite");
    let zeros = |count| vec![0; count];
    for (bytes, expected) in [
        (
            npy("'|i1'", false, "2, 5, 4, 3", zeros(120)),
            r#"(2, 5, 4, 3), and the input "t0" needs (N, 4, 5, 3)"#,
        ),
        (npy("'|i1'", false, "0, 4, 5, 3", []), "its shape is (0, 4, 5, 3)"),
        (
            npy("'|u1'", false, "4, 5, 3", 100..160),
            "holds 128 at [1, 4, 1], and the int8 input \"t0\" needs integers from -128 to 127",
        ),
        (npy("'<f4'", false, "4, 5, 3", vec![255; 240]), "holds NaN at [0, 0, 0]"),
        (npy("'<f2'", false, "4, 5, 3", zeros(120)), "save it as an integer type, float32 or float64"),
        (npy("'|i1'", false, "4, 5, 3", zeros(59)), "needs 60 bytes and it has 59"),
        (npy("'|i1'", false, "4, 5, 3", zeros(60)).repeat(2), "as when numpy.save appends"),
        (npy("'|i1'", false, "4294967296, 4294967296, 4294967296", []), "impossible shape"),
        (npy(&("[".repeat(60) + &"]".repeat(60)), false, "1,", [0]), "does not hold plain numbers"),
        (b"PK\x03\x04".to_vec(), ".npz"),
        (b"1,2,3\n".to_vec(), "not a .npy file"),
    ] {
        let message = read(&model, &bytes).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn saturated_inputs_are_counted_beside_the_models_range() {
    let notes = |step: f32| {
        let file = saved(&npy(
            "'<f4'",
            false,
            "4, 5, 3",
            (0..60u8).flat_map(|x| (f32::from(x) * step).to_le_bytes()),
        ));
        model("relu.tflite").read_inputs(&[file.path().into()]).unwrap().notes
    };
    let expected = r#"70.0% of its values (42 of 60) saturate: they run from 0 to 236, and the model's range for the input "t0" is from -59 to 68.5"#;
    assert!(notes(4.0)[0].ends_with(expected), "{:?}", notes(4.0));
    assert_eq!(notes(1.0), [""; 0]);
}

#[test]
fn a_tolerance_is_in_the_outputs_own_units() {
    let [actual, expected] =
        [[1.0, 2.0, 3.0], [1.25, 2.0, 1.0]].map(|values| Array::new(vec![1, 3], Data::Float(values.into())));
    let found = |tolerance| {
        actual.compare(&expected, tolerance).unwrap().map(|found| (found.differing, found.largest))
    };
    assert_eq!([0.0, 0.25, 2.0].map(found), [Some((2, 2.0)), Some((1, 2.0)), None]);
}

#[test]
fn several_inputs_need_a_file_each_and_as_many_samples() {
    let model = model("two_inputs.tflite");
    let files = [("2, 4, 5, 3", 120), ("2, 3", 6), ("3,", 3)]
        .map(|(shape, count)| saved(&npy("'|i1'", false, shape, 0..count)));
    let [images, vectors, one_vector] = files.each_ref().map(|file| file.path().to_owned());
    assert_eq!(model.read_inputs(&[images.clone(), vectors]).unwrap().samples[1][1], [3, 4, 5]);
    let message = |paths: &[_]| model.read_inputs(paths).unwrap_err().to_string();
    assert!(message(&[images.clone(), one_vector]).contains("it has 1 samples and needs 2"));
    assert!(message(&[images]).contains(r#"give one for each of ["t0", "t1"]"#));
}

#[test]
fn written_outputs_compare_equal_until_a_value_changes() {
    let (model, file) = (model("relu.tflite"), NamedTempFile::new().unwrap());
    let mut samples = model.random_inputs(0, 3);
    model.outputs_to_arrays(&samples)[0].write(file.path()).unwrap();
    let expected = &model.read_expected(&[file.path().into()]).unwrap()[0];
    let compare = |samples: &[Sample]| model.outputs_to_arrays(samples)[0].compare(expected, 0.0);
    assert_eq!(compare(&samples[..2]).unwrap(), None);
    samples[2][0][19] ^= 1;
    let mismatch = compare(&samples).unwrap().unwrap();
    assert_eq!((mismatch.sample, mismatch.position, mismatch.differing), (2, vec![1, 1, 1], 1));
    assert!(compare(&model.random_inputs(0, 4)).is_err());

    let floats = |value| Array::new(vec![1, 1], Data::Float(vec![value]));
    assert!(
        [1.0 + f32::EPSILON, f32::NAN]
            .iter()
            .all(|&value| floats(1.0).compare(&floats(value), 0.0).unwrap().is_some())
    );
}

#[test]
fn damaged_headers_are_refused_or_read() {
    let (model, mut rng) = (model("relu.tflite"), StdRng::seed_from_u64(0));
    let original = npy("'<i2'", true, "1, 4, 5, 3", vec![0; 120]);
    let refused = (0..1000).filter(|_| {
        let mut bytes = original.clone();
        for _ in 0..rng.random_range(1..3) {
            bytes[rng.random_range(6..original.len() - 120)] =
                *b"0123456789 ,()'-<>|ifuUSV\0\xff".choose(&mut rng).unwrap();
        }
        read(&model, &bytes).is_err()
    });
    assert!((600..1000).contains(&refused.count()));
}
