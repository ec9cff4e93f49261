//! The questions that a foreign format's test may ask of an input.

use memchr::memmem;

use crate::error::Error;
use crate::formats::handler::Evidence;
use crate::storage::input::Input;

/// Every binary format has a control code within so many bytes of its start.
const BINARY_WITHIN_BYTES: usize = 64;

/// An input that may be in a foreign format.
pub(super) struct Suspect<'a> {
    input: &'a Input,
    /// Of a stream that is still being read, only the start is searched, and there is no tail.
    start: Option<Input>,
    pub(super) head: Vec<u8>,
    pub(super) tail: Vec<u8>,
}

impl<'a> Suspect<'a> {
    pub(super) fn new(input: &'a Input) -> Result<Suspect<'a>, Error> {
        let start = input.start_so_far();
        let tail = if start.is_some() { Vec::new() } else { input.tail()? };
        Ok(Suspect { input, start, head: input.head()?, tail })
    }

    pub(super) fn len(&self) -> u64 {
        self.input.len()
    }

    /// The bytes at this offset. Those that can't be read are reported by whoever reads next.
    pub(super) fn bytes<const N: usize>(&self, offset: u64) -> Option<[u8; N]> {
        let mut bytes = [0; N];
        self.start.as_ref().unwrap_or(self.input).read_at(offset, &mut bytes).ok().map(|()| bytes)
    }

    /// The unsigned integer of `N` bytes at this offset.
    pub(super) fn number<const N: usize>(&self, offset: u64, is_big_endian: bool) -> Option<u64> {
        let mut bytes = self.bytes::<N>(offset)?;
        if !is_big_endian {
            bytes.reverse();
        }
        Some(bytes.iter().fold(0, |all, &byte| all << 8 | u64::from(byte)))
    }

    pub(super) fn starts(&self, magic: &[u8]) -> bool {
        self.head.starts_with(magic)
    }

    /// Whether the head has any of these at this offset.
    pub(super) fn has(&self, offset: usize, any_of: &[&[u8]]) -> bool {
        let rest = self.head.get(offset..).unwrap_or_default();
        any_of.iter().any(|bytes| rest.starts_with(bytes))
    }

    /// Whether any of these is within the first `bytes` bytes.
    pub(super) fn has_within(&self, bytes: usize, any_of: &[&[u8]]) -> bool {
        let start = &self.head[..bytes.min(self.head.len())];
        any_of.iter().any(|needle| memmem::find(start, needle).is_some())
    }

    /// The head as text, without a byte order mark or white space before it.
    pub(super) fn text(&self) -> &[u8] {
        self.head.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&self.head).trim_ascii_start()
    }

    /// Whether that text starts with any of these, in either case.
    pub(super) fn text_starts(&self, any_of: &[&[u8]]) -> bool {
        let start = |bytes: usize| self.text().get(..bytes).unwrap_or_default();
        any_of.iter().any(|prefix| start(prefix.len()).eq_ignore_ascii_case(prefix))
    }

    /// The evidence for a binary format with a short magic number. Text never gives any, since a
    /// table may well start with the gene PAR1.
    pub(super) fn weigh(&self, has_magic: bool, is_confirmed: bool) -> Evidence {
        let is_control = |byte: &u8| byte.is_ascii_control() && !byte.is_ascii_whitespace();
        let is_binary = self.head.iter().take(BINARY_WITHIN_BYTES).any(is_control);
        let evidence = if is_confirmed { Evidence::Structure } else { Evidence::Magic };
        evidence.when(has_magic && is_binary)
    }
}
