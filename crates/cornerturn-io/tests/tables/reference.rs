//! A naive transpose of text tables, a byte at a time. The tests and the fuzzer compare with it.

use cornerturn_io::{Error, Options, internal::transpose_bytes};

const BOM: &[u8] = b"\xef\xbb\xbf";

#[derive(Clone, Debug)]
pub(crate) struct Case {
    pub(crate) text: Vec<u8>,
    /// Without one, every character is a cell.
    pub(crate) delimiter: Option<u8>,
    pub(crate) quotes: bool,
    /// Letters only.
    pub(crate) fill: Option<String>,
    pub(crate) comments: Vec<String>,
    pub(crate) skip_footer: usize,
    pub(crate) memory_bytes: u64,
}

/// A row's cells, and the text after it.
type Row<'a> = (Vec<&'a [u8]>, &'a [u8]);

fn is_break(byte: &u8) -> bool {
    b"\r\n".contains(byte)
}

impl Case {
    pub(crate) fn new(text: Vec<u8>, memory_bytes: u64) -> Case {
        let (delimiter, comments) = (Some(b','), Vec::new());
        Case { text, delimiter, quotes: true, fill: None, comments, skip_footer: 0, memory_bytes }
    }

    /// Panics unless cornerturn and the reference give the same bytes, or both refuse the text.
    pub(crate) fn check(&self) {
        let mut options = Options::default();
        options.format = Some(cornerturn_io::Format::Csv);
        options.delimiter = self.delimiter.map(char::from);
        options.split_characters = self.delimiter.is_none();
        options.comments = self.comments.clone();
        options.skip_footer = self.skip_footer;
        options.no_quotes = !self.quotes;
        options.fill = self.fill.clone();
        options.memory_bytes = Some(self.memory_bytes);
        let actual = match transpose_bytes("table.csv", &self.text, &options) {
            Ok(bytes) => Some(bytes),
            Err(Error::Malformed { reason, .. }) => {
                // The reference does not guess at titles or ditto marks.
                let guesses = ["looks like a title", "join several cells", "leaves no rows"];
                if guesses.iter().any(|words| reason.contains(words)) {
                    return;
                }
                assert!(reason.contains("line "), "{reason}");
                None
            }
            Err(other) => panic!("{other}"),
        };
        if self.is_plain() {
            let show = |bytes: Option<Vec<u8>>| bytes.map(|bytes| bytes.escape_ascii().to_string());
            assert_eq!(show(actual), show(self.expected()));
        }
    }

    /// Whether the text has nothing that the reference leaves out: UTF-16, `sep=` lines, control
    /// codes, spaces that may align columns, and padding below lines that may be comments.
    fn is_plain(&self) -> bool {
        let body = self.text.strip_prefix(BOM).unwrap_or(&self.text);
        let rows = self.parse(body).unwrap_or_default();
        let is_blank = |(row, _): &&Row| row.len() == 1 && row[0].trim_ascii().is_empty();
        let first_cell = rows.iter().find(|row| !is_blank(row)).map_or(body, |(row, _)| row[0]);
        let special = [BOM, b"\xff", b"\xfe", b"sep="];
        let has_gaps = |(row, _): &Row| row.iter().any(|cell| cell.is_empty());
        let may_be_aligned = self.delimiter == Some(b' ') && rows.iter().any(has_gaps);
        let is_marked = first_cell.first().is_some_and(|byte| b"#!%@/*^>".contains(byte));
        let has_comments = is_marked || (!self.comments.is_empty() && body.contains(&b'"'));
        let is_guessed = self.fill.is_some() || rows.iter().any(|row| is_blank(&row));
        let has_controls = body.iter().any(|byte| [0, 0x1f].contains(byte));
        let is_special =
            special.iter().any(|it| body.starts_with(it) || first_cell.starts_with(it));
        !(may_be_aligned || has_controls || is_special || (has_comments && is_guessed))
    }

