//! Indentation, line wrapping and aligned columns.

use std::collections::BTreeSet;

const COLUMNS: usize = 100;
/// A wrapped line is aligned with the start of its group, unless that is further right than this.
const DEEPEST_ALIGNMENT: usize = 56;

const END_OF_CHECKS: &str = "`endif\n";

/// Marks in a line's text: the start and end of a group, and a space at which the group may wrap.
pub const OPEN: char = '\u{1}';
pub const CLOSE: char = '\u{2}';
pub const BREAK: char = '\u{3}';
/// A space between the arms of a choice. If its group does not fit one line, it wraps at all of these.
pub const ARM: char = '\u{5}';
/// Comes before the name of a width that follows from another name.
pub const DERIVED: char = '\u{6}';
/// Comes before the name of a size of the package.
pub const SIZE: char = '\u{4}';

/// The text on one line, without its marks.
pub fn flat(text: &str) -> String {
    text.replace([OPEN, CLOSE, SIZE, DERIVED], "").replace([BREAK, ARM], " ")
}

pub fn widest<'a>(texts: impl IntoIterator<Item = &'a String>) -> usize {
    texts.into_iter().map(|text| flat(text).len()).max().unwrap_or(0)
}

/// The text followed by enough spaces to fill `width` columns.
pub fn padded(text: &str, width: usize) -> String {
    format!("{text}{}", " ".repeat(width.saturating_sub(flat(text).len())))
}

/// The columns up to the next place at which this group or an outer one may wrap.
fn run_length(rest: &str) -> usize {
    let (mut depth, mut length) = (0usize, 0);
    for c in rest.chars() {
        match c {
            OPEN => depth += 1,
            CLOSE => depth = depth.saturating_sub(1),
            BREAK | ARM if depth == 0 => break,
            SIZE | DERIVED => {}
            _ => length += 1,
        }
    }
    length
}

/// The columns up to the end of the group that `rest` is in, and on to where the line may next wrap.
fn group_length(rest: &str) -> usize {
    let mut depth = 0;
    let end = rest.find(|c| {
        depth += i32::from(c == OPEN) - i32::from(c == CLOSE);
        depth < 0
    });
    let (group, after) = rest.split_at(end.unwrap_or(rest.len()));
    flat(group).len() + run_length(after)
}

#[derive(Default)]
pub struct Page {
    pub text: String,
    pub depth: usize,
    /// The package's sizes that the text names.
    pub sizes: BTreeSet<String>,
    pub derived: BTreeSet<String>,
    /// Whether the last line opened a block, so that no blank line should follow.
    just_opened: bool,
}

impl Page {
    pub fn line(&mut self, text: &str) {
        let mut line = "  ".repeat(self.depth);
        // Each open group's alignment, and whether it fits the rest of its line.
        let mut groups = vec![(line.len() + 4, true)];
        for (position, c) in text.char_indices() {
            let (alignment, fits) = groups[groups.len() - 1];
            let rest = &text[position + c.len_utf8()..];
            match c {
                OPEN => {
                    let column = if line.len() > DEEPEST_ALIGNMENT { alignment + 2 } else { line.len() };
                    groups.push((column, line.len() + group_length(rest) <= COLUMNS));
                }
                CLOSE => drop(groups.pop()),
                BREAK | ARM
                    if line.len() >= alignment
                        && ((c == ARM && !fits) || line.len() + run_length(rest) >= COLUMNS) =>
                {
                    self.push(&std::mem::replace(&mut line, " ".repeat(alignment)));
                }
                BREAK | ARM => line.push(' '),
                SIZE | DERIVED => {
                    let name = rest.chars().take_while(|c| c.is_alphanumeric() || *c == '_');
                    if c == SIZE { &mut self.sizes } else { &mut self.derived }.insert(name.collect());
                }
                c => line.push(c),
            }
        }
        self.push(&line);
    }

    fn fits(&self, text: &str) -> bool {
        2 * self.depth + flat(text).len() <= COLUMNS
    }

    /// Starts lines that synthesis leaves out. They join any that have just ended.
    pub fn begin_checks(&mut self) {
        match self.text.strip_suffix(END_OF_CHECKS) {
            Some(before) => self.text = format!("{before}\n"),
            None => {
                self.blank();
                self.push("`ifndef SYNTHESIS");
            }
        }
    }

    pub fn end_checks(&mut self) {
        self.text.push_str(END_OF_CHECKS);
    }

    /// A line at the left margin.
    pub fn push(&mut self, line: &str) {
        self.text.push_str(line.trim_end());
        self.text.push('\n');
        self.just_opened = false;
    }

    pub fn blank(&mut self) {
        if !self.just_opened && !self.text.is_empty() && !self.text.ends_with("\n\n") {
            self.text.push('\n');
        }
    }

    pub fn open(&mut self, text: &str) {
        self.line(text);
        self.depth += 1;
        self.just_opened = true;
    }

    pub fn close(&mut self, text: &str) {
        self.depth -= 1;
        self.line(text);
    }

    /// Closes one block and opens the next.
    pub fn reopen(&mut self, text: &str) {
        self.depth -= 1;
        self.open(text);
    }

    /// A comment, wrapped. No character of the text can end it.
    pub fn comment(&mut self, text: &str) {
        let room = COLUMNS - 2 * self.depth - 3;
        for paragraph in text.lines() {
            let paragraph = paragraph.replace([SIZE, DERIVED], "").replace(char::is_control, " ");
            let mut rest = paragraph.as_str();
            while let Some((end, _)) =
                rest.match_indices(' ').take_while(|(at, _)| rest.len() > room && *at <= room).last()
            {
                self.line(&format!("// {}", &rest[..end]));
                rest = &rest[end + 1..];
            }
            self.line(&format!("// {rest}"));
        }
    }

    /// Lines with their comments beside them, or above where there is no room.
    pub fn commented(&mut self, rows: &[(String, &str)]) {
        // The column is the one that leaves room for the most comments.
        let room = |width: usize| {
            let is_beside = |(code, comment): &&(String, &str)| {
                flat(code).len() <= width && self.fits(&format!("{:width$}  // {comment}", ""))
            };
            rows.iter().filter(is_beside).count()
        };
        let width =
            rows.iter().map(|row| flat(&row.0).len()).max_by_key(|&width| (room(width), width)).unwrap_or(0);
        for (code, comment) in rows {
            let beside = format!("{}  // {comment}", padded(code, width));
            if comment.is_empty() || comment.contains(char::is_control) || !self.fits(&beside) {
                self.comment(comment);
                self.line(code);
            } else {
                self.line(&beside);
            }
        }
    }
}
