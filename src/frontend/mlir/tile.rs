//! The attributes of the `tilecert` dialect.

use std::{str::FromStr, sync::Arc};

use super::attribute::{Attribute, Attributes};
use crate::ir::{Definition, Extent, Origin, TileOp, Tiling, verify::Checked};

impl Attribute<'_> {
    /// A string that names a variant.
    fn keyword<T: FromStr>(&self) -> Option<T> {
        if let Self::String(text) = self { text.parse().ok() } else { None }
    }
}

impl Attributes<'_> {
    /// Takes out a function's stage and target. A target without a stage is left in.
    pub fn tiling(&mut self) -> Checked<Option<Tiling>> {
        let Some(stage) = self.optional("tilecert.stage", Attribute::keyword)? else { return Ok(None) };
        Ok(Some(Tiling { stage, target: self.optional("tilecert.target", Attribute::keyword)?.unwrap_or_default() }))
    }

    pub fn buffer(&mut self) -> Checked<TileOp> {
        Ok(TileOp::Buffer { name: self.name()?, space: self.required("space", Attribute::keyword)? })
    }

    pub fn reserve(&mut self) -> Checked<TileOp> {
        Ok(TileOp::Reserve {
            space: self.required("space", Attribute::keyword)?,
            bytes: self.required("bytes", Attribute::integer)?,
            start: self.optional("start", Attribute::integer)?,
        })
    }

    pub fn definition(&mut self) -> Checked<TileOp> {
        let offset = |value: &Attribute<'_>| match value {
            Attribute::String(text) if text == "dynamic" => Some(Extent::Dynamic),
            _ => value.integer().map(Extent::Static),
        };
        Ok(TileOp::Define(Arc::new(Definition {
            name: self.name()?,
            origin: self.optional("origin", Attribute::keyword)?.unwrap_or(Origin::Write),
            space: self.optional("space", Attribute::keyword)?,
            partial: self.flag("partial")?,
            offset: self.optional("offset", offset)?,
            constraints: self.optional("constraints", |value| value.array(Attribute::keyword))?.unwrap_or_default(),
        })))
    }

    fn name(&mut self) -> Checked<Arc<str>> {
        Ok(self.optional("name", Attribute::string)?.unwrap_or_default().into())
    }
}
