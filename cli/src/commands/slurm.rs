//! Runs a command as an array of tasks on a Slurm cluster.
//!
//! Each task is the same command again, with two hidden options, and leaves its result in a file. The files
//! decide what is done, since not every cluster keeps accounts of finished jobs.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use pecring_campaign::Shard;
use pecring_tools::{AtExit, Progress, Scratch, Tool, at};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Verdict;
use super::output::{self, plain, print};

/// All that varies comes as arguments, so nothing needs quoting.
const SCRIPT: &str = r#"#!/bin/sh
program=$1 command=$2 folder=$3 count=$4
shift 4
exec "$program" "$command" --slurm-folder "$folder" --slurm-task "$SLURM_ARRAY_TASK_ID/$count" "$@"
"#;
const ATTEMPTS: u32 = 3;
/// The queue is read often at first, and then less and less, to spare the controller.
const POLL: (Duration, Duration) = (Duration::from_secs(1), Duration::from_secs(30));
/// A controller that restarts does not answer for a while.
const OUTAGE: Duration = Duration::from_secs(600);
const SHOWN_LOG_LINES: usize = 10;

#[derive(clap::Args)]
#[command(next_help_heading = "Cluster")]
pub struct Slurm {
    /// Share the work between this many tasks of a Slurm array, and merge their results
    #[arg(long, value_name = "TASKS", value_parser = clap::value_parser!(u32).range(1..=10_000))]
    slurm: Option<u32>,
    /// An option for sbatch, such as --sbatch=--cpus-per-task=4; may be repeated
    #[arg(long, value_name = "OPTION", requires = "slurm", allow_hyphen_values = true)]
    sbatch: Vec<OsString>,
    #[arg(long, hide = true, requires = "slurm_task")]
    slurm_folder: Option<PathBuf>,
    #[arg(long, hide = true, requires = "slurm_folder")]
    slurm_task: Option<Shard>,
}

fn result_file(folder: &Path, task: u32) -> PathBuf {
    folder.join(format!("{task}.json"))
}

impl Slurm {
    /// How many tasks were asked for.
    pub fn tasks(&self) -> Option<u32> {
        self.slurm
    }

    /// If this process is a task, does its share of the work and leaves the result, or the error, for the submitter.
    pub fn serve<T: Serialize>(&self, work: impl FnOnce(Shard) -> Result<T>) -> Option<Result<Verdict>> {
        let (folder, task) = self.slurm_folder.as_ref().zip(self.slurm_task)?;
        let result = work(task).map_err(|error| format!("{error:#}"));
        let leave = || output::write(&result_file(folder, task.index), &serde_json::to_vec(&result)?);
        Some(leave().map(|()| Verdict::Passed))
    }

    /// Submits `count` tasks, waits for them, and gives their results in order.
    pub fn gather<T: DeserializeOwned>(&self, count: u32) -> Result<Vec<T>> {
        let array = Array::new(count, &self.sbatch)?;
        let mut results: Vec<Option<T>> = (0..count).map(|_| None).collect();
        let mut attempts = vec![0; count as usize];
        let (progress, started) = (Progress::new("Waiting for Slurm"), Instant::now());
        let (mut queued, mut shown) = (Vec::new(), 0);
        loop {
            // The queue was read before the files, so a task that is in neither has been lost.
            let mut absent = BTreeSet::new();
            for (task, result) in (1..).zip(&mut results).filter(|(_, result)| result.is_none()) {
                *result = array.result(task)?;
                if result.is_none() && !queued.iter().any(|&(other, _)| other == task) {
                    absent.insert(task);
                }
            }
            for &task in &absent {
                let tried = &mut attempts[task as usize - 1];
                ensure!(*tried < ATTEMPTS, array.give_up(task));
                if *tried > 0 {
                    progress.above(|| print(&format!("Task {task} ended without a result.")));
                }
                *tried += 1;
            }
            if !absent.is_empty() {
                let submitted = array.submit(&absent)?;
                progress.above(|| print(&submitted));
            }
            let done = results.iter().flatten().count();
            if std::mem::replace(&mut shown, done) < done {
                progress.above(|| print(&format!("{done} of {count} tasks are done.")));
            }
            if done == results.len() {
                return Ok(results.into_iter().flatten().collect());
            }
            let running = queued.iter().filter(|(_, is_running)| *is_running).count();
            progress.detail(format!("{running} running, {done} of {count} done"));
            std::thread::sleep((started.elapsed() / 20).clamp(POLL.0, POLL.1));
            queued = array.queued()?;
        }
    }
}

