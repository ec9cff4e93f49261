//! The operations of the package, on the arrays of one framework.

use pyo3::prelude::*;

use crate::array::{Array, contiguous_strides, fortran_strides};
use crate::call::{Call, dtype_of};
use crate::conversion::Arguments;
use crate::error::{Result, raise};
use crate::framework::{Adapter, Framework, NumPy, Object};
use crate::lists::Lists;
use crate::operation::Operation;
use crate::{arguments, in_place};

/// The package's functions for one framework, with every argument positional.
#[pyclass(frozen, module = "cornerturn._native")]
pub(crate) struct Library(Box<dyn Framework>);

#[pymethods]
impl Library {
    /// Makes the library of an adapter's framework, or with no adapter NumPy's.
    #[new]
    #[pyo3(signature = (adapter = None, /))]
    fn new(adapter: Option<Object>) -> PyResult<Library> {
        Ok(Library(match adapter {
            None => Box::new(NumPy),
            Some(adapter) => Box::new(Adapter::new(adapter)?),
        }))
    }

    #[pyo3(signature = (x, axes, flip, out, threads, /))]
    fn transpose<'py>(
        &self,
        x: &Object<'py>,
        axes: Option<&Object>,
        flip: &Object,
        out: Option<&Object<'py>>,
        threads: Option<&Object>,
    ) -> Result<Object<'py>> {
        if self.0.adapter().is_none()
            && out.is_none()
            && threads.is_none_or(|_| arguments::threads(threads).is_ok())
            && arguments::is_no_flip(flip)
            && let Some(result) = NumPy::transpose_small(x, axes)?
        {
            return Ok(result);
        }
        let call = Call::new(&*self.0, x, threads)?;
        call.out_of_place(&permutation(&call.array, axes, flip)?, out)
    }

    #[pyo3(signature = (x, axes, flip, numbers, out, threads, /))]
    fn convert<'py>(
        &self,
        x: &Object<'py>,
        axes: Option<&Object>,
        flip: &Object,
        numbers: Arguments<'py>,
        out: Option<&Object<'py>>,
        threads: Option<&Object>,
    ) -> Result<Object<'py>> {
        let mut call = Call::new(&*self.0, x, threads)?;
        let operation = call.converting(permutation(&call.array, axes, flip)?, numbers)?;
        call.out_of_place(&operation, out)
    }

    #[pyo3(signature = (xs, axes, out, threads, /))]
    fn transpose_many<'py>(
        &self,
        xs: Vec<Object<'py>>,
        axes: Option<&Object>,
        out: Option<Vec<Object<'py>>>,
        threads: Option<&Object<'py>>,
    ) -> Result<Vec<Object<'py>>> {
        Lists { framework: &*self.0, threads }.transpose_many(&xs, axes, out.as_deref())
    }

    #[pyo3(signature = (xs, out, threads, /))]
    fn interleave<'py>(
        &self,
        xs: Vec<Object<'py>>,
        out: Option<&Object<'py>>,
        threads: Option<&Object<'py>>,
    ) -> Result<Object<'py>> {
        Lists { framework: &*self.0, threads }.interleave(&xs, out)
    }

    #[pyo3(signature = (x, out, threads, /))]
    fn deinterleave<'py>(
        &self,
        x: &Object<'py>,
        out: Option<Vec<Object<'py>>>,
        threads: Option<&Object<'py>>,
    ) -> Result<Vec<Object<'py>>> {
        Lists { framework: &*self.0, threads }.deinterleave(x, out.as_deref())
    }

    #[pyo3(signature = (x, axes, threads, /))]
    fn transpose_inplace<'py>(
        &self,
        x: &Object<'py>,
        axes: Option<&Object>,
        threads: Option<&Object>,
    ) -> Result<Object<'py>> {
        let call = Call::new(&*self.0, x, threads)?;
        let operation = Operation::Permute(arguments::axes(axes, call.array.shape.len())?);
        in_place::transpose(&call, &operation, operation.strides_in_place(&call.array))
    }

    #[pyo3(signature = (x, is_fortran, threads, /))]
    fn is_in_order(&self, x: &Object, is_fortran: bool, threads: Option<&Object>) -> Result<bool> {
        let Array { shape, strides_bytes, item_bytes, .. } = Call::new(&*self.0, x, threads)?.array;
        let strides = if is_fortran { fortran_strides } else { contiguous_strides };
        let wanted = strides(&shape, item_bytes);
        let suits = |axis: usize| shape[axis] == 1 || strides_bytes[axis] == wanted[axis];
        Ok(shape.contains(&0) || (0..shape.len()).all(suits))
    }

    /// The axes stay as they are, and only the strides change.
    #[pyo3(signature = (x, is_fortran, threads, /))]
    fn to_order_inplace<'py>(
        &self,
        x: &Object<'py>,
        is_fortran: bool,
        threads: Option<&Object>,
    ) -> Result<Object<'py>> {
        let call = Call::new(&*self.0, x, threads)?;
        let Array { ref shape, item_bytes, .. } = call.array;
        let strides = if is_fortran { fortran_strides } else { contiguous_strides };
        in_place::transpose(&call, &Operation::copy(shape.len())?, [strides(shape, item_bytes)])
    }

    #[pyo3(signature = (x, cols, bit_order, bits, out, threads, /))]
    fn transpose_packed<'py>(
        &self,
        x: &Object<'py>,
        cols: &Object,
        bit_order: &Object,
        bits: &Object,
        out: Option<&Object<'py>>,
        threads: Option<&Object>,
    ) -> Result<Object<'py>> {
        let call = Call::new(&*self.0, x, threads)?;
        let (cols, packing) =
            (arguments::count("cols", cols, 0)?, self.packing(&call, bit_order, bits)?);
        let operation = Operation::packed(&call.array, cols, packing)?;
        if let Some(warning) = operation.unread_words(&call.array) {
            x.py().import("cornerturn._warnings")?.call_method1("warn", (warning,))?;
        }
        call.out_of_place(&operation, out)
    }

    #[pyo3(signature = (x, bit_order, bits, threads, /))]
    fn transpose_packed_inplace<'py>(
        &self,
        x: &Object<'py>,
        bit_order: &Object,
        bits: &Object,
        threads: Option<&Object>,
    ) -> Result<Object<'py>> {
        let call = Call::new(&*self.0, x, threads)?;
        let operation =
            Operation::packed_in_place(&call.array, self.packing(&call, bit_order, bits)?)?;
        in_place::transpose(&call, &operation, operation.strides_in_place(&call.array))
    }

    #[pyo3(signature = (x, axes, flip, numbers, /))]
    fn explain<'py>(
        &self,
        x: &Object<'py>,
        axes: Option<&Object>,
        flip: &Object,
        numbers: Arguments<'py>,
    ) -> Result<String> {
        let mut call = Call::new(&*self.0, x, None)?;
        let operation = call.converting(permutation(&call.array, axes, flip)?, numbers)?;
        call.explain(&operation)
    }

    #[pyo3(signature = (x, /))]
    fn reversed_view<'py>(&self, x: &Object<'py>) -> Result<Object<'py>> {
        self.0.reversed_view(x)
    }
}

impl Library {
    fn packing(&self, call: &Call, order: &Object, bits: &Object) -> Result<cornerturn::Packing> {
        let Some(word) = self.0.word(call.x)? else {
            let dtype = dtype_of(call.x)?;
            raise!(PyTypeError, "the words of a packed array must be integers, not {dtype}");
        };
        arguments::packing(order, bits, word, call.array.item_bytes)
    }
}

fn permutation(x: &Array, axes: Option<&Object>, flip: &Object) -> Result<Operation> {
    arguments::flipped_axes(axes, flip, x.shape.len()).map(Operation::Permute)
}
