//! Running a case on any device.

use cornerturn::backend::Values;
use cornerturn_device::{Error, Mirror, Options, Queue};

use crate::case::{Case, Failure, Reference};
use crate::converted::Place;
use crate::reference::UNTOUCHED;

impl Case {
    /// Runs the case on a queue's device, and checks the result.
    ///
    /// On a GPU the source's allocation ends with its last element, so that a memory checker sees
    /// any read past it.
    pub fn run_on(&self, queue: &Queue, options: Options) -> Result<(), Failure<Error>> {
        self.run(|src, dst| {
            let plan = queue.plan(self.layout(), options)?;
            let src_len = src.len();
            let ((src, src_start), (dst, dst_start)) = (src.surroundings(), dst.surroundings());
            let src = &mut src[src_start - self.src_offset..src_start + src_len];
            let (mut src, mut dst) = (Mirror::new(queue, src)?, Mirror::new(queue, dst)?);
            let (mut values, place) = (<[Values; 2]>::from(self.scaling()), self.place());
            let mut bytes =
                [self.scaling().scale, self.scaling().offset].map(|it| bytes_of(it, place));
            let mut mirrors = Vec::new();
            for (values, bytes) in values.iter_mut().zip(&mut bytes).filter(|it| !it.1.is_empty()) {
                let mut mirror = Mirror::new(queue, bytes)?;
                let (address, len) = (mirror.address(), values.count());
                *values = Values::Device { address, len, is_f64: place == Place::DeviceF64 };
                mirrors.push(mirror);
            }
            let (from, to) =
                (src.address() + self.src_offset as u64, dst.address() + dst_start as u64);
            // SAFETY: the mirrors span the layout from these offsets, or hold the values, and
            // outlive the work.
            unsafe { plan.convert(from, to, values) }?;
            dst.finish()
        })
    }

    fn place(&self) -> Place {
        if let Reference::Converted(reference) = &self.reference {
            reference.place
        } else {
            Place::Host
        }
    }

    /// Runs the case in place on a queue's device, and checks the result.
    ///
    /// The scratch is exactly as large as the plan asks for, and ends with its allocation. On a GPU
    /// so does an array at an aligned address, so that a memory checker sees any read past it.
    pub fn run_in_place_on(&self, queue: &Queue, options: Options) -> Result<(), Failure<Error>> {
        self.run_in_place(|data| {
            let plan = queue.plan_in_place(self.layout(), options)?;
            let (len, (all, start)) = (data.len(), data.surroundings());
            let (all, start) =
                if self.dst_offset == 0 { (&mut all[start..][..len], 0) } else { (all, start) };
            let (scratch_bytes, scratch_start) = (plan.scratch_bytes(), self.dst_offset);
            let mut scratch = vec![UNTOUCHED; scratch_start + scratch_bytes];
            let (mut array, mut scratch) =
                (Mirror::new(queue, all)?, Mirror::new(queue, &mut scratch)?);
            let (data_at, scratch_at) =
                (array.address() + start as u64, scratch.address() + scratch_start as u64);
            // SAFETY: the mirrors span the layout and the scratch from there, and outlive the work.
            unsafe { plan.run(data_at, scratch_at, scratch_bytes) }?;
            array.finish()
        })
    }
}

/// What a device's memory holds of a scale or an offset.
fn bytes_of(values: &[f64], place: Place) -> Vec<u8> {
    match place {
        Place::Host => Vec::new(),
        Place::DeviceF32 => values.iter().flat_map(|&value| (value as f32).to_ne_bytes()).collect(),
        Place::DeviceF64 => values.iter().flat_map(|value| value.to_ne_bytes()).collect(),
    }
}
