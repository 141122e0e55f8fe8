//! One cycle of an AXI4 bus. A channel is `None` while its VALID is low.

/// Room for the widest bus. A narrower one uses the first bytes.
pub type Word = [u8; 128];

pub(super) const INCR: u8 = 1;

/// The payload of AR or AW.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Burst {
    pub address: u32,
    /// AxLEN + 1.
    pub beats: u32,
    /// 2 to the power of AxSIZE.
    pub beat_bytes: u32,
    pub kind: u8,
}

impl Burst {
    /// The addresses that one beat carries. Only the first beat can be short.
    pub fn span(&self, beat: u32) -> std::ops::Range<u64> {
        let (address, size) = (u64::from(self.address), u64::from(self.beat_bytes));
        let start = address - address % size + u64::from(beat) * size;
        start.max(address)..start + size
    }

    pub fn end(&self) -> u64 {
        self.span(self.beats - 1).end
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WriteBeat {
    pub data: Word,
    pub strobes: u128,
    pub last: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ReadBeat {
    pub data: Word,
    pub response: Response,
    pub last: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Response {
    Okay = 0,
    SubordinateError = 2,
    DecodeError = 3,
}

/// What the design drives.
#[derive(Clone, Copy, Debug, Default)]
pub struct Manager {
    pub ar: Option<Burst>,
    pub aw: Option<Burst>,
    pub w: Option<WriteBeat>,
    pub r_ready: bool,
    pub b_ready: bool,
}

/// What the memory drives.
#[derive(Clone, Copy, Debug, Default)]
pub struct Subordinate {
    pub ar_ready: bool,
    pub aw_ready: bool,
    pub w_ready: bool,
    pub r: Option<ReadBeat>,
    pub b: Option<Response>,
}
