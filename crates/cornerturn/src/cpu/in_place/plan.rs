//! Planning and running a transpose in place on the CPU.

use std::fmt;
use std::mem::MaybeUninit;

use bytemuck::Pod;

use super::address::SharedAddress;
use super::rectangles::Rectangles;
use super::small::SmallSubarrays;
use super::squares::Squares;
use crate::cpu::options::Options;
use crate::cpu::runner::Supported;
use crate::cpu::threads::Team;
use crate::cpu::tuning;
use crate::cpu::vector::LINE_BYTES;
use crate::error::Error;
use crate::in_place::{Limits, Step, most_scratch_bytes, plan_steps};
use crate::layout::Layout;
use crate::level::Level;
use crate::{buffers, memory};

/// A [`Layout`] whose result is to replace its source, and the way that this processor will run it.
///
/// | Layout | Passes | Scratch |
/// |---|---|---|
/// | Squares, with one pitch for both sides; dense or packed | 1 | None |
/// | Contiguous rectangles | 2 | At most 2% of the array or 16 MiB, whichever is larger |
/// | Packed rectangles whose rows have no padding | Up to 3 | The same |
/// | Permutations of a contiguous array | Up to 2 for each axis after the first | The same |
///
/// Each may be [batched](Layout::batched), with one stride for both sides. Gaps are left as they
/// are. Every error comes before the first byte moves, so after one the array is as it was.
///
/// A run gets all its memory and threads before that too. Only the scratch is essential: where
/// threads or their staging buffers cannot be had, it makes do with fewer, more slowly.
///
/// ```
/// use cornerturn::{InPlacePlan, Layout};
///
/// let plan = InPlacePlan::new(&Layout::matrix(2, 3, size_of::<u16>())?)?;
/// let mut scratch = Vec::with_capacity(plan.scratch_bytes());
/// let mut data = [1u16, 2, 3, 4, 5, 6];
/// plan.run_with_scratch(&mut data, scratch.spare_capacity_mut())?;
/// assert_eq!(data, [1, 4, 2, 5, 3, 6]);
/// # Ok::<(), cornerturn::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct InPlacePlan {
    layout: Layout,
    level: Supported,
    steps: Vec<(StepPlan, Step)>,
    /// The size of a staging buffer that serves every step, and how many threads get one.
    staging_bytes: usize,
    staged_threads: usize,
}

/// How a step is done.
#[derive(Clone, Debug)]
enum StepPlan {
    Squares(Squares),
    Small(SmallSubarrays),
    Rectangles(Rectangles),
}

impl StepPlan {
    /// Plans for one thread.
    fn new(level: Supported, step: &Step, limits: &Limits) -> StepPlan {
        match step {
            Step::Squares(layout) => StepPlan::Squares(Squares::new(level, layout.form())),
            Step::Small(subarrays) => StepPlan::Small(SmallSubarrays::new(level, subarrays)),
            Step::Rectangles(subarrays, matrix) => {
                StepPlan::Rectangles(Rectangles::new(subarrays, *matrix, limits))
            }
        }
    }

    fn threads(&self) -> usize {
        match self {
            StepPlan::Squares(squares) => squares.threads,
            StepPlan::Small(small) => small.threads(),
            StepPlan::Rectangles(rectangles) => rectangles.threads(),
        }
    }

    fn scratch_bytes(&self) -> usize {
        match self {
            StepPlan::Squares(_) => 0,
            StepPlan::Small(small) => small.scratch_bytes(),
            StepPlan::Rectangles(rectangles) => rectangles.scratch_bytes(),
        }
    }

    fn staging_bytes(&self) -> usize {
        match self {
            StepPlan::Squares(squares) => squares.staging_bytes(),
            StepPlan::Small(small) => small.staging_bytes(),
            StepPlan::Rectangles(_) => 0,
        }
    }
}

impl InPlacePlan {
    /// Plans with the default [`Options`].
    ///
    /// # Errors
    ///
    /// [`Error::NotContiguous`], which a flip gives too, [`Error::PackedNotSquare`] or
    /// [`Error::ConversionInPlace`].
    pub fn new(layout: &Layout) -> Result<InPlacePlan, Error> {
        Self::with_options(layout, Options::new())
    }

    /// Plans with the given options.
    ///
    /// # Errors
    ///
    /// Those of [`InPlacePlan::new`], and [`Error::UnsupportedLevel`].
    pub fn with_options(layout: &Layout, options: Options) -> Result<InPlacePlan, Error> {
        let level = options.supported_level()?;
        let limits = &options.limits;
        let steps = plan_steps(layout, limits)?;
        let bytes = if steps.is_empty() { 0 } else { layout.form().bytes() };
        let (threads, most_bytes) = (options.threads_for(bytes), most_scratch_bytes(bytes));

        // Staging buffers count towards the bound on memory. They may take half of it, or a quarter
        // if there is a rectangle, whose threads may take another quarter for their scratch.
        let is_rectangle = |step: &Step| matches!(step, Step::Rectangles(..));
        let share_bytes = most_bytes / if steps.iter().any(is_rectangle) { 4 } else { 2 };

        // A step's kernels decide how large those buffers are, and so how many threads there is
        // room for, and how much scratch. So each step is planned for one thread, and then fitted.
        let plan = |step: Step| (StepPlan::new(level, &step, limits), step);
        let mut steps: Vec<_> = steps.into_iter().map(plan).collect();
        let staging_bytes = steps.iter().map(|(plan, _)| plan.staging_bytes()).max().unwrap_or(0);
        let staging_bytes = staging_bytes.next_multiple_of(LINE_BYTES);
        let staged_threads = threads.min(share_bytes / staging_bytes.max(1)).max(1);
        let room_bytes = most_bytes - staged_threads * staging_bytes - tuning::PLAN_BYTES;
        for (plan, _) in &mut steps {
            match plan {
                StepPlan::Squares(squares) => squares.threads = staged_threads,
                StepPlan::Small(small) => small.fit(staged_threads, room_bytes),
                StepPlan::Rectangles(rectangles) => {
                    rectangles.fit(limits, threads, share_bytes, room_bytes);
                }
            }
        }
        Ok(InPlacePlan { layout: layout.clone(), level, steps, staging_bytes, staged_threads })
    }

