//! `pecring generate`.

use std::path::PathBuf;

use anyhow::Result;
use pecring::bundle::Prefix;
use pecring_spec::Hardware;

use super::output::print;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  pecring generate --preset mac64 --out ip
  pecring generate --config big.toml --set bus_bytes=16 --prefix big --out ip/big")]
pub struct Arguments {
    /// The folder to write
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Starts every module's name, so that two builds fit in one chip
    #[arg(long, value_name = "NAME", default_value = hdl_gen::PREFIX)]
    prefix: Prefix,
    #[command(flatten)]
    hardware: Hardware,
}

impl Arguments {
    pub fn execute(&self) -> Result<()> {
        let files = pecring::bundle::files(&self.hardware.resolve()?, &self.prefix)?;
        match self.prefix.as_str() {
            hdl_gen::PREFIX => hdl_gen::write(&files, &self.out)?,
            prefix => hdl_gen::write_set(&format!("generate-{prefix}"), &files, &self.out)?,
        }
        print(&format!("Wrote {} files to {}; start with its README.md.", files.len(), self.out.display()));
        Ok(())
    }
}
