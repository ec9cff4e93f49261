//! The list of kernels. The planner picks from it, and `cargo xtask kernels` builds it.

use std::borrow::Cow;
use std::fmt;

use cornerturn::backend::in_place::Direction;

use crate::tuning::{self, Block};

/// The element widths of the tile kernels.
pub(crate) const TILE_BITS: [usize; 9] = [1, 2, 4, 8, 16, 24, 32, 64, 128];
/// The packed ones among them.
const PACKED_BITS: [usize; 3] = [1, 2, 4];
/// The units in bytes that the box kernels gather.
const BOX_UNITS: [usize; 3] = [1, 2, WORD_BYTES];
/// The units in bytes in which wide elements and blocks move.
pub(crate) const SLICE_UNITS: [usize; 3] = [1, 4, 16];

/// The threads that run in step.
pub(crate) const WARP: usize = 32;
/// A register, and a bank of shared memory.
pub(crate) const WORD_BYTES: usize = 4;
/// The most that one thread moves with one instruction.
pub(crate) const CHUNK_BYTES: usize = 16;
/// The least that device memory writes without first reading.
pub(crate) const SECTOR_BYTES: usize = 32;
/// What the loads of a module with wide fetches bring into L2.
pub(crate) const WIDE_FETCH_BYTES: usize = 256;

/// The major compute capability that the PTX is built for: Pascal.
pub const OLDEST_MAJOR: u32 = 6;
/// The first that has wide fetches: Ampere.
pub(crate) const WIDE_FETCH_MAJOR: u32 = 8;

/// What a tile kernel may assume about the starts of rows; see `kernels/tile_shape.cuh`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fit {
    /// Source rows start on units, and destination rows on sectors.
    Aligned,
    /// Source rows start on units.
    Skewed,
    /// Nothing.
    Shifted,
    /// Nothing, and there is no halo.
    Ragged,
}

/// The proportions of a tile. Only bits have the narrow one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Outline {
    /// For most matrices.
    Broad,
    /// For source rows that fit one tile of it.
    Narrow,
}

/// Which side of a matrix is the short one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Aspect {
    /// The source has a few long rows.
    Wide,
    /// The source has many short rows.
    Tall,
}

/// One instance of a kernel template in `kernels/`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kernel {
    /// `tile.cuh`, for elements of this many bits.
    Tile(usize, Fit, Outline),
    /// `strip_wide.cuh` or `strip_tall.cuh`, for elements of this many bits.
    Strip(usize, Aspect),
    /// `boxes.cuh`, for units of this many bytes.
    Boxes(usize),
    /// The same with smaller boxes, for words.
    SmallBoxes,
    /// `gather.cuh`, for units of this many bits.
    Gather(usize),
    /// `swap_tiles.cuh`, for elements of this many bits.
    SwapTiles(usize, Fit),
    /// `swap_boxes.cuh`, for units of this many bytes.
    SwapBoxes(usize),
    /// `swap_plain.cuh`, for units of this many bytes.
    SwapWide(usize),
    /// `swap_plain.cuh`, for elements of this many bits.
    SwapPacked(usize),
    /// `bands.cuh`, for units of this many bytes.
    Bands(usize, Direction),
    /// `chains.cuh`, for units of this many bytes.
    Chains(usize, Direction),
    /// `evict.cuh`.
    Evict,
}

impl Kernel {
    /// Every kernel.
    pub fn all() -> Vec<Kernel> {
        use Kernel::*;
        let mut all = vec![Evict, SmallBoxes];
        let fits = [Fit::Aligned, Fit::Skewed, Fit::Shifted];
        all.extend(fits.map(|fit| Tile(1, fit, Outline::Narrow)));
        for bits in TILE_BITS {
            all.extend(fits.map(|fit| Tile(bits, fit, Outline::Broad)));
            if bits.is_power_of_two() {
                all.extend([Gather(bits), SwapTiles(bits, Fit::Aligned)]);
            }
        }
        for bits in PACKED_BITS {
            all.extend([Strip(bits, Aspect::Wide), Strip(bits, Aspect::Tall)]);
            all.extend([SwapTiles(bits, Fit::Ragged), SwapPacked(bits)]);
        }
        for unit in BOX_UNITS {
            all.extend([Boxes(unit), SwapBoxes(unit)]);
            all.extend([Bands(unit, Direction::ToSegments), Bands(unit, Direction::ToSlots)]);
        }
        for unit in SLICE_UNITS {
            all.extend([SwapWide(unit), Chains(unit, Direction::ToSegments)]);
        }
        all.push(Chains(CHUNK_BYTES, Direction::ToSlots));
        all
    }

