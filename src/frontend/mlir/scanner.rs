//! The tokens of MLIR. The parser asks for the one it expects, as `4x8xf32` splits differently inside a type.

use std::{borrow::Cow, cell::Cell, str::FromStr};

use super::Result;
use crate::{
    frontend::{ReadError, advance},
    ir::{
        Span, Unsupported,
        spelling::{continues_identifier, starts_identifier, suffix_length},
    },
};

/// A cursor that always rests at the start of a token or at the end of the text.
#[derive(Clone, Default)]
pub struct Scanner<'a> {
    text: &'a str,
    offset: usize,
    /// Where the previous token ended.
    previous_end: usize,
    /// The last offset whose position was asked for, and that position. Counting on from it keeps the cost linear.
    located: Cell<(usize, Span)>,
}

/// The start of `text`, cut short for a message.
pub fn excerpt(text: &str) -> Cow<'_, str> {
    const LONGEST: usize = 72;
    let end = text.char_indices().enumerate().find(|&(count, (_, next))| count == LONGEST || next.is_control());
    end.map_or(text.into(), |(_, (end, _))| format!("{}...", &text[..end]).into())
}

impl<'a> Scanner<'a> {
    pub fn new(text: &'a str, start: Span) -> Self {
        let mut scanner = Self { text, located: Cell::new((0, start)), ..Self::default() };
        scanner.take(0);
        scanner
    }

