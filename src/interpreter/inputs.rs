//! The JSON form of a run's inputs, which `tilecert run --inputs` reads and every counterexample includes.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use super::{
    environment::{Environment, Fill, Pinned, Source},
    value::{Scalar, parse_scalar},
};
use crate::{
    ir::{ScalarType, Type},
    limits::MAX_EXTENT,
    semantics::{
        launch::{Launch, Role},
        program::Program,
        view::StorageId,
    },
};

const VERSION: u32 = 1;

/// The inputs of a run. Whatever is left out is generated from `seed` and `fill`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Inputs {
    /// The version of this format.
    pub version: u32,
    /// The seed of the generated values.
    pub seed: u64,
    /// Their kind.
    pub fill: Fill,
    /// The parameters by position: `null`, a value for all elements, nested lists, or an object with any of
    /// `elements`, `shape`, `address` and `lanes`.
    pub arguments: Vec<Json>,
    /// The globals by name, in the same forms.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub globals: BTreeMap<String, Json>,
    /// What unknown ops give.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<CallOutput>,
}

impl Default for Inputs {
    fn default() -> Self {
        let (seed, fill, arguments, globals, calls) = Default::default();
        Self { version: VERSION, seed, fill, arguments, globals, calls }
    }
}

/// One output of one execution of an unknown op.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CallOutput {
    /// The lane that runs it.
    pub lane: u32,
    /// How many unknown ops that lane ran before.
    pub call: usize,
    /// The number of the result.
    pub result: usize,
    /// Bit patterns, as signed integers, by row-major position.
    pub patterns: BTreeMap<i64, i64>,
}

/// [`Inputs`] that do not fit the function.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{subject}: {cause}")]
pub struct InputsError {
    /// The parameter, global or field at fault.
    pub subject: String,
    /// What is wrong with it.
    pub cause: String,
}

/// The object form of an argument.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Detailed {
    #[serde(skip_serializing_if = "Option::is_none")]
    shape: Option<Vec<i64>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    address: Option<i64>,
    #[serde(skip_serializing_if = "Json::is_null")]
    elements: Json,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    lanes: Vec<Json>,
}

impl Detailed {
    fn parse(json: &Json) -> Result<Self, String> {
        if json.is_object() {
            Self::deserialize(json).map_err(|error| error.to_string())
        } else {
            Ok(Self { elements: json.clone(), ..Self::default() })
        }
    }

    fn into_json(self) -> Json {
        let is_plain = self.shape.is_none() && self.address.is_none() && self.lanes.is_empty();
        if is_plain && !self.elements.is_object() { self.elements } else { json!(self) }
    }
}

/// The extent of a dynamic axis that nothing else settles: room for a few of the widest tiles.
pub(crate) fn ample_extent(program: &Program) -> i64 {
    (program.widest_axis * 4 + 8).min(1 << 20)
}

