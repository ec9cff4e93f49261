//! The options that say how to read a file and what to do with it.

use std::num::NonZeroUsize;

use cornerturn_io::{Device, Dtype, Format, Options, Shape};

#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct Arguments {
    /// The order of the result's axes, as in NumPy, such as 2,0,1 [default: reversed]
    #[arg(long, value_name = "A,B,..", value_delimiter = ',', allow_hyphen_values = true)]
    #[arg(action = clap::ArgAction::Set)]
    axes: Option<Vec<isize>>,
    /// cpu, cuda or cuda:N
    #[arg(long, default_value_t)]
    device: Device,
    /// The most CPU threads to use [default: all]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// npy or raw [default: by content, then by extension]
    #[arg(long)]
    format: Option<Format>,
    /// The input's shape, such as 7000x6000, autox385 or 480x640x3
    #[arg(long, value_name = "RxC", help_heading = "Raw files")]
    shape: Option<Shape>,
    /// u8 ... f64, bf16, a NumPy name such as float32, bytesN, or b1, b2 or b4
    #[arg(long, value_name = "TYPE", help_heading = "Raw files")]
    dtype: Option<Dtype>,
    /// Bytes to skip before the matrix; they are not copied
    #[arg(long, value_name = "BYTES", default_value_t = 0, help_heading = "Raw files")]
    offset: u64,
    #[command(flatten)]
    packing: crate::packing::Arguments,
}

impl From<Arguments> for Options {
    fn from(arguments: Arguments) -> Options {
        let mut options = Options::default();
        options.axes = arguments.axes;
        options.device = arguments.device;
        options.threads = arguments.threads.map_or(0, NonZeroUsize::get);
        options.format = arguments.format;
        options.shape = arguments.shape;
        options.dtype = arguments.dtype;
        options.bit_order = arguments.packing.bit_order;
        options.word_bits = arguments.packing.word_bits;
        options.offset_bytes = arguments.offset;
        options
    }
}
