//! `cornerturn transpose`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use cornerturn_io::{Device, Dtype, Format, Options, Shape, transpose_file};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The file to read, or - for standard input
    input: PathBuf,
    /// The file to write, which may be INPUT, or - for standard output
    output: PathBuf,
    /// cpu, cuda or cuda:N
    #[arg(long, default_value_t)]
    device: Device,
    /// The most CPU threads to use [default: all]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// npy or raw [default: by content, then by extension]
    #[arg(long)]
    format: Option<Format>,
    /// The input's rows and columns, such as 7000x6000 or autox385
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

pub(crate) fn run(arguments: Arguments) -> anyhow::Result<()> {
    let mut options = Options::default();
    options.device = arguments.device;
    options.threads = arguments.threads.map_or(0, NonZeroUsize::get);
    options.format = arguments.format;
    options.shape = arguments.shape;
    options.dtype = arguments.dtype;
    options.bit_order = arguments.packing.bit_order;
    options.word_bits = arguments.packing.word_bits;
    options.offset_bytes = arguments.offset;
    Ok(transpose_file(arguments.input, arguments.output, &options)?)
}
