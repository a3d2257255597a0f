//! Finds the first use of a placed tile whose bytes no longer hold it.

use std::fmt;

use super::{
    fault::Stop,
    lane::Lane,
    lane::element_of,
    machine::{Machine, for_each_index},
};
use crate::ir::{Audit, Op, OpKind, Span};

/// One execution of one statement.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Occasion {
    /// The statement.
    #[serde(flatten)]
    pub span: Span,
    /// The iteration of each loop around it, outermost first, counted from 0.
    pub iterations: Vec<i64>,
}

/// A use of a tile that finds something else in its bytes.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Overwrite {
    /// The tile's name.
    pub tile: String,
    /// Where it is defined.
    pub defined: Span,
    /// The use.
    pub read: Occasion,
    /// The buffer or space.
    pub memory: String,
    /// From the first wrong byte to just past the last.
    pub bytes: std::ops::Range<i64>,
    /// The statement that last wrote the first of them, if any did.
    pub writer: Option<Occasion>,
    /// The name of the tile that this statement defines.
    pub written: Option<String>,
}

impl fmt::Display for Occasion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}", self.span.line)?;
        match &self.iterations[..] {
            [] => Ok(()),
            [only] => write!(f, " in iteration {only}"),
            nested => write!(f, " in iteration {nested:?}"),
        }
    }
}

impl fmt::Display for Overwrite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { tile, defined, read, memory, bytes, writer, written } = self;
        write!(f, "`{tile}` (line {}) is read at {read}, but bytes {bytes:?} of {memory} ", defined.line)?;
        match (writer, written) {
            (None, _) => f.write_str("were never written"),
            (Some(writer), Some(written)) => write!(f, "hold `{written}`, written at {writer}"),
            (Some(writer), None) => write!(f, "hold what was copied there at {writer}"),
        }
    }
}

impl Lane<'_> {
    /// The op at hand, in the current iterations.
    pub(super) fn occasion(&self) -> Occasion {
        let nested = self.calls.iter().flat_map(|activation| activation.frames.windows(2));
        let in_loop =
            nested.filter(|pair| matches!(pair[0].block.ops[pair[0].next].kind, OpKind::For { .. } | OpKind::While));
        Occasion { span: self.top().op().span, iterations: in_loop.map(|pair| pair[1].iteration).collect() }
    }
}

impl Machine<'_> {
    pub(super) fn audit(&mut self, lane: usize, audit: &Audit, op: &Op) -> Result<(), Stop> {
        let (d, activation) = (self.domain, self.lanes[lane].top());
        let (view, intended) = (activation.get(op.operands[0]).view(), activation.get(op.operands[1]));
        let shape = activation.function.values[op.operands[1]].shape();
        let mut wrong = Vec::new();
        for_each_index(&mut self.budget, shape, |index| {
            let expected = super::concrete::Cell::from(element_of(intended, shape, index));
            let (actual, writer) = self.memory.peek(view, index);
            if !expected.doubt().unwritten && !expected.agrees_with(actual) {
                wrong.push((view.locate(&d, index, 0)[0].value as i64, writer));
            }
            Ok(())
        })?;
        let byte = |cell: i64| audit.first_byte + cell * i64::from(view.cells.bytes);
        self.overwrite = wrong.first().zip(wrong.last()).map(|(&(first, writer), &(last, _))| Overwrite {
            tile: audit.tile.to_string(),
            defined: audit.defined,
            read: self.lanes[lane].occasion(),
            memory: audit.memory.to_string(),
            bytes: byte(first)..byte(last) + i64::from(view.cells.element.bytes()),
            writer: writer.and_then(|site| self.last_stores.get(&site.span).cloned()),
            written: None,
        });
        Ok(())
    }
}
