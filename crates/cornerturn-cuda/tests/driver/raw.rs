//! What a program does with the driver itself, beside this crate.

use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{env, ptr, thread};

use cornerturn_cuda::{Device, Stream};
use libloading::Library;

type Handle = *mut c_void;

pub(crate) fn is_emulated() -> bool {
    env::var_os("CORNERTURN_TEST_ON_GPU").is_none()
}

static DRIVER: LazyLock<Library> = LazyLock::new(|| {
    if is_emulated() {
        cornerturn_emulator::install();
    }
    // SAFETY: this is the driver or the emulator, whose initialisers have no conditions.
    unsafe { Library::new("libcuda.so.1") }.unwrap()
});

/// Calls a function of the driver, with arguments of the types that cuda.h declares, and expects
/// success.
macro_rules! call {
    ($name:ident($($value:expr => $type:ty),*)) => {{
        // SAFETY: each use below gives the function's own types, and live handles and pointers.
        let code = unsafe {
            let function = DRIVER.get::<unsafe extern "C" fn($($type),*) -> c_int>(stringify!($name));
            function.unwrap()($($value),*)
        };
        assert_eq!(code, 0, "{} failed", stringify!($name));
    }};
}

/// The tests take turns. They share one GPU, and a wait for all its work in one test would order
/// the streams of another.
pub(crate) fn take_turn() -> MutexGuard<'static, ()> {
    static GPU: Mutex<()> = Mutex::new(());
    GPU.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Opens the first GPU, and makes its context current on this thread, as the CUDA runtime would.
pub(crate) fn gpu() -> Device {
    LazyLock::force(&DRIVER);
    let (device, mut context) = (Device::open(0).unwrap(), ptr::null_mut());
    call!(cuDevicePrimaryCtxRetain(&mut context => *mut Handle, 0 => c_int));
    call!(cuCtxPushCurrent_v2(context => Handle));
    device
}

pub(crate) fn new_stream() -> Stream {
    Stream::new(gpu()).unwrap()
}

pub(crate) fn legacy_stream() -> Stream {
    // SAFETY: the default streams always exist.
    unsafe { Stream::from_raw(gpu(), ptr::null_mut()) }
}

pub(crate) fn per_thread_stream() -> Stream {
    // SAFETY: the default streams always exist.
    unsafe { Stream::from_raw(gpu(), ptr::without_provenance_mut(2)) }
}

/// A delay on a real stream. The emulator needs none.
pub(crate) struct Delay(Arc<AtomicBool>);

impl Delay {
    pub(crate) fn on(stream: &Stream) -> Delay {
        extern "C" fn sleep(is_over: *const AtomicBool) {
            thread::sleep(Duration::from_millis(100));
            // SAFETY: `on` made the pointer with `Arc::into_raw`, and the driver calls this once.
            unsafe { Arc::from_raw(is_over) }.store(true, Ordering::SeqCst);
        }
        let is_over = Arc::new(AtomicBool::new(false));
        if !is_emulated() {
            call!(cuLaunchHostFunc(
                stream.as_raw() => Handle,
                sleep => extern "C" fn(*const AtomicBool),
                Arc::into_raw(is_over.clone()) => *const AtomicBool
            ));
        }
        Delay(is_over)
    }

    /// Whether the real stream has passed it, or none on the emulator.
    pub(crate) fn is_over(&self) -> Option<bool> {
        (!is_emulated()).then(|| self.0.load(Ordering::SeqCst))
    }
}

/// Makes `later` follow `earlier`. In a capture, that forks or joins a branch of the graph.
pub(crate) fn follow(later: &Stream, earlier: &Stream) {
    let mut event = ptr::null_mut();
    call!(cuEventCreate(&mut event => *mut Handle, 2 => u32));
    call!(cuEventRecord(event => Handle, earlier.as_raw() => Handle));
    call!(cuStreamWaitEvent(later.as_raw() => Handle, event => Handle, 0 => u32));
    call!(cuEventDestroy_v2(event => Handle));
}

pub(crate) struct Graph(Handle);

impl Graph {
    /// Captures what `queue` puts on the stream, in the global mode, which forbids the most.
    pub(crate) fn capture(stream: &Stream, queue: impl FnOnce()) -> Graph {
        let (mut graph, mut executable) = (ptr::null_mut(), ptr::null_mut());
        call!(cuStreamBeginCapture_v2(stream.as_raw() => Handle, 0 => c_int));
        queue();
        call!(cuStreamEndCapture(stream.as_raw() => Handle, &mut graph => *mut Handle));
        call!(cuGraphInstantiateWithFlags(&mut executable => *mut Handle, graph => Handle, 0 => u64));
        call!(cuGraphDestroy(graph => Handle));
        Graph(executable)
    }

    /// Launches it, and waits. Its buffers must still exist.
    pub(crate) fn run(&self, stream: &Stream) {
        call!(cuGraphLaunch(self.0 => Handle, stream.as_raw() => Handle));
        stream.synchronize().unwrap();
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        call!(cuGraphExecDestroy(self.0 => Handle));
    }
}

/// The size in which virtual memory is mapped.
pub(crate) const PAGE_BYTES: usize = 2 << 20;

/// Reserves `pages`, and gives memory to each of the `mapped` ones separately. The GPU is given
/// access to all of those but `barred`. Nothing frees them.
pub(crate) fn reserve(pages: usize, mapped: &[usize], barred: usize) -> u64 {
    // A `CUmemAllocationProp` for pinned memory on GPU 0, and a `CUmemAccessDesc` to read and write
    // it from there.
    let (properties, access) = ([1u64, 1, 0, 0], [1u32, 0, 3]);
    let mut start = 0;
    call!(cuMemAddressReserve(
        &mut start => *mut u64, pages * PAGE_BYTES => usize, 0 => usize, 0 => u64, 0 => u64
    ));
    for page in mapped {
        let (address, mut memory) = (start + (page * PAGE_BYTES) as u64, 0);
        call!(cuMemCreate(
            &mut memory => *mut u64, PAGE_BYTES => usize, &properties => &[u64; 4], 0 => u64
        ));
        call!(cuMemMap(address => u64, PAGE_BYTES => usize, 0 => usize, memory => u64, 0 => u64));
        if *page != barred {
            call!(cuMemSetAccess(address => u64, PAGE_BYTES => usize, &access => &[u32; 3], 1 => usize));
        }
    }
    start
}
