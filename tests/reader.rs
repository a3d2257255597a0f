//! The reader and the verifier: what they accept, and the class, line and cause of what they do not.

use std::time::Duration;

use tilecert::{
    emit,
    frontend::{self, ReadError},
    ir::{self, Block, Body, Module, OpKind},
    limits::{Deadline, MAX_FILE_BYTES, MAX_NESTING},
};

const ALL_OPS: &str = include_str!("data/all_ops.mlir");

/// A function whose parameters are at hand in every case, with `body` from line 2 on.
fn function(body: &str) -> String {
    let parameters = "%i: index, %n: i32, %f: f32, %b: i1, %v: vector<4xf32>, %w: vector<2x4xf32>, %k: vector<4xi1>, \
                      %m: memref<4x8xf32>";
    format!("func.func @f({parameters}) {{\n{body}\nreturn\n}}\n")
}

fn read(text: impl AsRef<[u8]>) -> Result<Module, ReadError> {
    frontend::read(text.as_ref(), Deadline::default())
}

/// `class line:column cause`, for an error or for the first unsupported function.
fn outcome(text: impl AsRef<[u8]>) -> String {
    let error = match read(text) {
        Ok(module) => {
            let unsupported = module.functions.into_iter().find_map(|function| match function.body {
                Body::Unsupported(cause) => Some(format!("unsupported function {} {cause}", cause.span)),
                _ => None,
            });
            return unsupported.unwrap_or_else(|| "ok".to_owned());
        }
        Err(error) => error,
    };
    let class = match error {
        ReadError::Syntax { .. } => "syntax",
        ReadError::Limit { .. } => "limit",
        ReadError::IllFormed(_) => "ill-formed",
        ReadError::Unsupported(_) => "unsupported",
        ReadError::Ambiguous { .. } => "ambiguous",
        ReadError::TimedOut(_) => return "timed out".to_owned(),
    };
    format!("{class} {} {error}", error.span().unwrap())
}

/// Checks a table whose cases take two lines: the text, with `⏎` for a line break, and `=> line: part of the cause`.
/// A text that starts with `file:` is a whole file, and any other is the body of a [`function`].
fn check_table(class: &str, table: &str) {
    let mut lines = table.lines().filter(|line| !line.is_empty() && !line.starts_with("//"));
    let mut failures = String::new();
    while let Some(case) = lines.next() {
        let (line, cause) = lines.next().and_then(|it| it.strip_prefix("=> ")?.split_once(": ")).expect(case);
        let text = case.replace('⏎', "\n");
        let found = outcome(text.strip_prefix("file:").map_or_else(|| function(&text), str::to_owned));
        if !found.starts_with(&format!("{class} {line}:")) || !found.contains(cause) {
            failures += &format!("{case}\n  gave {found}\n");
        }
    }
    assert!(failures.is_empty(), "{failures}");
}

#[test]
fn ill_formed_ir() {
    check_table("ill-formed", include_str!("data/reader/ill_formed.txt"));
}

#[test]
fn unsupported_functions() {
    check_table("unsupported function", include_str!("data/reader/unsupported_function.txt"));
}

#[test]
fn unsupported_modules() {
    check_table("unsupported", include_str!("data/reader/unsupported_module.txt"));
}

#[test]
fn syntax_errors() {
    check_table("syntax", include_str!("data/reader/syntax.txt"));
}

#[test]
fn sizes_past_the_limits() {
    check_table("limit", include_str!("data/reader/limit.txt"));
}

#[test]
fn files_that_are_not_text() {
    assert_eq!(outcome(b"ML\xEFR\x0d"), "syntax 1:1 the file is MLIR bytecode; turn it into text with `mlir-opt`");
    assert_eq!(outcome(b"\xFF\xFEm\0o\0"), "syntax 1:1 the file is in UTF-16; save it as UTF-8");
    assert_eq!(outcome(b"m\0o\0d\0"), "syntax 1:1 the file is in UTF-16; save it as UTF-8");
    assert_eq!(outcome(b"\x7FELF\x02\0"), "syntax 1:6 the file is binary: it holds a NUL byte");
    assert_eq!(outcome(b"module {}\n// \xC3\xA9 \xE9"), "syntax 2:6 the file is not valid UTF-8");
    assert_eq!(outcome(vec![0; MAX_FILE_BYTES as usize + 1]), "limit 1:1 the file is larger than 256 MiB");
}

#[test]
fn other_spellings_give_the_same_ir() {
    let mut lines =
        include_str!("data/reader/spellings.txt").lines().filter(|line| !line.is_empty() && !line.starts_with("//"));
    while let Some(other) = lines.next() {
        let usual = lines.next().and_then(|line| line.strip_prefix("== ")).expect(other);
        let print = |body: &str| {
            let text = function(&body.replace('⏎', "\n"));
            assert_eq!(outcome(&text), "ok", "{body}");
            emit::mlir(&read(text).unwrap())
        };
        assert_eq!(print(other), print(usual));
    }
}

