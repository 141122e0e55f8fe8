//! `pecring generate`.

use std::path::PathBuf;

use anyhow::Result;
use pecring_spec::Hardware;

use crate::output::print;

#[derive(clap::Args)]
pub struct Arguments {
    /// The folder to write
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    #[command(flatten)]
    hardware: Hardware,
}

impl Arguments {
    pub fn execute(&self) -> Result<()> {
        let files = hdl_gen::rtl_files(&self.hardware.resolve()?, hdl_gen::PREFIX);
        hdl_gen::write(&files, &self.out)?;
        print(&format!("Wrote {} files to {}.", files.len(), self.out.display()));
        Ok(())
    }
}
