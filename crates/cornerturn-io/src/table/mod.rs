//! Text tables: CSV, TSV and their like. Cells are moved as the bytes they are.
//!
//! ```text
//! text --cut--> chunks --band--> runs --merge--> lines
//!      serial          threads    |  ^
//!                                 v  |  when they exceed the budget
//!                            temporary file
//! ```
//!
//! | Step | Modules |
//! |---|---|
//! | How the table is written | [`encoding`], [`dialect`], [`sample`], [`sniff`], [`aligned`] |
//! | Finding cells | [`scan`], [`text`], and [`shape`] for counts and faults |
//! | Text to runs | [`split`], which drives [`cut`] and [`band`]; [`segment`] is the runs' form |
//! | Runs to lines | [`runs`], which drives [`merge`] and [`outlet`] |
//! | Sizes | [`limits`] |

mod aligned;
mod band;
mod cut;
mod dialect;
mod encoding;
mod limits;
mod merge;
mod outlet;
mod runs;
mod sample;
mod scan;
mod segment;
mod shape;
mod sniff;
mod split;
mod text;

use std::cell::OnceCell;
use std::io;

use crate::job::Job;
use crate::size::ByteSize;
use crate::storage::input::{HEAD_BYTES, Input};
use crate::storage::output::Output;
use crate::{ArrayInfo, Error, Format};
use dialect::Dialect;
use encoding::Encoder;
use limits::Limits;
use merge::Framing;
use runs::Runs;
use scan::Syntax;
use shape::{Padding, Shape};
use text::Text;

/// What the first phase works from.
struct Table<'a> {
    text: Text<'a>,
    syntax: Syntax,
    padding: Option<Padding>,
    /// About the size of the result.
    bytes: u64,
}

