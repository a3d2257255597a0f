//! The index arithmetic of the `affine` dialect.

use crate::{case::Case, comparison::assert_agreement};

const VALUES: [i64; 12] = [-(1 << 40) - 1, -25, -8, -7, -1, 0, 1, 7, 8, 23, 25, (1 << 40) + 1];
const DIVISORS: [i64; 4] = [1, 2, 3, 8];

#[test]
fn maps() {
    let maps = [
        ("apply", "i * 3 - j + n * -5 + 2"),
        ("apply", "i floordiv 8"),
        ("apply", "i ceildiv 8"),
        ("apply", "i mod 8"),
        ("apply", "i floordiv n"),
        ("apply", "i ceildiv n"),
        ("apply", "i mod n"),
        ("apply", "i * n + j"),
        ("apply", "-i floordiv 3 + (i - j) mod 7 * 2 - (j ceildiv 4) floordiv 3"),
        ("min", "i, j - n, 7"),
        ("max", "i, j floordiv n, -7"),
    ];
    assert_agreement(maps.map(|(op, results)| {
        let body = format!("%r = affine.{op} affine_map<(i, j)[n] -> ({results})>(%i, %j)[%n]");
        Case::new("%i: index, %j: index, %n: index", &body, "index")
            .leading([&VALUES[..], &VALUES, &DIVISORS].map(<[_]>::to_vec))
    }));
}

#[test]
fn delinearize_and_linearize() {
    let delinearize = |basis| {
        let body = format!(
            "%digits:3 = affine.delinearize_index %i into ({basis}) : index, index, index
            %r = vector.from_elements %digits#0, %digits#1, %digits#2 : vector<3xindex>"
        );
        Case::new("%i: index, %n: index", &body, "vector<3xindex>")
    };
    let linearize = |keyword, basis| {
        let body = format!("%r = affine.linearize_index {keyword} [%i, %j, %k] by ({basis}) : index");
        Case::new("%i: index, %j: index, %k: index, %n: index", &body, "index")
    };
    let without_bound = ["3, 4", "%n, 4", "3, %n"];
    let with_bound = ["2, 3, 4", "2, %n, 4", "%n, 3, 4"];
    let mut cases = Vec::new();
    cases.extend(without_bound.map(|basis| delinearize(basis).leading([VALUES.to_vec(), DIVISORS.to_vec()])));
    cases.extend(with_bound.map(|basis| delinearize(basis).leading([0..24, 3..6])));
    for basis in [without_bound, with_bound].concat() {
        cases.push(linearize("", basis).leading([-2..4, -2..6, -2..6, 1..4]));
        cases.push(linearize("disjoint", basis).leading([0..2, 0..3, 0..4, 4..6]));
    }
    assert_agreement(cases);
}
