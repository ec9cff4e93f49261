//! The table of foreign formats, and how each is told.
//!
//! A few magic bytes give [`Evidence::Magic`], which the samples of a raw file can match by chance.
//! [`Evidence::Structure`] takes a long signature, or a second field that fits the first.

use memchr::memmem;
use serde::de::IgnoredAny;

use super::suspect::Suspect;
use crate::formats::handler::Evidence;

/// The advice for a format that Python transposes, through the library that opens it.
macro_rules! stored {
    ($open:literal) => {
        concat!($open, ", and give it to cornerturn.transpose_stored in Python; see docs/stored.md")
    };
}

const DECOMPRESS: &str = "decompress it, perhaps into a pipe, and give - as the input";
const EXTRACT: &str = "extract the file that is to be transposed";
const EXPORT: &str = "save the matrix as .npy or CSV";
const IMAGE: &str = "convert it to PNG or Netpbm";
const SPREADSHEET: &str = "save the sheet as CSV";
const HDF5: &str = stored!("open the dataset with h5py");
const NETCDF: &str = stored!("open the variable with netCDF4 or xarray");
const ARROW: &str = "read it with pyarrow or pandas, and save it as CSV or .npy";
const SPARSE: &str = "transpose it with scipy.io.mmwrite(OUTPUT, scipy.io.mmread(INPUT).T)";
const TIFF: &str = stored!("convert it to PNG or Netpbm, or open it with tifffile");
const FITS: &str = "read it with astropy.io.fits, and save the data as .npy";
const MAT: &str = "read it with scipy.io.loadmat, and save the variable as .npy";
const PYTORCH: &str = "load it with torch.load, and save the tensors as safetensors";
const PICKLE: &str = "if you trust it, load it in Python and save the array as .npy";
const GGUF: &str = "its tensors may be quantised in groups, so use the model's safetensors";
const AUDIO: &str = "decode its samples to a raw file, as sox or ffmpeg can";
const LFS: &str = "it only stands for the file, which `git lfs pull` fetches";
const MARKUP: &str = "if it is a download that failed, fetch it again; or else save it as CSV";
pub(super) const ZARR: &str = stored!("open the array with zarr");

/// A name, what to do with such a file, and its test.
type Row = (&'static str, &'static str, fn(&Suspect) -> Evidence);

