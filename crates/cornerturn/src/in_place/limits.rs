//! The bound on scratch, and the sizes that a back end prefers within it.

/// The most scratch that a transpose in place takes: 2% of the array or 16 MiB, whichever is
/// larger.
pub fn most_scratch_bytes(array_bytes: usize) -> usize {
    (array_bytes / 50).max(16 << 20)
}

/// The sizes that a back end prefers. Its planner shrinks them if the scratch is too small.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Limits {
    /// Subarrays up to this size go through scratch whole.
    pub small_bytes: usize,
    /// Elements from this width are segments already, and need only the second pass.
    pub wide_bytes: usize,
    /// The same for widths that are not whole 32-bit words.
    pub odd_wide_bytes: usize,
    /// The smallest segment that the back end can move. A power of two.
    pub least_segment_bytes: usize,
    /// The largest segment that is worth having. A power of two.
    pub segment_bytes: usize,
    /// How much of each long row a band should be able to cover, wherever it starts.
    pub band_bytes: usize,
    /// The least distance between the reads and the writes of the pass over bands.
    pub lag_bytes: usize,
    /// The fewest segments for each cut. A power of two, from 2.
    pub cut_spacing: usize,
}

impl Limits {
    /// For tests: sends even the smallest matrices through both passes, in many bands and chains.
    pub const TINY: Limits = Limits {
        small_bytes: 0,
        wide_bytes: 24,
        odd_wide_bytes: 24,
        least_segment_bytes: 16,
        segment_bytes: 32,
        band_bytes: 40,
        lag_bytes: 0,
        cut_spacing: 16,
    };

    /// Whether elements of this width are segments already.
    pub fn is_wide(&self, element_bytes: usize) -> bool {
        element_bytes
            >= if element_bytes.is_multiple_of(4) { self.wide_bytes } else { self.odd_wide_bytes }
    }
}
