//! A list of transposes that have nothing in common but their device.

use super::apart::{Region, check_apart};
use crate::layout::value_orders;
use crate::memory::with_capacity;
use crate::{Error, Layout, Side};

/// One transpose of a list. On the CPU, an address is a pointer whose provenance was exposed.
#[derive(Clone, Copy, Debug)]
pub struct Entry<'a> {
    /// If it converts, it has no scale or offset.
    pub layout: &'a Layout,
    /// The source's lowest address.
    pub src: u64,
    /// The destination's.
    pub dst: u64,
}

impl Entry<'_> {
    /// Checks that buffers of these sizes suit the entry at this place of its list.
    pub fn check_sizes(&self, index: usize, sizes_bytes: [usize; 2]) -> Result<(), Error> {
        for (side, actual_bytes) in [Side::Source, Side::Destination].into_iter().zip(sizes_bytes) {
            let needed_bytes = self.layout.span_bytes(side);
            if actual_bytes < needed_bytes {
                return Err(Error::ListedTooShort { side, index, needed_bytes, actual_bytes });
            }
        }
        Ok(())
    }
}

/// Checks that the entries can run in any order, or all at once.
pub fn check_entries(entries: &[Entry]) -> Result<(), Error> {
    let mut regions = with_capacity(2 * entries.len())?;
    for (index, &Entry { layout, src, dst }) in entries.iter().enumerate() {
        value_orders(layout, [0; 2]).map_err(|_| Error::ListedScaling { index })?;
        regions.push(Region { layout, side: Side::Source, lowest: src, index });
        regions.push(Region { layout, side: Side::Destination, lowest: dst, index });
    }
    check_apart(&regions)
}
