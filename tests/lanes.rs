//! The ops of the `gpu` dialect, which `mlir-runner` cannot run, against values worked out from their definitions.

pub mod common;

use itertools::Itertools;
use serde_json::{Value as Json, json};
use tilecert::{
    Inputs, LaunchOptions, RunOptions,
    interpreter::{FaultCause, Outcome},
};

/// Runs `body` on `lanes` lanes. It sees `%lane`, `%c0` to `%c3`, `%first` (true on lane 0) and the `parameters`.
fn run(lanes: u32, parameters: &str, results: &str, body: &str, arguments: &[Json]) -> Outcome {
    let constants = (0..4).map(|n| format!("%c{n} = arith.constant {n} : index")).join("\n");
    let text = format!(
        "func.func @f(%lane: index{parameters}) -> ({results}) {{
            {constants}
            %first = arith.cmpi eq, %lane, %c0 : index
            {body}
        }}"
    );
    let inputs = Inputs { arguments: [&[Json::Null], arguments].concat(), ..Inputs::default() };
    let launch = LaunchOptions { warp_size: Some(lanes), lane_argument: Some(0) };
    tilecert::run(&common::read(&text), &RunOptions { launch, inputs, ..RunOptions::default() }).unwrap()
}

/// One result on every lane, with `|` between lanes.
fn result(outcome: &Outcome, number: usize) -> String {
    assert_eq!(outcome.fault, None);
    outcome.lanes.iter().map(|lane| lane.results[number].iter().join(" ")).join(" | ")
}

fn fault(outcome: &Outcome) -> &'static str {
    match outcome.fault.as_ref().map(|fault| &fault.cause) {
        None => "none",
        Some(FaultCause::Race { .. }) => "race",
        Some(FaultCause::Deadlock { .. }) => "deadlock",
        Some(FaultCause::OutOfBounds { .. }) => "out-of-bounds",
        Some(FaultCause::Undefined(_) | FaultCause::Placement(..)) => "undefined",
    }
}

#[test]
fn shuffles_read_the_lane_that_their_mode_names() {
    #[rustfmt::skip]
    let cases = [
        ("xor",  1, 8, "1 0 3 2 5 4 7 6"),
        ("xor",  6, 8, "6 7 4 5 2 3 0 1"),
        ("xor",  8, 8, "- - - - - - - -"),
        ("up",   0, 8, "0 1 2 3 4 5 6 7"),
        ("up",   3, 8, "- - - 0 1 2 3 4"),
        ("down", 3, 8, "3 4 5 6 7 - - -"),
        ("idx",  5, 8, "5 5 5 5 5 5 5 5"),
        ("idx",  8, 8, "- - - - - - - -"),
        ("idx", -1, 8, "- - - - - - - -"),
        ("xor",  1, 4, "1 0 3 2 - - - -"),
        ("xor",  2, 6, "2 3 0 1 - - - -"),
        ("up",   1, 4, "- 0 1 2 - - - -"),
        ("down", 1, 4, "1 2 3 - - - - -"),
        ("idx",  3, 4, "3 3 3 3 - - - -"),
        ("idx",  4, 4, "- - - - - - - -"),
    ];
    for (mode, offset, width, sources) in cases {
        let body = format!(
            "%own = arith.index_cast %lane : index to i32
            %value, %valid = gpu.shuffle {mode} %own, %offset, %width : i32
            return %value, %valid : i32, i1"
        );
        let outcome = run(8, ", %offset: i32, %width: i32", "i32, i1", &body, &[json!(offset), json!(width)]);
        let values = sources.replace('-', "poison").replace(' ', " | ");
        let valid = sources.split(' ').map(|source| source != "-").join(" | ");
        assert_eq!([result(&outcome, 0), result(&outcome, 1)], [values, valid], "{mode} {offset} of {width}");
    }
}

