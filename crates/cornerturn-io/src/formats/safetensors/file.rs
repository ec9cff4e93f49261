//! One safetensors file: the length of a [header], the header, and the tensors that it lists.
//!
//! A transpose keeps a tensor's size and the length of its shape's text, so the output differs from
//! the input only within the chosen tensors and their shapes. After a conversion the header is
//! [rewritten].

use std::io::Write;
use std::path::Path;

use super::rewritten::{self, Placed};
use super::step::{self, Step};
use super::tensor::Tensor;
use super::{header, nibbles};
use crate::converted::Converted;
use crate::engine;
use crate::error::Error;
use crate::formats::choose::{Choice, excerpt, listing, printable};
use crate::formats::foreign::Foreign;
use crate::formats::index_memory::job_holding;
use crate::info::ArrayInfo;
use crate::job::Job;
use crate::size::ByteSize;
use crate::storage::input::Input;
use crate::storage::output::Output;

const LENGTH_BYTES: u64 = 8;
/// The reference implementation's limit.
const MOST_HEADER_BYTES: u64 = 100_000_000;
/// A parsed header takes at most this many times its size: its text, and a [`Tensor`] for every 48
/// bytes of that.
const MEMORY_PER_HEADER_BYTE: usize = 1 + size_of::<Tensor>().div_ceil(48);
/// Rewriting it takes this many times more: a text with longer offsets, and each tensor's place.
const MEMORY_PER_REWRITTEN_BYTE: usize =
    2 + (size_of::<Placed>() + size_of::<usize>()).div_ceil(48);

pub(super) fn recognises(head: &[u8]) -> bool {
    let Some((&length, text)) = head.split_first_chunk() else { return false };
    let [b'{', rest @ ..] = text.trim_ascii_start() else { return false };
    (2..=MOST_HEADER_BYTES).contains(&u64::from_le_bytes(length))
        && matches!(rest.trim_ascii_start(), [b'"' | b'}', ..])
}

/// A file whose header has been read.
pub(super) struct TensorFile<'a> {
    pub(super) input: Input,
    text: String,
    /// It has what the header leaves of the budget.
    job: Job<'a>,
}

impl<'a> TensorFile<'a> {
    /// `held_bytes` is the memory that the caller holds for a checkpoint's index.
    pub(super) fn open(job: &Job<'a>, input: Input, held_bytes: usize) -> Result<Self, Error> {
        let start = input.read(0, LENGTH_BYTES as usize + 1)?;
        let (&length, first) = start.split_first_chunk().expect("it has been read");
        let header_bytes = u64::from_le_bytes(length);
        let starts_well = matches!(first.trim_ascii(), b"{" | b"");
        if !starts_well || header_bytes > MOST_HEADER_BYTES {
            return Err(input.malformed(match Foreign::of(&input)? {
                Some(foreign) => foreign.reason(),
                None if !starts_well => "it does not start as a safetensors file does".into(),
                None => {
                    format!("its header has {header_bytes} bytes; the limit is {MOST_HEADER_BYTES}")
                        .into()
                }
            }));
        }
        input.require(LENGTH_BYTES + header_bytes)?;
        let rewriting = usize::from(Converted::is_asked(job.options)) * MEMORY_PER_REWRITTEN_BYTE;
        let held_bytes = held_bytes + header_bytes as usize * (MEMORY_PER_HEADER_BYTE + rewriting);
        let list = format!("its header of {}", ByteSize(header_bytes));
        let job = job_holding(job, input.path(), &list, held_bytes)?;
        let text = String::from_utf8(input.read(LENGTH_BYTES, header_bytes as usize)?)
            .map_err(|_| input.malformed("bad safetensors header: it is not UTF-8"))?;
        Ok(TensorFile { input, text, job })
    }

