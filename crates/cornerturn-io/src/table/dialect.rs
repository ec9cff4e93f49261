//! Finds the table in a file and how it is written, from the options and from its first rows.

use encoding_rs::Encoding;

use super::encoding::{self, BOM};
use super::rewrite::{self, is_comment};
use super::sample::{Reading, SAMPLE_BYTES, is_marked, is_number, is_quoted};
use super::scan::{QUOTE, Syntax, UNIT_SEPARATOR, is_break};
use super::separator;
use super::text::{LOOKAHEAD_BYTES, TableText, TextRow};
use crate::error::Error;
use crate::format::Format;
use crate::job::Job;
use crate::message::{Message, message};
use crate::options::{OptionName, Options};
use crate::remedy::Remedy;
use crate::storage::input::Input;

/// Excel takes the separator from a first line such as `sep=;`.
const HINT: &[u8] = b"sep=";

pub(super) struct TextTable<'a> {
    pub(super) options: &'a Options,
    /// The rows, in their plain form.
    pub(super) text: TableText<'a>,
    pub(super) syntax: Syntax,
    pub(super) utf16: Option<&'static Encoding>,
    /// The input's byte order mark and `sep=` line, which the output starts with too.
    pub(super) prologue: Vec<u8>,
    /// That of the first row.
    pub(super) line_end: &'static [u8],
    pub(super) first_row: Option<TextRow>,
    /// The cell that completes short rows.
    pub(super) fill: Option<Vec<u8>>,
    /// How many rows the table needs for a short first row to be a header as R writes it.
    pub(super) least_rows_for_corner: u64,
    /// Whether the file's name or the options give its format.
    pub(super) is_named: bool,
    /// The first rows, if neither they nor the options show a separator.
    pub(super) unsplit_sample: Option<Vec<u8>>,
    /// How many of the blank lines between the rows were comments.
    pub(super) comment_lines: u64,
}

impl<'a> TextTable<'a> {
    pub(super) fn open(
        job: &Job<'a>,
        input: &'a Input,
        format: Format,
    ) -> Result<TextTable<'a>, Error> {
        let options = job.options;
        let mut text = TableText::new(input, job.progress);
        let given = given_delimiter(options)?;
        let utf16 = encoding::utf16(text.read(0, &mut [0; 2])?);
        if let Some(utf16) = utf16 {
            rewrite::decode(job, &mut text, utf16)?;
        }
        let head = text.read(0, &mut [0; 16])?.to_vec();
        let bom_bytes = if head.starts_with(BOM) { BOM.len() } else { 0 };
        let hint = hint(&head[bom_bytes..]);
        let prologue = head[..bom_bytes + hint.map_or(0, <[u8]>::len)].to_vec();
        trim(&mut text, prologue.len() as u64, options)?;

        let usual = if format == Format::Tsv { b'\t' } else { b',' };
        let is_named =
            options.format.is_some() || Format::by_extension(input.path()) == Some(format);
        let given = given.or(hint.map(|hint| hint[HINT.len()]));
        let quotes = !options.no_quotes && !options.split_characters;
        let mut syntax = Syntax { delimiter: usual, quotes, skips_spaces: false };
        let sample = sample(&text, syntax, options)?;
        let found = match given {
            Some(given) => Some(given),
            None => detect(&text, &sample, syntax, is_named.then_some(usual))?,
        };
        syntax.delimiter = found.unwrap_or(usual);
        let comment_lines = rewrite::drop_comments(job, &mut text, syntax)?;

        let mut reading = Reading::new(&sample, syntax);
        let is_aligned = separator::is_aligned(&reading, given.is_some(), options.fill.is_some());
        let is_aligned = is_aligned.ok_or_else(|| unclear(&text, unclear_spaces()))?;
        if is_aligned {
            rewrite::squeeze(job, &mut text, syntax)?;
            reading = reading.squeezed();
        } else if options.split_characters {
            rewrite::split_characters(job, &mut text)?;
        }
        syntax.skips_spaces = reading.split_rows() > 0 && !options.split_characters;
        text.start = text.after_blank_lines(text.start, syntax)?;

