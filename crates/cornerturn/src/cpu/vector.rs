//! The few vector operations that the kernels are written in.
//!
//! A vector is a row of 16-byte *lanes*. Shuffles within a lane are cheap on every instruction
//! set, and shuffles across lanes are not, so whole lanes are mostly moved by the loads instead.

/// The width of a lane.
pub(super) const LANE_BYTES: usize = 16;
/// The width of a cache line.
pub(super) const LINE_BYTES: usize = 64;
/// The lanes in a cache line.
pub(super) const LINE_LANES: usize = LINE_BYTES / LANE_BYTES;
/// The index for which [`Vector::shuffle`] gives zero.
pub(super) const NO_BYTE: u8 = 0x80;

/// The numbers that are converted together. As `f32`s they fill a line.
pub(super) const BLOCK: usize = 16;
pub(super) type Block<T> = [T; BLOCK];

/// Where a prefetch leaves its line. Before Zen 4, AMD's processors always take it to the first.
#[derive(Clone, Copy)]
pub(super) enum Cache {
    /// A Zen 5's tile loop is up to a fifth faster with this, even where many of the lines move on
    /// to the second level before they are needed.
    First,
    /// For the kernels that gain nothing by the first.
    Second,
}

/// Work that is written once for every kind of vector. A `Runner` chooses the kind.
pub(super) trait VectorJob {
    /// Does the work. Everything that it calls with `V` must be `#[inline(always)]`, so as to be
    /// compiled for `V`'s instruction set.
    fn run<V: Vector>(self);
}

/// A SIMD register.
///
/// The type is itself the proof that the processor has its instructions. Each is private to its
/// file in `arch`, so other code meets it only as the `V` of a [`VectorJob`], which that file runs
/// after the processor has been checked. Only the methods that reach memory by a pointer are
/// unsafe.
///
/// # Safety
///
/// The type is [`Vector::BYTES`] plain bytes, in the order of its lanes. It is used only on a
/// processor that has every instruction of its methods.
pub(super) unsafe trait Vector: Copy {
    /// 1, 2 or 4.
    const LANES: usize;
    const BYTES: usize = Self::LANES * LANE_BYTES;

    /// # Safety
    ///
    /// [`Vector::BYTES`] are readable at `from`, which may have any alignment.
    #[inline(always)]
    unsafe fn load(from: *const u8) -> Self {
        // SAFETY: those bytes are readable, and any bytes make a vector.
        unsafe { from.cast::<Self>().read_unaligned() }
    }

    /// The same for bytes of which some lie in gaps between elements, and so are not ours: they may
    /// be uninitialised, or another thread may be writing them. Rust may not load such bytes, but
    /// the processor can, so this is assembly. What the vector holds in their places is unknown.
    ///
    /// # Safety
    ///
    /// The bytes are within one allocation, and each is in the same page as a readable one.
    /// [`can_shuffle`] holds for this vector, or else all of them are readable.
    #[inline(always)]
    unsafe fn load_across_gaps(from: *const u8) -> Self {
        // SAFETY: every vector that can shuffle has a method of its own, so there are no gaps.
        unsafe { Self::load(from) }
    }

    /// Loads each lane from the address that `from` gives for its number.
    ///
    /// # Safety
    ///
    /// A lane is readable at each of those addresses.
    unsafe fn gather(from: impl Fn(usize) -> *const u8) -> Self;

    /// [`Vector::gather`] from an offset for each lane, for bytes of which some lie in gaps.
    ///
    /// # Safety
    ///
    /// Each lane is as [`Vector::load_across_gaps`] needs a vector to be.
    #[inline(always)]
    unsafe fn gather_across_gaps(from: *const u8, offset: impl Fn(usize) -> isize) -> Self {
        // SAFETY: every vector that can shuffle has a method of its own, so there are no gaps.
        unsafe { Self::gather(|lane| from.wrapping_offset(offset(lane))) }
    }

    /// Loads each lane from `stride_bytes` after the one before.
    ///
    /// # Safety
    ///
    /// As for [`Vector::gather`].
    #[inline(always)]
    unsafe fn load_lanes(from: *const u8, stride_bytes: isize) -> Self {
        // SAFETY: a lane is readable at each of these addresses.
        unsafe { Self::gather(|lane| from.offset(lane as isize * stride_bytes)) }
    }

