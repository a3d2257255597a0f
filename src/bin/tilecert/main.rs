//! The `tilecert` command.

mod arguments;
mod commands;
mod files;
mod trace;

use std::{
    io::{self, Write},
    path::Path,
    process::ExitCode,
    sync::{
        Arc,
        mpsc::{self, Receiver, RecvTimeoutError},
    },
    thread,
    time::Duration,
};

use clap::{CommandFactory, Parser, error::ErrorKind};
use tilecert::limits::Deadline;

use arguments::{Arguments, Command, Format};
use commands::{Response, Status};
use trace::Progress;

/// How long past the time limit the work may take to stop by itself, and say where it was.
const GRACE: Duration = Duration::from_millis(500);

fn main() -> ExitCode {
    let Arguments { command, common } = Arguments::parse();
    if matches!(command, Command::Opt { output: None, .. }) && common.format == Format::Json {
        Arguments::command().error(ErrorKind::MissingRequiredArgument, "`opt --format json` needs `-o FILE`").exit();
    }
    // The library polls its deadline, but a read from a pipe or a call into Z3 may not come back.
    let (sender, receiver) = mpsc::channel();
    let shared = Arc::new(trace::Shared::new());
    let work = (command.clone(), common.clone(), shared.clone());
    let worker = thread::Builder::new().stack_size(16 << 20).spawn(move || {
        let (command, common, shared) = work;
        let carry_out = || commands::carry_out(&command, &common, &shared).unwrap_or_else(|error| error);
        let pool = common.jobs.and_then(|jobs| rayon::ThreadPoolBuilder::new().num_threads(jobs.into()).build().ok());
        sender.send(pool.map_or_else(carry_out, |pool| pool.install(carry_out)))
    });
    let response = match worker.map(|_| wait(&receiver, Deadline::after(common.timeout.saturating_add(GRACE)), &shared))
    {
        Ok(Ok(response)) => response,
        Ok(Err(RecvTimeoutError::Timeout)) => commands::timed_out(&command, &common, &shared),
        Ok(Err(RecvTimeoutError::Disconnected)) => return ExitCode::from(101),
        Err(error) => Response::error(Path::new("tilecert"), None, error),
    };
    ExitCode::from(deliver(response) as u8)
}

/// Waits for the response, and meanwhile shows the progress of a trace.
fn wait(
    receiver: &Receiver<Response>,
    deadline: Deadline,
    shared: &trace::Shared,
) -> Result<Response, RecvTimeoutError> {
    let mut progress = Progress::default();
    loop {
        match receiver.recv_timeout(deadline.remaining().unwrap_or(Duration::MAX).min(Progress::INTERVAL)) {
            Err(RecvTimeoutError::Timeout) if deadline.check().is_ok() => {
                if let Some(trace) = shared.get() {
                    progress.show(trace);
                }
            }
            outcome => return outcome,
        }
    }
}

fn deliver(response: Response) -> Status {
    if let Some((path, text)) = &response.file
        && let Err(error) = files::write(path, text)
    {
        return deliver(Response::error(path, None, error));
    }
    // There is nowhere to report that standard error is gone.
    let _ = io::stderr().write_all(response.stderr.as_bytes());
    match io::stdout().write_all(response.stdout.as_bytes()).and_then(|()| io::stdout().flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe && !response.stdout.is_empty() => {
            deliver(Response::error(Path::new("standard output"), None, error))
        }
        _ => response.status,
    }
}
