//! The values of a scale or an offset, for a conversion on a GPU.

use cornerturn::backend::Values;

use crate::buffer::Buffer;
use crate::device::Device;
use crate::history::Claim;

/// The values of a conversion's scale or offset, as a [`cornerturn::Scaling`] describes them.
///
/// Those in a buffer are read by the kernel, so earlier work on the GPU can make them without a
/// wait, and each launch of a graph sees what they are then.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Factor<'a> {
    /// At most 16 values, which travel with the launch. An absent scale or offset has none.
    Host(&'a [f64]),
    /// Any number of them, on the GPU.
    F32(&'a Buffer<f32>),
    /// The same, with more digits.
    F64(&'a Buffer<f64>),
}

impl<'a> Factor<'a> {
    /// The values, and for those in a buffer its device and the claim to read it.
    pub(crate) fn claim(self) -> (Values<'a>, Option<(Device, Claim<'a>)>) {
        fn of<T: bytemuck::Pod>(buffer: &Buffer<T>) -> (Values<'_>, Option<(Device, Claim<'_>)>) {
            let (address, len, is_f64) =
                (buffer.claimed_address(), buffer.len(), size_of::<T>() == 8);
            (Values::Device { address, len, is_f64 }, Some((buffer.device(), buffer.read())))
        }
        match self {
            Factor::Host(values) => (Values::Host(values), None),
            Factor::F32(buffer) => of(buffer),
            Factor::F64(buffer) => of(buffer),
        }
    }
}
