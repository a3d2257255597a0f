//! The functions of a dump, and which of them call which.

use std::{rc::Rc, sync::Arc};

use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    Fault, Result,
    annotation::{is_placed_tile, member},
    function::{self, Signature},
    statement::always_returns,
};
use crate::{
    frontend::{
        ReadError, Reading,
        python::{self, Def, Expr, Stmt, StmtKind},
    },
    ir::{Function, Global, IllFormed, Module, Span, Stage, StridedLayout, Tiling, Unsupported},
    limits::Deadline,
};

/// What runs a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// An orchestration function, or one without a type.
    Host,
    Cube,
    Vector,
    /// Starts a cube function and a vector function together.
    Group,
    Other,
}

/// A function as it is written.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub def: &'a Def,
    pub kind: Kind,
    pub span: Span,
    /// Whether it calls another.
    pub calls: bool,
}

/// How a function is entered. It is lowered once for each way.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Entry {
    /// From outside the program.
    Root,
    /// As one core of a group.
    Member,
    Call {
        /// The layout of each argument that is a strided window.
        layouts: Vec<Option<StridedLayout>>,
        /// Whether the block's index and the number of blocks follow the arguments.
        in_spmd: bool,
    },
}

/// A function that has been lowered, unless it is unsupported or still under way.
pub type Instance = Result<Rc<Signature>, String>;

pub struct Program<'a> {
    pub tiling: Tiling,
    pub deadline: Deadline,
    /// The names of the dynamic extents.
    pub dynamic: FxHashSet<&'a str>,
    pub globals: Vec<Global>,
    /// How deep regions and calls are nested at the current statement.
    pub depth: usize,
    sources: Vec<Source<'a>>,
    positions: FxHashMap<&'a str, usize>,
    /// For each source, how it is entered if it is public.
    public: Vec<Option<Entry>>,
    instances: FxHashMap<(usize, Entry), Instance>,
    /// For each source, its instances.
    lowered: Vec<Vec<Function>>,
    /// For each source, how many private instances have been named.
    named: Vec<usize>,
}

fn kind_of(def: &Def) -> Kind {
    let call = def.decorators.iter().find_map(|decorator| decorator.call_of("pl.function"));
    match call.and_then(|call| python::Keywords::new(&call.keywords).take("type")).map(member) {
        None | Some("Orchestration" | "Opaque") => Kind::Host,
        Some("AIC") => Kind::Cube,
        Some("AIV") => Kind::Vector,
        Some("Group") => Kind::Group,
        Some(_) => Kind::Other,
    }
}

/// The names of the functions that a function calls.
fn callees(def: &Def) -> Vec<&str> {
    let mut names = Vec::new();
    python::walk(&def.body, &mut |statement| {
        if let StmtKind::Assign { value, .. } | StmtKind::Return(Some(value)) = &statement.kind {
            value.walk_calls(&mut |call| names.extend(call.callee.strip_prefix("self.")));
        }
    });
    names
}

impl Kind {
    /// Whether a call from this to `callee` starts it on a core of its own.
    pub fn starts(self, callee: Self) -> bool {
        self == Self::Group && matches!(callee, Self::Cube | Self::Vector)
    }
}

impl<'a> Program<'a> {
    pub fn new(file: &'a [Stmt], reading: Reading, deadline: Deadline) -> Result<Self, ReadError> {
        let mut program = Self {
            tiling: Tiling { stage: Stage::Values, target: reading.target },
            deadline,
            dynamic: FxHashSet::default(),
            globals: Vec::new(),
            depth: 0,
            sources: Vec::new(),
            positions: FxHashMap::default(),
            public: Vec::new(),
            instances: FxHashMap::default(),
            lowered: Vec::new(),
            named: Vec::new(),
        };
        program.declare(file)?;
        if let Some(span) = program.first_placed_tile() {
            program.tiling.stage = reading.stage.ok_or(ReadError::Ambiguous { span })?;
        }
        program.find_public();
        Ok(program)
    }

