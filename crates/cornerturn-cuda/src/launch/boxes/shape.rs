//! Describing a chosen box to the kernel. `kernels/box_shape.cuh` says what each field means.

use super::space::{BoxChoice, BoxSpace, Side};
use crate::hardware::{SECTOR_BYTES, VECTOR_BYTES};
use crate::launch::params::{
    BoxShape, Divisor, Fusion, RunOrder, RunSize, SmallDivisor, SplitAxis, Swizzle, Walk,
};
use crate::launch::request::Request;

/// The step from one box to the next and how early the last starts, both times a stride.
pub(super) fn starts(side: Side, stride: isize) -> [i64; 2] {
    let early = (side.boxes() - 1) * side.step + side.extent - side.len;
    [side.step, early].map(|indices| (indices as i64).wrapping_mul(stride as i64))
}

impl BoxSpace {
    /// The shape, in the layout that has the fewest bank conflicts. `splits` are the axes that the
    /// launch treats as the rows and the columns of its matrix.
    pub(crate) fn shape(
        &self,
        request: &Request,
        choice: &BoxChoice,
        splits: [Option<usize>; 2],
    ) -> BoxShape {
        // Gathering single bytes causes the most conflicts, so for large arrays of them it pays to
        // try some padding between the runs.
        let pads = self.unit_bytes == 1 && self.is_searched;
        let paddings = (0..if pads { 8 } else { 1 }).map(|vectors| vectors * VECTOR_BYTES);
        let shapes = paddings.filter_map(|bytes| {
            let choice = self.lay_out(choice.clone(), bytes)?;
            let shape = self.unswizzled(request, &choice, splits);
            let (swizzle, wavefronts) =
                self.best_swizzle(&shape, request.form.conversion.is_some());
            Some((BoxShape { swizzle, ..shape }, wavefronts))
        });
        shapes.min_by_key(|shape| shape.1).expect("the box fits without padding").0
    }

    fn unswizzled(
        &self,
        request: &Request,
        choice: &BoxChoice,
        splits: [Option<usize>; 2],
    ) -> BoxShape {
        let (axes, BoxChoice { sides, src, dst, shared_strides, .. }) = (&self.axes, choice);
        let src_walk = (self.counting_src_runs(choice))
            .map(|(axis, len)| (len, shared_strides[axis], axes[axis].src_stride_bytes as i64));
        let dst_walk = (self.walked(choice, dst.axes..axes.len()))
            .map(|(axis, len)| (len, shared_strides[axis], axes[axis].dst_stride_bytes as i64));
        let in_run = self.walked(choice, 0..dst.axes);
        let in_run: Vec<_> = in_run.map(|(axis, len)| (len, shared_strides[axis], 0)).collect();

        let halo_bytes = splits[0].filter(|&axis| axis < dst.axes).map_or(0, |axis| {
            (sides[axis].extent - sides[axis].step) * axes[axis].dst_stride_bytes.unsigned_abs()
        });
        let inner_bytes = (dst.bytes - halo_bytes).next_multiple_of(SECTOR_BYTES);
        let split = |axis: usize| {
            // A fused side finds its place in the source by its phase.
            let src_stride_bytes =
                if choice.fused.contains(&axis) { 0 } else { axes[axis].src_stride_bytes };
            SplitAxis {
                src_bytes: starts(sides[axis], src_stride_bytes),
                dst_bytes: starts(sides[axis], axes[axis].dst_stride_bytes),
                last: (sides[axis].boxes() - 1) as u32,
                padding: 0,
            }
        };
        let buffer_start_bytes = -(request.form.src_first_bytes() as i64);
        let buffer_bytes = [buffer_start_bytes, buffer_start_bytes + request.src_bytes as i64];
        let overhanging = |end_bytes: i64| match request.src.wrapping_add_signed(end_bytes)
            % VECTOR_BYTES as u64
        {
            0 => (end_bytes + 1) as u32,
            within_bytes => (end_bytes - within_bytes as i64) as u32,
        };
        BoxShape {
            src_walk: Walk::new(src_walk),
            dst_walk: Walk::new(dst_walk),
            in_run: RunOrder::new(&in_run, (VECTOR_BYTES / self.dst_unit_bytes).max(2)),
            src_runs: RunSize { count: src.count as u32, bytes: src.bytes as u32 },
            dst_runs: RunSize { count: dst.count as u32, bytes: dst.bytes as u32 },
            src_vectors: SmallDivisor::new(choice.src_vectors),
            dst_vectors: [inner_bytes, dst.bytes]
                .map(|bytes| SmallDivisor::new(bytes / VECTOR_BYTES)),
            splits: splits.map(|axis| axis.map_or(SplitAxis::default(), split)),
            fusion: self.fusion(choice),
            buffer_bytes,
            overhanging_bytes: buffer_bytes.map(overhanging),
            first_element_bytes: choice.first_element_bytes as u32,
            halo_bytes: halo_bytes as u32,
            is_ragged: u32::from((dst.alignment | dst.bytes) % VECTOR_BYTES != 0),
            swizzle: Swizzle::default(),
            padding: 0,
        }
    }

    fn fusion(&self, choice: &BoxChoice) -> Fusion {
        let Some((outermost, inner)) = self.axes[choice.fused.clone()].split_last() else {
            return Fusion::default();
        };
        let side = choice.sides[choice.fused.start];
        Fusion {
            indices: starts(side, 1),
            period: Divisor::new(inner.iter().map(|axis| axis.len).product()),
            src_period_bytes: outermost.src_stride_bytes as i64,
            runs_per_index: (choice.src.count / side.extent) as u32,
            units_per_index: (choice.dst.bytes / self.dst_unit_bytes / side.extent) as u32,
        }
    }
}
