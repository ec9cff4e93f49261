//! The one parameter that every kernel takes, laid out exactly as the kernels declare it.

mod box_shape;
mod conversion;
mod divisor;
mod launch;
mod rectangle;

pub(super) use box_shape::{
    BoxShape, MAX_CARRIES, RunSize, SmallDivisor, SplitAxis, Swizzle, Walk,
};
pub use conversion::MOST_HOST_VALUES;
pub(crate) use conversion::{ConversionParams, Converting};
pub(super) use launch::Params;
pub(super) use rectangle::RectangleParams;
