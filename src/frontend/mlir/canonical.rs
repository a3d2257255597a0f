//! One spelling for the attributes of an opaque op, so that equal text means equal values and nothing else.

use itertools::Itertools;

use super::{
    affine::Linear,
    attribute::{Attribute, Attributes},
};
use crate::ir::{
    AffineMap, Type,
    spelling::{self, Dense, Element, Name, Quoted, TypedElement},
    verify::{Checked, Defect},
};

/// `<properties> {attributes}`, without a part that is missing.
pub fn spell(properties: Option<&Attribute<'_>>, attributes: &Attributes<'_>) -> Checked<String> {
    let properties = properties.map(|properties| value(properties).map(|text| format!("<{text}>")));
    let attributes = (!attributes.0.is_empty()).then(|| dictionary(attributes));
    properties.into_iter().chain(attributes).process_results(|mut parts| parts.join(" "))
}

/// The parser has sorted the entries.
fn dictionary(attributes: &Attributes<'_>) -> Checked<String> {
    let entries = attributes.0.iter().map(|(name, attribute)| match attribute {
        Attribute::Unit => Ok(Name(name).to_string()),
        _ => Ok(format!("{} = {}", Name(name), value(attribute)?)),
    });
    entries.process_results(|entries| format!("{{{}}}", entries.format(", ")))
}

fn value(attribute: &Attribute<'_>) -> Checked<String> {
    match attribute {
        Attribute::Array(items) => items.iter().map(value).process_results(|items| format!("[{}]", items.format(", "))),
        Attribute::Dictionary(entries) => dictionary(entries),
        _ => leaf(attribute).map_err(|construct| Defect::Unmodelled(format!("with {construct}"))),
    }
}

/// The spelling of an attribute that holds no other, or else a name for what has none.
fn leaf(attribute: &Attribute<'_>) -> Result<String, String> {
    let tensor =
        |shape: &[i64], element| format!("tensor<{}{element}>", shape.iter().map(|n| format!("{n}x")).join(""));
    Ok(match attribute {
        Attribute::Unit => "unit".to_owned(),
        Attribute::Number(pattern, ty) => TypedElement(*pattern, *ty).to_string(),
        Attribute::String(text) => Quoted(text).to_string(),
        Attribute::Symbol(name) => format!("@{}", Name(name)),
        Attribute::DenseArray(patterns, ty) if patterns.is_empty() => format!("array<{ty}>"),
        Attribute::DenseArray(patterns, ty) => {
            format!("array<{ty}: {}>", patterns.iter().map(|&pattern| Element(pattern, *ty)).format(", "))
        }
        Attribute::Elements { elements, ty, is_tensor } => {
            let shaped = if *is_tensor { tensor(&ty.shape, ty.element) } else { Type::Vector(ty.clone()).to_string() };
            format!("{} : {shaped}", Dense(elements, &ty.shape, ty.element))
        }
        Attribute::Map(map) => {
            // MLIR simplifies a map as it reads it, which only a normal form can keep up with.
            let results = map.results.iter().map(|result| Some(Linear::of(result)?.expr())).collect::<Option<_>>();
            AffineMap { results: results.ok_or("an affine map that is not linear")?, ..**map }.to_string()
        }
        Attribute::Layout(layout) => layout.to_string(),
        Attribute::Type(ty) => ty.to_string(),
        Attribute::Tensor(ty, _) => tensor(&ty.shape, ty.element),
        Attribute::Signature(signature, _) => {
            format!("({}) -> ({})", signature.inputs.iter().format(", "), signature.results.iter().format(", "))
        }
        Attribute::FastMath(flags) => format!("#arith.fastmath{}", spelling::fast_math(*flags)),
        Attribute::Overflow(flags) => format!("#arith.overflow{}", spelling::overflow(*flags)),
        Attribute::Combiner(combiner) => format!("#vector.kind<{combiner}>"),
        Attribute::ShuffleMode(mode) => format!("#gpu<shuffle_mode {mode}>"),
        Attribute::Space(space) => space.to_string(),
        Attribute::Poison => "#ub.poison".to_owned(),
        Attribute::Foreign(dialect, text) => format!("#{dialect}<{text}>"),
        _ => return Err(attribute.unsupported().unwrap_or_default()),
    })
}
