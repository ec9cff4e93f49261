//! The value of a scale or a sum, as an option.

use std::fmt;
use std::str::FromStr;

use cornerturn_device::{ParseError, expected};

/// An `f64` that compares by its bits, so that [`Options`](crate::Options) can be compared and
/// hashed. It is written as a number, or as a quotient of two.
///
/// ```
/// use cornerturn_io::Real;
///
/// assert_eq!("1/255".parse(), Ok(Real::from(1.0 / 255.0)));
/// assert_eq!(f64::from("-2.5e-1".parse::<Real>()?), -0.25);
/// # Ok::<(), cornerturn_io::ParseError>(())
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Real(u64);

impl From<f64> for Real {
    fn from(value: f64) -> Real {
        Real(value.to_bits())
    }
}

impl From<Real> for f64 {
    fn from(real: Real) -> f64 {
        f64::from_bits(real.0)
    }
}

impl FromStr for Real {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Real, ParseError> {
        let (above, below) = text.split_once('/').unwrap_or((text, "1"));
        let quotient = above.parse::<f64>().and_then(|above| Ok(above / below.parse::<f64>()?));
        let finite = quotient.ok().filter(|value| value.is_finite());
        finite
            .map(Real::from)
            .ok_or_else(|| expected("a finite number, such as 0.195, -1 or 1/255"))
    }
}

impl fmt::Debug for Real {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f64::from(*self).fmt(f)
    }
}
