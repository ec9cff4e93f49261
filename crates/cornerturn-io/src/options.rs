//! The choices of a file transpose.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use cornerturn::BitOrder;
use cornerturn::backend::Permutation;

use crate::input::Input;
use crate::{Dtype, Error, Format, ParseError, Shape};

/// Choices for [`transpose_file`](crate::transpose_file), named as on the command line, which
/// is also how messages spell them. Start from the default, and set fields.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Options {
    /// The order of the result's axes, as in NumPy: negative ones count from the end. By default
    /// they are reversed.
    pub axes: Option<Vec<isize>>,
    /// Where the work is done.
    pub device: Device,
    /// The most CPU threads to use; 0 for no limit.
    pub threads: usize,
    /// The most memory for buffers. The process takes up to 32 MiB more. The default is a quarter
    /// of what is available.
    pub memory_bytes: Option<u64>,
    /// Where temporary files go. The default is the output's directory, or else the system's.
    pub temp_dir: Option<PathBuf>,
    /// The input's format. By default it is told by content, and then by extension.
    pub format: Option<Format>,
    /// The shape of a raw file.
    pub shape: Option<Shape>,
    /// The element of a raw file.
    pub dtype: Option<Dtype>,
    /// Where in each word of a packed raw file the first element is. Such a file needs it.
    pub bit_order: Option<BitOrder>,
    /// The width of those words, to which rows are padded. The default is 8.
    pub word_bits: Option<usize>,
    /// How many bytes come before the matrix in a raw file. They are not copied to the output.
    pub offset_bytes: u64,
    /// Glob patterns that name the tensors to transpose. A safetensors file needs at least one.
    pub tensors: Vec<String>,
    /// The separator of a text table. By default it is detected.
    pub delimiter: Option<char>,
    /// How many lines come before a text table. They are not copied to the output.
    pub skip_rows: usize,
    /// The cell that completes the short rows of a text table, which are otherwise an error.
    pub fill: Option<String>,
    /// Whether quotes in a text table are ordinary characters.
    pub no_quotes: bool,
}

impl Options {
    /// The order of the result's axes, for an input that has `rank` of them.
    pub(crate) fn axes_for(&self, input: &Input, rank: usize) -> Result<Vec<usize>, Error> {
        match Permutation::<Vec<usize>>::signed(self.axes.as_deref(), rank) {
            Ok(axes) => Ok(axes.to_vec()),
            Err(why) => {
                Err(Error::Usage(format!("--axes does not fit {}: {why}", input.path().display())))
            }
        }
    }
}

/// A processor, written `cpu`, `cuda` or `cuda:N`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Device {
    /// The host's own.
    #[default]
    Cpu,
    /// The NVIDIA GPU with this number.
    Cuda(usize),
}

impl FromStr for Device {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        match text {
            "cpu" => Ok(Device::Cpu),
            "cuda" => Ok(Device::Cuda(0)),
            _ => {
                let ordinal = text.strip_prefix("cuda:").and_then(|number| number.parse().ok());
                ordinal.map(Device::Cuda).ok_or(ParseError("cpu, cuda or cuda:N"))
            }
        }
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Device::Cpu => f.pad("cpu"),
            Device::Cuda(ordinal) => f.pad(&format!("cuda:{ordinal}")),
        }
    }
}
