//! Tells a preamble and a footer from the table between them, by comparing rows with a typical one.
//!
//! This only chooses what a message advises. In doubt a row belongs to the table, because leaving
//! out a header or a record is the worse mistake.

use std::collections::{BTreeMap, VecDeque};

use super::dialect::last_marked_line;
use super::sample::{Reading, SAMPLE_ROWS, is_marked, is_numeric};
use super::scan::{QUOTE, Syntax};
use super::text::{TableText, TextRow};
use crate::error::Error;

/// How much of a row is looked at.
const GLANCE_BYTES: usize = 64 << 10;
const GLANCE_CELLS: usize = 64;
/// How far above the last comment a header such as `#id` is looked for.
const MOST_MARKED_ROWS: usize = 100;
/// How many rows such as `Author,Ada` may be above a table that has two columns too.
const MOST_SETTINGS: usize = 100;

#[derive(Clone, Copy, PartialEq)]
enum CellKind {
    Missing,
    Number,
    Text,
}

/// What a row looks like.
#[derive(Clone)]
pub(super) struct Glance {
    pub(super) row: TextRow,
    /// Its cells up to the last that is not empty. A spreadsheet pads a title with empty ones.
    pub(super) filled: u64,
    /// Whether any of those is empty, as in a header's upper row of group names.
    has_gaps: bool,
    /// Whether it starts as comments do.
    pub(super) is_marked: bool,
    kinds: Vec<CellKind>,
    /// The first cell without its digits, which the names of records often share.
    pub(super) stem: Vec<u8>,
    /// Whether a space follows a separator, as it follows a comma in a sentence.
    pub(super) is_spaced: bool,
    /// Whether it numbers the columns, as `country,2019,2020` and pandas' `,0,1,2` do.
    counts_up: bool,
}

impl Glance {
    pub(super) fn new(text: &TableText, syntax: Syntax, row: TextRow) -> Result<Glance, Error> {
        let len = (row.end - row.start).min(GLANCE_BYTES as u64) as usize;
        let bytes = [text.input().read(row.start, len)?, b"\n".into()].concat();
        let mut cells = Reading::new(&bytes, syntax).rows.into_iter().next().unwrap_or_default();
        let is_empty = |cell: &&[u8]| matches!(cell.trim_ascii(), [] | [QUOTE, QUOTE]);
        let is_whole = len < GLANCE_BYTES;
        while is_whole && cells.pop_if(|cell| is_empty(cell)).is_some() {}
        let kind = |cell: &&[u8]| match cell.trim_ascii() {
            [] | b"\"\"" | b"NA" | b"NaN" | b"nan" | b"N/A" | b"." | b"-" => CellKind::Missing,
            _ if is_numeric(cell) => CellKind::Number,
            _ => CellKind::Text,
        };
        let first = cells.first().map_or(&[][..], |cell| cell.trim_ascii()).iter().copied();
        Ok(Glance {
            row,
            filled: if is_whole { cells.len() as u64 } else { row.cells },
            has_gaps: cells.iter().any(is_empty),
            is_marked: is_marked(&bytes),
            kinds: cells.iter().take(GLANCE_CELLS).map(kind).collect(),
            stem: first.filter(|it| !b"0123456789.-".contains(it)).take(GLANCE_CELLS).collect(),
            is_spaced: cells.iter().skip(1).any(|cell| cell.starts_with(b" ") && !is_empty(cell)),
            counts_up: counts_up(&cells),
        })
    }

    pub(super) fn has_numbers(&self) -> bool {
        self.kinds.contains(&CellKind::Number)
    }

    /// Whether it is one cell and at least three empty ones, as few records are.
    pub(super) fn is_alone_in_wide_row(&self) -> bool {
        self.filled == 1 && self.row.cells > 3
    }
}

fn counts_up(cells: &[&[u8]]) -> bool {
    let number = |cell: &[u8]| str::from_utf8(cell).ok()?.trim_matches([' ', '"']).parse().ok();
    let [corner, first, rest @ ..] = cells else { return false };
    let Some(first): Option<u32> = number(first) else { return false };
    let is_next = |(cell, step): (&&[u8], u32)| number(cell) == first.checked_add(step);
    let is_labelled = corner.is_empty() || (first >= 1000 && !is_numeric(corner));
    // Only the first cells are compared, since a long row's last may be cut off.
    is_labelled && !rest.is_empty() && rest.iter().take(GLANCE_CELLS).zip(1..).all(is_next)
}

