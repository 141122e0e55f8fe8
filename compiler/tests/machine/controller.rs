//! Decodes the image, and chooses the parts of fused groups.

use pecring_spec::isa::*;
use pecring_spec::record::Record;

use super::Machine;

/// A stage, the rows that it has made, and the offsets of its source, side and destination.
#[derive(Clone, Copy, Default)]
struct Progress {
    stage: Stage,
    made: u32,
    y: i32,
    offsets: [u32; 3],
}

impl Progress {
    fn moved(&self, mut body: Body) -> Body {
        let ([source, side, dest], stage) = (self.offsets, self.stage);
        let rows = stage.part_rows.min(stage.rows - self.made);
        let wrapped = |address: u32, end: u32, wrap: u32| address - u32::from(address >= end) * wrap;
        match &mut body {
            Body::Compute(compute) => {
                compute.y += self.y;
                compute.source = wrapped(
                    compute.source + u32::from(compute.follow_source) * source,
                    compute.source_end,
                    compute.source_wrap,
                );
                compute.side_address += u32::from(compute.follow_side) * side;
                compute.dest += u32::from(compute.follow_dest) * dest;
                compute.rows = if compute.follow_rows { rows } else { compute.rows };
            }
            Body::Transfer(transfer) => {
                let offset = [0, source, side][transfer.follow_source as usize];
                transfer.source =
                    wrapped(transfer.source + offset, transfer.source_end, transfer.source_wrap);
                transfer.dest += u32::from(transfer.follow_dest) * dest;
                transfer.rows = if transfer.follow_rows { rows } else { transfer.rows };
            }
            _ => panic!("{body:?} is in a part"),
        }
        body
    }

    fn advance(&mut self) {
        let stage = self.stage;
        (self.made, self.y) = (stage.rows.min(self.made + stage.part_rows), self.y + stage.y_step as i32);
        for (offset, cursor) in self.offsets.iter_mut().zip([stage.source, stage.side, stage.dest]) {
            *offset += cursor.step;
            *offset -= u32::from(*offset >= cursor.wrap) * cursor.wrap;
        }
    }

    fn needs(&self) -> impl Iterator<Item = Need> + use<> {
        let (needs, y) = ([self.stage.first, self.stage.second], self.y);
        needs.into_iter().filter(|need| need.present).map(move |need| Need { rows: need.rows + y, ..need })
    }
}

impl Machine<'_> {
    /// Decodes the instruction at `offset`, and moves past it.
    fn fetch(&mut self, offset: &mut u32) -> Instruction {
        let code = &self.program.image[*offset as usize..];
        let opcode = Header::decode(code, 0, self.config).opcode;
        let length = opcode.bytes(self.config) as usize;
        self.collected.splice(..length.min(self.collected.len()), code[..length].iter().copied());
        *offset += length as u32;
        let mut instruction = Instruction::decode(&self.collected, self.config).expect("the code goes on");
        if opcode == Opcode::ShortCompute {
            instruction.body =
                Body::Compute(Record::decode(&self.collected, 8 * HEADER_BYTES as usize, self.config));
        }
        instruction
    }

    fn run_stages(&mut self, stages: &mut [Progress], data_driven: bool) {
        assert!(self.config.has_sequencer());
        while let Some(mut index) = stages.iter().rposition(|progress| progress.made < progress.stage.rows) {
            let producer = |need: &Need| stages[need.producer as usize];
            let is_short =
                |need: &Need| (producer(need).made as i32) < need.rows.min(producer(need).stage.rows as i32);
            while let Some(need) = stages[index].needs().find(is_short) {
                index = need.producer as usize;
            }
            let progress = stages[index];
            assert!(
                progress.needs().all(|need| producer(&need).made as i32 <= need.rows + need.slack as i32),
                "a row is lost"
            );
            let (mut offset, end) = (progress.stage.code, progress.stage.code + progress.stage.code_bytes);
            while offset < end {
                let header @ Instruction { body, .. } = self.fetch(&mut offset);
                assert_eq!((header.in_part, header.ends_part), (true, offset == end));
                match body {
                    Body::Layer(layer) => self.layer = Some(layer),
                    Body::Compute(compute) => {
                        let source_shared = self.config.has_shared() && !data_driven;
                        self.execute(
                            progress.moved(Body::Compute(Compute { source_shared, ..compute })),
                            header.overlap,
                        )
                    }
                    Body::Transfer(Transfer { carrier: Carrier::Controller, to: Space::Local, .. })
                        if !data_driven =>
                    {
                        panic!("a command-driven controller sends no data")
                    }
                    _ => self.execute(progress.moved(body), header.overlap),
                }
            }
            stages[index].advance();
        }
    }

    pub(super) fn run_code(&mut self) {
        let mut stages = [Progress::default(); STAGES as usize];
        let (mut offset, mut fetched) = (0, FIRST_BLOCK_BYTES);
        loop {
            let header @ Instruction { body, .. } = self.fetch(&mut offset);
            assert!(offset <= fetched && !header.in_part, "{body:?} is not fetched");
            match body {
                Body::Begin(begin) => fetched += begin.more_bytes,
                Body::Nop => {}
                Body::Layer(layer) => self.layer = Some(layer),
                Body::Stage(SetStage { index, stage }) => {
                    stages[index as usize] = Progress { stage, ..Progress::default() }
                }
                Body::Run(run) => {
                    assert_eq!(offset, fetched, "code is fetched past a Run");
                    self.run_stages(&mut stages[..=run.last as usize], run.data_driven);
                    (offset, fetched) = (run.resume, run.resume + run.resume_bytes);
                }
                Body::End => return assert_eq!(header.overlap, 0),
                Body::Compute(_) | Body::ShortCompute(_) | Body::Transfer(_) => {
                    self.execute(body, header.overlap)
                }
            }
        }
    }
}
