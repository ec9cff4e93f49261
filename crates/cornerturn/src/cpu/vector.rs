//! The few vector operations that the kernels are written in.
//!
//! A vector is a row of 16-byte *lanes*. Shuffles within a lane are cheap on every instruction
//! set, and shuffles across lanes are not, so whole lanes are moved by the loads instead.

/// The width of a lane.
pub(super) const LANE_BYTES: usize = 16;
/// The width of a cache line.
pub(super) const LINE_BYTES: usize = 64;
/// The lanes in a cache line.
pub(super) const LINE_LANES: usize = LINE_BYTES / LANE_BYTES;
/// The index for which [`Vector::shuffle`] gives zero.
pub(super) const NO_BYTE: u8 = 0x80;

/// A SIMD register.
///
/// # Safety
///
/// Every method needs a processor with the implementation's instruction set. Those that take a
/// pointer need the bytes that they name to be readable or writable.
pub(super) trait Vector: Copy {
    /// 1, 2 or 4.
    const LANES: usize;
    const BYTES: usize = Self::LANES * LANE_BYTES;

    /// A distance for [`Vector::funnel`], in the form that its instructions take.
    type Shift: Copy;

    unsafe fn load(from: *const u8) -> Self;

    /// Loads each lane from `stride_bytes` after the one before.
    unsafe fn load_lanes(from: *const u8, stride_bytes: isize) -> Self;

    unsafe fn store(self, to: *mut u8);

    /// Stores one lane. `lane` is below [`Vector::LANES`], and should be a constant.
    unsafe fn store_lane(self, lane: usize, to: *mut u8);

    /// Stores past the caches, to an address aligned to the vector. [`Vector::fence`] must follow
    /// before anything else touches that memory.
    #[inline(always)]
    unsafe fn stream(self, to: *mut u8) {
        // SAFETY: the caller's promise covers an ordinary store.
        unsafe { self.store(to) }
    }

    /// Copies one lane past the caches, to an address aligned to a lane.
    #[inline(always)]
    unsafe fn stream_lane(from: *const u8, to: *mut u8) {
        // SAFETY: the caller's promise.
        unsafe { from.copy_to_nonoverlapping(to, LANE_BYTES) }
    }

    /// Orders this thread's streaming stores before its later accesses.
    #[inline(always)]
    unsafe fn fence() {}

    /// Starts fetching a line into the second-level cache. Any address will do.
    #[inline(always)]
    unsafe fn prefetch(_line: *const u8) {}

    /// Starts fetching a line that is about to be written. Any address will do.
    #[inline(always)]
    unsafe fn prefetch_to_write(_line: *const u8) {}

    /// Interleaves the `WIDTH`-byte elements of each lane with those of the same lane of `other`:
    /// `abcd` and `ABCD` give `aAbB` and `cCdD`. `WIDTH` is 1, 2, 4 or 8.
    unsafe fn zip<const WIDTH: usize>(self, other: Self) -> (Self, Self);

    /// Picks each byte from its own lane. An index is below 16, or is [`NO_BYTE`].
    unsafe fn shuffle(self, indices: Self) -> Self;

    unsafe fn or(self, other: Self) -> Self;

    /// The bytes of `other` where those of `mask` are 0xFF, and its own where they are 0.
    unsafe fn blend(self, other: Self, mask: Self) -> Self;

    /// Swaps the odd `BITS`-wide fields of each byte with the even ones of the same byte of
    /// `other`. `BITS` is 1, 2 or 4.
    unsafe fn swap_fields<const BITS: i32>(self, other: Self) -> (Self, Self);

    /// Transposes each eight bytes as a square of bits, whose *last* byte is its first row.
    ///
    /// On AVX-512 this needs GFNI as well. Elsewhere it is slow, and only tests use it.
    #[inline(always)]
    unsafe fn transpose_bit_squares(self) -> Self {
        let mut squares = [[0u8; 8]; LINE_BYTES / 8];
        // SAFETY: no vector is wider than a line.
        unsafe { self.store(squares.as_mut_ptr().cast()) };
        let column =
            |rows: [u8; 8], col| rows.iter().fold(0, |bits, row| bits << 1 | row >> col & 1);
        let turned = squares.map(|rows| std::array::from_fn::<u8, 8, _>(|col| column(rows, col)));
        // SAFETY: as above.
        unsafe { Self::load(turned.as_ptr().cast()) }
    }

    /// Prepares a distance of less than a lane.
    unsafe fn shift(bytes: usize) -> Self::Shift;

