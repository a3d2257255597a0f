//! Carries out each command, up to the point of printing.

use std::path::{Path, PathBuf};

use tilecert::{
    CheckError, CheckOptions, Inputs, Optimized, Pass, Report, RunOptions, Side, SourceFile, Step, Verdict,
    frontend::{self, ReadError, Reading, stages},
    interpreter::{Fill, RunError},
    ir::{Span, Stage},
    limits::TimedOut,
    report::{Source, Sources, json, text},
};

use crate::{
    arguments::{Command, Common, Format, Language},
    trace,
};

/// The exit status.
#[derive(Clone, Copy, Default)]
pub enum Status {
    #[default]
    Success = 0,
    Refuted = 1,
    InputError = 2,
    Inconclusive = 3,
}

/// All that a command has to say.
#[derive(Default)]
pub struct Response {
    pub status: Status,
    pub stdout: String,
    pub stderr: String,
    pub file: Option<(PathBuf, String)>,
}

impl Response {
    pub fn error(path: &Path, span: Option<Span>, cause: impl std::fmt::Display) -> Self {
        let position = span.map(|span| format!(":{span}")).unwrap_or_default();
        let stderr = text::printable(&format!("{}{position}: error: {cause}\n", path.display()));
        Self { status: Status::InputError, stderr, ..Self::default() }
    }

    pub fn inconclusive(self) -> Self {
        Self { status: Status::Inconclusive, ..self }
    }
}

pub fn status(verdict: &Verdict) -> Status {
    match verdict {
        Verdict::Proved { .. } => Status::Success,
        Verdict::Refuted(_) | Verdict::IllFormed(_) => Status::Refuted,
        _ => Status::Inconclusive,
    }
}

fn read(path: &Path) -> Result<SourceFile, Response> {
    SourceFile::read(path).map_err(|error| Response::error(path, None, error))
}

fn unreadable(error: CheckError, before: &Path, after: &Path) -> Response {
    match error {
        CheckError::Read(side, error) => {
            Response::error(if side == Side::Before { before } else { after }, error.span(), error)
        }
        _ => Response::error(before, Some(Span { line: 1, column: 1 }), error),
    }
}

fn malformed_json(path: &Path, error: &serde_json::Error) -> Response {
    let (line, column, message) = (error.line(), error.column(), error.to_string());
    let cause = message.trim_end_matches(&format!(" at line {line} column {column}"));
    // Before the first character of a line, `serde_json` says column 0.
    Response::error(path, Some(Span { line: line as u32, column: column.max(1) as u32 }), cause)
}

/// The pass that the user names, or else the one that wrote the dump at `path`.
fn pass_name<'a>(pass: Option<&'a str>, path: &'a Path) -> Option<&'a str> {
    pass.or_else(|| stages::pass_of(path))
}

/// How `opt` reads a PyPTO dump on which `first` is to run.
fn input_stage(file: &Path, pass: Option<&str>, first: Pass) -> Stage {
    let side = if pass.is_some() { Side::Before } else { Side::After };
    let implied = pass_name(pass, file).and_then(stages::around).map_or(Stage::Values, |stages| stages[side as usize]);
    // Until its copies are spelled out, a dump can be read in two ways, and each memory pass needs one of them.
    match (implied, first) {
        (Stage::Values, Pass::FixupYields) => Stage::YieldsCopy,
        (Stage::YieldsCopy, Pass::ReuseMemory) => Stage::Values,
        _ => implied,
    }
}

pub fn carry_out(command: &Command, common: &Common, shared: &trace::Shared) -> Result<Response, Response> {
    match command {
        Command::Check { before, after, pass, entry } => {
            let pass = pass_name(pass.as_deref(), after);
            let options = CheckOptions { stages: pass.and_then(stages::around), ..common.options(entry.as_deref()) };
            let (old, new) = (read(before)?, read(after)?);
            let report =
                tilecert::check(&old.bytes, &new.bytes, &options).map_err(|error| unreadable(error, before, after))?;
            Ok(checked(&report, pass, Sources { before: old.source(), after: new.source() }, common.format))
        }
        Command::Trace(arguments) => trace::carry_out(arguments, common, shared),
        Command::Opt { file, passes, pass, emit: Language::Mlir, output } => {
            let options = CheckOptions {
                stages: Some([input_stage(file, pass.as_deref(), passes[0]); 2]),
                ..common.options(None)
            };
            let input = read(file)?;
            let result = tilecert::optimize(&input.bytes, passes, &options);
            let result = result.map_err(|error| unreadable(error, file, Path::new("<output of the pass>")))?;
            Ok(optimized(&result, input.source(), output.as_deref(), common.format))
        }
        Command::Run { file, inputs, seed, pass, entry } => {
            let stage = pass_name(pass.as_deref(), file).and_then(stages::around).map(|[_, output]| output);
            run(file, stage, inputs.as_deref(), *seed, entry.as_deref(), common)
        }
    }
}

