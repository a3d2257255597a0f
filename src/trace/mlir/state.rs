//! The module as far as the dumps so far tell it. Where they do not, a step has no BEFORE: nothing is guessed.

use std::sync::Arc;

use itertools::Itertools;

use crate::{
    frontend::ReadError,
    ir::Body,
    trace::{
        comparison::Lack,
        scope::{Member, Scope},
    },
};

/// The names of the modules that lead to an op, below the outermost. A log does not give them.
type Place<'a> = Option<&'a [Option<String>]>;

/// What one dump shows.
pub enum Piece<'a> {
    Function(Arc<Member>, Place<'a>),
    Module(Scope, Place<'a>),
    Unreadable(ReadError),
}

impl<'a> Piece<'a> {
    pub fn new(parsed: Result<Scope, ReadError>, is_function: bool, place: Place<'a>) -> Self {
        match parsed {
            Ok(scope) if is_function && scope.functions.len() == 1 => Self::Function(scope.functions[0].clone(), place),
            Ok(scope) => Self::Module(scope, place),
            Err(error) => Self::Unreadable(error),
        }
    }

    /// The name of the op, if it is a function.
    pub fn function(&self) -> Option<&str> {
        if let Self::Function(member, _) = self { Some(&member.function.name) } else { None }
    }

    /// The name of the op.
    pub fn symbol(&self) -> Option<&str> {
        if let Self::Module(scope, _) = self { scope.name.as_deref() } else { self.function() }
    }
}

/// BEFORE and AFTER.
type Sides = [Result<Scope, Lack>; 2];

pub struct State {
    top: Scope,
    /// Why `top` is not the whole module, if it is not.
    gap: Option<Gap>,
}

enum Gap {
    /// It holds only the functions that have been dumped.
    NoInput,
    /// It holds only those dumped since this error.
    Unreadable(ReadError),
    /// It lacks a dump of this symbol, which fits several places.
    Ambiguous(String),
}

impl State {
    pub fn new(input: Option<Result<Scope, ReadError>>) -> Self {
        match input {
            Some(Ok(top)) => Self { top, gap: None },
            Some(Err(error)) => Self { top: Scope::default(), gap: Some(Gap::Unreadable(error)) },
            None => Self { top: Scope::default(), gap: Some(Gap::NoInput) },
        }
    }

    /// Takes in a dump, and gives what to compare, unless the dump has no bearing on `entry`.
    pub fn update(&mut self, piece: &Piece, entry: Option<&str>) -> Option<Sides> {
        match piece {
            Piece::Function(member, place) => self.update_function(member, *place, entry),
            Piece::Module(scope, place) => Some([self.update_module(scope, *place), Ok(scope.clone())]),
            Piece::Unreadable(error) => {
                // The pass is not to blame for IR that was broken already.
                let before = match self.gap {
                    Some(Gap::Unreadable(ReadError::IllFormed(_))) => Err(self.lack()),
                    _ => Ok(Scope::default()),
                };
                *self = Self::new(Some(Err(error.clone())));
                Some([before, Err(Lack::Unreadable(error.clone()))])
            }
        }
    }

    fn update_function(&mut self, member: &Arc<Member>, place: Place, entry: Option<&str>) -> Option<Sides> {
        let name = &member.function.name;
        let paths = self.paths(place, |scope| scope.function(name).is_some());
        if paths.len() > 1 {
            self.gap = Some(Gap::Ambiguous(format!("@{name}")));
            let mut alone = Scope::default();
            alone.put(member.clone());
            return Some([Err(self.lack()), Ok(alone)]);
        }
        let scope = match paths.first() {
            Some(path) => self.top.at(path),
            None => self.make_place(place.unwrap_or_default()),
        };
        let before = scope.around(entry.unwrap_or(name));
        scope.put(member.clone());
        let after = scope.around(entry.unwrap_or(name));
        after.function(name)?;
        let is_known = !paths.is_empty() && (self.gap.is_none() || (before.is_closed() && after.is_closed()));
        Some([if is_known { Ok(before) } else { Err(self.lack()) }, Ok(after)])
    }

    /// Gives the module that `new` replaces.
    fn update_module(&mut self, new: &Scope, place: Place) -> Result<Scope, Lack> {
        let mut paths = self.paths(place, |scope| place.is_some() || scope.name == new.name);
        if paths.len() > 1 {
            // A module without a name may hold another, and only the outer of the two holds as many.
            paths.retain(|path| self.top.at(path).modules.len() == new.modules.len());
            if paths.len() != 1 {
                self.gap = Some(Gap::Ambiguous("a module".to_owned()));
                return Err(self.lack());
            }
        }
        let (old, is_top) = match paths.first() {
            Some(path) => (Some(std::mem::replace(self.top.at(path), new.clone())), path.is_empty()),
            None => {
                *self.make_place(place.unwrap_or_default()) = new.clone();
                (None, place.is_none_or(<[_]>::is_empty))
            }
        };
        let before = old.filter(|old| match self.gap {
            None => true,
            // A nested pass runs on every function, so its dumps may well have shown the whole module.
            Some(Gap::NoInput) => old.is_closed() && defines_all_of(old, new),
            Some(_) => false,
        });
        let before = before.ok_or_else(|| self.lack());
        if is_top {
            self.gap = None;
        }
        before
    }

    /// The paths of the scopes that fit.
    fn paths(&self, place: Place, fits: impl Fn(&Scope) -> bool) -> Vec<Vec<usize>> {
        let is_at_place = |path: &[usize]| {
            let names = path.iter().scan(&self.top, |scope, &position| {
                *scope = &scope.modules[position];
                Some(&scope.name)
            });
            place.is_none_or(|place| names.eq(place))
        };
        let nested = self.top.nested().into_iter();
        nested.filter(|(path, scope)| is_at_place(path) && fits(scope)).map(|(path, _)| path).collect()
    }

    /// The scope at `place`, which is made if no dump has shown it yet.
    fn make_place(&mut self, place: &[Option<String>]) -> &mut Scope {
        place.iter().fold(&mut self.top, |scope, name| {
            let position = scope.modules.iter().position(|inner| inner.name == *name).unwrap_or(scope.modules.len());
            if position == scope.modules.len() {
                scope.modules.push(Scope::default());
                scope.modules[position].name.clone_from(name);
            }
            &mut scope.modules[position]
        })
    }

    fn lack(&self) -> Lack {
        Lack::Unseen(match &self.gap {
            Some(Gap::Unreadable(error)) => return Lack::Unreadable(error.clone()),
            Some(Gap::NoInput) => "its input is not dumped; give the initial IR with --input".to_owned(),
            Some(Gap::Ambiguous(symbol)) => {
                format!("a dump of {symbol} fits several places; print with --mlir-print-ir-module-scope")
            }
            None => "the IR before it has no op of this name; is --input the file that was compiled?".to_owned(),
        })
    }
}

/// Whether `old` has a function, and one for each that `new` defines.
fn defines_all_of(old: &Scope, new: &Scope) -> bool {
    let names = |scope: &Scope| {
        let members = scope.nested().into_iter().flat_map(|(_, scope)| &scope.functions);
        let defined = members.filter(|member| !matches!(member.function.body, Body::External));
        defined.map(|member| member.function.name.clone()).counts()
    };
    let (old, new) = (names(old), names(new));
    !old.is_empty() && new.iter().all(|(name, count)| old.get(name).is_some_and(|known| known >= count))
}
