//! What `cornerturn bench` times: aligned, ordinary and odd shapes, of each common width.

use std::fmt;

use anyhow::{Result, bail, ensure};
use cornerturn::{BitOrder, Layout, Packing};
use cornerturn_conformance::Case;
use cornerturn_io::{Dtype, Shape};

/// An element type, a shape, and the order of the result's axes; reversed if that is empty.
#[derive(Clone, Copy)]
pub(super) struct Entry<'a>(pub(super) &'a str, pub(super) &'a [usize], pub(super) &'a [usize]);

const fn matrix(dtype: &'static str, shape: &'static [usize; 2]) -> Entry<'static> {
    Entry(dtype, shape, &[])
}

pub(super) const CPU: &[Entry] = &[
    matrix("f32", &[8192, 8192]),
    matrix("f32", &[7000, 6000]),
    matrix("f32", &[8191, 8193]),
    matrix("f64", &[4096, 4096]),
    matrix("u8", &[16384, 16384]),
    matrix("u8", &[2160, 3840]),
    matrix("f32", &[1024, 1024]),
    matrix("f32", &[256, 256]),
    matrix("f32", &[16_777_216, 3]),
    matrix("f32", &[3, 16_777_216]),
    matrix("bytes3", &[2160, 3840]),
    matrix("b1", &[8192, 8192]),
    matrix("b1", &[32768, 32768]),
    matrix("b1", &[128, 16_777_216]),
    matrix("b2", &[50001, 40003]),
    matrix("b4", &[16384, 28672]),
];

pub(super) const GPU: &[Entry] = &[
    matrix("f32", &[8192, 8192]),
    matrix("f32", &[7000, 6000]),
    matrix("f32", &[32768, 32768]),
    matrix("f64", &[8192, 8192]),
    matrix("f32", &[8191, 8193]),
    matrix("f16", &[16384, 16384]),
    matrix("f16", &[50257, 4096]),
    matrix("u8", &[16384, 16384]),
    matrix("u8", &[16383, 16385]),
    matrix("f32", &[16_777_216, 3]),
    matrix("f32", &[3, 16_777_216]),
    matrix("u8", &[67_108_864, 3]),
    matrix("u8", &[3, 67_108_864]),
    matrix("bytes3", &[8192, 8192]),
    Entry("f32", &[512, 2048, 49], &[0, 2, 1]),
    Entry("f32", &[256, 384, 640], &[2, 1, 0]),
    matrix("b1", &[8192, 8192]),
    matrix("b1", &[65536, 65536]),
    matrix("b1", &[196_896, 196_896]),
    matrix("b1", &[128, 16_777_216]),
    matrix("b1", &[16_777_216, 128]),
    matrix("b2", &[50001, 40003]),
    matrix("b4", &[16384, 28672]),
];

pub(super) const QUICK: &[Entry] = &[
    matrix("f32", &[7000, 6000]),
    matrix("f16", &[4095, 4097]),
    matrix("u8", &[2160, 3840]),
    matrix("b1", &[8192, 8192]),
];

/// `--quick` takes the first two.
pub(super) const IN_PLACE: &[Entry] = &[
    matrix("f32", &[8192, 8192]),
    matrix("f32", &[7000, 6000]),
    matrix("f32", &[6000, 7000]),
    matrix("f32", &[8191, 4099]),
    matrix("f32", &[8191, 8191]),
    matrix("u8", &[16384, 16384]),
    matrix("b1", &[65536, 65536]),
    Entry("f32", &[256, 384, 640], &[2, 1, 0]),
];

impl Entry<'_> {
    pub(super) fn axes(self) -> Vec<usize> {
        if self.2.is_empty() { (0..self.1.len()).rev().collect() } else { self.2.to_vec() }
    }

    /// A case's own constructors panic on a bad layout, so that is tried first.
    pub(super) fn case(self, packing: &crate::packing::Arguments) -> Result<Case> {
        let (shape, axes) = (self.1, self.axes());
        Ok(match self.0.parse()? {
            Dtype::Bytes(bytes) => Layout::permuted(shape, &axes, bytes)
                .map(|_| Case::permuted(shape, &axes, bytes))?,
            Dtype::Bits(bits) => {
                ensure!(
                    shape.len() == 2 && axes == [1, 0],
                    "packed elements are timed only as one matrix"
                );
                let order = packing.bit_order.unwrap_or(BitOrder::MsbFirst);
                let packing = Packing::new(bits, order, packing.word_bits.unwrap_or(8))?;
                Layout::packed(shape[0], shape[1], packing)
                    .map(|_| Case::packed(shape[0], shape[1], packing))?
            }
            _ => bail!("this type cannot be timed"),
        })
    }
}

impl fmt::Display for Entry<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let axes: Vec<String> = self.2.iter().map(usize::to_string).collect();
        let by = if axes.is_empty() { "" } else { " by " };
        f.pad(&format!("{} {}{by}{}", self.0, Shape::new(self.1), axes.join(",")))
    }
}
