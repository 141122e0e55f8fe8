//! Lays out and encodes the image: the main code, then the stages' code, then the constants.

use std::collections::HashMap;
use std::ops::Range;

use pecring_spec::Config;
use pecring_spec::isa::{Begin, Body, FIRST_BLOCK_BYTES, Instruction, NO_WAIT, Opcode, Run, SetStage, Space};
use pecring_spec::record::Overflow;

use super::{Execution, Linked};
use crate::code::{Code, FusedRun, Shortener, Work};

/// An instruction. That of a step stays in the code, so that a large program is not held twice.
#[derive(Clone, Debug)]
enum Line {
    Control(Box<Instruction>),
    /// The step itself, or the `Layer` that stands before it.
    Step {
        step: u32,
        opcode: Opcode,
        overlap: u32,
        in_part: bool,
        ends_part: bool,
    },
}

impl Line {
    fn opcode(&self) -> Opcode {
        match self {
            Self::Control(instruction) => instruction.body.opcode(),
            Self::Step { opcode, .. } => *opcode,
        }
    }
}

/// The instructions, in the order of their addresses.
#[derive(Clone, Debug)]
pub struct Image {
    lines: Vec<Line>,
    /// Where the constants start.
    pub pool: usize,
}

fn control(overlap: u32, body: Body) -> Line {
    Line::Control(Box::new(Instruction { overlap, in_part: false, ends_part: false, body }))
}

fn length(lines: &[Line], config: &Config) -> u32 {
    let mut lengths = HashMap::new();
    let opcodes = lines.iter().map(Line::opcode);
    opcodes.map(|opcode| *lengths.entry(opcode).or_insert_with(|| opcode.bytes(config))).sum()
}

struct Layout<'a> {
    code: &'a Code,
    overlaps: Vec<u32>,
    main: Vec<Line>,
    parts: Vec<Line>,
}

impl Layout<'_> {
    /// Adds the steps, with a `Layer` before the first `Compute` and wherever the layer changes.
    fn steps(&mut self, steps: Range<usize>, in_part: bool) {
        let (lines, mut current) = (if in_part { &mut self.parts } else { &mut self.main }, None);
        let mut shortener = Shortener::new(&self.code.config);
        for step in steps.clone() {
            let line = |opcode, overlap, ends_part| Line::Step {
                step: step as u32,
                opcode,
                overlap,
                in_part,
                ends_part,
            };
            let opcode = match &self.code.steps[step].work {
                Work::Transfer(_) => Opcode::Transfer,
                Work::Compute(computation) => {
                    let new_layer = current.replace(&computation.layer) != Some(&computation.layer);
                    if new_layer {
                        lines.push(line(Opcode::Layer, NO_WAIT, false));
                    }
                    let is_short = shortener.shortens(&computation.compute, new_layer);
                    if is_short { Opcode::ShortCompute } else { Opcode::Compute }
                }
            };
            lines.push(line(opcode, self.overlaps[step], in_part && step + 1 == steps.end));
        }
    }

    /// Each stage's `code` is left as an offset among the stages' code.
    fn run(&mut self, run: &FusedRun) {
        let mut offset = length(&self.parts, &self.code.config);
        for (index, (stage, steps)) in run.stages.iter().enumerate() {
            let first = self.parts.len();
            self.steps(steps.clone(), true);
            let code_bytes = length(&self.parts[first..], &self.code.config);
            let stage = pecring_spec::isa::Stage { code: offset, code_bytes, ..*stage };
            self.main.push(control(NO_WAIT, Body::Stage(SetStage { index: index as u32, stage })));
            offset += code_bytes;
        }
        let (last, data_driven) = (run.stages.len() as u32 - 1, run.data_driven);
        self.main.push(control(NO_WAIT, Body::Run(Run { last, data_driven, ..Run::default() })));
    }
}

