//! Reads source text into the IR.

mod mlir;
mod pypto;
mod python;
pub mod stages;

use crate::{
    ir::{self, IllFormed, Module, Span, Unsupported},
    limits::{Deadline, MAX_FILE_BYTES, TimedOut},
};

/// Why a file gave no module. It displays without its position.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ReadError {
    /// The file is neither MLIR text nor a PyPTO dump, or is cut off.
    #[error("{cause}")]
    Syntax {
        /// Where reading stopped.
        span: Span,
        /// What is wrong there.
        cause: String,
    },
    /// The file is past one of the [`crate::limits`].
    #[error("{cause}")]
    Limit {
        /// Where the limit was passed.
        span: Span,
        /// Which limit it is.
        cause: String,
    },
    /// The whole text parses, but breaks a rule of its IR.
    #[error(transparent)]
    IllFormed(#[from] IllFormed),
    /// Something outside any function has no meaning in the IR. Inside one, that gives [`ir::Body::Unsupported`].
    #[error(transparent)]
    Unsupported(#[from] Unsupported),
    /// A PyPTO dump places its tiles, and nothing says what that means at its point in the pipeline.
    #[error("the dump places tiles in memory, and what that means depends on the pass; name it with `--pass NAME`")]
    Ambiguous {
        /// The first tile that is placed.
        span: Span,
    },
    /// The deadline passed.
    #[error(transparent)]
    TimedOut(#[from] TimedOut),
}

impl ReadError {
    /// The position in the file that the error is about.
    pub fn span(&self) -> Option<Span> {
        match self {
            Self::Syntax { span, .. }
            | Self::Limit { span, .. }
            | Self::Ambiguous { span }
            | Self::IllFormed(IllFormed { span, .. })
            | Self::Unsupported(Unsupported { span, .. }) => Some(*span),
            Self::TimedOut(_) => None,
        }
    }
}

const START: Span = Span { line: 1, column: 1 };

/// Decodes, parses and verifies an MLIR file, in custom or generic form.
///
/// ```
/// let module = tilecert::frontend::read(b"func.func @empty() { return }", Default::default())?;
/// assert!(module.function("empty").is_some());
/// # Ok::<(), tilecert::frontend::ReadError>(())
/// ```
pub fn read(bytes: &[u8], deadline: Deadline) -> Result<Module, ReadError> {
    read_as(bytes, Reading::default(), deadline)
}

/// What a PyPTO dump does not say about itself. MLIR says it in attributes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Reading {
    /// What its placements mean; needed only if it has any.
    pub stage: Option<ir::Stage>,
    /// The chip.
    pub target: ir::Target,
}

/// [`read`] for a file that may be a PyPTO dump.
pub fn read_as(bytes: &[u8], reading: Reading, deadline: Deadline) -> Result<Module, ReadError> {
    let text = decode(bytes, START)?;
    let mut module =
        if pypto::is_dump(text) { pypto::parse(text, reading, deadline) } else { mlir::parse(text, START, deadline) }?;
    ir::verify::admit(&mut module)?;
    Ok(module)
}

/// Parses MLIR that starts on `line` of a longer text. The module is not verified, as it may be a part of one.
pub(crate) fn parse_mlir(bytes: &[u8], line: u32, deadline: Deadline) -> Result<Module, ReadError> {
    let start = Span { line, ..START };
    mlir::parse(decode(bytes, start)?, start, deadline)
}

fn decode(bytes: &[u8], start: Span) -> Result<&str, ReadError> {
    if bytes.len() as u64 > MAX_FILE_BYTES {
        let cause = format!("the file is larger than {} MiB", MAX_FILE_BYTES >> 20);
        return Err(ReadError::Limit { span: start, cause });
    }
    let refuse = |span, cause: &str| Err(ReadError::Syntax { span, cause: cause.to_owned() });
    let bytes = match bytes {
        [b'M', b'L', 0xEF, b'R', ..] => {
            return refuse(start, "the file is MLIR bytecode; turn it into text with `mlir-opt`");
        }
        [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] | [1..=127, 0, 1..=127, 0, ..] | [0, 1..=127, 0, 1..=127, ..] => {
            return refuse(start, "the file is in UTF-16; save it as UTF-8");
        }
        [0xEF, 0xBB, 0xBF, rest @ ..] => rest,
        _ => bytes,
    };
    let text = str::from_utf8(bytes);
    let valid = &bytes[..text.map_or_else(|error| error.valid_up_to(), str::len)];
    if valid.contains(&0) {
        let before = valid.split(|&byte| byte == 0).next().unwrap_or_default();
        return refuse(advance(start, before), "the file is binary: it holds a NUL byte");
    }
    text.or_else(|_| refuse(advance(start, valid), "the file is not valid UTF-8"))
}

/// The position after `text`, which is valid UTF-8 and starts at `span`.
fn advance(mut span: Span, text: &[u8]) -> Span {
    let mut lines = text.rsplitn(2, |&byte| byte == b'\n');
    let last_line = lines.next().unwrap_or_default();
    if let Some(earlier) = lines.next() {
        span = Span { line: span.line + 1 + earlier.iter().filter(|&&byte| byte == b'\n').count() as u32, column: 1 };
    }
    let is_continuation = |byte: u8| byte & 0xC0 == 0x80;
    span.column += last_line.iter().filter(|&&byte| !is_continuation(byte)).count() as u32;
    span
}
