//! The shape that a user gives a raw file.

use std::fmt;
use std::str::FromStr;

use cornerturn_device::{ParseError, expected};

/// The lengths of a raw file's axes, written `7000x6000` or `480x640x3`.
///
/// One of them may be `auto`, as in `autox385`, and then follows from the file's size.
///
/// ```
/// use cornerturn_io::Shape;
///
/// assert_eq!("7000x6000".parse(), Ok(Shape::new(&[7000, 6000])));
/// assert_eq!("autox385".parse::<Shape>()?.sides(), None);
/// # Ok::<(), cornerturn_io::ParseError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Shape(pub(crate) Vec<Option<usize>>);

impl Shape {
    /// A shape with every side given.
    pub fn new(sides: &[usize]) -> Shape {
        Shape(sides.iter().copied().map(Some).collect())
    }

    /// The sides, unless one is `auto`.
    pub fn sides(&self) -> Option<Vec<usize>> {
        self.0.iter().copied().collect()
    }
}

impl FromStr for Shape {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let side =
            |text: &str| if text == "auto" { Some(None) } else { text.parse().ok().map(Some) };
        let sides: Option<Vec<_>> = text.split(['x', 'X', '×']).map(str::trim).map(side).collect();
        let is_determined = |sides: &Vec<Option<usize>>| {
            let unknown = sides.iter().filter(|side| side.is_none()).count();
            sides.len() >= 2 && (unknown == 0 || unknown == 1 && !sides.contains(&Some(0)))
        };
        sides.filter(is_determined).map(Shape).ok_or_else(|| expected(
            "ROWSxCOLS or more sides, such as 7000x6000; one may be auto if the others are above 0",
        ))
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let side = |side: &Option<usize>| side.map_or("auto".into(), |len| len.to_string());
        let sides: Vec<String> = self.0.iter().map(side).collect();
        f.pad(&if sides.is_empty() { "scalar".into() } else { sides.join("x") })
    }
}