impl Inputs {
    /// Reads the contents of an inputs file.
    pub fn from_json(bytes: &[u8]) -> serde_json::Result<Self> {
        serde_json::from_slice(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes))
    }

    pub(crate) fn resolve(&self, program: &Program, launch: &Launch) -> Result<Environment, InputsError> {
        let error = |subject: &str, cause: String| InputsError { subject: subject.to_owned(), cause };
        let parameters = &program.function.parameters;
        if self.version != VERSION {
            return Err(error("version", format!("only {VERSION} is known")));
        }
        if self.arguments.len() > parameters.len() {
            return Err(error("arguments", format!("the function takes {}", parameters.len())));
        }
        let is_global = |name: &&String| launch.buffers.iter().any(|(_, buffer)| buffer.name == format!("@{name}"));
        if let Some(name) = self.globals.keys().find(|name| !is_global(name)) {
            return Err(error(name, "the function uses no such global".to_owned()));
        }
        let mut environment = Environment { seed: self.seed, fill: self.fill, ..Environment::default() };
        for (id, buffer) in launch.buffers.iter() {
            let given =
                buffer.argument.map_or_else(|| self.globals.get(&buffer.name[1..]), |at| self.arguments.get(at));
            read_buffer(&mut environment, id, given.unwrap_or(&Json::Null), program, launch)
                .map_err(|cause| error(&buffer.name, cause))?;
        }
        for (position, (json, parameter)) in self.arguments.iter().zip(parameters).enumerate() {
            read_tile(&mut environment, position, json, &parameter.ty, launch)
                .map_err(|cause| error(&parameter.name, cause))?;
        }
        for output in &self.calls {
            let source = Source::Call { lane: output.lane, call: output.call, slot: output.result };
            environment.pinned.insert(source, Pinned { rest: None, elements: output.patterns.clone() });
        }
        Ok(environment)
    }

    pub(crate) fn describe(environment: &Environment, program: &Program, launch: &Launch) -> Self {
        let elements =
            |source, ty| environment.pinned.get(&source).map_or(Json::Null, |pinned| write_elements(pinned, ty));
        let buffer = |id: StorageId| {
            let ty = &launch.buffers[id].ty;
            Detailed {
                shape: ty.shape.contains(&None).then(|| environment.shapes[&id].clone()),
                address: environment.addresses.get(&id).copied(),
                elements: elements(Source::Buffer(id), ty.element),
                lanes: Vec::new(),
            }
        };
        let argument = |(position, role): (usize, &Role)| {
            let ty = &program.function.parameters[position].ty;
            let of_lane = |lane| elements(Source::Argument { position, lane }, ty.element());
            let detailed = match *role {
                Role::LaneId => Detailed::default(),
                Role::Buffer(id) => buffer(id),
                Role::Uniform { .. } if matches!(ty, Type::Scalar(_)) => {
                    let pattern = environment.element(Source::Argument { position, lane: 0 }, 0, ty.element(), true);
                    return json!(Scalar::new(ty.element(), pattern));
                }
                Role::Uniform { .. } => Detailed { elements: of_lane(0), ..Detailed::default() },
                Role::PerLane => {
                    let lanes: Vec<_> = (0..launch.lanes).map(of_lane).collect();
                    let any_given = lanes.iter().any(|lane| !lane.is_null());
                    Detailed { lanes: if any_given { lanes } else { Vec::new() }, ..Detailed::default() }
                }
            };
            detailed.into_json()
        };
        let globals = launch.buffers.iter().filter(|(_, buffer)| buffer.argument.is_none());
        let globals = globals.map(|(id, global)| (global.name[1..].to_owned(), buffer(id).into_json()));
        let call = |(source, pinned): (&Source, &Pinned)| match *source {
            Source::Call { lane, call, slot } => {
                Some(CallOutput { lane, call, result: slot, patterns: pinned.elements.clone() })
            }
            _ => None,
        };
        Self {
            version: VERSION,
            seed: environment.seed,
            fill: environment.fill,
            arguments: launch.roles.iter().enumerate().map(argument).collect(),
            globals: globals.filter(|(_, json)| !json.is_null()).collect(),
            calls: environment.pinned.iter().filter_map(call).collect(),
        }
    }
}

fn read_tile(into: &mut Environment, position: usize, json: &Json, ty: &Type, launch: &Launch) -> Result<(), String> {
    let role = launch.roles[position];
    if json.is_null() || matches!(role, Role::Buffer(_)) {
        return Ok(());
    }
    let given = Detailed::parse(json)?;
    if role == Role::LaneId {
        return Err("it is the lane id; write null".to_owned());
    }
    if given.shape.is_some() || given.address.is_some() {
        return Err("only a buffer has a shape or an address".to_owned());
    }
    let lanes = if role == Role::PerLane { launch.lanes } else { 1 };
    if !given.lanes.is_empty() && (given.lanes.len() != lanes as usize || !given.elements.is_null()) {
        return Err(format!("`lanes` must have {lanes} entries and replaces `elements`"));
    }
    for lane in 0..lanes {
        let elements = given.lanes.get(lane as usize).unwrap_or(&given.elements);
        into.pinned.insert(Source::Argument { position, lane }, read_elements(elements, ty.element(), ty.shape())?);
    }
    Ok(())
}

