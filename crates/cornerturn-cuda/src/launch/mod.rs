//! Launch planning: from a layout and two addresses to a kernel, a grid and its parameter.
//!
//! Nothing here touches the driver.

mod params;

use std::fmt;

use cornerturn::Layout;
use cornerturn::internal::{Axis, Form};

use crate::catalog::{
    Arch, CHUNK_BYTES, Fit, Kernel, Module, Outline, SECTOR_BYTES, WIDE_FETCH_BYTES,
};
use crate::{Error, tuning};
pub(crate) use params::Params;

/// What planning needs to know about a GPU.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Hardware {
    pub(crate) compute_capability: (u32, u32),
    pub(crate) l2_bytes: usize,
}

/// The one stream operation that does a transpose.
#[derive(Clone, Debug)]
#[allow(clippy::large_enum_variant, reason = "a box would allocate on every call")]
pub(crate) enum Step {
    Nothing,
    Copy { bytes: usize },
    Launch(Launch),
}

#[derive(Clone, Debug)]
pub(crate) struct Launch {
    pub(crate) module: Module,
    pub(crate) blocks: u32,
    pub(crate) params: Params,
}

impl Step {
    /// Plans for buffers with these lowest addresses, of which only the alignment matters.
    pub(crate) fn plan(
        hardware: &Hardware,
        layout: &Layout,
        src: u64,
        dst: u64,
    ) -> Result<Step, Error> {
        let form = layout.form();
        if form.element_bytes == 0 {
            return Ok(Step::Nothing);
        } else if form.is_copy() {
            return Ok(Step::Copy { bytes: form.element_bytes });
        }
        let src = src.wrapping_add(layout.src_origin_bytes() as u64);
        let request = Request { hardware, form, src, dst };
        let (module, digits) =
            if request.suits_tiles() { request.tiles() } else { request.gather() };

        let numbered = digits.iter().fold(form.matrices(), |all, &digit| all.saturating_mul(digit));
        let blocks = match module.kernel {
            Kernel::Tile(..) => numbered,
            _ => numbered.div_ceil(module.kernel.threads()),
        };
        let blocks = i32::try_from(blocks).map_err(|_| Error::TooLarge { bytes: form.bytes() })?;
        let params = Params::new(form, src, dst, digits);
        Ok(Step::Launch(Launch { module, blocks: blocks.unsigned_abs(), params }))
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Step::Nothing => f.write_str("nothing to do"),
            Step::Copy { .. } => f.write_str("plain copy"),
            Step::Launch(Launch { module, blocks, .. }) => {
                write!(f, "{module} in {blocks} blocks of {} threads", module.kernel.threads())
            }
        }
    }
}

impl Launch {
    /// Reads the whole blocks of a buffer of zeros.
    pub(crate) fn evict(zeros: u64, bytes: u32) -> Launch {
        let module = Module { kernel: Kernel::Evict, arch: Arch::Pascal };
        let blocks = bytes / (module.kernel.threads() * CHUNK_BYTES) as u32;
        Launch { module, blocks, params: Params::bare(zeros, zeros) }
    }
}

/// A form with at least one axis, and the addresses of its first element.
struct Request<'a> {
    hardware: &'a Hardware,
    form: &'a Form,
    src: u64,
    dst: u64,
}

