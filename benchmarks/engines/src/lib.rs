//! cornerturn and its Rust peers behind C functions, so that one Python process can time them in
//! turn with NumPy, OpenCV and PyTorch, on the same buffers.

use std::ffi::c_void;
use std::fmt::Display;

use cornerturn::{BitOrder, Layout, Options, Packing, Plan};
use cornerturn_cuda::{Device, Stream};
use fast_transpose::{FlipMode, FlopMode};

/// One contiguous transpose; `Call` in `engines.py`.
///
/// Each function that takes one needs two separate buffers of this size, aligned to the element,
/// and returns whether it succeeded.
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
}

impl Call {
    fn layout(&self) -> Result<Layout, cornerturn::Error> {
        if self.packed_bits == 0 {
            return Layout::matrix(self.rows, self.cols, self.element_bytes);
        }
        let order = if self.msb_first { BitOrder::MsbFirst } else { BitOrder::LsbFirst };
        Layout::packed(
            self.rows,
            self.cols,
            Packing::new(self.packed_bits, order, 8 * self.element_bytes)?,
        )
    }

    /// As much as both buffers hold.
    ///
    /// # Safety
    ///
    /// The buffers are host memory, aligned to `T`, and are not otherwise borrowed.
    unsafe fn slices<'a, T>(&self) -> (&'a [T], &'a mut [T]) {
        let bytes = self.layout().map_or(0, |layout| layout.src_bytes().min(layout.dst_bytes()));
        let len = bytes / size_of::<T>();
        // SAFETY: the caller's promise.
        unsafe {
            let src = std::slice::from_raw_parts(self.src.cast(), len);
            (src, std::slice::from_raw_parts_mut(self.dst.cast(), len))
        }
    }
}

fn succeeded(outcome: Result<(), impl Display>) -> bool {
    outcome.inspect_err(|error| eprintln!("{error}")).is_ok()
}

/// `memcpy`, in one piece for each thread.
///
/// # Safety
///
/// See [`Call`].
#[unsafe(no_mangle)]
pub unsafe extern "C" fn host_copy(call: &Call) -> bool {
    // SAFETY: the caller's promise.
    let (src, dst) = unsafe { call.slices() };
    cornerturn::conformance::copy_on_threads(src, dst, call.threads);
    true
}

/// cornerturn on the CPU, planning included.
///
/// # Safety
///
/// See [`Call`].
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cornerturn_cpu(call: &Call) -> bool {
    let options = Options::new().threads(call.threads);
    let plan = call.layout().and_then(|layout| Plan::with_options(&layout, options));
    // SAFETY: the caller's promise.
    succeeded(plan.and_then(|plan| unsafe { plan.run_raw(call.src, call.dst) }))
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
        // SAFETY: the caller's promise.
        unsafe { plan.run_raw(&Stream::from_raw(device, call.stream), src, dst) }
    }))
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
    // SAFETY: the caller's promise.
    unsafe {
        match call.element_bytes {
            1 => run::<u8>(call, call.slices()),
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
            // SAFETY: the caller's promise.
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
        4 => run!(transpose_plane_f32, 1),
        8 => run!(transpose_plane_f32_with_alpha, 2),
        _ => false,
    }
}