/// What to say when a command has not come back in time.
pub fn timed_out(command: &Command, common: &Common, shared: &trace::Shared) -> Response {
    let report = Report::of_file(Verdict::Unknown(TimedOut.to_string()));
    match command {
        Command::Check { after, pass, .. } => {
            let source = Source { name: &after.to_string_lossy(), text: &[] };
            checked(
                &report,
                pass_name(pass.as_deref(), after),
                Sources { before: source, after: source },
                common.format,
            )
        }
        Command::Trace(arguments) => trace::so_far(arguments, common.format, shared),
        Command::Opt { file, passes, .. } => {
            let steps =
                vec![Step { pass: passes[0], report, text: String::new(), memory: Vec::new(), time: common.timeout }];
            optimized(&Optimized { steps }, Source { name: &file.to_string_lossy(), text: &[] }, None, common.format)
        }
        Command::Run { file, .. } => Response::error(file, None, TimedOut).inconclusive(),
    }
}

fn checked(report: &Report, pass: Option<&str>, sources: Sources, format: Format) -> Response {
    let stdout = match format {
        Format::Text => text::check(report, pass, sources),
        Format::Json => format!("{}\n", json::check(report, pass)),
    };
    Response { status: status(report.verdict()), stdout, ..Response::default() }
}

fn optimized(result: &Optimized, source: Source, output: Option<&Path>, format: Format) -> Response {
    let last = result.steps.last().map(|step| step.report.verdict());
    let mut response = Response { status: last.map_or(Status::Success, status), ..Response::default() };
    match format {
        Format::Text => response.stderr = text::pipeline(result, source),
        Format::Json => response.stdout = format!("{}\n", json::pipeline(result)),
    }
    match (result.output(), output) {
        (Some(program), Some(path)) => response.file = Some((path.to_owned(), program.to_owned())),
        (Some(program), None) => response.stdout = program.to_owned(),
        (None, _) => {}
    }
    response
}

fn run(
    file: &Path,
    stage: Option<Stage>,
    inputs_file: Option<&Path>,
    seed: Option<u64>,
    entry: Option<&str>,
    common: &Common,
) -> Result<Response, Response> {
    let options = common.options(entry);
    let input = read(file)?;
    let reading = Reading { stage, target: options.target };
    let module = frontend::read_as(&input.bytes, reading, options.deadline).map_err(|error| match error {
        ReadError::Unsupported(_) | ReadError::TimedOut(_) => Response::error(file, error.span(), error).inconclusive(),
        _ => Response::error(file, error.span(), error),
    })?;
    let mut inputs = match inputs_file {
        Some(path) => Inputs::from_json(&read(path)?.bytes).map_err(|error| malformed_json(path, &error))?,
        None => Inputs { fill: if seed.is_some() { Fill::Random } else { Fill::Counting }, ..Inputs::default() },
    };
    inputs.seed = seed.unwrap_or(inputs.seed);
    let options = RunOptions { entry: options.entry, launch: options.launch, inputs, deadline: options.deadline };
    let outcome = tilecert::run(&module, &options).map_err(|error| match &error {
        RunError::Inputs(_) => Response::error(inputs_file.unwrap_or(file), None, error),
        RunError::NoSuchEntry(_) | RunError::AmbiguousEntry(_) => Response::error(file, None, error),
        RunError::Unsupported(unsupported) => Response::error(file, Some(unsupported.span), error).inconclusive(),
        RunError::TooLarge | RunError::TimedOut(_) => Response::error(file, None, error).inconclusive(),
    })?;
    let stdout = match common.format {
        Format::Text => text::run(&outcome, input.source()),
        Format::Json => format!("{}\n", json::run(&outcome)),
    };
    Ok(Response {
        status: if outcome.fault.is_some() { Status::Refuted } else { Status::Success },
        stdout,
        ..Response::default()
    })
}