impl Request<'_> {
    /// What a thread of the tile kernel loads at once.
    fn unit_bytes(&self) -> usize {
        self.form.element_bits().saturating_mul(4).min(CHUNK_BYTES)
    }

    fn suits_tiles(&self) -> bool {
        let Form { element_bytes, packing, rows, cols, .. } = self.form;
        let shorter_row_bytes = self.form.row_bytes(rows.len.min(cols.len));
        let worthwhile = match packing {
            Some(_) => shorter_row_bytes >= tuning::PACKED_TILE_LEAST_ROW_BYTES,
            None => {
                self.form.is_pitched()
                    && CHUNK_BYTES.is_multiple_of(*element_bytes)
                    && shorter_row_bytes >= tuning::TILE_LEAST_ROW_BYTES
            }
        };
        worthwhile && rows.src_stride_bytes.unsigned_abs() >= self.unit_bytes()
    }

    /// The largest power of two that divides the address of every source row.
    fn src_row_alignment(&self) -> usize {
        let axes = self.form.batch.iter().chain([&self.form.rows]);
        alignment(self.src, axes.map(|axis| axis.src_stride_bytes))
    }

    fn dst_row_strides(&self) -> impl Iterator<Item = isize> {
        self.form.batch.iter().chain([&self.form.cols]).map(|axis| axis.dst_stride_bytes)
    }

    /// The tile kernel for these alignments, and the most bytes that it moves a window left.
    fn tile_kernel(&self) -> (Fit, Outline, usize) {
        let Form { rows, cols, .. } = self.form;
        // Destination rows start at the first one's skew, plus multiples of this grain.
        let grain = alignment(SECTOR_BYTES as u64, self.dst_row_strides());
        let most_skew = self.dst as usize % grain + SECTOR_BYTES - grain;
        let skinny = |len| self.form.element_bits() == 1 && self.form.row_bytes(len) <= CHUNK_BYTES;
        if self.src_row_alignment() < self.unit_bytes() {
            (Fit::Shifted, Outline::Broad, most_skew)
        } else if skinny(rows.len) && alignment(self.dst, self.dst_row_strides()) >= CHUNK_BYTES {
            (Fit::Aligned, Outline::Flat, 0)
        } else if most_skew > 0 {
            (Fit::Skewed, Outline::Broad, most_skew)
        } else {
            (Fit::Aligned, if skinny(cols.len) { Outline::Narrow } else { Outline::Broad }, 0)
        }
    }

    /// The digits are the tiles down a panel, the groups across, the panels, and the tiles across a
    /// group.
    fn tiles(&self) -> (Module, [usize; 4]) {
        let (Form { rows, cols, .. }, bits) = (self.form, self.form.element_bits());
        let (fit, outline, most_skew) = self.tile_kernel();
        let size = tuning::tile_size(bits, fit, outline);
        // A shifted tile lends its last unit, or a whole 64-bit word if that is more.
        let lent_cols = if fit == Fit::Shifted { 8 * self.unit_bytes().max(8) / bits } else { 0 };
        let down = (self.form.row_bytes(rows.len) + most_skew).div_ceil(size.rows * bits / 8);
        let across = cols.len.div_ceil(size.cols - lent_cols);

        // Walking down the source writes each destination row in order, which memory likes best.
        // But tiles that share source blocks sideways must also run close together.
        let run_bytes = size.cols * bits / 8;
        let straddles = self.src_row_alignment() < WIDE_FETCH_BYTES;
        let grouped = !straddles && run_bytes < tuning::SHORT_RUN_BYTES;
        let group = if grouped { across.min(WIDE_FETCH_BYTES / run_bytes) } else { 1 };
        let fetched_bytes = size.rows * run_bytes.max(tuning::SHORT_RUN_BYTES);
        let close =
            (self.hardware.l2_bytes / tuning::L2_REUSE_DIVISOR).div_ceil(fetched_bytes).max(1);
        let panels = if !straddles || down <= close {
            1
        } else if across <= close {
            down
        } else {
            down.div_ceil(close)
        };

        let wide = (straddles || grouped)
            && outline == Outline::Broad
            && self.hardware.compute_capability.0 >= Arch::Ampere.major()
            && wide_fetches_waste_little(rows, self.form.row_bytes(cols.len));
        let arch = if wide { Arch::Ampere } else { Arch::Pascal };
        let module = Module { kernel: Kernel::Tile(bits, fit, outline), arch };
        (module, [down.div_ceil(panels), across.div_ceil(group), panels, group])
    }

    fn gather(&self) -> (Module, [usize; 4]) {
        let Form { element_bytes, packing, rows, cols, batch } = self.form;
        let module = |bits| Module { kernel: Kernel::Gather(bits), arch: Arch::Pascal };
        if let Some(packing) = packing {
            return (module(packing.bits()), [packing.row_bytes(rows.len), cols.len, 1, 1]);
        }
        let axes = batch.iter().chain([rows, cols]);
        let strides = axes.flat_map(|axis| [axis.src_stride_bytes, axis.dst_stride_bytes]);
        let unit = alignment(self.src | self.dst | (element_bytes | CHUNK_BYTES) as u64, strides);
        let groups = cols.len.div_ceil(tuning::gather_cols(unit));
        (module(8 * unit), [element_bytes / unit, rows.len, groups, 1])
    }
}

