//! Helpers that the tests and the benchmark share.

pub mod corpus;

use std::{
    io::{Seek, Write},
    process::Command,
};

use tilecert::{frontend, ir::Module, limits::Deadline};

/// The module in a text that tilecert must accept.
pub fn read(text: &str) -> Module {
    frontend::read(text.as_bytes(), Deadline::default()).unwrap_or_else(|error| panic!("{error:?} in\n{text}"))
}

/// What a command prints for an input that it must accept.
pub fn pipe(command: &mut Command, text: &str) -> String {
    let mut input = tempfile::tempfile().unwrap();
    input.write_all(text.as_bytes()).and_then(|()| input.rewind()).unwrap();
    let output = command.stdin(input).output();
    let output = output.unwrap_or_else(|error| panic!("{command:?}: {error}; `make test` installs the tools"));
    assert!(output.status.success(), "{command:?}: {}\n{}", output.status, String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// What `mlir-opt` prints for a text that it must accept.
pub fn mlir_opt(text: &str, options: &[&str]) -> String {
    pipe(Command::new("mlir-opt-22").arg("--allow-unregistered-dialect").args(options), text)
}