/// The first rows of a text, and what they show of its table.
pub(super) struct Margins {
    /// The first rows, without the earlier ones of many marked rows at the start.
    pub(super) head: Vec<Glance>,
    /// Which of them is the last of those marked rows, or else 0.
    last_marked: usize,
    /// A record with the table's number of cells.
    pub(super) typical: Glance,
    /// Whether the table is lists of names, of different lengths. Any short row may be one.
    is_lists: bool,
    /// The most cells that a row among the records fills. The others may all be short.
    widest: u64,
}

impl Margins {
    pub(super) fn new(text: &TableText, syntax: Syntax) -> Result<Margins, Error> {
        let (marked_to, mut rows, mut last_marked) = (last_marked_line(text)?, VecDeque::new(), 0);
        text.rows(syntax, |row| {
            rows.push_back(row);
            last_marked += usize::from(row.end < marked_to);
            if last_marked > MOST_MARKED_ROWS {
                rows.pop_front();
                last_marked -= 1;
            }
            rows.len() < SAMPLE_ROWS
        })?;
        // A stray quote may have ended the walk before any row of the table.
        rows.resize(rows.len().max(last_marked + 1), TextRow { cells: 1, ..TextRow::default() });
        let head = rows.iter().map(|&row| Glance::new(text, syntax, row));
        let head: Vec<Glance> = head.collect::<Result<_, _>>()?;

        // A table's rows follow others of their width, and are wider than a preamble's.
        let mut weights: BTreeMap<u64, u64> = BTreeMap::new();
        for (index, glance) in head.iter().enumerate().skip(last_marked) {
            let cells = glance.row.cells;
            let weight = match index.checked_sub(1) {
                _ if glance.is_marked => 0,
                Some(above) if rows[above].cells == cells => {
                    2 + 64 * (cells - 1).min(1 << 20).pow(2)
                }
                _ => cells.min(2),
            };
            *weights.entry(cells).or_default() += weight;
        }
        let (cols, _) = weights.into_iter().max_by_key(|it| it.1).expect("there is a row");
        let mut full: Vec<&Glance> =
            head[last_marked..].iter().filter(|it| it.row.cells == cols).collect();
        let inside = full[0].row.start..full[full.len() - 1].row.start;
        // The first of the fullest rows may be the header, and those above it a padded title.
        let fullest = |rows: &[&Glance]| rows.iter().map(|it| it.filled).max();
        let filled = fullest(&full);
        let header = full.iter().position(|it| Some(it.filled) == filled);
        full.drain(..header.map_or(0, |header| header + 1).min(full.len() - 1));
        let filled = fullest(&full);
        full.retain(|it| Some(it.filled) == filled);
        let typical = full[full.len() / 2].clone();
        let records = || head.iter().filter(|it| inside.contains(&it.row.start) && !it.is_marked);
        let is_lists = !typical.has_numbers() && records().any(|it| it.row.cells != cols);
        let widest = records().map(|it| it.filled).fold(typical.filled, u64::max);
        Ok(Margins { head, last_marked, typical, is_lists, widest })
    }

    /// The rows above the table, its first row, and whether that is clearly a header.
    pub(super) fn preamble(&self) -> (&[Glance], TextRow, bool) {
        let typical = &self.typical;
        let is_full = |it: &Glance| {
            let is_padded = it.filled < typical.filled && !it.has_gaps;
            (it.row.cells == typical.row.cells
                || [typical.filled, self.widest].contains(&it.filled))
                && !is_padded
                && (typical.is_spaced || !it.is_spaced)
        };
        let (marked, others) = self.head.split_at(self.last_marked);
        let mut first =
            marked.len() + others.iter().position(is_full).expect("the typical row is full");
        first = self.header_below_settings(first).unwrap_or(first);
        let names = &self.head[first];
        let has_header = self.is_header(names);
        // A header such as `#id` may have comments below it.
        let marked_header = marked.iter().position(is_full);
        if let Some(header) = marked_header.filter(|_| names.is_marked || !has_header) {
            first = header;
        } else if !has_header {
            // Without numbers, only its length shows that a row like `Author,Ada` is no record.
            let is_above = |it: &Glance| {
                self.is_remark(it)
                    || !(self.is_lists || typical.has_numbers() || it.stem == typical.stem)
            };
            first = self.head[..first].iter().rposition(is_above).map_or(0, |last| last + 1);
            // The header may be one of those rows, if it has too few cells or too many.
            let unmarked = self.head[..first]
                .iter()
                .rposition(|it| !it.is_marked || it.filled == typical.filled);
            first = unmarked
                .filter(|&last| self.ends_with_header(&self.head[..=last]))
                .unwrap_or(first);
        }
        (&self.head[..first], self.head[first].row, has_header)
    }

