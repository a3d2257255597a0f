//! The MLIR printer: modules, functions and blocks.

/// Appends formatted text to a [`String`], which cannot fail. The text is evaluated first, so it may borrow the
/// string's owner.
macro_rules! put {
    ($out:expr, $($text:tt)+) => {
        match format_args!($($text)+) {
            text => std::fmt::Write::write_fmt($out, text).expect("a string takes any text"),
        }
    };
}

mod names;
mod op;
mod tile;

use itertools::Itertools;

use self::{names::Names, op::BodyPrinter};
use crate::ir::{
    Body, Function, Global, Initializer, Module, Parameter,
    spelling::{Dense, Name},
};

/// Prints a verified module in the custom form of MLIR 22. Reading the text gives the same IR back.
///
/// Nothing is known of an unsupported function, so a comment stands in its place.
pub fn mlir(module: &Module) -> String {
    let mut out = String::new();
    print_module(&mut out, module, 0);
    out
}

fn indent(out: &mut String, depth: usize) {
    out.extend(std::iter::repeat_n("  ", depth));
}

fn print_attributes(out: &mut String, attributes: &[String]) {
    if !attributes.is_empty() {
        put!(out, " attributes {{{}}}", attributes.iter().format(", "));
    }
}

fn print_module(out: &mut String, module: &Module, depth: usize) {
    indent(out, depth);
    out.push_str("module");
    if let Some(name) = &module.name {
        put!(out, " @{}", Name(name));
    }
    print_attributes(out, &module.inert_attributes);
    out.push_str(" {\n");
    module.globals.iter().for_each(|global| print_global(out, global, depth + 1));
    module.functions.iter().for_each(|function| print_function(out, function, depth + 1));
    module.modules.iter().for_each(|inner| print_module(out, inner, depth + 1));
    indent(out, depth);
    out.push_str("}\n");
}

fn print_global(out: &mut String, global: &Global, depth: usize) {
    indent(out, depth);
    let visibility = if global.public { "" } else { "\"private\" " };
    let constant = if global.constant { "constant " } else { "" };
    put!(out, "memref.global {visibility}{constant}@{} : {}", Name(&global.name), global.ty);
    match &global.initial {
        Initializer::External => {}
        Initializer::Uninitialized => out.push_str(" = uninitialized"),
        Initializer::Elements(elements) => {
            let shape: Vec<i64> = global.ty.shape.iter().flatten().copied().collect();
            put!(out, " = {}", Dense(elements, &shape, global.ty.element));
        }
    }
    print_alignment(out, global.alignment);
    out.push('\n');
}

fn print_alignment(out: &mut String, alignment: Option<u64>) {
    if let Some(bytes) = alignment {
        put!(out, " {{alignment = {bytes} : i64}}");
    }
}

fn print_function(out: &mut String, function: &Function, depth: usize) {
    indent(out, depth);
    let body = match &function.body {
        Body::Unsupported(_) => return put!(out, "// @{} is not supported\n", Name(&function.name)),
        Body::External => None,
        Body::Defined(block) => Some((block, Names::new(function, block))),
    };
    put!(out, "func.func {}@{}(", if function.public { "" } else { "private " }, Name(&function.name));
    for (position, parameter) in function.parameters.iter().enumerate() {
        out.push_str(if position == 0 { "" } else { ", " });
        if let Some((block, names)) = &body {
            put!(out, "{}: ", names.of(block.arguments[position]));
        }
        print_parameter(out, parameter);
    }
    out.push(')');
    match &function.results[..] {
        [] => {}
        [result] => put!(out, " -> {result}"),
        results => put!(out, " -> ({})", results.iter().format(", ")),
    }
    let warp_size = function.warp_size.map(|lanes| format!("tilecert.warp_size = {lanes} : i64"));
    let tiling =
        function.tiling.map(|it| format!(r#"tilecert.stage = "{}", tilecert.target = "{}""#, it.stage, it.target));
    print_attributes(out, &function.inert_attributes.iter().cloned().chain(tiling).chain(warp_size).collect_vec());
    if let Some((block, names)) = &body {
        BodyPrinter { out, names, values: &function.values, depth }.function_body(block);
    }
    out.push('\n');
}

fn print_parameter(out: &mut String, parameter: &Parameter) {
    put!(out, "{}", parameter.ty);
    // One marks a buffer and the other an index, so no parameter has both.
    if parameter.no_alias {
        out.push_str(" {llvm.noalias}");
    } else if parameter.lane_id {
        out.push_str(" {tilecert.lane_id}");
    }
}
