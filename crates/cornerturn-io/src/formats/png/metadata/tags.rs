//! The Exif tags that depend on where the pixels are, by number and by name in XMP and in text.

use crate::formats::png::orientation::Orientation;

pub(super) const ORIENTATION: u32 = 0x0112;
pub(super) const ORIENTATION_NAME: &str = "Orientation";

/// Each is a tag for x, and the same for y.
pub(super) const PAIRS: [[(u32, &str); 2]; 4] = [
    [(0x0100, "ImageWidth"), (0x0101, "ImageLength")],
    [(0x011a, "XResolution"), (0x011b, "YResolution")],
    [(0xa002, "PixelXDimension"), (0xa003, "PixelYDimension")],
    [(0xa20e, "FocalPlaneXResolution"), (0xa20f, "FocalPlaneYResolution")],
];
/// What older versions of ImageMagick call the third pair.
const OLDER_NAMES: [&str; 2] = ["ExifImageWidth", "ExifImageLength"];

/// The name of the same tag for the other axis, if the axes swap.
pub(super) fn new_name(name: &str, orientation: Orientation) -> Option<&'static str> {
    let mut pairs = PAIRS.into_iter().map(|[(_, x), (_, y)]| [x, y]).chain([OLDER_NAMES]);
    pairs.find_map(|[x, y]| match name {
        _ if !orientation.swaps => None,
        _ if name == x => Some(y),
        _ if name == y => Some(x),
        _ => None,
    })
}

/// For an orientation that is written as text: the index of its one digit, and the new digit.
pub(super) fn new_digit(text: &str, orientation: Orientation) -> Option<(usize, u8)> {
    let old @ 1..=8 = text.trim_matches([' ', '\t', '\r', '\n', '\0']).parse().ok()? else {
        return None;
    };
    Some((text.find(char::from(b'0' + old))?, b'0' + orientation.exif(old)))
}