    fn expected(&self) -> Option<Vec<u8>> {
        let body = self.text.strip_prefix(BOM).unwrap_or(&self.text);
        let mut lines = self.parse(body)?;
        let is_spaces = |row: &[&[u8]]| row.len() == 1 && row[0].iter().all(|b| b" \t".contains(b));
        let mut sample = lines.iter().filter(|(row, _)| !is_spaces(row)).take(1000);
        if self.delimiter.is_some() && sample.any(|(row, _)| row.len() > 1) {
            lines.retain(|(row, _)| !is_spaces(row));
        }
        let line_end: &[u8] = match lines.first() {
            Some((_, [b'\r', b'\n', ..])) => b"\r\n",
            Some((_, [b'\r', ..])) => b"\r",
            _ => b"\n",
        };
        let mut rows: Vec<_> = lines.into_iter().map(|(row, _)| row).collect();
        let cols = rows.iter().map(Vec::len).max().unwrap_or(0);
        if rows.iter().any(|row| row.len() < cols) {
            let fill = self.fill.as_ref()?.as_bytes();
            let (first, others) = (&rows[0], &rows[1..]);
            let is_from_r = self.delimiter.is_some()
                && first.len() + 1 == cols
                && others.iter().all(|row| row.len() == cols)
                && others.iter().any(|row| !row[cols - 1].is_empty())
                && (others.len() > 1 || (self.quotes && first.iter().all(|it| is_quoted(it))))
                && !(is_number(first[0]) && is_number(others[0][0]));
            if is_from_r {
                rows[0].insert(0, fill);
            }
            rows.iter_mut().for_each(|row| row.resize(cols, fill));
        }

        let mut output = self.text[..self.text.len() - body.len()].to_vec();
        for col in 0..cols {
            let cells: Vec<_> = rows.iter().map(|row| row[col]).collect();
            let line = cells.join(self.delimiter.as_slice());
            output.extend(if line.is_empty() && self.quotes { b"\"\"" } else { &line[..] });
            output.extend(line_end);
        }
        Some(output)
    }

    fn parse<'a>(&self, mut text: &'a [u8]) -> Option<Vec<Row<'a>>> {
        for _ in 0..self.skip_footer {
            let ends = [&b"\r\n"[..], b"\n", b"\r"];
            text = ends.iter().find_map(|end| text.strip_suffix(*end)).unwrap_or(text);
            text = &text[..text.iter().rposition(is_break).map_or(0, |at| at + 1)];
        }
        let mut rows = Vec::new();
        while let Some(start) = text.iter().position(|byte| !is_break(byte)) {
            text = &text[start..];
            let (line, rest) = text.split_at(text.iter().position(is_break).unwrap_or(text.len()));
            if self.comments.iter().any(|prefix| line.starts_with(prefix.as_bytes())) {
                text = rest;
                continue;
            }
            let Some(delimiter) = self.delimiter else {
                rows.push((characters(line), rest));
                text = rest;
                continue;
            };
            let mut row = Vec::new();
            loop {
                let (cell, rest) = text.split_at(self.cell_bytes(text, delimiter)?);
                row.push(cell);
                text = rest;
                let Some(rest) = text.strip_prefix(&[delimiter]) else { break };
                text = rest;
            }
            rows.push((row, text));
        }
        Some(rows)
    }

    /// The length of the cell that `text` starts with.
    fn cell_bytes(&self, text: &[u8], delimiter: u8) -> Option<usize> {
        let mut quoted = text.iter().take_while(|&&byte| byte == b' ' && byte != delimiter).count();
        while self.quotes && text.get(quoted) == Some(&b'"') {
            quoted += 2 + text[quoted + 1..].iter().position(|&byte| byte == b'"')?;
        }
        let is_data = |byte: &&u8| **byte != delimiter && !is_break(byte);
        let bare = text[quoted..].iter().take_while(is_data).count();
        let ran_away = bare > 0 && text[..quoted].iter().any(is_break);
        (!ran_away).then_some(quoted + bare)
    }
}

fn characters(line: &[u8]) -> Vec<&[u8]> {
    let mut cells = Vec::new();
    for part in line.utf8_chunks() {
        cells.extend(part.valid().split_inclusive(|_| true).map(str::as_bytes));
        cells.extend(part.invalid().chunks(1));
    }
    cells
}

fn is_quoted(cell: &[u8]) -> bool {
    let [b'"', inner @ .., b'"'] = cell.trim_ascii() else { return false };
    !String::from_utf8_lossy(inner).replace("\"\"", "").contains('"')
}

fn is_number(cell: &[u8]) -> bool {
    str::from_utf8(cell).is_ok_and(|cell| {
        cell.contains(|c: char| c.is_ascii_digit()) && cell.parse::<f64>().is_ok()
    })
}
