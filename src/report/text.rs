//! Reports for people.

use itertools::Itertools;

use super::{Source, Sources};
use crate::{
    MemoryUse, Optimized,
    check::{Counterexample, Finding, Judgement, Report, Verdict},
    interpreter::{Fault, FaultCause, Outcome, Scalar},
    ir::Span,
};

/// The most characters of a source line, and the most elements of a tile, to show.
const MAX_SHOWN: usize = 160;

/// `text` with its control characters escaped, so that a name from the input cannot steer the terminal.
pub fn printable(text: &str) -> String {
    text.chars()
        .map(|c| if c.is_control() && c != '\n' { c.escape_default().to_string() } else { c.to_string() })
        .collect()
}

fn lines(lines: impl IntoIterator<Item = String>) -> String {
    lines.into_iter().map(|line| printable(&line) + "\n").collect()
}

/// The position and the line that it is in.
fn excerpt(source: Source, span: Span) -> String {
    let line = source.text.split(|&byte| byte == b'\n').nth((span.line as usize).saturating_sub(1)).unwrap_or_default();
    let line = String::from_utf8_lossy(line).replace('\t', " ");
    let line = line.trim_start_matches('\u{feff}').trim();
    let ellipsis = if line.chars().count() > MAX_SHOWN { " ..." } else { "" };
    format!("  {}:{span}: {}{ellipsis}", source.name, line.chars().take(MAX_SHOWN).collect::<String>())
}

/// The report of a check. `pass` labels it.
pub fn check(report: &Report, pass: Option<&str>, sources: Sources) -> String {
    judgements(report, pass, std::iter::repeat(sources))
}

/// [`check`], where each judgement has its own sources.
pub(super) fn judgements<'a>(
    report: &Report,
    pass: Option<&str>,
    sources: impl Iterator<Item = Sources<'a>>,
) -> String {
    let each = report.judgements().iter().zip(sources);
    let mut text = each.map(|(each, sources)| lines(judgement(each, pass, sources))).join("");
    if let count @ 2.. = report.judgements().len() {
        let proved = report.judgements().iter().filter(|each| each.verdict.is_proved()).count();
        text += &format!("{}: {proved} of {count} functions proved\n", report.verdict().name());
    }
    text
}

fn judgement(
    Judgement { function, verdict, assumptions }: &Judgement,
    pass: Option<&str>,
    sources: Sources,
) -> Vec<String> {
    let kind = verdict.kind().map(|kind| format!(" ({kind})")).unwrap_or_default();
    let subject = function.as_ref().map_or_else(|| sources.after.name.to_owned(), |name| format!("@{name}"));
    let pass = pass.map(|pass| format!(" after {pass}")).unwrap_or_default();
    let mut lines = vec![format!("{}{kind}: {subject}{pass}", verdict.name())];
    lines.push(format!("  {}", verdict.explanation()));
    match verdict {
        Verdict::Proved { restrictions } => {
            lines.extend(restrictions.iter().map(|restriction| format!("  BEFORE is defined only if {restriction}")));
        }
        Verdict::Conditional { counterexample: Some(found), .. } => {
            lines.push(format!("  without that, {}", found.finding))
        }
        Verdict::Unsupported(side, unsupported) => lines.push(excerpt(sources.of(*side), unsupported.span)),
        Verdict::IllFormed(ill_formed) => lines.push(excerpt(sources.after, ill_formed.span)),
        _ => {}
    }
    lines.extend(verdict.counterexample().into_iter().flat_map(|found| counterexample(found, sources)));
    lines.extend(assumptions.iter().map(|assumption| format!("  assumes {assumption}: {}", assumption.meaning())));
    lines
}

