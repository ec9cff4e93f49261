//! The one parameter that every kernel takes, laid out exactly as the kernels declare it.

mod box_shape;
mod divisor;
mod launch;
mod rectangle;

pub(super) use box_shape::{
    BoxShape, MAX_CARRIES, RunSize, SmallDivisor, SplitAxis, Swizzle, Walk,
};
pub(super) use launch::Params;
pub(super) use rectangle::RectangleParams;