fn wide_fetches_waste_little(rows: &Axis, row_bytes: usize) -> bool {
    let gap_bytes = rows.src_stride_bytes.unsigned_abs().saturating_sub(row_bytes);
    gap_bytes.min(WIDE_FETCH_BYTES) <= row_bytes / tuning::WIDE_FETCH_WASTE_DIVISOR
}

/// The largest power of two, up to a wide fetch, that divides an address and all the strides.
fn alignment(address: u64, strides: impl Iterator<Item = isize>) -> usize {
    let bits = strides.fold(address | WIDE_FETCH_BYTES as u64, |bits, stride| bits | stride as u64);
    1 << bits.trailing_zeros()
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use cornerturn::Pitches;
    use cornerturn::conformance::small_cases;

    use super::*;

    const H100: Hardware = Hardware { compute_capability: (9, 0), l2_bytes: 50 << 20 };
    const T4: Hardware = Hardware { compute_capability: (7, 5), l2_bytes: 4 << 20 };

    fn module(hardware: &Hardware, layout: &Layout, src: usize, dst: usize) -> Option<Module> {
        match Step::plan(hardware, layout, src as u64, dst as u64).unwrap() {
            Step::Launch(launch) => Some(launch.module),
            _ => None,
        }
    }

    #[test]
    fn the_kernel_follows_alignment() {
        let name = |hardware, rows, cols, width, src, dst| {
            let layout = Layout::matrix(rows, cols, width).unwrap();
            module(hardware, &layout, src, dst).unwrap().to_string()
        };
        assert_eq!(name(&H100, 640, 640, 4, 0, 0), "tile32_aligned.sm_60");
        assert_eq!(name(&H100, 640, 644, 4, 0, 0), "tile32_aligned.sm_80");
        assert_eq!(name(&T4, 640, 644, 4, 0, 0), "tile32_aligned.sm_60");
        assert_eq!(name(&H100, 641, 640, 2, 0, 0), "tile16_skewed.sm_60");
        assert_eq!(name(&H100, 640, 640, 2, 0, 16), "tile16_skewed.sm_60");
        assert_eq!(name(&H100, 640, 640, 16, 8, 0), "tile128_shifted.sm_80");
        assert_eq!(name(&H100, 640, 640, 12, 0, 0), "gather32.sm_60");
        assert_eq!(name(&H100, 640, 640, 12, 0, 2), "gather16.sm_60");
        assert_eq!(name(&H100, 640, 3, 4, 0, 0), "gather32.sm_60");
    }

    #[test]
    fn a_narrow_view_of_wide_rows_is_not_fetched_widely() {
        let layout = Layout::pitched(640, 64, 1, Pitches { src_bytes: 4112, dst_bytes: 640 });
        assert_eq!(module(&H100, &layout.unwrap(), 0, 0).unwrap().arch, Arch::Pascal);
    }

    #[test]
    fn tall_matrices_are_walked_in_panels() {
        let digits = |rows, cols| {
            let layout = Layout::matrix(rows, cols, 4).unwrap();
            Request { hardware: &H100, form: layout.form(), src: 0, dst: 0 }.tiles().1
        };
        assert_eq!(digits(64_000, 640), [1000, 10, 1, 1]);
        assert_eq!(digits(6_400, 644), [100, 11, 1, 1]);
        assert_eq!(digits(64_000, 644), [1, 11, 1000, 1]);
        assert_eq!(digits(64_000, 64_004), [250, 1001, 4, 1]);
    }

    #[test]
    fn the_self_test_reaches_every_module() {
        let reached: HashSet<Module> = small_cases(0)
            .iter()
            .filter_map(|case| module(&H100, case.layout(), case.src_offset, case.dst_offset))
            .collect();
        let missed: Vec<Module> =
            Module::all().filter(|module| !reached.contains(module)).collect();
        assert_eq!(missed, [Launch::evict(0, 0).module]);
    }

    #[test]
    fn a_grid_past_the_limit_is_an_error() {
        let layout = Layout::matrix(1 << 30, 1 << 30, 1).unwrap();
        assert_eq!(
            Step::plan(&H100, &layout, 0, 0).unwrap_err(),
            Error::TooLarge { bytes: 1 << 60 }
        );
    }
}
