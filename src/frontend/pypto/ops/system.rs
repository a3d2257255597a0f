//! Ops that concern other cores: pipes, synchronisation, and which core this is.

use itertools::Itertools;

use super::{Invocation, Product};
use crate::{
    frontend::{
        pypto::{
            Result,
            annotation::{integer, member},
            function::Lowering,
            item::{Dtype, Item, Producer, Scalar},
            program::Kind,
            tile::Draft,
        },
        python::Expr,
    },
    ir::{Global, Initializer, MemRefOp, MemRefType, MemorySpace, OpKind, ScalarType, Space, TileOp, Type},
};

/// What an op that another core can observe does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Event {
    Push,
    Pop,
    Free,
    Initialize,
    Synchronize,
    /// Takes this lane's half of a tile, or joins the halves of both.
    Exchange,
}

pub const EVENTS: &[(&str, Event)] = &[
    ("tpush_to_aiv", Event::Push),
    ("tpush_to_aic", Event::Push),
    ("tpop_from_aic", Event::Pop),
    ("tpop_from_aiv", Event::Pop),
    ("tfree_to_aic", Event::Free),
    ("tfree_to_aiv", Event::Free),
    ("aic_initialize_pipe", Event::Initialize),
    ("aiv_initialize_pipe", Event::Initialize),
    ("syncall", Event::Synchronize),
    ("sync_set", Event::Synchronize),
    ("sync_wait", Event::Synchronize),
    ("sync_src", Event::Synchronize),
    ("sync_dst", Event::Synchronize),
    ("bar_v", Event::Synchronize),
    ("bar_m", Event::Synchronize),
    ("bar_all", Event::Synchronize),
    ("fence", Event::Synchronize),
    ("aiv_shard", Event::Exchange),
    ("aic_gather", Event::Exchange),
];

/// A keyword's value as an MLIR attribute.
fn attribute(value: &Expr) -> Option<String> {
    let word = |text: &str| {
        let is_plain = !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        is_plain.then(|| format!("\"{text}\""))
    };
    match value {
        Expr::Bool(truth) => Some(truth.to_string()),
        Expr::Text(text) => word(text),
        Expr::Name(_) => word(member(value)),
        _ => integer(value).map(|number| format!("{number} : i64")),
    }
}

impl<'a> Lowering<'a, '_> {
    pub(super) fn event(&mut self, op: &mut Invocation<'a, '_>, event: Event) -> Result<Product> {
        let mut operands = Vec::new();
        for item in op.operands.by_ref() {
            match (event, &item) {
                (Event::Free, Item::Tile(_)) | (Event::Initialize, Item::Ring) => {}
                (Event::Initialize, Item::Scalar(unused)) if self.known(unused.value) == Some(0) => {}
                (Event::Push | Event::Exchange, _) => {
                    let data = self.contents(&item)?.data;
                    operands.push(data.value);
                    operands.extend(data.valid);
                }
                (Event::Synchronize, Item::Scalar(scalar)) => operands.push(scalar.value),
                (Event::Synchronize, Item::Tensor(tensor)) => {
                    operands.push(self.window(tensor)?);
                    self.written.insert(tensor.memref);
                }
                _ => return item.misplaced(&format!("an operand of `{}`", op.call.callee)),
            }
        }
        // The other core may touch these while this one waits or signals.
        if matches!(event, Event::Push | Event::Pop | Event::Synchronize) {
            operands.extend(&self.outputs);
        }
        if event == Event::Free {
            op.keywords.ignore(&["split"]);
        }
        let entry = |(keyword, value): &(String, Expr)| match attribute(value).filter(|_| keyword.is_ascii()) {
            Some(value) => Ok(format!("{keyword} = {value}")),
            None => unsupported!("this value of `{keyword}` on `{}`", op.call.callee),
        };
        let mut entries: Vec<_> = op.keywords.take_all().into_iter().map(entry).try_collect()?;
        if event == Event::Exchange && op.call.keywords.iter().all(|(keyword, _)| keyword != "split") {
            entries.extend(self.region_split.map(|split| format!("split = {split} : i64")));
        }
        let attributes = if entries.is_empty() { String::new() } else { format!("{{{}}}", entries.join(", ")) };
        let kind = OpKind::Opaque { name: format!("pypto.{}", op.name).into(), attributes: attributes.into() };
        if !matches!(event, Event::Pop | Event::Exchange) {
            self.effect(kind, &operands);
            return Ok(Product::Other(Item::NOTHING));
        }
        let (shape, dtype) = op.declared_type()?;
        let value = self.builder.append(kind, &operands, [Type::vector(&shape, dtype.ty)]);
        let mut draft = Draft::written(self.full(value, dtype), op.level, None);
        if event == Event::Pop {
            draft.home.producer = Producer::Pop;
        }
        Ok(Product::Tile(draft))
    }

    pub(super) fn reserve(&mut self, op: &mut Invocation<'a, '_>) -> Result<Product> {
        op.keywords.ignore(&["name"]);
        let start = op.integer("base")?.filter(|&base| base >= 0);
        let space = match self.source.kind {
            Kind::Cube => Space::Mat,
            Kind::Vector => Space::Vec,
            _ => unsupported!("`reserve_buffer` in a function that is neither AIC nor AIV"),
        };
        let Some(bytes) = op.integer("size")?.filter(|&bytes| bytes > 0) else {
            unsupported!("`reserve_buffer` without a positive size")
        };
        self.effect(OpKind::Tile(TileOp::Reserve { space, bytes, start }), &[]);
        Ok(Product::Other(Item::Ring))
    }

    pub fn subblock_index(&mut self) -> Item {
        self.register("subblock_idx", 1)
    }

    /// `get_block_idx` or `get_block_num`.
    pub(super) fn block_number(&mut self, name: &str) -> Item {
        let is_index = name == "get_block_idx";
        match self.launch {
            Some(launch) => Item::Scalar(Scalar::new(if is_index { launch.index } else { launch.count }, Dtype::INDEX)),
            None => self.register(if is_index { "block_idx" } else { "block_num" }, 16),
        }
    }

    /// An unknown number of so many bits that is the same throughout a run.
    fn register(&mut self, name: &str, bits: u32) -> Item {
        let element = ScalarType::Int(bits);
        let ty = MemRefType { shape: Vec::new(), element, layout: None, space: MemorySpace::Default };
        if !self.program.globals.iter().any(|global| global.name == name) {
            self.program.globals.push(Global {
                name: name.to_owned(),
                public: false,
                constant: true,
                ty: ty.clone(),
                initial: Initializer::External,
                alignment: None,
                span: self.builder.span,
            });
        }
        let global =
            self.builder.append(OpKind::MemRef(MemRefOp::GetGlobal(name.into())), &[], [Type::MemRef(ty.into())]);
        let number = self.builder.append(OpKind::Load, &[global], [Type::Scalar(element)]);
        Item::Scalar(Scalar::new(self.cast(number, Dtype { ty: element, unsigned: true }, Dtype::INDEX), Dtype::INDEX))
    }
}
