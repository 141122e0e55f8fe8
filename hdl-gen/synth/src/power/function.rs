//! Liberty's Boolean expressions, as truth tables.

use std::iter::Peekable;
use std::str::Chars;

/// The most variables whose truth table fits a word.
pub(super) const MOST_INPUTS: usize = 6;

/// The truth table of each variable alone.
const VARIABLES: [u64; MOST_INPUTS] = [
    0xaaaa_aaaa_aaaa_aaaa,
    0xcccc_cccc_cccc_cccc,
    0xf0f0_f0f0_f0f0_f0f0,
    0xff00_ff00_ff00_ff00,
    0xffff_0000_ffff_0000,
    0xffff_ffff_0000_0000,
];

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Function {
    pub variables: Vec<String>,
    /// Bit i is the value when the variables, the first lowest, spell i.
    pub truth: u64,
}

impl Function {
    pub fn parse(text: &str) -> Option<Self> {
        let mut parser = Parser { rest: text.chars().peekable(), variables: Vec::new() };
        let truth = parser.or()?;
        parser.peek().is_none().then_some(Self { variables: parser.variables, truth })
    }

    /// Its one variable, if it is no more than that.
    pub fn as_variable(&self) -> Option<&str> {
        (self.variables.len() == 1 && self.truth == VARIABLES[0]).then(|| self.variables[0].as_str())
    }
}

/// Inversion binds tightest, then exclusive or, then and, then or. A space is an and.
struct Parser<'a> {
    rest: Peekable<Chars<'a>>,
    variables: Vec<String>,
}

fn is_in_name(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

impl Parser<'_> {
    fn peek(&mut self) -> Option<char> {
        while self.rest.next_if(char::is_ascii_whitespace).is_some() {}
        self.rest.peek().copied()
    }

    fn takes(&mut self, symbols: &str) -> bool {
        self.peek();
        self.rest.next_if(|&next| symbols.contains(next)).is_some()
    }

    fn or(&mut self) -> Option<u64> {
        let mut truth = self.and()?;
        while self.takes("|+") {
            truth |= self.and()?;
        }
        Some(truth)
    }

    fn and(&mut self) -> Option<u64> {
        let mut truth = self.xor()?;
        while self.takes("&*") || self.peek().is_some_and(|next| is_in_name(next) || "(!".contains(next)) {
            truth &= self.xor()?;
        }
        Some(truth)
    }

    fn xor(&mut self) -> Option<u64> {
        let mut truth = self.factor()?;
        while self.takes("^") {
            truth ^= self.factor()?;
        }
        Some(truth)
    }

    fn factor(&mut self) -> Option<u64> {
        let mut truth = if self.takes("!") {
            !self.factor()?
        } else if self.takes("(") {
            self.or().filter(|_| self.takes(")"))?
        } else {
            self.name()?
        };
        while self.takes("'") {
            truth = !truth;
        }
        Some(truth)
    }

    fn name(&mut self) -> Option<u64> {
        let name: String = std::iter::from_fn(|| self.rest.next_if(|&next| is_in_name(next))).collect();
        match name.as_str() {
            "" => None,
            "0" => Some(0),
            "1" => Some(u64::MAX),
            _ => {
                if !self.variables.contains(&name) {
                    self.variables.push(name.clone());
                }
                VARIABLES.get(self.variables.iter().position(|known| *known == name)?).copied()
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn operators_bind_as_liberty_says() {
        let [a, b, c, ..] = VARIABLES;
        let truth = |text| Function::parse(text).map(|function| function.truth);
        assert_eq!(truth("A | B & C"), Some(a | b & c));
        assert_eq!(truth("A B ^ C"), Some(a & (b ^ c)));
        assert_eq!(truth("(A+B)' * !C"), Some(!(a | b) & !c));
        assert_eq!(truth("A&1 | 0"), Some(a));
        for wrong in ["", "A &", "(A", "A)", "A B C D E F G"] {
            assert_eq!(truth(wrong), None, "{wrong}");
        }
    }
}
