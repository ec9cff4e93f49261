//! Tells the separator from a sample, by the rule in docs/tables.md: each candidate gives a
//! reading, and if exactly one is consistent, that is taken.

use std::cmp::{Ordering, Reverse};
use std::ops::Range;

use super::sample::{Reading, is_number, is_numeric, is_quoted};
use super::scan::{Syntax, UNIT_SEPARATOR};

const CANDIDATES: &[u8] = b"\t,;| ";

/// The separators that are left to choose from, the likeliest first. No separator means one column.
/// `named` is the one that the file's name or format promises.
pub(super) fn candidates(sample: &[u8], syntax: Syntax, named: Option<u8>) -> Vec<u8> {
    let mut readings = readings(sample, syntax, named);
    let present = named.filter(|&named| readings.iter().any(|it| it.delimiter == named));
    if let (Some(named), None) = (named, present) {
        // The name then promises one column, and another separator needs more evidence.
        let is_unclear =
            readings.iter().any(|it| it.delimiter == b' ' && has_header_and_values(it));
        readings.retain(|reading| is_more_than_a_column(reading, named));
        if readings.is_empty() && is_unclear {
            return vec![b' ', named];
        }
    }

    // Tabs are seldom text, so they are expected wherever the name does not help.
    let expected = present.unwrap_or(b'\t');
    let mut left: Vec<&Reading> =
        readings.iter().filter(|it| is_consistent(it, &readings, expected)).collect();
    let favourite = left.iter().find(|it| it.delimiter == expected);
    if favourite.is_some_and(|it| left.iter().all(|other| prevails(it, other))) {
        return vec![expected];
    }
    let most_quoted = left.iter().map(|it| it.count(is_quoted)).max();
    left.retain(|it| Some(it.count(is_quoted)) == most_quoted);
    left.sort_by_cached_key(|reading| Reverse(likelihood(reading)));
    left.iter().map(|reading| reading.delimiter).collect()
}

/// Orders the suggestions: by uncut numbers and times, by even rows, and then by few cuts.
fn likelihood(reading: &Reading) -> impl Ord + use<> {
    let is_uncut_number = |cell: &[u8]| {
        let is_inside =
            |byte: &u8| CANDIDATES.contains(byte) && (*byte != b' ' || !cell.contains(&b':'));
        is_numeric(cell) && (is_decimal(cell) || !cell.trim_ascii().iter().any(is_inside))
    };
    // A pipe beside a number is often part of a name, as in `gi|7`.
    let numbers = if reading.delimiter == b'|' { 0 } else { reading.count(is_uncut_number) };
    let cuts = (reading.count(|cell| cell.starts_with(b" ")), reading.count(|_| true));
    (numbers, reading.stretch().len(), Reverse(cuts))
}

fn is_consistent(reading: &Reading, all: &[Reading], expected: u8) -> bool {
    let punctuation = || all.iter().filter(|it| it.delimiter != b' ');
    let splits_most = punctuation().all(|other| other.split_rows() <= reading.split_rows());
    match (punctuation().find(|it| it.is_even()), reading.delimiter) {
        _ if reading.is_even() => true,
        // Ragged rows are no proof against the expected separator, least of all in favour of pipes.
        (Some(even), own) => {
            own == expected && reading.rows[0].len() > 1 && (splits_most || even.delimiter == b'|')
        }
        // Under a title, or if rows are ragged, no reading is even. Any text has spaces.
        (None, b' ') => splits_most && (reading.is_mostly_even() || all.len() == 1),
        (None, _) => splits_most || reading.is_mostly_even(),
    }
}

/// Whether the reading by the expected separator is taken, though another is consistent too.
fn prevails(expected: &Reading, other: &Reading) -> bool {
    let splits = expected.split_rows().cmp(&other.split_rows());
    match (expected.delimiter, other.delimiter) {
        (b'\t', _) | (_, b',' | b' ') => true,
        // Spreadsheets write semicolons too under the name .csv, and then leave commas unquoted.
        (_, b';') if other.is_even() => false,
        _ if expected.is_even() => true,
        (_, b'|') => splits.is_ge() && !other.is_even(),
        _ => splits.is_gt() && !other.is_mostly_even(),
    }
}

/// The readings by each character that is frequent enough to be a separator, and is not text.
fn readings(sample: &[u8], syntax: Syntax, named: Option<u8>) -> Vec<Reading<'_>> {
    let is_frequent = |reading: &Reading| {
        let (rows, stretch) = (reading.rows.len(), reading.stretch());
        let is_below_title = stretch.len() > 1
            && (stretch.end == rows || reading.delimiter == b'\t' || has_values(reading, &stretch));
        !stretch.is_empty()
            && (named == Some(reading.delimiter)
                || 2 * reading.split_rows() >= rows
                || is_below_title)
    };
    let mut readings: Vec<Reading> = CANDIDATES
        .iter()
        .filter(|&&delimiter| memchr::memchr(delimiter, sample).is_some())
        .map(|&delimiter| Reading::new(sample, Syntax { delimiter, ..syntax }))
        .filter(is_frequent)
        .collect();
    if named == Some(b'\t') && readings.first().is_some_and(|it| it.delimiter == b'\t') {
        readings.truncate(1);
    }
    let is_text = |&character: &u8| readings.iter().any(|it| holds_as_text(it, character));
    let text: Vec<u8> = readings.iter().map(|it| it.delimiter).filter(is_text).collect();
    readings.retain(|reading| !text.contains(&reading.delimiter));
    if let Some(spaces) = readings.last_mut().filter(|it| it.delimiter == b' ') {
        *spaces = spaces.squeezed();
    }
    readings
}

