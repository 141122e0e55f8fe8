//! FuseSoC, PeakRDL, slang, cocotbext-axi and the schema of IP-XACT.

use pecring_golden::random;
use pecring_spec::Config;
use pecring_spec::registers::{BUFFERS, Name, table};
use serde_json::json;

use crate::{Project, compile, expect, fixture, mac16, network};

#[test]
fn fusesoc_lints_and_simulates() {
    let project = Project::new();
    expect(true, &mut project.command("fusesoc --cores-root ip run --target lint pecring"));
    let wrappers = "fusesoc --cores-root ip run --target wrappers pecring";
    assert!(expect(true, &mut project.command(wrappers)).contains("PASS"));
    let simulate = "fusesoc --cores-root ip run --target sim pecring";
    assert!(expect(true, &mut project.command(simulate)).contains("PASS"));

    let program = compile(&network());
    let inputs = random::inputs(&program.graph, 1);
    let mut wrong = pecring_golden::run(&program.graph, &inputs).outputs(&program.graph);
    wrong[0][0] ^= 1;
    project.write("wrong", &pecring_testbench::data(&program, &inputs, &wrong));
    assert!(
        expect(false, project.command(simulate).arg("--data").arg(project.0.path().join("wrong")))
            .contains("FATAL")
    );
}

#[test]
fn peakrdl_finds_every_register_at_its_address() {
    let listing = expect(true, &mut Project::new().command("peakrdl dump ip/pecring.rdl"));
    let line = |register: &pecring_spec::registers::Register| {
        format!(
            "{:#05x}-{:#05x}: pecring_registers.{}",
            register.address,
            register.address + 3,
            register.label
        )
    };
    assert_eq!(listing.lines().collect::<Vec<_>>(), table(&mac16()).iter().map(line).collect::<Vec<_>>());
}

#[test]
fn peakrdl_and_the_c_header_agree_on_the_fields() {
    let project = Project::new();
    expect(true, &mut project.command("peakrdl c-header ip/pecring.rdl -o theirs.h"));
    let mut text = String::from("#include \"theirs.h\"\n#include \"ip/driver/pecring_registers.h\"\n");
    for register in table(&mac16()) {
        for field in register.fields.iter().flat_map(|layout| &layout.fields) {
            let (register, field) = (register.label.to_uppercase(), field.name.to_uppercase());
            let theirs = format!("PECRING_REGISTERS__{register}__{field}_bm");
            text += &format!("_Static_assert({theirs} == PECRING_{register}_{field}_MASK, \"\");\n");
        }
    }
    text += &format!(
        "_Static_assert(PECRING_REGISTERS__FINGERPRINT__VALUE_reset == {}, \"\");\n",
        mac16().fingerprint()
    );
    project.write(".", &vec![("agree.c".into(), text)]);
    expect(true, &mut project.command("cc -fsyntax-only agree.c"));
}

#[test]
fn slang_accepts_two_builds_in_one_chip_if_their_prefixes_differ() {
    let project = Project::new();
    let slang = |prefix: &str| {
        project.generate("other", &Config { cores: 3, bus_bytes: 8, ..mac16() }, prefix);
        let mut command = project.command("python3");
        command.arg(fixture("slang.py")).args(["-Werror", "-Wno-unconnected-port", "--top", "chip"]);
        let chip =
            format!("module chip;\n  pecring_top u_first ();\n  {prefix}_top u_second ();\nendmodule\n");
        project.write(".", &vec![("chip.sv".into(), chip)]);
        command.args(["-F", "ip/rtl/pecring.f", "-F", &format!("other/rtl/{prefix}.f"), "chip.sv"]);
        command
    };
    expect(true, &mut slang("second"));
    assert!(expect(false, &mut slang("pecring")).contains("duplicate definition"));
}

#[test]
fn cocotbext_axi_runs_an_inference_with_random_pauses() {
    let program = compile(&network());
    let inputs = random::inputs(&program.graph, 2);
    let outputs = pecring_golden::run(&program.graph, &inputs).outputs(&program.graph);
    let bytes = |values: &[i8]| values.iter().map(|&value| value as u8).collect::<Vec<_>>();
    let description = &program.description;
    let unwritten = |bytes: u32| vec![0xa5; bytes as usize];
    let contents = [
        program.image.clone(),
        bytes(&inputs[0]),
        unwritten(description.output_bytes),
        unwritten(description.scratch_bytes),
    ];
    let buffers = BUFFERS.into_iter().zip(contents).map(|(space, contents)| {
        json!({"base": Name::Base(space).address(), "size": Name::Size(space).address(), "contents": contents})
    });
    let job = json!({
        "buffers": buffers.collect::<Vec<_>>(),
        "expected": bytes(&outputs[0]),
        "control": Name::Control.address(),
        "status": Name::Status.address(),
        "interrupt_enable": Name::InterruptEnable.address(),
    });
    let project = Project::new();
    project.write(".", &vec![("job.json".into(), job.to_string())]);
    assert!(expect(true, project.command("python3").arg(fixture("axi_bench.py"))).contains("TESTS=1 PASS=1"));
}

#[test]
fn the_ip_xact_is_valid_and_its_files_make_the_top_for_vivado() {
    let project = Project::new();
    let validate = || {
        let mut command = project.command("python3");
        command.arg(fixture("ipxact.py")).arg("ip/component.xml");
        command
    };
    let files: Vec<_> = expect(true, &mut validate()).lines().map(|path| format!("ip/{path}")).collect();
    let lint = "verilator --lint-only -Wall +1364-2001ext+v --top-module pecring_axi";
    expect(true, project.command(lint).args(files));

    let component = project.0.path().join("ip/component.xml");
    let text = std::fs::read_to_string(&component).unwrap();
    std::fs::write(component, text.replace("spirit:direction>in<", "spirit:direction>input<")).unwrap();
    expect(false, &mut validate());
}