#[test]
fn a_shuffle_needs_exactly_the_lanes_below_its_width() {
    let shuffle_on_two_lanes = |width: i32| {
        let body = "%low = arith.cmpi ult, %lane, %c2 : index
            %one = arith.constant 1 : i32
            scf.if %low { %value, %valid = gpu.shuffle xor %one, %one, %width : i32 }
            return";
        fault(&run(4, ", %width: i32", "", body, &[json!(width)]))
    };
    assert_eq!([2, 3, 4].map(shuffle_on_two_lanes), ["none", "deadlock", "deadlock"]);

    let unequal_widths = "%four = arith.constant 4 : i32
        %two = arith.constant 2 : i32
        %width = arith.select %first, %four, %two : i32
        %value, %valid = gpu.shuffle idx %two, %two, %width : i32
        return";
    assert_eq!(fault(&run(4, "", "", unequal_widths, &[])), "deadlock");
}

/// The shape of a whole vector of 16 elements, that of a piece, and the positions that each of 4 lanes owns.
const LAYOUTS: [(&str, &str, [[i32; 4]; 4]); 6] = [
    ("16", "4", [[0, 1, 2, 3], [4, 5, 6, 7], [8, 9, 10, 11], [12, 13, 14, 15]]),
    ("4x4", "1x4", [[0, 1, 2, 3], [4, 5, 6, 7], [8, 9, 10, 11], [12, 13, 14, 15]]),
    ("4x4", "4x1", [[0, 4, 8, 12], [1, 5, 9, 13], [2, 6, 10, 14], [3, 7, 11, 15]]),
    ("4x4", "2x2", [[0, 1, 4, 5], [2, 3, 6, 7], [8, 9, 12, 13], [10, 11, 14, 15]]),
    ("2x8", "2x2", [[0, 1, 8, 9], [2, 3, 10, 11], [4, 5, 12, 13], [6, 7, 14, 15]]),
    ("2x2x4", "1x2x2", [[0, 1, 4, 5], [2, 3, 6, 7], [8, 9, 12, 13], [10, 11, 14, 15]]),
];

#[test]
fn a_result_is_split_with_the_last_axis_fastest() {
    for (whole, piece, owned) in LAYOUTS {
        let (whole, piece) = (format!("vector<{whole}xindex>"), format!("vector<{piece}xindex>"));
        let body = format!(
            "%piece = gpu.warp_execute_on_lane_0(%lane)[4] -> ({piece}) {{
                %flat = vector.step : vector<16xindex>
                %whole = vector.shape_cast %flat : vector<16xindex> to {whole}
                gpu.yield %whole : {whole}
            }}
            return %piece : {piece}"
        );
        let expected = owned.iter().map(|positions| positions.iter().join(" ")).join(" | ");
        assert_eq!(result(&run(4, "", &piece, &body, &[]), 0), expected, "{piece} of {whole}");
    }
}

#[test]
fn arguments_are_put_together_in_the_same_order() {
    for (whole, piece, owned) in LAYOUTS {
        let (whole, piece) = (format!("vector<{whole}xi32>"), format!("vector<{piece}xi32>"));
        let body = format!(
            "%all = gpu.warp_execute_on_lane_0(%lane)[4] args(%piece : {piece}) -> ({whole}) {{
            ^bb0(%whole: {whole}):
                gpu.yield %whole : {whole}
            }}
            return %all : {whole}"
        );
        let outcome = run(4, &format!(", %piece: {piece}"), &whole, &body, &[json!({ "lanes": owned })]);
        assert_eq!(result(&outcome, 0), vec![(0..16).join(" "); 4].join(" | "), "{piece} of {whole}");
    }
}

#[test]
fn a_region_runs_once_with_the_values_of_lane_0() {
    let body = r#"%id = gpu.lane_id
        %own = arith.addi %id, %c3 : index
        %captured = gpu.warp_execute_on_lane_0(%lane)[4] -> (index) {
            "use"(%own) : (index) -> ()
            gpu.yield %own : index
        }
        return %own, %captured : index, index"#;
    let outcome = run(4, "", "index, index", body, &[]);
    assert_eq!([result(&outcome, 0), result(&outcome, 1)], ["3 | 4 | 5 | 6", "3 | 3 | 3 | 3"]);
    assert_eq!(outcome.lanes.iter().map(|lane| lane.calls.len()).collect_vec(), [1, 0, 0, 0]);
}

fn with_buffer(body: &str) -> Outcome {
    run(4, ", %A: memref<4xindex>", "index", body, &[json!([10, 20, 30, 40])])
}

