//! Whole instructions, and their bytes.

use super::*;

/// An instruction less its header.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Body {
    Begin(Begin),
    Nop,
    Layer(Layer),
    Compute(Compute),
    Transfer(Transfer),
    Stage(SetStage),
    Run(Run),
    End,
    /// Decoded by itself, it has zeros for the words that it leaves out.
    ShortCompute(Compute),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instruction {
    /// See [`Header`] for these three.
    pub overlap: u32,
    pub in_part: bool,
    pub ends_part: bool,
    pub body: Body,
}

impl Body {
    pub fn opcode(&self) -> Opcode {
        match self {
            Self::Begin(_) => Opcode::Begin,
            Self::Nop => Opcode::Nop,
            Self::Layer(_) => Opcode::Layer,
            Self::Compute(_) => Opcode::Compute,
            Self::Transfer(_) => Opcode::Transfer,
            Self::Stage(_) => Opcode::Stage,
            Self::Run(_) => Opcode::Run,
            Self::End => Opcode::End,
            Self::ShortCompute(_) => Opcode::ShortCompute,
        }
    }
}

/// Bytes of the header. The body starts at the next one.
pub const HEADER_BYTES: u32 = 2;

impl Opcode {
    /// The layout of the body, if there is one.
    pub fn body(self, config: &Config) -> Option<Layout> {
        match self {
            Self::Begin => Some(Begin::layout(config)),
            Self::Layer => Some(Layer::layout(config)),
            Self::Compute | Self::ShortCompute => Some(Compute::layout(config)),
            Self::Transfer => Some(Transfer::layout(config)),
            Self::Stage => Some(SetStage::layout(config)),
            Self::Run => Some(Run::layout(config)),
            Self::Illegal | Self::Nop | Self::End => None,
        }
    }

    /// The length of an instruction with this opcode.
    pub fn bytes(self, config: &Config) -> u32 {
        let mut fields = self.body(config).map_or(Vec::new(), |layout| layout.fields);
        let mut least = 0;
        if self == Self::ShortCompute {
            fields.truncate(fields.iter().take_while(|field| field.name != FIRST_SHARED_FIELD).count());
            // Then a transfer in between leaves the other words alone.
            least = Self::Transfer.bytes(config).min(Self::Compute.bytes(config));
        }
        padded(HEADER_BYTES + fields.iter().map(|field| field.bits).sum::<u32>().div_ceil(8), config)
            .max(least)
    }
}

fn padded(bytes: u32, config: &Config) -> u32 {
    bytes.next_multiple_of(config.granule(Space::Code))
}

impl Instruction {
    /// The one at the start of `bytes`, unless its opcode is illegal.
    pub fn decode(bytes: &[u8], config: &Config) -> Option<Self> {
        let Header { opcode, overlap, in_part, ends_part } = Header::decode(bytes, 0, config);
        let start = 8 * HEADER_BYTES as usize;
        let body = match opcode {
            Opcode::Illegal => return None,
            Opcode::Begin => Body::Begin(Record::decode(bytes, start, config)),
            Opcode::Nop => Body::Nop,
            Opcode::Layer => Body::Layer(Record::decode(bytes, start, config)),
            Opcode::Compute => Body::Compute(Record::decode(bytes, start, config)),
            Opcode::ShortCompute => {
                let mut whole = bytes[..opcode.bytes(config) as usize].to_vec();
                whole.resize(Opcode::Compute.bytes(config) as usize, 0);
                Body::ShortCompute(Record::decode(&whole, start, config))
            }
            Opcode::Transfer => Body::Transfer(Record::decode(bytes, start, config)),
            Opcode::Stage => Body::Stage(Record::decode(bytes, start, config)),
            Opcode::Run => Body::Run(Record::decode(bytes, start, config)),
            Opcode::End => Body::End,
        };
        Some(Self { overlap, in_part, ends_part, body })
    }

    pub fn encode(&self, config: &Config) -> Result<Vec<u8>, Overflow> {
        let Self { overlap, in_part, ends_part, body } = *self;
        let mut bytes = Header { opcode: body.opcode(), overlap, in_part, ends_part }.encode(config)?;
        bytes.extend(match body {
            Body::Begin(body) => body.encode(config)?,
            Body::Layer(body) => body.encode(config)?,
            Body::Compute(body) | Body::ShortCompute(body) => body.encode(config)?,
            Body::Transfer(body) => body.encode(config)?,
            Body::Stage(body) => body.encode(config)?,
            Body::Run(body) => body.encode(config)?,
            Body::Nop | Body::End => Vec::new(),
        });
        let is_short = body.opcode() == Opcode::ShortCompute;
        let length = if is_short { body.opcode().bytes(config) } else { padded(bytes.len() as u32, config) };
        bytes.resize(length as usize, 0);
        Ok(bytes)
    }
}

/// Everything about the encodings that a program depends on, without the prose.
pub(crate) fn signature(config: &Config) -> String {
    fn describe(layout: &Layout) -> String {
        let fields = layout.fields.iter().map(|field| {
            let inner = match &field.kind {
                Kind::Record(layout) => describe(layout),
                Kind::Choice(choices) => choices.variants.iter().map(|(name, _)| *name).collect(),
                Kind::Signed | Kind::Unsigned => String::new(),
            };
            format!("{}:{}({inner})", field.name, field.bits)
        });
        fields.collect()
    }
    let bodies = <Opcode as crate::record::Choice>::ALL.iter().filter_map(|opcode| opcode.body(config));
    let layouts =
        bodies.chain([Header::layout(config), Channel::layout(config), NarrowChannel::layout(config)]);
    layouts.fold(REVISION.to_string(), |text, layout| text + &describe(&layout))
}
