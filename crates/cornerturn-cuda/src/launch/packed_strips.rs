//! Planning the strip kernels, for packed matrices with a short side.
//! `kernels/packed_strip_shape.cuh` has the picture, and explains units and groups.

use cornerturn::backend::Form;

use super::operation::Launch;
use super::params::Params;
use super::request::Request;
use super::tiles;
use crate::catalog::{Aspect, Kernel};
use crate::error::Error;
use crate::hardware::{DWORD_BYTES, SECTOR_BYTES, WARP};
use crate::tuning;

/// The elements across a micro-tile of the wide kernel. Each column is a byte, so this is also its
/// size.
const MICRO_TILE_COLS: usize = 32;

/// How the matrices are divided into strips.
pub(super) struct StripGrid {
    aspect: Aspect,
    /// The strips of one matrix, and then two sizes that each kernel defines.
    grid: [usize; 3],
    /// The matrices that share a block.
    matrices: usize,
}

impl StripGrid {
    /// The strips for this request, or none if another kernel is better.
    pub(super) fn of(request: &Request) -> Option<StripGrid> {
        let form = request.form;
        let bits = form.packing?.bits();
        let wide = StripGrid::wide(request, bits);
        if wide.as_ref().is_some_and(|wide| wide.matrices > 1) {
            wide
        } else if request.matrix_bytes() < tuning::PACKED_BLOCK_LEAST_BYTES {
            None
        } else if form.row_bytes(form.rows.len) < tuning::TALL_STRIP_FROM_ROW_BYTES {
            wide.or_else(|| StripGrid::tall(request, bits))
        } else {
            StripGrid::tall(request, bits).or(wide)
        }
    }

    /// Strips for a few long source rows, if the destination rows are short enough.
    fn wide(request: &Request, bits: usize) -> Option<StripGrid> {
        let form @ Form { rows, cols, batch, .. } = request.form;
        let (dst_row_bytes, unit_bytes) = (form.row_bytes(rows.len), MICRO_TILE_COLS * bits / 8);
        let has_gaps = cols.dst_stride_bytes != dst_row_bytes as isize;
        // If rows start within units, the last thread of a row and of a warp only lends its bytes.
        let lent = usize::from(request.src_row_alignment() < unit_bytes);
        // `needed` is the units across a matrix, and `most` is how many of them a block can hold.
        let needed = form.row_bytes(cols.len).div_ceil(unit_bytes);
        let is_whole_units = lent == 0 && needed * MICRO_TILE_COLS == cols.len;
        let splits_sectors =
            has_gaps && !(request.dst_row_alignment() | dst_row_bytes).is_multiple_of(SECTOR_BYTES);
        if dst_row_bytes > tuning::wide_strip_most_row_bytes(splits_sectors)
            || !is_whole_units && rows.src_stride_bytes.unsigned_abs() < 2 * unit_bytes
        {
            return None;
        }

        let kernel = Kernel::Strip(bits, Aspect::Wide);
        let rounds = tuning::STRIP_LOADED_DWORDS * DWORD_BYTES / MICRO_TILE_COLS;
        let micro_tiles = rounds * (kernel.threads() / WARP) * (WARP - lent);
        let most = (micro_tiles / dst_row_bytes - lent)
            .min(most_groups(kernel, MICRO_TILE_COLS * dst_row_bytes));
        if needed <= most {
            let matrix_bytes = (cols.len * dst_row_bytes) as isize;
            let follow = matches!(batch[..], [axis] if axis.dst_stride_bytes == matrix_bytes);
            let can_be_counted = request.count_for_kernel(form.matrices()).is_ok();
            let share = follow && !has_gaps && is_whole_units && can_be_counted;
            let matrices = if share { most / needed } else { 1 };
            return Some(StripGrid { aspect: Aspect::Wide, grid: [1, needed, matrices], matrices });
        }
        // A strip is whole sectors of the long rows where it can be. It is always whole 64-bit
        // words, so that the position mask never moves an element into another strip.
        let sector = SECTOR_BYTES / unit_bytes;
        let step = if lent == 0 && most >= sector { sector } else { 2 };
        let units = most - most % step;
        let grid = [needed.div_ceil(units), units, 1];
        Some(StripGrid { aspect: Aspect::Wide, grid, matrices: 1 })
    }

    /// Strips for many short source rows, if they are short enough and run forwards.
    fn tall(request: &Request, bits: usize) -> Option<StripGrid> {
        let form @ Form { rows, cols, .. } = request.form;
        let pitch = usize::try_from(rows.src_stride_bytes).ok()?;
        let suits = (form.row_bytes(cols.len)..=tuning::TALL_STRIP_MOST_PITCH_BYTES)
            .contains(&pitch)
            && !tiles::are_narrow_and_full(request);
        if !suits {
            return None;
        }

        let is_skewed = request.dst_row_alignment() < SECTOR_BYTES;
        // The halo and the window are in dwords, one for each lane, and `needed` is the windows
        // along a destination row.
        let halo = if is_skewed { SECTOR_BYTES / DWORD_BYTES } else { 0 };
        let window = WARP - halo;
        let needed = (form.row_bytes(rows.len).div_ceil(DWORD_BYTES) + halo).div_ceil(window);
        let groups = most_groups(Kernel::Strip(bits, Aspect::Tall), 8 * DWORD_BYTES / bits * pitch);
        let windows = ((groups - halo) / window).min(needed);
        let grid = [needed.div_ceil(windows), windows, window];
        Some(StripGrid { aspect: Aspect::Tall, grid, matrices: 1 })
    }

    pub(super) fn plan(&self, request: &Request) -> Result<Launch, Error> {
        let Request { form, src, dst, .. } = *request;
        let kernel = Kernel::Strip(form.element_bits(), self.aspect);
        let strips = self.grid[0].saturating_mul(form.matrices().div_ceil(self.matrices));
        Ok(Launch {
            module: request.module_for_rows(kernel, self.aspect == Aspect::Wide),
            blocks: request.count_for_kernel(strips)?,
            params: Params::new(form, src, dst, &self.grid),
        })
    }
}

/// How many groups of short rows a block can load, and hold with a spare dword each.
fn most_groups(kernel: Kernel, group_bytes: usize) -> usize {
    let dwords = group_bytes / DWORD_BYTES;
    let room = tuning::strip_shared_dwords(kernel) / (dwords + 1) * dwords;
    let burst = tuning::STRIP_BURST_DWORDS * kernel.threads();
    (room - room % burst).min(kernel.threads() * tuning::STRIP_LOADED_DWORDS) / dwords
}
