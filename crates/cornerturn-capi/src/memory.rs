//! Finding the device that a pointer belongs to.

use std::ffi::c_void;
use std::fmt;

use cornerturn_device::{Device, ErrorKind, gpu_capturing, gpu_holding};

use crate::status::{Failure, Result, invalid, require};

/// Where a call was asked to work.
#[derive(Clone, Copy)]
pub(crate) enum Site {
    /// On the CPU, with at most this many threads.
    Host { threads: usize },
    /// On this stream of the GPU that holds the arrays.
    Gpu { stream: *mut c_void },
}

/// An argument as messages name it, with an index if it is an item of a list.
#[derive(Clone, Copy)]
pub(crate) struct Name(&'static str, Option<usize>);

impl From<&'static str> for Name {
    fn from(name: &'static str) -> Name {
        Name(name, None)
    }
}

impl From<(&'static str, usize)> for Name {
    fn from((list, index): (&'static str, usize)) -> Name {
        Name(list, Some(index))
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)?;
        self.1.map_or(Ok(()), |index| write!(f, "[{index}]"))
    }
}

/// An argument that points to an array, once its device is known.
#[derive(Clone, Copy)]
pub(crate) struct Memory {
    name: Name,
    pub(crate) device: Device,
    /// The array's lowest address.
    pub(crate) lowest: u64,
}

impl Memory {
    /// Looks up an array that spans `bytes`, and whose first element is `origin_bytes` into them. A
    /// host call cannot tell a GPU's pointer, and takes any but null.
    ///
    /// # Safety
    ///
    /// The site's stream is null or alive.
    pub(crate) unsafe fn find(
        site: Site,
        name: impl Into<Name>,
        first: *const c_void,
        origin_bytes: usize,
        bytes: usize,
    ) -> Result<Memory> {
        let name = name.into();
        require(name, first, bytes)?;
        let pointer = first.cast::<u8>().wrapping_sub(origin_bytes);
        let lowest = pointer.expose_provenance() as u64;
        let Site::Gpu { stream } = site else {
            return Ok(Memory { name, device: Device::Cpu, lowest });
        };
        let device = match gpu_holding(lowest, bytes) {
            // What a graph allocates is unknown to the driver until the graph runs.
            Err(why) if why.kind() == ErrorKind::UnknownPointer && !is_readable(pointer) => {
                // SAFETY: the stream is null or alive, by this function's contract.
                unsafe { gpu_capturing(stream) }?.ok_or(why)
            }
            found => found,
        };
        Ok(Memory { name, device: device.map_err(|why| Failure::from(why).about(name))?, lowest })
    }

    /// Its address, if it is on the same device as `other`.
    pub(crate) fn beside(&self, other: &Memory) -> Result<u64> {
        match (self.device, other.device) {
            (Device::Cuda(own), Device::Cuda(others)) if own != others => {
                let (name, other) = (self.name, other.name);
                Err(invalid(format!("{name} is on GPU {own}, but {other} is on GPU {others}")))
            }
            _ => Ok(self.lowest),
        }
    }
}

/// An argument that is a list.
///
/// # Safety
///
/// `items` is null, or points to `count` of them, which stay as they are while the result is used.
pub(crate) unsafe fn list<'a, T>(name: &str, items: *const T, count: usize) -> Result<&'a [T]> {
    require(name, items, count)?;
    // SAFETY: it is not null, and so by this function's contract it has `count` items.
    Ok(if count == 0 { &[] } else { unsafe { std::slice::from_raw_parts(items, count) } })
}

/// Whether the host is known to be able to read this byte.
#[cfg(unix)]
fn is_readable(pointer: *const u8) -> bool {
    use std::os::fd::AsRawFd;
    // SAFETY: the system reads the byte, and returns an error where a load would fault.
    std::io::pipe().is_ok_and(|(_reader, writer)| unsafe {
        libc::write(writer.as_raw_fd(), pointer.cast(), 1) == 1
    })
}

#[cfg(not(unix))]
fn is_readable(_pointer: *const u8) -> bool {
    false
}
