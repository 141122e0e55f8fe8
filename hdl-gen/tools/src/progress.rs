//! Shows on a terminal that long work goes on.

use std::sync::LazyLock;
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};

static LINES: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// One line on standard error, which goes when the last clone is dropped.
#[derive(Clone, Debug)]
pub struct Progress(ProgressBar);

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).expect("a valid template")
}

impl Progress {
    pub fn new(activity: &str) -> Progress {
        let bar = LINES.add(ProgressBar::no_length()).with_style(style("{spinner} {prefix} {elapsed} {msg}"));
        let bar = bar.with_prefix(activity.to_owned()).with_finish(ProgressFinish::AndClear);
        bar.tick();
        bar.enable_steady_tick(Duration::from_millis(200));
        Progress(bar)
    }

    pub(crate) fn set_steps(&self, steps: u64) {
        self.0.set_length(steps);
        self.0.set_style(style("{spinner} {prefix} {pos}/{len} {bar:24} {elapsed} {msg}"));
    }

    pub(crate) fn step(&self) {
        self.0.inc(1);
    }

    /// Lets `print` write lines that stay above the progress.
    pub fn above(&self, print: impl FnOnce()) {
        LINES.suspend(print);
    }

    /// Says how far the current step has come.
    pub fn detail(&self, text: String) {
        self.0.set_message(text);
    }
}
