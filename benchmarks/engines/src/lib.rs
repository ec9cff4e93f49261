//! cornerturn and its Rust peers behind C functions, so that one Python process can time them in
//! turn with NumPy, OpenCV and PyTorch, on the same buffers.

use std::error::Error;
use std::ffi::{CStr, c_char, c_void};
use std::fmt::Display;

use cornerturn::{
    BitOrder, Conversion, InPlacePlan, Layout, Level, NumberType, Options, Packing, Pitches, Plan,
    Scaling, Strides,
};
use cornerturn_cuda::backend::convert_raw;
use cornerturn_cuda::{Device, Stream};
use fast_transpose::{FlipMode, FlopMode};

const MOST_AXES: usize = 12;
const MOST_VALUES: usize = 4;

/// One transpose; `Call` in `engines.py`. In place, it is of `dst`.
///
/// Each function that takes one needs two separate buffers of this size, aligned to the element,
/// and a level and types that are null or C strings. It returns whether it succeeded.
#[derive(Debug)]
#[repr(C)]
pub struct Call {
    src: *const u8,
    dst: *mut u8,
    rows: usize,
    cols: usize,
    element_bytes: usize,
    threads: usize,
    stream: *mut c_void,
    /// 0 for whole bytes. Otherwise `element_bytes` is the width of a word.
    packed_bits: usize,
    msb_first: bool,
    /// Of both sides of a square; 0 if its rows are contiguous.
    pitch_bytes: usize,
    scratch: *mut u8,
    scratch_bytes: usize,
    /// 0 for a plain matrix. Otherwise the array has this many axes, of which `rows` and `cols` are
    /// the last two. A packed one is a batch of matrices.
    rank: usize,
    shape: [usize; MOST_AXES],
    axes: [usize; MOST_AXES],
    src_strides: [isize; MOST_AXES],
    /// The name of the instruction set to force, or null.
    level: *const c_char,
    /// The names of a conversion's types, or null. Its array has a `rank`.
    types: [*const c_char; 2],
    conj: bool,
    /// Negative for none.
    channel_axis: isize,
    /// How many values the scale and the offset have.
    counts: [usize; 2],
    scale: [f64; MOST_VALUES],
    offset: [f64; MOST_VALUES],
}

impl Call {
    fn conversion(&self) -> Option<Conversion> {
        let [from, to] = self.types.map(|name| {
            // SAFETY: only C makes a call, and gives it names that are null or C strings.
            let name = (!name.is_null()).then(|| unsafe { CStr::from_ptr(name) })?;
            NumberType::ALL.iter().find(|number| number.name().as_bytes() == name.to_bytes())
        });
        let mut conversion = Conversion::new(*from?, *to?);
        [conversion.scale, conversion.offset] = self.counts.map(|count| count > 0);
        (conversion.conj, conversion.channel_axis) = (self.conj, self.channel_axis.try_into().ok());
        Some(conversion)
    }

