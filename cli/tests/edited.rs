//! `--rtl`, on bundles as an integrator edits them.

mod common;

use std::fs;

use common::Folder;

fn bundle(options: &str) -> Folder {
    let folder = Folder::new();
    folder.check(&format!("generate --preset mac16 --out ip{options}"), 0, "Wrote");
    folder
}

#[track_caller]
fn edit(folder: &Folder, file: &str, from: &str, to: &str) {
    let text = fs::read_to_string(folder.path(file)).unwrap();
    assert!(text.contains(from), "{file} has no {from:?}");
    fs::write(folder.path(file), text.replacen(from, to, 1)).unwrap();
}

#[test]
fn an_untouched_bundle_passes() {
    let folder = bundle("");
    folder.check(
        "verify --rtl ip --only host/polling --only unit/arbiter --report r.json",
        0,
        "PASS: none of 2",
    );
    assert_eq!(folder.json("r.json")["config"]["bus_bytes"], 4);
    folder.check("run model.tflite --rtl ip", 0, "PASS: 1 sample on the bundle's RTL");
    folder.check("run model.tflite --rtl ip --backend golden", 2, "need the RTL");
    let names = folder.command("verify --rtl ip --level full --list").output().unwrap().stdout;
    let names = String::from_utf8(names).unwrap();
    assert!(
        names.contains("four-state/rtl")
            && !["mutant/", "soak/", "netlist"].iter().any(|name| names.contains(name))
    );
}

#[test]
fn a_fault_in_the_top_is_found() {
    let folder = bundle(" --prefix npu");
    edit(&folder, "ip/rtl/npu_top.sv", ".m_axi_arready_i,", ".m_axi_arready_i(1'b1),");
    folder.check("verify --rtl ip --only network", 1, "verify --rtl ip --level quick");
    folder.check("run model.tflite --rtl ip --stalls", 1, "AXI channel AR");
}

#[test]
fn a_ram_wrapper_is_checked_alone_and_its_broken_rule_is_named() {
    let folder = bundle("");
    folder.check("verify --rtl ip --only wrapper", 0, "PASS");
    let echo = "if (write_i) begin read_data_o <= write_data_i;";
    edit(&folder, "ip/rtl/pecring_ram_1rw.sv", "if (write_i) begin", echo);
    folder.check("verify --rtl ip --only wrapper", 1, "the rule that read data holds through writes");
}

#[test]
fn a_unit_bench_takes_the_users_files_headers_and_macros() {
    let folder = bundle(" --prefix npu");
    fs::create_dir(folder.path("vendor")).unwrap();
    let buffer =
        "`include \"gate.svh\"\nmodule vendor_gate (input a, output y);\n  assign y = `GATE(a);\nendmodule\n";
    fs::write(folder.path("vendor/gate.v"), buffer).unwrap();
    fs::write(folder.path("vendor/gate.svh"), "`define GATE(a) (a & `ENABLE)\n").unwrap();
    let listed =
        "// A vendor's cell\n+incdir+../../vendor\n+define+ENABLE=1'b1\n../../vendor/gate.v\nnpu_pkg.sv";
    edit(&folder, "ip/rtl/npu.f", "npu_pkg.sv", listed);
    // Every address that the port requests passes through the cell.
    let port = "ip/rtl/npu_read_port.sv";
    edit(
        &folder,
        port,
        "assign m_axi_arvalid_o",
        "logic valid;\n  vendor_gate u_gate (valid, m_axi_arvalid_o);\n  assign valid",
    );
    folder.check("verify --rtl ip --only unit/axi_ports", 0, "PASS");
    let prove = "verify --rtl ip --level full --only proof/axi_reads_keep_the_rules --report r.json";
    folder.check(prove, 1, "npu_read_port.sv is edited");
    assert_eq!(folder.json("r.json")["proofs"][0]["status"], "skipped");

    edit(&folder, "ip/rtl/npu.f", "ENABLE=1'b1", "ENABLE=1'b0");
    folder.check("verify --rtl ip --only unit/axi_ports", 1, "FAIL unit/axi_ports");
}

#[test]
fn a_bundle_that_cannot_be_used_is_refused() {
    let refused = |file: &str, from: &str, to: &str, message: &str| {
        let folder = bundle("");
        edit(&folder, file, from, to);
        folder.check("verify --rtl ip --only host/polling", 2, message);
    };
    let list = "ip/rtl/pecring.f";
    refused(list, "pecring_pkg.sv", "missing.sv", "missing.sv");
    refused(list, "pecring_pkg.sv", "-y library", "is not supported");
    refused(list, "pecring_pkg.sv", "../README.md", "a source must be named");
    refused("ip/config.toml", "trace = true", "trace = false", "--set trace=true");
    refused("ip/rtl/pecring_top.sv", "endmodule", "assign = ;\nendmodule", "pecring_top.sv");

    let folder = bundle("");
    fs::write(folder.path("ip/rtl/pecring_top.sv"), "module pecring_top (input clk_i);\nendmodule\n")
        .unwrap();
    folder.check("verify --rtl ip --only host/polling", 2, "needs its input `rst_ni`");
    folder.check("verify --rtl .", 2, "`pecring generate` wrote");
    folder.check("verify --rtl ip --preset mac64", 2, "cannot be used with");
    folder.check("generate --preset mac16 --prefix second --out ip", 0, "Wrote");
    folder.check("verify --rtl ip", 2, "one build");
}
