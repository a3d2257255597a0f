//! Reports for scripts. `docs/reference.md` lists the fields.

use std::time::Duration;

use serde_json::{Value as Json, json};

use crate::{
    Optimized, Side,
    check::{Finding, Judgement, Report, Verdict},
    interpreter::{FaultCause, Outcome},
    trace,
};

/// The version of every object here. Adding a field does not change it.
const VERSION: u32 = 1;

fn merged(mut object: Json, more: Json) -> Json {
    if let (Json::Object(object), Json::Object(more)) = (&mut object, more) {
        object.extend(more);
    }
    object
}

/// The report of a check. `pass` labels it.
pub fn check(report: &Report, pass: Option<&str>) -> Json {
    let functions: Vec<_> = report.judgements().iter().map(judgement).collect();
    let whole =
        json!({ "version": VERSION, "pass": pass, "assumptions": report.assumptions(), "functions": functions });
    merged(judgement(report.gravest()), whole)
}

fn judgement(Judgement { function, verdict, assumptions }: &Judgement) -> Json {
    let details = match verdict {
        Verdict::Proved { restrictions } => json!({ "restrictions": restrictions }),
        Verdict::Conditional { needs, .. } => json!({ "needs": needs.to_string().split(',').collect::<Vec<_>>() }),
        Verdict::Bounded(iterations) => json!({ "bound": iterations }),
        Verdict::Unsupported(side, unsupported) => {
            merged(json!({ "construct": unsupported.construct, "side": side }), json!(unsupported.span))
        }
        Verdict::IllFormed(ill_formed) => merged(json!({ "side": Side::After }), json!(ill_formed.span)),
        Verdict::Unknown(_) | Verdict::Refuted(_) => Json::Null,
    };
    let counterexample = verdict
        .counterexample()
        .map(|found| merged(finding(&found.finding), json!({ "inputs": found.inputs, "overwrite": found.overwrite })));
    let common = json!({
        "verdict": verdict.name(),
        "kind": verdict.kind(),
        "function": function,
        "message": verdict.explanation(),
        "assumptions": assumptions,
        "counterexample": counterexample,
    });
    merged(common, details)
}

fn finding(finding: &Finding) -> Json {
    let details = match finding {
        Finding::Fault(fault) => match &fault.cause {
            FaultCause::Race { place, other, .. } => merged(json!(place), json!({ "other": other })),
            FaultCause::Deadlock { absent, .. } => json!({ "absent_lane": absent }),
            FaultCause::OutOfBounds { place, shape } => merged(json!(place), json!({ "shape": shape })),
            FaultCause::Undefined(_) | FaultCause::Placement(..) => Json::Null,
        },
        Finding::Mismatch(mismatch) => json!({
            "observable": mismatch.observable.to_string(),
            "element": mismatch.element,
            "expected": mismatch.expected,
            "actual": mismatch.actual,
        }),
        Finding::OtherCall { position, expected, actual, .. } => {
            let [expected, actual] = [expected, actual].map(|call| call.as_ref().map(|call| &call.name));
            json!({ "observable": format!("call {position}"), "expected": expected, "actual": actual })
        }
    };
    let [before, after] = finding.spans();
    let common = json!({ "kind": finding.kind(), "message": finding.to_string(), "lane": finding.lane(), "before": before, "after": after });
    merged(common, details)
}

fn timed(step: Json, time: Duration) -> Json {
    merged(step, json!({ "seconds": time.as_secs_f64() }))
}

/// The report of several steps, for which `verdict` stands.
fn sequence(steps: Vec<Json>, verdict: Option<&str>) -> Json {
    let first_refuted = steps.iter().find(|step| step["verdict"] == "refuted").map(|step| &step["pass"]);
    json!({ "version": VERSION, "verdict": verdict, "steps": steps, "first_refuted": first_refuted })
}

/// The report of a pipeline.
pub fn pipeline(Optimized { steps }: &Optimized) -> Json {
    let each = steps.iter().map(|step| {
        let report = check(&step.report, Some(&step.pass.to_string()));
        timed(merged(report, json!({ "memory": step.memory })), step.time)
    });
    sequence(each.collect(), steps.last().map(|step| step.report.verdict().name()))
}

/// The report of a trace.
pub fn trace(steps: &[trace::Step]) -> Json {
    let gravest = steps.iter().max_by_key(|step| step.gravity());
    sequence(steps.iter().map(trace_step).collect(), Some(gravest.map_or("unknown", trace::Step::verdict_name)))
}

fn trace_step(step @ trace::Step { label, outcome, note, time }: &trace::Step) -> Json {
    let outcome = match outcome {
        Ok(trace::Findings { report, files }) => {
            let gravest = report.judgements().iter().zip(files).find(|(each, _)| *each == report.gravest());
            let files = gravest.map(|(_, [before, after])| json!({ "before": before.name, "after": after.name }));
            merged(check(report, Some(&label.pass)), json!({ "files": files }))
        }
        Err(error) => merged(
            json!({ "pass": label.pass, "verdict": step.verdict_name(), "message": error.to_string(), "file": error.file }),
            json!(error.span),
        ),
    };
    let own = json!({ "number": label.number, "ran_on": label.function, "note": note.map(|note| note.to_string()) });
    timed(merged(outcome, own), *time)
}

/// What a run did.
pub fn run(outcome: &Outcome) -> Json {
    json!({
        "version": VERSION,
        "function": outcome.function,
        "inputs": outcome.inputs,
        "lanes": outcome.lanes,
        "buffers": outcome.buffers,
        "fault": outcome.fault.clone().map(|fault| finding(&Finding::Fault(fault))),
    })
}