    /// The vector that has these bytes in every lane.
    #[inline(always)]
    fn splat_lane(lane: &[u8; LANE_BYTES]) -> Self {
        // SAFETY: with a stride of 0, every load reads just the array.
        unsafe { Self::load_lanes(lane.as_ptr(), 0) }
    }

    /// # Safety
    ///
    /// [`Vector::BYTES`] are writable at `to`, which may have any alignment.
    #[inline(always)]
    unsafe fn store(self, to: *mut u8) {
        // SAFETY: those bytes are writable, and are as many as the vector has.
        unsafe { to.cast::<Self>().write_unaligned(self) }
    }

    /// Stores one lane. `lane` is below [`Vector::LANES`], and should be a constant.
    ///
    /// # Safety
    ///
    /// A lane is writable at `to`.
    unsafe fn store_lane(self, lane: usize, to: *mut u8);

    /// Stores past the caches.
    ///
    /// # Safety
    ///
    /// [`Vector::BYTES`] are writable at `to`, which is aligned to that many. [`Vector::fence`]
    /// follows before anything else touches them, except that this thread may store the same again.
    #[inline(always)]
    unsafe fn stream(self, to: *mut u8) {
        // SAFETY: the bytes are writable, which is all that an ordinary store needs.
        unsafe { self.store(to) }
    }

    /// Copies one lane past the caches.
    ///
    /// # Safety
    ///
    /// A lane is readable at `from`, and another is writable at `to`, which is aligned to a lane.
    /// [`Vector::fence`] follows, as for [`Vector::stream`].
    #[inline(always)]
    unsafe fn stream_lane(from: *const u8, to: *mut u8) {
        // SAFETY: one lane is readable and the other writable, and they do not overlap.
        unsafe { from.copy_to_nonoverlapping(to, LANE_BYTES) }
    }

    /// Orders this thread's streaming stores before its later accesses.
    #[inline(always)]
    fn fence() {}

    /// Starts fetching a line into a cache. Any address will do.
    #[inline(always)]
    fn prefetch(_line: *const u8, _into: Cache) {}

    /// Interleaves the `WIDTH`-byte elements of each lane with those of the same lane of `other`:
    /// `abcd` and `ABCD` give `aAbB` and `cCdD`. `WIDTH` is 1, 2, 4 or 8.
    fn zip<const WIDTH: usize>(self, other: Self) -> (Self, Self);

    /// Picks each byte from its own lane. An index is below 16, or is [`NO_BYTE`].
    fn shuffle(self, indices: Self) -> Self;

    fn or(self, other: Self) -> Self;

    /// The bytes of `other` where those of `mask` are 0xFF, and its own where they are 0.
    fn blend(self, other: Self, mask: Self) -> Self;

    /// All its lanes but the first, and then the first of `next`.
    fn slide(self, next: Self) -> Self;

    /// Swaps the odd `BITS`-wide fields of each byte with the even ones of the same byte of
    /// `other`. `BITS` is 1, 2 or 4.
    fn swap_fields<const BITS: i32>(self, other: Self) -> (Self, Self);

    /// Converts IEEE 754's half precision to `f32`, if there is an instruction for that.
    #[inline(always)]
    fn widen_halves(_halves: Block<u16>) -> Option<Block<f32>> {
        None
    }

    /// The reverse, rounding to nearest with ties to even.
    #[inline(always)]
    fn narrow_to_halves(_floats: Block<f32>) -> Option<Block<u16>> {
        None
    }
}

/// Whether vectors of this many lanes have a shuffle that beats moving the elements one by one.
/// Those of plain Rust, which have one lane, do not.
pub(super) const fn can_shuffle(lanes: usize) -> bool {
    lanes > 1
}

/// `for index in 0..count`, for a constant count of up to 16, with the body written out each time.
/// The compiler does not always unroll such a loop, and then keeps its vectors in memory.
macro_rules! unrolled {
    ($index:ident in 0..$count:expr, $body:block) => {
        unrolled!(@each $index, $count, $body, 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15)
    };
    (@each $index:ident, $count:expr, $body:block, $($value:literal)*) => {
        $(if const { $value < $count } {
            let $index: usize = $value % $count;
            $body
        })*
    };
}
pub(super) use unrolled;

