//! Holds the on-chip addresses that a job really writes to the buffers that the compiler counted.

use pecring_compiler::Program;
use pecring_spec::isa::Space;
use pecring_spec::trace::WriteTrace;

/// A bit for each byte of a word.
#[derive(Clone, Copy, Default)]
struct Word {
    counted: u64,
    written: u64,
}

pub(crate) struct Footprint {
    local: Vec<Vec<Word>>,
    shared: Vec<Word>,
    word_bytes: u32,
}

impl Footprint {
    pub fn new(program: &Program) -> Self {
        let config = &program.description.config;
        let word_bytes = config.word_bytes();
        let words = |bytes: u32| vec![Word::default(); (bytes / word_bytes) as usize];
        let (mut local, mut shared) =
            (vec![words(config.local_bytes()); config.cores as usize], words(config.shared_bytes()));
        for buffer in &program.buffers {
            let memory = match buffer.space {
                Space::Local => &mut local[buffer.core as usize],
                Space::Shared => &mut shared,
                _ => continue,
            };
            for address in buffer.bytes.clone() {
                memory[(address / word_bytes) as usize].counted |= 1 << (address % word_bytes);
            }
        }
        Self { local, shared, word_bytes }
    }

    pub fn record(&mut self, core: usize, write: &WriteTrace) -> Result<(), String> {
        let memory = if write.shared { &mut self.shared } else { &mut self.local[core] };
        let word = memory.get_mut(write.word as usize).ok_or("a write lies past the end of its memory")?;
        let stray = write.mask & !word.counted;
        if stray != 0 {
            let address = write.word * self.word_bytes + stray.trailing_zeros();
            let memory =
                if write.shared { "the shared memory".into() } else { format!("core {core}'s memory") };
            return Err(format!(
                "byte {address} of {memory} was written, but is in none of the program's buffers"
            ));
        }
        word.written |= write.mask;
        Ok(())
    }

    pub fn bytes(&self) -> u64 {
        self.local.iter().flatten().chain(&self.shared).map(|word| u64::from(word.written.count_ones())).sum()
    }
}
