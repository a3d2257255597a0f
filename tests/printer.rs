//! The printer: its text is what `mlir-opt` reads, and reading it gives the same IR back.

pub mod common;

use std::sync::Arc;

use common::{mlir_opt, read};
use itertools::Itertools;
use proptest::{
    collection::vec,
    prelude::*,
    sample::{Index, select},
    strategy::ValueTree,
    test_runner::TestRunner,
};
use strum::IntoEnumIterator;
use tilecert::{emit, ir::*};

const ALL_OPS: &str = include_str!("data/all_ops.mlir");

/// The printed IR without the names of parameters, which `mlir-opt` does not keep.
fn anonymous(text: &str) -> String {
    let mut module = read(text);
    let parameters = module.functions.iter_mut().flat_map(|function| &mut function.parameters);
    parameters.for_each(|parameter| parameter.name.clear());
    emit::mlir(&module)
}

#[test]
fn prints_every_op() {
    let printed = emit::mlir(&read(ALL_OPS));
    insta::assert_snapshot!(printed);
    assert_eq!(emit::mlir(&read(&printed)), printed);
    assert_eq!(anonymous(&mlir_opt(&printed, &[])), anonymous(ALL_OPS));
}

#[test]
fn every_way_that_mlir_prints_gives_the_same_ir() {
    let (generic, locations) = ("--mlir-print-op-generic", "--mlir-print-debuginfo");
    let hex = "--mlir-print-elementsattrs-with-hex-if-larger=0";
    for options in [&[][..], &[generic], &[locations], &[hex], &[generic, locations, "--mlir-print-local-scope"]] {
        assert_eq!(anonymous(&mlir_opt(ALL_OPS, options)), anonymous(ALL_OPS), "{options:?}");
    }
}

