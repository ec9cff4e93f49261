//! A stand-in for the NVIDIA driver, so that the CUDA back end is tested without a GPU.
//!
//! It runs the real kernel source, compiled as host C++, with one fiber for each thread of a block.
//! Shared memory starts as garbage, warps run in a different order in each block, blocks run as
//! far out of order as their waits allow, and every access to global memory is checked for bounds
//! and alignment. That proves the kernels' logic; it says nothing of their speed or of the PTX.
//!
//! These variables describe the machine that it pretends to be:
//!
//! | Variable | Default |
//! |---|---|
//! | `EMULATED_DRIVER_VERSION` | 12000 |
//! | `EMULATED_DEVICES` | 2 |
//! | `EMULATED_COMPUTE_MAJOR` | 9 |
//! | `EMULATED_MEMORY_BYTES` | 2 GiB |
//! | `EMULATED_SKIP_BARRIER` | None: the `file:line` of a `__syncthreads()` to leave out |

use std::ffi::{CString, c_char, c_int, c_void};
use std::path::Path;
use std::sync::LazyLock;

use libloading::{Library, Symbol};

static LIBRARY: LazyLock<Library> = LazyLock::new(|| {
    // SAFETY: the library is the one that the build script made, and only sets up its own globals.
    unsafe { Library::new(directory().join("libcuda.so.1")) }.expect("the emulator loads")
});

/// The directory to put on a child process's `LD_LIBRARY_PATH`.
pub fn directory() -> &'static Path {
    Path::new(env!("OUT_DIR"))
}

/// Makes the emulator this process's driver. It must be called before the driver is first used.
pub fn install() {
    LazyLock::force(&LIBRARY);
}

/// # Safety
///
/// `F` is the type of the function in `cpp/driver.cpp`.
unsafe fn function<F>(name: &str) -> Symbol<'static, F> {
    // SAFETY: the caller's promise.
    unsafe { LIBRARY.get(name.as_bytes()) }.expect("the emulator exports its controls")
}

/// Makes this thread's next call of the named driver function fail with `code`.
pub fn fail_next(call: &str, code: c_int) {
    let call = CString::new(call).expect("a function's name has no NUL");
    // SAFETY: the type is as declared, and the name is copied.
    unsafe {
        function::<unsafe extern "C" fn(*const c_char, c_int)>("emulator_fail_next")(
            call.as_ptr(),
            code,
        )
    }
}

/// Leaves the `__syncthreads()` at `file:line` out of this thread's launches; empty for none.
pub fn skip_barrier(place: &str) {
    let place = CString::new(place).expect("a file's name has no NUL");
    // SAFETY: the type is as declared, and the text is copied.
    unsafe {
        function::<unsafe extern "C" fn(*const c_char)>("emulator_skip_barrier")(place.as_ptr())
    }
}

/// What this thread has asked of the driver so far.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Activity {
    /// Kernels launched.
    pub launches: i64,
    /// The stream of the last of them.
    pub last_stream: *mut c_void,
    /// Calls that waited for the GPU.
    pub waits: i64,
    /// Allocations made.
    pub allocations: i64,
    /// Allocations, streams and events made and not destroyed.
    pub live_handles: i64,
    /// Contexts pushed and not popped.
    pub context_depth: i64,
}

/// This thread's [`Activity`].
pub fn activity() -> Activity {
    // SAFETY: the type is as declared.
    unsafe { function::<extern "C" fn() -> Activity>("emulator_activity")() }
}
