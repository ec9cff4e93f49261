//! The list of kernels. The planner picks from it, and `cargo xtask kernels` builds it.

use std::fmt;

use crate::tuning::{self, TileSize};

/// The element widths of the tile kernel, which are also the units of the gather kernels.
const WIDTHS_BITS: [usize; 8] = [1, 2, 4, 8, 16, 32, 64, 128];

/// The most that one thread moves with one instruction.
pub(crate) const CHUNK_BYTES: usize = 16;
/// The least that device memory writes without first reading.
pub(crate) const SECTOR_BYTES: usize = 32;
/// What the loads of an [`Arch::Ampere`] module bring into L2.
pub(crate) const WIDE_FETCH_BYTES: usize = 256;

/// What a tile kernel may assume about the starts of rows; see `kernels/tile.cuh`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fit {
    /// Source rows start on units, and destination rows on sectors.
    Aligned,
    /// Source rows start on units.
    Skewed,
    /// Nothing.
    Shifted,
}

/// The proportions of a tile. Only aligned bits have the two skinny ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Outline {
    /// For most matrices.
    Broad,
    /// For destination rows of one chunk, which need only start on chunks.
    Flat,
    /// For source rows of up to one chunk.
    Narrow,
}

/// One instance of a kernel template.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kernel {
    /// `kernels/tile.cuh`, for elements of this many bits.
    Tile(usize, Fit, Outline),
    /// `kernels/gather.cuh`, for units of this many bits.
    Gather(usize),
    /// `kernels/evict.cuh`.
    Evict,
}

impl Kernel {
    /// Every kernel.
    pub fn all() -> impl Iterator<Item = Kernel> {
        let fits = [Fit::Aligned, Fit::Skewed, Fit::Shifted];
        let broad = move |bits| fits.map(|fit| Kernel::Tile(bits, fit, Outline::Broad));
        let skinny =
            [Outline::Flat, Outline::Narrow].map(|outline| Kernel::Tile(1, Fit::Aligned, outline));
        let tiles = WIDTHS_BITS.into_iter().flat_map(broad).chain(skinny);
        tiles.chain(WIDTHS_BITS.map(Kernel::Gather)).chain([Kernel::Evict])
    }

    /// The C++ type that implements it.
    pub fn cpp_type(self) -> String {
        let threads = self.threads();
        match self {
            Kernel::Tile(bits, fit, outline) => {
                let TileSize { rows, cols, .. } = tuning::tile_size(bits, fit, outline);
                format!("Tile<{bits}, {rows}, {cols}, {threads}, Fit::{fit:?}>")
            }
            Kernel::Gather(bits @ ..8) => format!("GatherPacked<{bits}, {threads}>"),
            Kernel::Gather(bits) => {
                let unit =
                    if bits == 8 * CHUNK_BYTES { "Chunk".into() } else { format!("u{bits}") };
                format!("Gather<{unit}, {}, {threads}>", tuning::gather_cols(bits / 8))
            }
            Kernel::Evict => format!("Evict<{threads}>"),
        }
    }

    /// How many of its blocks should fit on a multiprocessor, which sets its register budget.
    pub fn resident_blocks(self) -> usize {
        match self {
            Kernel::Tile(bits, fit, outline) => tuning::tile_size(bits, fit, outline).resident,
            Kernel::Gather(_) | Kernel::Evict => tuning::RESIDENT_PLAIN_BLOCKS,
        }
    }

    pub(crate) fn threads(self) -> usize {
        match self {
            Kernel::Tile(bits, fit, outline) => tuning::tile_size(bits, fit, outline).threads,
            Kernel::Gather(_) | Kernel::Evict => tuning::PLAIN_THREADS,
        }
    }
}

/// The name of its entry point.
impl fmt::Display for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Kernel::Tile(bits, _, Outline::Flat) => write!(f, "tile{bits}_flat"),
            Kernel::Tile(bits, _, Outline::Narrow) => write!(f, "tile{bits}_narrow"),
            Kernel::Tile(bits, Fit::Aligned, _) => write!(f, "tile{bits}_aligned"),
            Kernel::Tile(bits, Fit::Skewed, _) => write!(f, "tile{bits}_skewed"),
            Kernel::Tile(bits, Fit::Shifted, _) => write!(f, "tile{bits}_shifted"),
            Kernel::Gather(bits) => write!(f, "gather{bits}"),
            Kernel::Evict => f.write_str("evict"),
        }
    }
}

/// The oldest architecture that a module runs on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Arch {
    /// The baseline.
    Pascal,
    /// Loads fetch whole 256-byte blocks into L2.
    Ampere,
}

impl Arch {
    /// Its compute capability is this, point zero.
    pub const fn major(self) -> u32 {
        match self {
            Arch::Pascal => 6,
            Arch::Ampere => 8,
        }
    }
}

/// One file of PTX. Each holds one kernel, so that the driver compiles only what is used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Module {
    /// What it holds.
    pub kernel: Kernel,
    /// What it was built for.
    pub arch: Arch,
}

impl Module {
    /// Every module.
    pub fn all() -> impl Iterator<Item = Module> {
        Kernel::all().flat_map(|kernel| {
            let ampere = matches!(kernel, Kernel::Tile(.., Outline::Broad)).then_some(Arch::Ampere);
            [Arch::Pascal].into_iter().chain(ampere).map(move |arch| Module { kernel, arch })
        })
    }

    pub(crate) fn ptx(self) -> &'static str {
        const BY_NAME: &[(&str, &str)] = include!("../ptx/index.rs");
        let name = self.to_string();
        let found = BY_NAME.iter().find(|entry| entry.0 == name);
        found.expect("`cargo xtask kernels` builds every module").1
    }
}

/// The stem of its file name.
impl fmt::Display for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.sm_{}0", self.kernel, self.arch.major())
    }
}
