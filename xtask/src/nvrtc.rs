//! NVIDIA's run-time compiler, from its Python wheel.
//!
//! The version is pinned: its output is the same byte for byte everywhere, and it is the oldest of
//! CUDA 12, so every CUDA 12 or 13 driver accepts that PTX.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::path::Path;
use std::ptr;

use anyhow::{Result, ensure};
use libloading::Library;

use crate::python::Python;
use crate::shell::Run;

type Program = *mut c_void;
type Strings = *const *const c_char;

pub(crate) struct Nvrtc {
    library: Library,
    /// The compiler opens this by name, and finds it only because it is loaded already.
    _builtins: Library,
}

impl Nvrtc {
    pub(crate) fn install() -> Result<Nvrtc> {
        let locate = "import nvidia.cuda_nvrtc as package; print(package.__path__[0])";
        let package = Python::with("kernels")?.command().args(["-c", locate]).read()?;
        let directory = Path::new(&package).join("lib");
        // SAFETY: these are NVIDIA's libraries, whose initialisers have no conditions.
        unsafe {
            let _builtins = Library::new(directory.join("libnvrtc-builtins.so.12.0"))?;
            Ok(Nvrtc { library: Library::new(directory.join("libnvrtc.so.12"))?, _builtins })
        }
    }

    /// Compiles CUDA C++ to PTX. A warning is an error.
    pub(crate) fn compile(&self, source: &str, options: &[String]) -> Result<String> {
        type Create = unsafe extern "C" fn(
            *mut Program,
            *const c_char,
            *const c_char,
            c_int,
            Strings,
            Strings,
        ) -> c_int;
        type Compile = unsafe extern "C" fn(Program, c_int, Strings) -> c_int;
        type Destroy = unsafe extern "C" fn(*mut Program) -> c_int;

        let source = CString::new(source)?;
        let options: Vec<CString> =
            options.iter().map(|text| CString::new(&**text)).collect::<Result<_, _>>()?;
        let options: Vec<*const c_char> = options.iter().map(|option| option.as_ptr()).collect();
        let (mut program, none) = (ptr::null_mut(), ptr::null());
        // SAFETY: the types are those of nvrtc.h, and the strings outlive the program.
        unsafe {
            let create = self.library.get::<Create>("nvrtcCreateProgram")?;
            let created =
                create(&mut program, source.as_ptr(), c"module.cu".as_ptr(), 0, none, none);
            ensure!(created == 0, "nvrtcCreateProgram returned {created}");
            let compile = self.library.get::<Compile>("nvrtcCompileProgram")?;
            let compiled = compile(program, options.len() as c_int, options.as_ptr());
            let (log, ptx) = (self.text(program, "ProgramLog"), self.text(program, "PTX"));
            self.library.get::<Destroy>("nvrtcDestroyProgram")?(&mut program);
            let log = log?;
            ensure!(compiled == 0 && log.trim().is_empty(), "NVRTC returned {compiled}:\n{log}");
            ptx
        }
    }

    /// Calls `nvrtcGet<what>Size` and `nvrtcGet<what>` on a live program.
    unsafe fn text(&self, program: Program, what: &str) -> Result<String> {
        type Get<T> = unsafe extern "C" fn(Program, *mut T) -> c_int;
        let mut size = 0;
        // SAFETY: the types are those of nvrtc.h, and the buffer has the size that it asked for.
        let bytes = unsafe {
            self.library.get::<Get<usize>>(format!("nvrtcGet{what}Size"))?(program, &mut size);
            let mut bytes = vec![0; size + 1];
            self.library.get::<Get<u8>>(format!("nvrtcGet{what}"))?(program, bytes.as_mut_ptr());
            bytes
        };
        Ok(CStr::from_bytes_until_nul(&bytes)?.to_str()?.to_owned())
    }
}
