//! Compiles a batch of cases into one program and runs it with `mlir-runner`.

use std::process::Command;

use itertools::Itertools;
use tilecert::ir::{ScalarType, Type};

use crate::{
    case::{Case, elements},
    common::{mlir_opt, pipe},
};

const RUNTIME: &str = "/usr/lib/llvm-22/lib/libmlir_c_runner_utils.so.22.1";

/// Without `--arith-expand`, whose `minimumf` and `maximumf` ignore the sign of a zero.
const LOWERING: [&str; 14] = [
    "--lower-vector-multi-reduction",
    "--convert-vector-to-scf=full-unroll",
    "--expand-strided-metadata",
    "--affine-expand-index-ops",
    "--lower-affine",
    "--convert-scf-to-cf",
    "--convert-vector-to-llvm",
    "--convert-math-to-llvm",
    "--finalize-memref-to-llvm",
    "--convert-arith-to-llvm",
    "--convert-func-to-llvm",
    "--convert-cf-to-llvm",
    "--convert-ub-to-llvm",
    "--reconcile-unrealized-casts",
];

/// The bit patterns of all results of all rows of all cases. `first_passes` run before the usual lowering.
pub fn run(cases: &[Case], first_passes: &[&str]) -> Vec<i64> {
    let lowered = mlir_opt(&program(cases), &[first_passes, &LOWERING].concat());
    let mut runner = Command::new("mlir-runner-22");
    runner.args(["--entry-point-result=void", "--shared-libs", RUNTIME]);
    pipe(&mut runner, &lowered).lines().map(|line| line.parse().unwrap()).collect()
}

/// The operands are read from a table at run time, so that no folder sees them.
fn program(cases: &[Case]) -> String {
    let operands = cases.iter().flat_map(|case| case.rows.concat()).collect_vec();
    let bytes = hex::encode(operands.iter().flat_map(|pattern| pattern.to_le_bytes()).collect_vec());
    let table = format!("memref<{}xi64>", operands.len());
    let types = cases.iter().map(Case::function).flat_map(|function| {
        function.parameters.iter().map(|parameter| &parameter.ty).chain(&function.results).map(Type::element)
    });
    let conversions = types.unique().map(conversions).join("\n");
    let drivers = cases.iter().enumerate().map(|(number, case)| driver(case).replace("@f", &format!("@f{number}")));
    let drivers = drivers.collect_vec().join("\n");
    let calls = (0..cases.len()).map(|number| format!("call @f{number}_rows() : () -> ()")).join("\n");
    format!(
        r#"memref.global constant @operands : {table} = dense<"0x{bytes}">
        memref.global @cursor : memref<index> = dense<0>
        func.func @next() -> i64 {{
            %operands = memref.get_global @operands : {table}
            %cursor = memref.get_global @cursor : memref<index>
            %position = memref.load %cursor[] : memref<index>
            %one = arith.constant 1 : index
            %following = arith.addi %position, %one : index
            memref.store %following, %cursor[] : memref<index>
            %pattern = memref.load %operands[%position] : {table}
            return %pattern : i64
        }}
        {conversions}
        {drivers}
        func.func @main() {{
            {calls}
            return
        }}"#
    )
}

/// `@next_T` and `@print_T`, which convert from and to a sign-extended `i64`.
fn conversions(ty: ScalarType) -> String {
    let bits = format!("i{}", ty.bits());
    let (narrow, widen) = if ty.bits() < 64 { ("trunci", "extsi") } else { ("bitcast", "bitcast") };
    let reinterpret = if ty == ScalarType::Index { "index_cast" } else { "bitcast" };
    format!(
        "func.func @next_{ty}() -> {ty} {{
            %pattern = call @next() : () -> i64
            %bits = arith.{narrow} %pattern : i64 to {bits}
            %value = arith.{reinterpret} %bits : {bits} to {ty}
            return %value : {ty}
        }}
        func.func @print_{ty}(%value: {ty}) {{
            %bits = arith.{reinterpret} %value : {ty} to {bits}
            %pattern = arith.{widen} %bits : {bits} to i64
            vector.print %pattern : i64
            return
        }}"
    )
}

/// The case, and `@f_rows`, which runs it on each row.
fn driver(case: &Case) -> String {
    let function = case.function();
    let parameters = function.parameters.iter().map(|parameter| &parameter.ty).collect_vec();
    let arguments = (0..parameters.len()).map(|number| format!("%a{number}")).collect_vec();
    let reads = arguments.iter().zip(&parameters).map(|(name, ty)| read(name, ty)).join("\n");
    let prints = function.results.iter().enumerate().map(|(number, ty)| print(number, ty)).join("\n");
    let (text, rows, arguments) = (&case.text, case.rows.len(), arguments.join(", "));
    let signature = format!("({}) -> ({})", parameters.iter().join(", "), function.results.iter().join(", "));
    let result_count = function.results.len();
    format!(
        "{text}
        func.func @f_rows() {{
            %zero = arith.constant 0 : index
            %one = arith.constant 1 : index
            %rows = arith.constant {rows} : index
            scf.for %row = %zero to %rows step %one {{
                {reads}
                %r:{result_count} = func.call @f({arguments}) : {signature}
                {prints}
            }}
            return
        }}"
    )
}

fn read(name: &str, ty: &Type) -> String {
    let Type::Vector(_) = ty else { return format!("{name} = func.call @next_{ty}() : () -> {ty}") };
    let names = (0..elements(ty).len()).map(|position| format!("{name}_{position}")).collect_vec();
    let reads = names.iter().map(|name| read(name, &Type::Scalar(ty.element()))).join("\n");
    format!("{reads}\n{name} = vector.from_elements {} : {ty}", names.join(", "))
}

fn print(number: usize, ty: &Type) -> String {
    let element = ty.element();
    let print = |name: String| format!("func.call @print_{element}({name}) : ({element}) -> ()");
    let Type::Vector(_) = ty else { return print(format!("%r#{number}")) };
    let count = elements(ty).len();
    let prints = (0..count).map(|position| print(format!("%r{number}#{position}"))).join("\n");
    format!("%r{number}:{count} = vector.to_elements %r#{number} : {ty}\n{prints}")
}
