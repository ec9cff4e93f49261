//! What the converting kernels are built for. Which types a launch has is left to run time.

use std::fmt;

use cornerturn::backend::works_in_f64;
use cornerturn::{Conversion, NumberType};

/// The sizes of a conversion's numbers. Those that have the same share their kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Widths {
    pub(crate) is_complex: bool,
    /// Whether the arithmetic is in `f64`.
    pub(crate) is_f64: bool,
    pub(crate) from_bytes: usize,
    pub(crate) to_bytes: usize,
}

impl Widths {
    pub(crate) fn of(conversion: &Conversion) -> Widths {
        Widths {
            is_complex: conversion.from.is_complex(),
            is_f64: works_in_f64(conversion),
            from_bytes: conversion.from.bytes(),
            to_bytes: conversion.to.bytes(),
        }
    }

    /// Those of every conversion.
    pub(crate) fn all() -> Vec<Widths> {
        let types = || NumberType::ALL.iter().copied();
        let pairs = types().flat_map(|from| types().map(move |to| Conversion::new(from, to)));
        let valid = pairs.filter(|pair| pair.from.is_complex() == pair.to.is_complex());
        let mut all: Vec<Widths> = valid.map(|pair| Widths::of(&pair)).collect();
        all.sort_unstable();
        all.dedup();
        all
    }

    /// Whether there is a tile kernel. Between a narrow type and one that needs `f64`, conversions
    /// are too rare to be worth its PTX.
    pub(crate) fn has_tiles(self) -> bool {
        !self.is_f64 || self.from_bytes.min(self.to_bytes) >= 4
    }

    /// Whether there is also one for aligned rows. Wide numbers lose little by being shifted.
    pub(crate) fn has_aligned_tiles(self) -> bool {
        !self.is_f64
    }

    /// The widths that name the box kernel. With `f64`, there is one for each width of result, and
    /// it takes the widest source and all others.
    pub(crate) fn for_boxes(self) -> Widths {
        let widest_bytes = if self.is_complex { 16 } else { 8 };
        Widths { from_bytes: if self.is_f64 { widest_bytes } else { self.from_bytes }, ..self }
    }

    /// The narrowest source that the box kernel of these widths takes.
    pub(crate) fn least_from_bytes(self) -> usize {
        let sharing = Widths::all().into_iter().filter(|other| other.for_boxes() == self);
        sharing.map(|other| other.from_bytes).min().unwrap_or(self.from_bytes)
    }
}

/// The start of a kernel's name.
impl fmt::Display for Widths {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = match self {
            Widths { is_complex: true, .. } => "_complex",
            Widths { is_f64: true, .. } => "_f64",
            _ => "",
        };
        write!(f, "convert{}to{}{kind}", 8 * self.from_bytes, 8 * self.to_bytes)
    }
}