    pub fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.offset..]
    }

    pub fn peek(&self) -> Option<u8> {
        self.rest().first().copied()
    }

    pub fn offset(&self) -> usize {
        self.offset
    }

    /// The text from `start` to the end of the previous token.
    pub fn since(&self, start: usize) -> &'a str {
        &self.text[start..self.previous_end]
    }

    /// Whether the text ends on the line of the previous token, without a line break.
    pub fn ends_abruptly(&self) -> bool {
        self.rest().is_empty() && !self.text[self.previous_end..].contains('\n')
    }

    /// The position of the next token.
    pub fn span(&self) -> Span {
        let (offset, span) = self.located.get();
        let span = advance(span, &self.text.as_bytes()[offset..self.offset]);
        self.located.set((self.offset, span));
        span
    }

    /// Takes the next `length` bytes as a token, and steps over the white space and comments after it.
    pub fn take(&mut self, length: usize) -> &'a str {
        let token = &self.text[self.offset..self.offset + length];
        self.offset += length;
        self.previous_end = self.offset;
        loop {
            self.offset += match self.rest() {
                [b' ' | b'\t' | b'\n' | b'\r', ..] => 1,
                comment @ [b'/', b'/', ..] => comment.iter().take_while(|byte| !matches!(byte, b'\n' | b'\r')).count(),
                _ => return token,
            };
        }
    }

    pub fn error(&self, cause: impl Into<String>) -> ReadError {
        ReadError::Syntax { span: self.span(), cause: cause.into() }
    }

    /// The error for a token other than the one wanted.
    pub fn expected(&self, wanted: impl std::fmt::Display) -> ReadError {
        let rest = &self.text[self.offset..];
        let Some(first) = rest.chars().next() else {
            return self.error(format!("the file is cut off: expected {wanted}"));
        };
        let tail = rest[first.len_utf8()..].bytes().take_while(|&byte| continues_identifier(byte)).count();
        if first.is_ascii_graphic() || first.is_alphanumeric() {
            self.error(format!("expected {wanted}, found `{}`", excerpt(&rest[..first.len_utf8() + tail])))
        } else {
            self.error(format!("expected {wanted}, found the character U+{:04X}", u32::from(first)))
        }
    }

    /// Whether the next token is this punctuation or keyword.
    #[inline]
    pub fn at(&self, token: &str) -> bool {
        let Some(after) = self.rest().strip_prefix(token.as_bytes()) else { return false };
        !(starts_identifier(token.as_bytes()[0]) && after.first().is_some_and(|&byte| continues_identifier(byte)))
    }

    #[inline]
    pub fn eat(&mut self, token: &str) -> bool {
        let found = self.at(token);
        if found {
            self.take(token.len());
        }
        found
    }

    pub fn expect(&mut self, token: &str) -> Result {
        if self.eat(token) { Ok(()) } else { Err(self.expected(format_args!("`{token}`"))) }
    }

    /// The identifier that comes next, which is empty if none does.
    pub fn peek_word(&self) -> &'a str {
        let rest = self.rest();
        let starts = rest.first().is_some_and(|&byte| starts_identifier(byte));
        let length = if starts { rest.iter().take_while(|&&byte| continues_identifier(byte)).count() } else { 0 };
        &self.text[self.offset..][..length]
    }

    /// An identifier that `meaning` knows.
    pub fn word<T>(&mut self, wanted: &str, meaning: impl FnOnce(&'a str) -> Option<T>) -> Result<T> {
        let word = self.peek_word();
        let meant =
            Some(word).filter(|word| !word.is_empty()).and_then(meaning).ok_or_else(|| self.expected(wanted))?;
        self.take(word.len());
        Ok(meant)
    }

    /// An identifier that spells a `T`.
    pub fn keyword<T: FromStr>(&mut self, wanted: &str) -> Result<T> {
        self.word(wanted, |word| word.parse().ok())
    }

    /// A name such as `%0` or `#map`, with its sigil.
    pub fn prefixed_name(&mut self, sigil: u8, wanted: &str) -> Result<&'a str> {
        match self.rest().strip_prefix(&[sigil]).map(suffix_length) {
            Some(length @ 1..) => Ok(self.take(1 + length)),
            _ => Err(self.expected(wanted)),
        }
    }

    /// A run of decimal digits. One that is too large gives the largest number.
    pub fn digits(&mut self, wanted: &str) -> Result<i64> {
        match self.rest().iter().take_while(|byte| byte.is_ascii_digit()).count() {
            0 => Err(self.expected(wanted)),
            length => Ok(self.take(length).parse().unwrap_or(i64::MAX)),
        }
    }

    /// A string literal as it is written, without its quotes.
    fn raw_string(&mut self) -> Result<&'a str> {
        if !self.at("\"") {
            return Err(self.expected("a string"));
        }
        let mut length = 1;
        loop {
            length += match self.rest()[length..] {
                [b'"', ..] => return Ok(&self.take(length + 1)[1..length]),
                [b'\\', b'"' | b'\\' | b'n' | b't', ..] => 2,
                [b'\\', high, low, ..] if high.is_ascii_hexdigit() && low.is_ascii_hexdigit() => 3,
                [] | [b'\\'] | [b'\\', _] => return Err(self.error("the file is cut off inside this string")),
                [b'\\', ..] => return Err(self.error("this string has an unknown escape")),
                [b'\n', ..] => return Err(self.error("this string does not end on its line")),
                _ => 1,
            };
        }
    }

    /// The value of a string literal, unless that is not UTF-8.
    pub fn string(&mut self) -> Result<Option<Cow<'a, str>>> {
        let raw = self.raw_string()?;
        if !raw.contains('\\') {
            return Ok(Some(raw.into()));
        }
        let (mut bytes, mut rest) = (Vec::new(), raw.as_bytes());
        loop {
            let (byte, length) = match *rest {
                [] => return Ok(String::from_utf8(bytes).ok().map(Cow::Owned)),
                [b'\\', b'n', ..] => (b'\n', 2),
                [b'\\', b't', ..] => (b'\t', 2),
                [b'\\', escaped @ (b'"' | b'\\'), ..] => (escaped, 2),
                [b'\\', ..] => (hex::decode(&rest[1..3]).expect("the escape was checked")[0], 3),
                [byte, ..] => (byte, 1),
            };
            bytes.push(byte);
            rest = &rest[length..];
        }
    }

    /// An identifier or a string, as the name of an op, attribute or symbol.
    pub fn name(&mut self, wanted: &str) -> Result<Cow<'a, str>> {
        if !self.at("\"") {
            return self.word(wanted, |word| Some(word.into()));
        }
        let span = self.span();
        self.string()?.ok_or_else(|| Unsupported::new("a name that is not UTF-8", span).into())
    }

    /// `@name`.
    pub fn symbol(&mut self) -> Result<Cow<'a, str>> {
        self.expect("@")?;
        self.name("a symbol name")
    }

    /// Steps over the group that the bracket `open` begins.
    pub fn skip_group(&mut self, open: &str) -> Result {
        if !self.at(open) {
            return self.expect(open);
        }
        let mut closers = Vec::new();
        loop {
            // Inside other brackets, `<` and `>` may be comparisons.
            let in_angles = closers.last().is_none_or(|&closer| closer == b'>');
            let wanted = closers.last().copied().unwrap_or_default();
            match self.rest() {
                [b'"', ..] => {
                    self.raw_string()?;
                    continue;
                }
                [b'-', b'>', ..] => self.offset += 1,
                [b'(', ..] => closers.push(b')'),
                [b'[', ..] => closers.push(b']'),
                [b'{', ..] => closers.push(b'}'),
                [b'<', ..] if in_angles => closers.push(b'>'),
                [byte, ..] if *byte == wanted => closers.truncate(closers.len() - 1),
                [] | [b')' | b']' | b'}', ..] => return Err(self.expected(format_args!("`{}`", char::from(wanted)))),
                _ => {
                    self.skip_plain_text();
                    continue;
                }
            }
            self.take(1);
            if closers.is_empty() {
                return Ok(());
            }
        }
    }

    /// Steps over one character, and on to the next that could start a bracket, arrow, string or comment.
    fn skip_plain_text(&mut self) {
        let is_plain =
            |byte: &&u8| !matches!(byte, b'(' | b')' | b'[' | b']' | b'{' | b'}' | b'<' | b'>' | b'"' | b'-' | b'/');
        self.take(1 + self.rest()[1..].iter().take_while(is_plain).count());
    }

    /// Steps over the group that `open` begins, if it comes next.
    pub fn skip_optional_group(&mut self, open: &str) -> Result {
        if self.at(open) { self.skip_group(open) } else { Ok(()) }
    }

    /// Steps on to the bracket that closes the enclosing group, or to the end of the text.
    pub fn skip_to_close(&mut self) -> Result {
        loop {
            match self.peek() {
                None | Some(b')' | b']' | b'}') => return Ok(()),
                Some(b'"') => self.raw_string().map(|_| ())?,
                Some(b'(' | b'[' | b'{') => self.skip_group(&self.text[self.offset..][..1])?,
                Some(_) => self.skip_plain_text(),
            }
        }
    }

    /// A copy to come back to. It knows its position, so that coming back does not count lines over again.
    pub fn checkpoint(&self) -> Self {
        self.span();
        self.clone()
    }
}
