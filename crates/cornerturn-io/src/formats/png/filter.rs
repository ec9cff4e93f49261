//! The five row filters, which store each byte as its difference from a prediction.
//!
//! ```text
//! above:  corner  up
//! row:    left    byte
//! ```
//!
//! They work on pieces of rows, since one row may exceed the memory budget. Both `row` and `above`
//! start with one pixel of context: the last of the piece before, or zeros.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Filter {
    None,
    Sub,
    Up,
    Average,
    Paeth,
}

impl Filter {
    /// In the order of their codes.
    pub(super) const ALL: [Filter; 5] =
        [Filter::None, Filter::Sub, Filter::Up, Filter::Average, Filter::Paeth];

    /// Turns the differences in `row[step_bytes..]` into pixels.
    pub(super) fn undo(self, step_bytes: usize, above: &[u8], row: &mut [u8]) {
        match step_bytes {
            1 => self.undo_pixels::<1>(above, row),
            2 => self.undo_pixels::<2>(above, row),
            3 => self.undo_pixels::<3>(above, row),
            4 => self.undo_pixels::<4>(above, row),
            6 => self.undo_pixels::<6>(above, row),
            8 => self.undo_pixels::<8>(above, row),
            _ => unreachable!("no pixel has {step_bytes} bytes"),
        }
    }

    fn undo_pixels<const N: usize>(self, above: &[u8], row: &mut [u8]) {
        match self {
            Filter::None => {}
            Filter::Sub => add::<N>(above, row, |left, _, _| left),
            Filter::Up => add::<N>(above, row, |_, up, _| up),
            Filter::Average => add::<N>(above, row, average),
            Filter::Paeth => add::<N>(above, row, paeth),
        }
    }

    /// Writes the differences of `row[step_bytes..]`.
    pub(super) fn apply(self, step_bytes: usize, above: &[u8], row: &[u8], out: &mut [u8]) {
        match self {
            Filter::None => out.copy_from_slice(&row[step_bytes..]),
            Filter::Sub => subtract(step_bytes, above, row, out, |left, _, _| left),
            Filter::Up => subtract(step_bytes, above, row, out, |_, up, _| up),
            Filter::Average => subtract(step_bytes, above, row, out, average),
            Filter::Paeth => subtract(step_bytes, above, row, out, paeth),
        }
    }
}

/// Each pixel depends on the one before, which a constant `N` keeps in registers.
fn add<const N: usize>(above: &[u8], row: &mut [u8], predict: impl Fn(u8, u8, u8) -> u8) {
    let (above, row) = (above.as_chunks::<N>().0, row.as_chunks_mut::<N>().0);
    let (mut left, mut corner) = (row[0], above[0]);
    for (pixel, up) in row[1..].iter_mut().zip(&above[1..]) {
        left = std::array::from_fn(|i| pixel[i].wrapping_add(predict(left[i], up[i], corner[i])));
        (*pixel, corner) = (left, *up);
    }
}

fn subtract(
    step_bytes: usize,
    above: &[u8],
    row: &[u8],
    out: &mut [u8],
    predict: impl Fn(u8, u8, u8) -> u8,
) {
    let len = out.len();
    let (left, bytes) = (&row[..len], &row[step_bytes..][..len]);
    let (corner, up) = (&above[..len], &above[step_bytes..][..len]);
    for i in 0..len {
        out[i] = bytes[i].wrapping_sub(predict(left[i], up[i], corner[i]));
    }
}

#[inline(always)]
fn average(left: u8, up: u8, _corner: u8) -> u8 {
    left.midpoint(up)
}

/// The neighbour nearest to `left + up - corner`. Ties go to the left, and then up.
#[inline(always)]
fn paeth(left: u8, up: u8, corner: u8) -> u8 {
    let (down, across) = (i16::from(left) - i16::from(corner), i16::from(up) - i16::from(corner));
    let (from_left, from_up, from_corner) = (across.abs(), down.abs(), (across + down).abs());
    let other = if from_up <= from_corner { up } else { corner };
    if from_left <= from_up.min(from_corner) { left } else { other }
}