    fn scaling(&self) -> Scaling<'_> {
        Scaling { scale: &self.scale[..self.counts[0]], offset: &self.offset[..self.counts[1]] }
    }

    fn layout(&self) -> Result<Layout, cornerturn::Error> {
        let Call { rows, cols, element_bytes, rank, .. } = *self;
        if self.packed_bits > 0 {
            let order = if self.msb_first { BitOrder::MsbFirst } else { BitOrder::LsbFirst };
            let packing = Packing::new(self.packed_bits, order, 8 * element_bytes)?;
            let one = Layout::packed(rows, cols, packing)?;
            let strides = Pitches { src_bytes: one.src_bytes(), dst_bytes: one.dst_bytes() };
            one.batched(self.shape[..rank.saturating_sub(2)].iter().product(), strides)
        } else if rank > 0 {
            let (shape, axes) = (&self.shape[..rank], &self.axes[..rank]);
            let strides = Strides { src_bytes: Some(&self.src_strides[..rank]), dst_bytes: None };
            match self.conversion() {
                Some(conversion) => Layout::converting(shape, axes, &[], conversion, strides),
                None => Layout::permuted_strided(shape, axes, element_bytes, strides),
            }
        } else if self.pitch_bytes > 0 {
            let pitches = Pitches { src_bytes: self.pitch_bytes, dst_bytes: self.pitch_bytes };
            Layout::pitched(rows, cols, element_bytes, pitches)
        } else {
            Layout::matrix(rows, cols, element_bytes)
        }
    }

    /// # Safety
    ///
    /// `level` is null or a C string.
    unsafe fn options(&self) -> Result<Options, String> {
        let options = Options::new().threads(self.threads);
        if self.level.is_null() {
            return Ok(options);
        }
        // SAFETY: `level` is not null here, so it is a C string.
        let name = unsafe { CStr::from_ptr(self.level) }.to_string_lossy();
        let level = Level::ALL.iter().find(|level| level.name() == name);
        level.map(|&level| options.level(level)).ok_or_else(|| format!("no level is called {name}"))
    }

    /// As much as both buffers hold.
    ///
    /// # Safety
    ///
    /// The buffers are host memory, aligned to `T`, and are not otherwise borrowed.
    unsafe fn slices<'a, T>(&self) -> (&'a [T], &'a mut [T]) {
        let bytes = self.layout().map_or(0, |layout| layout.src_bytes().min(layout.dst_bytes()));
        let len = bytes / size_of::<T>();
        // SAFETY: both buffers hold `len` aligned elements of the host's, which nothing else
        // borrows.
        unsafe {
            let src = std::slice::from_raw_parts(self.src.cast(), len);
            (src, std::slice::from_raw_parts_mut(self.dst.cast(), len))
        }
    }
}

fn succeeded(outcome: Result<(), impl Display>) -> bool {
    outcome.inspect_err(|error| eprintln!("{error}")).is_ok()
}

fn attempt(work: impl FnOnce() -> Result<(), Box<dyn Error>>) -> bool {
    succeeded(work())
}

/// `memcpy`, in one piece for each thread.
///
/// # Safety
///
/// See [`Call`].
#[unsafe(no_mangle)]
pub unsafe extern "C" fn host_copy(call: &Call) -> bool {
    // SAFETY: the call's buffers are separate host memory of its size.
    let (src, dst) = unsafe { call.slices() };
    cornerturn_device::copy_on_threads(src, dst, call.threads);
    true
}

/// cornerturn on the CPU, planning included.
///
/// # Safety
///
/// See [`Call`].
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cornerturn_cpu(call: &Call) -> bool {
    // SAFETY: the call's buffers are separate host memory of its size, and its level a C string.
    attempt(|| unsafe {
        let plan = Plan::with_options(&call.layout()?, call.options()?)?;
        Ok(plan.convert_raw(call.src, call.dst, call.scaling())?)
    })
}

/// cornerturn on GPU 0, planning included.
///
/// # Safety
///
/// See [`Call`]. The buffers and the stream belong to that GPU.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cornerturn_cuda(call: &Call) -> bool {
    succeeded(Device::open(0).and_then(|device| {
        let plan = cornerturn_cuda::Plan::new(device, &call.layout()?)?;
        let (src, dst) = (call.src.addr() as u64, call.dst.addr() as u64);
        // SAFETY: the call's buffers are separate and of its size, and like its stream are GPU 0's.
        unsafe {
            convert_raw(
                &plan,
                &Stream::from_raw(device, call.stream),
                [src, dst],
                call.scaling().into(),
            )
        }
    }))
}

