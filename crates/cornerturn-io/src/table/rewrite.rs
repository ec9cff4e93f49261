//! The engine knows only plain tables: ASCII-compatible, without comments, and with a separator of
//! one byte. Any other text is first rewritten into a temporary file, line for line.

use std::io::Write;
use std::mem;
use std::sync::Arc;

use encoding_rs::{DecoderResult, Encoding};

use super::scan::{CellScanner, Syntax, UNIT_SEPARATOR, WINDOW_BYTES, is_break, ones};
use super::text::{LOOKAHEAD_BYTES, TableText, WALK_BYTES};
use crate::error::Error;
use crate::job::Job;
use crate::storage::spool::Spool;

/// Replaces `text` by what `step` makes of it. That is given some bytes and whether they are the
/// last, and returns how many it has used, or what is wrong with the text line that it has reached.
fn rewrite(
    job: &Job,
    text: &mut TableText,
    stage: &'static str,
    mut step: impl FnMut(&[u8], bool, &mut Vec<u8>) -> Result<usize, String>,
) -> Result<(), Error> {
    job.progress.begin(stage, text.len());
    let mut spool = Spool::new(job)?;
    spool.check_space(text.len() / 2)?;
    let (mut buffer, mut made, mut offset) = (vec![0; WALK_BYTES], Vec::new(), text.start);
    let mut outcome = Ok(0);
    while offset < text.end && outcome.is_ok() {
        let bytes = text.read(offset, &mut buffer)?;
        made.clear();
        outcome = step(bytes, offset + bytes.len() as u64 == text.end, &mut made);
        match outcome {
            Ok(used) => {
                offset += used as u64;
                job.progress.advance(used as u64)?;
            }
            // A text line counts only once it has a byte.
            Err(_) => made.push(b'?'),
        }
        spool.write_all(&made).map_err(Error::from_io)?;
    }
    let copy = spool.into_input()?.named(text.file.path());
    text.first_line = text.line_at(text.start)?;
    (text.start, text.end, text.copy) = (0, copy.len(), Some(Arc::new(copy)));
    let Err(fault) = outcome else { return Ok(()) };
    Err(text.malformed(format!("line {} {fault}", text.line_at(text.end)?)))
}

/// Turns UTF-16 into UTF-8, byte order mark and all.
pub(super) fn decode(
    job: &Job,
    text: &mut TableText,
    utf16: &'static Encoding,
) -> Result<(), Error> {
    let mut decoder = utf16.new_decoder_without_bom_handling();
    rewrite(job, text, "decoding", |bytes, is_last, made| {
        made.resize(2 * WALK_BYTES, 0);
        let (result, used, len) = decoder.decode_to_utf8_without_replacement(bytes, made, is_last);
        made.truncate(len);
        (result == DecoderResult::InputEmpty).then_some(used).ok_or_else(|| {
            let name = utf16.name();
            format!(
                "is not valid {name}, which the file's first bytes announce; the file is damaged \
                 or cut short"
            )
        })
    })
}

pub(super) fn is_comment(line: &[u8], prefixes: &[String]) -> bool {
    prefixes.iter().any(|prefix| line.starts_with(prefix.as_bytes()))
}

/// Makes each comment a blank line. Returns how many of them are above the last row.
pub(super) fn drop_comments(job: &Job, text: &mut TableText, syntax: Syntax) -> Result<u64, Error> {
    let is_comment = |line: &[u8]| is_comment(line, &job.options.comments);
    if job.options.comments.is_empty()
        || text.find_line(text.start, |_, line| is_comment(line))? == text.end
    {
        return Ok(0);
    }
    let (mut scanner, mut in_comment) = (CellScanner::new(syntax, true), false);
    let (mut comments, mut above_last_row) = (0, 0);
    rewrite(job, text, "dropping comments", |bytes, is_last, made| {
        // The line after a window's last break must be in sight.
        let usable = bytes.len() - if is_last { 0 } else { WINDOW_BYTES + LOOKAHEAD_BYTES };
        let mut used = 0;
        while used < usable {
            let rest = &bytes[used..];
            if in_comment {
                let end = memchr::memchr2(b'\r', b'\n', rest);
                (used, in_comment) = (used + end.unwrap_or(rest.len()), end.is_none());
                continue;
            }
            let marks = scanner.next_in(rest);
            let comment = ones(marks.breaks).map(|at| at + 1).find(|&at| is_comment(&rest[at..]));
            let kept = &rest[..comment.unwrap_or(WINDOW_BYTES).min(rest.len())];
            if !kept.iter().all(|&byte| is_break(byte)) {
                above_last_row = comments;
            }
            if comment.is_some() {
                // A quote in the comment means nothing, so the scan starts again at its end.
                (scanner, in_comment) = (CellScanner::new(syntax, true), true);
                comments += 1;
            }
            made.extend_from_slice(kept);
            used += kept.len();
        }
        Ok(used)
    })?;
    Ok(above_last_row)
}

/// Leaves one space between the cells of aligned columns, and none at the ends of a row.
pub(super) fn squeeze(job: &Job, text: &mut TableText, syntax: Syntax) -> Result<(), Error> {
    let (mut scanner, mut starts_line, mut after_space) =
        (CellScanner::new(syntax, true), true, false);
    rewrite(job, text, "squeezing", |bytes, _, made| {
        for window in bytes.chunks(WINDOW_BYTES) {
            let (marks, mut start) = (scanner.next_in(window), 0);
            for end in ones(marks.cells & !marks.rows).chain([window.len()]) {
                if let kept @ [first, ..] = &window[start..end] {
                    if after_space && !starts_line && !is_break(*first) {
                        made.push(b' ');
                    }
                    made.extend_from_slice(kept);
                    (starts_line, after_space) = (is_break(window[end - 1]), false);
                }
                after_space |= end < window.len();
                start = end + 1;
            }
        }
        Ok(bytes.len())
    })
}

/// Puts a separator between the characters of each text line. A byte that is no part of valid UTF-8
/// is a character by itself, as in Latin-1.
pub(super) fn split_characters(job: &Job, text: &mut TableText) -> Result<(), Error> {
    let mut starts_line = true;
    rewrite(job, text, "splitting", |bytes, is_last, made| {
        let mut used = 0;
        // A character has up to four bytes, and must be in sight whole.
        while used < bytes.len() - if is_last { 0 } else { 3 } {
            let (byte, rest) = (bytes[used], &bytes[used..]);
            if byte == UNIT_SEPARATOR {
                return Err("has the control character 0x1f, so this is not text".into());
            }
            if !mem::replace(&mut starts_line, is_break(byte)) && !starts_line {
                made.push(UNIT_SEPARATOR);
            }
            made.push(byte);
            used += 1;
            // The leading ones of a first byte count the bytes of its character.
            if let Some(whole @ [_, others @ ..]) = rest.get(..byte.leading_ones() as usize)
                && str::from_utf8(whole).is_ok()
            {
                made.extend_from_slice(others);
                used += others.len();
            }
        }
        Ok(used)
    })
}
