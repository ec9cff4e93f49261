//! Tables whose columns are aligned with spaces. They are rewritten with single spaces first, so
//! that the rest of the engine knows only separators of one byte.

use std::io::Write;
use std::ops::ControlFlow;

use super::sample::Split;
use super::scan::{BLOCK_BYTES, Scanner, Syntax, is_break, ones};
use super::text::Text;
use crate::Error;
use crate::job::Job;
use crate::storage::input::Input;
use crate::storage::spool::Spool;

const BUFFER_BYTES: usize = 128 << 10;

/// Whether runs of spaces align columns, where `single` takes them for empty cells, as Python's
/// csv module writes those. Doubt goes to the empty cells if the separator `is_given`.
pub(super) fn is_aligned(single: &Split, is_given: bool) -> Result<bool, &'static str> {
    if single.delimiter != b' ' || !single.cells().any(<[u8]>::is_empty) {
        return Ok(false);
    }
    let (runs, rows) = (single.squeezed(), single.whole_rows());
    let is_empty =
        |col: usize| single.rows.iter().all(|row| row.get(col).is_none_or(|it| it.is_empty()));
    let has_margin = is_empty(0)
        || (!rows.is_empty() && rows.iter().all(|row| row.last().is_some_and(|it| it.is_empty())));
    let is_aligned = match (single.is_even(), runs.has_cols(0, runs.cols())) {
        (true, false) => return Ok(false),
        (false, true) => true,
        // R prints no cell above the row names.
        (false, false) => has_margin || runs.has_cols(1, runs.cols() + 1),
        (true, true) if is_given => has_margin,
        (true, true) => {
            (0..single.cols()).any(is_empty)
                || rows.windows(2).all(|pair| ends(&pair[0]).eq(ends(&pair[1])))
        }
    };
    if is_aligned || is_given {
        return Ok(is_aligned);
    }
    Err("runs of spaces may be empty cells or may align columns; add --delimiter space if each \
         space separates two cells, or --skip-rows N if a title is above the table, or else \
         squeeze them first, as `awk '{$1=$1};1'` does")
}

/// Where in its line each cell ends that is not empty.
fn ends(row: &[&[u8]]) -> impl Iterator<Item = usize> {
    let mut end = 0;
    row.iter().filter_map(move |cell| {
        end += cell.len() + 1;
        (!cell.is_empty()).then_some(end)
    })
}

/// A copy of the file with one space between cells, and none at the ends of lines. The lines keep
/// their numbers, and the table its start.
pub(super) fn squeeze(job: &Job, text: &Text, syntax: Syntax) -> Result<Input, Error> {
    let (mut spool, mut buffer) = (Spool::new(job)?, vec![0; BUFFER_BYTES]);
    spool.check_space(text.input.len())?;
    job.progress.begin("squeezing", text.input.len());
    for offset in (0..text.start).step_by(BUFFER_BYTES) {
        let above =
            text.input.read(offset, (text.start - offset).min(BUFFER_BYTES as u64) as usize)?;
        spool.write_all(&above).map_err(Error::from_io)?;
        job.progress.advance(above.len() as u64)?;
    }

    let mut scanner = Scanner::new(syntax, true);
    let (mut kept, mut starts_line, mut after_space) = (Vec::new(), true, false);
    let failure = text.blocks(text.start, &mut buffer, |offset, block| {
        let marks = scanner.next(block);
        let len = (text.input.len() - offset).min(BLOCK_BYTES as u64) as usize;
        let spaces = marks.cells & !marks.rows;
        let mut start = 0;
        for end in ones(spaces).chain([len]) {
            if let piece @ [first, ..] = &block[start..end] {
                if after_space && !starts_line && !is_break(*first) {
                    kept.push(b' ');
                }
                kept.extend_from_slice(piece);
                (starts_line, after_space) = (is_break(block[end - 1]), false);
            }
            after_space |= end < len;
            start = end + 1;
        }
        if kept.len() >= BUFFER_BYTES {
            // The next read notices a cancellation.
            _ = job.progress.advance(kept.len() as u64);
            if let Err(cause) = spool.write_all(&kept) {
                return ControlFlow::Break(cause);
            }
            kept.clear();
        }
        ControlFlow::Continue(())
    })?;
    failure.map_or_else(|| spool.write_all(&kept), Err).map_err(Error::from_io)?;
    Ok(spool.into_input()?.named(text.input.path()))
}
