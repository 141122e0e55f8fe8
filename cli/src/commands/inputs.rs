//! Where a run's samples and their labels come from.

use std::convert::Infallible;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, ensure};
use pecring::accuracy::Labels;
use pecring::images::{Scaling, holds_images};
use pecring_golden::{Stream, Trace};
use pecring_model::{Array, Error, Graph, Input, Model, Sample};

use super::output::Notes;

/// Most bytes of random input, so that a slip in `--samples` cannot exhaust memory.
const MAX_RANDOM_BYTES: usize = 1 << 28;

#[derive(clap::Args)]
pub struct Stimulus {
    /// Samples along axis 0, or a PNG or JPEG file, or a folder of them; repeat for each input, in the model's
    /// order [default: random]
    #[arg(long, value_name = "X.npy")]
    pub input: Vec<PathBuf>,
    /// Take the first N samples, or make N random ones
    #[arg(long, value_name = "N")]
    pub samples: Option<NonZeroUsize>,
    /// Each sample's class, as a number or a one-hot row; prints the top-1 accuracy of the first output
    #[arg(long, value_name = "L.npy", requires = "input")]
    pub labels: Option<PathBuf>,
    #[command(flatten)]
    scaling: Scaling,
}

/// Refuses a file of `has` samples for a run of `samples`. It may hold more only if the user `asked` for that number.
pub fn check_count(path: &Path, has: usize, samples: usize, asked: Option<NonZeroUsize>) -> Result<()> {
    let path = path.display();
    ensure!(has >= samples, "{path} has {has} samples, but {samples} are run; add --samples {has}");
    ensure!(
        has == samples || asked == NonZeroUsize::new(samples),
        "{path} has {has} samples, but --input has only {samples}; add --samples {samples} to check just those"
    );
    Ok(())
}

impl Stimulus {
    /// The graph's inputs for each sample.
    pub fn read(&self, model: &Model, seed: u64, notes: &mut Notes) -> Result<Vec<Sample>> {
        match self.read_files(model, notes, |_| {})? {
            Some(samples) => Ok(samples),
            None => Ok(model.random_inputs(seed, self.random_count(model, seed, notes)?)),
        }
    }

    /// The same, after an array for each input in the type and the order that the model declares.
    pub fn read_as_declared(
        &self,
        model: &Model,
        seed: u64,
        notes: &mut Notes,
    ) -> Result<(Vec<Array>, Vec<Sample>)> {
        let mut arrays = Vec::new();
        match self.read_files(model, notes, |array| arrays.push(array.clone()))? {
            Some(samples) => Ok((model.declared_inputs(&arrays, samples.len()), samples)),
            None => Ok(model.random_declared_inputs(seed, self.random_count(model, seed, notes)?)),
        }
    }

    /// None if the user gave no files. `watch` sees each file's array.
    fn read_files(
        &self,
        model: &Model,
        notes: &mut Notes,
        mut watch: impl FnMut(&Array),
    ) -> Result<Option<Vec<Sample>>> {
        let images = self.input.iter().filter(|path| holds_images(path)).count();
        ensure!(
            images > 0 || self.scaling.pixel_range.is_none(),
            "--pixel-range scales only images, and no --input is one; leave it out"
        );
        if self.input.is_empty() {
            return Ok(None);
        }
        let limit = self.samples.map_or(usize::MAX, usize::from);
        // Beside an array, images must be as many as its samples.
        let most_images = if images == self.input.len() { limit } else { usize::MAX };
        let mut read = |input: &Input, path: &Path| {
            if !holds_images(path) {
                return Array::read(path);
            }
            let read = self.scaling.read(input, path, most_images);
            let (array, note) = read.map_err(|reason| Error::Array { path: path.into(), reason })?;
            note.iter().for_each(|note| notes.add(note));
            Ok(array)
        };
        let inputs =
            model.read_inputs_with(&self.input, |input, path| read(input, path).inspect(&mut watch))?;
        let mut samples = notes.take_from(inputs);
        samples.truncate(limit);
        Ok(Some(samples))
    }

    fn random_count(&self, model: &Model, seed: u64, notes: &mut Notes) -> Result<usize> {
        let bytes: usize = model.graph.inputs.iter().map(|&input| model.graph[input].bytes()).sum();
        let (count, most) = (self.samples.map_or(1, usize::from), MAX_RANDOM_BYTES / bytes.max(4096));
        ensure!(
            count <= most,
            "--samples {count} is too many random samples of this model; use at most {most}"
        );
        notes.add(&format!("No --input was given, so the data is random (seed {seed})."));
        Ok(count)
    }

    /// The labels of so many `samples`, if the user gave any.
    pub fn labels(&self, model: &Model, samples: usize) -> Result<Option<Labels>> {
        let Some(path) = &self.labels else { return Ok(None) };
        let labels = Labels::new(&Array::read(path)?, model.results()[0]);
        let labels = labels.map_err(|reason| anyhow!("cannot use {}: {reason}", path.display()))?;
        check_count(path, labels.classes.len(), samples, self.samples)?;
        Ok(Some(labels))
    }
}

/// What `each` makes of the golden model's run of every sample. Those of a model with state run in order.
pub fn map_traces<T: Send>(graph: &Graph, samples: &[Sample], each: impl Fn(Trace) -> T + Sync) -> Vec<T> {
    if !graph.states.is_empty() {
        let mut stream = Stream::new(graph);
        return samples.iter().map(|inputs| each(stream.step(inputs))).collect();
    }
    let Ok(results) = pecring_tools::map_in_parallel(samples, |_, inputs| {
        Ok::<_, Infallible>(each(pecring_golden::run(graph, inputs)))
    });
    results
}