    /// The tensors in the order of their data, which is checked to fill the rest of the file.
    pub(super) fn tensors(&self) -> Result<Vec<Tensor<'_>>, Error> {
        let input = &self.input;
        let tensors = header::parse(&self.text)
            .map_err(|why| input.malformed(format!("bad safetensors header: {why}")))?;
        let data_bytes = tensors.last().map_or(0, |tensor| tensor.bytes.end);
        let end_bytes = self.data_offset_bytes().saturating_add(data_bytes);
        input.require(end_bytes)?;
        match input.len() - end_bytes {
            0 => Ok(tensors),
            extra_bytes => Err(input.malformed(format!(
                "{extra_bytes} bytes follow the last tensor, which the format does not allow"
            ))),
        }
    }

    /// Those of its tensors that are chosen.
    pub(super) fn chosen(&self, choice: &Choice) -> Result<Vec<Tensor<'_>>, Error> {
        let mut tensors = self.tensors()?;
        tensors.retain(|tensor| choice.contains(&tensor.name));
        Ok(tensors)
    }

    /// Checks that these tensors can be transposed. Returns the names for [`note_odd_rows`].
    pub(super) fn check(&self, chosen: &[Tensor]) -> Result<Vec<String>, Error> {
        let mut odd = Vec::new();
        for tensor in chosen {
            self.step(tensor)?;
            if tensor.dtype == "F4" && self.output_shape(tensor)?.last().is_some_and(|n| n % 2 == 1)
            {
                odd.push(tensor.name.to_string());
            }
        }
        Ok(odd)
    }

    /// A chosen tensor, and the plan for it.
    pub(super) fn describe(&self, tensor: &Tensor) -> Result<ArrayInfo, Error> {
        let plan = |array| engine::describe(&self.job, &self.input, &array).map(|info| info.plan);
        let plan = match self.step(tensor)? {
            Step::Copy => "copy".into(),
            Step::Transpose(array) => plan(array)?,
            Step::Widen(array) => format!("widen to bytes, transpose and pack\n{}", plan(array)?),
        };
        Ok(ArrayInfo {
            output_shape: self.output_shape(tensor)?,
            plan,
            ..describe_unchanged(tensor)
        })
    }

    /// How many bytes a conversion adds to these tensors.
    pub(super) fn growth_bytes(&self, chosen: &[Tensor]) -> Result<i128, Error> {
        chosen.iter().try_fold(0, |growth, tensor| {
            let Some((it, _)) = step::converted(&self.job, &self.input, tensor)? else {
                return Ok(growth);
            };
            let [from, to] = [it.kind.from, it.kind.to].map(|number| number.bytes() as i128);
            Ok(growth + i128::from(tensor.bytes.end - tensor.bytes.start) / from * (to - from))
        })
    }

    /// Writes the whole file, with these tensors transposed. It advances the progress by its size.
    pub(super) fn write(&self, mut chosen: Vec<Tensor>, output: &mut Output) -> Result<(), Error> {
        let TensorFile { input, job, .. } = self;
        output.check_space(grown(input.len(), self.growth_bytes(&chosen)?))?;
        if Converted::is_asked(job.options) && !chosen.is_empty() {
            return self.write_converted(chosen, output);
        }
        chosen.sort_unstable_by_key(|tensor| tensor.shape_text.as_ptr());
        self.write_header(&chosen, output)?;

        chosen.sort_unstable_by_key(|tensor| tensor.bytes.start);
        let mut done_bytes = self.data_offset_bytes();
        for tensor in &chosen {
            let step = self.step(tensor)?;
            let (Step::Transpose(array) | Step::Widen(array)) = &step else { continue };
            engine::copy(job, input, done_bytes..array.offset_bytes, output)?;
            match step {
                Step::Widen(_) => nibbles::transpose_widened(job, input, array, output)?,
                _ => engine::transpose(job, input, array, output)?,
            }
            done_bytes = self.data_offset_bytes() + tensor.bytes.end;
        }
        engine::copy(job, input, done_bytes..input.len(), output)
    }

    fn write_converted(&self, chosen: Vec<Tensor>, output: &mut Output) -> Result<(), Error> {
        let TensorFile { input, job, .. } = self;
        // A tensor is told by where its entry is in the text.
        let mut chosen: Vec<_> = chosen.into_iter().map(|it| it.shape_text.as_ptr()).collect();
        chosen.sort_unstable();
        let place = |tensor| {
            let Tensor { shape_text, .. } = tensor;
            let is_chosen = chosen.binary_search(&shape_text.as_ptr()).is_ok();
            let converted = if is_chosen { step::converted(job, input, &tensor)? } else { None };
            Ok(Placed::new(tensor, is_chosen, converted.map(|(_, name)| name)))
        };
        let mut tensors: Vec<_> =
            self.tensors()?.into_iter().map(place).collect::<Result<_, Error>>()?;
        let header = rewritten::lay_out(&self.text, &mut tensors, |tensor| {
            tensor.permuted_shape_text(&step::axes(job, input, tensor).expect("it was checked"))
        });
        if header.len() as u64 > MOST_HEADER_BYTES {
            let reason =
                format!("with new offsets its header would exceed {MOST_HEADER_BYTES} bytes");
            return Err(input.malformed(reason));
        }
        output.write_all(&(header.len() as u64).to_le_bytes()).map_err(Error::from_io)?;
        output.write_all(header.as_bytes()).map_err(Error::from_io)?;
        let start = self.data_offset_bytes();
        job.progress.advance(start)?;
        tensors.iter().try_for_each(|Placed { tensor, is_chosen, .. }| {
            match if *is_chosen { self.step(tensor)? } else { Step::Copy } {
                Step::Transpose(array) => engine::transpose(job, input, &array, output),
                Step::Widen(_) => unreachable!("4-bit elements cannot be converted"),
                Step::Copy => engine::copy(
                    job,
                    input,
                    start + tensor.bytes.start..start + tensor.bytes.end,
                    output,
                ),
            }
        })
    }

    /// `chosen` is in the order of the text.
    fn write_header(&self, chosen: &[Tensor], output: &mut Output) -> Result<(), Error> {
        let mut write = |bytes: &[u8]| output.write_all(bytes).map_err(Error::from_io);
        write(&(self.text.len() as u64).to_le_bytes())?;
        let mut rest = &*self.text;
        for tensor in chosen {
            let axes = step::axes(&self.job, &self.input, tensor)?;
            write(header::skip_past(&mut rest, tensor.shape_text).as_bytes())?;
            write(tensor.permuted_shape_text(&axes).as_bytes())?;
        }
        write(rest.as_bytes())?;
        self.job.progress.advance(self.data_offset_bytes())
    }

    fn data_offset_bytes(&self) -> u64 {
        LENGTH_BYTES + self.text.len() as u64
    }

    fn step(&self, tensor: &Tensor) -> Result<Step, Error> {
        Step::of(&self.job, &self.input, tensor, self.data_offset_bytes())
    }

    fn output_shape(&self, tensor: &Tensor) -> Result<Vec<usize>, Error> {
        let (shape, axes) = (tensor.shape(), step::axes(&self.job, &self.input, tensor)?);
        Ok(axes.iter().map(|&axis| shape[axis]).collect())
    }
}

pub(super) fn grown(bytes: u64, growth_bytes: i128) -> u64 {
    (i128::from(bytes) + growth_bytes).clamp(0, u64::MAX.into()) as u64
}

pub(super) fn describe_unchanged(tensor: &Tensor) -> ArrayInfo {
    ArrayInfo {
        name: Some(printable(&tensor.name)),
        shape: tensor.shape(),
        output_shape: tensor.shape(),
        element: excerpt(&tensor.dtype, 40),
        bytes: tensor.bytes.end - tensor.bytes.start,
        plan: "copy, unless it is chosen".into(),
    }
}

/// The format allows a row of 4-bit elements to end within a byte, but PyTorch holds them in pairs.
pub(super) fn note_odd_rows(job: &Job, path: &Path, names: &[String]) {
    if !names.is_empty() {
        let names = listing(names.iter().map(String::as_str));
        let text =
            "PyTorch can't load the result, since it needs an even last axis in an F4 tensor";
        job.note(path, format!("{text}, and that becomes odd in {names}"));
    }
}
