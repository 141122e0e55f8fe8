//! Counts a file's entries before it is decoded, since two bytes of protobuf can decode to hundreds.

use prost::decode_length_delimiter as varint;

/// The messages of [`super::proto`] that hold other messages or lists.
#[derive(Clone, Copy)]
enum Message {
    Model,
    Graph,
    Node,
    Attribute,
    Tensor,
    /// A `ValueInfo`, or so many levels into its type.
    Port(u8),
}

/// The number of entries, or `usize::MAX` if it is above `most`. What is malformed is left for the decoder to report.
pub fn entries(model: &[u8], most: usize) -> usize {
    let mut count = 0;
    walk(model, Message::Model, &mut count, most);
    if count > most { usize::MAX } else { count }
}

fn walk(mut bytes: &[u8], message: Message, count: &mut usize, most: usize) -> Option<()> {
    use Message::*;
    while !bytes.is_empty() && *count <= most {
        *count += 1;
        let key = varint(&mut bytes).ok()?;
        let length = match key & 7 {
            0 => varint(&mut bytes).map(|_| 0).ok()?,
            1 => 8,
            2 => varint(&mut bytes).ok()?,
            5 => 4,
            _ => 0,
        };
        let body;
        (body, bytes) = bytes.split_at_checked(length)?;
        let inner = match (message, key >> 3) {
            (Model, 7) => Graph,
            (Graph, 1) => Node,
            (Node, 5) => Attribute,
            (Graph | Attribute, 5) => Tensor,
            (Graph, 11..=13) => Port(0),
            (Port(level @ (0 | 2)), 2) | (Port(level @ 1), 1) => Port(level + 1),
            // Packed 64-bit integers.
            (Attribute, 8) | (Tensor, 1 | 7) => {
                *count += length;
                continue;
            }
            _ => continue,
        };
        walk(body, inner, count, most);
    }
    Some(())
}
