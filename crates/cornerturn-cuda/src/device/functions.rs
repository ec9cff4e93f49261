//! The kernels that have been loaded into a context.

use std::collections::HashMap;
use std::ffi::CString;
use std::ptr;
use std::sync::{Mutex, PoisonError};

use crate::driver::{Current, Handle};
use crate::error::Error;
use crate::hardware::Hardware;
use crate::module::Module;

#[derive(Default)]
pub(super) struct Functions {
    loaded: Mutex<HashMap<Module, Handle>>,
    /// Held while a module loads, so that none is loaded twice. Loading can take long and can wait
    /// for the GPU, so it must not hold the other lock, which every launch takes.
    loading: Mutex<()>,
}

// SAFETY: the driver lets any thread launch a function, and the map of them is behind a lock.
unsafe impl Sync for Functions {}

impl Functions {
    /// The kernel of a module, which the driver compiles on first use.
    pub(super) fn get_or_load(
        &self,
        module: Module,
        hardware: &Hardware,
        driver: &Current,
    ) -> Result<Handle, Error> {
        let loaded = || self.loaded.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(&function) = loaded().get(&module) {
            return Ok(function);
        }
        let _loading = self.loading.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(&function) = loaded().get(&module) {
            return Ok(function);
        }
        let terminated = |text: &str| CString::new(text).expect("PTX and its names hold no NUL");
        let (ptx, name) =
            (terminated(&module.ptx(hardware)), terminated(&module.kernel.to_string()));
        let (mut image, mut function) = (ptr::null_mut(), ptr::null_mut());
        // SAFETY: both strings end in NUL, and the calls write only to locals. The module is never
        // unloaded, so the function stays valid.
        unsafe {
            driver.cuModuleLoadData(&mut image, ptx.as_ptr().cast())?;
            driver.cuModuleGetFunction(&mut function, image, name.as_ptr())?;
        }
        loaded().insert(module, function);
        Ok(function)
    }
}