    /// Whether a row clearly names the columns.
    fn is_header(&self, row: &Glance) -> bool {
        let typical = &self.typical;
        let is_named = |pair| pair == (&CellKind::Text, &CellKind::Number);
        let has_names = !row.has_numbers() && row.kinds.iter().zip(&typical.kinds).any(is_named);
        (has_names || (row.counts_up && !typical.counts_up))
            && (row.stem != typical.stem || row.stem.is_empty())
    }

    /// An instrument writes settings such as `Author,Ada`, a blank line, and then a table that may
    /// have two columns too. This finds that table's header, if the rows from `first` on are such.
    fn header_below_settings(&self, first: usize) -> Option<usize> {
        let head = &self.head;
        let gap_above = |at: usize| head[at].row.start.saturating_sub(head[at - 1].row.end);
        let is_set_off =
            |&at: &usize| head[at - 1].filled == 0 || gap_above(at) > gap_above(at + 1);
        let at = (first + 1..head.len() - 1).take(MOST_SETTINGS).find(is_set_off)?;
        // If only the first of those rows is unlike a record, they are a table of their own.
        let mut others = head[first + 1..at].iter().filter(|it| it.filled > 0 && !it.is_marked);
        let is_pair = self.typical.filled == 2 && head[at].filled == 2;
        (is_pair && self.is_header(&head[at]) && others.any(|it| self.is_remark(it))).then_some(at)
    }

    /// Whether the last of these rows may be the header, whatever its length.
    fn ends_with_header(&self, rows: &[Glance]) -> bool {
        let (Some((last, above)), typical) = (rows.split_last(), &self.typical) else {
            return false;
        };
        // Rows such as `Author,Ada` come in groups, and a header alone.
        let is_alone = above.last().is_none_or(|it| it.filled != last.filled || self.is_prose(it));
        let is_plausible = match last.filled {
            filled if filled == typical.filled => return true,
            filled if filled < last.row.cells || filled > typical.filled + 1 => false,
            // One name is R's header of a single column, unless a capital makes it a title.
            1 => typical.filled == 2 && !last.stem.first().is_some_and(u8::is_ascii_uppercase),
            filled if filled + 1 >= typical.filled => {
                !last.has_numbers() || !last.kinds.contains(&CellKind::Text)
            }
            _ => typical.has_numbers() && !last.has_numbers(),
        };
        is_plausible && is_alone && !self.is_prose(last)
    }

    /// Those of the last rows that are below the table. Both lists go from the bottom up.
    pub(super) fn footer(
        &self,
        text: &TableText,
        syntax: Syntax,
        last_rows: &[TextRow],
    ) -> Result<Vec<Glance>, Error> {
        let mut footer = Vec::new();
        for &row in last_rows {
            let glance = Glance::new(text, syntax, row)?;
            let may_be_record = row.cells == self.typical.row.cells
                && (glance.filled == 1 || glance.has_numbers())
                && !self.is_prose(&glance);
            if may_be_record || !self.is_remark(&glance) {
                break;
            }
            footer.push(glance);
        }
        Ok(footer)
    }

    /// Whether a row reads as a comment, a sentence or a label, as the records do not.
    pub(super) fn is_prose(&self, row: &Glance) -> bool {
        let typical = &self.typical;
        // R quotes the name of a single column, which may have spaces.
        let is_phrase = row.filled == 1 && row.stem.contains(&b' ') && row.stem != typical.stem;
        (is_phrase && !(row.stem[0] == QUOTE && typical.filled == 2))
            || (row.is_marked && !typical.is_marked)
            || (row.is_spaced && !typical.is_spaced)
            || (row.stem.ends_with(b":") && !typical.stem.ends_with(b":"))
    }

    /// Whether a row is something other than a record that lacks some cells.
    pub(super) fn is_remark(&self, row: &Glance) -> bool {
        let differs = |(one, other): (&CellKind, &CellKind)| {
            one != other && ![one, other].contains(&&CellKind::Missing)
        };
        let is_unlike = match row.filled {
            1 => !self.is_lists,
            _ => row.kinds.iter().zip(&self.typical.kinds).any(differs),
        };
        row.filled == 0 || self.is_prose(row) || (is_unlike && row.stem != self.typical.stem)
    }
}
