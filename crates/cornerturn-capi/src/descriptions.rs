//! The structures that describe a transpose, and their layouts.

use std::ffi::c_int;

use cornerturn::backend::{Interleaving, Permutation};
use cornerturn::{BitOrder, Conversion, Error as Invalid, Layout, Packing, Pitches, Side, Strides};

use crate::options::{cornerturn_options, or_no_gaps};
use crate::status::{Result, invalid, require};

/// NumPy's limit. It stops a rank that was never set from being read as a length.
const MOST_RANK: usize = 64;

/// A matrix of elements of any width. A pitch is the distance in bytes from the start of one row to
/// the next, as cudaMallocPitch gives it, or 0 if there are no gaps.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct cornerturn_matrix {
    /// The source's rows, which become the destination's columns.
    pub rows: usize,
    /// The source's columns.
    pub cols: usize,
    /// The width of an element.
    pub element_bytes: usize,
    /// At least `cols * element_bytes`, or 0.
    pub src_pitch_bytes: usize,
    /// At least `rows * element_bytes`, or 0.
    pub dst_pitch_bytes: usize,
}

/// An array and a new order of its axes. Its pointer is to the element with all indices zero.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct cornerturn_array {
    /// The number of axes, and of the numbers in each list below. At most 64.
    pub rank: usize,
    /// The source's sides.
    pub shape: *const usize,
    /// Axis `k` of the destination is axis `axes[k]` of the source. Null reverses them.
    pub axes: *const usize,
    /// The width of an element.
    pub element_bytes: usize,
    /// Any distance between neighbours along each axis of the source. Null is row-major.
    pub src_strides_bytes: *const isize,
    /// The same for the destination's axes, but no two elements may share a byte.
    pub dst_strides_bytes: *const isize,
}

/// The first element is in the highest bits of each word.
pub const CORNERTURN_MSB_FIRST: c_int = 1;
/// The first element is in the lowest bits of each word.
pub const CORNERTURN_LSB_FIRST: c_int = 2;

/// A matrix of elements narrower than a byte, whose rows are padded to whole words. Padding bits
/// are ignored in the source, and are zero in the destination.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct cornerturn_packed {
    /// The source's rows, which become the destination's columns.
    pub rows: usize,
    /// The source's columns, in elements.
    pub cols: usize,
    /// The width of an element: 1, 2 or 4.
    pub bits: usize,
    /// The width of a word: 8, 16, 32 or 64.
    pub word_bits: usize,
    /// `CORNERTURN_MSB_FIRST` or `CORNERTURN_LSB_FIRST`.
    pub bit_order: c_int,
    /// At least a padded row of `cols` elements, or 0 if there are no gaps.
    pub src_pitch_bytes: usize,
    /// At least a padded row of `rows` elements, or 0.
    pub dst_pitch_bytes: usize,
}

pub(crate) trait Description: Sized {
    /// The name of its argument.
    const NAME: &str;

    /// # Safety
    ///
    /// Its own pointers are null or valid.
    unsafe fn layout(&self) -> Result<Layout>;

    /// The layout of a plan.
    ///
    /// # Safety
    ///
    /// Its own pointers, and those of the options, are null or valid.
    unsafe fn layout_with(&self, options: &cornerturn_options) -> Result<Layout>;

    /// Itself, if it is a dense matrix.
    fn matrix(&self) -> Option<cornerturn_matrix> {
        None
    }
}

/// # Safety
///
/// The pointer is null or valid.
pub(crate) unsafe fn read<'a, D: Description>(description: *const D) -> Result<&'a D> {
    // SAFETY: `require` refuses null, and any other pointer is valid by this function's contract.
    require(D::NAME, description, 1).map(|()| unsafe { &*description })
}

/// # Safety
///
/// The pointer, and those in the description, are null or valid.
pub(crate) unsafe fn layout_of(description: *const impl Description) -> Result<Layout> {
    // SAFETY: the description and its pointers are null or valid, by this function's contract.
    unsafe { read(description)?.layout() }
}

