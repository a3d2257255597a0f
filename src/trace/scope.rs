//! A module whose functions can be replaced one at a time, and of which many versions are cheap to keep.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::comparison::TextId;
use crate::{
    frontend::ReadError,
    ir::{self, Body, Function, Global, MemRefOp, Module, OpKind},
};

/// A text, and the rank of a module or function in it.
pub type Origin = (TextId, usize);

/// A [`Module`] that is not yet verified: a function that was dumped alone does not verify without its neighbours.
#[derive(Clone, Default)]
pub struct Scope {
    pub name: Option<String>,
    /// What gave its globals and its list of symbols.
    origin: Option<Origin>,
    globals: Arc<[Global]>,
    pub functions: Vec<Arc<Member>>,
    pub modules: Vec<Scope>,
}

/// A function of a [`Scope`].
pub struct Member {
    pub function: Function,
    origin: Origin,
    callees: Vec<String>,
    globals: Vec<String>,
}

impl Member {
    fn new(function: Function, origin: Origin) -> Self {
        let (mut callees, mut globals) = (Vec::new(), Vec::new());
        if let Body::Defined(body) = &function.body {
            body.walk(&mut |op| match &op.kind {
                OpKind::Call(name) => callees.push(name.to_string()),
                OpKind::MemRef(MemRefOp::GetGlobal(name)) => globals.push(name.to_string()),
                _ => {}
            });
        }
        Self { function, origin, callees, globals }
    }
}

impl Scope {
    pub fn new(module: Module, text: TextId) -> Self {
        let mut count = 0;
        Self::numbered(module, &mut || {
            count += 1;
            (text, count)
        })
    }

    fn numbered(module: Module, next: &mut impl FnMut() -> Origin) -> Self {
        Self {
            name: module.name,
            origin: Some(next()),
            globals: module.globals.into(),
            functions: module.functions.into_iter().map(|function| Arc::new(Member::new(function, next()))).collect(),
            modules: module.modules.into_iter().map(|inner| Self::numbered(inner, next)).collect(),
        }
    }

    pub fn function(&self, name: &str) -> Option<&Function> {
        self.functions.iter().map(|member| &member.function).find(|function| function.name == name)
    }

    /// Replaces the function of the same name, or else adds it.
    pub fn put(&mut self, member: Arc<Member>) {
        match self.functions.iter_mut().find(|old| old.function.name == member.function.name) {
            Some(old) => *old = member,
            None => self.functions.push(member),
        }
    }

    /// This scope and all that are nested in it, each after the positions that lead to it.
    pub fn nested(&self) -> Vec<(Vec<usize>, &Self)> {
        let inner = self.modules.iter().enumerate().flat_map(|(position, inner)| {
            inner.nested().into_iter().map(move |(path, scope)| ([vec![position], path].concat(), scope))
        });
        std::iter::once((Vec::new(), self)).chain(inner).collect()
    }

    /// The scope at a path from [`Self::nested`].
    pub fn at(&mut self, path: &[usize]) -> &mut Self {
        path.iter().fold(self, |scope, &position| &mut scope.modules[position])
    }

    /// The part that bears on the check of one function.
    pub fn around(&self, name: &str) -> Self {
        let members: FxHashMap<_, _> = self.functions.iter().map(|each| (each.function.name.as_str(), each)).collect();
        let (mut functions, mut seen, mut wanted) = (Vec::new(), FxHashSet::default(), vec![name]);
        while let Some(name) = wanted.pop() {
            if let Some(&member) = members.get(name).filter(|_| seen.insert(name)) {
                wanted.extend(member.callees.iter().map(String::as_str));
                functions.push(member.clone());
            }
        }
        // What a private global holds depends on who else uses it.
        if functions.iter().any(|member| !member.globals.is_empty()) {
            functions.clone_from(&self.functions);
        }
        Self {
            name: self.name.clone(),
            origin: self.origin,
            globals: self.globals.clone(),
            functions,
            modules: Vec::new(),
        }
    }

    /// Whether it has every symbol that its functions name.
    pub fn is_closed(&self) -> bool {
        self.functions.iter().all(|member| {
            member.callees.iter().all(|name| self.function(name).is_some())
                && member.globals.iter().all(|name| self.globals.iter().any(|global| global.name == *name))
        })
    }

    /// What it is made of. Two scopes that are made of the same are the same program.
    pub fn origins(&self) -> Vec<Origin> {
        let functions = self.functions.iter().map(|member| member.origin);
        self.origin.into_iter().chain(functions).chain(self.modules.iter().flat_map(Self::origins)).collect()
    }

    pub fn verified(&self) -> Result<Module, ReadError> {
        let mut module = self.module();
        ir::verify::admit(&mut module)?;
        Ok(module)
    }

    fn module(&self) -> Module {
        Module {
            name: self.name.clone(),
            globals: self.globals.to_vec(),
            functions: self.functions.iter().map(|member| member.function.clone()).collect(),
            modules: self.modules.iter().map(Self::module).collect(),
            ..Module::default()
        }
    }
}
