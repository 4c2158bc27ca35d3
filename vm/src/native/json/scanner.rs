//! Checks a JSON text and lists its parts. It does not recurse, so any depth is fine.

use std::borrow::Cow;

use super::first_special;
use super::records::Records;
use crate::native::{cesu, number_syntax};

/// The error is a message, in CESU-8.
type Scanned<T> = Result<T, Vec<u8>>;

pub fn scan(text: &[u8], records: &mut Records) -> Scanned<()> {
    let mut scanner = Scanner { text, at: 0, records };
    while !scanner.value()? || scanner.find_next_value()? {}
    Ok(())
}

struct Scanner<'a> {
    text: &'a [u8],
    at: usize,
    records: &'a mut Records,
}

impl<'a> Scanner<'a> {
    /// Reads a whole value, or gives `false` after the start of a container that has members.
    fn value(&mut self) -> Scanned<bool> {
        match self.next_token() {
            Some(b'"') => self.string().map(|text| self.records.values.string(&text))?,
            Some(b'-' | b'0'..=b'9') => self.number()?,
            Some(b't') => self.word(b"true").map(|()| self.records.values.boolean(true))?,
            Some(b'f') => self.word(b"false").map(|()| self.records.values.boolean(false))?,
            Some(b'n') => self.word(b"null").map(|()| self.records.values.null())?,
            Some(b'[') => return self.open(b']'),
            Some(b'{') => return self.open(b'}'),
            _ => return Err(self.unexpected()),
        }
        Ok(true)
    }

    fn open(&mut self, closer: u8) -> Scanned<bool> {
        self.at += 1;
        self.records.start(closer == b']');
        if self.next_token() == Some(closer) {
            self.close();
            return Ok(true);
        }
        if closer == b'}' {
            self.key("Expected property name or '}'")?;
            self.expect(b':', "Expected ':' after property name")?;
        }
        Ok(false)
    }

    fn close(&mut self) {
        self.at += 1;
        self.records.end();
    }

    /// Reads what follows a value. Gives `false` at the end of the text.
    fn find_next_value(&mut self) -> Scanned<bool> {
        while let Some(container) = self.records.open.last_mut() {
            container.members += 1;
            let closer = container.closer();
            if self.next_token() == Some(closer) {
                self.close();
                continue;
            }
            if closer == b']' {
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
        if self.next_token() != Some(b'"') {
            return Err(self.error(complaint));
        }
        self.string().map(|key| self.records.key(&key))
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
        self.records.values.number(number_syntax::to_number(&self.text[start..self.at]));
        Ok(())
    }

    fn digits(&mut self, complaint: &str) -> Scanned<()> {
        let start = self.at;
        self.skip(|byte| byte.is_ascii_digit());
        if self.at > start { Ok(()) } else { Err(self.error(complaint)) }
    }

    #[inline(always)]
    fn string(&mut self) -> Scanned<Cow<'a, [u8]>> {
        self.at += 1;
        let plain = self.plain_text();
        if self.eat(b'"') {
            Ok(plain.into())
        } else {
            self.unescaped(plain.to_vec()).map(Cow::Owned)
        }
    }

    #[inline(always)]
    fn plain_text(&mut self) -> &'a [u8] {
        let rest = &self.text[self.at..];
        let size = first_special(rest, b'"').unwrap_or(rest.len());
        self.at += size;
        &rest[..size]
    }

    /// Adds the rest of a string to `text`.
    fn unescaped(&mut self, mut text: Vec<u8>) -> Scanned<Vec<u8>> {
        while !self.eat(b'"') {
            match self.peek() {
                Some(b'\\') => cesu::push_unit(&mut text, self.escape()?),
                Some(_) => return Err(self.error("Bad control character in string literal")),
                None => return Err(self.error("Unterminated string")),
            }
            text.extend_from_slice(self.plain_text());
        }
        Ok(text)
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

    #[inline(always)]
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

    #[cold]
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
