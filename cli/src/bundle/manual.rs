//! The registers as a page of the manual.

use pecring_spec::registers::{ADDRESS_BITS, Access, Name};

use crate::bundle::map::{common_registers, core_counters, fields, variants};

pub fn register_manual() -> String {
    let mut text = format!(
        "# Registers\n\n<!-- Generated from the register table of pecring-spec. -->\n\n\
         The AXI4-Lite port spans {} bytes of 32-bit registers. Offsets and bits that are not listed read as 0\n\
         and ignore writes. While a job runs, the base and size registers ignore writes. The counters describe the\n\
         latest job and wrap at 32 bits.\n\n\
         | offset | name | access | bits | reset | meaning |\n| --- | --- | --- | ---: | ---: | --- |\n",
        1 << ADDRESS_BITS
    );
    let registers = common_registers();
    for register in &registers {
        let access = match register.access {
            Access::ReadOnly => "read",
            Access::ReadWrite => "read, write",
            Access::WriteOnly => "write",
        };
        let reset =
            if register.name == Name::Fingerprint { "varies".into() } else { register.reset.to_string() };
        text += &format!(
            "| {:#05x} | `{}` | {access} | {} | {reset} | {} |\n",
            register.address, register.label, register.bits, register.doc
        );
    }
    for register in registers.iter().filter(|register| register.fields.is_some()) {
        text += &format!("\n## `{}`\n\n| bits | field | meaning |\n| --- | --- | --- |\n", register.label);
        let fields = fields(register);
        for field in &fields {
            let high = if field.high > field.low { format!("{}:", field.high) } else { String::new() };
            text += &format!("| {high}{} | `{}` | {} |\n", field.low, field.name, field.doc);
        }
        for (name, choices) in fields.iter().filter_map(|field| Some((field.name, field.choices?))) {
            text += &format!("\n| `{name}` | name | meaning |\n| ---: | --- | --- |\n");
            text.extend(
                variants(choices)
                    .map(|(code, variant, meaning)| format!("| {code} | `{variant}` | {meaning} |\n")),
            );
        }
    }
    text += "\n## The counters of core n\n\n\
             Each is read-only, and counts the cycles that the core's multipliers spent in one state. In the job's\n\
             other cycles the core had no instruction.\n\n| offset | state | meaning |\n| --- | --- | --- |\n";
    for counter in core_counters() {
        let (address, stride) = (counter.address, counter.stride);
        text += &format!("| {address:#05x} + {stride:#x} n | `{}` | {} |\n", counter.label, counter.meaning);
    }
    text
}