/// The library's layouts take it for an empty array, but here it is a field that was left out.
fn require_width(element_bytes: usize) -> Result<()> {
    if element_bytes == 0 {
        return Err(invalid("element_bytes is 0"));
    }
    Ok(())
}

/// The layout of an array whose elements have this width, or are converted.
fn reordered(
    axes: &Permutation<Vec<usize>>,
    shape: &[usize],
    (element_bytes, conversion): (usize, Option<Conversion>),
    strides: Strides,
) -> Result<Layout> {
    Ok(match conversion {
        Some(conversion) => axes.converting(shape, conversion, strides),
        None => axes.layout(shape, element_bytes, strides),
    }?)
}

/// The strides of one side of a matrix, whose pitch must have room for `cols` elements.
fn strides(
    side: Side,
    pitch_bytes: usize,
    cols: usize,
    element_bytes: usize,
) -> Result<[isize; 2]> {
    let row_bytes = cols.saturating_mul(element_bytes);
    if pitch_bytes < row_bytes {
        return Err(Invalid::PitchTooSmall { side, pitch_bytes, row_bytes }.into());
    }
    // One that saturates makes the layout too large, unless it is never stepped by.
    Ok([pitch_bytes, element_bytes].map(|bytes| bytes.try_into().unwrap_or(isize::MAX)))
}

impl cornerturn_matrix {
    /// Its transpose, with the rows of one side allocated separately.
    pub(crate) fn interleaving(&self, listed: Side) -> Result<Interleaving> {
        let Self { rows, cols, element_bytes, .. } = *self;
        let Pitches { src_bytes, dst_bytes } = self.pitches(rows, element_bytes);
        let (sides, pitch_bytes) = match listed {
            Side::Source => ([rows, cols], dst_bytes),
            Side::Destination => ([cols, rows], src_bytes),
        };
        Ok(Interleaving::of_rows(listed, sides, element_bytes, Some(pitch_bytes))?)
    }

    /// For a destination with this many columns, of this width.
    fn pitches(&self, dst_cols: usize, dst_element_bytes: usize) -> Pitches {
        Pitches {
            src_bytes: or_no_gaps(self.src_pitch_bytes, self.cols, self.element_bytes),
            dst_bytes: or_no_gaps(self.dst_pitch_bytes, dst_cols, dst_element_bytes),
        }
    }
}

impl Description for cornerturn_matrix {
    const NAME: &str = "matrix";

    fn matrix(&self) -> Option<cornerturn_matrix> {
        Some(*self)
    }

    unsafe fn layout(&self) -> Result<Layout> {
        let Self { rows, cols, element_bytes, .. } = *self;
        require_width(element_bytes)?;
        Ok(Layout::pitched(rows, cols, element_bytes, self.pitches(rows, element_bytes))?)
    }

    unsafe fn layout_with(&self, options: &cornerturn_options) -> Result<Layout> {
        require_width(self.element_bytes)?;
        let (shape, axes) = ([self.rows, self.cols], options.axes(None, 2)?);
        let [dst_rows, dst_cols] = [0, 1].map(|to| shape[axes[to]]);
        // SAFETY: the conversion is null or valid, by the contract of `layout_with`.
        let conversion = unsafe { options.conversion(self.element_bytes) }?;
        let dst_element_bytes = conversion.map_or(self.element_bytes, |it| it.to.bytes());
        let pitches = self.pitches(dst_cols, dst_element_bytes);
        let src = strides(Side::Source, pitches.src_bytes, self.cols, self.element_bytes)?;
        let dst = strides(Side::Destination, pitches.dst_bytes, dst_cols, dst_element_bytes)?;
        let strides = Strides { src_bytes: Some(&src), dst_bytes: Some(&dst) };
        let matrix = reordered(&axes, &shape, (self.element_bytes, conversion), strides)?;
        // SAFETY: the batch is null or valid, by the contract of `layout_with`.
        unsafe { options.batched(matrix, [self.rows, dst_rows], pitches) }
    }
}

/// An array's shape, its axes if they are given, and its strides.
type Lists<'a> = (&'a [usize], Option<&'a [usize]>, Strides<'a>);