/// Whether a reading's cells have this character only in quotes, as padding or as a decimal comma.
fn holds_as_text(reading: &Reading, character: u8) -> bool {
    let is_explained = |cell: &&[u8]| {
        let unpadded = if reading.delimiter == b' ' { cell } else { cell.trim_ascii() };
        let may_be_decimal = character == b',' && b";\t".contains(&reading.delimiter);
        !unpadded.contains(&character) || is_quoted(cell) || (may_be_decimal && is_decimal(cell))
    };
    let rows = if reading.is_mostly_even() { reading.stretch() } else { 0..reading.rows.len() };
    reading.delimiter != character
        && reading.rows[rows].iter().all(|row| match row[..] {
            [whole] => !whole.contains(&character),
            _ => row.iter().all(is_explained),
        })
}

/// Whether a reading splits a file that lacks the `named` separator, rather than its lines being
/// single cells such as `Sample 1`, `Doe, J` or `1,5`.
fn is_more_than_a_column(reading: &Reading, named: u8) -> bool {
    let rows = &reading.rows;
    let is_one_cell = |row: &Vec<&[u8]>| {
        row[1..].iter().all(|cell| cell.starts_with(b" ")) || is_decimal(&row.join(&b','))
    };
    match reading.delimiter {
        b';' | b'\t' if named == b',' => true,
        b' ' => {
            // A CSV writer would have quoted the whole line.
            let has_quotes = |row: &Vec<&[u8]>| row.len() > 1 && row.iter().any(|it| is_quoted(it));
            (reading.is_even() || rows.iter().any(has_quotes))
                && rows.iter().skip(usize::from(rows.len() > 1)).flatten().all(|it| is_value(it))
        }
        delimiter => {
            has_values(reading, &(0..rows.len()))
                || (reading.is_even() && !(delimiter == b',' && rows.iter().all(is_one_cell)))
        }
    }
}

fn has_header_and_values(reading: &Reading) -> bool {
    let is_header = |row: &Vec<&[u8]>| row.len() > 1 && !row.iter().any(|cell| is_number(cell));
    reading.rows.first().is_some_and(is_header) && has_values(reading, &(0..reading.rows.len()))
}

/// Whether at least half of these rows are a name and several values.
fn has_values(reading: &Reading, rows: &Range<usize>) -> bool {
    let is_values = |row: &&Vec<&[u8]>| row.len() > 2 && row[1..].iter().all(|it| is_value(it));
    2 * reading.rows[rows.clone()].iter().filter(is_values).count() >= rows.len()
}

/// Whether a cell is quoted, or a number, or stands for a missing one.
fn is_value(cell: &[u8]) -> bool {
    is_quoted(cell)
        || str::from_utf8(cell).is_ok_and(|it| it == "NA" || it.trim().parse::<f64>().is_ok())
}

/// Whether a cell's only comma is between digits, with no letter before it: `-1.234,5`, `12,5 kg`.
fn is_decimal(cell: &[u8]) -> bool {
    let parts: Vec<_> = cell.split(|&byte| byte == b',').collect();
    matches!(parts[..], [whole @ [.., b'0'..=b'9'], [b'0'..=b'9', ..]]
        if !whole.iter().any(u8::is_ascii_alphabetic))
}

/// Whether consecutive spaces align columns, as `printf` writes them, rather than enclose the empty
/// cells of the `single` reading, as Python's csv module does. Nothing, if both are consistent.
/// With `pads`, a wrong answer would not be noticed later, so it takes more evidence.
pub(super) fn is_aligned(single: &Reading, is_given: bool, pads: bool) -> Option<bool> {
    if single.delimiter != b' ' || !single.rows.iter().flatten().any(|cell| cell.is_empty()) {
        return Some(false);
    }
    let aligned = single.squeezed();
    let (even_rows, aligned_rows) = (&single.rows[single.stretch()], aligned.stretch().len());
    let whole_rows = &single.rows[..single.rows.len() - usize::from(single.is_cut)];
    let has_margin = single.rows.iter().all(|row| row[0].is_empty())
        || (!whole_rows.is_empty() && whole_rows.iter().all(|row| row.ends_with(&[b""])));
    let has_empty_col =
        |col: usize| even_rows.iter().all(|row| row.get(col).is_none_or(|cell| cell.is_empty()));
    let is_fixed_width = || {
        (0..even_rows[0].len()).any(has_empty_col)
            || even_rows.windows(2).all(|pair| ends(&pair[0]).eq(ends(&pair[1])))
    };
    match aligned_rows.cmp(&even_rows.len()) {
        _ if aligned.split_rows() == 0 && has_margin => Some(true),
        Ordering::Less if single.is_even() => Some(false),
        _ if has_margin => Some(true),
        // R prints no cell above the row names.
        _ if !single.is_even() && aligned_rows + 1 >= aligned.rows.len() => Some(true),
        _ if pads && !single.is_even() => is_given.then_some(false),
        Ordering::Equal if is_given => Some(false),
        Ordering::Equal => is_fixed_width().then_some(true),
        order => Some(order.is_gt()),
    }
}

/// Where in its text line each cell ends that is not empty.
fn ends(row: &[&[u8]]) -> impl Iterator<Item = usize> {
    let mut end = 0;
    row.iter().filter_map(move |cell| {
        end += cell.len() + 1;
        (!cell.is_empty()).then_some(end)
    })
}

/// What messages call a separator.
pub(super) fn name(delimiter: u8) -> String {
    match delimiter {
        b',' => "a comma".into(),
        b';' => "a semicolon".into(),
        b'\t' => "a tab".into(),
        b'|' => "a pipe".into(),
        b' ' => "a space".into(),
        UNIT_SEPARATOR => "nothing".into(),
        _ => format!("{:?}", delimiter as char),
    }
}
