//! The verifier. It establishes all that the IR's documentation promises, so that other code need not check it.
//!
//! Its rules are MLIR's. Where MLIR admits an op that the IR gives no meaning, the rule reports
//! [`Defect::Unmodelled`]: in a file that was read this makes the function unsupported, and anywhere else it is an
//! error like any other.

/// Returns [`Defect::Broken`] with a formatted cause unless the condition holds.
macro_rules! require {
    ($condition:expr, $($cause:tt)+) => {
        if !$condition {
            return Err($crate::ir::verify::Defect::Broken(format!($($cause)+)));
        }
    };
}

/// Returns [`Defect::Unmodelled`] with a formatted construct unless the condition holds.
macro_rules! modelled {
    ($condition:expr, $($construct:tt)+) => {
        if !$condition {
            return Err($crate::ir::verify::Defect::Unmodelled(format!($($construct)+)));
        }
    };
}

pub(crate) use {modelled, require};

mod access;
mod affine;
mod control;
mod function;
mod memref;
mod roles;
mod scalar;
mod site;
mod tile;
mod types;
mod vector;

use rustc_hash::FxHashMap;

pub use self::{memref::kept_axes, types::check_type};
use super::{Body, Function, Global, Initializer, Module, Span, Type, Unsupported, spelling::Name};

/// IR that breaks a rule of MLIR or of this IR.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{cause}")]
pub struct IllFormed {
    /// The rule, and how it is broken.
    pub cause: String,
    /// The op, function or global that breaks it.
    pub span: Span,
}

/// Why something may not stand in the IR.
#[derive(Debug)]
pub enum Defect {
    /// MLIR rejects it too, for this cause.
    Broken(String),
    /// MLIR accepts this construct, but the IR gives it no meaning.
    Unmodelled(String),
    /// It is past a stated limit, for this cause.
    TooLarge(String),
}

impl Defect {
    /// Says whose defect it is: rules word their causes to follow a subject.
    pub fn of(self, subject: impl std::fmt::Display) -> Self {
        match self {
            Self::Broken(cause) => Self::Broken(format!("{subject} {cause}")),
            Self::Unmodelled(construct) => Self::Unmodelled(format!("{subject} {construct}")),
            Self::TooLarge(cause) => Self::TooLarge(format!("{subject} {cause}")),
        }
    }

    fn at(self, span: Span) -> IllFormed {
        match self {
            Self::Broken(cause) | Self::TooLarge(cause) => IllFormed { cause, span },
            Self::Unmodelled(construct) => IllFormed { cause: Unsupported::new(construct, span).to_string(), span },
        }
    }
}

/// The outcome of one rule.
pub type Checked<T = ()> = Result<T, Defect>;

/// Checks every rule of the IR, in nested modules too.
pub fn verify(module: &Module) -> Result<(), IllFormed> {
    let symbols = Symbols::checked(module)?;
    check_tilings(module)?;
    for function in &module.functions {
        function::check(function, &symbols).map_err(|(defect, span)| defect.at(span))?;
    }
    module.modules.iter().try_for_each(verify)
}

/// Like [`verify`], for a module that was read: a function with an unmodelled op becomes [`Body::Unsupported`].
pub fn admit(module: &mut Module) -> Result<(), IllFormed> {
    let symbols = Symbols::checked(module)?;
    check_tilings(module)?;
    let mut unmodelled = Vec::new();
    for (position, function) in module.functions.iter().enumerate() {
        match function::check(function, &symbols) {
            Ok(()) => {}
            Err((Defect::Unmodelled(construct), span)) => unmodelled.push((position, Unsupported { construct, span })),
            Err((defect, span)) => return Err(defect.at(span)),
        }
    }
    for (position, unsupported) in unmodelled {
        let function = &mut module.functions[position];
        *function =
            Function::unsupported(std::mem::take(&mut function.name), function.public, function.span, unsupported);
    }
    module.modules.iter_mut().try_for_each(admit)
}

impl Function {
    /// A function of which only the name and the visibility are known.
    pub(crate) fn unsupported(name: String, public: bool, span: Span, cause: Unsupported) -> Self {
        Self {
            name,
            public,
            parameters: Vec::new(),
            results: Vec::new(),
            tiling: None,
            warp_size: None,
            inert_attributes: Vec::new(),
            values: super::Values::default(),
            body: Body::Unsupported(cause),
            span,
        }
    }
}

/// What a symbol name stands for.
#[derive(Clone, Copy)]
enum Symbol<'a> {
    Global(&'a Global),
    Function(&'a Function),
    Module,
}

/// The symbols of one module, by name.
struct Symbols<'a>(FxHashMap<&'a str, Symbol<'a>>);

impl<'a> Symbols<'a> {
    /// Collects the symbols, after checking that their names differ and that the globals are sound.
    fn checked(module: &'a Module) -> Result<Self, IllFormed> {
        for global in &module.globals {
            let subject = format_args!("the global `@{}`", Name(&global.name));
            check_global(global).map_err(|defect| defect.of(subject).at(global.span))?;
        }
        // A module has no position of its own.
        let start = Span { line: 1, column: 1 };
        let modules = module.modules.iter().filter_map(|inner| Some((inner.name.as_ref()?, Symbol::Module, start)));
        let globals = module.globals.iter().map(|global| (&global.name, Symbol::Global(global), global.span));
        let functions = module.functions.iter().map(|it| (&it.name, Symbol::Function(it), it.span));
        let mut symbols = FxHashMap::default();
        for (name, symbol, span) in modules.chain(globals).chain(functions) {
            if symbols.insert(name.as_str(), symbol).is_some() {
                return Err(IllFormed { cause: format!("the symbol `@{}` is defined twice", Name(name)), span });
            }
        }
        Ok(Self(symbols))
    }

    fn get(&self, name: &str) -> Option<Symbol<'a>> {
        self.0.get(name).copied()
    }
}

fn check_tilings(module: &Module) -> Result<(), IllFormed> {
    let mut known = module.functions.iter().filter(|function| !matches!(function.body, Body::Unsupported(_)));
    let Some(first) = known.next() else { return Ok(()) };
    known.find(|function| function.tiling != first.tiling).map_or(Ok(()), |other| {
        let (other_name, first_name) = (Name(&other.name), Name(&first.name));
        let cause = format!("the function `@{other_name}` needs the same stage and target as `@{first_name}`");
        Err(IllFormed { cause, span: other.span })
    })
}

fn check_global(global: &Global) -> Checked {
    check_type(&Type::MemRef(global.ty.clone().into()))?;
    let shape: Option<Vec<i64>> = global.ty.shape.iter().copied().collect();
    let Some(shape) = shape else { return Err(Defect::Broken(format!("needs a static shape, not {}", global.ty))) };
    memref::check_alignment(global.alignment)?;
    match &global.initial {
        Initializer::Elements(constant) => types::check_elements(constant, &shape, global.ty.element),
        Initializer::External | Initializer::Uninitialized => Ok(()),
    }
}
