//! Parses attributes and aliases.

use std::{borrow::Cow, rc::Rc};

use itertools::Itertools;

use super::{
    Nest, Parser, Result,
    attribute::{Attribute, Attributes},
    op_name::is_known_dialect,
    scanner::excerpt,
};
use crate::{
    frontend::ReadError,
    ir::{FastMath, IntFlags, MemorySpace, ScalarType, StridedLayout},
};

/// What a `#name` or a `!name` stands for.
pub struct Alias<'a> {
    value: Attribute<'a>,
    /// The length of its text, with the aliases in it written out.
    bytes: u64,
    depth: usize,
}

impl<'a> Parser<'a> {
    /// `#name = attribute` or `!name = type`.
    pub fn alias_definition(&mut self, sigil: u8) -> Result {
        let span = self.input.span();
        let name = self.input.prefixed_name(sigil, "an alias name")?;
        self.input.expect("=")?;
        let (start, expanded_before) = (self.input.offset(), self.expanded_bytes);
        self.deepest_attribute = 0;
        let value = if sigil == b'!' { self.any_type()? } else { self.attribute()? };
        let bytes = self.input.since(start).len() as u64 + self.expanded_bytes - expanded_before;
        if self.aliases.insert(name, Alias { value, bytes, depth: self.deepest_attribute }).is_some() {
            return Err(ReadError::Syntax { span, cause: format!("the alias `{}` is defined twice", excerpt(name)) });
        }
        Ok(())
    }

