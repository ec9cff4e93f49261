//! The Exif tags that a transpose changes, by their numbers and by their names in XMP and in text.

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

/// The name of the same tag for the other axis.
pub(super) fn counterpart(name: &str) -> Option<&'static str> {
    let mut pairs = PAIRS.into_iter().map(|[(_, x), (_, y)]| [x, y]).chain([OLDER_NAMES]);
    pairs.find_map(|[x, y]| match name {
        _ if name == x => Some(y),
        _ if name == y => Some(x),
        _ => None,
    })
}

/// The orientation that shows the transposed pixels as the transpose of what `orientation` showed:
/// the two mirrors change places, and so do the two quarter turns.
pub(super) fn transposed_orientation(orientation: u8) -> u8 {
    match orientation {
        2 => 4,
        4 => 2,
        6 => 8,
        8 => 6,
        other => other,
    }
}

/// For an orientation that is written as text: the index of its one digit, and the new digit.
pub(super) fn transposed_digit(text: &str) -> Option<(usize, u8)> {
    let orientation @ 1..=8 = text.trim_matches([' ', '\t', '\r', '\n', '\0']).parse().ok()? else {
        return None;
    };
    Some((text.find(char::from(b'0' + orientation))?, b'0' + transposed_orientation(orientation)))
}
