//! The command line.

use std::{path::PathBuf, time::Duration};

use clap::{
    Args, Parser, Subcommand, ValueEnum,
    builder::{PossibleValuesParser, TypedValueParser},
};
use strum::VariantNames;
use tilecert::{Assume, CheckOptions, LaunchOptions, Pass, ir::Target, limits::Deadline};

/// Proves that a compiler pass kept the meaning of a tile, GPU or NPU kernel, or shows an input on which it did not.
#[derive(Parser)]
#[command(version, after_help = "Exit status: 0 proved, 1 refuted, 2 usage or input error, 3 inconclusive.")]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Clone, Subcommand)]
pub enum Command {
    /// Prove or refute one pass run by any compiler
    Check {
        /// The input of the pass
        before: PathBuf,
        /// Its output
        after: PathBuf,
        /// The name of the pass: it labels the report, and tells how to read PyPTO dumps [default: from AFTER's name]
        #[arg(long, value_name = "NAME", allow_hyphen_values = true)]
        pass: Option<String>,
        /// Check this function only
        #[arg(long, value_name = "NAME")]
        entry: Option<String>,
    },
    /// Check each step of a compiler's own dumps, and name the first wrong pass
    Trace(TraceArguments),
    /// Run tilecert's passes, certify each, and write the result if all are proved
    Opt {
        /// The program
        file: PathBuf,
        /// The passes, in order
        #[arg(long, required = true, value_delimiter = ',')]
        #[arg(value_parser = PossibleValuesParser::new(Pass::VARIANTS).try_map(|name| name.parse::<Pass>()))]
        passes: Vec<Pass>,
        /// Read a PyPTO dump as the input of this PyPTO pass [default: from the file's name]
        #[arg(long, value_name = "NAME", allow_hyphen_values = true)]
        pass: Option<String>,
        /// The language to write
        #[arg(long, value_enum, default_value_t)]
        emit: Language,
        /// Where to write it, instead of standard output
        #[arg(short, long, value_name = "FILE")]
        output: Option<PathBuf>,
    },
    /// Interpret a program
    Run {
        /// The program
        file: PathBuf,
        /// The inputs, as JSON; whatever is left out is generated
        #[arg(long, value_name = "FILE")]
        inputs: Option<PathBuf>,
        /// Generate random inputs from this seed
        #[arg(long, value_name = "N")]
        seed: Option<u64>,
        /// Read a PyPTO dump as the output of this PyPTO pass [default: from the file's name]
        #[arg(long, value_name = "NAME", allow_hyphen_values = true)]
        pass: Option<String>,
        /// The function to run, if there are several
        #[arg(long, value_name = "NAME")]
        entry: Option<String>,
    },
}

#[derive(Clone, Args)]
pub struct TraceArguments {
    /// PyPTO's `passes_dump` or its parent, a log of `mlir-opt --mlir-print-ir-after-all`, or its tree
    pub path: PathBuf,
    /// The initial IR, which an MLIR log lacks
    #[arg(long, value_name = "FILE")]
    pub input: Option<PathBuf>,
    /// Start at this step: a number, or the first run of a pass
    #[arg(long, value_name = "STEP")]
    pub from: Option<String>,
    /// Stop after this step: a number, or the last run of a pass
    #[arg(long, value_name = "STEP")]
    pub to: Option<String>,
    /// What does not make the exit status inconclusive
    #[arg(long, value_enum, value_delimiter = ',')]
    pub allow: Vec<Allowance>,
    /// Check this function only
    #[arg(long, value_name = "NAME")]
    pub entry: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Allowance {
    /// Steps that use something that tilecert does not model
    Unsupported,
}

#[derive(Clone, Args)]
#[command(next_help_heading = "Common options")]
pub struct Common {
    /// The form of the report
    #[arg(long, global = true, value_enum, default_value_t)]
    pub format: Format,
    /// Give up after this long
    #[arg(long, global = true, value_name = "SECONDS", default_value = "60", value_parser = seconds)]
    pub timeout: Duration,
    /// How many functions or steps to check at once [default: the number of cores]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub jobs: Option<u16>,
    /// What may be assumed
    #[arg(long, global = true, value_enum, value_delimiter = ',')]
    assume: Vec<Grant>,
    /// The chip that PyPTO dumps were compiled for
    #[arg(long, global = true, ignore_case = true, default_value_t)]
    #[arg(value_parser = PossibleValuesParser::new(Target::VARIANTS).try_map(|name| name.parse::<Target>()))]
    target: Target,
    /// The number of lanes, for code that has no warp op to say it
    #[arg(long, global = true, value_name = "N")]
    warp_size: Option<u32>,
    /// The position of the parameter that holds the lane id, counted from 0, in such code
    #[arg(long, global = true, value_name = "N", requires = "warp_size")]
    lane_argument: Option<usize>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
}

#[derive(Clone, Copy, Default, ValueEnum)]
pub enum Language {
    #[default]
    Mlir,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Grant {
    /// Buffer arguments do not overlap
    NoAlias,
    /// Float sums and products may be regrouped
    Reassoc,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.filter(|duration| !duration.is_zero()).ok_or("expected a positive number of seconds")
}

impl Common {
    /// The options for work that starts now.
    pub fn options(&self, entry: Option<&str>) -> CheckOptions {
        CheckOptions {
            assume: Assume {
                no_alias: self.assume.contains(&Grant::NoAlias),
                reassoc: self.assume.contains(&Grant::Reassoc),
            },
            entry: entry.map(|name| name.trim_start_matches('@').to_owned()),
            launch: LaunchOptions { warp_size: self.warp_size, lane_argument: self.lane_argument },
            stages: None,
            target: self.target,
            deadline: Deadline::after(self.timeout),
        }
    }
}