    /// Reads an alias, if one comes next. Otherwise this is the name of something of a dialect, and nothing is read.
    pub fn alias_use(&mut self, sigil: u8) -> Result<Option<Attribute<'a>>> {
        let mut ahead = self.input.clone();
        let name = ahead.prefixed_name(sigil, "a name")?;
        if name.contains('.') || ahead.at("<") {
            return Ok(None);
        }
        let Some(Alias { value, bytes, depth }) = self.aliases.get(name) else {
            return Err(self.input.error(format!("the alias `{}` is not defined", excerpt(name))));
        };
        let (value, bytes, depth) = (value.clone(), *bytes, *depth);
        self.reach(Nest::Attributes, self.depths[Nest::Attributes as usize] + depth.saturating_sub(1))?;
        self.expand(bytes)?;
        self.input = ahead;
        Ok(Some(value))
    }

    /// Adds the entries of a `{...}`, if one comes next.
    pub fn optional_dictionary(&mut self, attributes: &mut Attributes<'a>) -> Result {
        if self.input.at("{") {
            attributes.0.append(&mut self.dictionary()?.0);
        }
        Ok(())
    }

    /// `{name = value, ...}`, sorted by name.
    pub fn dictionary(&mut self) -> Result<Attributes<'a>> {
        let span = self.input.span();
        let mut entries = self.list("{}", |parser| {
            if parser.input.at("\"\"") {
                return Err(parser.input.error("an attribute name cannot be empty"));
            }
            let name = parser.input.name("an attribute name")?;
            Ok((name, if parser.input.eat("=") { parser.attribute()? } else { Attribute::Unit }))
        })?;
        entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        if let Some(((name, _), _)) = entries.iter().tuple_windows().find(|(a, b)| a.0 == b.0) {
            return Err(ReadError::Syntax { span, cause: format!("the attribute `{}` is given twice", excerpt(name)) });
        }
        Ok(Attributes(entries))
    }

    pub fn attribute(&mut self) -> Result<Attribute<'a>> {
        self.nested(Nest::Attributes, |parser| {
            let start = parser.input.offset();
            let known = parser.known_attribute()?;
            Ok(known.unwrap_or_else(|| Attribute::Other(parser.input.since(start))))
        })
    }

    /// Reads any attribute, and gives `None` for one that has no variant of its own.
    fn known_attribute(&mut self) -> Result<Option<Attribute<'a>>> {
        Ok(match self.input.peek() {
            Some(b'[') => Some(Attribute::Array(self.list("[]", Self::attribute)?.into())),
            Some(b'{') => Some(Attribute::Dictionary(Rc::new(self.dictionary()?))),
            Some(b'-' | b'0'..=b'9') => self.number_attribute()?,
            Some(b'"') => {
                let text = self.input.string()?;
                self.unless_typed(text.map(Attribute::String))?
            }
            Some(b'@') => {
                let mut symbol = Some(Attribute::Symbol(self.input.symbol()?));
                while self.input.eat("::") {
                    self.input.symbol()?;
                    symbol = None;
                }
                symbol
            }
            Some(b'#') => match self.alias_use(b'#')? {
                Some(value) => Some(value),
                None => self.dialect_attribute().and_then(|known| self.unless_typed(known))?,
            },
            Some(b'(' | b'!') => Some(self.unnested_type()?),
            _ => self.keyword_attribute()?,
        })
    }

    /// Steps over a `: type`, which makes an attribute another than the one without it.
    fn unless_typed(&mut self, attribute: Option<Attribute<'a>>) -> Result<Option<Attribute<'a>>> {
        if self.input.eat(":") { self.any_type().map(|_| None) } else { Ok(attribute) }
    }

    fn keyword_attribute(&mut self) -> Result<Option<Attribute<'a>>> {
        let word = self.input.peek_word();
        let read: fn(&mut Self) -> Result<Option<Attribute<'a>>> = match word {
            "unit" => |_| Ok(Some(Attribute::Unit)),
            "true" => |_| Ok(Some(Attribute::Number(-1, ScalarType::BOOL))),
            "false" => |_| Ok(Some(Attribute::Number(0, ScalarType::BOOL))),
            "dense" => Self::dense_attribute,
            "array" => Self::dense_array,
            "affine_map" => |parser| Ok(Some(Attribute::Map(parser.affine_map()?.into()))),
            "strided" => |parser| Ok(Some(Attribute::Layout(parser.strided_layout()?))),
            "loc" => |parser| parser.input.skip_group("(").map(|()| None),
            "distinct" => {
                |parser| parser.input.skip_group("[").and_then(|()| parser.input.skip_group("<")).map(|()| None)
            }
            "affine_set" | "dense_resource" | "sparse" => {
                |parser| parser.input.skip_group("<").and_then(|()| parser.unless_typed(None))
            }
            "" => return Err(self.input.expected("an attribute")),
            _ => return self.unnested_type().map(Some),
        };
        self.input.take(word.len());
        read(self)
    }

    fn strided_layout(&mut self) -> Result<StridedLayout> {
        let number = |parser: &mut Self| if parser.input.eat("?") { Ok(None) } else { parser.integer().map(Some) };
        self.input.expect("<")?;
        let mut layout = StridedLayout { strides: self.list("[]", number)?, offset: Some(0) };
        if self.input.eat(",") {
            self.input.expect("offset")?;
            self.input.expect(":")?;
            layout.offset = number(self)?;
        }
        self.input.expect(">")?;
        Ok(layout)
    }

    /// `#dialect.name<...>` or `#dialect<...>`.
    fn dialect_attribute(&mut self) -> Result<Option<Attribute<'a>>> {
        let name = &self.input.prefixed_name(b'#', "a name")?[1..];
        Ok(Some(match name {
            "arith.fastmath" => self.fast_math_flags()?,
            "arith.overflow" => self.overflow_flags()?,
            "vector.kind" => self.combiner()?,
            "gpu.address_space" => return self.address_space(),
            "ub.poison" => Attribute::Poison,
            _ => return self.uninterpreted_attribute(name),
        }))
    }

    fn uninterpreted_attribute(&mut self, name: &'a str) -> Result<Option<Attribute<'a>>> {
        let mut ahead = self.input.clone();
        if name == "gpu" && ahead.eat("<") && ahead.eat("shuffle_mode") {
            self.input = ahead;
            let mode = self.shuffle_mode()?;
            return self.input.expect(">").map(|()| Some(mode));
        }
        let start = self.input.offset();
        let body = if self.input.at("<") { self.input.skip_group("<").map(|()| self.input.since(start))? } else { "" };
        let (dialect, text) = match name.split_once('.') {
            Some((dialect, mnemonic)) => (dialect, Cow::Owned(format!("{mnemonic}{body}"))),
            None => (name, Cow::Borrowed(&body[1..body.len() - 1])),
        };
        // A known dialect has its own idea of equal spellings, and an alias in the text would lose its definition.
        Ok((!is_known_dialect(dialect) && !text.contains(['#', '!'])).then_some(Attribute::Foreign(dialect, text)))
    }

    fn address_space(&mut self) -> Result<Option<Attribute<'a>>> {
        self.input.expect("<")?;
        let space = match self.input.word("an address space", Some)? {
            "global" => Some(MemorySpace::GpuGlobal),
            "workgroup" => Some(MemorySpace::GpuWorkgroup),
            "private" => Some(MemorySpace::GpuPrivate),
            _ => None,
        };
        self.input.expect(">").map(|()| space.map(Attribute::Space))
    }

    pub fn shuffle_mode(&mut self) -> Result<Attribute<'a>> {
        self.input.keyword("a shuffle mode").map(Attribute::ShuffleMode)
    }

    /// `<add>` and the like.
    pub fn combiner(&mut self) -> Result<Attribute<'a>> {
        self.input.expect("<")?;
        let combiner = self.input.keyword("a kind of reduction")?;
        self.input.expect(">").map(|()| Attribute::Combiner(combiner))
    }

    /// `<nnan, ninf>` and the like.
    pub fn fast_math_flags(&mut self) -> Result<Attribute<'a>> {
        let meaning = |word: &str| match word {
            "none" => Some(FastMath::empty()),
            "fast" => Some(FastMath::all()),
            _ => FastMath::all().iter_names().find(|(name, _)| name.to_lowercase() == word).map(|(_, flag)| flag),
        };
        let mut flags = FastMath::empty();
        self.bracketed("<>", |parser| parser.input.word("a fastmath flag", meaning).map(|flag| flags |= flag))?;
        Ok(Attribute::FastMath(flags))
    }

    /// `<nsw, nuw>` and the like.
    pub fn overflow_flags(&mut self) -> Result<Attribute<'a>> {
        let mut flags = IntFlags::default();
        self.bracketed("<>", |parser| {
            parser.input.word("an overflow flag", |word| {
                flags.no_signed_wrap |= word == "nsw";
                flags.no_unsigned_wrap |= word == "nuw";
                matches!(word, "none" | "nsw" | "nuw").then_some(())
            })
        })?;
        Ok(Attribute::Overflow(flags))
    }
}