/// The first that fits is taken, so a format comes before the container that it is built on.
#[rustfmt::skip]
pub(super) const FORMATS: &[Row] = &[
    // Arrays and data frames
    ("MATLAB 7.3 MAT-file (HDF5)", HDF5, |it| sure(it.starts(b"MATLAB 7.3 MAT-file"))),
    ("MATLAB 5 MAT-file", MAT, |it| sure(it.starts(b"MATLAB 5.0 MAT-file"))),
    ("netCDF-4 (HDF5)", NETCDF, |it| sure(is_hdf5(it) && it.has_within(4096, &[b"_NCProperties"]))),
    ("HDF5", HDF5, |it| sure(is_hdf5(it)).max(it.weigh(it.starts(b"\x89HDF"), false))),
    ("HDF4", EXPORT, |it| it.weigh(it.starts(b"\x0e\x03\x13\x01"), false)),
    ("netCDF", NETCDF, netcdf),
    ("Parquet", ARROW, |it| it.weigh(it.starts(b"PAR1"), it.tail.ends_with(b"PAR1"))),
    ("Arrow IPC (Feather)", ARROW, arrow),
    ("Avro", EXPORT, |it| it.weigh(it.starts(b"Obj\x01"), it.has_within(64, &[b"avro."]))),
    ("FITS", FITS, |it| sure(it.starts(b"SIMPLE  = ") && !it.has_within(80, &[b"\n", b"\r"]))),
    ("Matrix Market", SPARSE, |it| sure(it.text_starts(&[b"%%MatrixMarket", b"%MatrixMarket "]))),
    ("R data", EXPORT, r_data),
    ("SQLite", EXPORT, |it| sure(it.starts(b"SQLite format 3\0"))),
    ("Stata", EXPORT, |it| sure(it.starts(b"<stata_dta><header>"))),
    ("SPSS", EXPORT, |it| sure(it.has(0, &[b"$FL2@(#)", b"$FL3@(#)"]))),
    ("BCF", "convert it to VCF with bcftools view", |it| it.weigh(it.starts(b"BCF\x02"), it.has(9, &[b"##"]))),
    // Models and pickles
    ("PyTorch (zipped pickle)", PYTORCH, |it| sure(zip_has(it, b"/data.pkl"))),
    ("legacy PyTorch pickle", PYTORCH, |it| sure(it.has_within(32, &[b"\x8a\x0al\xfc\x9cF\xf9 j\xa8P\x19"]))),
    ("Python pickle", PICKLE, pickle),
    ("GGUF", GGUF, |it| it.weigh(it.starts(b"GGUF"), matches!(it.bytes(4), Some([1..=3, 0, 0, 0])))),
    // Spreadsheets
    ("Excel xlsx", SPREADSHEET, |it| sure(zip_has(it, b"xl/workbook") || zip_has(it, b"xl/worksheets/"))),
    ("OpenDocument ods", SPREADSHEET, |it| sure(zip_has(it, b"opendocument.spreadsheet"))),
    ("Excel xls or another OLE2", SPREADSHEET, |it| sure(it.starts(b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"))),
    // Images and sound
    ("TIFF", TIFF, tiff),
    ("BigTIFF", TIFF, |it| sure(it.has(0, &[b"II+\0\x08\0\0\0", b"MM\0+\0\x08\0\0"]))),
    ("JPEG", IMAGE, |it| it.weigh(it.starts(b"\xff\xd8\xff"), it.has(6, &[b"JFIF\0", b"Exif\0", b"Adobe"]))),
    ("GIF", IMAGE, |it| it.weigh(it.starts(b"GIF8"), it.has(4, &[b"7a", b"9a"]))),
    ("BMP", IMAGE, |it| it.weigh(it.starts(b"BM") && it.number::<8>(2, false) == Some(it.len()), true)),
    ("WebP", IMAGE, |it| it.weigh(it.starts(b"RIFF") && it.has(8, &[b"WEBP"]), true)),
    ("DICOM", EXPORT, |it| sure(it.has(128, &[b"DICM\x02\0"]))),
    ("NIfTI", EXPORT, |it| sure(it.has(0, &[b"\x5c\x01\0\0", b"\0\0\x01\x5c"]) && it.has(344, &[b"n+1\0"]))),
    ("NRRD", EXPORT, |it| sure(it.starts(b"NRRD000") && it.has(8, &[b"\n", b"\r"]))),
    ("WAV", AUDIO, |it| it.weigh(it.has(0, &[b"RIFF", b"RIFX", b"RF64"]) && it.has(8, &[b"WAVE"]), true)),
    ("FLAC", AUDIO, |it| it.weigh(it.starts(b"fLaC"), it.has(5, &[b"\0\0\x22"]))),
    // Containers
    ("zipped Zarr", ZARR, |it| sure(zip_has(it, b".zarray") || zip_has(it, b"zarr.json"))),
    ("zip", EXTRACT, |it| it.weigh(it.starts(b"PK\x03\x04"), zip_has(it, b"PK\x05\x06"))),
    ("tar", EXTRACT, |it| sure(it.has(257, &[b"ustar\x0000", b"ustar  \0"]))),
    ("7z", EXTRACT, |it| sure(it.starts(b"7z\xbc\xaf\x27\x1c"))),
    ("Zstandard", DECOMPRESS, |it| Evidence::Magic.when(it.starts(b"\x28\xb5\x2f\xfd"))),
    ("xz", DECOMPRESS, |it| sure(it.starts(b"\xfd7zXZ\0"))),
    ("bzip2", DECOMPRESS, |it| it.weigh(it.starts(b"BZh"), it.has(4, &[b"1AY&SY"]))),
    ("LZ4", DECOMPRESS, |it| Evidence::Magic.when(it.starts(b"\x04\x22\x4d\x18"))),
    // Text that is no table
    ("Git LFS pointer", LFS, |it| sure(it.starts(b"version https://git-lfs."))),
    ("PDF", EXPORT, |it| sure(it.has(0, &[b"%PDF-1.", b"%PDF-2."]))),
    ("HTML or XML", MARKUP, |it| sure(it.text_starts(&[b"<!DOCTYPE html", b"<html>", b"<html ", b"<?xml "]))),
    ("JSON", EXPORT, |it| sure(is_json(it))),
    // It has no magic number at all.
    ("MATLAB 4 MAT-file", MAT, |it| sure(is_mat4(it, false) || is_mat4(it, true))),
];

fn sure(condition: bool) -> Evidence {
    Evidence::Structure.when(condition)
}

/// The signature is at the start, or after a user block whose size is a power of two from 512.
fn is_hdf5(it: &Suspect) -> bool {
    let offsets = std::iter::once(0).chain((9..u64::BITS).map(|power| 1 << power));
    offsets.map_while(|offset| it.bytes(offset)).any(|bytes| &bytes == b"\x89HDF\r\n\x1a\n")
}

/// The list of dimensions, whose tag is 10, follows a count of 4 bytes, or of 8 in version 5.
fn netcdf(it: &Suspect) -> Evidence {
    let tag_offset = if it.starts(b"CDF\x05") { 12 } else { 8 };
    let has_magic = it.has(0, &[b"CDF\x01", b"CDF\x02", b"CDF\x05"]);
    it.weigh(has_magic, it.has(tag_offset, &[b"\0\0\0\x0a"]))
}

/// A file, a stream, or Feather 1. A stream has no magic number, but starts with a marker, a length
/// and the root of its schema's FlatBuffer.
fn arrow(it: &Suspect) -> Evidence {
    let is_stream = it.starts(b"\xff\xff\xff\xff") && it.has(8, &[b"\x10\0\0\0\0\0\x0a\0"]);
    let feather = it.weigh(it.starts(b"FEA1"), it.tail.ends_with(b"FEA1"));
    sure(it.starts(b"ARROW1\0\0") || is_stream).max(feather)
}

/// `.RData` or `.rds`, in version 2 or 3. The version of R that wrote it follows.
fn r_data(it: &Suspect) -> Evidence {
    let is_rds = matches!(it.bytes(0), Some([b'X', b'\n', 0, 0, 0, 2 | 3, 0, 2..=9]));
    sure(is_rds || it.has(0, &[b"RDX2\nX\n\0", b"RDX3\nX\n\0"]))
}

/// A pickle ends in a full stop. From protocol 2 it starts with its version, and from 4 the length
/// of a frame follows.
fn pickle(it: &Suspect) -> Evidence {
    let has_stop = it.tail.ends_with(b".");
    if let [0x80, 2..=5, rest @ ..] = &it.head[..] {
        let is_framed = matches!(rest, [0x95, _, _, _, _, 0, 0, 0, 0, ..]) && has_stop;
        let is_confirmed = is_framed || it.has_within(256, &[b"numpy", b"pandas", b"torch"]);
        return it.weigh(has_stop || is_confirmed, is_confirmed);
    }
    let starts: &[&[u8]] =
        &[b"(dp0\n", b"(dp1\n", b"(lp0\n", b"(lp1\n", b"ccopy_reg\n", b"cnumpy."];
    sure(has_stop && it.has(0, starts)).max(it.weigh(has_stop && it.has(0, &[b"}q", b"]q"]), false))
}

/// The header points to a directory, whose entries are sorted by tag. One of the first three is
/// then the image's width.
fn tiff(it: &Suspect) -> Evidence {
    const IMAGE_WIDTH: u64 = 256;
    let is_big_endian = it.starts(b"MM\0*");
    if !is_big_endian && !it.starts(b"II*\0") {
        return Evidence::None;
    }
    let has_width = |directory: u64| {
        let tag = |entry: u64| it.number::<2>(directory + 2 + 12 * entry, is_big_endian);
        (0..3)
            .any(|entry| tag(entry) == Some(IMAGE_WIDTH) && tag(entry + 1) == Some(IMAGE_WIDTH + 1))
    };
    it.weigh(true, it.number::<4>(4, is_big_endian).is_some_and(has_width))
}

/// Whether it is a zip archive with this text near either end, where its members are named.
fn zip_has(it: &Suspect, text: &[u8]) -> bool {
    it.starts(b"PK\x03\x04")
        && (it.has_within(4096, &[text]) || memmem::find(&it.tail, text).is_some())
}

/// One object or list with several values, or an object on each text line. A table whose first cell
/// is such a value has more after it.
fn is_json(it: &Suspect) -> bool {
    let text = it.text();
    if !matches!(text, [b'{' | b'[', ..]) || memchr::memchr2(b',', b':', text).is_none() {
        return false;
    }
    let mut values = serde_json::Deserializer::from_slice(text).into_iter::<IgnoredAny>();
    match values.next() {
        Some(Ok(_)) => match &text[values.byte_offset()..] {
            [b'\n', b'{', ..] | [b'\r', b'\n', b'{', ..] => text[0] == b'{',
            rest => rest.trim_ascii().is_empty(),
        },
        Some(Err(error)) => error.is_eof() && it.bytes::<1>(it.head.len() as u64).is_some(),
        None => false,
    }
}

/// Each variable has five integers, a name and its elements. The first integer is four decimal
/// digits: the byte order, 0, the element and the kind of matrix.
fn is_mat4(it: &Suspect, is_big_endian: bool) -> bool {
    let end_of_variable = |start: u64| {
        let field = |index: u64| it.number::<4>(start + 4 * index, is_big_endian);
        let (kind, parts, name_bytes) = (field(0)?, field(3)? + 1, field(4)?);
        let element_bytes = *[8, 4, 4, 2, 2, 1].get(kind as usize / 10 % 100)?;
        let is_plausible = kind / 1000 == u64::from(is_big_endian)
            && kind % 10 <= 2
            && parts <= 2
            && (2..=64).contains(&name_bytes)
            && it.bytes(start + 20).is_some_and(|[first]| first.is_ascii_alphabetic())
            && it.bytes(start + 19 + name_bytes) == Some([0]);
        let bytes = (field(1)? * field(2)?).checked_mul(parts * element_bytes)?;
        bytes.checked_add(start + 20 + name_bytes).filter(|&end| is_plausible && end <= it.len())
    };
    end_of_variable(0).is_some_and(|end| end == it.len() || end_of_variable(end).is_some())
}