enum Failure {
    /// The text is not a table. [`Shape::measure`] can say where and why.
    Unclear,
    Other(Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Failure {
        Failure::Other(error)
    }
}

/// If these first bytes are text, `Tsv` when tabs separate it and otherwise `Csv`.
pub(crate) fn recognises(head: &[u8]) -> Option<Format> {
    let decoded = encoding::utf16(head).map(|utf16| utf16.decode_with_bom_removal(head).0);
    let text = decoded.as_deref().map_or(head, str::as_bytes);
    let is_text = |byte: &u8| !byte.is_ascii_control() || byte.is_ascii_whitespace();
    // Bytes such as pixels may well avoid the control codes, but hardly have lines and cells too.
    let has_structure = text.iter().any(|byte| b"\t\n\r,;| ".contains(byte));
    (text.iter().all(is_text) && has_structure).then(|| {
        let mut text = text.strip_prefix(encoding::BOM).unwrap_or(text).to_vec();
        text.extend((head.len() < HEAD_BYTES).then_some(b'\n'));
        match sniff::delimiter(&sample::Sample { text: &text, quotes: true }, None) {
            Ok(Some(b'\t')) => Format::Tsv,
            _ => Format::Csv,
        }
    })
}

pub(crate) fn describe(job: &Job, input: &Input, format: Format) -> Result<Vec<ArrayInfo>, Error> {
    let source = Source::open(job, input)?;
    let (text, dialect) = source.dialect(job, format)?;
    let shape = Shape::measure(&text, &dialect)?;
    let table = Table::new(text, &dialect, Some(&shape));
    let limits = Limits::new(job.memory_bytes, job.threads(), table.bytes);

    let encoding = match source.decoded {
        Some((utf16, _)) => format!(", in {}", utf16.name()),
        None => String::new(),
    };
    let line_end = dialect.line_end.iter().map(|&byte| if byte == b'\r' { "CR" } else { "LF" });
    let element = format!(
        "text, separated by {}, with {} line ends{encoding}",
        sniff::name(dialect.syntax.delimiter),
        line_end.collect::<String>()
    );
    let route = if table.bytes <= limits.arena_bytes as u64 {
        "in memory"
    } else {
        "through a temporary file"
    };
    let plan = format!(
        "chunks of up to {} on {} thread{}, merged {route}",
        ByteSize(limits.chunk_bytes as u64),
        limits.threads,
        if limits.threads == 1 { "" } else { "s" }
    );
    let [rows, cols] = [shape.rows, shape.cols].map(|count| count.try_into().unwrap_or(usize::MAX));
    let (shape, output_shape) = (vec![rows, cols], vec![cols, rows]);
    Ok(vec![ArrayInfo { name: None, shape, output_shape, element, bytes: input.len(), plan }])
}

pub(crate) fn transpose(
    job: &Job,
    input: &Input,
    format: Format,
    output: &mut Output,
) -> Result<(), Error> {
    output.check_space(input.len())?;
    let source = Source::open(job, input)?;
    let (text, dialect) = source.dialect(job, format)?;
    dialect.check_name(input.path(), output.path())?;
    // Padding needs the length of the longest row, which may be the last.
    let shape = dialect.fill.as_ref().map(|_| Shape::measure(&text, &dialect));
    let table = Table::new(text, &dialect, shape.transpose()?.as_ref());
    output.check_space(table.bytes)?;

    job.progress.begin("transposing", text.end() - text.start);
    let limits = Limits::new(job.memory_bytes, job.threads(), table.bytes);
    let mut runs = Runs::new(job, &limits, dialect.syntax.delimiter, table.bytes)
        .map_err(|cause| input.refuse(cause))?;
    match split::split(&table, &limits, &mut runs) {
        Ok(()) => {}
        Err(Failure::Other(error)) => return Err(error),
        Err(Failure::Unclear) => {
            Shape::measure(&text, &dialect)?;
            return Err(input.error(io::Error::other("it changed while it was read")));
        }
    }

    // A temporary file may have taken the room.
    output.check_space(table.bytes)?;
    let mut encoder = Encoder::new(output, source.decoded.as_ref().map(|&(utf16, _)| utf16));
    encoder.write(&dialect.prologue)?;
    let mut is_first = true;
    let lines = Framing::Lines { end: dialect.line_end, lone_empty: dialect.lone_empty() };
    runs.finish(lines, &mut |bytes| {
        if std::mem::take(&mut is_first) && dialect.would_misread(bytes) {
            encoder.write(dialect.line_end)?;
        }
        encoder.write(bytes)?;
        job.progress.advance(bytes.len() as u64)
    })
}

/// The input, and its UTF-8 form if it is UTF-16.
struct Source<'a> {
    input: &'a Input,
    decoded: Option<(&'static encoding_rs::Encoding, Input)>,
    /// The text with single spaces, if its columns are aligned.
    squeezed: OnceCell<Input>,
}

impl<'a> Source<'a> {
    fn open(job: &Job, input: &'a Input) -> Result<Source<'a>, Error> {
        let head = input.read(0, input.len().min(2) as usize)?;
        let decode = |utf16| Ok::<_, Error>((utf16, encoding::decode(job, input, utf16)?));
        let decoded = encoding::utf16(&head).map(decode).transpose()?;
        Ok(Source { input, decoded, squeezed: OnceCell::new() })
    }

    fn dialect(&'a self, job: &Job<'a>, format: Format) -> Result<(Text<'a>, Dialect), Error> {
        let input = self.decoded.as_ref().map_or(self.input, |(_, decoded)| decoded);
        let file = Text { input, progress: job.progress, start: 0 };
        let dialect = Dialect::of(&file, format, job.options)?;
        let mut text = Text { start: dialect.start, ..file };
        if dialect.is_aligned {
            let squeezed = aligned::squeeze(job, &text, dialect.syntax)?;
            text.input = self.squeezed.get_or_init(|| squeezed);
            text.start = text.after_blank_lines(text.start, dialect.syntax)?;
        }
        Ok((text, dialect))
    }
}

impl<'a> Table<'a> {
    fn new(text: Text<'a>, dialect: &Dialect, shape: Option<&Shape>) -> Table<'a> {
        let mut table =
            Table { text, syntax: dialect.syntax, padding: None, bytes: text.end() - text.start };
        if let (Some(cell), Some(shape)) = (&dialect.fill, shape.filter(|it| it.is_ragged())) {
            let corner = shape.lacks_corner();
            let missing = shape.rows.saturating_mul(shape.cols) - shape.cells;
            table.bytes = table.bytes.saturating_add(missing.saturating_mul(cell.len() as u64 + 1));
            table.padding = Some(Padding { cell: cell.clone(), cols: shape.cols, corner });
        }
        table
    }
}
