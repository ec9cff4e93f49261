//! Reading a piece from the source, wherever its flips have put it.
//!
//! A dense piece is read as it lies, and its kernel reverses it. A packed piece is flipped here, a
//! few rows at a time, while those are in the processor's cache.

use cornerturn::Side::Source;
use cornerturn::{Layout, Packing, Strides};

use super::boxes::{IndexBox, RunPattern, chunk_offset, strides};
use super::form::FileForm;
use super::packed_rows::PackedRows;
use super::tuning::{FLIPPED_BAND_BYTES, Storage};
use crate::error::Error;
use crate::job::Job;
use crate::storage::input::Input;

/// An array in a file.
pub(super) struct Reader<'a> {
    pub(super) job: &'a Job<'a>,
    pub(super) input: &'a Input,
    /// Where the array starts in `input`.
    pub(super) offset_bytes: u64,
    pub(super) form: &'a FileForm,
    pub(super) storage: Storage,
}

impl Reader<'_> {
    /// Reads `piece`, which lies within `chunk`, into the start of `buffer` without gaps. A form
    /// that has flips is stored as one chunk.
    pub(super) fn read(
        &self,
        piece: &IndexBox,
        chunk: &IndexBox,
        buffer: &mut [u8],
    ) -> Result<(), Error> {
        let form = self.form;
        let start = self.offset_bytes + chunk_offset(chunk, &form.lens) as u64;
        let chunk = form.box_in_bytes(Source, chunk);
        let stored = form.box_in_bytes(Source, piece).mirrored(&chunk, &form.flipped);
        let runs = RunPattern::new(&stored, &chunk);
        // A disk is far faster with many requests at hand than with one at a time.
        if self.storage == Storage::UNCACHED && (runs.count() > 1 || form.flips_as_it_reads()) {
            let offsets = runs.offsets().map(|offset| start + offset as u64);
            offsets.for_each(|at| self.input.prefetch(at..at + runs.run_bytes as u64));
        }
        match form.packing.filter(|_| form.flips_as_it_reads()) {
            Some(packing) => self.read_packed(packing, piece, &stored, &chunk, buffer),
            None => self.read_runs(start, &runs, buffer),
        }
    }

    fn read_runs(&self, start: u64, runs: &RunPattern, buffer: &mut [u8]) -> Result<(), Error> {
        runs.offsets().zip(buffer.chunks_exact_mut(runs.run_bytes)).try_for_each(|(offset, run)| {
            self.job.progress.check()?;
            self.input.read_at(start + offset as u64, run)
        })
    }

    /// Leaves in `buffer` that piece of the flipped array. `stored` is where its words are within
    /// the `whole` source, and both count bytes along a row.
    fn read_packed(
        &self,
        packing: Packing,
        piece: &IndexBox,
        stored: &IndexBox,
        whole: &IndexBox,
        buffer: &mut [u8],
    ) -> Result<(), Error> {
        let FileForm { lens, flipped, .. } = self.form;
        let (last, rows) = (lens.len() - 1, PackedRows::new(packing, lens[lens.len() - 1]));
        let order = self.form.order(Source);
        let flip: Vec<usize> = order.iter().copied().filter(|&axis| flipped[axis]).collect();
        let (mut extents, dst_strides) = (vec![1; lens.len()], strides(&stored.extents));
        FileForm::copy(whole.extents.clone()).grow(
            &mut extents,
            Source,
            &stored.extents,
            FLIPPED_BAND_BYTES,
        );

        let (mut read_bytes, mut mirrored_bytes) = (Vec::new(), Vec::new());
        for index in 0..stored.count(&extents) {
            let band = stored.cut(&extents, order, index);
            // A mirror moves the padding to the other end, so each word borrows from the one before.
            let lead_bytes =
                if flipped[last] { rows.borrowed_bytes().min(band.start[last]) } else { 0 };
            let mut wider = band.clone();
            wider.start[last] -= lead_bytes;
            wider.extents[last] += lead_bytes;
            let room = PackedRows::room(&mut read_bytes, wider.extents.iter().product());
            self.read_runs(self.offset_bytes, &RunPattern::new(&wider, whole), room)?;
            let src = match flipped[last] {
                true => rows.mirror_within_bytes(&read_bytes, &mut mirrored_bytes),
                false => room,
            };

            let src_strides = strides(&wider.extents);
            let both = Strides { src_bytes: Some(&src_strides), dst_bytes: Some(&dst_strides) };
            let place = RunPattern::new(&band.mirrored(stored, flipped), stored).first;
            Layout::flipped(&band.extents, order, &flip, 1, both)
                .and_then(|layout| {
                    cornerturn::Plan::new(&layout).run(&src[lead_bytes..], &mut buffer[place..])
                })
                .map_err(|cause| self.input.refuse(cause))?;
        }
        // A transpose ignores the padding, but a copy would keep it.
        if self.form.keeps_order() && piece.end(last) == lens[last] {
            rows.clear_padding(
                &mut buffer[..stored.extents.iter().product()],
                stored.extents[last],
            );
        }
        Ok(())
    }
}