/// Interleaves the `WIDTH`-byte elements of all of `vectors`, lane by lane.
///
/// Given as many vectors as a lane has elements, that turns a micro-tile in each lane:
///
/// ```text
/// a0 a1 a2 a3        a0 c0 a1 c1        a0 b0 c0 d0
/// b0 b1 b2 b3   ->   a2 c2 a3 c3   ->   a1 b1 c1 d1
/// c0 c1 c2 c3        b0 d0 b1 d1        a2 b2 c2 d2
/// d0 d1 d2 d3        b2 d2 b3 d3        a3 b3 c3 d3
/// ```
#[inline(always)]
pub(super) fn interleave<V: Vector, const WIDTH: usize, const N: usize>(
    mut vectors: [V; N],
) -> [V; N] {
    if const { N == LANE_BYTES && WIDTH == 1 && V::LANES == 2 } {
        // These would fill every register, so each half goes through three rounds by itself.
        let (halves, _) = vectors.as_chunks::<8>();
        let [upper, lower] = [all_rounds::<V, 1, 8>(halves[0]), all_rounds::<V, 1, 8>(halves[1])];
        unrolled!(pair in 0..8, {
            let zipped = upper[pair].zip::<8>(lower[pair]);
            (vectors[2 * pair % N], vectors[(2 * pair + 1) % N]) = zipped;
        });
        return vectors;
    }
    all_rounds::<V, WIDTH, N>(vectors)
}

#[inline(always)]
fn all_rounds<V: Vector, const WIDTH: usize, const N: usize>(mut vectors: [V; N]) -> [V; N] {
    unrolled!(_round in 0..N.ilog2() as usize, { vectors = zip_halves::<V, WIDTH, N>(vectors) });
    vectors
}

/// One round of [`interleave`]: zips each vector of the first half with its mate in the second.
#[inline(always)]
pub(super) fn zip_halves<V: Vector, const WIDTH: usize, const N: usize>(before: [V; N]) -> [V; N] {
    let mut vectors = before;
    macro_rules! zip_pair {
        ($($pair:expr),*) => {$({
            let zipped = before[$pair].zip::<WIDTH>(before[$pair + N / 2]);
            (vectors[2 * $pair], vectors[2 * $pair + 1]) = zipped;
        })*};
    }
    if const { N == 16 && V::LANES == 4 } {
        // The compiler does not unroll a loop over this many wide vectors, and would then keep them
        // in memory instead of registers.
        zip_pair!(0, 1, 2, 3, 4, 5, 6, 7);
    } else {
        for pair in 0..N / 2 {
            zip_pair!(pair);
        }
    }
    vectors
}

/// Where each vector of a line starts.
#[inline(always)]
pub(super) fn line_vectors<V: Vector>() -> impl Iterator<Item = usize> {
    (0..LINE_BYTES / V::BYTES).map(|index| index * V::BYTES)
}

/// The starts of ranges of `range_len` that cover `0..len`, which is at least that long. The last
/// range overlaps the one before, so that none is cut short.
#[inline(always)]
pub(super) fn starts(len: usize, range_len: usize) -> impl Iterator<Item = usize> + Clone {
    let mut next = 0;
    std::iter::from_fn(move || {
        let start = (next < len).then_some(next.min(len - range_len));
        next += range_len;
        start
    })
}

/// A line whose first few bytes are 0xFF, and whose others are 0.
#[inline(always)]
pub(super) fn first_bytes_mask(bytes: usize) -> *const u8 {
    const MASKS: &[[u8; LINE_BYTES]; 2] = &[[0xFF; LINE_BYTES], [0; LINE_BYTES]];
    MASKS.as_ptr().cast::<u8>().wrapping_add(LINE_BYTES - bytes)
}

/// A mask of the even `bits`-wide fields of a byte.
pub(super) const fn even_fields(bits: i32) -> u8 {
    u8::MAX / ((1 << bits) + 1)
}

/// `pointer + bytes`, as a value that the optimiser cannot see through.
///
/// Left alone, it turns a walk over many rows into one precomputed offset for each, which overflow
/// the registers and cost a load apiece. This keeps the walk an addition.
#[inline(always)]
pub(super) fn step(pointer: *const u8, bytes: isize) -> *const u8 {
    let moved = pointer.wrapping_offset(bytes);
    #[cfg(all(any(target_arch = "x86_64", target_arch = "aarch64"), not(miri)))]
    let moved = {
        let mut moved = moved;
        // SAFETY: the assembly is empty, and so returns the pointer that it was given.
        #[allow(clippy::pointers_in_nomem_asm_block)]
        unsafe {
            std::arch::asm!("/* {0} */", inout(reg) moved, options(pure, nomem, nostack, preserves_flags));
        }
        moved
    };
    moved
}
