//! The conditions under which a piece of code runs.

use std::rc::Rc;

use smallvec::SmallVec;

use super::World;
use crate::{
    semantics::Domain,
    term::{Head, Term, VarSet},
};

/// A nest of branches, loops and warp regions.
#[derive(Clone, Debug)]
pub struct Scope {
    /// The conditions that do not depend on the lane. They hold whenever any lane is here.
    pub uniform: Rc<[Term]>,
    /// The other conditions, about [`World::lane`].
    pub varying: Term,
    /// [`World::lane`], or a constant if only that lane can be here.
    pub lane: Term,
    /// For each loop around it, outermost first, its number in the execution and its iteration.
    pub loops: SmallVec<[(usize, Term); 4]>,
    /// Whether [`World::lane`] is here.
    pub path: Term,
    /// Whether [`Self::lane`] is here.
    pub guard: Term,
}

impl Scope {
    pub fn function(world: &World) -> Self {
        let (varying, path, guard) = (Term::TRUE, Term::TRUE, Term::TRUE);
        Self { uniform: Rc::new([]), varying, lane: world.lane, loops: SmallVec::new(), path, guard }
    }

    /// The scope of the lanes here for which `condition`, about [`Self::lane`], holds.
    pub fn narrow(&self, world: &World, condition: Term) -> Self {
        let d = &world.terms;
        let mut scope = self.clone();
        let mut conditions = d.conjuncts(condition);
        if let Some(only) = conditions.iter().find_map(|&condition| only_lane(world, condition)) {
            conditions.push(self.varying);
            conditions.iter_mut().for_each(|condition| *condition = world.at_lane(*condition, only));
            (scope.lane, scope.varying) = (only, d.equal(world.lane, only));
        }
        let (varying, uniform): (Vec<_>, Vec<_>) = conditions.into_iter().partition(|&c| d.mentions(c, VarSet::LANE));
        scope.uniform = self.uniform.iter().copied().chain(uniform.into_iter().filter(|&c| c != Term::TRUE)).collect();
        scope.varying = d.and(scope.varying, d.all(varying));
        scope.path = d.and(d.build(&Head::And, &scope.uniform), scope.varying);
        scope.guard = world.at_lane(scope.path, scope.lane);
        scope
    }

    pub fn iterations(&self) -> SmallVec<[Term; 4]> {
        self.loops.iter().map(|&(_, iteration)| iteration).collect()
    }
}

/// The constant `c`, if `condition` is `lane == c`.
fn only_lane(world: &World, condition: Term) -> Option<Term> {
    let d = &world.terms;
    let difference = d.linear(*d.arguments(condition).first().filter(|_| *d.head(condition) == Head::Zero)?);
    (difference.parts[..] == [(world.lane, 1)]).then(|| d.int(-difference.constant))
}
