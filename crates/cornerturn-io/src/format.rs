//! The table of formats.

use std::fmt;
use std::path::Path;
use std::str::FromStr;
use std::sync::LazyLock;

use cornerturn_device::{ParseError, expected};

/// Passes the table to the macro `$reader`. This file reads the enum and the names from it, and
/// `formats/registry.rs` reads the handlers, so that neither imports what it does not need.
///
/// A row has a variant, its name, which is also an extension, its other extensions, and its handler
/// within `formats`. Of two formats that a file fits equally well, the earlier is taken.
macro_rules! format_table {
    ($reader:ident) => {
        $reader! {
            /// NumPy's `.npy`, versions 1 to 3.
            Npy "npy" [] npy::HANDLER;
            /// Elements in row-major order, and nothing else.
            Raw "raw" [] raw::HANDLER;
            /// Netpbm images.
            Pnm "pnm" ["pbm", "pgm", "ppm", "pam", "pfm"] netpbm::HANDLER;
            /// PNG images.
            Png "png" ["apng"] png::HANDLER;
            /// Text tables whose separator is a comma, or anything else but a tab.
            Csv "csv" [] text::CSV;
            /// Text tables whose separator is a tab.
            Tsv "tsv" [] text::TSV;
            /// PLINK 1 genotypes.
            Bed "bed" [] bed::HANDLER;
            /// Named tensors in a safetensors file.
            Safetensors "safetensors" [] safetensors::HANDLER;
            /// A checkpoint of several safetensors files, given by its JSON index.
            SafetensorsIndex "safetensors-index" ["index.json"] safetensors::INDEX;
            /// NumPy's `.npz`: named arrays in a zip archive.
            Npz "npz" [] npz::HANDLER;
        }
    };
}
pub(crate) use format_table;

macro_rules! define_format {
    ($($(#[$doc:meta])* $variant:ident $name:literal $extensions:tt $handler:path;)*) => {
        /// A file format.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Format {
            $($(#[$doc])* $variant,)*
        }

        impl Format {
            pub(crate) const ALL: &[Format] = &[$(Format::$variant),*];

            pub(crate) fn name(self) -> &'static str {
                match self {
                    $(Format::$variant => $name,)*
                }
            }

            fn other_extensions(self) -> &'static [&'static str] {
                match self {
                    $(Format::$variant => &$extensions,)*
                }
            }
        }
    };
}
format_table!(define_format);

impl Format {
    /// The format that a file's name promises, in any case and with or without `.gz`. An extension
    /// may have several parts.
    pub(crate) fn by_extension(path: &Path) -> Option<Format> {
        let name = if is_named_gzip(path) { path.file_stem() } else { path.file_name() };
        let name = name?.to_string_lossy().to_ascii_lowercase();
        let ends_in = |extension: &&str| {
            let stem = name.strip_suffix(extension).and_then(|rest| rest.strip_suffix('.'));
            stem.is_some_and(|stem| !stem.is_empty())
        };
        let is_named =
            |it: &Format| ends_in(&it.name()) || it.other_extensions().iter().any(ends_in);
        Format::ALL.iter().copied().find(is_named)
    }

    pub(crate) fn is_table(self) -> bool {
        matches!(self, Format::Csv | Format::Tsv)
    }
}

/// What [`Format`] parses.
pub fn format_names() -> impl Iterator<Item = &'static str> {
    Format::ALL.iter().map(|format| format.name())
}

/// The names of some formats in a sentence, as in "npy, raw or png".
pub(crate) fn listed(formats: impl IntoIterator<Item = Format>, conjunction: &str) -> String {
    match &formats.into_iter().map(Format::name).collect::<Vec<_>>()[..] {
        [others @ .., last] if !others.is_empty() => {
            format!("{} {conjunction} {last}", others.join(", "))
        }
        one_or_none => one_or_none.concat(),
    }
}

pub(crate) fn is_named_gzip(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz"))
}

impl FromStr for Format {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        static NAMES: LazyLock<String> = LazyLock::new(|| listed(Format::ALL.to_vec(), "or"));
        let format = Format::ALL.iter().copied().find(|format| format.name() == text);
        format.ok_or_else(|| expected(&*NAMES))
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
