//! Planning and running a transpose on the CPU.

use std::fmt;
use std::mem::MaybeUninit;

use bytemuck::{NoUninit, Pod};

use super::convert::Factor;
use super::kernel::Kernel;
use super::options::Options;
use super::packed::PackedRows;
use super::runner::Supported;
use super::threads::WorkerSet;
use crate::buffers;
use crate::conversion::Scaling;
use crate::error::Error;
use crate::layout::{Layout, value_orders};
use crate::level::Level;

/// A [`Layout`] and the way that this processor will run it.
///
/// A plan can be run any number of times, from any number of threads. Printing it tells which
/// kernel it uses.
///
/// ```
/// use cornerturn::{Layout, Plan};
///
/// let plan = Plan::new(&Layout::matrix(2, 3, size_of::<u16>())?);
/// println!("{plan}");
/// let mut turned = [0u16; 6];
/// for frame in [[1u16, 2, 3, 4, 5, 6], [7, 8, 9, 10, 11, 12]] {
///     plan.run(&frame, &mut turned)?;
///     assert_eq!(turned[1], frame[3]);
/// }
/// # Ok::<(), cornerturn::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Plan {
    layout: Layout,
    kernel: Kernel,
    level: Supported,
    threads: usize,
}

impl Plan {
    /// Plans with the default [`Options`].
    pub fn new(layout: &Layout) -> Plan {
        Self::on(Supported::best(), layout, Options::new())
    }

    /// Plans with the given options.
    ///
    /// # Errors
    ///
    /// [`Error::UnsupportedLevel`].
    pub fn with_options(layout: &Layout, options: Options) -> Result<Plan, Error> {
        Ok(Self::on(options.supported_level()?, layout, options))
    }

    fn on(level: Supported, layout: &Layout, options: Options) -> Plan {
        let form = layout.form();
        let threads = options.threads_for(form.bytes());
        let kernel = Kernel::choose(form, level, &options.thresholds);
        Plan { layout: layout.clone(), kernel, level, threads }
    }

    /// What was planned.
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// The instruction set in use.
    pub fn level(&self) -> Level {
        self.level.level()
    }

    /// The number of threads that share the work, the caller's included.
    pub fn threads(&self) -> usize {
        self.threads
    }

    /// Transposes `src` into `dst`.
    ///
    /// The slices are taken as bytes, so `T` need not be as wide as the layout's elements, and
    /// they may be longer than the layout needs.
    ///
    /// # Errors
    ///
    /// [`Error::BufferTooShort`].
    pub fn run<T: Pod>(&self, src: &[T], dst: &mut [T]) -> Result<(), Error> {
        buffers::check_sizes(&self.layout, size_of_val(src), size_of_val(dst))?;
        // SAFETY: both slices span the layout, and any bytes make a valid `T`.
        unsafe { self.run_raw(src.as_ptr().cast(), dst.as_mut_ptr().cast()) }
    }

    /// Transposes one block of `data` into another, given the index at which each buffer starts.
    ///
    /// ```
    /// use cornerturn::{Layout, Pitches, Plan};
    ///
    /// // The left half of a 2x4 matrix, into its right half.
    /// let layout = Layout::pitched(2, 2, 1, Pitches { src_bytes: 4, dst_bytes: 4 })?;
    /// let mut data = [1u8, 2, 0, 0, 3, 4, 0, 0];
    /// Plan::new(&layout).run_within(&mut data, 0, 2)?;
    /// assert_eq!(data, [1, 2, 1, 3, 3, 4, 2, 4]);
    /// # Ok::<(), cornerturn::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::BufferTooShort`] or [`Error::Overlap`].
    pub fn run_within<T: Pod>(&self, data: &mut [T], src: usize, dst: usize) -> Result<(), Error> {
        let room_bytes = |start: usize| data.get(start..).map_or(0, size_of_val);
        buffers::check_sizes(&self.layout, room_bytes(src), room_bytes(dst))?;
        let first = data.as_mut_ptr();
        // SAFETY: both buffers are within the slice, and any bytes make a valid `T`.
        unsafe { self.run_raw(first.wrapping_add(src).cast(), first.wrapping_add(dst).cast()) }
    }

    /// [`Plan::run`] for a layout that [converts](Layout::converting), with the values of its scale
    /// and offset. The slices are taken as bytes here too, whatever the conversion's types.
    ///
    /// # Errors
    ///
    /// [`Error::BufferTooShort`], [`Error::ScaleCount`] or [`Error::OffsetCount`]. `run` gives the
    /// last two as well, if the conversion needs values.
    pub fn convert<S: NoUninit, D: Pod>(
        &self,
        src: &[S],
        dst: &mut [D],
        scaling: Scaling<'_>,
    ) -> Result<(), Error> {
        buffers::check_sizes(&self.layout, size_of_val(src), size_of_val(dst))?;
        // SAFETY: both slices span the layout, and any bytes make a valid `D`.
        unsafe { self.convert_raw(src.as_ptr().cast(), dst.as_mut_ptr().cast(), scaling) }
    }

