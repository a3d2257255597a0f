//! The binary as a user meets it: files and options in, reports and an exit status out.

mod bad_input;
mod folder;
mod opt;
mod options;
mod run;
mod trace_mlir;
mod trace_pypto;
mod verdicts;