#[test]
fn what_surrounds_the_ops_changes_nothing() {
    let plain = emit::mlir(&read(ALL_OPS).unwrap());
    let banner = "// -----// IR Dump After CSE (cse) //----- //\n";
    let metadata =
        "{-#\n  dialect_resources: { builtin: { blob: \"0x04}\" } }\n#-}\n#unused = affine_set<(d0) : (d0 >= 0)>";
    for text in [ALL_OPS.replace('\n', "\r\n"), format!("\u{FEFF}{ALL_OPS}"), format!("{banner}{ALL_OPS}{metadata}")] {
        assert_eq!(emit::mlir(&read(text).unwrap()), plain);
    }
}

#[test]
fn different_attributes_of_an_opaque_op_stay_different() {
    let values = [
        "1",
        "1 : i32",
        "1 : index",
        "true",
        "1.0",
        "1.0 : f32",
        "0.0",
        "-0.0",
        "0x7FC00000 : f32",
        "0x7FC00001 : f32",
        "\"1\"",
        "@a",
        "\"a\"",
        "[1]",
        "[[1]]",
        "array<i64: 1>",
        "{a}",
        "{a = {}}",
        "unit",
        "dense<1> : vector<1xi64>",
        "dense<1> : tensor<1xi64>",
        "#my.a",
        "#my.a<1>",
        "#your.a",
        "affine_map<(i) -> (i)>",
        "affine_map<()[i] -> (i)>",
        "[\"a\", \"b\"]",
        "[\"a\\\", \\\"b\"]",
    ];
    let print = |value| emit::mlir(&read(function(&format!("\"op\"() {{key = {value}}} : () -> ()"))).unwrap());
    assert_eq!(values.map(print).into_iter().collect::<std::collections::HashSet<_>>().len(), values.len());
}

#[test]
fn an_unsupported_function_leaves_the_others_readable() {
    let module = read(
        r#"func.func private @odd(%t: tensor<?xf32>) -> tensor<?xf32> { "x"() {a = "}"} : () -> () // }
             return %t : tensor<?xf32> }
           "func.func"() ({ cf.br ^next ^next: "func.return"() : () -> () })
             {function_type = () -> (), sym_name = "old"} : () -> ()
           func.func @caller(%i: index) { call @odd(%i) : (index) -> () return }"#,
    );
    let functions = module.unwrap().functions;
    let summary: Vec<_> =
        functions.iter().map(|it| (&it.name[..], it.public, matches!(it.body, Body::Defined(_)))).collect();
    assert_eq!(summary, [("odd", false, false), ("old", true, false), ("caller", true, true)]);
}

#[test]
fn a_cut_off_file_is_a_syntax_error() {
    let bare =
        "func.func @f(%t: tensor<4xf32>) -> f32 attributes {x} {\n  linalg.odd ins(%t) { \"}\" }\n  return %u : f32\n}";
    let generic = r#""builtin.module"() ({ "gpu.module"() <{sym_name = "é"}> ({ ^bb0: }) : () -> () }) : () -> ()"#;
    for text in [ALL_OPS.trim_end(), bare, generic] {
        for end in 0..text.len() {
            let outcome = read(&text.as_bytes()[..end]);
            assert!(matches!(outcome, Err(ReadError::Syntax { .. })), "{:?} at byte {end}", outcome.err());
        }
    }
}

#[test]
fn no_missing_token_causes_a_panic() {
    for function in ALL_OPS.split_inclusive("\n\n").filter(|part| part.trim_start().starts_with("func.func")) {
        let text = format!("{}\n{function}", ALL_OPS.split("\n\n").next().unwrap());
        let tokens: Vec<_> = text.split_inclusive(|next: char| !next.is_alphanumeric()).collect();
        for missing in 0..tokens.len() {
            outcome([&tokens[..missing], &tokens[missing + 1..]].concat().concat());
        }
    }
}

