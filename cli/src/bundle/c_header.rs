//! The registers as a C header, which is the same for every build.

use crate::bundle::c_program::string_literal;
use crate::bundle::map::{common_registers, core_counters, fields, variants};

pub fn registers() -> String {
    let mut text = String::from(
        "/* The byte offsets and the fields of pecring's 32-bit registers. Written by `pecring generate`. */\n\
         #ifndef PECRING_REGISTERS_H\n#define PECRING_REGISTERS_H\n",
    );
    for register in common_registers() {
        let label = register.label.to_uppercase();
        text +=
            &format!("\n/* {} */\n#define PECRING_REG_{label} {:#05x}u\n", register.doc, register.address);
        for field in fields(&register) {
            let (name, mask) = (field.name.to_uppercase(), (2u64 << field.high) - (1 << field.low));
            text += &format!("/* {} */\n", field.doc);
            text += &format!("#define PECRING_{label}_{name}_SHIFT {}\n", field.low);
            text += &format!("#define PECRING_{label}_{name}_MASK {mask:#x}u\n");
            let Some(choices) = field.choices else { continue };
            let mut texts = String::new();
            for (code, variant, meaning) in variants(choices) {
                text += &format!("#define PECRING_{name}_{} {code}\n", variant.to_uppercase());
                texts += &format!("    {}, \\\n", string_literal(meaning));
            }
            text += &format!("#define PECRING_{name}_TEXTS {{ \\\n{texts}}}\n");
        }
    }
    text += "\n/* The cycles of a core's multipliers, by state. */\n";
    for counter in core_counters() {
        text += &format!(
            "/* {} */\n#define PECRING_REG_CORE_{}(core) ({:#05x}u + {:#x}u * (core))\n",
            counter.meaning,
            counter.label.to_uppercase(),
            counter.address,
            counter.stride
        );
    }
    text + "\n#endif\n"
}
