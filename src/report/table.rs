//! The report of a trace for people: a table of its steps, then the first wrong one in full.

use itertools::Itertools;

use super::{
    Sources,
    text::{judgements, printable},
};
use crate::{
    check::Verdict,
    trace::{Step, first_refuted},
};

/// The most characters of a reason in the table.
const MAX_REASON: usize = 72;

/// The report of a trace. Where no step is refuted, the first that is inconclusive is shown in full.
pub fn trace(steps: &[Step]) -> String {
    let wrong = first_refuted(steps);
    let counts = steps.iter().sorted_by_key(|step| step.gravity()).map(Step::verdict_name).dedup_with_count();
    let counts = counts.map(|(count, verdict)| format!("{count} {verdict}")).join(", ");
    let mut text = format!("{}\n{counts}\n", table(steps, wrong));
    for step in steps {
        text.extend(step.note.map(|note| format!("note: step {}, {}: {note}\n", step.label.number, pass(step))));
    }
    let shown = wrong.or_else(|| steps.iter().position(|step| step.outcome.is_ok() && !step.is_proved()));
    if let Some(step @ Step { outcome: Ok(findings), label, .. }) = shown.map(|position| &steps[position]) {
        let title = if wrong.is_some() { "first wrong pass" } else { "first step not proved" };
        text += &format!("\n{title}: {} (step {})\n", pass(step), label.number);
        let sources = findings.files.iter().map(|[old, new]| Sources { before: old.source(), after: new.source() });
        text += &judgements(&findings.report, Some(&label.pass), sources);
    }
    text
}

fn table(steps: &[Step], wrong: Option<usize>) -> String {
    let row = |step: &Step| {
        let time = format!("{:.2} s", step.time.as_secs_f64());
        [step.label.number.to_string(), pass(step), step.verdict_name().to_owned(), reason(step), time]
    };
    let header = ["step", "pass", "verdict", "reason", "time"].map(str::to_owned);
    let rows = std::iter::once(header).chain(steps.iter().map(row)).collect_vec();
    let [w0, w1, w2, w3, w4] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or_default());
    let line = |(rank, [number, pass, verdict, reason, time]): (usize, &[String; 5])| {
        let mark = if wrong.is_some_and(|wrong| wrong + 1 == rank) { "  <- first wrong pass" } else { "" };
        format!("{number:>w0$}  {pass:w1$}  {verdict:w2$}  {reason:w3$}  {time:>w4$}{mark}\n")
    };
    rows.iter().enumerate().map(line).collect()
}

fn one_line(text: &str) -> String {
    printable(text).replace('\n', " ")
}

fn pass(Step { label, .. }: &Step) -> String {
    one_line(&label.function.iter().fold(label.pass.clone(), |pass, function| format!("{pass} @{function}")))
}

fn reason(step: &Step) -> String {
    let reason = match step.outcome.as_ref().map(|findings| findings.report.verdict()) {
        Ok(Verdict::Proved { .. }) => String::new(),
        Ok(Verdict::Bounded(iterations)) => format!("up to {iterations} iterations"),
        Ok(Verdict::Unsupported(_, unsupported)) => unsupported.construct.clone(),
        Ok(verdict) => verdict.kind().map_or_else(|| verdict.explanation(), |kind| kind.to_string()),
        Err(error) => error.to_string(),
    };
    let reason = one_line(&reason);
    let ellipsis = (reason.chars().count() > MAX_REASON).then_some("...");
    let shortened = reason.chars().take(MAX_REASON).collect::<String>() + ellipsis.unwrap_or_default();
    if step.note.is_some() { format!("{shortened} (see the note)").trim_start().to_owned() } else { shortened }
}