#[test]
fn nesting_is_read_up_to_the_limit_and_refused_past_it() {
    let nest =
        |open: &str, core: &str, close: &str, depth| format!("{}{core}{}", open.repeat(depth), close.repeat(depth));
    let attribute = |value: String| function(&format!("\"op\"() {{key = {value}}} : () -> ()"));
    let map = |result: String| function(&format!("%0 = affine.apply affine_map<(d) -> ({result})>(%i)"));
    let aliases = |depth| (1..depth).map(|n| format!("#a{n} = [#a{}]\n", n - 1)).collect::<String>();
    let shapes: [&dyn Fn(usize) -> String; 8] = [
        &|depth| nest("module {", "", "}", depth),
        &|depth| function(&nest("scf.if %b {", "", "}", depth - 1)),
        &|depth| attribute(nest("[", "", "]", depth)),
        &|depth| attribute(nest("{a = ", "unit", "}", depth - 1)),
        &|depth| format!("#a0 = unit\n{}{}", aliases(depth), attribute(format!("#a{}", depth - 1))),
        &|depth| map(nest("(", "d", ")", depth)),
        &|depth| map(nest("-", "d", "", depth - 1)),
        &|depth| map(nest("d + ", "d", "", depth - 1)),
    ];
    for shape in shapes {
        let deepest = emit::mlir(&read(shape(MAX_NESTING)).unwrap());
        assert_eq!(outcome(deepest), "ok");
        for depth in [MAX_NESTING + 1, 100_000] {
            let found = outcome(shape(depth));
            assert!(found.starts_with("limit") && found.contains("nested more than 256 deep"), "{found}");
        }
    }
    assert!(outcome(attribute(nest("memref<f32, ", "0", ">", 100_000))).starts_with("limit"));
    assert!(outcome(function(&nest("my.op {", "", "}", 100_000))).starts_with("unsupported function"));
}

#[test]
fn aliases_cannot_blow_up() {
    let aliases: String = (1..64).map(|n| format!("#a{n} = [#a{0}, #a{0}]\n", n - 1)).collect();
    assert!(outcome(format!("#a0 = 0\n{aliases}module {{}}")).ends_with("the file expands to more than 256 MiB"));
}

/// Any of these takes minutes if some step is quadratic.
#[test]
fn large_files_are_read_in_linear_time() {
    let repeat = |count, line: &dyn Fn(usize) -> String| (0..count).map(line).collect::<String>();
    let texts = [
        repeat(50_000, &|n| format!("func.func @f{n}() {{ call @f{}() : () -> () return }}\n", 49_999 - n)),
        repeat(50_000, &|n| format!("func.func @f{n}() {{ odd.op }} ")),
        function(&repeat(200_000, &|n| format!("%{n} = arith.constant dense<[1, 2]> : vector<2xi32> "))),
        function(&format!("\"op\"() {{{}z}} : () -> ()", repeat(200_000, &|n| format!("k{n} = {n}, ")))),
    ];
    for text in texts {
        assert!(frontend::read(text.as_bytes(), Deadline::after(Duration::from_secs(30))).is_ok());
    }
}

#[test]
fn reading_stops_at_the_deadline() {
    let outcome = frontend::read(ALL_OPS.as_bytes(), Deadline::after(Duration::ZERO));
    assert!(matches!(outcome, Err(ReadError::TimedOut(_))));
}

/// Faults that a pass can make, but that no text can express.
#[test]
fn the_verifier_checks_ir_built_in_memory() {
    let text = function(
        "%0 = arith.constant dense<[1, 2]> : vector<2xi8>\n\
         scf.if %b { %1 = arith.negf %f : f32 }\n\
         %2 = arith.negf %f : f32\n\
         %3 = arith.negf %2 : f32",
    );
    let fault = |damage: fn(&mut Block)| {
        let mut module = read(&text).unwrap();
        let Body::Defined(body) = &mut module.functions[0].body else { unreachable!() };
        damage(body);
        let ir::IllFormed { cause, span } = ir::verify(&module).unwrap_err();
        format!("{}: {cause}", span.line)
    };
    let faults = [
        fault(|body| body.ops.swap(2, 3)),
        fault(|body| body.ops[2].operands[0] = body.ops[1].regions[0].ops[0].results[0]),
        fault(|body| body.ops[3].results[0] = body.ops[2].results[0]),
        fault(|body| body.ops[1].regions.truncate(1)),
        fault(|body| body.ops[1].regions[1].ops.clear()),
        fault(|body| body.ops[0].kind = OpKind::Constant(ir::Constant::Dense([1, 2, 3].into()))),
        fault(|body| body.ops[0].kind = OpKind::Constant(ir::Constant::Splat(255))),
    ];
    insta::assert_snapshot!(faults.join("\n"), @r"
    5: `arith.negf` uses a value as operand 0 whose definition does not dominate it
    4: `arith.negf` uses a value as operand 0 whose definition does not dominate it
    5: `arith.negf` defines a value a second time
    3: `scf.if` needs 2 regions, but has 1
    3: `scf.if` has a region that does not end in a yield
    2: `arith.constant` has 3 elements, but its type has 2
    2: `arith.constant` has an element that is not a sign-extended i8
    ");
}
