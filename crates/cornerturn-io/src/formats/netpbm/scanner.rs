//! The text of a Netpbm file: numbers between white space and comments.
//!
//! As in netpbm's tools, a comment and the CR or LF that ends it count as one byte of white space,
//! wherever they are. So a comment can end a number, and can be what ends a header.

use crate::error::Error;
use crate::job::Job;
use crate::storage::input::Input;

const BUFFER_BYTES: usize = 64 << 10;
/// The limit on one image's comments, which are held until its header is written.
const MOST_COMMENT_BYTES: usize = 4 << 20;
/// The limit on a token or a text line of a header. netpbm's tools stop sooner.
const MOST_TEXT_BYTES: usize = 1 << 10;

pub(super) fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r')
}

pub(super) struct Scanner<'a> {
    job: &'a Job<'a>,
    pub(super) input: &'a Input,
    buffer: Vec<u8>,
    /// Where the buffer starts in the input.
    start_bytes: u64,
    /// The next byte's index in the buffer.
    at: usize,
    /// The number of the current image, from 1.
    pub(super) image: u64,
    /// The comments passed so far, each with its `#` and a newline.
    pub(super) comments: Vec<u8>,
}

impl<'a> Scanner<'a> {
    pub(super) fn new(job: &'a Job, input: &'a Input) -> Scanner<'a> {
        let (buffer, comments) = (Vec::new(), Vec::new());
        Scanner { job, input, buffer, start_bytes: 0, at: 0, image: 0, comments }
    }

    pub(super) fn offset_bytes(&self) -> u64 {
        self.start_bytes + self.at as u64
    }

    /// Passes bytes that the input is known to have.
    pub(super) fn skip(&mut self, bytes: u64) {
        if bytes <= (self.buffer.len() - self.at) as u64 {
            self.at += bytes as usize;
        } else {
            (self.start_bytes, self.at) = (self.offset_bytes() + bytes, 0);
            self.buffer.clear();
        }
    }

    #[inline]
    pub(super) fn peek(&mut self) -> Result<Option<u8>, Error> {
        if self.at == self.buffer.len() {
            self.refill()?;
        }
        Ok(self.buffer.get(self.at).copied())
    }

    pub(super) fn byte(&mut self) -> Result<Option<u8>, Error> {
        Ok(self.peek()?.inspect(|_| self.at += 1))
    }

    /// Passes all white space and comments.
    #[inline]
    pub(super) fn spaces(&mut self) -> Result<(), Error> {
        while self.space()? {}
        Ok(())
    }

    /// A number up to `most`, and the one byte of white space that ends it.
    #[inline]
    pub(super) fn number(&mut self, what: &str, most: u32) -> Result<u32, Error> {
        self.spaces()?;
        let mut number = None;
        while let Some(digit @ b'0'..=b'9') = self.peek()? {
            let longer = u64::from(number.unwrap_or(0)) * 10 + u64::from(digit - b'0');
            if longer > most.into() {
                let offset_bytes = self.offset_bytes();
                return Err(
                    self.malformed(format!("{what} is more than {most} at byte {offset_bytes}"))
                );
            }
            number = Some(longer as u32);
            self.at += 1;
        }
        match number {
            None => Err(self.unexpected(what)),
            Some(number) if self.space()? || self.peek()?.is_none() => Ok(number),
            Some(_) => Err(self.unexpected("white space")),
        }
    }

    /// The bytes up to the next byte of white space, which is passed too.
    pub(super) fn token(&mut self, what: &str) -> Result<Vec<u8>, Error> {
        self.spaces()?;
        self.text_until(is_space, what)
    }

    /// The next text line that is no comment. `what` is what the file must not end before.
    pub(super) fn text_line(&mut self, what: &str) -> Result<Vec<u8>, Error> {
        self.spaces()?;
        self.text_until(|byte| byte == b'\n', what)
    }

    fn text_until(&mut self, ends: impl Fn(u8) -> bool, what: &str) -> Result<Vec<u8>, Error> {
        let mut text = Vec::new();
        while let Some(byte) = self.peek()?.filter(|_| text.len() < MOST_TEXT_BYTES) {
            self.at += 1;
            if ends(byte) {
                return Ok(text);
            }
            text.push(byte);
        }
        Err(self.unexpected(what))
    }

    /// Fills `bits` up to `len` with the pixels of a plain bitmap, which need nothing between them.
    pub(super) fn bits(&mut self, bits: &mut Vec<u8>, len: usize) -> Result<(), Error> {
        while bits.len() < len {
            self.spaces()?;
            let text = &self.buffer[self.at..];
            let is_bit = |byte: &&u8| matches!(byte, b'0' | b'1');
            let run = text.iter().take(len - bits.len()).take_while(is_bit).count();
            if run == 0 {
                return Err(self.unexpected("0 or 1"));
            }
            bits.extend(text[..run].iter().map(|digit| digit - b'0'));
            self.at += run;
        }
        Ok(())
    }

    pub(super) fn malformed(&self, reason: String) -> Error {
        match self.image {
            0 | 1 => self.input.malformed(reason),
            image => self.input.malformed(format!("image {image}: {reason}")),
        }
    }

    /// Passes one byte of white space or one comment, if that is next.
    #[inline]
    fn space(&mut self) -> Result<bool, Error> {
        match self.peek()? {
            Some(byte) if is_space(byte) => self.at += 1,
            Some(b'#') => self.comment()?,
            _ => return Ok(false),
        }
        Ok(true)
    }

    #[cold]
    fn comment(&mut self) -> Result<(), Error> {
        loop {
            let byte = self.byte()?.filter(|&byte| byte != b'\r').unwrap_or(b'\n');
            self.comments.push(byte);
            if self.comments.len() > MOST_COMMENT_BYTES {
                let reason =
                    format!("its comments are too long; the limit is {MOST_COMMENT_BYTES} bytes");
                return Err(self.malformed(reason));
            } else if byte == b'\n' {
                return Ok(());
            }
        }
    }

    #[cold]
    fn refill(&mut self) -> Result<(), Error> {
        self.job.progress.check()?;
        (self.start_bytes, self.at) = (self.offset_bytes(), 0);
        self.buffer.resize(self.input.available(self.start_bytes, BUFFER_BYTES), 0);
        self.input.read_at(self.start_bytes, &mut self.buffer)
    }

    /// The error for the byte that has just been peeked at.
    #[cold]
    fn unexpected(&self, expected: &str) -> Error {
        self.malformed(match self.buffer.get(self.at) {
            None => format!("the file ends where {expected} should be"),
            Some(byte) => format!(
                "byte {} is '{}', where {expected} should be",
                self.offset_bytes(),
                byte.escape_ascii()
            ),
        })
    }
}
