//! The form that cells take between being turned and being merged.
//!
//! A band of the input becomes a panel of the result, which has a *fragment* of each text line: the
//! band's cells of one column, with separators between them, after a prefix that gives their
//! length. So a merge never looks at a cell again, and knows nothing of quotes.
//!
//! ```text
//! a,bb,c
//! d,e,ff    ->    [3]a,d [4]bb,e [4]c,ff
//! ```

/// A prefix is one byte, or this mark and eight bytes.
const LONG: u8 = u8::MAX;
pub(super) const LONG_PREFIX_BYTES: usize = 9;

/// Short texts are moved by one copy of this fixed size, whose excess the next one overwrites.
/// Buffers have as much to spare at their ends.
pub(super) const COPY_BYTES: usize = 32;

/// The length of a fragment's text.
#[derive(Clone, Copy)]
pub(super) struct LengthPrefix(pub(super) u64);

impl LengthPrefix {
    /// The prefix that `panel` starts with.
    #[inline(always)]
    pub(super) fn read(panel: &[u8]) -> LengthPrefix {
        LengthPrefix(match panel[0] {
            LONG => {
                u64::from_le_bytes(*panel[1..].first_chunk().expect("a panel has whole fragments"))
            }
            short => short.into(),
        })
    }

    pub(super) fn len(self) -> usize {
        if self.0 < LONG.into() { 1 } else { LONG_PREFIX_BYTES }
    }

    /// Gives `write` the prefix's bytes.
    #[inline(always)]
    pub(super) fn write<T>(self, write: impl FnOnce(&[u8]) -> T) -> T {
        if self.len() == 1 {
            return write(&[self.0 as u8]);
        }
        let mut bytes = [LONG; LONG_PREFIX_BYTES];
        bytes[1..].copy_from_slice(&self.0.to_le_bytes());
        write(&bytes)
    }
}

/// The most bytes of a panel whose cells, with one separator each, take `text_bytes`.
pub(super) fn most_panel_bytes(text_bytes: u64) -> u64 {
    text_bytes.saturating_add(text_bytes / u64::from(LONG) * (LONG_PREFIX_BYTES as u64 - 1))
}
