//! Numbers the lines of several files in one sequence, so that a module pieced together from them still knows where
//! each of its ops came from.

use std::sync::Arc;

use crate::{SourceFile, ir::Span};

/// Files, each with the number that its first line has in the sequence.
#[derive(Debug)]
pub struct SourceMap(Vec<(u32, Arc<SourceFile>)>);

impl SourceMap {
    pub fn new(files: impl IntoIterator<Item = SourceFile>) -> Self {
        let number = |next: &mut u32, file: SourceFile| {
            let first = *next;
            *next = first.saturating_add(file.bytes.iter().filter(|&&byte| byte == b'\n').count() as u32 + 1);
            Some((first, Arc::new(file)))
        };
        Self(files.into_iter().scan(1, number).collect())
    }

    /// The files in the order given, each after the number of its first line.
    pub fn files(&self) -> &[(u32, Arc<SourceFile>)] {
        &self.0
    }

    /// The file that holds a position in the sequence, and the position in that file.
    pub fn locate(&self, span: Span) -> (Arc<SourceFile>, Span) {
        let (first, file) = &self.0[self.0.partition_point(|&(first, _)| first <= span.line).saturating_sub(1)];
        (file.clone(), Span { line: span.line.saturating_sub(*first) + 1, ..span })
    }
}
