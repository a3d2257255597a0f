//! Spells simple conditions on named inputs for the user.

use itertools::Itertools;

use super::{Head, Linear, Symbol, Term, Terms};

type Names<'a> = &'a dyn Fn(Symbol) -> Option<String>;

impl Terms {
    /// A comparison such as `%n + 4 <= dim(%A, 0)`; `None` for anything that needs more than sums and quotients of
    /// the inputs that `name` knows.
    pub fn display_condition(&self, condition: Term, name: Names) -> Option<String> {
        let (holds, atom) =
            if *self.head(condition) == Head::Not { (false, self.arguments(condition)[0]) } else { (true, condition) };
        let mut sum = self.linear(*self.arguments(atom).first()?);
        let relation = match (self.head(atom), holds) {
            (Head::NonNegative, true) => ">=",
            (Head::NonNegative, false) => {
                sum.constant += 1;
                "<="
            }
            (Head::Zero, true) => "==",
            (Head::Zero, false) => "!=",
            _ => return None,
        };
        let mut right = sum.split_off(|_, factor| factor < 0);
        right.constant = std::mem::take(&mut sum.constant);
        right.negate();
        Some(format!("{} {relation} {}", self.display_sum(&sum, name)?, self.display_sum(&right, name)?))
    }

    fn display_sum(&self, sum: &Linear, name: Names) -> Option<String> {
        let part = |&(atom, factor): &(Term, i128)| {
            let atom = match *self.head(atom) {
                Head::Apply(symbol) => name(symbol)?,
                Head::DivBy(divisor) => {
                    let dividend = self.arguments(atom)[0];
                    let text = self.display_sum(&self.linear(dividend), name)?;
                    let text = if self.arguments(dividend).is_empty() { text } else { format!("({text})") };
                    format!("({text} floordiv {divisor})")
                }
                _ => return None,
            };
            Some(if factor == 1 { atom } else { format!("{factor} * {atom}") })
        };
        let parts: Vec<String> = sum.parts.iter().map(part).collect::<Option<_>>()?;
        let constant = (sum.constant != 0 || parts.is_empty()).then(|| sum.constant.to_string());
        Some(parts.into_iter().chain(constant).join(" + ").replace("+ -", "- "))
    }
}
