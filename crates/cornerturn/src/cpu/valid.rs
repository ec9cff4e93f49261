//! Carrying the proof that some addresses may be used.

use std::marker::PhantomData;
use std::ops::Deref;

/// A description of memory, such as a matrix or a tile, that is known to be *valid*.
///
/// A description alone is only addresses and sizes, which any code may make or change. Each such
/// type says in its documentation what being valid means for it. That is checked once, where this
/// wrapper is made, and the functions that take the wrapper are then safe. It cannot be changed,
/// and cannot be passed to another thread.
#[derive(Clone, Copy)]
pub(super) struct Valid<T>(T, PhantomData<*mut ()>);

impl<T> Valid<T> {
    /// # Safety
    ///
    /// `description` is valid, as its type defines that, for as long as the result or a copy of it
    /// is in use.
    #[inline(always)]
    pub(super) unsafe fn new(description: T) -> Self {
        Valid(description, PhantomData)
    }
}

impl<T> Deref for Valid<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        &self.0
    }
}
