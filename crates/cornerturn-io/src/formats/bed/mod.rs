//! PLINK 1's `.bed`: two magic bytes, a mode, and genotypes of two bits, LSB-first in bytes.
//!
//! A row is a variant in mode 1 and a sample in mode 0, so a transpose flips the mode. The file
//! has no shape: that is the number of lines in each of its [sidecars](sidecar).

mod sidecar;

use cornerturn::{BitOrder, Packing};

use super::contents::Contents;
use super::handler::{Evidence, Handler, Method};
use crate::engine::{Array, Element};
use crate::error::Error;
use crate::format::Format;
use crate::info::ArrayInfo;
use crate::job::Job;
use crate::message::message;
use crate::options::OptionName;
use crate::remedy::Remedy;
use crate::storage::input::Input;
use crate::storage::output::Output;
use sidecar::Sidecar;

const MAGIC: [u8; 2] = [0x6c, 0x1b];
const HEADER_BYTES: u64 = 3;

pub(super) const HANDLER: Handler = Handler {
    evidence: |probe| Ok(Evidence::Magic.when(recognises(probe.head))),
    options: &[&[OptionName::Device]],
    method: Method::Own { describe, transpose },
};

/// The other modes are PLINK 2's, which get a message of their own.
fn recognises(head: &[u8]) -> bool {
    matches!(head.strip_prefix(&MAGIC), Some([0..=4 | 0x10 | 0x11, ..]))
}

fn describe(job: &Job, input: &Input) -> Result<Vec<ArrayInfo>, Error> {
    Ok(vec![read(job, input, is_variant_major(input)?)?.0.describe(job)?])
}

fn transpose(job: &Job, input: &Input, output: &mut Output) -> Result<(), Error> {
    let is_variant_major = is_variant_major(input)?;
    let (contents, sidecars) = read(job, input, is_variant_major)?;
    let mut copies = Vec::new();
    if output.directory().is_some() {
        for sidecar in &sidecars {
            copies.extend(sidecar.copy_beside(job, output.path())?);
        }
    }
    contents.write(job, &[MAGIC[0], MAGIC[1], u8::from(!is_variant_major)], output)?;
    // Before the output, so that it never appears without them.
    copies.into_iter().try_for_each(Output::commit_new)
}

fn read(
    job: &Job,
    input: &Input,
    is_variant_major: bool,
) -> Result<(Contents, [Sidecar; 2]), Error> {
    if input.is_standard_input() {
        return Err(Error::usage(
            "standard input has no .fam and .bim beside it, which give a PLINK .bed its shape; \
             name the file instead",
        ));
    }
    let variants = Sidecar::open(job, input, "bim", "variants")?;
    let samples = Sidecar::open(job, input, "fam", "samples")?;
    let [rows, cols] = if is_variant_major { [&variants, &samples] } else { [&samples, &variants] };

    let packing = Packing::new(2, BitOrder::LsbFirst, 8).expect("it is valid");
    let array = Array::matrix(HEADER_BYTES, rows.count, cols.count, Element::Packed(packing));
    let layout = array.layout().map_err(|cause| input.refuse(cause))?;
    let needed_bytes = HEADER_BYTES + layout.src_bytes() as u64;
    if input.len() != needed_bytes {
        return Err(input.malformed(format!(
            "it has {} bytes, but {variants} and {samples} need {needed_bytes}; check that it is \
             complete, and that the three files belong together",
            input.len()
        )));
    }
    let mode = if is_variant_major { "variant-major" } else { "sample-major" };
    let element = format!("2-bit genotype, {mode}");
    let contents = Contents { input: input.clone(), array, element, descr: None };
    Ok((contents, [variants, samples]))
}

fn is_variant_major(input: &Input) -> Result<bool, Error> {
    let head = input.read(0, input.available(0, 256))?;
    if !MAGIC.starts_with(&head[..head.len().min(MAGIC.len())]) {
        let is_text =
            head.iter().all(|byte| byte.is_ascii_whitespace() || !byte.is_ascii_control());
        return Err(input.malformed(if is_text {
            message!("it is text, as a UCSC .bed of genome intervals is, and not a PLINK .bed of genotypes; \
             to transpose it as a table, add {}", Remedy::Format(Format::Tsv))
        } else {
            "it does not start as a PLINK .bed does; if it is from before PLINK 1.0, convert it \
             with `plink --make-bed`".into()
        }));
    }
    input.require(HEADER_BYTES)?;
    match head[2] {
        mode @ (0 | 1) => Ok(mode == 1),
        mode => Err(input.malformed(format!(
            "its mode is {mode:#04x}, where a .bed has 0 or 1; if it is a PLINK 2 .pgen, convert \
             it with `plink2 --make-bed`"
        ))),
    }
}