/// The jobs of one command. They have one name, by which they are cancelled when this process ends.
struct Array<'a> {
    count: u32,
    options: &'a [OsString],
    name: String,
    sbatch: Tool,
    squeue: Tool,
    _cancel: AtExit,
    _folder: Scratch,
}

/// Variables such as `SQUEUE_PARTITION` would hide jobs, which would then count as lost or be left running.
fn unfiltered(command: &mut Command) -> &mut Command {
    for (name, _) in std::env::vars_os() {
        if [&b"SQUEUE_"[..], b"SCANCEL_"].iter().any(|start| name.as_encoded_bytes().starts_with(start)) {
            command.env_remove(name);
        }
    }
    command
}

impl Array<'_> {
    fn new(count: u32, options: &[OsString]) -> Result<Array<'_>> {
        let find = |program| Tool::find(program, "Use --slurm on a machine from which Slurm takes jobs.");
        let (sbatch, squeue, scancel) = (find("sbatch")?, find("squeue")?, find("scancel")?);
        let folder = Scratch::inside(Path::new("."))
            .context("--slurm needs a current folder that is writable and that the nodes share")?;
        let name = folder.path().file_name().unwrap_or_default().to_string_lossy().into_owned();
        let script = folder.path().join("task.sh");
        fs::write(&script, SCRIPT).map_err(at(&script))?;
        let cancel = scancel.run_at_exit(|command| unfiltered(command).args(["--name", &name]))?;
        Ok(Array { count, options, name, sbatch, squeue, _cancel: cancel, _folder: folder })
    }

    /// The folder has the jobs' name, and lies in the one in which they start.
    fn folder(&self) -> &Path {
        Path::new(&self.name)
    }

    /// Gives a line that says what was submitted.
    fn submit(&self, tasks: &BTreeSet<u32>) -> Result<String> {
        let list = match tasks.len() {
            all if all == self.count as usize && all > 1 => format!("1-{all}"),
            _ => tasks.iter().map(u32::to_string).collect::<Vec<_>>().join(","),
        };
        let (program, mut words) = (std::env::current_exe()?, std::env::args_os().skip(1));
        let job = self.sbatch.run(|command| {
            command.args(self.options).args([
                "--parsable",
                "--open-mode=append",
                "--chdir=.",
                "--array",
                &list,
            ]);
            command.args(["--job-name", &self.name, "--output"]).arg(self.folder().join("%a.log"));
            command.arg(self.folder().join("task.sh")).arg(program).args(words.next());
            command.arg(self.folder()).arg(self.count.to_string()).args(words)
        })?;
        let noun = if tasks.len() == 1 { "task" } else { "tasks" };
        Ok(format!("Submitted {noun} {list} as job {}.", job.trim()))
    }

    /// Each task that waits or runs, and whether it runs.
    fn queued(&self) -> Result<Vec<(u32, bool)>> {
        let started = Instant::now();
        let arguments = ["--all", "--array", "--noheader", "--format=%K %t", "--name", &self.name];
        let listing = loop {
            match self.squeue.run(|command| unfiltered(command).args(arguments)) {
                Err(_) if started.elapsed() < OUTAGE => std::thread::sleep(POLL.1),
                listing => break listing?,
            }
        };
        let task = |line: &str| {
            let (task, state) = line.trim().split_once(' ')?;
            Some((task.parse().ok()?, state == "R"))
        };
        Ok(listing.lines().filter_map(task).collect())
    }

    fn result<T: DeserializeOwned>(&self, task: u32) -> Result<Option<T>> {
        let path = result_file(self.folder(), task);
        if !path.exists() {
            return Ok(None);
        }
        let result: Result<T, String> = serde_json::from_slice(&fs::read(&path).map_err(at(&path))?)?;
        result.map(Some).map_err(|error| anyhow!("in task {task}: {error}"))
    }

    fn give_up(&self, task: u32) -> String {
        let lost = format!("task {task} ended {ATTEMPTS} times without a result");
        let Ok(log) = fs::read(self.folder().join(format!("{task}.log"))) else {
            return format!("{lost} or a log; run pecring in a folder that the nodes share");
        };
        let lines: Vec<_> = String::from_utf8_lossy(&log).lines().map(plain).collect();
        let last = lines.iter().skip(lines.len().saturating_sub(SHOWN_LOG_LINES));
        let remedy = "It may need more time or memory, as with --sbatch=--time=120 or --sbatch=--mem=8G.";
        last.fold(format!("{lost}. {remedy}"), |message, line| format!("{message}\n  {line}"))
    }
}
