//! The labelled pairs in `tests/data`.

use std::{
    fs,
    path::{Path, PathBuf},
};

use itertools::Itertools;

/// One row of a manifest.
pub struct Pair {
    /// The stem of its files.
    pub name: String,
    /// The compiler's pass that made it.
    pub pass: String,
    /// `equivalent`, `equivalent-reassoc`, or the kind of the fault.
    pub expected: String,
    /// The tool, its version and its options, then `;` and any edit.
    origin: String,
    /// The input of the pass.
    pub before: PathBuf,
    /// Its output.
    pub after: PathBuf,
}

impl Pair {
    /// Whether AFTER refines BEFORE, given `no-alias` and `reassoc`.
    pub fn is_equivalent(&self) -> bool {
        self.expected.starts_with("equivalent")
    }

    /// The options with which `mlir-opt` 22 made the pair, unless another version did.
    pub fn mlir_opt_22_options(&self) -> Option<Vec<String>> {
        let (command, _edit) = self.origin.strip_prefix("mlir-opt 22.")?.split_once(';')?;
        Some(command.split(" --").skip(1).map(|option| format!("--{}", option.replace('"', ""))).collect())
    }
}

/// The pairs of `tests/data/{corpus}`.
pub fn pairs(corpus: &str) -> Vec<Pair> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data").join(corpus);
    let manifest = fs::read_to_string(folder.join("manifest.tsv")).unwrap();
    let extension = if corpus == "pypto" { "py" } else { "mlir" };
    let pair = |row: &str| {
        let (name, pass, expected, origin) = row.split('\t').map(str::to_owned).next_tuple().unwrap();
        let [before, after] = ["before", "after"].map(|side| folder.join(format!("{name}.{side}.{extension}")));
        Pair { name, pass, expected, origin, before, after }
    };
    manifest.lines().skip(1).map(pair).collect()
}
