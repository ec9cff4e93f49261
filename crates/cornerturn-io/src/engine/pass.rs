//! One pass of a plan: its slabs and pieces, and the runs of bytes that they make.

use std::fmt;

use cornerturn::Side::{self, Destination, Source};

use super::boxes::{IndexBox, RunPattern};
use super::form::FileForm;
use super::tuning::Storage;
use crate::size::ByteSize;

/// One read and one write of the whole array. Extents are in the order of [`FileForm::lens`].
#[derive(Clone, Debug)]
pub(super) struct Pass {
    pub(super) form: FileForm,
    /// The source is stored as one chunk of these extents after another. Only a temporary file has
    /// more than one.
    pub(super) chunk: Vec<usize>,
    /// The extents of what is assembled in memory and then written.
    pub(super) slab: Vec<usize>,
    /// The extents of what a worker reads and then turns into the slab.
    pub(super) piece: Vec<usize>,
    /// Whether two slabs are in memory, so that one is written while the next is assembled.
    pub(super) is_overlapped: bool,
    /// The most workers that the budget has pieces for.
    pub(super) workers: usize,
    /// Where the source is expected to be.
    pub(super) storage: Storage,
    pub(super) on_gpu: bool,
}

impl Pass {
    fn run_bytes(&self, side: Side, inner: &[usize], outer: &[usize]) -> usize {
        self.form.runs(side, &IndexBox::whole(inner), &IndexBox::whole(outer)).run_bytes
    }

    /// The length of a piece's runs in the source. Each takes one read.
    pub(super) fn read_run_bytes(&self) -> usize {
        self.run_bytes(Source, &self.piece, &self.chunk)
    }

    /// The length of a piece's runs within its slab.
    pub(super) fn store_run_bytes(&self) -> usize {
        self.run_bytes(Destination, &self.piece, &self.slab)
    }

    /// The length of a slab's runs in the result.
    pub(super) fn write_run_bytes(&self) -> usize {
        self.run_bytes(Destination, &self.slab, &self.form.lens)
    }

    pub(super) fn slab_bytes(&self) -> usize {
        self.form.bytes(Destination, &self.slab)
    }

    pub(super) fn piece_bytes(&self) -> usize {
        self.form.bytes(Source, &self.piece)
    }

    /// Whether its slabs follow one another in the result.
    pub(super) fn is_sequential(&self) -> bool {
        self.write_run_bytes() == self.slab_bytes()
    }

    /// The number of slabs.
    pub(super) fn slabs(&self) -> usize {
        IndexBox::whole(&self.form.lens).count(&self.slab)
    }

    /// Slabs are numbered in the order in which they start in the result.
    pub(super) fn slab_at(&self, index: usize) -> IndexBox {
        IndexBox::whole(&self.form.lens).cut(&self.slab, self.form.order(Destination), index)
    }

    /// Where a slab lies in the result.
    pub(super) fn runs_of_slab(&self, index: usize) -> RunPattern {
        self.form.runs(Destination, &self.slab_at(index), &IndexBox::whole(&self.form.lens))
    }

    /// Prints the pass. The length of its writes is given, since a first pass appends whole slabs.
    pub(super) fn describe(
        &self,
        f: &mut fmt::Formatter<'_>,
        write_run_bytes: usize,
    ) -> fmt::Result {
        let [slab, read, write] = [self.slab_bytes(), self.read_run_bytes(), write_run_bytes]
            .map(|bytes| ByteSize(bytes as u64));
        let (count, plural) = (self.slabs(), if self.slabs() == 1 { "" } else { "s" });
        write!(
            f,
            "{count} slab{plural} of {slab}, read in runs of {read} and written in runs of {write}"
        )
    }
}
