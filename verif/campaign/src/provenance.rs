//! What a report was made from, so that only the shards of one campaign merge.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use pecring_model::Graph;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::{Campaign, MergeError};

const FORMAT_VERSION: u32 = 2;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ModelHash {
    pub file_sha256: String,
    /// Of the graph as imported, which holds weights that the model keeps in other files.
    pub graph_sha256: String,
}

fn sha256(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<String> {
    let mut hash = BufWriter::new(Sha256::new());
    write(&mut hash)?;
    Ok(format!("{:x}", hash.into_inner()?.finalize()))
}

impl ModelHash {
    pub fn new(file: &Path, graph: &Graph) -> io::Result<ModelHash> {
        Ok(ModelHash {
            file_sha256: sha256(|hash| io::copy(&mut std::fs::File::open(file)?, hash).map(drop))?,
            graph_sha256: sha256(|hash| write!(hash, "{graph:?}"))?,
        })
    }
}

/// A report of format 1 has none of these keys.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Provenance {
    pub format_version: u32,
    pub tool_version: Option<String>,
    /// Of the SystemVerilog that was tested.
    pub rtl_sha256: Option<String>,
    /// In the order of the report's models.
    pub model_hashes: Option<Vec<ModelHash>>,
}

impl Default for Provenance {
    fn default() -> Self {
        Provenance { format_version: 1, tool_version: None, rtl_sha256: None, model_hashes: None }
    }
}

impl Provenance {
    pub(crate) fn of(campaign: &Campaign) -> Provenance {
        let files = campaign.design().files();
        Provenance {
            format_version: FORMAT_VERSION,
            tool_version: Some(env!("CARGO_PKG_VERSION").into()),
            rtl_sha256: Some(sha256(|hash| write!(hash, "{files:?}")).expect("a hash takes every write")),
            model_hashes: Some(campaign.models.iter().map(|model| model.hash.clone()).collect()),
        }
    }

    /// Refuses a report that another version of pecring wrote.
    pub(crate) fn check_version(&self, other: &Provenance) -> Result<(), MergeError> {
        if other.format_version > FORMAT_VERSION {
            return Err(MergeError::NewerFormat(other.format_version));
        }
        let version = |provenance: &Provenance| match &provenance.tool_version {
            Some(version) => format!("{version:?} in format {}", provenance.format_version),
            None => "the one that wrote format 1".into(),
        };
        let (own, other) = (version(self), version(other));
        if own == other { Ok(()) } else { Err(MergeError::Versions(own, other)) }
    }

    /// Refuses a report of the same command on other files.
    pub(crate) fn check_contents(&self, other: &Provenance) -> Result<(), MergeError> {
        if self.model_hashes != other.model_hashes {
            return Err(MergeError::Changed("a model"));
        }
        if self.rtl_sha256 == other.rtl_sha256 { Ok(()) } else { Err(MergeError::Changed("the RTL")) }
    }
}
