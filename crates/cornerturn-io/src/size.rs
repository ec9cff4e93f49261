//! Sizes as people write them.

use std::fmt;
use std::str::FromStr;

use cornerturn_device::{ParseError, expected};

const PREFIXES: [char; 4] = ['K', 'M', 'G', 'T'];

/// A number of bytes, written `512M`, `1.5G` or `65536`.
///
/// `K`, `M`, `G` and `T` are powers of 1024, in either case, with or without `B` or `iB`.
///
/// ```
/// use cornerturn_io::internal::ByteSize;
///
/// assert_eq!("1.5k".parse(), Ok(ByteSize(1536)));
/// assert_eq!(ByteSize(512 << 20).to_string(), "512 MiB");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ByteSize(pub u64);

impl FromStr for ByteSize {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let text = text.trim().to_ascii_uppercase();
        let digits = text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len());
        let (number, unit) = (&text[..digits], text[digits..].trim_start());
        let bytes = match unit {
            "" | "B" => number.parse().ok(),
            _ => (1..).zip(PREFIXES).find_map(|(power, prefix)| {
                unit.strip_prefix(prefix).filter(|rest| ["", "B", "IB"].contains(rest))?;
                let bytes = number.parse::<f64>().ok()? * (1u64 << (10 * power)) as f64;
                (bytes < u64::MAX as f64).then_some(bytes as u64)
            }),
        };
        bytes.map(ByteSize).ok_or_else(|| expected("a size such as 512M or 1.5G"))
    }
}

/// Rounded to three or four digits.
impl fmt::Display for ByteSize {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let power = (self.0.max(1).ilog2() as usize / 10).min(PREFIXES.len());
        if power == 0 {
            return f.pad(&format!("{} byte{}", self.0, if self.0 == 1 { "" } else { "s" }));
        }
        let count = self.0 as f64 / (1u64 << (10 * power)) as f64;
        let scale = if count < 10.0 {
            100.0
        } else if count < 100.0 {
            10.0
        } else {
            1.0
        };
        f.pad(&format!("{} {}iB", (count * scale).round() / scale, PREFIXES[power - 1]))
    }
}
