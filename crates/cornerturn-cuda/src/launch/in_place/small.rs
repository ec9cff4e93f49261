//! Matrices so small that the box kernel can load them whole, and store them where they were.

use cornerturn::Layout;
use cornerturn::backend;

use crate::catalog::Kernel;
use crate::error::Error;
use crate::hardware::Hardware;
use crate::launch::boxes::{BoxGrid, BoxSpace};
use crate::launch::operation::Operation;
use crate::launch::packed_boxes;
use crate::launch::request::Request;

/// The launches that transpose a layout in one pass with no scratch, if a box can hold whole
/// matrices of it.
///
/// In place, the last box along an axis must not overlap the one before, or it would transpose some
/// matrices twice. So the remainder of a split axis has a launch of its own.
pub(super) fn within_boxes(
    hardware: &Hardware,
    layout: &Layout,
    array: u64,
) -> Result<Option<Vec<Operation>>, Error> {
    let request = Request::new(hardware, layout, array, array);
    if request.form.packing.is_some() {
        let launch = packed_boxes::hold_matrices(&request).then(|| packed_boxes::plan(&request));
        return Ok(launch.transpose()?.map(|launch| vec![Operation::Launch(launch)]));
    }
    let kernel = Kernel::Boxes(BoxSpace::unit_bytes(&request));
    let space = BoxSpace::new(&request, kernel);
    let Some((choice, split)) = space.around_matrices() else { return Ok(None) };
    let Some((axis, extent)) = split.filter(|(axis, extent)| axis.len % extent != 0) else {
        let launch = BoxGrid::new(&space, &choice).launch(&request, kernel)?;
        return Ok(Some(vec![Operation::Launch(launch)]));
    };

    let (even, mut operations) = (axis.len / extent * extent, Vec::new());
    for (start, len) in [(0, even), (even, axis.len - even)] {
        let part = backend::shortened(layout, &axis, len);
        let first = array + (start * axis.dst_stride_bytes.unsigned_abs()) as u64;
        let Some(launches) = within_boxes(hardware, &part, first)? else { return Ok(None) };
        operations.extend(launches);
    }
    Ok(Some(operations))
}
