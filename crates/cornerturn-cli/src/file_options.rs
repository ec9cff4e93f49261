//! The options that say how to read a file and what to do with it.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use cornerturn_io::internal::{ByteSize, format_names};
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
    /// The most CPU threads that transpose [default: as many as pay]
    #[arg(long, value_name = "N", value_parser = crate::devices::parse_threads)]
    threads: Option<NonZeroUsize>,
    /// The most memory to use, such as 512M or 2G [default: a quarter of what is available]
    #[arg(long, value_name = "SIZE")]
    memory: Option<ByteSize>,
    /// Where temporary files go [default: the output's directory]
    #[arg(long, value_name = "DIR", value_hint = clap::ValueHint::DirPath)]
    temp_dir: Option<PathBuf>,
    /// The input's format [default: by content, then by extension]
    #[arg(long, value_parser = PossibleValuesParser::new(format_names()).try_map(|name| name.parse::<Format>()))]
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
    /// The tensors to transpose, by name or by a pattern such as '*.weight'; may be repeated
    #[arg(long, value_name = "GLOB", help_heading = "safetensors")]
    tensor: Vec<String>,
    /// The separator: one character, or \t, tab or space [default: detected]
    #[arg(long, value_name = "C", value_parser = delimiter, help_heading = "Text tables")]
    delimiter: Option<char>,
    /// Lines to skip above the table; they are not copied
    #[arg(long, value_name = "N", default_value_t = 0, help_heading = "Text tables")]
    skip_rows: usize,
    /// Complete short rows with this cell, instead of refusing them
    #[arg(long, value_name = "TEXT", allow_negative_numbers = true, help_heading = "Text tables")]
    fill: Option<String>,
    /// Take quotes as ordinary characters
    #[arg(long, help_heading = "Text tables")]
    no_quotes: bool,
}

fn delimiter(text: &str) -> Result<char, &'static str> {
    match text {
        "\\t" | "tab" => Ok('\t'),
        "space" => Ok(' '),
        _ => text.parse().map_err(|_| "expected one character, or \\t, tab or space"),
    }
}

impl From<Arguments> for Options {
    fn from(arguments: Arguments) -> Options {
        let mut options = Options::default();
        options.axes = arguments.axes;
        options.device = arguments.device;
        options.threads = arguments.threads.map_or(0, NonZeroUsize::get);
        options.memory_bytes = arguments.memory.map(|size| size.0);
        options.temp_dir = arguments.temp_dir;
        options.format = arguments.format;
        options.shape = arguments.shape;
        options.dtype = arguments.dtype;
        options.bit_order = arguments.packing.bit_order;
        options.word_bits = arguments.packing.word_bits;
        options.offset_bytes = arguments.offset;
        options.tensors = arguments.tensor;
        options.delimiter = arguments.delimiter;
        options.skip_rows = arguments.skip_rows;
        options.fill = arguments.fill;
        options.no_quotes = arguments.no_quotes;
        options
    }
}
