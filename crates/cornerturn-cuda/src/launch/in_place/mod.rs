//! Planning a transpose in place. The core crate divides it into steps, and `docs/in-place.md`
//! explains each kind.

mod passes;
mod places;
mod schedule;
mod small;
mod squares;

pub(crate) use schedule::InPlaceSchedule;
