//! Defines tiles: checks each against its annotation, and records where it lies.

use super::{
    Result,
    annotation::{Annotation, Layout, Shaped},
    function::Lowering,
    item::{Data, Home, Item, Level, Place, Producer, Tile},
};
use crate::{
    frontend::python::{Call, Expr},
    ir::{
        Constraint, Definition, DefinitionOperands, Extent, OpKind, Origin, Space, TileOp, Value, builder::ValueList,
    },
};

/// What a statement says about the tile that it gives.
pub struct Naming<'a, 'd> {
    pub name: &'a str,
    pub declared: Option<&'d Shaped<'a>>,
}

impl<'a, 'd> Naming<'a, 'd> {
    /// That of a nested call.
    pub const TEMPORARY: Self = Self { name: "temporary", declared: None };

    pub fn new(name: &'a str, annotation: Option<&'d Annotation<'a>>) -> Self {
        Self { name, declared: if let Some(Annotation::Shaped(shaped)) = annotation { Some(shaped) } else { None } }
    }
}

/// A tile that is about to be defined.
pub struct Draft {
    pub origin: Origin,
    /// Its form, with the source as the value.
    pub data: Data,
    pub position: ValueList,
    pub home: Home,
    /// Whether the definition states the place, rather than leaving it to follow from the source.
    pub placed: bool,
    pub level: Level,
    pub constraints: Vec<(Constraint, Value)>,
}

impl Draft {
    /// A tile that an op writes, by default in `space`.
    pub fn written(data: Data, level: Level, space: Option<Space>) -> Self {
        let home = Home { space: space.filter(|_| level == Level::Tile), ..Home::default() };
        Self {
            origin: Origin::Write,
            data,
            position: ValueList::new(),
            home,
            placed: false,
            level,
            constraints: Vec::new(),
        }
    }

    /// A tile that lies where `source` does, unless its annotation says otherwise.
    pub fn view(origin: Origin, source: &Tile, data: Data) -> Self {
        Self { origin, home: source.home, ..Self::written(data, source.level, None) }
    }
}

impl<'a> Lowering<'a, '_> {
    pub fn define(&mut self, draft: Draft, naming: &Naming<'a, '_>) -> Result<Tile> {
        let draft = self.annotate(draft, naming)?;
        Ok(self.emit(draft, naming.name))
    }

    /// A computed tensor that has no name.
    pub fn temporary(&mut self, data: Data) -> Tile {
        self.emit(Draft::written(data, Level::Tensor, None), Naming::TEMPORARY.name)
    }

    /// Takes the valid extents, the space, the layout and the place from the annotation.
    pub fn annotate(&mut self, mut draft: Draft, naming: &Naming<'a, '_>) -> Result<Draft> {
        let (name, Some(declared)) = (naming.name, naming.declared) else { return Ok(draft) };
        let Draft { ref mut data, ref mut home, origin, .. } = draft;
        let extents = declared.static_extents();
        if declared.level != draft.level || extents.contains(&None) {
            unsupported!("giving `{name}` a value of another kind than its type, or a shape that is not constant,");
        }
        if !declared.describes(data) {
            // PyPTO's rules for tensors, and for the number of axes, are looser than those that are modelled.
            if draft.level == Level::Tensor || extents.len() != data.shape.len() {
                unsupported!("giving `{name}` a value that is {data}, unlike its type,");
            }
            ill_formed!("`{name}` is given a value that is {data}, unlike its type");
        }
        match declared.valid {
            Some(valid) => data.valid = self.annotated_extents(valid, data.shape.len())?,
            None if draft.level == Level::Tile => data.valid = self.indices(&data.shape),
            None => {}
        }
        if draft.level == Level::Tensor {
            return Ok(draft);
        }
        let layout = declared.layout();
        let keeps_bytes = match origin {
            Origin::Rename | Origin::Carry => layout == home.layout,
            Origin::Reshape => !home.transposed && [layout, home.layout] == [Layout::default(); 2],
            _ => true,
        };
        if self.is_placed() && !keeps_bytes {
            unsupported!("reading the bytes of a tile in another layout, as `{name}` does,");
        }
        home.layout = layout;
        if home.producer != Producer::Pop {
            home.space = declared.space.or(home.space);
        }
        // Whatever their types say, a slice is found from its operands, and a pop leaves its tile in the ring.
        let is_popped = origin == Origin::Write && home.producer == Producer::Pop;
        if let Some(memref) = declared.memref.filter(|_| origin != Origin::Slice && !is_popped) {
            let (place, space) = self.place(memref)?;
            if declared.space.is_some_and(|declared| declared != space) {
                ill_formed!("`{name}` is placed in a buffer of another space, {space}");
            }
            (home.place, home.space, draft.placed) = (Some(place), Some(space), true);
        }
        Ok(draft)
    }

    fn place(&mut self, memref: &'a Call) -> Result<(Place, Space)> {
        let ([Expr::Name(base), offset, _size], []) = (&memref.arguments[..], &memref.keywords[..]) else {
            unsupported!("a `pl.MemRef` that is not an offset in a buffer of its function")
        };
        let offset = self.annotated_extents(std::slice::from_ref(offset), 1)?[0];
        match self.lookup(base)? {
            Item::Buffer(buffer, space) => Ok((Place { buffer, offset }, space)),
            other => other.misplaced("a buffer"),
        }
    }

    pub fn emit(&mut self, draft: Draft, name: &str) -> Tile {
        let Draft { origin, data, position, home, placed, level, constraints } = draft;
        let place = home.place.filter(|_| placed);
        let offset = place.map(|place| self.known(place.offset).map_or(Extent::Dynamic, Extent::Static));
        let partial = !self.is_full(&data);
        let (constraints, constrained): (Vec<_>, Vec<_>) = constraints.into_iter().unzip();
        let operands = DefinitionOperands {
            source: (origin != Origin::Create).then_some(data.value),
            position: &position,
            valid: if partial { &data.valid } else { &[] },
            buffer: place.map(|place| place.buffer),
            offset: place.map(|place| place.offset).filter(|_| offset == Some(Extent::Dynamic)),
            constrained: &constrained,
        };
        let definition = Definition { name: name.into(), origin, space: home.space, partial, offset, constraints };
        let value = self.builder.append(OpKind::Tile(TileOp::Define(definition.into())), &operands.join(), [data.ty()]);
        let is_view = matches!(origin, Origin::Rename | Origin::Reshape | Origin::Transpose | Origin::Slice);
        if is_view || origin == Origin::Carry && self.aliased.contains(&data.value) {
            self.aliased.extend([data.value, value]);
        }
        Tile { data: Data { value, ..data }, home, level }
    }

    /// Checks two tiles that meet in one carry or result. They are `explicit` if the dump yields them.
    pub fn check_flow(&self, first: &Tile, second: &Tile, explicit: bool) -> Result {
        let (a, b) = (first.home, second.home);
        if !first.data.same_type(&second.data) {
            if explicit && first.level == Level::Tile {
                ill_formed!("a yield joins {} with {}", first.data, second.data);
            }
            unsupported!("a name that is both {} and {}", first.data, second.data);
        }
        if self.is_placed() && (a.layout, a.transposed) != (b.layout, b.transposed) {
            unsupported!("a yield between different layouts");
        }
        if self.is_placed() && !explicit && a.place != b.place {
            unsupported!("a name that is assigned tiles in different places");
        }
        Ok(())
    }
}