fn read_buffer(
    into: &mut Environment,
    id: StorageId,
    json: &Json,
    program: &Program,
    launch: &Launch,
) -> Result<(), String> {
    let buffer = &launch.buffers[id];
    let ty = &buffer.ty;
    let given = Detailed::parse(json)?;
    let nesting = std::iter::successors(given.elements.as_array(), |list| list.first()?.as_array());
    let listed: Vec<i64> = nesting.map(|list| list.len() as i64).collect();
    let shape = given.shape.unwrap_or_else(|| {
        let inferred = |axis| if listed.len() == ty.shape.len() { listed[axis] } else { ample_extent(program) };
        ty.shape.iter().enumerate().map(|(axis, extent)| extent.unwrap_or_else(|| inferred(axis))).collect()
    });
    let fits = |(&extent, declared): (&i64, &Option<i64>)| extent >= 0 && declared.is_none_or(|fixed| fixed == extent);
    if shape.len() != ty.shape.len() || !shape.iter().zip(&ty.shape).all(fits) {
        return Err(format!("the shape {shape:?} does not fit {ty}"));
    }
    if !is_addressable(&shape, ty.element) {
        return Err(format!("the shape {shape:?} needs 2^48 bytes or more"));
    }
    if let Some(address) = given.address {
        if !(0..MAX_EXTENT).contains(&address) || address % i64::from(ty.element.bytes()) != 0 {
            return Err("the address must be below 2^48 and a multiple of the element size".to_owned());
        }
        if !buffer.may_overlap || ty.layout.is_some() {
            return Err("only a dense buffer that may overlap others takes an address".to_owned());
        }
        into.addresses.insert(id, address);
    }
    if !given.lanes.is_empty() {
        return Err("a buffer is common to all lanes".to_owned());
    }
    into.pinned.insert(Source::Buffer(id), read_elements(&given.elements, ty.element, &shape)?);
    into.shapes.insert(id, shape);
    Ok(())
}

/// Whether a buffer of this shape is within the size limit.
pub(crate) fn is_addressable(shape: &[i64], element: ScalarType) -> bool {
    shape.iter().fold(i64::from(element.bytes()), |bytes, &extent| bytes.saturating_mul(extent.max(1))) < MAX_EXTENT
}

fn read_elements(json: &Json, ty: ScalarType, shape: &[i64]) -> Result<Pinned, String> {
    fn flatten<'a>(json: &'a Json, into: &mut Vec<&'a Json>) {
        match json {
            Json::Array(items) => items.iter().for_each(|item| flatten(item, into)),
            _ => into.push(json),
        }
    }
    let count: i64 = shape.iter().product();
    let mut pinned = Pinned::default();
    match json {
        Json::Null => {}
        Json::Array(_) => {
            let mut items = Vec::new();
            flatten(json, &mut items);
            if items.len() as i64 != count {
                return Err(format!("{} elements are given, but it has {count}", items.len()));
            }
            for (position, item) in (0..).zip(items) {
                pinned.elements.insert(position, parse_scalar(item, ty)?);
            }
        }
        Json::Object(entries) => {
            for (key, item) in entries {
                let position = key.parse().ok().filter(|position| (0..count).contains(position));
                let position = position.ok_or_else(|| format!("`{key}` is not a position below {count}"))?;
                pinned.elements.insert(position, parse_scalar(item, ty)?);
            }
        }
        _ => pinned.rest = Some(parse_scalar(json, ty)?),
    }
    Ok(pinned)
}

fn write_elements(pinned: &Pinned, ty: ScalarType) -> Json {
    match pinned.rest {
        Some(pattern) => json!(Scalar::new(ty, pattern)),
        None if pinned.elements.is_empty() => Json::Null,
        None => {
            pinned.elements.iter().map(|(at, &pattern)| (at.to_string(), json!(Scalar::new(ty, pattern)))).collect()
        }
    }
}
