//! The choices of a file transpose.

use std::path::PathBuf;

use cornerturn::{BitOrder, NumberType};
use cornerturn_device::Device;

use crate::dtype::Dtype;
use crate::format::Format;
use crate::real::Real;
use crate::shape::Shape;

/// Choices for [`transpose_file`](crate::transpose_file), named as on the command line. Start from
/// the default, and set fields.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Options {
    /// The order of the result's axes, as in NumPy: negative ones count from the end. By default
    /// they are reversed.
    pub axes: Option<Vec<isize>>,
    /// The axes of the result that are reversed. Negative ones count from the end. For a flip with
    /// no transpose, give the `axes` in order.
    pub flip: Vec<isize>,
    /// 90, 180 or 270: the degrees by which an image or a matrix is rotated clockwise, in place of
    /// the transpose. Of more axes, the first two are rotated. There are then no `axes`.
    pub rotate_degrees: Option<u32>,
    /// The type that each number is [converted](cornerturn::Conversion) to, in an npy, npz, raw or
    /// safetensors file. A raw one then needs its `dtype_name`. The result is little-endian.
    pub to_dtype: Option<NumberType>,
    /// What each number is multiplied by, before it is rounded to that type or to its own.
    pub scale: Option<Real>,
    /// What is added to that product.
    pub add: Option<Real>,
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
    /// The output's format: npy or raw, from either. By default it is the one of those two that
    /// the output's extension names, or else the input's.
    pub to: Option<Format>,
    /// The shape of a raw file.
    pub shape: Option<Shape>,
    /// The element of a raw file.
    pub dtype: Option<Dtype>,
    /// The name that `dtype` was parsed from, such as `i16` or `>f4`, or the list of fields that a
    /// `.npy` header has for a structured type. A `Dtype` is only a width, so an npy output needs
    /// this; without it the elements are opaque bytes there.
    pub dtype_name: Option<String>,
    /// Where in each word of a packed raw file the first element is. Such a file needs it.
    pub bit_order: Option<BitOrder>,
    /// The width of those words, to which rows are padded. The default is 8.
    pub word_bits: Option<usize>,
    /// How many bytes come before the matrix in a raw file. They are not copied to the output.
    pub offset_bytes: u64,
    /// The distance from one row of a raw file to the next. By default rows have no gaps.
    pub pitch_bytes: Option<u64>,
    /// Whether to leave out the bytes after a raw file's last whole row, which are otherwise an
    /// error.
    pub ignore_trailing: bool,
    /// Glob patterns that name the tensors to transpose. safetensors needs at least one, and of
    /// an `.npz` the default is every array.
    pub tensors: Vec<String>,
    /// The separator of a text table. By default it is detected.
    pub delimiter: Option<char>,
    /// Whether every character of a text line is a cell. There is then no `delimiter`.
    pub split_characters: bool,
    /// How many lines come before a text table. They are not copied to the output.
    pub skip_rows: usize,
    /// How many lines come after a text table. They are not copied to the output.
    pub skip_footer: usize,
    /// Text lines that start with any of these are left out, wherever they are.
    pub comments: Vec<String>,
    /// The cell that completes the short rows of a text table, which are otherwise an error.
    pub fill: Option<String>,
    /// Whether quotes in a text table are ordinary characters.
    pub no_quotes: bool,
}

/// Defines [`OptionName`] from rows of a variant, its keyword and its field.
macro_rules! option_names {
    ($($variant:ident $keyword:literal $field:ident;)*) => {
        /// One of the [`Options`], as a [`Remedy`](crate::Remedy) names it.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum OptionName {
            $(#[doc = concat!("[`Options::", stringify!($field), "`].")] $variant,)*
        }

        impl OptionName {
            pub(crate) const ALL: &[OptionName] = &[$(OptionName::$variant),*];

            /// Its keyword in Python. With hyphens for underscores, that is also its flag.
            #[doc(hidden)]
            pub fn keyword(self) -> &'static str {
                match self {
                    $(OptionName::$variant => $keyword,)*
                }
            }

            pub(crate) fn field(self) -> &'static str {
                match self {
                    $(OptionName::$variant => stringify!($field),)*
                }
            }

            fn has_default_value(self, options: &Options) -> bool {
                let default = Options::default();
                match self {
                    $(OptionName::$variant => options.$field == default.$field,)*
                }
            }
        }
    };
}

option_names! {
    Axes "axes" axes;
    Device "device" device;
    Threads "threads" threads;
    Memory "memory" memory_bytes;
    TempDir "temp_dir" temp_dir;
    Format "format" format;
    To "to" to;
    Shape "shape" shape;
    Dtype "dtype" dtype;
    BitOrder "bit_order" bit_order;
    WordBits "word_bits" word_bits;
    Offset "offset" offset_bytes;
    Pitch "pitch" pitch_bytes;
    IgnoreTrailing "ignore_trailing" ignore_trailing;
    Tensor "tensor" tensors;
    Delimiter "delimiter" delimiter;
    SkipRows "skip_rows" skip_rows;
    SkipFooter "skip_footer" skip_footer;
    Comment "comment" comments;
    Fill "fill" fill;
    NoQuotes "no_quotes" no_quotes;
    Flip "flip" flip;
    Rotate "rotate" rotate_degrees;
    ToDtype "to_dtype" to_dtype;
    Scale "scale" scale;
    Add "add" add;
}

impl OptionName {
    /// Whether `options` asks for anything by this option.
    pub(crate) fn is_given(self, options: &Options) -> bool {
        match self {
            // Any matrix may be asked for what it gets anyway.
            OptionName::Axes if matches!(options.axes.as_deref(), Some([1 | -1, 0 | -2])) => false,
            OptionName::Delimiter if options.split_characters => true,
            _ => !self.has_default_value(options),
        }
    }
}
