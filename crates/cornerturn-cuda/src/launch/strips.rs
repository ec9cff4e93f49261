//! Planning the strip kernels.

use cornerturn::backend::Form;

use super::request::Request;
use super::{Launch, Params, tiles};
use crate::catalog::{Aspect, Kernel, SECTOR_BYTES, WARP, WORD_BYTES};
use crate::{Error, tuning};

/// The elements across a cell of the wide kernel, which is also its bytes.
const CELL_COLS: usize = 32;

/// How packed matrices with a short side are cut.
pub(super) struct Strips {
    aspect: Aspect,
    /// As the kernel defines them. The first is the strips of a matrix.
    digits: [usize; 3],
    /// The matrices that share a block.
    matrices: usize,
}

impl Strips {
    /// The cut, if strips suit.
    pub(super) fn of(request: &Request) -> Option<Strips> {
        let form = request.form;
        let bits = form.packing?.bits();
        let wide = Strips::wide(request, bits);
        if wide.as_ref().is_some_and(|wide| wide.matrices > 1) {
            wide
        } else if request.matrix_bytes() < tuning::PACKED_BLOCK_LEAST_BYTES {
            None
        } else if form.row_bytes(form.rows.len) < tuning::TALL_STRIP_FROM_ROW_BYTES {
            wide.or_else(|| Strips::tall(request, bits))
        } else {
            Strips::tall(request, bits).or(wide)
        }
    }

    fn wide(request: &Request, bits: usize) -> Option<Strips> {
        let form @ Form { rows, cols, batch, .. } = request.form;
        let (cells_down, unit_bytes) = (form.row_bytes(rows.len), CELL_COLS * bits / 8);
        let has_gaps = cols.dst_stride_bytes != cells_down as isize;
        let lent = usize::from(request.src_row_alignment() < unit_bytes);
        let needed = form.row_bytes(cols.len).div_ceil(unit_bytes);
        let is_whole_units = lent == 0 && needed * CELL_COLS == cols.len;
        let splits_sectors =
            has_gaps && !(request.dst_row_alignment() | cells_down).is_multiple_of(SECTOR_BYTES);
        if cells_down > tuning::wide_strip_most_row_bytes(splits_sectors)
            || !is_whole_units && rows.src_stride_bytes.unsigned_abs() < 2 * unit_bytes
        {
            return None;
        }

        let kernel = Kernel::Strip(bits, Aspect::Wide);
        let passes = tuning::STRIP_LOADED_WORDS * WORD_BYTES / CELL_COLS;
        let cells = passes * (kernel.threads() / WARP) * (WARP - lent);
        let most = (cells / cells_down - lent).min(most_groups(kernel, CELL_COLS * cells_down));
        if needed <= most {
            let matrix_bytes = (cols.len * cells_down) as isize;
            let follow = matches!(batch[..], [axis] if axis.dst_stride_bytes == matrix_bytes);
            let can_be_counted = request.grid(form.matrices()).is_ok();
            let share = follow && !has_gaps && is_whole_units && can_be_counted;
            let matrices = if share { most / needed } else { 1 };
            return Some(Strips { aspect: Aspect::Wide, digits: [1, needed, matrices], matrices });
        }
        // Whole sectors where they can be had, and always whole 64-bit words, for their flips.
        let sector = SECTOR_BYTES / unit_bytes;
        let step = if lent == 0 && most >= sector { sector } else { 2 };
        let units = most - most % step;
        let digits = [needed.div_ceil(units), units, 1];
        Some(Strips { aspect: Aspect::Wide, digits, matrices: 1 })
    }

    fn tall(request: &Request, bits: usize) -> Option<Strips> {
        let form @ Form { rows, cols, .. } = request.form;
        let pitch = usize::try_from(rows.src_stride_bytes).ok()?;
        let suits = (form.row_bytes(cols.len)..=tuning::TALL_STRIP_MOST_PITCH_BYTES)
            .contains(&pitch)
            && !tiles::are_narrow_and_full(request);
        if !suits {
            return None;
        }

        let is_skewed = request.dst_row_alignment() < SECTOR_BYTES;
        let halo = if is_skewed { SECTOR_BYTES / WORD_BYTES } else { 0 };
        let window = WARP - halo;
        let needed = (form.row_bytes(rows.len).div_ceil(WORD_BYTES) + halo).div_ceil(window);
        let groups = most_groups(Kernel::Strip(bits, Aspect::Tall), 8 * WORD_BYTES / bits * pitch);
        let windows = ((groups - halo) / window).min(needed);
        let digits = [needed.div_ceil(windows), windows, window];
        Some(Strips { aspect: Aspect::Tall, digits, matrices: 1 })
    }

    pub(super) fn plan(&self, request: &Request) -> Result<Launch, Error> {
        let Request { form, src, dst, .. } = *request;
        let kernel = Kernel::Strip(form.element_bits(), self.aspect);
        let strips = self.digits[0].saturating_mul(form.matrices().div_ceil(self.matrices));
        Ok(Launch {
            module: request.module_for_rows(kernel, self.aspect == Aspect::Wide),
            blocks: request.grid(strips)?,
            params: Params::new(form, src, dst, &self.digits),
        })
    }
}

/// How many groups of short rows a block can load, and hold with a spare word each.
fn most_groups(kernel: Kernel, group_bytes: usize) -> usize {
    let words = group_bytes / WORD_BYTES;
    let room = tuning::strip_shared_words(kernel) / (words + 1) * words;
    let burst = tuning::STRIP_BURST_WORDS * kernel.threads();
    (room - room % burst).min(kernel.threads() * tuning::STRIP_LOADED_WORDS) / words
}
