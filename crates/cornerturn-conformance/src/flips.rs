//! Cases that reverse axes: mirrors, quarter turns and half turns.

use crate::Case;

const CONTIGUOUS: [Option<&[isize]>; 2] = [None, None];

/// The six orientations of an image that reverse an axis.
fn orientations(rows: usize, cols: usize, pixel_bytes: usize) -> impl Iterator<Item = Case> {
    let flips = [&[0][..], &[1], &[0, 1]];
    [[0, 1], [1, 0]].into_iter().flat_map(move |axes| {
        flips.map(|flip| Case::flipped(&[rows, cols], &axes, flip, pixel_bytes, CONTIGUOUS))
    })
}

/// Images in several tiles each way, aligned and not, and flips of channels, batches and views.
pub(crate) fn small_flips() -> Vec<Case> {
    let mut cases = vec![
        // BGR to RGB: as pixels, to planes and from planes.
        Case::flipped(&[70, 91, 3], &[0, 1, 2], &[2], 1, CONTIGUOUS),
        Case::flipped(&[70, 91, 3], &[2, 0, 1], &[0], 1, CONTIGUOUS),
        Case::flipped(&[3, 70, 91], &[1, 2, 0], &[1, 2], 4, CONTIGUOUS),
        Case::flipped(&[5, 70, 91], &[0, 2, 1], &[0, 1], 2, CONTIGUOUS),
        // A mirror between pitched images, and one that undoes its source's negative stride.
        Case::flipped(&[33, 300], &[0, 1], &[1], 3, [Some(&[1001, 3]), Some(&[1024, 3])]),
        Case::flipped(&[33, 300], &[0, 1], &[0, 1], 1, [Some(&[300, -1]), None]),
    ];
    for pixel_bytes in [1, 2, 3, 4, 8, 16] {
        let side = 512 / pixel_bytes;
        cases.extend(orientations(side, side + 64, pixel_bytes));
        cases.extend(orientations(side + 3, side - 7, pixel_bytes).map(|case| case.at(3, 5)));
    }
    cases
}

/// Images that are larger than a cache.
pub(crate) fn large_flips() -> impl Iterator<Item = Case> {
    [1, 3, 4].into_iter().flat_map(|pixel_bytes| orientations(3001, 4000, pixel_bytes))
}
