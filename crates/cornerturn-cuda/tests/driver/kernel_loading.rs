//! Loading a kernel may wait for the GPU, so a program can load them all beforehand.

use cornerturn::Layout;
use cornerturn_cuda::{Buffer, Plan};

use crate::raw::{Delay, is_emulated, new_stream, take_turn};

#[test]
fn once_the_kernels_are_loaded_no_new_plan_or_alignment_waits() {
    let _turn = take_turn();
    let (busy, stream) = (new_stream(), new_stream());
    let [src, dst] = [(); 2].map(|()| Buffer::<u8>::zeroed(&stream, 1 << 20).unwrap());
    stream.device().load_kernels().unwrap();

    let delay = Delay::on(&busy);
    if is_emulated() {
        cornerturn_emulator::fail_next("cuModuleLoadData", 999);
    }
    for (width, offset) in [(1, 0), (2, 2), (3, 1), (8, 8), (16, 0), (20, 4), (64, 16)] {
        let plan = Plan::new(stream.device(), &Layout::matrix(70, 90, width).unwrap()).unwrap();
        // SAFETY: both buffers hold the layout from this offset, and outlive the wait below.
        unsafe { plan.run_raw(&stream, src.address() + offset, dst.address()) }.unwrap();
    }
    stream.synchronize().unwrap();
    assert_ne!(delay.is_over(), Some(true));
}