impl cornerturn_array {
    /// # Safety
    ///
    /// `numbers` is null, or points to one for each axis.
    unsafe fn list<T>(&self, numbers: *const T) -> Option<&[T]> {
        // SAFETY: it is not null, and so by this function's contract it has `rank` numbers.
        (!numbers.is_null()).then(|| unsafe { std::slice::from_raw_parts(numbers, self.rank) })
    }

    /// Checks the other fields, and returns the lists.
    ///
    /// # Safety
    ///
    /// Each list is null, or has a number for each axis.
    unsafe fn lists(&self) -> Result<Lists<'_>> {
        require_width(self.element_bytes)?;
        require("shape", self.shape, self.rank)?;
        if self.rank > MOST_RANK {
            let rank = self.rank;
            return Err(invalid(format!("the rank is {rank}, and the limit is {MOST_RANK}")));
        }
        // SAFETY: this function's contract is that of `list`.
        unsafe {
            let [src_bytes, dst_bytes] =
                [self.src_strides_bytes, self.dst_strides_bytes].map(|list| self.list(list));
            let strides = Strides { src_bytes, dst_bytes };
            Ok((self.list(self.shape).unwrap_or_default(), self.list(self.axes), strides))
        }
    }
}

impl Description for cornerturn_array {
    const NAME: &str = "array";

    unsafe fn layout(&self) -> Result<Layout> {
        // SAFETY: each list is null or has `rank` numbers, by the contract of `layout`.
        let (shape, axes, strides) = unsafe { self.lists() }?;
        let reversed: [usize; MOST_RANK] = std::array::from_fn(|at| MOST_RANK - 1 - at);
        let axes = axes.unwrap_or(&reversed[MOST_RANK - self.rank..]);
        Ok(Layout::permuted_strided(shape, axes, self.element_bytes, strides)?)
    }

    unsafe fn layout_with(&self, options: &cornerturn_options) -> Result<Layout> {
        if !options.batch.is_null() {
            return Err(invalid("an array takes no batch; give it another axis"));
        }
        // SAFETY: each list is null or has `rank` numbers, by the contract of `layout_with`.
        let (shape, axes, strides) = unsafe { self.lists() }?;
        // SAFETY: the conversion is null or valid, by the same contract.
        let conversion = unsafe { options.conversion(self.element_bytes) }?;
        reordered(&options.axes(axes, self.rank)?, shape, (self.element_bytes, conversion), strides)
    }
}

impl cornerturn_packed {
    pub(crate) fn packing(&self) -> Result<Packing> {
        let order = match self.bit_order {
            CORNERTURN_MSB_FIRST => BitOrder::MsbFirst,
            CORNERTURN_LSB_FIRST => BitOrder::LsbFirst,
            other => {
                return Err(invalid(format!(
                    "bit_order is {other}; it must be CORNERTURN_MSB_FIRST or CORNERTURN_LSB_FIRST"
                )));
            }
        };
        Ok(Packing::new(self.bits, order, self.word_bits)?)
    }

    fn pitches(&self, packing: Packing) -> Pitches {
        Pitches {
            src_bytes: or_no_gaps(self.src_pitch_bytes, 1, packing.row_bytes(self.cols)),
            dst_bytes: or_no_gaps(self.dst_pitch_bytes, 1, packing.row_bytes(self.rows)),
        }
    }
}

impl Description for cornerturn_packed {
    const NAME: &str = "packed";

    unsafe fn layout(&self) -> Result<Layout> {
        let packing = self.packing()?;
        Ok(Layout::packed_pitched(self.rows, self.cols, packing, self.pitches(packing))?)
    }

    unsafe fn layout_with(&self, options: &cornerturn_options) -> Result<Layout> {
        if options.flips_or_rotates() {
            return Err(invalid("a packed matrix can only be transposed, not flipped or rotated"));
        } else if !options.conversion.is_null() {
            return Err(invalid("a packed matrix cannot be converted"));
        }
        let pitches = self.pitches(self.packing()?);
        // SAFETY: it has no pointers, and the batch is null or valid by the contract.
        unsafe { options.batched(self.layout()?, [self.rows, self.cols], pitches) }
    }
}