    /// The C++ type that implements it.
    pub fn cpp_type(self) -> String {
        let Block { threads, .. } = tuning::block(self);
        let unit =
            |bytes| if bytes == CHUNK_BYTES { "Chunk".into() } else { format!("u{}", 8 * bytes) };
        let boxes = |bytes| {
            let tuning::BoxSize { loads, shared_bytes } = tuning::box_size(self);
            format!("{}, {threads}, {loads}, {shared_bytes}", unit(bytes))
        };
        match self {
            Kernel::Tile(bits, fit, outline) => {
                let tuning::TileSize { rows, cols, parts, .. } =
                    tuning::tile_size(bits, fit, outline);
                format!("Tile<{bits}, {rows}, {cols}, {parts}, {threads}, Fit::{fit:?}>")
            }
            Kernel::Strip(bits, aspect) => {
                let (loaded, shared) =
                    (tuning::STRIP_LOADED_WORDS, tuning::strip_shared_words(self));
                let sizes = format!("{bits}, {threads}, {loaded}, {shared}");
                match aspect {
                    Aspect::Wide => format!("WideStrip<{sizes}>"),
                    Aspect::Tall => format!("TallStrip<{sizes}, {}>", tuning::STRIP_BURST_WORDS),
                }
            }
            Kernel::Boxes(bytes) => format!("Boxes<{}>", boxes(bytes)),
            Kernel::SmallBoxes => format!("Boxes<{}>", boxes(WORD_BYTES)),
            Kernel::Gather(bits @ ..8) => format!("GatherPacked<{bits}, {threads}>"),
            Kernel::Gather(bits) => {
                format!("Gather<{}, {}, {threads}>", unit(bits / 8), tuning::gather_cols(bits / 8))
            }
            Kernel::SwapTiles(bits, fit) => {
                let side = tuning::swap_tile_size(bits, fit).cols;
                format!("SwapTiles<{bits}, {side}, {threads}, Fit::{fit:?}>")
            }
            Kernel::SwapBoxes(bytes) => format!("SwapBoxes<{}>", boxes(bytes)),
            Kernel::SwapWide(bytes) => format!("SwapWide<{}, {threads}>", unit(bytes)),
            Kernel::SwapPacked(bits) => format!("SwapPacked<{bits}, {threads}>"),
            Kernel::Bands(bytes, way) => format!("Bands<{}, Direction::{way:?}>", boxes(bytes)),
            Kernel::Chains(bytes, way) => {
                let depth = tuning::chain_depth(bytes);
                format!("Chains<{}, {threads}, {depth}, Direction::{way:?}>", unit(bytes))
            }
            Kernel::Evict => format!("Evict<{threads}>"),
        }
    }

    /// How many of its blocks should fit on a multiprocessor, which sets its register budget.
    pub fn resident_blocks(self) -> usize {
        tuning::block(self).resident
    }

    pub(crate) fn threads(self) -> usize {
        tuning::block(self).threads
    }
}

/// The name of its entry point, and the stem of its file.
impl fmt::Display for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lower = |name: &dyn fmt::Debug| format!("{name:?}").to_lowercase();
        let way = |way| if way == Direction::ToSegments { "tall" } else { "wide" };
        match *self {
            Kernel::Tile(bits, fit, Outline::Broad) => write!(f, "tile{bits}_{}", lower(&fit)),
            Kernel::Tile(bits, fit, outline) => {
                write!(f, "tile{bits}_{}_{}", lower(&fit), lower(&outline))
            }
            Kernel::Strip(bits, aspect) => write!(f, "strip{bits}_{}", lower(&aspect)),
            Kernel::Boxes(bytes) => write!(f, "boxes{}", 8 * bytes),
            Kernel::SmallBoxes => f.write_str("small_boxes32"),
            Kernel::Gather(bits) => write!(f, "gather{bits}"),
            Kernel::SwapTiles(bits, fit) => write!(f, "swap_tiles{bits}_{}", lower(&fit)),
            Kernel::SwapBoxes(bytes) => write!(f, "swap_boxes{}", 8 * bytes),
            Kernel::SwapWide(bytes) => write!(f, "swap_wide{}", 8 * bytes),
            Kernel::SwapPacked(bits) => write!(f, "swap_packed{bits}"),
            Kernel::Bands(bytes, direction) => write!(f, "bands{}_{}", 8 * bytes, way(direction)),
            Kernel::Chains(bytes, direction) => write!(f, "chains{}_{}", 8 * bytes, way(direction)),
            Kernel::Evict => f.write_str("evict"),
        }
    }
}

/// What the driver compiles at once. Each holds one kernel, so that it compiles only what is used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Module {
    /// What it holds.
    pub kernel: Kernel,
    /// Whether its loads fetch whole 256-byte blocks into L2.
    pub wide_fetches: bool,
}

impl Module {
    /// The module that runs on every GPU.
    pub(crate) fn plain(kernel: Kernel) -> Module {
        Module { kernel, wide_fetches: false }
    }

    /// Its PTX. `kernels/memory.cuh` marks the loads that can take the hint for wide fetches, which
    /// saves embedding each kernel twice.
    pub fn ptx(self) -> Cow<'static, str> {
        const BY_NAME: &[(&str, &str)] = include!("../ptx/index.rs");
        let name = self.kernel.to_string();
        let found = BY_NAME.iter().find(|entry| entry.0 == name);
        let ptx = found.expect("`cargo xtask kernels` builds every kernel").1;
        if !self.wide_fetches {
            return ptx.into();
        }
        ptx.replace(
            &format!(".target sm_{OLDEST_MAJOR}0"),
            &format!(".target sm_{WIDE_FETCH_MAJOR}0"),
        )
        .replace("/*wide*/ld.global.nc", "ld.global.nc.L2::256B")
        .replace("/*wide*/ld.global", "ld.global.L2::256B")
        .into()
    }
}

impl fmt::Display for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.kernel, if self.wide_fetches { " with wide fetches" } else { "" })
    }
}
