//! JAX's transposes, as custom calls that XLA runs on its own buffers and streams.
//!
//! The structures are the leading fields of those in `xla/ffi/api/c_api.h`. Within major version 0
//! they only grow at their ends.

use std::ffi::{CString, c_char, c_int, c_void};
use std::num::NonZeroUsize;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::{self, NonNull};

use cornerturn::backend::Values;
use cornerturn::{BitOrder, Conversion, NumberType, Packing};
use cornerturn_device::{Error, gpu_holding};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::array::{Array, PerAxis};
use crate::operation::{Axes, Operation};
use crate::place::Place;

const EXTENSION_METADATA: c_int = 1;
/// The types of operand that hold `f32`s: those and complex64. Any other holds `f64`s.
const SINGLE_PRECISION: [c_int; 2] = [11, 15];
const ERROR_INTERNAL: c_int = 13;
/// Up to JAX 0.8.0, XLA asks for metadata with a null `api`. All of those have this minor version.
const MINOR_WITHOUT_API: c_int = 1;

/// What most of XLA's structures start with.
#[repr(C)]
struct Head {
    struct_bytes: usize,
    extension: *mut Extension,
}

#[repr(C)]
struct Extension {
    struct_bytes: usize,
    kind: c_int,
    next: *mut Extension,
    /// Only in an extension of that kind.
    metadata: *mut Metadata,
}

#[repr(C)]
struct Metadata {
    struct_bytes: usize,
    version: Version,
    traits: u32,
}

#[repr(C)]
struct Version {
    head: Head,
    major: c_int,
    minor: c_int,
}

#[repr(C)]
struct Api {
    head: Head,
    version: Version,
    internal: *const c_void,
    create_error: unsafe extern "C" fn(*mut ErrorArguments) -> *mut c_void,
    unused: [*const c_void; 3],
    get_stream: unsafe extern "C" fn(*mut StreamArguments) -> *mut c_void,
}

#[repr(C)]
struct ErrorArguments {
    head: Head,
    message: *const c_char,
    code: c_int,
}

#[repr(C)]
struct StreamArguments {
    head: Head,
    context: *mut c_void,
    stream: *mut c_void,
}

#[repr(C)]
struct CallFrame {
    head: Head,
    api: *const Api,
    context: *mut c_void,
    stage: c_int,
    arguments: Buffers,
    results: Buffers,
    attributes: Attributes,
}

#[repr(C)]
struct Buffers {
    head: Head,
    count: i64,
    kinds: *const c_int,
    buffers: *const *const Buffer,
}

#[repr(C)]
struct Buffer {
    head: Head,
    dtype: c_int,
    data: *mut c_void,
    rank: usize,
    shape: *const usize,
}

#[repr(C)]
struct Attributes {
    head: Head,
    count: i64,
    kinds: *const c_int,
    names: *const *const c_void,
    values: *const *const Numbers,
}

#[repr(C)]
struct Numbers {
    dtype: c_int,
    len: usize,
    data: *const usize,
}

impl Head {
    fn of<T>() -> Head {
        Head { struct_bytes: size_of::<T>(), extension: ptr::null_mut() }
    }
}

/// The handlers for the platforms "cpu" and "CUDA", as `jax.ffi.register_ffi_target` takes them.
#[pyfunction]
pub(crate) fn xla_handlers(py: Python) -> PyResult<[Bound<PyCapsule>; 2]> {
    let capsule = |handler: unsafe extern "C" fn(*const CallFrame) -> *mut c_void| {
        let pointer = NonNull::new(handler as *mut c_void).expect("a function has an address");
        // SAFETY: the capsule points to a function, which lives as long as the process.
        unsafe { PyCapsule::new_with_pointer(py, pointer, c"xla._CUSTOM_CALL_TARGET") }
    };
    Ok([capsule(handle::<false>)?, capsule(handle::<true>)?])
}

/// The first number that describes a conversion. It is no number of bits in a packed element.
const CONVERTING: usize = 8;

/// The call's one attribute: `[threads, item_bytes, 0, rank, axes..., flip...]` for a permutation,
/// and `[threads, item_bytes, bits, is_msb, cols]` for packed matrices. A conversion has
/// `CONVERTING, from, to, conj, scale, offset, 1 + channel_axis` in place of a permutation's 0.
pub(crate) fn encode(
    operation: &Operation,
    item_bytes: usize,
    threads: Option<NonZeroUsize>,
) -> Vec<usize> {
    let mut numbers = vec![threads.map_or(0, NonZeroUsize::get), item_bytes];
    match operation {
        Operation::Permute(axes) => {
            numbers.extend([&[0, axes.len()], &axes[..], axes.flip()].concat())
        }
        Operation::Convert(axes, conversion) => {
            let index = |number| NumberType::ALL.iter().take_while(|&&one| one != number).count();
            numbers.extend([CONVERTING, index(conversion.from), index(conversion.to)]);
            numbers.extend([conversion.conj, conversion.scale, conversion.offset].map(usize::from));
            numbers.extend([conversion.channel_axis.map_or(0, |axis| 1 + axis), axes.len()]);
            numbers.extend([&axes[..], axes.flip()].concat());
        }
        Operation::Packed { cols, packing } => {
            let is_msb = packing.bit_order() == BitOrder::MsbFirst;
            numbers.extend([packing.bits(), is_msb.into(), *cols]);
        }
    }
    numbers
}

