//! Netpbm images, PAM and PFM among them: one or more, each a header of text and a raster.
//!
//! The engine reads a raw raster where it lies. A [plain] one is parsed first, and printed after.

mod header;
mod plain;
mod scanner;

use std::io::Write;
use std::ops::Range;

use super::decoded::{Decoded, job_beside};
use super::handler::{ARRAY_OPTIONS, Evidence, Handler, Method};
use crate::engine;
use crate::error::Error;
use crate::info::ArrayInfo;
use crate::job::{Axes, Job};
use crate::storage::input::Input;
use crate::storage::output::Output;
use header::{Header, Kind};
use plain::Printer;
use scanner::{Scanner, is_space};

pub(super) const HANDLER: Handler = Handler {
    evidence: |probe| Ok(Evidence::Magic.when(recognises(probe.head) && !probe.is_called_table())),
    options: &[ARRAY_OPTIONS],
    method: Method::Own { describe, transpose },
};

/// `P1` may also be the first cell of a table, so what follows must look like a header too.
fn recognises(head: &[u8]) -> bool {
    match head {
        [b'P', b'7', b' ' | b'\n' | b'\r', rest @ ..] => {
            let starts = ["#", "WIDTH", "HEIGHT", "DEPTH", "MAXVAL", "TUPLTYPE"];
            starts.iter().any(|start| rest.trim_ascii_start().starts_with(start.as_bytes()))
        }
        [b'P', b'1'..=b'6' | b'F' | b'f', b' ' | b'\n' | b'\r' | b'#', ..] => {
            let mut rest = head[2..].iter().skip_while(|&&byte| is_space(byte));
            matches!(rest.next(), Some(b'#' | b'0'..=b'9'))
        }
        _ => false,
    }
}

fn starts_image(bytes: &[u8]) -> bool {
    matches!(bytes, [b'P', b'1'..=b'7' | b'F' | b'f', ..])
}

/// Consecutive images with the same header are described once.
fn describe(job: &Job, input: &Input) -> Result<Vec<ArrayInfo>, Error> {
    let (axes, mut scanner) = (&job.axes_for(input.path(), 2)?, Scanner::new(job, input));
    let mut groups: Vec<(Header, u64, u64)> = Vec::new();
    while let Some(header) = next_header(&mut scanner)? {
        match header.is_plain {
            true => plain::parse(&mut scanner, &header, |_| Ok(()))?,
            false => scanner.skip(header.raster_bytes()),
        }
        end_image(&mut scanner, &header)?;
        match groups.last_mut() {
            Some((earlier, _, last)) if *earlier == header => *last = scanner.image,
            _ => groups.push((header, scanner.image, scanner.image)),
        }
    }
    let describe = |(header, first, last): (Header, u64, u64)| {
        let name = match first == last {
            true => (scanner.image > 1).then(|| format!("image {first}")),
            false => Some(format!("each of images {first} to {last}")),
        };
        let info = engine::describe(job, input, &header.array(0, axes))?;
        Ok(ArrayInfo { name, element: header.pixel(), ..info })
    };
    groups.into_iter().map(describe).collect()
}

fn transpose(job: &Job, input: &Input, output: &mut Output) -> Result<(), Error> {
    let (axes, mut scanner) = (&job.axes_for(input.path(), 2)?, Scanner::new(job, input));
    while let Some(header) = next_header(&mut scanner)? {
        if header.is_plain {
            transpose_plain(job, &mut scanner, &header, axes, output)?;
            job.progress.begin("transposing", input.len());
        } else {
            let raster = header.array(scanner.offset_bytes(), axes);
            scanner.skip(header.raster_bytes());
            end_image(&mut scanner, &header)?;
            write_header(&scanner, &header.permuted(axes), output)?;
            engine::transpose(job, input, &raster, output)?;
        }
        job.progress.advance(scanner.offset_bytes().saturating_sub(job.progress.done_bytes()))?;
    }
    Ok(())
}

fn transpose_plain(
    job: &Job,
    scanner: &mut Scanner,
    header: &Header,
    axes: &Axes,
    output: &mut Output,
) -> Result<(), Error> {
    job.progress.begin("parsing", header.raster_bytes());
    let mut raster = Decoded::new(job, scanner.input, header.raster_bytes())?;
    plain::parse(scanner, header, |batch| {
        raster.append(batch)?;
        job.progress.advance(batch.len() as u64)
    })?;
    let remarks = end_image(scanner, header)?;
    let raster = raster.into_input()?;

    job.progress.begin("writing", raster.len());
    write_header(scanner, &header.permuted(axes), output)?;
    let mut printer = Printer::new(header.permuted(axes), output);
    engine::transpose_to_writer(
        &job_beside(job, &raster),
        &raster,
        &header.array(0, axes),
        &mut printer,
    )?;
    remarks.map_or(Ok(()), |range| engine::copy(job, scanner.input, range, output))
}

fn write_header(scanner: &Scanner, header: &Header, output: &mut Output) -> Result<(), Error> {
    output.write_all(&header.to_bytes(&scanner.comments)).map_err(Error::from_io)
}

fn next_header(scanner: &mut Scanner) -> Result<Option<Header>, Error> {
    if scanner.image > 0 && scanner.peek()?.is_none() {
        return Ok(None);
    }
    scanner.image += 1;
    scanner.comments.clear();
    Header::read(scanner).map(Some)
}

/// Moves from the end of a raster to the next image, or to the end of the file. Returns where
/// the free text is that the format allows after a plain bitmap, if there is any.
fn end_image(scanner: &mut Scanner, header: &Header) -> Result<Option<Range<u64>>, Error> {
    let (input, end_bytes) = (scanner.input, scanner.offset_bytes());
    // After a raw raster a `#` is more likely a pixel that the header did not count.
    if header.is_plain {
        scanner.spaces()?;
    }
    while scanner.peek()?.is_some_and(is_space) {
        scanner.skip(1);
    }
    let Some(byte) = scanner.peek()? else { return Ok(None) };
    let offset_bytes = scanner.offset_bytes();
    // A digit is more likely a pixel that the header did not count.
    if header.is_plain
        && header.kind == Kind::Bitmap
        && offset_bytes > end_bytes
        && !byte.is_ascii_digit()
        && !starts_image(&input.read(offset_bytes, input.available(offset_bytes, 2))?)
    {
        scanner.skip(input.len() - offset_bytes);
        return Ok(Some(offset_bytes..input.len()));
    }
    if byte == b'P' {
        return Ok(None);
    }
    let remedy = match input.len() - end_bytes {
        1 if !header.is_plain => "its header must end in one byte of white space, and not in CRLF",
        _ => "check the sizes in its header",
    };
    Err(scanner.malformed(format!(
        "the raster ends at byte {end_bytes}, and what follows is no image and would be lost; \
         {remedy}"
    )))
}
