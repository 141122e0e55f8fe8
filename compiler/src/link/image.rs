//! Lays out and encodes the image: the main code, then the stages' code, then the constants.

use std::collections::HashMap;

use pecring_spec::Config;
use pecring_spec::isa::{
    Begin, Body, FIRST_BLOCK_BYTES, Instruction, LAYER_SLOTS, Layer, NO_WAIT, Run, SetLayer, SetStage, Space,
    WINDOW,
};
use pecring_spec::record::Overflow;

use super::{Execution, Linked};
use crate::code::{Code, FusedRun, Work};

#[derive(Clone, Debug)]
pub struct Line {
    pub instruction: Instruction,
    /// The step that it is, if it is one.
    pub step: Option<usize>,
}

/// The instructions, in the order of their addresses.
#[derive(Clone, Debug)]
pub struct Image {
    pub lines: Vec<Line>,
    /// Where the constants start.
    pub pool: usize,
    /// The layer table entry of each step.
    slots: Vec<u32>,
}

fn control(overlap: u32, body: Body) -> Line {
    Line { instruction: Instruction { overlap, in_part: false, ends_part: false, body }, step: None }
}

/// The layer table, filled as the code needs it.
#[derive(Default)]
struct Slots {
    /// Each slot's layer, and the count of executions up to its last use.
    entries: Vec<(Layer, usize)>,
}

impl Slots {
    /// The slot of `layer`, which is in use until `until` executions are done. If it has to be set, the
    /// instruction goes to `lines`, after `now` executions.
    fn claim(&mut self, layer: Layer, now: usize, until: usize, lines: &mut Vec<Line>) -> u32 {
        let slot = self.entries.iter().position(|(held, _)| *held == layer).unwrap_or_else(|| {
            let (slot, overlap) = if self.entries.len() < LAYER_SLOTS as usize {
                self.entries.push((layer, 0));
                (self.entries.len() - 1, NO_WAIT)
            } else {
                let oldest = self.entries.iter().enumerate().min_by_key(|(_, (_, used))| *used);
                let (slot, (_, used)) = oldest.expect("the table is full");
                (slot, (now - used).min(WINDOW as usize) as u32)
            };
            lines.push(control(overlap, Body::Layer(SetLayer { slot: slot as u32, layer })));
            slot
        });
        self.entries[slot] = (layer, until);
        slot as u32
    }
}

fn length(lines: &[Line], config: &Config) -> u32 {
    let mut lengths = HashMap::new();
    let opcodes = lines.iter().map(|line| line.instruction.body.opcode());
    opcodes.map(|opcode| *lengths.entry(opcode).or_insert_with(|| opcode.bytes(config))).sum()
}

struct Layout<'a> {
    code: &'a Code,
    overlaps: Vec<u32>,
    slots: Slots,
    main: Vec<Line>,
    parts: Vec<Line>,
    /// Executions so far.
    now: usize,
}

impl Layout<'_> {
    fn line(&mut self, step: usize, until: usize) -> Line {
        let body = match &self.code.steps[step].work {
            Work::Transfer(transfer) => Body::Transfer(*transfer),
            Work::Compute(computation) => {
                let slot = self.slots.claim(computation.layer, self.now, until, &mut self.main);
                Body::Compute(pecring_spec::isa::Compute { slot, ..computation.compute })
            }
        };
        Line { step: Some(step), ..control(self.overlaps[step], body) }
    }

    fn steps(&mut self, steps: std::ops::Range<usize>) {
        for step in steps {
            let line = self.line(step, self.now + 1);
            self.main.push(line);
            self.now += 1;
        }
    }

    /// Each stage's `code` is left as an offset among the stages' code.
    fn run(&mut self, run: &FusedRun) {
        let until =
            self.now + run.order.iter().map(|&(stage, _)| run.stages[stage as usize].1.len()).sum::<usize>();
        let mut offset = length(&self.parts, &self.code.config);
        for (index, (stage, steps)) in run.stages.iter().enumerate() {
            let first = self.parts.len();
            for step in steps.clone() {
                let mut line = self.line(step, until);
                (line.instruction.in_part, line.instruction.ends_part) = (true, step + 1 == steps.end);
                self.parts.push(line);
            }
            let code_bytes = length(&self.parts[first..], &self.code.config);
            let stage = pecring_spec::isa::Stage { code: offset, code_bytes, ..*stage };
            self.main.push(control(NO_WAIT, Body::Stage(SetStage { index: index as u32, stage })));
            offset += code_bytes;
        }
        self.main
            .push(control(NO_WAIT, Body::Run(Run { last: run.stages.len() as u32 - 1, ..Run::default() })));
        self.now = until;
    }
}

impl Image {
    pub fn new(linked: &Linked) -> Self {
        let (code, config) = (&linked.code, &linked.code.config);
        let mut overlaps = vec![NO_WAIT; code.steps.len()];
        linked.executions.iter().for_each(|execution| overlaps[execution.step] = execution.overlap);
        let main =
            vec![control(NO_WAIT, Body::Begin(Begin { fingerprint: config.fingerprint(), more_bytes: 0 }))];
        let mut layout = Layout { code, overlaps, slots: Slots::default(), main, parts: Vec::new(), now: 0 };
        let mut next = 0;
        for run in &code.runs {
            layout.steps(next..run.steps().start);
            layout.run(run);
            next = run.steps().end;
        }
        layout.steps(next..code.steps.len());
        let Layout { mut main, parts, .. } = layout;
        main.push(control(0, Body::End));

        // The first block is fetched unseen, so a `Run` may not come before its end.
        let is_run = |line: &Line| matches!(line.instruction.body, Body::Run(_));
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
        let mut slots = vec![0; code.steps.len()];
        for line in &mut lines {
            match &mut line.instruction.body {
                Body::Compute(compute) => line.step.into_iter().for_each(|step| slots[step] = compute.slot),
                Body::Begin(begin) => begin.more_bytes = runs[0].saturating_sub(FIRST_BLOCK_BYTES),
                Body::Stage(set) => set.stage.code += main_bytes,
                Body::Run(run) => {
                    done += 1;
                    (run.resume, run.resume_bytes) = (runs[..done].iter().sum(), runs[done]);
                }
                Body::Transfer(transfer) if transfer.from == Space::Program => transfer.source += pool,
                _ => {}
            }
        }
        Self { lines, pool: pool as usize, slots }
    }

    /// An execution as its unit gets it.
    pub fn placed(&self, code: &Code, execution: &Execution) -> Body {
        let mut body = execution.body(code);
        match &mut body {
            Body::Compute(compute) => compute.slot = self.slots[execution.step],
            Body::Transfer(transfer) if transfer.from == Space::Program => {
                transfer.source += self.pool as u32
            }
            _ => {}
        }
        body
    }

    pub fn encode(&self, code: &Code) -> Result<Vec<u8>, Overflow> {
        let mut bytes = Vec::with_capacity(self.pool + code.pool.bytes);
        for line in &self.lines {
            bytes.extend(line.instruction.encode(&code.config)?);
        }
        bytes.resize(self.pool + code.pool.bytes, 0);
        code.pool.write(&mut bytes[self.pool..], &code.config)?;
        Ok(bytes)
    }
}