const WRITE_OWN: &str = "memref.store %lane, %A[%lane] : memref<4xindex>";
const READ_NEIGHBOUR: &str = "%other = arith.xori %lane, %c1 : index
    %seen = memref.load %A[%other] : memref<4xindex>";

#[test]
fn a_barrier_orders_earlier_accesses_before_later_ones() {
    let sequence = |first, between, last| with_buffer(&format!("{first}\n{between}\n{last}\nreturn %seen : index"));
    assert_eq!(result(&sequence(WRITE_OWN, "gpu.barrier", READ_NEIGHBOUR), 0), "1 | 0 | 3 | 2");
    assert_eq!(result(&sequence(READ_NEIGHBOUR, "gpu.barrier", WRITE_OWN), 0), "20 | 10 | 40 | 30");
    let shuffle = "%four = arith.constant 4 : i32
        %value, %valid = gpu.shuffle idx %four, %four, %four : i32";
    for no_barrier in ["", shuffle, "gpu.warp_execute_on_lane_0(%lane)[4] {}"] {
        assert_eq!(fault(&sequence(WRITE_OWN, no_barrier, READ_NEIGHBOUR)), "race", "{no_barrier}");
        assert_eq!(fault(&sequence(READ_NEIGHBOUR, no_barrier, WRITE_OWN)), "race", "{no_barrier}");
    }
}

#[test]
fn a_region_has_a_barrier_on_entry_with_arguments_and_on_exit_with_results() {
    let faults = |inside: &str, earlier: &str, later: &str| {
        let regions = [
            format!("gpu.warp_execute_on_lane_0(%lane)[4] args(%c0 : index) {{ ^bb0(%zero: index): {inside} }}"),
            format!("%zero = gpu.warp_execute_on_lane_0(%lane)[4] -> (index) {{ {inside} gpu.yield %c0 : index }}"),
        ];
        regions.map(|region| fault(&with_buffer(&format!("{earlier}\n{region}\n{later}\nreturn %c0 : index"))))
    };
    assert_eq!(faults(READ_NEIGHBOUR, WRITE_OWN, ""), ["none", "race"]);
    assert_eq!(faults(READ_NEIGHBOUR, "", WRITE_OWN), ["race", "none"]);
}

#[test]
fn two_writes_race_unless_they_write_the_same_value() {
    let write = |value| with_buffer(&format!("memref.store {value}, %A[%c1] : memref<4xindex> return %c0 : index"));
    let same = write("%c3");
    assert_eq!((fault(&same), json!(same.buffers[0].written)), ("none", json!({ "1": 3 })));
    assert_eq!(fault(&write("%lane")), "race");
}

#[test]
fn a_masked_off_element_is_no_access() {
    let write_two_from_own = |count: &str| {
        fault(&with_buffer(&format!(
            "%mask = vector.create_mask {count} : vector<2xi1>
            %pair = vector.broadcast %lane : index to vector<2xindex>
            vector.transfer_write %pair, %A[%lane], %mask : vector<2xindex>, memref<4xindex>
            return %c0 : index"
        )))
    };
    assert_eq!(["%c1", "%c2"].map(write_two_from_own), ["none", "race"]);
}

#[test]
fn all_lanes_must_reach_the_same_barrier_or_region() {
    let cases = [
        ("scf.if %first { gpu.barrier }", "deadlock"),
        ("scf.if %first { gpu.barrier } else { gpu.barrier }", "deadlock"),
        ("scf.if %first { gpu.warp_execute_on_lane_0(%lane)[4] {} }", "deadlock"),
        ("gpu.warp_execute_on_lane_0(%lane)[4] { gpu.barrier }", "deadlock"),
        ("scf.for %i = %c0 to %lane step %c1 { gpu.barrier }", "deadlock"),
        ("scf.for %i = %c0 to %c3 step %c1 { gpu.barrier }", "none"),
        ("%end = arith.addi %lane, %c2 : index scf.for %i = %lane to %end step %c1 { gpu.barrier }", "none"),
    ];
    for (body, expected) in cases {
        assert_eq!(fault(&run(4, "", "", &format!("{body}\nreturn"), &[])), expected, "{body}");
    }
}
