//! Boxes of indices in any number of axes: cutting them up, and finding their bytes in a file.

/// A range of indices along each axis. It is never empty.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct IndexBox {
    pub(super) start: Vec<usize>,
    pub(super) extents: Vec<usize>,
}

impl IndexBox {
    pub(super) fn whole(lens: &[usize]) -> IndexBox {
        IndexBox { start: vec![0; lens.len()], extents: lens.to_vec() }
    }

    /// The number of boxes of these extents that cover this one.
    pub(super) fn count(&self, extents: &[usize]) -> usize {
        self.extents.iter().zip(extents).map(|(len, &extent)| len.div_ceil(extent)).product()
    }

    /// One of those boxes. They are numbered along the last axis of `order` first.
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

    /// The least box that holds this one and is made of whole chunks of an array of `lens`.
    pub(super) fn widened(&self, chunk: &[usize], lens: &[usize]) -> IndexBox {
        let side = |axis: usize| {
            let start = self.start[axis] / chunk[axis] * chunk[axis];
            (start, self.end(axis).next_multiple_of(chunk[axis]).min(lens[axis]) - start)
        };
        let (start, extents) = (0..lens.len()).map(side).unzip();
        IndexBox { start, extents }
    }

    /// What it shares with a box that it meets.
    pub(super) fn meet(&self, other: &IndexBox) -> IndexBox {
        let side = |axis: usize| {
            let start = self.start[axis].max(other.start[axis]);
            (start, self.end(axis).min(other.end(axis)) - start)
        };
        let (start, extents) = (0..self.start.len()).map(side).unzip();
        IndexBox { start, extents }
    }

    fn end(&self, axis: usize) -> usize {
        self.start[axis] + self.extents[axis]
    }
}

/// Where a box of bytes lies within another that is stored row-major.
pub(super) struct RunPattern {
    /// Where the first run starts.
    pub(super) first: usize,
    /// The length of each run.
    pub(super) bytes: usize,
    /// The length and stride of each axis that steps from run to run, the densest first.
    steps: Vec<(usize, usize)>,
}

impl RunPattern {
    pub(super) fn new(inner: &IndexBox, outer: &IndexBox) -> RunPattern {
        let mut runs = RunPattern { first: 0, bytes: 1, steps: Vec::new() };
        let mut stride = 1;
        for (axis, &extent) in inner.extents.iter().enumerate().rev() {
            runs.first += (inner.start[axis] - outer.start[axis]) * stride;
            if runs.bytes == stride {
                runs.bytes *= extent;
            } else if extent > 1 {
                runs.steps.push((extent, stride));
            }
            stride *= outer.extents[axis];
        }
        runs
    }

    pub(super) fn count(&self) -> usize {
        self.steps.iter().map(|&(len, _)| len).product()
    }

    /// Where each run starts, in rising order.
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

/// Where a chunk starts, in an array of bytes that is stored as one whole chunk after another.
pub(super) fn chunk_offset(chunk: &IndexBox, lens: &[usize]) -> usize {
    // Along each axis, the chunks before it are as thick as it is in all outer axes.
    let before = |axis: usize| {
        let outer: usize = chunk.extents[..axis].iter().product();
        outer * chunk.start[axis] * lens[axis + 1..].iter().product::<usize>()
    };
    (0..lens.len()).map(before).sum()
}
