//! JAX's transposes, as custom calls that XLA runs on its own buffers and streams.
//!
//! The structures are the leading fields of those in `xla/ffi/api/c_api.h`. Within major version 0
//! they only grow at their ends.

use std::ffi::{CString, c_char, c_int, c_void};
use std::num::NonZeroUsize;
use std::panic::catch_unwind;
use std::ptr::{self, NonNull};

use cornerturn::{BitOrder, Packing};
use cornerturn_device::{Error, gpu_holding};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::array::{Array, PerAxis};
use crate::operation::{Axes, Operation};
use crate::place::Place;

const EXTENSION_METADATA: c_int = 1;
const ERROR_INTERNAL: c_int = 13;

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
        // SAFETY: a function lives for ever.
        unsafe { PyCapsule::new_with_pointer(py, pointer, c"xla._CUSTOM_CALL_TARGET") }
    };
    Ok([capsule(handle::<false>)?, capsule(handle::<true>)?])
}

/// The call's one attribute: the threads, the item's bytes and a packed element's bits, and then
/// its order and the columns, or for 0 bits the axes.
pub(crate) fn encode(
    operation: &Operation,
    item_bytes: usize,
    threads: Option<NonZeroUsize>,
) -> Vec<usize> {
    let mut numbers = vec![threads.map_or(0, NonZeroUsize::get), item_bytes];
    match operation {
        Operation::Permute(axes) => numbers.extend([0].iter().chain(axes.iter())),
        Operation::Packed { cols, packing } => {
            let is_msb = packing.bit_order() == BitOrder::MsbFirst;
            numbers.extend([packing.bits(), is_msb.into(), *cols]);
        }
    }
    numbers
}

fn decode(numbers: &[usize]) -> Result<(Operation, usize, usize), Error> {
    Ok(match *numbers {
        [threads, item_bytes, 0, ref axes @ ..] => {
            (Operation::Permute(Axes::new(axes.into(), axes.len())?), item_bytes, threads)
        }
        [threads, item_bytes, bits, is_msb, cols] => {
            let order = if is_msb == 1 { BitOrder::MsbFirst } else { BitOrder::LsbFirst };
            let packing = Packing::new(bits, order, 8 * item_bytes)?;
            (Operation::Packed { cols, packing }, item_bytes, threads)
        }
        _ => unreachable!("`encode` wrote these"),
    })
}

/// Returns null, or an error of XLA's.
///
/// # Safety
///
/// XLA calls it, to ask for its metadata or to run a call that `_jax.py` made.
unsafe extern "C" fn handle<const ON_GPU: bool>(frame: *const CallFrame) -> *mut c_void {
    // SAFETY: the caller's promise. An extension is read past its kind only if it is that long.
    unsafe {
        let (api, extension) = (&*(*frame).api, (*frame).head.extension);
        if !extension.is_null() && (*extension).kind == EXTENSION_METADATA {
            // Only the oldest fields are used, so any minor version will do.
            let version = Version { head: Head::of::<Version>(), major: 0, ..api.version };
            let metadata = (*extension).metadata;
            ((*metadata).version, (*metadata).traits) = (version, 0);
            return ptr::null_mut();
        }

        let (context, stream) = ((*frame).context, ptr::null_mut());
        let mut asked = StreamArguments { head: Head::of::<StreamArguments>(), context, stream };
        let error = if ON_GPU { (api.get_stream)(&mut asked) } else { ptr::null_mut() };
        if !error.is_null() {
            return error;
        }
        let stream = ON_GPU.then(|| asked.stream.expose_provenance());
        let message = match catch_unwind(|| execute(&*frame, stream)) {
            Ok(Ok(())) => return ptr::null_mut(),
            Ok(Err(error)) => CString::new(format!("cornerturn: {error}")).unwrap_or_default(),
            Err(_) => c"cornerturn has a bug, and panicked".into(),
        };
        let head = Head::of::<ErrorArguments>();
        (api.create_error)(&mut ErrorArguments {
            head,
            message: message.as_ptr(),
            code: ERROR_INTERNAL,
        })
    }
}

/// # Safety
///
/// The frame has one contiguous argument, its result, and the numbers of [`encode`] for them.
unsafe fn execute(frame: &CallFrame, stream: Option<usize>) -> Result<(), Error> {
    // SAFETY: the caller's promise.
    let (src, dst, numbers, shape) = unsafe {
        let (src, numbers) = (&**frame.arguments.buffers, &**frame.attributes.values);
        let shape: PerAxis<usize> = (0..src.rank).map(|axis| *src.shape.add(axis)).collect();
        (
            src,
            &**frame.results.buffers,
            std::slice::from_raw_parts(numbers.data, numbers.len),
            shape,
        )
    };
    let (operation, item_bytes, threads) = decode(numbers)?;
    let addresses = [src, dst].map(|buffer| buffer.data.expose_provenance() as u64);
    let array = Array::contiguous(addresses[0], shape, item_bytes, Place::HOST);
    let layout = operation.layout(&array, None)?;
    let place = match stream {
        Some(stream) if layout.src_bytes() > 0 => {
            Place { device: gpu_holding(array.address, layout.src_bytes())?, stream }
        }
        _ => Place::HOST,
    };
    // SAFETY: XLA keeps both buffers until the call is done, on the stream if there is one.
    unsafe { place.transpose(&layout, addresses, threads) }
}
