//! The options that say how to read a file and what to do with it.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use cornerturn_io::internal::{ByteSize, format_names, parse_number_type};
use cornerturn_io::{Device, Dtype, Format, NumberType, Options, ParseError, Real, Shape};

const CONVERSION: &str = "Conversion of npy, npz, raw and safetensors";

#[derive(clap::Args)]
#[group(skip)]
// A message's advice can then be appended to the command that it is about.
#[command(args_override_self = true)]
pub(crate) struct Arguments {
    /// The order of the result's axes, as in NumPy, such as 2,0,1 [default: reversed]
    #[arg(long, value_name = "A,B,..", value_delimiter = ',', allow_hyphen_values = true)]
    #[arg(action = clap::ArgAction::Set)]
    axes: Option<Vec<isize>>,
    /// Reverse these axes of the result, such as 0,1; for a mirror, give --axes 0,1 --flip 1
    #[arg(long, value_name = "A,B,..", value_delimiter = ',', allow_hyphen_values = true)]
    flip: Vec<isize>,
    /// Rotate an image or a matrix clockwise, in place of the transpose
    #[arg(long, value_name = "DEGREES", allow_negative_numbers = true, value_parser = PossibleValuesParser::new(["90", "180", "270"]).try_map(|degrees| degrees.parse::<u32>()))]
    rotate: Option<u32>,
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
    /// The output's format, for an npy or raw input [default: by its extension, or the input's]
    #[arg(long, value_name = "FORMAT", value_parser = PossibleValuesParser::new(["npy", "raw"]).try_map(|name| name.parse::<Format>()))]
    to: Option<Format>,
    /// Convert each number to this type, such as f32, bf16 or u8; integers round and saturate
    #[arg(long, value_name = "TYPE", value_parser = parse_number_type, help_heading = CONVERSION)]
    to_dtype: Option<NumberType>,
    /// Multiply each number by this, such as 0.195 or 1/255
    #[arg(long, value_name = "X", allow_hyphen_values = true, help_heading = CONVERSION)]
    scale: Option<Real>,
    /// Then add this
    #[arg(long, value_name = "X", allow_hyphen_values = true, help_heading = CONVERSION)]
    add: Option<Real>,
    /// The input's shape, such as 7000x6000, autox385 or 480x640x3
    #[arg(long, value_name = "RxC", help_heading = "Raw files")]
    shape: Option<Shape>,
    /// u8 ... f64, bf16, NumPy's float32 or '>i2' and their like, bytesN, or b1, b2 or b4
    #[arg(long, value_name = "TYPE", value_parser = dtype, help_heading = "Raw files")]
    dtype: Option<(Dtype, String)>,
    /// Bytes to skip before the matrix; they are not copied
    #[arg(long, value_name = "BYTES", default_value_t = 0, help_heading = "Raw files")]
    offset: u64,
    /// The distance from one row to the next, if rows are padded; the padding is not copied
    #[arg(long, value_name = "BYTES", help_heading = "Raw files")]
    pitch: Option<u64>,
    /// Leave out the bytes after the last whole row, instead of refusing them
    #[arg(long, help_heading = "Raw files")]
    ignore_trailing: bool,
    #[command(flatten)]
    packing: crate::packing::Arguments,
    /// The tensors to transpose, by name or by a pattern such as '*.weight'; may be repeated [default for npz: all]
    #[arg(long, value_name = "GLOB", help_heading = "safetensors and npz")]
    tensor: Vec<String>,
    /// The separator: one character, or \t, tab or space; with '', each character is a cell [default: detected]
    #[arg(long, value_name = "C", value_parser = delimiter, help_heading = "Text tables")]
    delimiter: Option<String>,
    /// Lines to skip above the table; they are not copied
    #[arg(long, value_name = "N", default_value_t = 0, help_heading = "Text tables")]
    skip_rows: usize,
    /// Lines to skip below the table; they are not copied
    #[arg(long, value_name = "N", default_value_t = 0, help_heading = "Text tables")]
    skip_footer: usize,
    /// Leave out the lines that start with this, wherever they are; may be repeated
    #[arg(long, value_name = "PREFIX", help_heading = "Text tables")]
    comment: Vec<String>,
    /// Complete short rows with this cell, instead of refusing them
    #[arg(long, value_name = "TEXT", allow_negative_numbers = true, help_heading = "Text tables")]
    fill: Option<String>,
    /// Take quotes as ordinary characters
    #[arg(long, help_heading = "Text tables")]
    no_quotes: bool,
}

/// The element's width, and its name for an npy output.
fn dtype(name: &str) -> Result<(Dtype, String), ParseError> {
    Ok((name.parse()?, name.into()))
}

/// One character, or none.
fn delimiter(text: &str) -> Result<String, &'static str> {
    match text {
        "\\t" | "tab" => Ok("\t".into()),
        "space" => Ok(" ".into()),
        _ if text.chars().count() <= 1 => Ok(text.into()),
        _ => Err("expected one character, or \\t, tab, space or ''"),
    }
}

impl From<Arguments> for Options {
    fn from(arguments: Arguments) -> Options {
        let mut options = Options::default();
        options.axes = arguments.axes;
        options.flip = arguments.flip;
        options.rotate_degrees = arguments.rotate;
        (options.to_dtype, options.scale, options.add) =
            (arguments.to_dtype, arguments.scale, arguments.add);
        options.device = arguments.device;
        options.threads = arguments.threads.map_or(0, NonZeroUsize::get);
        options.memory_bytes = arguments.memory.map(|size| size.0);
        options.temp_dir = arguments.temp_dir;
        options.format = arguments.format;
        options.to = arguments.to;
        options.shape = arguments.shape;
        (options.dtype, options.dtype_name) = arguments.dtype.unzip();
        options.bit_order = arguments.packing.bit_order;
        options.word_bits = arguments.packing.word_bits;
        options.offset_bytes = arguments.offset;
        options.pitch_bytes = arguments.pitch;
        options.ignore_trailing = arguments.ignore_trailing;
        options.tensors = arguments.tensor;
        options.delimiter = arguments.delimiter.as_ref().and_then(|text| text.chars().next());
        options.split_characters = arguments.delimiter.is_some_and(|text| text.is_empty());
        options.skip_footer = arguments.skip_footer;
        options.comments = arguments.comment;
        options.skip_rows = arguments.skip_rows;
        options.fill = arguments.fill;
        options.no_quotes = arguments.no_quotes;
        options
    }
}
