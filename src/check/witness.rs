//! Finds an input on which BEFORE is defined, without which a proof would be vacuous.
//!
//! Running the interpreter would cost time in the size of the tiles. So BEFORE's hazards are specialized to an input
//! whose elements are all equal, and excluded for all lanes, elements and iterations at once.

use super::{
    Pair,
    facts::tightest,
    model::environment_of,
    prover::{Effort, Prover},
    races::for_each_race,
    trials::{plain_environment, set_shapes, trial},
};
use crate::{
    interpreter::{
        Fill,
        environment::{Environment, Source},
    },
    semantics::Domain,
    solver::{self, Answer},
    symbolic::{Execution, Input, World},
    term::{Symbol, Term, TermMap, Terms},
};

/// The most restrictions to show.
const MAX_RESTRICTIONS: usize = 8;

#[derive(Default)]
pub struct Witness {
    /// Whether an input was shown to be one.
    pub found: bool,
    /// If not, an input that the interpreter may find to be one.
    pub candidate: Option<Environment>,
    /// Some of what BEFORE's being defined demands of its inputs.
    pub restrictions: Vec<String>,
}

pub fn find(pair: &Pair, prover: &Prover, before: &Execution) -> Witness {
    let world = prover.world;
    let plain = [1, 0].into_iter().map(|scalar| {
        let mut environment = plain_environment(pair, scalar);
        // Nothing is run, so room costs nothing.
        set_shapes(pair, &mut environment, |_| 1 << 36);
        environment
    });
    let inputs = plain.chain([1, 2].into_iter().chain(12..24).map(|number| trial(pair, number, false)));
    let mut found = inputs.into_iter().any(|environment| is_defined_on(world, before, environment));
    let demands = demands(prover, before);
    let mut candidate = None;
    if !found
        && prover.effort == Effort::Full
        && let Answer::Model(model) = prover.small_model(demands.clone())
    {
        let environment = environment_of(pair, world, before, &model);
        found = is_defined_on(world, before, environment.clone());
        candidate = Some(environment);
    }
    let name = |symbol| match world.meaning(symbol)?.0 {
        Input::Argument(position) => {
            Some(&pair.before.function.parameters[position]).filter(|p| p.ty.shape().is_empty()).map(|p| p.name.clone())
        }
        Input::Size(id, axis) => Some(format!("dim({}, {axis})", pair.launch.buffers[id].name)),
        _ => None,
    };
    let described = demands.into_iter().filter_map(|demand| Some((demand, describe(world, demand, &name)?)));
    let mut shown: Vec<_> = described.take(MAX_RESTRICTIONS).collect();
    drop_redundant(&mut shown, |own, other| implies(&world.terms, other.0, own.0));
    Witness { found, candidate, restrictions: shown.into_iter().map(|(_, text)| text).collect() }
}

fn implies(d: &Terms, premise: Term, conclusion: Term) -> bool {
    solver::contradictory(d, premise, &[d.not(conclusion)])
}

/// Drops each item that adds nothing to another one that is kept.
fn drop_redundant<T>(items: &mut Vec<T>, adds_nothing_to: impl Fn(&T, &T) -> bool) {
    for position in (0..items.len()).rev() {
        let own = items.remove(position);
        if !items.iter().any(|other| adds_nothing_to(&own, other)) {
            items.insert(position, own);
        }
    }
}

/// The facts about the first and last elements, in the first and last iterations.
fn demands(prover: &Prover, before: &Execution) -> Vec<Term> {
    let d = &prover.world.terms;
    let mut demands = prover.facts.at_corners();
    demands.truncate(1024);
    // Sibling loops share a variable. Any value within its range gives a true instance, if not always the last.
    for executed in before.loops.iter().rev().take(16) {
        let (iteration, last) = (executed.iteration, d.sub(executed.entry.count, d.int(1)));
        let exists = d.within(last, d.int(d.range(iteration).greatest + 1));
        let instances = |&demand: &Term| {
            let [first, last] = [d.int(0), last].map(|value| d.substitute(demand, &[(iteration, value)]));
            if last == demand {
                vec![demand]
            } else {
                [d.conjuncts(first), d.conjuncts(d.or(d.not(exists), last))].concat()
            }
        };
        demands = demands.iter().flat_map(instances).take(1024).collect();
    }
    itertools::Itertools::unique(tightest(d, demands).into_iter()).collect()
}

/// A demand, or `a or b` for one that applies only if a loop runs or a branch is taken.
fn describe(world: &World, demand: Term, name: &dyn Fn(Symbol) -> Option<String>) -> Option<String> {
    let d = &world.terms;
    let mut alternatives: Vec<Term> = d.conjuncts(d.not(demand)).into_iter().map(|part| d.not(part)).collect();
    alternatives.truncate(6);
    drop_redundant(&mut alternatives, |&own, &other| implies(d, own, other));
    let is_complete = d.conjuncts(d.not(demand)).len() <= 6 && !solver::contradictory(d, d.not(demand), &[]);
    let spell = |&alternative: &Term| {
        let parts = d.conjuncts(alternative).into_iter().map(|part| d.display_condition(part, name));
        Some(parts.collect::<Option<Vec<_>>>()?.join(" and "))
    };
    Some(alternatives.iter().map(spell).collect::<Option<Vec<_>>>().filter(|_| is_complete)?.join(", or "))
}

/// Whether BEFORE is certainly defined on the scalars and shapes of `environment`, with ones or zeros elsewhere.
fn is_defined_on(world: &World, before: &Execution, mut environment: Environment) -> bool {
    let d = &world.terms;
    [Fill::Ones, Fill::Zeros].into_iter().any(|fill| {
        environment.fill = fill;
        let value = |symbol| {
            let (input, ty) = world.meaning(symbol)?;
            let constant =
                match input {
                    Input::Size(id, axis) => environment.shapes[&id][axis],
                    Input::Unwritten(_) | Input::Overlap { .. } | Input::Blend { .. } => return None,
                    // That it does not run at all is the one way to know that a `while` loop ends.
                    Input::TripCount(..) => 0,
                    Input::Argument(position) => {
                        environment.element(Source::Argument { position, lane: 0 }, 0, ty, true)
                    }
                    Input::Contents(_) | Input::Output { .. } => Environment { fill, ..Environment::default() }
                        .element(Source::Call { lane: 0, call: 0, slot: 0 }, 0, ty, false),
                };
            Some(d.number(constant))
        };
        let mut done = TermMap::default();
        let mut is_excluded = |violation| solver::contradictory(d, d.specialize(violation, &value, &mut done), &[]);
        before.hazards.iter().all(|hazard| is_excluded(hazard.violation))
            && for_each_race(world, before, |race| if is_excluded(race.violation) { Ok(()) } else { Err(()) }).is_ok()
    })
}
