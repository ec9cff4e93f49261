//! The shape of a tile: its axes, their runs in each buffer, and the offsets of their indices.

use arrayvec::ArrayVec;

use crate::axis::{Axis, MAX_AXES};
use crate::cpu::vector::{LANE_BYTES, LINE_BYTES};

/// The most axes of a tile. Each at least doubles its size, so a small one has fewer.
pub(super) const MOST_AXES: usize = 16;

/// The axes of a tile, or some of them.
pub(super) type Axes = ArrayVec<Axis, MOST_AXES>;

/// The most axes that can be cut into tiles: the array's, and the bytes of a wide element.
pub(super) const MOST_CUTS: usize = MAX_AXES + 1;

/// An order of axes, given by their places in a list.
pub(super) type Places = ArrayVec<usize, MOST_CUTS>;

/// The distances in bytes from one element to another, in each buffer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Offset {
    pub(super) src: isize,
    pub(super) dst: isize,
}

impl Offset {
    /// This offset, and then `steps` along an axis.
    #[inline(always)]
    pub(super) fn along(self, axis: &Axis, steps: usize) -> Offset {
        Offset {
            src: self.src + steps as isize * axis.src_stride_bytes,
            dst: self.dst + steps as isize * axis.dst_stride_bytes,
        }
    }
}

/// A box of elements. It says nothing of where the box is, so it serves every tile of an array.
#[derive(Clone, Debug)]
pub(super) struct Tile {
    pub(super) element_bytes: usize,
    /// It differs from that only in a conversion.
    pub(super) dst_element_bytes: usize,
    /// The destination's densest comes first, and all run forwards there.
    pub(super) axes: Axes,
    /// The place in `axes` of a conversion's channel axis.
    pub(super) channel_axis: Option<usize>,
}

/// The runs that a tile makes in one buffer, all of the same length.
#[derive(Debug)]
pub(super) struct Runs {
    pub(super) bytes: usize,
    /// From the tile's first element to the start of its run. It is negative if the run is
    /// reversed.
    pub(super) start: isize,
    /// A bit for each of the tile's axes that lies within a run. The others step from run to run.
    inner: u32,
    pub(super) count: usize,
    /// Whether a run has bytes that belong to no element.
    pub(super) has_gaps: bool,
}

impl Tile {
    /// One element, with these widths in the source and the destination.
    pub(super) fn element([element_bytes, dst_element_bytes]: [usize; 2]) -> Tile {
        Tile { element_bytes, dst_element_bytes, axes: Axes::new(), channel_axis: None }
    }

    /// Adds an outer axis. A run that both buffers share becomes a wider element instead.
    pub(super) fn push(&mut self, axis: Axis) {
        let widths = [self.element_bytes, self.dst_element_bytes].map(|bytes| bytes as isize);
        if self.axes.is_empty() && [axis.src_stride_bytes, axis.dst_stride_bytes] == widths {
            self.element_bytes *= axis.len;
            self.dst_element_bytes *= axis.len;
        } else {
            self.axes.push(axis);
        }
    }

    /// Its size in the source.
    pub(super) fn bytes(&self) -> usize {
        self.elements() * self.element_bytes
    }

    pub(super) fn elements(&self) -> usize {
        indices(&self.axes)
    }

    /// Its runs in the source, which bridge gaps of up to `most_gap_bytes` between elements.
    pub(super) fn src_runs(&self, most_gap_bytes: usize) -> Runs {
        let mut runs = self.single_elements(self.element_bytes);
        for place in src_order(&self.axes) {
            let Axis { len, src_stride_bytes: stride, .. } = self.axes[place];
            if stride.unsigned_abs() <= runs.bytes + most_gap_bytes {
                runs.has_gaps |= stride.unsigned_abs() > runs.bytes;
                runs.start += (len - 1) as isize * stride.min(0);
                runs.take_in(place, len, stride.unsigned_abs());
            }
        }
        runs
    }

    /// Its runs in the destination.
    pub(super) fn dst_runs(&self) -> Runs {
        let mut runs = self.single_elements(self.dst_element_bytes);
        for (place, axis) in self.axes.iter().enumerate() {
            if axis.dst_stride_bytes != runs.bytes as isize {
                break;
            }
            runs.take_in(place, axis.len, runs.bytes);
        }
        runs
    }

    fn single_elements(&self, bytes: usize) -> Runs {
        Runs { bytes, start: 0, inner: 0, count: self.elements(), has_gaps: false }
    }

    /// The axes that step from one of these runs to another.
    pub(super) fn between(&self, runs: &Runs) -> Axes {
        let outer = self.axes.iter().enumerate().filter(|&(place, _)| !runs.has_axis(place));
        outer.map(|(_, axis)| *axis).collect()
    }

    /// Changes the strides of one side to those of a buffer that has its `runs` one after another.
    pub(super) fn restride(&mut self, runs: &Runs, stride: impl Fn(&mut Axis) -> &mut isize) {
        let mut pitch_bytes = runs.pitch_bytes();
        for (_, axis) in self.axes.iter_mut().enumerate().filter(|(at, _)| !runs.has_axis(*at)) {
            *stride(axis) = pitch_bytes as isize;
            pitch_bytes *= axis.len;
        }
    }
}

impl Runs {
    /// Whether the axis at this place of the tile's lies within a run.
    pub(super) fn has_axis(&self, place: usize) -> bool {
        self.inner >> place & 1 == 1
    }

    /// How many of the tile's first axes lie within a run.
    pub(super) fn leading_axes(&self) -> usize {
        self.inner.trailing_ones() as usize
    }

    /// The distance between them in a buffer.
    pub(super) fn pitch_bytes(&self) -> usize {
        self.bytes.next_multiple_of(if self.bytes < LINE_BYTES { LANE_BYTES } else { LINE_BYTES })
    }

    fn take_in(&mut self, place: usize, len: usize, stride_bytes: usize) {
        self.bytes += (len - 1) * stride_bytes;
        self.inner |= 1 << place;
        self.count /= len;
    }
}

/// The places of some axes, from the source's densest on.
pub(super) fn src_order(axes: &[Axis]) -> Places {
    let mut order: Places = (0..axes.len()).collect();
    order.sort_unstable_by_key(|&place| (src_rank(&axes[place]), place));
    order
}

/// Sorts axes from the source's densest on. A broadcast axis has no run to read, and comes last.
pub(super) fn src_rank(axis: &Axis) -> usize {
    axis.src_stride_bytes.unsigned_abs().wrapping_sub(1)
}

/// How many combinations of indices these axes have.
pub(super) fn indices(axes: &[Axis]) -> usize {
    axes.iter().map(|axis| axis.len).product()
}
