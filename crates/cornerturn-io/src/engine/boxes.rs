//! Boxes of indices in any number of axes: cutting them up, and finding their bytes in a file.
//!
//! Slabs, pieces and chunks are all boxes. A box's *extents* are its lengths along the axes.

/// A range of indices along each axis. It is never empty.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct IndexBox {
    pub(super) start: Vec<usize>,
    pub(super) extents: Vec<usize>,
}

impl IndexBox {
    /// All of an array whose axes have these lengths.
    pub(super) fn whole(lens: &[usize]) -> IndexBox {
        IndexBox { start: vec![0; lens.len()], extents: lens.to_vec() }
    }

    /// The number of boxes of these extents that it takes to cover this one.
    pub(super) fn count(&self, extents: &[usize]) -> usize {
        self.extents.iter().zip(extents).map(|(len, &extent)| len.div_ceil(extent)).product()
    }

    /// One of the boxes that [`IndexBox::count`] counts. They are numbered along the last axis of
    /// `order` first, and those at the far edges are cut short.
    pub(super) fn cut(&self, extents: &[usize], order: &[usize], mut index: usize) -> IndexBox {
        let mut part = self.clone();
        for &axis in order.iter().rev() {
            let cuts = self.extents[axis].div_ceil(extents[axis]);
            let skipped = index % cuts * extents[axis];
            part.start[axis] += skipped;
            part.extents[axis] = extents[axis].min(self.extents[axis] - skipped);
            index /= cuts;
        }
        part
    }

    /// The smallest box that holds this one and is made of whole chunks of an array of `lens`.
    pub(super) fn widened(&self, chunk: &[usize], lens: &[usize]) -> IndexBox {
        let along = |axis: usize| {
            let start = self.start[axis] / chunk[axis] * chunk[axis];
            (start, self.end(axis).next_multiple_of(chunk[axis]).min(lens[axis]) - start)
        };
        let (start, extents) = (0..lens.len()).map(along).unzip();
        IndexBox { start, extents }
    }

    /// The indices that it shares with `other`. There must be some.
    pub(super) fn intersection(&self, other: &IndexBox) -> IndexBox {
        let along = |axis: usize| {
            let start = self.start[axis].max(other.start[axis]);
            (start, self.end(axis).min(other.end(axis)) - start)
        };
        let (start, extents) = (0..self.start.len()).map(along).unzip();
        IndexBox { start, extents }
    }

    /// The box at the same distance from the other end of `outer`, along each axis that is flipped.
    pub(super) fn mirrored(&self, outer: &IndexBox, flipped: &[bool]) -> IndexBox {
        let mut image = self.clone();
        for axis in (0..flipped.len()).filter(|&axis| flipped[axis]) {
            image.start[axis] = outer.start[axis] + (outer.end(axis) - self.end(axis));
        }
        image
    }

    pub(super) fn end(&self, axis: usize) -> usize {
        self.start[axis] + self.extents[axis]
    }
}

/// The strides of a box of bytes that is stored row-major.
pub(super) fn strides(extents: &[usize]) -> Vec<isize> {
    (1..=extents.len()).map(|inner| extents[inner..].iter().product::<usize>() as isize).collect()
}

/// Where a box of bytes lies within a larger one that is stored row-major: in runs of one length,
/// at regular steps.
pub(super) struct RunPattern {
    /// The offset of the first run.
    pub(super) first: usize,
    /// The length of each run.
    pub(super) run_bytes: usize,
    /// The length and stride of each axis that steps from run to run, the innermost first.
    steps: Vec<(usize, usize)>,
}

impl RunPattern {
    pub(super) fn new(inner: &IndexBox, outer: &IndexBox) -> RunPattern {
        let mut runs = RunPattern { first: 0, run_bytes: 1, steps: Vec::new() };
        let mut stride = 1;
        for (axis, &extent) in inner.extents.iter().enumerate().rev() {
            runs.first += (inner.start[axis] - outer.start[axis]) * stride;
            // An axis lengthens the run only if the box spans all the axes inside it.
            if runs.run_bytes == stride {
                runs.run_bytes *= extent;
            } else if extent > 1 {
                runs.steps.push((extent, stride));
            }
            stride *= outer.extents[axis];
        }
        runs
    }

    /// The number of runs.
    pub(super) fn count(&self) -> usize {
        self.steps.iter().map(|&(len, _)| len).product()
    }

    /// The offset just past the last run.
    pub(super) fn end(&self) -> usize {
        let to_last: usize = self.steps.iter().map(|&(len, stride)| (len - 1) * stride).sum();
        self.first + to_last + self.run_bytes
    }

    /// The offset of each run, in rising order.
    pub(super) fn offsets(&self) -> impl Iterator<Item = usize> {
        (0..self.count()).map(|mut index| {
            self.steps.iter().fold(self.first, |offset, &(len, stride)| {
                let along = index % len;
                index /= len;
                offset + along * stride
            })
        })
    }
}

/// The offset of a chunk, in an array of bytes that is stored as one whole chunk after another.
/// Chunks at the far edges are smaller, and are not padded.
pub(super) fn chunk_offset(chunk: &IndexBox, lens: &[usize]) -> usize {
    // The chunks that come earlier by one axis form a box. It has this chunk's extents in the outer
    // axes, reaches up to this chunk in that axis, and spans the array in the inner axes.
    let before = |axis: usize| {
        let outer: usize = chunk.extents[..axis].iter().product();
        outer * chunk.start[axis] * lens[axis + 1..].iter().product::<usize>()
    };
    (0..lens.len()).map(before).sum()
}
