//! Large buffers of bytes.

use std::ops::DerefMut;

use memmap2::MmapMut;

/// From this size on, a buffer is mapped from the system. The allocator would keep freed ones for
/// later, and over a file of many arrays those would add up beyond the budget.
const MAPPED_BYTES: usize = 2 << 20;

pub(crate) type Buffer = Box<dyn DerefMut<Target = [u8]> + Send + Sync>;

/// `len` zeros, which take no memory until they are used, and huge pages where the system allows.
pub(crate) fn allocate(len: usize) -> Result<Buffer, cornerturn::Error> {
    if len < MAPPED_BYTES {
        return Ok(Box::new(vec![0; len]));
    }
    let map = MmapMut::map_anon(len).map_err(|_| cornerturn::Error::OutOfMemory { bytes: len })?;
    #[cfg(target_os = "linux")]
    let _ = map.advise(memmap2::Advice::HugePage);
    Ok(Box::new(map))
}

/// A vector of `len` zeros, on huge pages where the system allows.
pub(crate) fn zeroed(len: usize) -> Result<Vec<u8>, cornerturn::Error> {
    let mut bytes = cornerturn::backend::with_capacity(len)?;
    bytes.resize(len, 0);
    Ok(bytes)
}