fn counterexample(
    Counterexample { inputs, settings, finding, overwrite }: &Counterexample,
    sources: Sources,
) -> Vec<String> {
    let [before, after] = finding.spans();
    let other = match finding {
        Finding::Fault(Fault { cause: FaultCause::Race { other, .. }, .. }) => Some(other.span),
        _ => None,
    };
    let mut lines = Vec::from_iter(before.map(|span| excerpt(sources.before, span)));
    lines.extend(other.into_iter().chain(after).dedup().map(|span| excerpt(sources.after, span)));
    if let Some(overwrite) = overwrite {
        lines.push(format!("  because {overwrite}"));
        let spans = overwrite.writer.iter().chain([&overwrite.read]).map(|occasion| occasion.span);
        lines.extend(spans.dedup().map(|span| excerpt(sources.after, span)));
    }
    let which = if settings.is_empty() { "all" } else { "other" };
    let rest = format!("{which} values from fill `{}` with seed {}", inputs.fill, inputs.seed);
    lines.push(format!("  input: {}", settings.iter().chain([&rest]).join(", ")));
    lines
}

/// The report of a pipeline on `source`.
pub fn pipeline(optimized: &Optimized, source: Source) -> String {
    let mut text = String::new();
    let mut before = (source.name.to_owned(), source.text);
    for step in &optimized.steps {
        let after = (format!("<output of {}>", step.pass), step.text.as_bytes());
        let [old, new] = [&before, &after].map(|(name, text)| Source { name, text });
        text += &check(&step.report, Some(&step.pass.to_string()), Sources { before: old, after: new });
        text += &lines(step.memory.iter().map(memory_use));
        before = after;
    }
    text
}

fn memory_use(MemoryUse { function, space, before, after, bound, packing, moves }: &MemoryUse) -> String {
    let packed = bound.zip(*packing).map(|(bound, packing)| format!(", lower bound {bound} ({packing})"));
    let moves = format!("{moves} move{} added", if *moves == 1 { "" } else { "s" });
    format!("{space} of @{function}: {before} bytes before, {after} after{}, {moves}", packed.unwrap_or_default())
}

fn tile<'a>(elements: impl ExactSizeIterator<Item = &'a Scalar>) -> String {
    let more = elements.len().checked_sub(MAX_SHOWN + 1).map(|left| format!(", ... ({} more)", left + 1));
    format!("[{}{}]", elements.take(MAX_SHOWN).join(", "), more.unwrap_or_default())
}

/// What a run of a function in `source` did.
pub fn run(outcome: &Outcome, source: Source) -> String {
    let inputs = serde_json::to_string(&outcome.inputs).expect("inputs are plain data");
    let mut text = vec![format!("@{} on {inputs}", outcome.function)];
    for (behaviour, lanes) in &outcome.lanes.iter().enumerate().chunk_by(|&(_, behaviour)| behaviour) {
        let who = match lanes.map(|(lane, _)| lane).minmax().into_option() {
            _ if outcome.lanes.len() == 1 => String::new(),
            Some((first, last)) if first < last => format!("lanes {first} to {last}: "),
            other => format!("lane {}: ", other.unwrap_or_default().0),
        };
        for call in &behaviour.calls {
            text.push(format!(
                "{who}{}({})",
                call.name,
                call.operands.iter().map(|operand| tile(operand.iter())).join(", ")
            ));
        }
        text.extend(
            (0..)
                .zip(&behaviour.results)
                .map(|(number, result)| format!("{who}result {number} = {}", tile(result.iter()))),
        );
    }
    for buffer in &outcome.buffers {
        let runs = (0..).zip(&buffer.written).chunk_by(|&(rank, (position, _))| position - rank);
        for (_, run) in &runs {
            let (positions, values): (Vec<i64>, Vec<&Scalar>) = run.map(|(_, element)| element).unzip();
            text.push(format!(
                "{}[{}..{}] = {}",
                buffer.name,
                positions[0],
                positions[0] + values.len() as i64,
                tile(values.into_iter())
            ));
        }
    }
    if let Some(fault) = &outcome.fault {
        text.extend([format!("undefined behaviour: {fault}"), excerpt(source, fault.site.span)]);
    }
    lines(text)
}
