//! The error of the types that are parsed from text.

/// Why a text does not name a [`Shape`](crate::Shape), [`Dtype`](crate::Dtype),
/// [`Format`](crate::Format) or [`Device`](crate::Device).
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("expected {0}")]
pub struct ParseError(pub(crate) &'static str);
