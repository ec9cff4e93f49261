//! Which of its eight orientations an image is given, and what that does to places within it.

use crate::job::Axes;

#[derive(Clone, Copy)]
pub(super) struct Orientation {
    /// Whether x and y change places.
    pub(super) swaps: bool,
    /// Whether x, and whether y, then runs backwards.
    flips: [bool; 2],
}

impl Orientation {
    /// `axes` are two: rows and columns.
    pub(super) fn of(axes: &Axes) -> Orientation {
        let flips = [1, 0].map(|axis| axes.flip().contains(&axis));
        Orientation { swaps: !axes.is_sorted(), flips }
    }

    /// The new order of two values, one for x and one for y.
    pub(super) fn pair<T>(self, [x, y]: [T; 2]) -> [T; 2] {
        if self.swaps { [y, x] } else { [x, y] }
    }

    /// The new x and y of a rectangle's top left corner on a canvas. All three are given as they
    /// were. A side of 0 is unknown, and so has no other end to count from.
    pub(super) fn corner(self, corner: [u32; 2], sides: [u32; 2], canvas: [u32; 2]) -> [u32; 2] {
        let [corner, sides, canvas] = [corner, sides, canvas].map(|pair| self.pair(pair));
        // Wrapping keeps a place outside the canvas right, as a signed number.
        [0, 1].map(|axis| match self.flips[axis] && canvas[axis] > 0 {
            true => canvas[axis].wrapping_sub(sides[axis]).wrapping_sub(corner[axis]),
            false => corner[axis],
        })
    }

    /// The Exif orientation with which a viewer shows the new pixels as this orientation of what it
    /// showed of the old ones, with `old`.
    pub(super) fn exif(self, old: u8) -> u8 {
        let flips_one = self.flips[0] != self.flips[1];
        match old {
            // The mirrors change places with x and y.
            2 | 4 if self.swaps => 6 - old,
            // The two diagonals, along which 5 and 7 transpose, change places in a single flip.
            5 | 7 if flips_one => 12 - old,
            // The quarter turns go the other way round in any mirror image.
            6 | 8 if self.swaps != flips_one => 14 - old,
            _ => old,
        }
    }
}