    fn declare(&mut self, statements: &'a [Stmt]) -> Result<(), ReadError> {
        for &Stmt { ref kind, span } in statements {
            match kind {
                StmtKind::Assign { target: Some(Expr::Name(name)), value, .. }
                    if value.call_of("pl.dynamic").is_some() =>
                {
                    self.dynamic.insert(name);
                }
                StmtKind::Class { decorators, body } if decorators.iter().map(Expr::name).eq([Some("pl.program")]) => {
                    self.declare(body)?;
                }
                StmtKind::Function(def) => {
                    if self.positions.insert(&def.name, self.sources.len()).is_some() {
                        return Err(IllFormed { cause: format!("`{}` is defined twice", def.name), span }.into());
                    }
                    self.sources.push(Source { def, kind: kind_of(def), span, calls: !callees(def).is_empty() });
                    self.public.push(Some(Entry::Root));
                    self.lowered.push(Vec::new());
                    self.named.push(0);
                }
                _ => return Err(Unsupported::new("this statement outside a function", span).into()),
            }
        }
        Ok(())
    }

    fn first_placed_tile(&self) -> Option<Span> {
        let mut first = None;
        for source in &self.sources {
            python::walk(&source.def.body, &mut |statement| {
                if matches!(&statement.kind, StmtKind::Assign { annotation: Some(ty), .. } if is_placed_tile(ty)) {
                    first.get_or_insert(statement.span);
                }
            });
        }
        first
    }

    fn find_public(&mut self) {
        for (position, caller) in self.sources.iter().enumerate() {
            for &callee in callees(caller.def).into_iter().filter_map(|name| self.positions.get(name)) {
                if caller.kind.starts(self.sources[callee].kind) {
                    self.public[callee] = Some(Entry::Member);
                } else if callee != position {
                    self.public[callee].take_if(|entry| *entry == Entry::Root);
                }
            }
        }
    }

    /// What is missing, if the text stops between two statements.
    pub fn missing_end(&self) -> Option<String> {
        let Some(Source { def, .. }) = self.sources.last() else { return Some("it has no function".to_owned()) };
        (def.returns.is_some() && !always_returns(&def.body)).then(|| format!("`{}` has no `return`", def.name))
    }

    pub fn lower(mut self) -> Result<Module, ReadError> {
        for position in 0..self.sources.len() {
            if let Some(entry) = self.public[position].clone() {
                self.instance(position, entry).map(drop)?;
            }
        }
        // What is left is called only from code that was not understood, or in a cycle. It must still be checked.
        for position in 0..self.sources.len() {
            if self.lowered[position].is_empty() {
                self.instance(position, Entry::Call { layouts: Vec::new(), in_spmd: false }).map(drop)?;
            }
        }
        let functions = self.lowered.into_iter().flatten().collect();
        Ok(Module { globals: self.globals, functions, ..Module::default() })
    }

    pub fn find(&self, name: &str) -> Result<(usize, Source<'a>)> {
        let Some(&position) = self.positions.get(name) else { ill_formed!("the function `{name}` is not defined") };
        Ok((position, self.sources[position]))
    }

    /// Lowers a function for one way of entering it, unless that has been done.
    pub fn instance(&mut self, position: usize, entry: Entry) -> Result<Instance, ReadError> {
        let key = (position, entry.clone());
        if let Some(known) = self.instances.get(&key) {
            return Ok(known.clone());
        }
        let source = self.sources[position];
        self.instances.insert(key.clone(), Err(format!("a recursive call of `{}`", source.def.name)));
        let public = !matches!(entry, Entry::Call { .. });
        let name = self.symbol(position, public);
        let depth = self.depth;
        let outcome = python::with_stack(|| function::lower(self, source, &name, &entry));
        self.depth = depth;
        let (function, instance) = match outcome {
            Ok((function, signature)) => (function, Ok(Rc::new(signature))),
            Err((Fault::Unsupported(construct), span)) => {
                let in_callee = format!("{construct} (in `{name}`, line {})", span.line);
                (
                    Function::unsupported(name.to_string(), public, source.span, Unsupported { construct, span }),
                    Err(in_callee),
                )
            }
            Err((Fault::IllFormed(cause), span)) => return Err(IllFormed { cause, span }.into()),
            Err((Fault::Located(error), _)) => return Err(error),
        };
        self.lowered[position].push(function);
        self.instances.insert(key, instance.clone());
        Ok(instance)
    }

    /// A name for a new instance. The public one, or else the first, has that of the source.
    fn symbol(&mut self, position: usize, public: bool) -> Arc<str> {
        let name = &self.sources[position].def.name;
        let earlier = self.named[position] + usize::from(self.public[position].is_some());
        self.named[position] += usize::from(!public);
        if public || earlier == 0 { name.as_str().into() } else { format!("{name}.{earlier}").into() }
    }
}
