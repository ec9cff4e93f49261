//! Asking the driver which GPU a foreign pointer or stream belongs to.

use std::ffi::{c_int, c_void};
use std::ptr;

use crate::device::Device;
use crate::driver::{Driver, api};
use crate::error::Error;

/// What the driver knows of an address in device or managed memory.
///
/// The *range* is what was allocated, or only reserved by `cuMemAddressReserve`. The *mapping* is
/// the memory behind the address. Either can end first: small allocations share one mapping, and a
/// reserved range may have many, with holes between them.
#[derive(Default)]
struct Attributes {
    memory_type: u32,
    is_managed: u32,
    ordinal: c_int,
    range_start: u64,
    range_bytes: u64,
    mapping_start: u64,
    mapping_bytes: u64,
}

impl Device {
    /// The GPU whose device or managed memory holds `bytes` from `address`. A kernel that strays
    /// from such memory destroys the whole context, so foreign pointers are worth checking.
    ///
    /// # Errors
    ///
    /// Those of [`Device::open`], [`Error::NotDeviceMemory`] and [`Error::PastAllocation`].
    #[doc(hidden)]
    pub fn holding(address: u64, bytes: usize) -> Result<Device, Error> {
        let (driver, count) = Driver::get()?;
        if count == 0 {
            return Err(Error::NoDevice { ordinal: 0, count });
        }
        let first = Attributes::of(driver, address)?.ok_or(Error::NotDeviceMemory { address })?;
        let device = Device::open(first.ordinal.unsigned_abs() as usize)?;
        // An array may lie across several mappings and ranges, if there is no hole between them.
        let mut room_bytes = first.room_bytes(address, device)?;
        while room_bytes < bytes {
            let next = address + room_bytes as u64;
            let found = Attributes::of(driver, next)?;
            match found.map_or(Ok(0), |found| found.room_bytes(next, device))? {
                0 => return Err(Error::PastAllocation { bytes, room_bytes }),
                more_bytes => room_bytes += more_bytes,
            }
        }
        Ok(device)
    }

    /// The GPU of a stream that is being captured into a graph, or none for any other stream.
    ///
    /// # Errors
    ///
    /// Those of [`Device::open`].
    ///
    /// # Safety
    ///
    /// The stream is null or alive.
    #[doc(hidden)]
    pub unsafe fn capturing(stream: *mut c_void) -> Result<Option<Device>, Error> {
        let (driver, _) = Driver::get()?;
        let (mut status, mut id) = (api::CAPTURE_STATUS_NONE, 0);
        let (mut context, mut ordinal) = (ptr::null_mut(), 0);
        // SAFETY: the stream is null or alive, by this function's contract, and keeps its context
        // alive. The calls write only to these locals, and the context is popped on every path.
        unsafe {
            // A default stream fails where there is no context, and is then not being captured.
            let asked = driver.cuStreamGetCaptureInfo(stream, &mut status, &mut id);
            if asked.is_err() || status == api::CAPTURE_STATUS_NONE {
                return Ok(None);
            }
            driver.cuStreamGetCtx(stream, &mut context)?;
            driver.cuCtxPushCurrent_v2(context)?;
            driver.cuCtxGetDevice(&mut ordinal).and(driver.cuCtxPopCurrent_v2(&mut context))?;
        }
        Device::open(ordinal.unsigned_abs() as usize).map(Some)
    }
}

impl Attributes {
    /// Those of device or managed memory. There are none for the host's, or for a hole.
    fn of(driver: &Driver, address: u64) -> Result<Option<Attributes>, Error> {
        fn at<T>(field: &mut T) -> *mut c_void {
            ptr::from_mut(field).cast()
        }
        let mut found = Attributes::default();
        let asked = [
            (api::POINTER_MEMORY_TYPE, at(&mut found.memory_type)),
            (api::POINTER_IS_MANAGED, at(&mut found.is_managed)),
            (api::POINTER_DEVICE_ORDINAL, at(&mut found.ordinal)),
            (api::POINTER_RANGE_START, at(&mut found.range_start)),
            (api::POINTER_RANGE_SIZE, at(&mut found.range_bytes)),
            (api::POINTER_MAPPING_START, at(&mut found.mapping_start)),
            (api::POINTER_MAPPING_SIZE, at(&mut found.mapping_bytes)),
        ];
        let (mut names, mut values) = (asked.map(|pair| pair.0), asked.map(|pair| pair.1));
        let count = asked.len() as u32;
        // SAFETY: each field is as large as its attribute, and the address is only looked up.
        unsafe {
            driver.cuPointerGetAttributes(count, names.as_mut_ptr(), values.as_mut_ptr(), address)
        }?;
        let on_device = found.memory_type == api::MEMORY_TYPE_DEVICE || found.is_managed != 0;
        Ok(on_device.then_some(found))
    }

    /// How many bytes from `address`, whose attributes these are, are sure to be usable.
    fn room_bytes(&self, address: u64, device: Device) -> Result<usize, Error> {
        let range_end = self.range_start + self.range_bytes;
        let mapping_end = self.mapping_start + self.mapping_bytes;
        let is_one_mapping = self.mapping_start <= self.range_start && range_end <= mapping_end;
        // Where the driver names no mapping, the whole range has memory.
        if is_one_mapping || self.mapping_bytes == 0 {
            return Ok(range_end.saturating_sub(address) as usize);
        }
        // After `cuMemMap`, a GPU still faults on the memory until `cuMemSetAccess` lets it in.
        let (driver, mut access) = (device.enter()?, u32::MAX);
        let value = ptr::from_mut(&mut access).cast();
        // SAFETY: `access` is as large as the attribute, and the address is only looked up.
        let asked =
            unsafe { driver.cuPointerGetAttribute(value, api::POINTER_ACCESS_FLAGS, address) };
        let is_barred = asked.is_ok() && access == 0 && self.is_managed == 0;
        Ok(if is_barred { 0 } else { range_end.min(mapping_end).saturating_sub(address) as usize })
    }
}
