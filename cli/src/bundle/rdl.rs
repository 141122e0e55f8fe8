//! The registers as SystemRDL 2.0.

use pecring_spec::Config;
use pecring_spec::registers::{Access, Name, Register, table};

use crate::bundle::map::{Placed, fields, variants};

fn description(text: &str) -> String {
    format!("desc = \"{}\";", text.replace('"', "\\\""))
}

fn field(register: &Register, field: &Placed) -> String {
    let access = match register.access {
        Access::ReadOnly if register.name == Name::Fingerprint => "sw = r; hw = na;",
        Access::ReadOnly => "sw = r; hw = w;",
        Access::ReadWrite => "sw = rw; hw = r;",
        Access::WriteOnly => "sw = w; hw = r; singlepulse;",
    };
    let Placed { name, low, high, .. } = *field;
    let (mut text, mut properties) = (String::new(), format!("{access} {}", description(field.doc)));
    if let Some(choices) = field.choices {
        text += &format!("        enum {name}_e {{\n");
        for (code, variant, meaning) in variants(choices) {
            text += &format!("            {variant} = {code} {{ {} }};\n", description(meaning));
        }
        text += "        };\n";
        properties += &format!(" encode = {name}_e;");
    }
    let reset = (u64::from(register.reset) % (2 << high)) >> low;
    text + &format!("        field {{ {properties} }} {name}[{high}:{low}] = {reset:#x};\n")
}

pub fn address_map(config: &Config, prefix: &str) -> String {
    let mut text = format!(
        "// Written by `pecring generate`.\naddrmap {prefix}_registers {{\n    default regwidth = 32;\n"
    );
    for register in table(config) {
        let whole = vec![Placed {
            name: "value",
            doc: &register.doc,
            low: 0,
            high: register.bits - 1,
            choices: None,
        }];
        text += &format!("\n    reg {{\n        {}\n", description(&register.doc));
        for placed in if register.fields.is_some() { fields(&register) } else { whole } {
            text += &field(&register, &placed);
        }
        text += &format!("    }} {} @ {:#05x};\n", register.label, register.address);
    }
    text + "};\n"
}
