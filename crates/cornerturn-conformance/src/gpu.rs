//! Running a case on a GPU.

use cornerturn::backend::in_place::Limits;
use cornerturn_cuda::{Buffer, Error, InPlacePlan, Plan, Stream};

use crate::{Case, Failure, UNTOUCHED};

/// Runs a case on a stream's GPU and checks the result.
///
/// The source's allocation ends with its last element, so a memory checker sees any read past it.
pub fn run_case(stream: &Stream, case: &Case) -> Result<(), Failure<Error>> {
    case.run(|src, dst| {
        let plan = Plan::new(stream.device(), case.layout())?;
        let src_len = src.len();
        let ((src, src_start), (dst, dst_start)) = (src.surroundings(), dst.surroundings());
        let src = &src[src_start - case.src_offset..src_start + src_len];
        let (device_src, device_dst) =
            (Buffer::from_slice(stream, src)?, Buffer::from_slice(stream, dst)?);
        let from = device_src.address() + case.src_offset as u64;
        // SAFETY: both buffers span the layout from these offsets, and outlive the work.
        unsafe { plan.run_raw(stream, from, device_dst.address() + dst_start as u64) }?;
        device_dst.copy_to(stream, dst)
    })
}

/// Runs a case in place on a stream's GPU, and checks the result.
///
/// The scratch is exactly as large as the plan asks for, and ends with its allocation. So does an
/// array at an aligned address, so that a memory checker sees any read past it.
pub fn run_case_in_place(
    stream: &Stream,
    case: &Case,
    limits: &Limits,
) -> Result<(), Failure<Error>> {
    case.run_in_place(|data| {
        let plan = InPlacePlan::with_limits(stream.device(), case.layout(), limits)?;
        let (len, (all, start)) = (data.len(), data.surroundings());
        let (all, start) =
            if case.dst_offset == 0 { (&mut all[start..][..len], 0) } else { (all, start) };
        let array = Buffer::from_slice(stream, all)?;
        let (needed, offset) = (plan.scratch_bytes(), case.dst_offset);
        let scratch = Buffer::from_slice(stream, &vec![UNTOUCHED; offset + needed])?;
        // SAFETY: the buffers span the layout and the scratch from these offsets, and outlive the
        // work.
        unsafe {
            plan.run_raw(
                stream,
                array.address() + start as u64,
                scratch.address() + offset as u64,
                needed,
            )
        }?;
        array.copy_to(stream, all)
    })
}
