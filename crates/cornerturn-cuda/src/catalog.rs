//! The list of kernels. The planner picks from it, and `cargo xtask kernels` builds it.

use std::fmt;

use crate::tuning;

/// The element widths of the tile kernel, which are also the units of the gather kernel.
const WIDTHS: [usize; 5] = [1, 2, 4, 8, 16];

/// The most that one thread moves with one instruction.
pub(crate) const CHUNK_BYTES: usize = 16;
/// The least that device memory writes without first reading.
pub(crate) const SECTOR_BYTES: usize = 32;
/// What the loads of an [`Arch::Ampere`] module bring into L2.
pub(crate) const WIDE_FETCH_BYTES: usize = 256;

/// What a tile kernel may assume about the starts of rows; see `kernels/tile.cuh`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fit {
    /// Source rows start on chunks, and destination rows on sectors.
    Aligned,
    /// Source rows start on chunks.
    Skewed,
    /// Nothing.
    Shifted,
}

/// One instance of a kernel template.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kernel {
    /// `kernels/tile.cuh`, for elements of this many bytes.
    Tile(usize, Fit),
    /// `kernels/gather.cuh`, for units of this many bytes.
    Gather(usize),
    /// `kernels/evict.cuh`.
    Evict,
}

impl Kernel {
    /// Every kernel.
    pub fn all() -> impl Iterator<Item = Kernel> {
        let fits = [Fit::Aligned, Fit::Skewed, Fit::Shifted];
        let tiles =
            WIDTHS.into_iter().flat_map(move |width| fits.map(|fit| Kernel::Tile(width, fit)));
        tiles.chain(WIDTHS.map(Kernel::Gather)).chain([Kernel::Evict])
    }

    /// The C++ type that implements it.
    pub fn cpp_type(self) -> String {
        let threads = self.threads();
        match self {
            Kernel::Tile(width, fit) => {
                let (rows, cols) = tuning::tile_shape(width);
                format!("Tile<{width}, {rows}, {cols}, {threads}, Fit::{fit:?}>")
            }
            Kernel::Gather(width) => {
                let unit =
                    if width == CHUNK_BYTES { "Chunk".into() } else { format!("u{}", 8 * width) };
                format!("Gather<{unit}, {}, {threads}>", tuning::gather_cols(width))
            }
            Kernel::Evict => format!("Evict<{threads}>"),
        }
    }

    /// How many of its blocks should fit on a multiprocessor, which sets its register budget.
    pub fn resident_blocks(self) -> usize {
        match self {
            Kernel::Tile(width, _) => tuning::resident_tiles(width),
            Kernel::Gather(_) | Kernel::Evict => tuning::RESIDENT_PLAIN_BLOCKS,
        }
    }

    pub(crate) fn threads(self) -> usize {
        match self {
            Kernel::Tile(..) => tuning::TILE_THREADS,
            Kernel::Gather(_) | Kernel::Evict => tuning::PLAIN_THREADS,
        }
    }
}

/// The name of its entry point.
impl fmt::Display for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Kernel::Tile(width, Fit::Aligned) => write!(f, "tile{width}_aligned"),
            Kernel::Tile(width, Fit::Skewed) => write!(f, "tile{width}_skewed"),
            Kernel::Tile(width, Fit::Shifted) => write!(f, "tile{width}_shifted"),
            Kernel::Gather(width) => write!(f, "gather{width}"),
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
            let ampere = matches!(kernel, Kernel::Tile(..)).then_some(Arch::Ampere);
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
