//! Fitting the user's shape to the bytes of a raw file, and saying what to change if it does not
//! fit.
//!
//! A row is the last axis. With a pitch it may also be the last few, as the pixels and channels of
//! an image's row are: it is then whichever choice agrees with the file's size.

use cornerturn::Side;

use crate::engine::Element;
use crate::error::Error;
use crate::message::{Message, message};
use crate::options::{OptionName, Options};
use crate::remedy::Remedy;
use crate::shape::Shape;
use crate::storage::input::Input;

/// So many rows, and so many bytes after each, are looked at to tell padding from data.
const SAMPLED_ROWS: u64 = 16;
const SAMPLED_PADDING_BYTES: u64 = 256;

/// A raw file's bytes after the offset, and what the user says that they hold.
pub(super) struct Described<'a> {
    pub(super) data: &'a Input,
    pub(super) shape: &'a Shape,
    pub(super) element: Element,
    pub(super) options: &'a Options,
}

/// One way to cut the data into rows.
pub(super) struct Fit {
    /// With a number for `auto`.
    pub(super) shape: Vec<usize>,
    pub(super) rows: u64,
    pub(super) row_bytes: u64,
    pub(super) pitch_bytes: u64,
    /// The bytes after the last row and its padding.
    pub(super) trailing_bytes: u64,
    /// The bytes that the data lacks. The last row needs no padding.
    missing_bytes: u64,
    /// What one more along `auto`, or else along the first axis, would take.
    step_bytes: u64,
}