impl Image {
    pub fn new(linked: &Linked) -> Self {
        let (code, config) = (&linked.code, &linked.code.config);
        let mut overlaps = vec![NO_WAIT; code.steps.len()];
        linked.executions.iter().for_each(|execution| overlaps[execution.step] = execution.overlap);
        let read_ahead = code.memory.read_ahead(config);
        let begin = Begin { fingerprint: config.fingerprint(), more_bytes: 0, read_ahead };
        let mut layout =
            Layout { code, overlaps, main: vec![control(NO_WAIT, Body::Begin(begin))], parts: Vec::new() };
        let mut next = 0;
        for run in &code.runs {
            layout.steps(next..run.steps().start, false);
            layout.run(run);
            next = run.steps().end;
        }
        layout.steps(next..code.steps.len(), false);
        let Layout { mut main, parts, .. } = layout;
        main.push(control(0, Body::End));

        // The first block is fetched unseen, so a `Run` may not come before its end.
        let is_run = |line: &Line| line.opcode() == Opcode::Run;
        if let Some(run) = main.iter().position(is_run) {
            let missing = FIRST_BLOCK_BYTES.saturating_sub(length(&main[..=run], config));
            let count = missing / Body::Nop.opcode().bytes(config);
            main.splice(run..run, (0..count).map(|_| control(NO_WAIT, Body::Nop)));
        }
        let runs: Vec<u32> = main.split_inclusive(is_run).map(|lines| length(lines, config)).collect();
        let main_bytes: u32 = runs.iter().sum();
        let pool =
            (main_bytes + length(&parts, config)).max(FIRST_BLOCK_BYTES).next_multiple_of(config.bus_bytes);

        main.extend(parts);
        let (mut lines, mut done) = (main, 0);
        for line in &mut lines {
            let Line::Control(instruction) = line else { continue };
            match &mut instruction.body {
                Body::Begin(begin) => begin.more_bytes = runs[0].saturating_sub(FIRST_BLOCK_BYTES),
                Body::Stage(set) => set.stage.code += main_bytes,
                Body::Run(run) => {
                    done += 1;
                    (run.resume, run.resume_bytes) = (runs[..done].iter().sum(), runs[done]);
                }
                _ => {}
            }
        }
        Self { lines, pool: pool as usize }
    }

    /// Each instruction, and the step that it is, if it is one.
    pub(super) fn instructions(&self, code: &Code) -> impl Iterator<Item = (Instruction, Option<usize>)> {
        self.lines.iter().map(|line| match *line {
            Line::Control(ref instruction) => (**instruction, None),
            Line::Step { step, opcode, overlap, in_part, ends_part } => {
                let body = match (&code.steps[step as usize].work, opcode) {
                    (Work::Transfer(transfer), _) => self.relocated(Body::Transfer(*transfer)),
                    (Work::Compute(computation), Opcode::Layer) => Body::Layer(*computation.layer),
                    (Work::Compute(computation), Opcode::ShortCompute) => {
                        Body::ShortCompute(computation.compute)
                    }
                    (Work::Compute(computation), _) => Body::Compute(computation.compute),
                };
                (
                    Instruction { overlap, in_part, ends_part, body },
                    (opcode != Opcode::Layer).then_some(step as usize),
                )
            }
        })
    }

    /// An execution as its unit gets it.
    pub fn placed(&self, code: &Code, execution: &Execution) -> Body {
        self.relocated(execution.body(code))
    }

    /// Turns an offset into the pool into one into the image.
    fn relocated(&self, mut body: Body) -> Body {
        if let Body::Transfer(transfer) = &mut body
            && transfer.from == Space::Program
        {
            transfer.source += self.pool as u32;
        }
        body
    }

    pub fn encode(&self, code: &Code) -> Result<Vec<u8>, Overflow> {
        let mut bytes = Vec::with_capacity(self.pool + code.pool.bytes);
        for (instruction, _) in self.instructions(code) {
            bytes.extend(instruction.encode(&code.config)?);
        }
        bytes.resize(self.pool + code.pool.bytes, 0);
        code.pool.write(&mut bytes[self.pool..], &code.config)?;
        Ok(bytes)
    }
}
