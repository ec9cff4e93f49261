//! Planning and running a transpose in place on the CPU.

use std::fmt;
use std::mem::MaybeUninit;

use bytemuck::Pod;

use super::crew::{Address, Crew};
use super::rectangles::Rectangles;
use super::small::Small;
use super::squares;
use crate::cpu::vector::LINE_BYTES;
use crate::cpu::{Level, Options, tuning};
use crate::in_place::{Step, most_scratch_bytes, plan_steps};
use crate::{Error, Layout, buffers, memory};

/// A [`Layout`] whose result is to replace its source, and the way that this processor will run it.
///
/// | Layout | Passes | Scratch |
/// |---|---|---|
/// | Squares, with one pitch for both sides; dense or packed | 1 | None |
/// | Contiguous rectangles | 2 | At most 2% of the array or 16 MiB, whichever is larger |
/// | Permutations of a contiguous array | Up to 2 for each axis after the first | The same |
///
/// Each may be [batched](Layout::batched), with one stride for both sides. Gaps are left as they
/// are. Every error comes before the first byte moves, so after one the array is as it was.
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
    level: Level,
    steps: Vec<(Step, Method, Crew)>,
}

/// How a step is done.
#[derive(Clone, Debug)]
enum Method {
    Squares(Layout),
    Small(Small),
    Rectangles(Rectangles),
}

impl InPlacePlan {
    /// Plans with the default [`Options`].
    ///
    /// # Errors
    ///
    /// [`Error::NotContiguous`] or [`Error::PackedNotSquare`].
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
        let steps = plan_steps(layout, &options.limits)?;
        let bytes = if steps.is_empty() { 0 } else { layout.form().bytes() };
        let (threads, most_bytes) = (options.threads_for(bytes), most_scratch_bytes(bytes));

        // The buffers that threads keep for themselves count towards the bound. They may take half
        // of it, or a quarter beside a rectangle's stages, which may take another.
        let is_rectangle = |step: &Step| matches!(step, Step::Rectangles(..));
        let share_bytes = most_bytes / if steps.iter().any(is_rectangle) { 4 } else { 2 };
        let held_bytes = |step: &Step| match step {
            Step::Rectangles(..) => 0,
            Step::Squares(layout) if layout.form().packing.is_none() => tuning::SQUARE_STAGE_BYTES,
            Step::Squares(_) | Step::Small(_) => tuning::SQUARE_STAGE_BYTES + tuning::KERNEL_BYTES,
        };
        // Each step may get other threads of the pool, though always the caller's too.
        let keeping = steps.iter().map(held_bytes);
        let (own_bytes, other_bytes) = (keeping.clone().max().unwrap_or(0), keeping.sum::<usize>());
        let keepers = threads.min(1 + (share_bytes - own_bytes) / other_bytes.max(1));
        let room_bytes = most_bytes - own_bytes - (keepers - 1) * other_bytes - tuning::PLAN_BYTES;

        let plan = |step: &Step| {
            let (threads, method) = match step {
                Step::Squares(layout) => (keepers, Method::Squares(layout.clone())),
                Step::Small(subarrays) => {
                    (keepers, Method::Small(Small::new(subarrays, keepers, room_bytes)))
                }
                Step::Rectangles(subarrays, matrix) => {
                    let method = Rectangles::new(
                        subarrays,
                        *matrix,
                        &options.limits,
                        threads,
                        [share_bytes, room_bytes],
                    );
                    (method.threads, Method::Rectangles(method))
                }
            };
            (step.clone(), method, Crew { level, options, threads })
        };
        Ok(InPlacePlan {
            layout: layout.clone(),
            level: level.level(),
            steps: steps.iter().map(plan).collect(),
        })
    }

    /// What was planned.
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// The instruction set in use.
    pub fn level(&self) -> Level {
        self.level
    }

    /// The most threads that share the work, the caller's included.
    pub fn threads(&self) -> usize {
        self.steps.iter().map(|(.., crew)| crew.threads).max().unwrap_or(1)
    }

    /// The scratch that a run needs, at any alignment.
    pub fn scratch_bytes(&self) -> usize {
        let aligned = self.steps.iter().map(|(_, method, _)| match method {
            Method::Squares(_) => 0,
            Method::Small(small) => small.scratch_bytes(),
            Method::Rectangles(rectangles) => rectangles.scratch_bytes(),
        });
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
        // SAFETY: the caller's promise, and the scratch is ours.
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
        let (array, scratch) = (Address(data), Address(aligned));
        for (_, method, crew) in &self.steps {
            // SAFETY: the caller's promise, and the scratch is enough for each step.
            unsafe {
                match method {
                    Method::Squares(layout) => squares::transpose(crew, layout.form(), array),
                    Method::Small(small) => small.run(crew, array, scratch),
                    Method::Rectangles(rectangles) => rectangles.run(crew, array, scratch),
                }
            }
        }
        Ok(())
    }
}

impl fmt::Display for InPlacePlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (step, method, _) in &self.steps {
            match method {
                Method::Squares(_) => write!(f, "{step}: mirrored tiles swap; "),
                Method::Small(_) => write!(f, "{step}: through the scratch; "),
                Method::Rectangles(rectangles) => write!(f, "{step}: {}; ", rectangles.sizes),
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
