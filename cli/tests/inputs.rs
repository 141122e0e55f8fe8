//! Images as inputs, accuracy and time.

mod common;

use std::fs;

use common::Folder;
use image::{GrayImage, Rgb, RgbImage};
use pecring::images::Scaling;
use pecring_model::{Array, Data, Element, ImportOptions, Input, Model};

const RUN: &str = "run model.tflite --backend golden";

fn values(array: &Array) -> Vec<f64> {
    (0..array.dims.iter().product()).map(|index| array.get(index)).collect()
}

fn example_input(folder: &Folder) -> Input {
    Model::load(&folder.path("model.tflite"), &ImportOptions::default()).unwrap().inputs.remove(0)
}

/// Saves the example's samples as grey images in `digits`.
fn with_images() -> Folder {
    let folder = Folder::new();
    let (inputs, input) = (folder.array("inputs.npy"), example_input(&folder));
    let [1, height, width, 1] = input.dims[..] else { panic!("the example takes grey images") };
    fs::create_dir(folder.path("digits")).unwrap();
    fs::write(folder.path("digits/README.txt"), "no image").unwrap();
    for (index, sample) in values(&inputs).chunks(height * width).enumerate() {
        let pixels = sample.iter().map(|value| (value + 128.0) as u8).collect();
        let image = GrayImage::from_raw(width as u32, height as u32, pixels).unwrap();
        image.save(folder.path(&format!("digits/{index:03}.PNG"))).unwrap();
    }
    folder
}

#[test]
fn a_folder_of_images_gives_the_outputs_of_the_same_array() {
    let folder = with_images();
    let quantization = example_input(&folder).quantization;
    let [black, white] =
        [-128.0, 127.0].map(|end| (end - f32::from(quantization.zero_point)) * quantization.scale);
    for range in ["stored".into(), format!("{black},{white}")] {
        folder.check(&format!("{RUN} --input digits --pixel-range {range} --expect expected.npy"), 0, "PASS");
    }
    folder.check(
        &format!("{RUN} --input digits/000.PNG --pixel-range stored --expect expected.npy --samples 1"),
        0,
        "PASS",
    );
    folder.check(
        &format!("{RUN} --input digits --pixel-range {white},{black} --expect expected.npy"),
        1,
        "FAIL",
    );
    folder.check(&format!("{RUN} --input digits --pixel-range -1000,1000"), 0, "saturate");

    RgbImage::from_pixel(50, 40, Rgb([9, 99, 199])).save(folder.path("photo.jpg")).unwrap();
    folder.check(
        &format!("{RUN} --input photo.jpg --pixel-range stored"),
        0,
        "1 of 1 image(s) were stretched",
    );
}

#[test]
fn colours_are_scaled_and_put_in_the_models_order() {
    #[derive(clap::Parser)]
    struct Line {
        #[command(flatten)]
        scaling: Scaling,
    }
    let folder = Folder::new();
    RgbImage::from_raw(2, 1, vec![255, 0, 0, 0, 255, 255]).unwrap().save(folder.path("two.png")).unwrap();
    let read = |dims: [usize; 4], channels_first, options: &str| {
        let input =
            Input { element: Element::Float32, dims: dims.into(), channels_first, ..example_input(&folder) };
        let line: Line = clap::Parser::parse_from(format!("pecring --pixel-range {options}").split(' '));
        values(&line.scaling.read(&input, &folder.path("two.png"), 1).unwrap().0)
    };
    assert_eq!(read([1, 1, 2, 3], false, "-1,1"), [1.0, -1.0, -1.0, -1.0, 1.0, 1.0]);
    assert_eq!(
        read([1, 3, 1, 2], true, "0,1 --pixel-mean 0,0.5,1 --pixel-std 0.5"),
        [2.0, 0.0, -1.0, 1.0, -2.0, 0.0]
    );
    assert_eq!(read([1, 1, 2, 1], false, "0,255"), [76.0, 179.0]);
}

#[test]
fn images_that_are_ambiguous_or_damaged_are_refused() {
    let folder = with_images();
    fs::create_dir(folder.path("empty")).unwrap();
    fs::write(folder.path("cut.png"), &fs::read(folder.path("digits/000.PNG")).unwrap()[..50]).unwrap();
    for (options, message) in [
        ("digits", "add --pixel-range"),
        ("digits --pixel-range 1", "black and white"),
        ("digits --pixel-range 0,1 --pixel-mean 1,2,3", "has 3 values"),
        ("digits --pixel-range 0,1 --pixel-std 0", "above 0"),
        ("digits --pixel-range stored --pixel-std 2", "no mean or deviation"),
        ("empty --pixel-range 0,1", "holds no .png"),
        ("cut.png --pixel-range 0,1", "cannot read the image cut.png"),
        ("inputs.npy --pixel-range 0,1", "scales only images"),
    ] {
        folder.check(&format!("{RUN} --input {options}"), 2, message);
    }
}

#[test]
fn labels_give_the_accuracy_and_a_clock_the_time() {
    let folder = Folder::new();
    let expected = folder.array("expected.npy");
    let (count, classes) = (expected.dims[0], expected.dims[1]);
    let best =
        |row: &[f64]| row.iter().position(|score| row.iter().all(|other| score >= other)).unwrap() as i64;
    let mut labels: Vec<_> = values(&expected).chunks(classes).map(best).collect();
    labels[1] = (labels[1] + 1) % classes as i64;
    let one_hot =
        labels.iter().flat_map(|&label| (0..classes as i64).map(move |class| f32::from(class == label)));
    let save = |name, dims: &[usize], data| Array::new(dims.into(), data).write(&folder.path(name)).unwrap();
    save("one-hot.npy", &[count, classes], Data::Float(one_hot.collect()));
    save("short.npy", &[1], Data::Int(vec![0]));
    save("large.npy", &[count], Data::Int(vec![classes as i64; count]));
    save("numbers.npy", &[count], Data::Int(labels));

    let run = format!("{RUN} --input inputs.npy --report r.json --html r.html --labels");
    for file in ["numbers.npy", "one-hot.npy"] {
        folder.check(&format!("{run} {file}"), 0, &format!("({} of {count})", count - 1));
    }
    folder.check(&format!("{run} numbers.npy --samples 2 --clock 200"), 0, "ms at 200 MHz");
    let report = folder.json("r.json");
    assert_eq!(report["accuracy"], serde_json::json!({"correct": 1, "total": 2, "top1": 0.5}));
    let cycles: f64 =
        report["cycles"].as_array().unwrap().iter().map(|cycles| cycles.as_f64().unwrap()).sum();
    assert!((report["milliseconds"].as_f64().unwrap() * 200e3 - cycles / 2.0).abs() < 1.0);
    let page = fs::read_to_string(folder.path("r.html")).unwrap();
    assert!(page.contains("<b>50.0%</b>top-1") && page.contains("at 200 MHz"));

    for (options, message) in [
        ("short.npy", "add --samples 1"),
        ("large.npy", "sample 0 is no class"),
        ("expected.npy", "one-hot rows"),
        ("numbers.npy --clock 0", "megahertz"),
    ] {
        folder.check(&format!("{run} {options}"), 2, message);
    }
}