impl Described<'_> {
    pub(super) fn fit(&self) -> Result<Fit, Error> {
        let mut fits = self.candidates()?;
        let is_exact = |fit: &Fit| fit.missing_bytes == 0 && fit.trailing_bytes == 0;
        let is_allowed = |fit: &Fit| self.options.ignore_trailing && self.may_leave_out(fit);
        if fits.iter().any(is_exact) {
            fits.retain(is_exact);
        } else if fits.iter().any(is_allowed) {
            fits.retain(is_allowed);
        } else {
            let miss_bytes = |fit: &&Fit| fit.missing_bytes + fit.trailing_bytes;
            let nearest = fits.iter().min_by_key(miss_bytes).ok_or_else(|| self.short_pitch())?;
            return Err(Error::wrong_size(self.data.path(), self.misfit(nearest)?));
        }
        match &fits[..] {
            [one, another, ..] if self.data.len() > 0 => Err(Error::usage(message!(
                "{}: with this {}, a row may have {} bytes or {}; give every side of {}, so that \
                 they add up to the file's size",
                self.data.path(),
                OptionName::Pitch,
                one.row_bytes.to_string(),
                another.row_bytes.to_string(),
                Remedy::Choose(OptionName::Shape)
            ))),
            _ => Ok(fits.swap_remove(0)),
        }
    }

    /// The fit of each kind of row that the pitch has room for, the shortest first.
    fn candidates(&self) -> Result<Vec<Fit>, Error> {
        let pitch_bytes = self.options.pitch_bytes;
        let row_axes = if pitch_bytes.is_some() { self.most_row_axes() } else { 1 };
        let fits = (1..=row_axes).filter_map(|axes| self.cut(axes, pitch_bytes).transpose());
        let mut fits = fits.collect::<Result<Vec<_>, _>>()?;
        // An axis of length 1 makes no other row.
        fits.dedup_by_key(|fit| fit.row_bytes);
        Ok(fits)
    }

    /// A row leaves out the first axis and `auto`. Packed rows are always the last axis alone.
    fn most_row_axes(&self) -> usize {
        let known = self.shape.0.iter().skip(1).rev().take_while(|side| side.is_some()).count();
        if matches!(self.element, Element::Packed(_)) { 1 } else { known.max(1) }
    }

    /// The fit whose rows are the last `row_axes` axes, unless they are longer than the pitch.
    fn cut(&self, row_axes: usize, pitch_bytes: Option<u64>) -> Result<Option<Fit>, Error> {
        let sides = &self.shape.0;
        let product = |sides: &[Option<usize>]| {
            sides.iter().flatten().fold(1u128, |all, &len| all.saturating_mul(len as u128))
        };
        let (outer, inner) = sides.split_at(sides.len().saturating_sub(row_axes));
        let row_bytes = match self.element {
            Element::Bytes(bytes) => product(inner).saturating_mul(bytes as u128),
            Element::Converted(it) => product(inner).saturating_mul(it.kind.from.bytes() as u128),
            Element::Packed(packing) => packing.row_bytes(product(inner) as usize) as u128,
        };
        let pitch_bytes = pitch_bytes.map_or(row_bytes, u128::from);
        let Some(padding_bytes) = pitch_bytes.checked_sub(row_bytes) else { return Ok(None) };
        let known_bytes = pitch_bytes.saturating_mul(product(outer));
        if known_bytes > isize::MAX as u128 {
            return Err(self.data.refuse(cornerturn::Error::SizeOverflow { side: Side::Source }));
        }

        // Below that bound the sums fit, and only an empty array can have larger factors.
        let narrow = |number: u128| u64::try_from(number).unwrap_or(u64::MAX);
        let (known_bytes, padding_bytes) = (narrow(known_bytes), narrow(padding_bytes));
        let (data_bytes, has_auto) = (self.data.len(), sides.contains(&None));
        let auto = if has_auto { (data_bytes + padding_bytes) / known_bytes } else { 1 };
        let used_bytes = auto * known_bytes;
        let auto_side = usize::try_from(auto).unwrap_or(usize::MAX);
        let steps = if has_auto { 1 } else { sides.first().map_or(1, |len| len.unwrap_or(1)) };
        Ok(Some(Fit {
            shape: sides.iter().map(|side| side.unwrap_or(auto_side)).collect(),
            rows: narrow(product(outer)).saturating_mul(if outer.contains(&None) {
                auto
            } else {
                1
            }),
            row_bytes: narrow(row_bytes),
            pitch_bytes: narrow(pitch_bytes),
            trailing_bytes: data_bytes.saturating_sub(used_bytes),
            missing_bytes: used_bytes.saturating_sub(padding_bytes).saturating_sub(data_bytes),
            step_bytes: known_bytes / steps.max(1) as u64,
        }))
    }

    /// If `auto` is not the first axis, it sets where each row starts, and a file that was cut
    /// short would be read askew.
    fn has_known_rows(&self) -> bool {
        self.shape.0.iter().skip(1).all(Option::is_some)
    }

    /// Whether the trailing bytes come after one or more whole rows.
    fn may_leave_out(&self, fit: &Fit) -> bool {
        self.has_known_rows() && fit.missing_bytes == 0 && fit.trailing_bytes < self.data.len()
    }

    fn short_pitch(&self) -> Error {
        match self.cut(1, None) {
            Err(overflow) => overflow,
            Ok(fit) => Error::usage(message!(
                "{} counts bytes, and is less than the {} that a row of {} has",
                OptionName::Pitch,
                fit.map_or(0, |fit| fit.row_bytes).to_string(),
                self.data.path()
            )),
        }
    }

    /// What disagrees, and what to do about it.
    ///
    /// A wrong shape or type looks much like padding or a cut, and to leave bytes out would then
    /// lose data. So that is offered only for less than a row, and comes first only with some sign
    /// of it.
    fn misfit(&self, fit: &Fit) -> Result<Message, Error> {
        let &Fit { rows, pitch_bytes, trailing_bytes, missing_bytes, step_bytes, .. } = fit;
        let sides = &self.shape.0;
        let after = if self.options.offset_bytes > 0 { " after the offset" } else { "" };
        let has = format!("it has {} bytes{after}", self.data.len());
        let mut text = match sides.iter().position(Option::is_none) {
            Some(axis) => {
                let steps = if sides.len() == 2 { ["rows", "columns"][axis] } else { "slices" };
                message!(
                    "{has}, which is {trailing_bytes} more than a whole number of \
                     {step_bytes}-byte {steps}"
                )
            }
            None => {
                let needed_bytes = rows.saturating_mul(pitch_bytes);
                message!("{has}, but {rows} rows of {pitch_bytes} bytes are {needed_bytes}")
            }
        };

        let (mut likely, mut possible) = (None, Vec::new());
        if self.may_leave_out(fit) && trailing_bytes < step_bytes {
            likely = Some(message!(
                "if its last {trailing_bytes} bytes are a footer, or all that is left after a cut, add \
                 {} to leave them out",
                Remedy::IgnoreTrailing
            ));
        } else if (1..step_bytes).contains(&missing_bytes) && self.data.len() > step_bytes {
            let mut shape = self.shape.clone();
            shape.0[0] = None;
            let whole_rows = Remedy::All(vec![Remedy::Shape(shape), Remedy::IgnoreTrailing]);
            likely = Some(message!("if it was cut short, {} gives its whole rows", whole_rows));
        }
        if let Some((pitch_bytes, looks_padded)) = self.fitting_pitch()? {
            let advice = message!("if its rows are padded, add {}", Remedy::Pitch(pitch_bytes));
            let cut = likely.take();
            if looks_padded {
                likely = Some(advice);
            } else {
                // Bytes that divide evenly among the rows are most likely more columns.
                possible.extend(cut.into_iter().chain([advice]));
            }
        }
        if self.options.ignore_trailing && !self.has_known_rows() {
            let why = "a cut would shift every row";
            let ignore = OptionName::IgnoreTrailing;
            possible.push(message!("{} takes auto only as the first side, since {why}", ignore));
        }
        let [shape, dtype, offset] =
            [OptionName::Shape, OptionName::Dtype, OptionName::Offset].map(Remedy::Choose);
        let otherwise = if likely.is_some() { "otherwise " } else { "" };
        let check = message!("{otherwise}check {}, {} and {}", shape, dtype, offset);
        for advice in likely.into_iter().chain([check]).chain(possible) {
            text = message!("{}; {}", text, advice);
        }
        Ok(text)
    }

    /// A pitch with which a whole shape would fit, and whether the gaps then look like padding.
    fn fitting_pitch(&self) -> Result<Option<(u64, bool)>, Error> {
        if self.options.pitch_bytes.is_some() || self.shape.sides().is_none() {
            return Ok(None);
        }
        let (data_bytes, mut possible) = (self.data.len(), None);
        for row_axes in 1..=self.most_row_axes() {
            let Some(Fit { rows: rows @ 2.., row_bytes, .. }) = self.cut(row_axes, None)? else {
                continue;
            };
            let divided = |bytes: u64, parts: u64| {
                Some(bytes / parts).filter(|&pitch| pitch > row_bytes && pitch * parts == bytes)
            };
            let all_padded = divided(data_bytes, rows);
            let last_unpadded = divided(data_bytes.saturating_sub(row_bytes), rows - 1);
            for pitch_bytes in all_padded.into_iter().chain(last_unpadded) {
                if self.has_uniform_gaps(rows, row_bytes, pitch_bytes)? {
                    return Ok(Some((pitch_bytes, true)));
                }
            }
            possible = possible.or(all_padded);
        }
        Ok(possible.map(|pitch_bytes| (pitch_bytes, false)))
    }

    /// Whether one byte fills the gaps after several rows, spread over the file, and not the rows.
    fn has_uniform_gaps(&self, rows: u64, row_bytes: u64, pitch_bytes: u64) -> Result<bool, Error> {
        let (mut gaps, mut starts) = (Vec::new(), Vec::new());
        let sample =
            |offset, len: u64| self.data.read(offset, len.min(SAMPLED_PADDING_BYTES) as usize);
        for row in (0..rows - 1).step_by(rows.div_ceil(SAMPLED_ROWS) as usize) {
            starts.extend(sample(row * pitch_bytes, row_bytes)?);
            gaps.extend(sample(row * pitch_bytes + row_bytes, pitch_bytes - row_bytes)?);
        }
        let is_filler = |byte: &u8| *byte == gaps[0];
        Ok(gaps.len() > 1 && gaps.iter().all(is_filler) && !starts.iter().all(is_filler))
    }
}
