//! The operations of the package, on the arrays of one framework.

use pyo3::prelude::*;

use crate::arguments;
use crate::array::Array;
use crate::call::Call;
use crate::error::{Result, raise};
use crate::framework::{Adapter, Framework, NumPy, Object};
use crate::operation::Operation;

/// The package's functions for one framework, with every argument positional.
#[pyclass(frozen, module = "cornerturn._native")]
pub(crate) struct Library(Box<dyn Framework>);

#[pymethods]
impl Library {
    /// Without an adapter, it is NumPy's.
    #[new]
    #[pyo3(signature = (adapter = None, /))]
    fn new(adapter: Option<Object>) -> PyResult<Library> {
        Ok(Library(match adapter {
            None => Box::new(NumPy),
            Some(adapter) => Box::new(Adapter::new(adapter)?),
        }))
    }

    #[pyo3(signature = (x, axes, out, threads, /))]
    fn transpose<'py>(
        &self,
        x: &Object<'py>,
        axes: Option<&Object>,
        out: Option<&Object<'py>>,
        threads: Option<&Object>,
    ) -> Result<Object<'py>> {
        let call = Call::new(&*self.0, x, threads)?;
        call.apart(&permutation(&call.array, axes)?, out)
    }

    /// With `contiguous`, a result that would have gaps is refused.
    #[pyo3(signature = (x, axes, contiguous, threads, /))]
    fn transpose_inplace<'py>(
        &self,
        x: &Object<'py>,
        axes: Option<&Object>,
        contiguous: bool,
        threads: Option<&Object>,
    ) -> Result<Object<'py>> {
        let call = Call::new(&*self.0, x, threads)?;
        let operation = permutation(&call.array, axes)?;
        let mut choices = operation.strides_in_place(&call.array);
        if contiguous {
            choices.truncate(1);
        }
        call.in_place(&operation, &choices)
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
        call.apart(&Operation::packed(&call.array, cols, packing)?, out)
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
            Operation::packed_square(&call.array, self.packing(&call, bit_order, bits)?)?;
        call.in_place(&operation, &operation.strides_in_place(&call.array))
    }

    #[pyo3(signature = (x, axes, /))]
    fn explain(&self, x: &Object, axes: Option<&Object>) -> Result<String> {
        let call = Call::new(&*self.0, x, None)?;
        call.explain(&permutation(&call.array, axes)?)
    }

    #[pyo3(signature = (x, /))]
    fn reversed_view<'py>(&self, x: &Object<'py>) -> Result<Object<'py>> {
        self.0.reversed_view(x)
    }
}

impl Library {
    fn packing(&self, call: &Call, order: &Object, bits: &Object) -> Result<cornerturn::Packing> {
        let Some(word) = self.0.word(call.x)? else {
            let dtype = call.x.getattr("dtype")?;
            raise!(PyTypeError, "the words of a packed array must be integers, not {dtype}");
        };
        arguments::packing(order, bits, word, call.array.item_bytes)
    }
}

fn permutation(x: &Array, axes: Option<&Object>) -> Result<Operation> {
    arguments::axes(axes, x.shape.len()).map(Operation::Permute)
}
