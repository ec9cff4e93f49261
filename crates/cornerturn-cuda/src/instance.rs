//! The template arguments of each kernel: where the catalog meets the tuning constants.

use cornerturn::Side;

use crate::catalog::{Kernel, Outline};
use crate::hardware::{DWORD_BYTES, VECTOR_BYTES};
use crate::tuning;
use crate::widths::Widths;

impl Kernel {
    /// The C++ type that implements it.
    pub fn cpp_type(self) -> String {
        let threads = self.threads();
        let unit =
            |bytes| if bytes == VECTOR_BYTES { "Vector".into() } else { format!("u{}", 8 * bytes) };
        let boxes = |bytes| {
            let tuning::BoxSize { loads, shared_bytes } = tuning::box_size(self);
            format!("{}, {threads}, {loads}, {shared_bytes}", unit(bytes))
        };
        let working = |is_f64| if is_f64 { "double" } else { "float" };
        let converter = |Widths { is_complex, is_f64, to_bytes, .. }| {
            format!("Converter<{}, {}, {is_complex}>", unit(to_bytes), working(is_f64))
        };
        match self {
            Kernel::Tile(bits, fit, outline) => {
                let tuning::BlockTile { rows, cols, parts, .. } =
                    tuning::tile_size(bits, fit, outline);
                format!("Tile<{bits}, {rows}, {cols}, {parts}, {threads}, Fit::{fit:?}>")
            }
            Kernel::Strips(bits) => {
                let (loaded, shared) =
                    (tuning::STRIP_LOADED_DWORDS, tuning::strip_shared_dwords(self));
                format!("Strips<{bits}, {threads}, {loaded}, {shared}>")
            }
            Kernel::PackedBoxes(bits, bytes) => {
                let (loads, shared) =
                    (tuning::packed_box_loads(self), tuning::PACKED_BOX_SHARED_BYTES);
                format!("PackedBoxes<{bits}, {}, {threads}, {loads}, {shared}>", unit(bytes))
            }
            Kernel::Boxes(bytes) => format!("Boxes<{}>", boxes(bytes)),
            Kernel::SmallBoxes => format!("Boxes<{}>", boxes(DWORD_BYTES)),
            Kernel::Gather(bits) => {
                format!("Gather<{}, {}, {threads}>", unit(bits / 8), tuning::gather_cols(bits / 8))
            }
            Kernel::SwapTiles(bits, fit) => {
                let side = tuning::swap_tile_size(bits, fit).cols;
                format!("SwapTiles<{bits}, {side}, {threads}, Fit::{fit:?}>")
            }
            Kernel::SwapBoxes(bytes) => format!("SwapBoxes<{}>", boxes(bytes)),
            Kernel::SwapElements(bytes) => format!("SwapElements<{}, {threads}>", unit(bytes)),
            Kernel::Bands(bytes) => format!("Bands<{}>", boxes(bytes)),
            Kernel::Chains(bytes) => {
                let depth = tuning::chain_depth(bytes);
                format!("Chains<{}, {threads}, {depth}>", unit(bytes))
            }
            Kernel::ConvertTile(widths, fit) => {
                let tuning::BlockTile { rows, cols, .. } = tuning::convert_tile_size(widths, fit);
                let (converter, from) = (converter(widths), widths.from_bytes);
                format!("ConvertTile<{converter}, {from}, {rows}, {cols}, {threads}, Fit::{fit:?}>")
            }
            Kernel::ConvertBoxes(widths) => {
                let tuning::BoxSize { loads, shared_bytes } = tuning::box_size(self);
                let from = format!("{}, {}", widths.least_from_bytes(), widths.from_bytes);
                let converter = converter(widths);
                format!("ConvertBoxes<{converter}, {from}, {threads}, {loads}, {shared_bytes}>")
            }
            Kernel::ConvertElements(bits) => {
                format!("ConvertElements<{}, {threads}>", working(bits == 64))
            }
            Kernel::ListTiles(bits, fit) => {
                format!("ListTiles<{}>", Kernel::Tile(bits, fit, Outline::Broad))
            }
            Kernel::ListGather => format!("ListGather<{threads}, {}>", tuning::LIST_THREAD_UNITS),
            Kernel::ListBoxes(bytes, side) => {
                format!("ListBoxes<{}, {}>", side == Side::Source, boxes(bytes))
            }
            Kernel::Evict => format!("Evict<{threads}>"),
        }
    }

    /// How many of its blocks should fit on a multiprocessor, which sets its register budget.
    pub fn resident_blocks(self) -> usize {
        tuning::block_size(self).resident
    }

    pub(crate) fn threads(self) -> usize {
        tuning::block_size(self).threads
    }
}
