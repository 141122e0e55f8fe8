//! Renews the stored areas: `cargo run -p pecring --example areas -- sky130_fd_sc_hd.lib`.

use std::error::Error;

use pecring::explore::LogicAreas;
use pecring_synth::Liberty;

fn main() -> Result<(), Box<dyn Error>> {
    let library = std::env::args_os().nth(1).ok_or("name the Liberty file of sky130_fd_sc_hd")?;
    let model = LogicAreas::synthesise(&Liberty::read(library.as_ref())?, None)?;
    let table = concat!(env!("CARGO_MANIFEST_DIR"), "/src/explore/sky130.json");
    // One unit a line.
    Ok(std::fs::write(
        table,
        serde_json::to_string(&model)?.replace("],", "],\n").replace("},", "},\n") + "\n",
    )?)
}
