//! Checks a JSON text and lists its parts. It does not recurse, so any depth is fine.

use super::packed::PackedList;
use crate::native::cesu;

/// The error is a message, in CESU-8.
type Scanned<T> = Result<T, Vec<u8>>;

pub fn scan(text: &[u8]) -> Scanned<(Vec<u8>, Vec<u8>)> {
    let mut scanner = Scanner {
        text,
        at: 0,
        open: Vec::new(),
        leaves: PackedList::new(),
        leaves_used: 0,
        steps: PackedList::new(),
    };
    loop {
        if scanner.value()? && !scanner.find_next_value()? {
            return Ok((scanner.leaves.finish(), scanner.steps.finish()));
        }
    }
}

struct Scanner<'a> {
    text: &'a [u8],
    at: usize,
    open: Vec<Container>,
    leaves: PackedList,
    leaves_used: u32,
    steps: PackedList,
}

#[derive(Clone, Copy)]
struct Container {
    closer: u8,
    members: u32,
}

impl Scanner<'_> {
    /// Reads a whole value, or gives `false` after the start of a container that has members.
    fn value(&mut self) -> Scanned<bool> {
        match self.next_token() {
            Some(b'"') => self.string()?,
            Some(b'-' | b'0'..=b'9') => self.number()?,
            Some(b't') => self.word(b"true").map(|()| self.leaves.boolean(true))?,
            Some(b'f') => self.word(b"false").map(|()| self.leaves.boolean(false))?,
            Some(b'n') => self.word(b"null").map(|()| self.leaves.null())?,
            Some(b'[') => return self.open(b']'),
            Some(b'{') => return self.open(b'}'),
            _ => return Err(self.unexpected()),
        }
        Ok(true)
    }

    fn open(&mut self, closer: u8) -> Scanned<bool> {
        self.at += 1;
        let container = Container { closer, members: 0 };
        if self.next_token() == Some(closer) {
            self.close(container);
            return Ok(true);
        }
        self.open.push(container);
        if closer == b'}' {
            self.key("Expected property name or '}'")?;
            self.expect(b':', "Expected ':' after property name")?;
        }
        Ok(false)
    }

    fn close(&mut self, Container { closer, members }: Container) {
        self.at += 1;
        let members = f64::from(members);
        self.steps.number(f64::from(self.leaves.count - self.leaves_used));
        self.steps.number(if closer == b']' { members } else { -2.0 * members - 1.0 });
        self.leaves_used = self.leaves.count;
    }

    /// Reads what follows a value. Gives `false` at the end of the text.
    fn find_next_value(&mut self) -> Scanned<bool> {
        while let Some(mut container) = self.open.pop() {
            container.members += 1;
            if self.next_token() == Some(container.closer) {
                self.close(container);
                continue;
            }
            self.open.push(container);
            if container.closer == b']' {
                self.expect(b',', "Expected ',' or ']' after array element")?;
            } else {
                self.expect(b',', "Expected ',' or '}' after property value")?;
                self.key("Expected double-quoted property name")?;
                if self.next_token() != Some(b':') {
                    return Err(self.unexpected());
                }
                self.at += 1;
            }
            return Ok(true);
        }
        match self.next_token() {
            Some(_) => Err(self.at_position("Unexpected non-whitespace character after JSON")),
            None => Ok(false),
        }
    }

    fn key(&mut self, complaint: &str) -> Scanned<()> {
        if self.next_token() == Some(b'"') { self.string() } else { Err(self.error(complaint)) }
    }

    fn word(&mut self, word: &[u8]) -> Scanned<()> {
        if word.iter().all(|&letter| self.eat(letter)) { Ok(()) } else { Err(self.unexpected()) }
    }

    fn number(&mut self) -> Scanned<()> {
        let start = self.at;
        self.eat(b'-');
        if !self.eat(b'0') {
            self.digits("No number after minus sign")?;
        } else if self.peek().is_some_and(|byte| byte.is_ascii_digit()) {
            return Err(self.unexpected());
        }
        if self.eat(b'.') {
            self.digits("Unterminated fractional number")?;
        }
        if self.eat(b'e') || self.eat(b'E') {
            let _ = self.eat(b'+') || self.eat(b'-');
            self.digits("Exponent part is missing a number")?;
        }
        self.leaves.number(cesu::to_str(&self.text[start..self.at]).parse().unwrap_or(f64::NAN));
        Ok(())
    }

    fn digits(&mut self, complaint: &str) -> Scanned<()> {
        let start = self.at;
        self.skip(|byte| byte.is_ascii_digit());
        if self.at > start { Ok(()) } else { Err(self.error(complaint)) }
    }

    fn string(&mut self) -> Scanned<()> {
        self.at += 1;
        let mut unescaped = Vec::new();
        loop {
            let start = self.at;
            self.skip(|byte| !matches!(byte, ..0x20 | b'"' | b'\\'));
            let plain = &self.text[start..self.at];
            match self.peek() {
                Some(b'"') if unescaped.is_empty() => break self.leaves.string(plain),
                Some(b'"') => break self.leaves.string(&[&unescaped, plain].concat()),
                Some(b'\\') => {
                    unescaped.extend_from_slice(plain);
                    cesu::push_unit(&mut unescaped, self.escape()?);
                }
                Some(_) => return Err(self.error("Bad control character in string literal")),
                None => return Err(self.error("Unterminated string")),
            }
        }
        self.at += 1;
        Ok(())
    }

    fn escape(&mut self) -> Scanned<u16> {
        self.at += 1;
        let byte = match self.peek() {
            Some(byte @ (b'"' | b'\\' | b'/')) => byte,
            Some(b'b') => 0x08,
            Some(b'f') => 0x0C,
            Some(b'n') => b'\n',
            Some(b'r') => b'\r',
            Some(b't') => b'\t',
            Some(b'u') => return self.hex_escape(),
            Some(..0xC4) => return Err(self.error("Bad escaped character")),
            _ => return Err(self.unexpected()),
        };
        self.at += 1;
        Ok(byte.into())
    }

    fn hex_escape(&mut self) -> Scanned<u16> {
        let mut unit = 0;
        for _ in 0..4 {
            self.at += 1;
            let digit = self.peek().and_then(|byte| char::from(byte).to_digit(16));
            unit = unit * 16 + digit.ok_or_else(|| self.error("Bad Unicode escape"))? as u16;
        }
        self.at += 1;
        Ok(unit)
    }

    fn peek(&self) -> Option<u8> {
        self.text.get(self.at).copied()
    }

    fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.at += usize::from(found);
        found
    }

    fn skip(&mut self, belongs: impl Fn(u8) -> bool) {
        self.at += self.text[self.at..].iter().take_while(|&&byte| belongs(byte)).count();
    }

    fn next_token(&mut self) -> Option<u8> {
        self.skip(|byte| matches!(byte, b' ' | b'\n' | b'\r' | b'\t'));
        self.peek()
    }

    fn expect(&mut self, byte: u8, complaint: &str) -> Scanned<()> {
        self.next_token();
        if self.eat(byte) { Ok(()) } else { Err(self.error(complaint)) }
    }

    fn position(&self) -> usize {
        cesu::unit_starts(&self.text[..self.at]).count()
    }

    fn at_position(&self, complaint: &str) -> Vec<u8> {
        format!("{complaint} at position {}", self.position()).into_bytes()
    }

    fn error(&self, complaint: &str) -> Vec<u8> {
        self.at_position(&format!("{complaint} in JSON"))
    }

    fn unexpected(&self) -> Vec<u8> {
        match (self.peek(), self.text) {
            (None, _) => b"Unexpected end of JSON input".to_vec(),
            (Some(b'-' | b'0'..=b'9'), _) => self.error("Unexpected number"),
            (Some(b'"'), _) => self.error("Unexpected string"),
            (_, b"undefined" | b"NaN" | b"Infinity" | b"[object Object]") => {
                [b"\"", self.text, b"\" is not valid JSON"].concat()
            }
            _ => self.unexpected_token(),
        }
    }

    fn unexpected_token(&self) -> Vec<u8> {
        const CONTEXT: usize = 10;
        let (units, at) = (cesu::to_units(self.text), self.position());
        let is_long = units.len() > 2 * CONTEXT;
        let (cut_before, cut_after) =
            (is_long && at >= CONTEXT, is_long && at + CONTEXT < units.len());
        let from = if cut_before { at - CONTEXT } else { 0 };
        let to = if cut_after { at + CONTEXT } else { units.len() };
        let dots = |is_cut: bool| if is_cut { b"...".as_slice() } else { b"" };
        [
            b"Unexpected token '",
            cesu::from_units(&units[at..=at]).as_slice(),
            b"', ",
            dots(cut_before),
            b"\"",
            &cesu::from_units(&units[from..to]),
            b"\"",
            dots(cut_after),
            b" is not valid JSON",
        ]
        .concat()
    }
}