#[test]
fn keeps_parameter_names_that_are_valid_and_unique() {
    let mut module =
        read("func.func @f(%a: i1, %b: i1, %c: i1, %d: i1, %e: i1) { %x = arith.andi %a, %e : i1 return }");
    let names = ["%A", "%A", "%1", "%not valid", "no_sigil"];
    module.functions[0].parameters.iter_mut().zip(names).for_each(|(parameter, name)| parameter.name = name.into());
    insta::assert_snapshot!(emit::mlir(&module), @r"
    module {
      func.func @f(%A: i1, %0: i1, %1: i1, %2: i1, %3: i1) {
        %4 = arith.andi %A, %3 : i1
        func.return
      }
    }
    ");
}

#[test]
fn every_16_bit_float_keeps_its_bits() {
    for ty in ["f16", "bf16"] {
        let patterns = (0..=u16::MAX).map(|pattern| format!("{pattern:#x}")).join(",");
        let module = read(&format!("memref.global @g : memref<65536x{ty}> = dense<[{patterns}]>"));
        let returned = read(&mlir_opt(&emit::mlir(&module), &[]));
        assert!(returned.globals[0].initial == module.globals[0].initial, "{ty}");
    }
}

/// One step in building a function. Each makes the operands that it needs, so every sequence is well formed.
#[derive(Clone, Debug)]
enum Step {
    Constant(Type, Vec<i64>),
    Int(IntOp, IntFlags),
    Float(FloatOp, FastMath),
    Min(AffineMap),
    Read(Type, Vec<Option<usize>>, bool),
    Opaque(String, Vec<Index>, Vec<Type>),
    For(bool, Vec<Type>, Vec<Step>),
    If(Vec<Type>, Vec<Step>, Vec<Step>),
    Warp(Vec<Type>, Vec<Step>),
}

fn scalar_type() -> impl Strategy<Value = ScalarType> {
    use FloatFormat::*;
    let floats = select(&[F16, Bf16, F32, F64][..]).prop_map(ScalarType::Float);
    prop_oneof![(1..=64u32).prop_map(ScalarType::Int), Just(ScalarType::BOOL), Just(ScalarType::Index), floats]
}

fn tile_type() -> impl Strategy<Value = Type> {
    let vector = (vec(1..4i64, 0..3), scalar_type()).prop_map(|(shape, element)| Type::vector(&shape, element));
    prop_oneof![scalar_type().prop_map(Type::Scalar), vector]
}

fn number() -> impl Strategy<Value = i64> {
    prop_oneof![-3..4i64, any::<i64>(), Just(i64::MIN), Just(i64::MAX)]
}

/// A buffer of three axes.
fn buffer_type() -> impl Strategy<Value = Type> {
    use MemorySpace::*;
    let extent = || proptest::option::of(0..9i64);
    let layout = (vec(extent(), 3), extent()).prop_map(|(strides, offset)| StridedLayout { strides, offset });
    let space = select(&[Default, Numbered(3), GpuGlobal, GpuWorkgroup, GpuPrivate][..]);
    (vec(extent(), 3), scalar_type(), proptest::option::of(layout), space).prop_map(
        |(shape, element, layout, space)| Type::MemRef(Arc::new(MemRefType { shape, element, layout, space })),
    )
}

/// A map of one dimension and two symbols. The dimension only stands on the left, where it is always affine.
fn map() -> impl Strategy<Value = AffineMap> {
    use AffineBinary::*;
    let op = || select(&[Add, Mul, FloorDiv, CeilDiv, Mod][..]);
    let leaf = prop_oneof![number().prop_map(AffineExpr::Constant), (1..3usize).prop_map(AffineExpr::Operand)];
    let symbolic = leaf.prop_recursive(3, 8, 2, move |inner| {
        (inner.clone(), op(), inner).prop_map(|(left, op, right)| left.binary(op, right))
    });
    let chain =
        |links: Vec<_>| links.into_iter().fold(AffineExpr::Operand(0), |left, (op, right)| left.binary(op, right));
    vec(vec((op(), symbolic), 0..4).prop_map(chain), 1..3).prop_map(|results| AffineMap {
        dimensions: 1,
        symbols: 2,
        results,
    })
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let int = (select(IntOp::iter().collect_vec()), any::<[bool; 3]>()).prop_map(|(op, [nsw, nuw, exact])| {
        let bare = ScalarOp::Int(op, IntFlags::default());
        let [no_signed_wrap, no_unsigned_wrap] = [nsw, nuw].map(|flag| flag && bare.takes_overflow_flags());
        Step::Int(op, IntFlags { no_signed_wrap, no_unsigned_wrap, exact: exact && bare.takes_exact_flag() })
    });
    let axes = Just(vec![Some(0), Some(1), Some(2), None]).prop_shuffle();
    let types = || vec(prop_oneof![tile_type(), buffer_type()], 0..3);
    let leaf = prop_oneof![
        (tile_type(), vec(number(), 9)).prop_map(|(ty, patterns)| Step::Constant(ty, patterns)),
        int,
        (select(FloatOp::iter().collect_vec()), any::<u8>())
            .prop_map(|(op, flags)| Step::Float(op, FastMath::from_bits_truncate(flags))),
        map().prop_map(Step::Min),
        (buffer_type(), axes, 0..5usize, any::<bool>()).prop_map(|(buffer, axes, rank, in_bounds)| Step::Read(
            buffer,
            axes[..rank].to_vec(),
            in_bounds
        )),
        ("my\\.[^\\x00]{0,6}", vec(any::<Index>(), 0..3), types())
            .prop_map(|(name, operands, results)| Step::Opaque(name, operands, results)),
    ];
    let step = leaf.prop_recursive(3, 24, 3, move |inner| {
        let body = || vec(inner.clone(), 0..4);
        prop_oneof![
            (any::<bool>(), types(), body()).prop_map(|(unsigned, carried, body)| Step::For(unsigned, carried, body)),
            (types(), body(), body()).prop_map(|(results, then, otherwise)| Step::If(results, then, otherwise)),
            (types(), body()).prop_map(|(passed, body)| Step::Warp(passed, body)),
        ]
    });
    vec(step, 0..8)
}

#[derive(Default)]
struct Builder {
    values: Values,
    ops: Vec<Op>,
    in_scope: Vec<Value>,
}

impl Builder {
    fn define(&mut self, types: &[Type]) -> Vec<Value> {
        let defined = types.iter().map(|ty| self.values.add(ty.clone())).collect_vec();
        self.in_scope.extend(&defined);
        defined
    }

    /// The latest value of a type, or else a new one.
    fn value(&mut self, ty: &Type) -> Value {
        if let Some(&found) = self.in_scope.iter().rfind(|&&value| self.values[value] == *ty) {
            return found;
        }
        self.step(&Step::Opaque("my.source".into(), Vec::new(), vec![ty.clone()]));
        self.value(ty)
    }

    fn op(&mut self, kind: OpKind, operands: &[Type], results: &[Type], regions: Vec<Block>) {
        let operands = operands.iter().map(|ty| self.value(ty)).collect();
        let results = self.define(results).into();
        self.ops.push(Op { kind, operands, results, regions, span: Span::default() });
    }

    fn block(&mut self, arguments: &[Type], steps: &[Step], terminator: OpKind, results: &[Type]) -> Block {
        let (outer_ops, outer_scope) = (std::mem::take(&mut self.ops), self.in_scope.len());
        let arguments = self.define(arguments);
        steps.iter().for_each(|step| self.step(step));
        self.op(terminator, results, &[], Vec::new());
        self.in_scope.truncate(outer_scope);
        Block { arguments, ops: std::mem::replace(&mut self.ops, outer_ops) }
    }

    fn step(&mut self, step: &Step) {
        let after_indices = |count, rest: &[Type]| [&vec![Type::INDEX; count], rest].concat();
        let uniform = |op, ty: Type, arity| (OpKind::Scalar(op), vec![ty.clone(); arity], vec![ty], Vec::new());
        let (kind, operands, results, regions) = match step {
            Step::Constant(ty, patterns) => {
                let count = ty.shape().iter().product::<i64>() as usize;
                let patterns: Arc<[i64]> = patterns[..count].iter().map(|&bits| ty.element().truncate(bits)).collect();
                let constant =
                    if patterns.iter().all_equal() { Constant::Splat(patterns[0]) } else { Constant::Dense(patterns) };
                (OpKind::Constant(constant), Vec::new(), vec![ty.clone()], Vec::new())
            }
            Step::Int(op, flags) => uniform(ScalarOp::Int(*op, *flags), Type::I32, op.arity()),
            Step::Float(op, flags) => uniform(
                ScalarOp::Float(*op, *flags),
                Type::vector(&[2], ScalarType::Float(FloatFormat::F32)),
                op.arity(),
            ),
            Step::Min(map) => (
                OpKind::Affine(AffineOp::Min(map.clone().into())),
                after_indices(3, &[]),
                vec![Type::INDEX],
                Vec::new(),
            ),
            Step::Read(buffer, axes, in_bounds) => {
                let transfer = Transfer { axes: axes[..].into(), in_bounds: axes.iter().map(|_| *in_bounds).collect() };
                let operands = [vec![buffer.clone()], after_indices(3, &[Type::Scalar(buffer.element())])].concat();
                let tile = Type::vector(&[2, 3, 4, 5][..axes.len()], buffer.element());
                (OpKind::TransferRead(transfer), operands, vec![tile], Vec::new())
            }
            Step::Opaque(name, choices, results) => {
                let choices = choices.iter().filter(|_| !self.in_scope.is_empty());
                let operands = choices.map(|choice| self.values[*choice.get(&self.in_scope)].clone()).collect();
                (OpKind::Opaque { name: name[..].into(), attributes: "".into() }, operands, results.clone(), Vec::new())
            }
            Step::For(unsigned, carried, body) => {
                let body = self.block(&after_indices(1, carried), body, OpKind::Yield, carried);
                (OpKind::For { unsigned: *unsigned }, after_indices(3, carried), carried.clone(), vec![body])
            }
            Step::If(results, then, otherwise) => {
                let branches = [then, otherwise].map(|branch| self.block(&[], branch, OpKind::Yield, results));
                (OpKind::If, vec![Type::BOOL], results.clone(), branches.into())
            }
            Step::Warp(passed, body) => {
                let body = self.block(passed, body, OpKind::Yield, passed);
                (OpKind::Warp { size: 32 }, after_indices(1, passed), passed.clone(), vec![body])
            }
        };
        self.op(kind, &operands, &results, regions);
    }
}

fn module() -> impl Strategy<Value = Module> {
    let parameter =
        ("%?[a0 .é]{0,2}", prop_oneof![tile_type(), buffer_type()], any::<bool>()).prop_map(|(name, ty, mark)| {
            Parameter { name, no_alias: mark && ty.memref().is_some(), lane_id: mark && ty == Type::INDEX, ty }
        });
    ("[^\\x00]{1,6}", any::<bool>(), vec(parameter, 0..4), vec(tile_type(), 0..3), steps()).prop_map(
        |(name, public, parameters, results, steps)| {
            let mut builder = Builder::default();
            let types = parameters.iter().map(|parameter| parameter.ty.clone()).collect_vec();
            let body = Body::Defined(builder.block(&types, &steps, OpKind::Return, &results));
            let (values, span, inert_attributes) = (builder.values, Span::default(), Vec::new());
            let warp_size = public.then_some(64);
            let function = Function {
                name,
                public,
                parameters,
                results,
                warp_size,
                tiling: None,
                inert_attributes,
                values,
                body,
                span,
            };
            Module { functions: vec![function], ..Module::default() }
        },
    )
}

/// Each op's kind and result types, in order.
fn outline(module: &Module) -> Vec<(OpKind, Vec<Type>)> {
    let (function, mut ops) = (&module.functions[0], Vec::new());
    let Body::Defined(body) = &function.body else { panic!("{:?}", function.body) };
    body.walk(&mut |op| {
        ops.push((op.kind.clone(), op.results.iter().map(|&it| function.values[it].clone()).collect()))
    });
    ops
}

#[test]
fn generated_ir_reads_back() {
    let outcome = TestRunner::deterministic().run(&module(), |module| {
        prop_assert_eq!(verify(&module), Ok(()));
        let printed = emit::mlir(&module);
        let returned = read(&printed);
        prop_assert_eq!(&returned.functions[0].name, &module.functions[0].name);
        prop_assert_eq!(outline(&returned), outline(&module));
        prop_assert_eq!(emit::mlir(&returned), printed);
        Ok(())
    });
    outcome.unwrap();
}

#[test]
fn mlir_accepts_generated_ir() {
    let modules = vec(module(), 256).new_tree(&mut TestRunner::deterministic()).unwrap().current();
    mlir_opt(&emit::mlir(&Module { modules, ..Module::default() }), &[]);
}
