//! Times a job and takes its peak memory.
//!
//! Each job is measured from a fresh copy of this program. Linux starts a child's peak at its parent's, and the
//! library's allocator keeps what earlier jobs freed, so one long-lived process would inflate the small figures.

use std::{
    env, fs,
    path::PathBuf,
    process::{Command, Stdio},
    time::{Duration, Instant},
};

use serde::{Deserialize, Serialize};
use tilecert::{Assume, CheckOptions, Pass, frontend::stages, limits::Deadline};
use wait4::Wait4;

use crate::common::pipe;

const JOB_VARIABLE: &str = "TILECERT_BENCH_JOB";
const TIMEOUT: Duration = Duration::from_secs(20);
/// A job is repeated this often, unless it has used up [`ENOUGH`] before.
const RUNS: usize = 11;
const ENOUGH: Duration = Duration::from_secs(2);

/// Something that tilecert does, under `no-alias` and `reassoc`.
#[derive(Clone, Serialize, Deserialize)]
pub enum Work {
    Check { before: PathBuf, after: PathBuf, pass: String },
    Opt { file: PathBuf, passes: Vec<String> },
}

#[derive(Serialize, Deserialize)]
pub enum Job {
    Process(Work),
    /// Without the start of the process and the reading of files. Memory counts from the first call.
    Library(Work),
    MlirOpt {
        file: PathBuf,
        options: Vec<String>,
    },
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Cost {
    /// The fastest run, since other load on the machine only ever adds time.
    pub milliseconds: f64,
    pub megabytes: f64,
    /// The exit status; for the library, 0 if the work was proved and else 1.
    pub status: i32,
}

impl Job {
    pub fn measure(&self) -> Cost {
        let mut fresh = Command::new(env::current_exe().unwrap());
        serde_json::from_str(&pipe(fresh.env(JOB_VARIABLE, serde_json::to_string(self).unwrap()), "")).unwrap()
    }
}

/// Measures the job that this process was started for, if there is one.
pub fn serve() -> bool {
    let Ok(job) = env::var(JOB_VARIABLE) else { return false };
    let cost = match serde_json::from_str(&job).unwrap() {
        Job::Process(work) => of_process(&mut command(&work)),
        Job::Library(work) => of_library(&work),
        Job::MlirOpt { file, options } => of_process(Command::new("mlir-opt-22").arg(file).args(options)),
    };
    println!("{}", serde_json::to_string(&cost).unwrap());
    true
}

/// Repeats `run`, which gives a status and the peak in bytes.
fn repeat(mut run: impl FnMut() -> (i32, u64)) -> Cost {
    let (first_start, mut times) = (Instant::now(), Vec::new());
    let (mut status, mut peak) = (0, 0);
    while times.len() < RUNS && first_start.elapsed() < ENOUGH {
        let start = Instant::now();
        let (this_status, this_peak) = run();
        times.push(start.elapsed().as_secs_f64() * 1e3);
        (status, peak) = (status.max(this_status), peak.max(this_peak));
    }
    Cost { milliseconds: times.into_iter().fold(f64::INFINITY, f64::min), megabytes: peak as f64 / 1e6, status }
}

fn command(work: &Work) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_tilecert"));
    match work {
        Work::Check { before, after, pass } => command.args(["check", "--pass", pass]).args([before, after]),
        Work::Opt { file, passes } => command.args(["opt", "--passes", &passes.join(",")]).arg(file),
    };
    command.args(["--assume", "no-alias,reassoc", "--timeout", &TIMEOUT.as_secs().to_string()]);
    command
}

fn of_process(command: &mut Command) -> Cost {
    // Cargo sets a library path, which would make the loader search more folders than it does for a user.
    command.env_remove("LD_LIBRARY_PATH").stdout(Stdio::null()).stderr(Stdio::null());
    repeat(|| {
        let used = command.spawn().and_then(Wait4::wait4).unwrap();
        (used.status.code().unwrap_or_else(|| panic!("{command:?}: {}", used.status)), used.rusage.maxrss)
    })
}

fn of_library(work: &Work) -> Cost {
    let mut stages = None;
    let is_proved: Box<dyn Fn(&CheckOptions) -> bool> = match work {
        Work::Check { before, after, pass } => {
            stages = stages::around(pass);
            let [before, after] = [before, after].map(|path| fs::read(path).unwrap());
            Box::new(move |options| tilecert::check(&before, &after, options).unwrap().verdict().is_proved())
        }
        Work::Opt { file, passes } => {
            let source = fs::read(file).unwrap();
            let passes: Vec<Pass> = passes.iter().map(|pass| pass.parse().unwrap()).collect();
            Box::new(move |options| tilecert::optimize(&source, &passes, options).unwrap().output().is_some())
        }
    };
    let (assume, baseline) = (Assume { no_alias: true, reassoc: true }, own_peak());
    let cost = repeat(|| {
        let options = CheckOptions { assume, stages, deadline: Deadline::after(TIMEOUT), ..CheckOptions::default() };
        (i32::from(!is_proved(&options)), 0)
    });
    Cost { megabytes: (own_peak() - baseline) / 1e3, ..cost }
}

/// In kilobytes.
fn own_peak() -> f64 {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let kibibytes = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.trim().strip_suffix(" kB"));
    kibibytes.unwrap().parse::<f64>().unwrap() * 1.024
}
