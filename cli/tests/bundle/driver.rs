//! The C driver and a compiled model's C, against the Verilated design.

use pecring::bundle::c_program;
use pecring_compiler::{Port, Program};
use pecring_golden::{Builder, Stream};
use pecring_model::{Arithmetic, Axis, Op, Shape};

use crate::bus::{check_output, serve};
use crate::{Project, compile, expect, fixture, mac16, network};

const STRICT: &str = "-std=c99 -pedantic -Wall -Wextra -Wconversion -Werror -O2 -Iip/driver -Inet";

fn with_model() -> (Project, Program) {
    let mut graph = network();
    graph.tensors[graph.inputs[0].0].name = "\"}; */ \\ ??/\n#error é%s\u{1}7".into();
    let (project, program) = (Project::new(), compile(&graph));
    project.write("net", &c_program(&program, &["SOFTMAX".into()], &"net".parse().unwrap()));
    (project, program)
}

#[test]
fn the_driver_and_a_model_need_no_library() {
    let (project, _) = with_model();
    let link = "-ffreestanding -fno-stack-protector -nostdlib -shared -Wl,--no-undefined ip/driver/pecring.c net/net_program.c";
    expect(true, &mut project.command(&format!("cc {STRICT} -fPIC {link}")));
    expect(
        true,
        &mut project.command("c++ -fsyntax-only -Wall -Werror -Iip/driver -x c++ net/net_program.h"),
    );
}

#[test]
fn the_barrier_orders_device_accesses_under_clang() {
    let project = Project::new();
    let compile = |target: &str| {
        project.command(&format!(
            "clang-22 --target={target} {STRICT} -ffreestanding -S -o - ip/driver/pecring.c"
        ))
    };
    // A RISC-V fence with no operands covers devices and memory both ways.
    for (target, barrier) in [
        ("riscv32", "fence"),
        ("riscv64", "fence"),
        ("aarch64", "dsb sy"),
        ("armv7a-none-eabi", "dsb sy"),
        ("thumbv6m-none-eabi", "dsb sy"),
        ("x86_64", "mfence"),
    ] {
        let assembly =
            expect(true, &mut compile(target)).replace('\t', " ").replace("fence iorw, iorw", "fence");
        let barriers = assembly
            .lines()
            .map(str::trim)
            .filter(|line| ["fence", "mfence", "dmb", "dsb"].iter().any(|start| line.starts_with(start)));
        assert_eq!(barriers.collect::<Vec<_>>(), [barrier; 3], "{target}");
    }
    assert!(expect(false, &mut compile("mips")).contains("Define PECRING_BARRIER"));
    expect(true, compile("mips").arg("-DPECRING_BARRIER()=__asm__ __volatile__(\"sync\")"));
}

fn check_tensor(words: &[&str], port: &Port) {
    let name: String = port.name.bytes().map(|byte| format!("{byte:02x}")).collect();
    assert_eq!(words[..3], port.shape.map(|size| size.to_string()));
    assert_eq!((words[3].parse(), words[4].parse(), words[5]), (Ok(port.zero_point), Ok(port.scale), &*name));
}

#[test]
fn the_driver_runs_inferences_and_reports_errors() {
    let (project, program) = with_model();
    let build = format!("cc {STRICT} -o host ip/driver/pecring.c net/net_program.c");
    expect(true, project.command(&build).arg(fixture("host.c")));
    let inputs = pecring_golden::random::inputs(&program.graph, 3);
    let expected = pecring_golden::run(&program.graph, &inputs).outputs(&program.graph).remove(0);
    let mut ports = program.description.inputs.iter().chain(&program.description.outputs);
    let mut checked = 0;
    serve(&project, &mac16(), |chip, words, numbers @ [first, _]| {
        match words[0] {
            "interrupt" => return chip.step().map(|()| chip.interrupt().into()).unwrap(),
            "input" => return inputs[0][first as usize].cast_unsigned().into(),
            "silent" => chip.memory.silent = first == 1,
            "check" => {
                check_output(chip, numbers, &expected);
                checked += 1;
            }
            _ => check_tensor(&words[1..], ports.next().unwrap()),
        }
        0
    });
    assert_eq!((checked, ports.next()), (3, None));
}

#[test]
fn two_streams_share_the_accelerator() {
    let mut net = Builder::new(Arithmetic::Tflite, 0);
    let frame = net.input(Shape::new(1, 1, 6));
    let window = net.sliding_window(frame, Axis::Height, 4);
    let features = net.dense(window, 5, false);
    let before = net.state(net.shape(features), net.quantization(features));
    let change = net.binary(Op::Sub, features, before);
    net.keep(before, features);
    let graph = net.finish(&[change]);
    let project = Project::new();
    project.write("net", &c_program(&compile(&graph), &[], &"net".parse().unwrap()));
    let build = format!("cc {STRICT} -o host ip/driver/pecring.c net/net_program.c");
    expect(true, project.command(&build).arg(fixture("streams.c")));
    let mut streams = [Stream::new(&graph), Stream::new(&graph)];
    let (mut inputs, mut expected, mut checked) = (Vec::new(), Vec::new(), 0);
    serve(&project, &mac16(), |chip, words, numbers @ [first, second]| {
        match words[0] {
            "begin" => {
                if second == 1 {
                    streams[first as usize] = Stream::new(&graph);
                }
                inputs = pecring_golden::random::inputs(&graph, checked);
                expected = streams[first as usize].step(&inputs).outputs(&graph).remove(0);
            }
            "input" => return inputs[0][first as usize].cast_unsigned().into(),
            _ => {
                check_output(chip, numbers, &expected);
                checked += 1;
            }
        }
        0
    });
    assert_eq!(checked, 20);
}
