//! The whole parameter, whose first part mirrors `kernels/launch.cuh`.

use cornerturn::backend::{self, Form, MAX_AXES};

use super::box_shape::BoxShape;
use super::channels::Channels;
use super::divisor::Divisor;
use super::packed_box::PackedBoxShape;
use super::passes::PassParams;

#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
struct AxisParam<Len> {
    len: Len,
    src_stride_bytes: i64,
    dst_stride_bytes: i64,
}

impl<Len> AxisParam<Len> {
    fn new(len: Len, axis: &backend::Axis) -> Self {
        let (src, dst) = (axis.src_stride_bytes, axis.dst_stride_bytes);
        AxisParam { len, src_stride_bytes: src as i64, dst_stride_bytes: dst as i64 }
    }
}

/// The parameter of any kernel. Each declares only as much of its start as it needs, and the driver
/// copies only that.
#[derive(Clone, Debug, Default)]
#[repr(C)]
pub(crate) struct Params {
    src: u64,
    dst: u64,
    rows: AxisParam<i64>,
    cols: AxisParam<i64>,
    position_mask: u32,
    word_mask: u32,
    grid: [Divisor; 5],
    batch_axes: u64,
    batch: [AxisParam<Divisor>; MAX_AXES - 2],
    pub(crate) shape: BoxShape,
    pub(crate) passes: PassParams,
    /// Its kernel takes this before the rest, in a `PackedBoxLaunch`.
    pub(crate) packed_box: PackedBoxShape,
    /// Converting kernels take this before the rest, in a `Converting`.
    pub(crate) channels: Channels,
}

const _: () =
    assert!(std::mem::offset_of!(Params, shape) == 1400, "launch.cuh must change with this file");

/// The whole parameter of the packed box kernel.
#[repr(C)]
pub(crate) struct PackedBoxLaunch(PackedBoxShape, Params);

impl PackedBoxLaunch {
    pub(crate) fn of(params: &Params) -> PackedBoxLaunch {
        PackedBoxLaunch(params.packed_box.clone(), params.clone())
    }
}

impl Params {
    /// For a kernel that needs only two addresses.
    pub(crate) fn bare(src: u64, dst: u64) -> Params {
        Params { src, dst, ..Params::default() }
    }

    /// `src` and `dst` are the addresses of the element with all indices zero. `grid` has the
    /// lengths of the kernel's own axes; any that are left out have length 1.
    pub(crate) fn new(form: &Form, src: u64, dst: u64, grid: &[usize]) -> Params {
        let mut params = Params {
            rows: AxisParam::new(form.rows.len as i64, &form.rows),
            cols: AxisParam::new(form.cols.len as i64, &form.cols),
            position_mask: form.position_mask() as u32,
            word_mask: form.packing.map_or(0, |packing| backend::word_elements(packing) as u32 - 1),
            grid: std::array::from_fn(|index| Divisor::new(*grid.get(index).unwrap_or(&1))),
            batch_axes: form.batch.len() as u64,
            ..Params::bare(src, dst)
        };
        for (slot, axis) in params.batch.iter_mut().zip(&form.batch) {
            *slot = AxisParam::new(Divisor::new(axis.len), axis);
        }
        params
    }

    /// Moves the source and the destination. It is not for bands and chains, whose parameter
    /// has other addresses too.
    pub(crate) fn move_by(&mut self, src_bytes: u64, dst_bytes: u64) {
        (self.src, self.dst) = (self.src.wrapping_add(src_bytes), self.dst.wrapping_add(dst_bytes));
    }

    #[cfg(test)]
    pub(crate) fn grid(&self) -> [u64; 5] {
        self.grid.map(|digit| digit.value)
    }
}
