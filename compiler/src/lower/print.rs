//! A lowered network as text.

use std::fmt;

use super::{Home, Network};

impl fmt::Display for Network {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (id, storage) in self.storages.iter().enumerate() {
            let home = match storage.home {
                Home::Input(_) => ", an input",
                Home::Output(_) => ", an output",
                Home::State(_) => ", state",
                Home::Constant(_) => ", constant",
                Home::Free => "",
            };
            writeln!(f, "s{id}: {} bytes{home}", storage.bytes)?;
        }
        for layer in &self.layers {
            writeln!(f, "layer {}", layer.node)?;
            layer.kernels.iter().try_for_each(|kernel| writeln!(f, "  {kernel}"))?;
        }
        Ok(())
    }
}