    /// Transposes `src` into uninitialised memory, and returns the part of `dst` that is now
    /// initialised: all of a contiguous result, or the first row of one with gaps.
    ///
    /// ```
    /// use std::mem::MaybeUninit;
    /// use cornerturn::{Layout, Plan};
    ///
    /// let mut room = [MaybeUninit::uninit(); 8];
    /// let plan = Plan::new(&Layout::matrix(2, 2, size_of::<i32>())?);
    /// assert_eq!(plan.run_uninit(&[1, 2, 3, 4], &mut room)?, [1, 3, 2, 4]);
    /// # Ok::<(), cornerturn::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::BufferTooShort`].
    pub fn run_uninit<'dst, T: Pod>(
        &self,
        src: &[T],
        dst: &'dst mut [MaybeUninit<T>],
    ) -> Result<&'dst mut [T], Error> {
        buffers::check_sizes(&self.layout, size_of_val(src), size_of_val(dst))?;
        let written = self.layout.form().leading_dst_bytes().checked_div(size_of::<T>());
        // SAFETY: both slices span the layout. The plan writes the leading bytes of `dst` without
        // a gap, and any bytes make a valid `T`.
        unsafe {
            self.run_raw(src.as_ptr().cast(), dst.as_mut_ptr().cast())?;
            Ok(std::slice::from_raw_parts_mut(dst.as_mut_ptr().cast(), written.unwrap_or(0)))
        }
    }

    /// Transposes between buffers given by their lowest addresses, at any alignment.
    ///
    /// The gaps between elements are never written. Those of the source may be uninitialised, or be
    /// written by another thread meanwhile.
    ///
    /// # Errors
    ///
    /// [`Error::Overlap`] if the two share a byte. They may be separate blocks of one matrix.
    ///
    /// # Safety
    ///
    /// The [`Layout::src_bytes`] from `src` and the [`Layout::dst_bytes`] from `dst` each lie
    /// within one allocation. The source's elements are initialised and readable, and the
    /// destination's are writable. Until the call returns, nothing else writes to either, or reads
    /// the destination's.
    pub unsafe fn run_raw(&self, src: *const u8, dst: *mut u8) -> Result<(), Error> {
        // SAFETY: the conditions are the same, and there are no values to overlap anything.
        unsafe { self.convert_raw(src, dst, Scaling::default()) }
    }

    /// [`Plan::run_raw`], with the values of a conversion's scale and offset.
    ///
    /// # Errors
    ///
    /// Those of [`Plan::run_raw`], [`Error::ScaleCount`] and [`Error::OffsetCount`].
    ///
    /// # Safety
    ///
    /// As for [`Plan::run_raw`], and the values are not among the destination's elements.
    pub unsafe fn convert_raw(
        &self,
        src: *const u8,
        dst: *mut u8,
        scaling: Scaling<'_>,
    ) -> Result<(), Error> {
        let orders = value_orders(&self.layout, [scaling.scale.len(), scaling.offset.len()])?;
        buffers::check_disjoint(&self.layout, src.addr() as u64, dst.addr() as u64)?;
        let form = self.layout.form();
        if form.element_bytes == 0 {
            return Ok(());
        }
        let (factors, workers) = (Factor::both(scaling, orders), WorkerSet::Pool(self.threads));
        // SAFETY: the form is not empty, and is the one that the kernel was chosen for. The buffers
        // were just checked not to overlap, and are otherwise as this function's conditions say.
        unsafe { self.kernel.run(self.level, form, src, dst, factors, workers) };
        Ok(())
    }
}

/// Transposes one packed matrix, given the start of each row instead of a pitch.
///
/// # Safety
///
/// The plan's layout is one packed matrix. There is a start for each row of its source and of its
/// destination, those rows are as [`Plan::run_raw`] needs, and no destination row overlaps any row.
pub unsafe fn run_listed(plan: &Plan, src: &[*mut u8], dst: &[*mut u8]) {
    // Only an empty packed layout has a dense kernel.
    if let Kernel::Packed(kernel) = plan.kernel {
        let (rows, workers) = ([src, dst].map(PackedRows::listed), WorkerSet::Pool(plan.threads));
        // SAFETY: there is a readable or writable row for each start, and no two overlap.
        unsafe { kernel.run_all(plan.level, plan.layout.form(), rows, workers) };
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Plan { layout, kernel, level, threads } = self;
        let plural = if *threads == 1 { "" } else { "s" };
        write!(f, "{layout}: ")?;
        kernel.describe(*level, layout.form(), f)?;
        write!(f, ", {}, {threads} thread{plural}", self.level())
    }
}
