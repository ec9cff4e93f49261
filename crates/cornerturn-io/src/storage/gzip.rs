//! Reading gzip: one or more members, and perhaps zeros that pad the file to a tape's record.
//!
//! BGZF, which `bgzip` writes, has a member for every 64 KiB. A writer that is killed leaves whole
//! members, so the only sign of the loss is that the empty one that ends every such file is
//! missing.

use std::io::{self, BufRead, ErrorKind, Read};

use flate2::bufread::GzDecoder;

/// The two magic bytes, and the only method of compression.
pub(super) const MAGIC: &[u8] = b"\x1f\x8b\x08";

/// The contents of all members. A stream that is cut short gives [`ErrorKind::UnexpectedEof`].
pub(super) struct Inflater<R> {
    /// The current member, or `None` at the end.
    member: Option<GzDecoder<R>>,
    member_has_data: bool,
}

impl<R: BufRead> Inflater<R> {
    pub(super) fn new(stream: R) -> Inflater<R> {
        Inflater { member: Some(GzDecoder::new(stream)), member_has_data: false }
    }

    /// What follows a member that has been read to its end.
    fn next_member(&mut self, member: GzDecoder<R>) -> io::Result<Option<GzDecoder<R>>> {
        let extra = member.header().and_then(|header| header.extra());
        let needs_another = self.member_has_data && extra.is_some_and(marks_bgzf);
        self.member_has_data = false;
        let mut stream = member.into_inner();
        if stream.fill_buf()?.first() == MAGIC.first() {
            return Ok(Some(GzDecoder::new(stream)));
        }
        if !is_all_zeros(stream)? {
            return Err(io::Error::other("other data follows its end, and would be lost"));
        }
        if needs_another {
            let reason = "it lacks the empty member that ends a bgzip (BGZF) file";
            return Err(io::Error::new(ErrorKind::UnexpectedEof, reason));
        }
        Ok(None)
    }
}

impl<R: BufRead> Read for Inflater<R> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.member {
            let count = member.read(bytes)?;
            if count > 0 || bytes.is_empty() {
                self.member_has_data |= count > 0;
                return Ok(count);
            }
            self.member = self.member.take().map_or(Ok(None), |ended| self.next_member(ended))?;
        }
        Ok(0)
    }
}

/// A header's extra field is a list of subfields: two letters, a length of 16 bits, and the data.
fn marks_bgzf(mut extra: &[u8]) -> bool {
    while let [first, second, low, high, rest @ ..] = extra {
        let data_bytes = usize::from(u16::from_le_bytes([*low, *high]));
        if ([*first, *second], data_bytes) == (*b"BC", 2) {
            return true;
        }
        extra = rest.get(data_bytes..).unwrap_or_default();
    }
    false
}

fn is_all_zeros(mut stream: impl BufRead) -> io::Result<bool> {
    loop {
        let bytes = stream.fill_buf()?;
        if bytes.is_empty() || bytes.iter().any(|&byte| byte != 0) {
            return Ok(bytes.is_empty());
        }
        let count = bytes.len();
        stream.consume(count);
    }
}
