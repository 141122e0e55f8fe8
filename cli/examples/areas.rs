//! Renews the stored areas: `cargo run -p pecring --example areas -- sky130_fd_sc_hd.lib`.

use std::error::Error;

use pecring::explore::AreaModel;
use pecring_synth::Liberty;

fn main() -> Result<(), Box<dyn Error>> {
    let library = std::env::args_os().nth(1).ok_or("name the Liberty file of sky130_fd_sc_hd")?;
    let model = AreaModel::synthesise(&Liberty::read(library.as_ref())?)?;
    let table = concat!(env!("CARGO_MANIFEST_DIR"), "/src/explore/sky130.json");
    Ok(std::fs::write(table, serde_json::to_string_pretty(&model)? + "\n")?)
}
