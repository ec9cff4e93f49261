//! A GPU: its properties, its primary context, and the kernels loaded into it.

mod pointer;
mod recent;

use std::collections::HashMap;
use std::ffi::{CStr, CString};
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;
use std::ops::Deref;
use std::sync::{Arc, Mutex, PoisonError};
use std::{fmt, ptr};

use crate::Error;
use crate::catalog::{Module, OLDEST_MAJOR};
use crate::driver::{self, Driver, Handle};
use crate::launch::{Hardware, Operation};
pub(crate) use recent::Key;
use recent::Recent;

/// An NVIDIA GPU.
///
/// cornerturn works in the GPU's primary context, which the CUDA runtime and the frameworks built
/// on it also use, and leaves each thread's current context as it found it. An opened device stays
/// open until the process ends, so do not reset it (`cudaDeviceReset`) in between.
#[derive(Clone, Copy)]
pub struct Device(&'static State);

struct State {
    driver: &'static Driver,
    ordinal: usize,
    name: String,
    memory_bytes: usize,
    hardware: Hardware,
    context: Handle,
    functions: Mutex<HashMap<Module, Handle>>,
    recent: Recent,
}

// SAFETY: the driver's handles may be used from any thread.
unsafe impl Sync for State {}

/// The driver, with a device's context current on this thread. Dropping it restores the one before.
pub(crate) struct Current(&'static Driver, PhantomData<*const ()>);

impl Current {
    /// # Safety
    ///
    /// The context outlives the result.
    unsafe fn push(driver: &'static Driver, context: Handle) -> Result<Current, Error> {
        // SAFETY: the caller's promise.
        unsafe { driver.cuCtxPushCurrent_v2(context) }.map(|()| Current(driver, PhantomData))
    }
}

impl Deref for Current {
    type Target = Driver;

    fn deref(&self) -> &Driver {
        self.0
    }
}

impl Drop for Current {
    fn drop(&mut self) {
        // SAFETY: this pops the context that `push` pushed. It can fail only while the
        // driver shuts down, when there is nothing left to restore.
        _ = unsafe { self.cuCtxPopCurrent_v2(&mut ptr::null_mut()) };
    }
}

impl Device {
    /// The number of GPUs that the driver sees.
    ///
    /// # Errors
    ///
    /// [`Error::NoDriver`], [`Error::OldDriver`] or [`Error::Driver`].
    pub fn count() -> Result<usize, Error> {
        Ok(Driver::get()?.1)
    }

    /// Opens a GPU by its number, from 0. Only the first call for each takes any time.
    ///
    /// # Errors
    ///
    /// Those of [`Device::count`], [`Error::NoDevice`] and [`Error::OldDevice`].
    pub fn open(ordinal: usize) -> Result<Device, Error> {
        static OPENED: Mutex<Vec<Device>> = Mutex::new(Vec::new());
        let (driver, count) = Driver::get()?;
        if ordinal >= count {
            return Err(Error::NoDevice { ordinal, count });
        }
        let mut opened = OPENED.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(&device) = opened.iter().find(|device| device.ordinal() == ordinal) {
            return Ok(device);
        }
        let device = Device(Box::leak(Box::new(State::open(driver, ordinal)?)));
        opened.push(device);
        Ok(device)
    }

    /// Its number.
    pub fn ordinal(self) -> usize {
        self.0.ordinal
    }

    /// Its product name.
    pub fn name(self) -> &'static str {
        &self.0.name
    }

    /// Its compute capability: `(9, 0)` for an H100.
    pub fn compute_capability(self) -> (u32, u32) {
        self.0.hardware.compute_capability
    }

    /// The size of its memory.
    pub fn memory_bytes(self) -> usize {
        self.0.memory_bytes
    }

    /// How much of its memory is free now.
    ///
    /// # Errors
    ///
    /// [`Error::Driver`].
    pub fn free_memory_bytes(self) -> Result<usize, Error> {
        let driver = self.enter()?;
        let (mut free, mut total) = (0, 0);
        // SAFETY: the call writes only to these locals.
        unsafe { driver.cuMemGetInfo_v2(&mut free, &mut total) }?;
        Ok(free)
    }

    pub(crate) fn hardware(self) -> &'static Hardware {
        &self.0.hardware
    }

    pub(crate) fn enter(self) -> Result<Current, Error> {
        // SAFETY: the context was retained and is never released.
        unsafe { Current::push(self.0.driver, self.0.context) }
    }

    /// Checks that `other` is this device.
    pub(crate) fn require(self, other: Device) -> Result<(), Error> {
        if self != other {
            return Err(Error::WrongDevice { expected: self.ordinal(), actual: other.ordinal() });
        }
        Ok(())
    }

    /// The operations for `key`, from `plan` unless they are recent. Their kernels are loaded, so
    /// that queueing them need not.
    pub(crate) fn prepare(
        self,
        key: Key,
        plan: impl FnOnce(&Hardware) -> Result<Vec<Operation>, Error>,
    ) -> Result<Arc<[Operation]>, Error> {
        self.0.recent.get_or_plan(key, || {
            let operations = plan(&self.0.hardware)?;
            for module in operations.iter().filter_map(Operation::module) {
                self.function(module, &self.enter()?)?;
            }
            Ok(operations)
        })
    }

    /// The kernel of a module, which the driver compiles on first use.
    pub(crate) fn function(self, module: Module, driver: &Current) -> Result<Handle, Error> {
        let mut functions = self.0.functions.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(&function) = functions.get(&module) {
            return Ok(function);
        }
        let terminated = |text: &str| CString::new(text).expect("PTX and its names hold no NUL");
        let (ptx, name) = (terminated(&module.ptx()), terminated(&module.kernel.to_string()));
        let (mut loaded, mut function) = (ptr::null_mut(), ptr::null_mut());
        // SAFETY: both strings are terminated, and the module is never unloaded.
        unsafe {
            driver.cuModuleLoadData(&mut loaded, ptx.as_ptr().cast())?;
            driver.cuModuleGetFunction(&mut function, loaded, name.as_ptr())?;
        }
        functions.insert(module, function);
        Ok(function)
    }
}

