//! Cuts what `mlir-opt` printed into dumps, and leaves out all that stands between them.

/// What the line above a dump says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Banner<'a> {
    pub moment: Moment,
    /// The name of the pass's class.
    pub class: &'a str,
    /// Its name on the command line, if it has one.
    pub flag: Option<&'a str>,
    /// With `--mlir-print-ir-module-scope`: the name of the op that the pass ran on, and any symbol that it defines.
    pub anchor: Option<(&'a str, Option<&'a str>)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moment {
    Before,
    After,
    AfterFailure,
}

/// A banner and the IR below it.
pub struct Dump<'a> {
    pub banner: Banner<'a>,
    /// The line of the banner.
    pub line: u32,
    pub text: &'a [u8],
}

impl<'a> Banner<'a> {
    fn parse(line: &'a [u8]) -> Option<Self> {
        // Output without a final line break may precede it.
        let line = str::from_utf8(line.trim_ascii_end().strip_suffix(b" //----- //")?).ok()?;
        let (moment, rest) = line.split_once("// -----// IR Dump ")?.1.split_once(' ')?;
        let (rest, anchor) = match rest.split_once(" ('") {
            Some((rest, anchor)) => (rest, anchor.strip_suffix(')')?.split_once("' operation")),
            None => (rest, None),
        };
        let (title, flag) = match rest.strip_suffix(')').and_then(|rest| rest.rsplit_once(" (")) {
            Some((title, flag)) => (title, Some(flag).filter(|flag| !flag.is_empty())),
            None => (rest, None),
        };
        let (moment, class) = match (moment, title.strip_suffix(" Failed")) {
            ("Before", _) => (Moment::Before, title),
            ("After", None) => (Moment::After, title),
            ("After", Some(class)) => (Moment::AfterFailure, class),
            _ => return None,
        };
        Some(Self { moment, class, flag, anchor: anchor.map(|(op, symbol)| (op, symbol.strip_prefix(": @"))) })
    }

    pub fn pass(&self) -> &'a str {
        self.flag.unwrap_or(self.class)
    }
}

impl Dump<'_> {
    /// Whether it is a lone function.
    pub fn is_function(&self) -> bool {
        let op = self.text.split(|&byte| byte == b'\n').find(|line| starts_op(line)).unwrap_or_default();
        op.strip_prefix(b"\"").unwrap_or(op).starts_with(b"func.func")
    }
}

/// Whether a line that is outside any op starts one, and is not empty, a comment or the definition of an alias.
fn starts_op(line: &[u8]) -> bool {
    !matches!(line.trim_ascii(), [] | [b'#' | b'!' | b'/', ..])
}

/// The dumps in a text whose first line has the number `first_line`.
pub fn dumps(text: &[u8], first_line: u32) -> Vec<Dump<'_>> {
    let mut banners = Vec::new();
    let mut end = 0;
    for (number, line) in (first_line..=u32::MAX).zip(text.split_inclusive(|&byte| byte == b'\n')) {
        end += line.len();
        banners.extend(Banner::parse(line).map(|banner| (banner, number, end - line.len()..end)));
    }
    let ends = banners.iter().skip(1).map(|(.., next)| next.start).chain([text.len()]);
    let dumps = banners.iter().zip(ends);
    dumps.map(|(&(banner, line, ref own), end)| Dump { banner, line, text: first_op(&text[own.end..end]) }).collect()
}

/// The start of `text` up to the end of its first op, after which diagnostics or the final output may follow. The op
/// is taken to end at the first empty line outside its braces.
fn first_op(text: &[u8]) -> &[u8] {
    let (mut length, mut is_complete) = (0, false);
    for line in text.split_inclusive(|&byte| byte == b'\n') {
        match line.trim_ascii_end() {
            [] if is_complete => break,
            [b' ' | b'\t' | b'^', ..] => {}
            outermost if starts_op(outermost) => is_complete = !outermost.ends_with(b"{"),
            _ => {}
        }
        length += line.len();
    }
    &text[..length]
}