        let first_row = text.find_row(syntax, |_| true)?;
        let line_end = line_end(text.read(first_row.map_or(text.end, |row| row.end), &mut [0; 2])?)
            .or_else(|| line_end(&hint?[HINT.len() + 1..]))
            .unwrap_or(b"\n");
        let is_utf8 = str::from_utf8(&sample).err().is_none_or(|error| error.error_len().is_none());
        let fill = options.fill.as_deref().map(|fill| fill_cell(fill, options, syntax, is_utf8));
        let fill =
            fill.transpose().map_err(|why| Error::usage(message!("{}: {}", input.path(), why)))?;
        let least_rows_for_corner = match &reading.rows[..] {
            // A header and a named row do not both start with a number.
            rows if options.split_characters
                || rows.iter().take(2).all(|row| is_number(row[0])) =>
            {
                u64::MAX
            }
            rows if quotes && rows[0].iter().all(|cell| is_quoted(cell)) => 2,
            _ => 3,
        };
        Ok(TextTable {
            options,
            text,
            syntax,
            utf16,
            prologue,
            line_end,
            first_row,
            fill,
            least_rows_for_corner,
            is_named,
            unsplit_sample: found.is_none().then_some(sample),
            comment_lines,
        })
    }

    /// Whether an output whose first row starts with `head` would not be read back as that row.
    pub(super) fn would_misread(&self, head: &[u8]) -> bool {
        let has_hint = self.prologue.last().is_some_and(|&byte| is_break(byte));
        (self.prologue.is_empty() && Encoding::for_bom(head).is_some())
            || (!has_hint && hint(head).is_some())
    }
}

/// The separator that the sample shows, or nothing for one column.
fn detect(
    text: &TableText,
    sample: &[u8],
    syntax: Syntax,
    named: Option<u8>,
) -> Result<Option<u8>, Error> {
    let is_long =
        || text.len() > SAMPLE_BYTES as u64 && Reading::new(sample, syntax).rows.is_empty();
    let why = match separator::candidates(sample, syntax, named)[..] {
        [] if named.is_none() && is_long() => message!(
            "the first cell is too long to see a separator; add {} if every character is a cell, \
             or else {}",
            Remedy::SplitCharacters,
            Remedy::Choose(OptionName::Delimiter)
        ),
        [] => return Ok(None),
        [only] => return Ok(Some(only)),
        [one, other, ..] => {
            let names = [one, other].map(separator::name).join(" or ");
            let [one, other] = [one, other].map(|it| Remedy::Delimiter(it.into()));
            message!("the separator could be {names}; add {} or {}", one, other)
        }
    };
    Err(unclear(text, why))
}

fn unclear_spaces() -> Message {
    message!(
        "consecutive spaces may enclose empty cells or may align columns; add {} if each space \
         separates two cells, or else squeeze them first, as `awk '{{$1=$1}};1'` does",
        Remedy::Delimiter(' ')
    )
}

/// Checks the options, and returns the separator that they give.
fn given_delimiter(options: &Options) -> Result<Option<u8>, Error> {
    let is_prefix =
        |it: &String| (1..=LOOKAHEAD_BYTES).contains(&it.len()) && !it.bytes().any(is_break);
    if !options.comments.iter().all(is_prefix) {
        let why = format!("must have 1 to {LOOKAHEAD_BYTES} bytes, and no line break");
        return Err(Error::usage(message!("the prefix of {} {why}", OptionName::Comment)));
    }
    match options.delimiter {
        None => Ok(options.split_characters.then_some(UNIT_SEPARATOR)),
        Some(delimiter @ '\x01'..='\x7f')
            if !is_break(delimiter as u8) && (delimiter != '"' || options.no_quotes) =>
        {
            Ok(Some(delimiter as u8))
        }
        Some(other) => Err(Error::usage(message!(
            "{} is {other:?}; it must be an ASCII character, and not a quote, a line break or NUL",
            OptionName::Delimiter
        ))),
    }
}