impl State {
    fn open(driver: &'static Driver, ordinal: usize) -> Result<State, Error> {
        let (mut handle, mut memory_bytes, mut name) = (0, 0, [0u8; 256]);
        // SAFETY: the driver has started, and writes only to these locals, within the given size.
        unsafe {
            driver.cuDeviceGet(&mut handle, ordinal as i32)?;
            driver.cuDeviceGetName(name.as_mut_ptr().cast(), name.len() as i32, handle)?;
            driver.cuDeviceTotalMem_v2(&mut memory_bytes, handle)?;
        }
        let name = CStr::from_bytes_until_nul(&name).unwrap_or(c"a GPU").to_string_lossy().into();
        let attribute = |which| {
            let mut value = 0;
            // SAFETY: as above.
            unsafe { driver.cuDeviceGetAttribute(&mut value, which, handle) }?;
            Ok::<u32, Error>(value.unsigned_abs())
        };
        let major = attribute(driver::ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
        let minor = attribute(driver::ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
        if major < OLDEST_MAJOR {
            return Err(Error::OldDevice { name, major, minor });
        }
        let l2_bytes = attribute(driver::ATTRIBUTE_L2_CACHE_SIZE)? as usize;
        let hardware = Hardware { compute_capability: (major, minor), l2_bytes };

        let mut context = ptr::null_mut();
        // SAFETY: as above.
        unsafe { driver.cuDevicePrimaryCtxRetain(&mut context, handle) }?;
        Ok(State {
            driver,
            ordinal,
            name,
            memory_bytes,
            hardware,
            context,
            functions: Mutex::default(),
            recent: Recent::default(),
        })
    }
}

impl PartialEq for Device {
    fn eq(&self, other: &Device) -> bool {
        self.ordinal() == other.ordinal()
    }
}

impl Eq for Device {}

impl Hash for Device {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.ordinal().hash(state);
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Device").field(&self.ordinal()).field(&self.name()).finish()
    }
}
