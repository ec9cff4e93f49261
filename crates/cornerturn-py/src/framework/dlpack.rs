//! DLPack's table of C functions, which describes an array in a tenth of the time that reading its
//! attributes takes. The structures are those of `dlpack.h`, major version 1.

use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;

use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use super::Object;
use crate::array::Array;
use crate::place::Place;

const DEVICE_CPU: i32 = 1;
const DEVICE_CUDA: i32 = 2;
/// PyTorch reports a view of freed storage at null plus its offset. Real memory is seldom so low.
const LEAST_SURE_ADDRESS: usize = 1 << 40;

#[repr(C)]
struct Tensor {
    data: *mut c_void,
    device_type: i32,
    device_id: i32,
    rank: i32,
    type_code: u8,
    bits: u8,
    lanes: u16,
    shape: *const i64,
    /// In items.
    strides: *const i64,
    offset_bytes: u64,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Exchange {
    major: u32,
    minor: u32,
    unused: [usize; 4],
    describe: Option<unsafe extern "C" fn(*mut c_void, *mut Tensor) -> c_int>,
    current_stream: unsafe extern "C" fn(i32, i32, *mut *mut c_void) -> c_int,
}

impl Exchange {
    /// The table of a class of arrays, if it has one.
    pub(super) fn of(class: &Object) -> Option<Exchange> {
        let capsule =
            class.getattr("__dlpack_c_exchange_api__").ok()?.cast_into::<PyCapsule>().ok()?;
        let table = capsule.pointer_checked(Some(c"dlpack_exchange_api")).ok()?;
        // SAFETY: every version starts with its number, and lives as long as the process.
        unsafe { (table.cast::<u32>().read() == 1).then(|| table.cast().read()) }
    }

    /// Describes an array, unless DLPack has no words for it.
    ///
    /// # Safety
    ///
    /// `x` is of the table's class.
    pub(super) unsafe fn describe(&self, x: &Object) -> Option<Array> {
        // A function that fails has raised, and the adapter has a better message.
        let succeeded =
            |status| (status == 0).then_some(()).ok_or_else(|| PyErr::take(x.py())).ok();
        let (mut tensor, mut stream) = (MaybeUninit::uninit(), std::ptr::null_mut());
        // SAFETY: the caller's promise, and we hold the GIL. The lists are read before Python runs.
        unsafe {
            succeeded(self.describe?(x.as_ptr().cast(), tensor.as_mut_ptr()))?;
            let tensor = tensor.assume_init();
            let place = match tensor.device_type {
                DEVICE_CPU => Place::HOST,
                DEVICE_CUDA => {
                    succeeded((self.current_stream)(DEVICE_CUDA, tensor.device_id, &mut stream))?;
                    Place::gpu(tensor.device_id as usize, stream.expose_provenance())
                }
                _ => return None,
            };
            let (axes, bits) =
                (0..tensor.rank as usize, usize::from(tensor.bits) * usize::from(tensor.lanes));
            if tensor.data.addr() < LEAST_SURE_ADDRESS || tensor.strides.is_null() || bits % 8 != 0
            {
                return None;
            }
            let item_bytes = bits / 8;
            let stride =
                |axis| (*tensor.strides.add(axis) as isize).saturating_mul(item_bytes as isize);
            Some(Array {
                address: tensor.data.expose_provenance() as u64 + tensor.offset_bytes,
                shape: axes.clone().map(|axis| *tensor.shape.add(axis) as usize).collect(),
                strides_bytes: axes.map(stride).collect(),
                item_bytes,
                place,
            })
        }
    }
}