/// cornerturn in place on the CPU, planning included. With no scratch, it sets `scratch_bytes` and
/// allocates its own.
///
/// # Safety
///
/// See [`Call`].
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cornerturn_cpu_in_place(call: &mut Call) -> bool {
    // SAFETY: the call's buffers and scratch are separate host memory of the sizes that it gives,
    // and its level is a C string.
    attempt(|| unsafe {
        let plan = InPlacePlan::with_options(&call.layout()?, call.options()?)?;
        if call.scratch.is_null() {
            call.scratch_bytes = plan.scratch_bytes();
            return Ok(plan.run(call.slices::<u8>().1)?);
        }
        Ok(plan.run_raw(call.dst, call.scratch, call.scratch_bytes)?)
    })
}

/// cornerturn in place on GPU 0, planning included. With no scratch, it only sets `scratch_bytes`.
///
/// # Safety
///
/// As for [`cornerturn_cuda()`].
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cornerturn_cuda_in_place(call: &mut Call) -> bool {
    succeeded(Device::open(0).and_then(|device| {
        let plan = cornerturn_cuda::InPlacePlan::new(device, &call.layout()?)?;
        if call.scratch.is_null() {
            call.scratch_bytes = plan.scratch_bytes();
            return Ok(());
        }
        let (data, scratch) = (call.dst.addr() as u64, call.scratch.addr() as u64);
        // SAFETY: the call's data and scratch are separate and of the sizes that it gives, and like
        // its stream are GPU 0's.
        unsafe {
            plan.run_raw(&Stream::from_raw(device, call.stream), data, scratch, call.scratch_bytes)
        }
    }))
}

/// The `transpose` crate in place, for four-byte elements.
///
/// # Safety
///
/// See [`Call`].
#[unsafe(no_mangle)]
pub unsafe extern "C" fn transpose_crate_in_place(call: &Call) -> bool {
    // SAFETY: the call's buffers are separate host memory, of its size and aligned to its element.
    let (_, data) = unsafe { call.slices::<u32>() };
    let fits = call.element_bytes == size_of::<u32>();
    if fits {
        transpose::transpose_inplace(
            data,
            &mut vec![0; call.rows.max(call.cols)],
            call.cols,
            call.rows,
        );
    }
    fits
}

/// The `transpose` crate.
///
/// # Safety
///
/// See [`Call`].
#[unsafe(no_mangle)]
pub unsafe extern "C" fn transpose_crate(call: &Call) -> bool {
    fn run<T: Copy>(call: &Call, (src, dst): (&[T], &mut [T])) -> bool {
        transpose::transpose(src, dst, call.cols, call.rows);
        true
    }
    // SAFETY: the call's buffers are separate host memory, of its size and aligned to its element.
    unsafe {
        match call.element_bytes {
            1 => run::<u8>(call, call.slices()),
            3 => run::<[u8; 3]>(call, call.slices()),
            4 => run::<u32>(call, call.slices()),
            8 => run::<u64>(call, call.slices()),
            _ => false,
        }
    }
}

/// The `fast_transpose` crate, which takes eight bytes as a pair of floats.
///
/// # Safety
///
/// See [`Call`].
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fast_transpose_crate(call: &Call) -> bool {
    macro_rules! run {
        ($function:ident, $channels:literal) => {{
            // SAFETY: the call's buffers are separate host memory, of its size and aligned to its
            // element.
            let (src, dst) = unsafe { call.slices() };
            let (width, height) = (call.cols, call.rows);
            // This pair of modes is its plain transpose.
            let (flip, flop) = (FlipMode::NoFlip, FlopMode::Flop);
            let (src_pitch, dst_pitch) = (width * $channels, height * $channels);
            succeeded(fast_transpose::$function(
                src, src_pitch, dst, dst_pitch, width, height, flip, flop,
            ))
        }};
    }
    match call.element_bytes {
        1 => run!(transpose_plane, 1),
        3 => run!(transpose_rgb, 3),
        4 => run!(transpose_plane_f32, 1),
        8 => run!(transpose_plane_f32_with_alpha, 2),
        _ => false,
    }
}
