//! Runs the binary in a scratch folder, so that reports hold the same short paths everywhere.

use std::{
    fmt, fs,
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::Value as Json;
use tempfile::TempDir;

/// Checks the two files of [`Folder::with_pair`].
pub const CHECK: &str = "check before.mlir after.mlir";

pub struct Folder(TempDir);

#[derive(Debug, PartialEq, Eq)]
pub struct Reply {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

/// BEFORE and AFTER of a pair in `tests/data/warp`.
pub fn warp_pair(name: &str) -> [String; 2] {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/warp");
    ["before", "after"].map(|side| fs::read_to_string(folder.join(format!("{name}.{side}.mlir"))).unwrap())
}

/// A function of `%x` and `%y` that returns the result of `op`.
pub fn function(name: &str, op: &str) -> String {
    format!("func.func @{name}(%x: i32, %y: i32) -> i32 {{\n  %r = {op} : i32\n  return %r : i32\n}}\n")
}

impl Folder {
    pub fn with_file(name: &str, contents: impl AsRef<[u8]>) -> Self {
        Self(TempDir::new().unwrap()).and_file(name, contents)
    }

    pub fn with_pair([before, after]: [impl AsRef<[u8]>; 2]) -> Self {
        Self::with_file("before.mlir", before).and_file("after.mlir", after)
    }

    pub fn and_file(self, name: &str, contents: impl AsRef<[u8]>) -> Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
        self
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Runs the binary without any environment variable, which it must not need to find Z3.
    pub fn tilecert(&self, arguments: &str) -> Reply {
        let mut command = Command::new(env!("CARGO_BIN_EXE_tilecert"));
        let output = command.args(arguments.split_whitespace()).current_dir(&self.0).env_clear().output().unwrap();
        let status = output.status.code().unwrap_or_else(|| panic!("`{arguments}` crashed: {output:?}"));
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Reply { status, stdout, stderr }
    }

    /// The exit status and the JSON report.
    pub fn json(&self, arguments: &str) -> (i32, Json) {
        let reply = self.tilecert(&format!("{arguments} --format json"));
        assert_eq!(reply.stderr, "");
        (reply.status, serde_json::from_str(&reply.stdout).unwrap())
    }

    /// The exit status, the verdict and any kind, as in `1 refuted race`.
    pub fn verdict(&self, arguments: &str) -> String {
        let (status, report) = self.json(arguments);
        let words = ["verdict", "kind"].into_iter().filter_map(|field| report[field].as_str());
        words.fold(status.to_string(), |text, word| text + " " + word)
    }

    /// The exit status of a trace, then each step as in `2 cse @f refuted wrong-value`.
    pub fn steps(&self, arguments: &str) -> (i32, Vec<String>) {
        let reply = self.tilecert(&format!("trace {arguments} --format json"));
        let report: Json = serde_json::from_str(&reply.stdout).unwrap_or_else(|_| panic!("{reply}"));
        let step = |step: &Json| {
            let fields = [("", "pass"), ("@", "ran_on"), ("", "verdict"), ("", "kind")];
            let words = fields.iter().filter_map(|(sigil, field)| Some(format!(" {sigil}{}", step[field].as_str()?)));
            step["number"].to_string() + &words.collect::<String>()
        };
        (reply.status, report["steps"].as_array().unwrap().iter().map(step).collect())
    }

    /// The message of a usage or input error.
    pub fn error(&self, arguments: &str) -> String {
        let reply = self.tilecert(arguments);
        assert_eq!((reply.status, reply.stdout.as_str()), (2, ""), "{reply}");
        reply.stderr.trim_end().to_owned()
    }
}

impl fmt::Display for Reply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let stderr = self.stderr.lines().map(|line| format!("stderr: {line}\n")).collect::<String>();
        write!(f, "{}{stderr}exit {}", self.stdout, self.status)
    }
}