/// Narrows the text to what the options leave of it, from its first row on.
fn trim(text: &mut TableText, prologue_bytes: u64, options: &Options) -> Result<(), Error> {
    text.start = text.after_lines(0, options.skip_rows as u64)?.max(prologue_bytes);
    if options.skip_footer > 0 {
        text.end = text.before_last_lines(options.skip_footer as u64)?;
    }
    let is_row = |_, line: &[u8]| !is_break(line[0]) && !is_comment(line, &options.comments);
    text.start = text.find_line(text.start, is_row)?;
    let mut skips = [OptionName::SkipFooter, OptionName::SkipRows, OptionName::Comment].into_iter();
    match skips.find(|option| option.is_given(options)) {
        Some(option) if text.len() == 0 => {
            Err(text.malformed(message!("{} leaves no rows; leave out fewer lines", option)))
        }
        _ => Ok(()),
    }
}

/// The start of the text without its comments, for telling how the table is written.
fn sample(text: &TableText, syntax: Syntax, options: &Options) -> Result<Vec<u8>, Error> {
    let read_from = |start: u64| {
        let mut buffer = vec![0; SAMPLE_BYTES];
        let lines = text.read(start, &mut buffer)?.split_inclusive(|&byte| is_break(byte));
        let mut sample =
            lines.filter(|line| !is_comment(line, &options.comments)).collect::<Vec<_>>().concat();
        sample.extend((text.end - start <= SAMPLE_BYTES as u64).then_some(b'\n'));
        Ok::<_, Error>(sample)
    };
    let sample = read_from(text.start)?;
    // In UTF-16, even a line without ASCII has a zero beside its line break.
    let first_line = sample.iter().take_while(|&&byte| !is_break(byte)).count();
    if sample.iter().take(first_line + 2).any(|&byte| byte == 0) {
        let why = "there are NUL bytes, so this is not text, or it is UTF-32, or UTF-16 with no \
                   byte order mark; save it as CSV in UTF-8, or convert it with iconv";
        return Err(unclear(text, why.into()));
    }
    // A preamble such as a VCF's may be longer than the sample, and says nothing of the table.
    let is_even = |&delimiter: &u8| Reading::new(&sample, Syntax { delimiter, ..syntax }).is_even();
    if is_marked(&sample) && !b"\t;|".iter().any(is_even) {
        return read_from(last_marked_line(text)?);
    }
    Ok(sample)
}

/// The last of the marked lines that a text starts with, which may be the table's header. It is
/// the text's start if there are none, or no others.
pub(super) fn last_marked_line(text: &TableText) -> Result<u64, Error> {
    let mut last = text.start;
    let unmarked = text.find_line(text.start, |offset, line| {
        last = if is_marked(line) { offset } else { last };
        !is_marked(line) && !is_break(line[0])
    })?;
    Ok(if unmarked == text.end { text.start } else { last })
}

fn unclear(text: &TableText, why: Message) -> Error {
    match text.line_at(text.start) {
        Ok(line) => text.malformed(message!("from line {line} on, {}", why)),
        Err(error) => error,
    }
}

fn line_end(text: &[u8]) -> Option<&'static [u8]> {
    [&b"\r\n"[..], b"\n", b"\r"].into_iter().find(|end| text.starts_with(end))
}

/// The `sep=` line that `head` starts with.
fn hint(head: &[u8]) -> Option<&[u8]> {
    let (&delimiter, rest) = head.strip_prefix(HINT)?.split_first()?;
    let len = HINT.len() + 1 + line_end(rest)?.len();
    let is_likely = delimiter.is_ascii_punctuation() || b"\t ".contains(&delimiter);
    (is_likely && delimiter != QUOTE).then(|| &head[..len])
}

/// `fill` as a cell, in quotes if it needs them.
fn fill_cell(
    fill: &str,
    options: &Options,
    syntax: Syntax,
    is_utf8: bool,
) -> Result<Vec<u8>, Message> {
    let would_split = fill.bytes().any(|byte| byte == syntax.delimiter || is_break(byte));
    if !fill.is_ascii() && !is_utf8 {
        Err(message!("the table is not in UTF-8, so {} must be ASCII", OptionName::Fill))
    } else if options.split_characters && (would_split || fill.chars().count() != 1) {
        Err(message!("every character is a cell, so {} must be one character", OptionName::Fill))
    } else if syntax.quotes && (would_split || fill.contains('"')) {
        Ok(format!("\"{}\"", fill.replace('"', "\"\"")).into_bytes())
    } else if would_split {
        Err(message!(
            "without quotes, {} cannot hold the separator or a line break",
            OptionName::Fill
        ))
    } else {
        Ok(fill.into())
    }
}