    /// The vector that starts `shift` bytes into this one and runs on into `next`.
    unsafe fn funnel(self, next: Self, shift: Self::Shift) -> Self;
}

/// Plain Rust, whose vectors have one lane, has no shuffle that beats moving the elements.
pub(super) const fn can_shuffle(lanes: usize) -> bool {
    lanes > 1
}

/// Interleaves the `WIDTH`-byte elements of all of `vectors`, lane by lane.
///
/// Given as many vectors as a lane has elements, that transposes each square of lanes:
///
/// ```text
/// a0 a1 a2 a3        a0 c0 a1 c1        a0 b0 c0 d0
/// b0 b1 b2 b3   ->   a2 c2 a3 c3   ->   a1 b1 c1 d1
/// c0 c1 c2 c3        b0 d0 b1 d1        a2 b2 c2 d2
/// d0 d1 d2 d3        b2 d2 b3 d3        a3 b3 c3 d3
/// ```
///
/// # Safety
///
/// The processor supports `V`.
#[inline(always)]
pub(super) unsafe fn interleave<V: Vector, const WIDTH: usize, const N: usize>(
    mut vectors: [V; N],
) -> [V; N] {
    for _ in 0..N.ilog2() {
        // SAFETY: the caller's promise.
        vectors = unsafe { zip_halves::<V, WIDTH, N>(vectors) };
    }
    vectors
}

/// One round of [`interleave`]: each vector of the first half with its mate in the second.
///
/// # Safety
///
/// The processor supports `V`.
#[inline(always)]
pub(super) unsafe fn zip_halves<V: Vector, const WIDTH: usize, const N: usize>(
    before: [V; N],
) -> [V; N] {
    let mut vectors = before;
    macro_rules! zip_pair {
        ($($pair:expr),*) => {$({
            // SAFETY: the caller's promise.
            let zipped = unsafe { before[$pair].zip::<WIDTH>(before[$pair + N / 2]) };
            (vectors[2 * $pair], vectors[2 * $pair + 1]) = zipped;
        })*};
    }
    if const { N == 16 && V::LANES == 4 } {
        // The loop over this many wide vectors stays rolled, and takes them through memory.
        zip_pair!(0, 1, 2, 3, 4, 5, 6, 7);
    } else {
        for pair in 0..N / 2 {
            zip_pair!(pair);
        }
    }
    vectors
}

/// Loads one vector from each of `ROWS` rows.
///
/// # Safety
///
/// The processor supports `V`, and those vectors are readable.
#[inline(always)]
pub(super) unsafe fn load_rows<V: Vector, const ROWS: usize>(
    from: *const u8,
    pitch: isize,
) -> [V; ROWS] {
    // SAFETY: the caller provides a vector in each of the rows.
    unsafe {
        let mut vectors = [V::load(from); ROWS];
        for (row, vector) in vectors.iter_mut().enumerate().skip(1) {
            *vector = V::load(from.offset(row as isize * pitch));
        }
        vectors
    }
}

/// The starts of blocks of `block_len` that cover `0..len`, which is no shorter than one. The last
/// overlaps the one before.
#[inline(always)]
pub(super) fn starts(len: usize, block_len: usize) -> impl Iterator<Item = usize> {
    let mut next = 0;
    std::iter::from_fn(move || {
        let start = (next < len).then_some(next.min(len - block_len));
        next += block_len;
        start
    })
}

/// Starts fetching the line that the end of a run cuts through, if it does. Part of a line cannot
/// be streamed, and a store that has to wait for its line holds up all the later ones.
///
/// # Safety
///
/// The processor supports `V`.
#[inline(always)]
pub(super) unsafe fn prefetch_shared_line<V: Vector>(boundary: *const u8) {
    if !boundary.addr().is_multiple_of(LINE_BYTES) {
        // SAFETY: the caller's promise, and any address will do.
        unsafe { V::prefetch_to_write(boundary) };
    }
}

/// The even `bits`-wide fields of a byte.
pub(super) const fn even_fields(bits: i32) -> u8 {
    u8::MAX / ((1 << bits) + 1)
}

/// The indices `bytes..bytes + 16`, as table-lookup instructions take them.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
#[inline(always)]
pub(super) fn ramp(bytes: usize) -> *const u8 {
    static RAMP: [u8; 2 * LANE_BYTES] = {
        let (mut ramp, mut index) = ([0; 2 * LANE_BYTES], 0);
        while index < ramp.len() {
            ramp[index] = index as u8;
            index += 1;
        }
        ramp
    };
    RAMP[bytes % LANE_BYTES..].as_ptr()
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