    /// What was planned.
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// The instruction set in use.
    pub fn level(&self) -> Level {
        self.level.level()
    }

    /// The most threads that share the work, the caller's included.
    pub fn threads(&self) -> usize {
        self.steps.iter().map(|(plan, _)| plan.threads()).max().unwrap_or(1)
    }

    /// The scratch that a run needs, at any alignment.
    pub fn scratch_bytes(&self) -> usize {
        let aligned = self.steps.iter().map(|(plan, _)| plan.scratch_bytes());
        aligned.max().filter(|&bytes| bytes > 0).map_or(0, |bytes| bytes + LINE_BYTES - 1)
    }

    /// Transposes `data`, with scratch that it allocates and frees.
    ///
    /// The slice is taken as bytes, so `T` need not be as wide as the layout's elements, and it may
    /// be longer than the layout needs.
    ///
    /// # Errors
    ///
    /// [`Error::BufferTooShort`] or [`Error::OutOfMemory`].
    pub fn run<T: Pod>(&self, data: &mut [T]) -> Result<(), Error> {
        buffers::check_sizes(&self.layout, size_of_val(data), size_of_val(data))?;
        // SAFETY: the slice spans the layout, and any bytes make a valid `T`.
        unsafe { self.run_allocating(data.as_mut_ptr().cast()) }
    }

    /// Transposes `data` with the caller's scratch, whose contents mean nothing before or after.
    ///
    /// # Errors
    ///
    /// [`Error::BufferTooShort`] or [`Error::ScratchTooSmall`].
    pub fn run_with_scratch<T: Pod>(
        &self,
        data: &mut [T],
        scratch: &mut [MaybeUninit<u8>],
    ) -> Result<(), Error> {
        buffers::check_sizes(&self.layout, size_of_val(data), size_of_val(data))?;
        // SAFETY: the slice spans the layout, and any bytes make a valid `T`.
        unsafe {
            self.run_raw(data.as_mut_ptr().cast(), scratch.as_mut_ptr().cast(), scratch.len())
        }
    }

    /// Transposes with scratch that it allocates and frees.
    ///
    /// # Safety
    ///
    /// `data` is as for [`InPlacePlan::run_raw`].
    pub(crate) unsafe fn run_allocating(&self, data: *mut u8) -> Result<(), Error> {
        let mut scratch = memory::with_capacity::<u8>(self.scratch_bytes())?;
        // SAFETY: `data` is as `run_raw` needs it, and nothing else knows of the new scratch.
        unsafe { self.run_raw(data, scratch.as_mut_ptr(), scratch.capacity()) }
    }

    /// Transposes the array whose lowest address is `data`, at any alignment.
    ///
    /// # Errors
    ///
    /// [`Error::ScratchTooSmall`] or [`Error::ScratchOverlap`].
    ///
    /// # Safety
    ///
    /// The [`Layout::src_bytes`] from `data` lie within one allocation, and its elements are
    /// initialised. They and the `scratch_bytes` from `scratch` are readable and writable, and
    /// nothing else touches them until the call returns.
    pub unsafe fn run_raw(
        &self,
        data: *mut u8,
        scratch: *mut u8,
        scratch_bytes: usize,
    ) -> Result<(), Error> {
        let given = (scratch.addr() as u64, scratch_bytes);
        buffers::check_scratch(&self.layout, data.addr() as u64, given, self.scratch_bytes())?;
        let aligned = scratch.wrapping_add(scratch.addr().wrapping_neg() % LINE_BYTES);
        let (array, scratch) = (SharedAddress(data), SharedAddress(aligned));
        Team::gather(self.threads(), self.staged_threads, self.staging_bytes, |team| {
            for (plan, _) in &self.steps {
                // SAFETY: each step lies within the layout, whose elements nothing else touches.
                // The scratch was just checked to be large enough for every step, and to lie
                // elsewhere.
                unsafe {
                    match plan {
                        StepPlan::Squares(squares) => squares.run(self.level, team, array),
                        StepPlan::Small(small) => small.run(team, array, scratch),
                        StepPlan::Rectangles(large) => large.run(self.level, team, array, scratch),
                    }
                }
            }
        });
        Ok(())
    }
}

impl fmt::Display for InPlacePlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (plan, step) in &self.steps {
            match plan {
                StepPlan::Squares(_) => write!(f, "{step}: mirrored tiles swap; "),
                StepPlan::Small(_) => write!(f, "{step}: through the scratch; "),
                StepPlan::Rectangles(rectangles) => write!(f, "{step}: {}; ", rectangles.sizes()),
            }?;
        }
        let (threads, scratch_bytes) = (self.threads(), self.scratch_bytes());
        let plural = if threads == 1 { "" } else { "s" };
        write!(
            f,
            "in place, {scratch_bytes} bytes of scratch, {}, {threads} thread{plural}",
            self.level()
        )
    }
}
