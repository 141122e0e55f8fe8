//! What users of version 0.1.0 have still works. That version wrote the files in `released`, or its manual gave them.

use pecring::bundle::c_program;
use pecring_compiler::{PlanOptions, compile};
use pecring_spec::Hardware;

use crate::bus::{check_output, serve};
use crate::common::Folder;
use crate::{Project, expect, fixture, network};

#[test]
fn its_configuration_files_keep_their_values_and_take_a_model() {
    let folder = Folder::new();
    let builds =
        [("mac16", 16), ("mac64", 64), ("mac256", 256), ("mac1024", 1024), ("signoff", 168), ("wide", 288)];
    for (name, multipliers) in builds {
        let text = std::fs::read_to_string(fixture(&format!("../released/{name}.toml"))).unwrap();
        std::fs::write(folder.path("old.toml"), &text).unwrap();
        folder.check(
            "run model.tflite --config old.toml --backend golden --report r.json",
            0,
            "estimated cycles",
        );
        let report = folder.json("r.json");
        assert_eq!(report["multipliers"], multipliers, "{name}");
        for (key, value) in text.parse::<toml::Table>().unwrap() {
            assert_eq!(report["config"][&key].to_string(), value.to_string(), "{key} of {name}");
        }
    }
}

#[test]
fn its_firmware_example_runs_on_its_smallest_build() {
    let config = Hardware { config: Some(fixture("../released/mac16.toml")), ..Hardware::default() };
    let config = config.resolve().unwrap();
    let (project, program) = (Project::new(), compile(&network(), &config, &PlanOptions::default()).unwrap());
    project.write("kws", &c_program(&program, &[], &"kws".parse().unwrap()));
    // The example gives the accelerator its pointers, which then lie below 4 GiB.
    let build =
        "cc -std=c99 -Wall -Werror -no-pie -Iip/driver -Ikws -o host ip/driver/pecring.c kws/kws_program.c";
    expect(true, project.command(build).arg(fixture("released.c")));

    let inputs = pecring_golden::random::inputs(&program.graph, 3);
    let (expected, mut checked) = (pecring_golden::run(&program.graph, &inputs).outputs(&program.graph), 0);
    serve(&project, &config, |chip, words, numbers| {
        if words[0] == "input" {
            return inputs[0].get(numbers[0] as usize).map_or(0, |value| value.cast_unsigned().into());
        }
        check_output(chip, numbers, &expected[0]);
        checked += 1;
        0
    });
    assert_eq!(checked, 1);
}