/// Returns the operation, the item's bytes and the threads.
fn decode(numbers: &[usize]) -> Result<(Operation, usize, usize), Error> {
    let axes = |rank, lists: &[usize]| {
        let (axes, flip) = lists.split_at(rank);
        Axes::new(axes.into(), rank)?.with_flip(flip.into())
    };
    Ok(match *numbers {
        [threads, item_bytes, 0, rank, ref lists @ ..] => {
            (Operation::Permute(axes(rank, lists)?), item_bytes, threads)
        }
        [
            threads,
            item_bytes,
            CONVERTING,
            from,
            to,
            conj,
            scale,
            offset,
            axis,
            rank,
            ref lists @ ..,
        ] => {
            let mut kind = Conversion::new(NumberType::ALL[from], NumberType::ALL[to]);
            [kind.conj, kind.scale, kind.offset] = [conj, scale, offset].map(|flag| flag == 1);
            kind.channel_axis = axis.checked_sub(1);
            (Operation::Convert(axes(rank, lists)?, kind), item_bytes, threads)
        }
        [threads, item_bytes, bits, is_msb, cols] => {
            let order = if is_msb == 1 { BitOrder::MsbFirst } else { BitOrder::LsbFirst };
            let packing = Packing::new(bits, order, 8 * item_bytes)?;
            (Operation::Packed { cols, packing }, item_bytes, threads)
        }
        _ => unreachable!("`encode` wrote these"),
    })
}

/// The values in an operand of `_jax.py`, which has one axis. Where JAX has no 64-bit types, `f64`s
/// come as pairs of `u32`s.
///
/// # Safety
///
/// The buffer is valid, and has an axis.
unsafe fn values_in(buffer: &Buffer) -> Values<'static> {
    const U32: c_int = 8;
    const COMPLEX: [c_int; 2] = [15, 18];
    // SAFETY: the shape has a side, by this function's contract.
    let items = unsafe { *buffer.shape };
    let len = match buffer.dtype {
        U32 => items / 2,
        dtype if COMPLEX.contains(&dtype) => 2 * items,
        _ => items,
    };
    let is_f64 = !SINGLE_PRECISION.contains(&buffer.dtype);
    Values::Device { address: buffer.data.expose_provenance() as u64, len, is_f64 }
}

/// Returns null, or an error of XLA's.
///
/// # Safety
///
/// XLA calls it with a valid frame, to ask for its metadata or to run a call that `_jax.py` made.
unsafe extern "C" fn handle<const ON_GPU: bool>(frame: *const CallFrame) -> *mut c_void {
    // SAFETY: the frame is valid. An extension is read past its kind only if it is for metadata.
    unsafe {
        let (api, extension) = ((*frame).api.as_ref(), (*frame).head.extension);
        if !extension.is_null() && (*extension).kind == EXTENSION_METADATA {
            // Only the oldest fields are used, so we claim whichever minor version XLA has.
            let minor = api.map_or(MINOR_WITHOUT_API, |api| api.version.minor);
            let metadata = (*extension).metadata;
            (*metadata).version = Version { head: Head::of::<Version>(), major: 0, minor };
            (*metadata).traits = 0;
            return ptr::null_mut();
        }
    }

    // SAFETY: a call that is to run has the table of functions. `_jax.py` gave it the array and then
    // any scale and offset, one result, and one attribute, which is an array of 64-bit integers.
    let (api, context, addresses, shape, numbers, mut factors) = unsafe {
        let frame = &*frame;
        let [src, dst] = [&frame.arguments, &frame.results].map(|list| &**list.buffers);
        let numbers = &**frame.attributes.values;
        (
            &*frame.api,
            frame.context,
            [src, dst].map(|buffer| buffer.data.expose_provenance() as u64),
            (0..src.rank).map(|axis| *src.shape.add(axis)).collect::<PerAxis<usize>>(),
            std::slice::from_raw_parts(numbers.data, numbers.len),
            (1..frame.arguments.count as usize)
                .map(|at| values_in(&**frame.arguments.buffers.add(at))),
        )
    };

    let head = Head::of::<StreamArguments>();
    let mut asked = StreamArguments { head, context, stream: ptr::null_mut() };
    if ON_GPU {
        // SAFETY: the arguments have their size and this call's context.
        let error = unsafe { (api.get_stream)(&mut asked) };
        if !error.is_null() {
            return error;
        }
    }
    let stream = asked.stream.expose_provenance();

    let execute = || {
        let (operation, item_bytes, threads) = decode(numbers)?;
        let src = Array::contiguous(addresses[0], shape, item_bytes, Place::HOST);
        let layout = operation.layout(&src, None)?;
        let values = match operation {
            Operation::Convert(_, Conversion { scale, offset, .. }) => {
                Some([scale, offset].map(|is_given| {
                    is_given.then(|| factors.next()).flatten().unwrap_or(Values::NONE)
                }))
            }
            _ => None,
        };
        // An empty buffer has no address that could name its GPU, and nothing to move.
        let place = if ON_GPU && layout.src_bytes() > 0 {
            Place { device: gpu_holding(src.address, layout.src_bytes())?, stream }
        } else {
            Place::HOST
        };
        // SAFETY: both buffers are contiguous, and `Call::write` made the result's shape and the
        // numbers from one operation. XLA keeps them until the call, or its stream's work, is done.
        unsafe { place.transpose(&layout, addresses, values, threads) }
    };
    let message = match catch_unwind(AssertUnwindSafe(execute)) {
        Ok(Ok(())) => return ptr::null_mut(),
        Ok(Err(error)) => CString::new(format!("cornerturn: {error}")).unwrap_or_default(),
        Err(_) => c"cornerturn has a bug, and panicked".into(),
    };
    let head = Head::of::<ErrorArguments>();
    let mut arguments = ErrorArguments { head, message: message.as_ptr(), code: ERROR_INTERNAL };
    // SAFETY: the arguments have their size, and XLA copies the message before it returns.
    unsafe { (api.create_error)(&mut arguments) }
}
