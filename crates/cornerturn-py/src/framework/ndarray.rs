//! NumPy, through its C API: a small call has no time for a single call into Python.

use std::ffi::{c_int, c_void};
use std::ptr;

use numpy::npyffi::{NPY_ARRAY_WRITEABLE, PY_ARRAY_API, PyArrayObject};
use numpy::{PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::prelude::*;

use super::{Framework, Object, Word};
use crate::array::{Array, PerAxis};
use crate::error::{Result, raise};
use crate::place::Place;

pub(crate) struct NumPy;

fn array<'a, 'py>(x: &'a Object<'py>) -> Result<&'a Bound<'py, PyUntypedArray>> {
    Ok(x.cast().map_err(PyErr::from)?)
}

fn fields<'a>(x: &'a Bound<PyUntypedArray>) -> &'a numpy::npyffi::PyArrayObject_fields {
    // SAFETY: this is the layout of every array, and `x` keeps it alive.
    unsafe { &(*x.as_array_ptr()).fields }
}

/// An array of the class and dtype of `like`: a new one in C order, or a view that owns nothing.
///
/// # Safety
///
/// A view has a stride for each axis, and lies in memory that outlives it.
unsafe fn new_like<'py>(
    like: &Bound<'py, PyUntypedArray>,
    shape: &[usize],
    view: Option<(*mut c_void, &[isize])>,
) -> Result<Object<'py>> {
    let (py, (data, strides, flags)) = (
        like.py(),
        view.map_or((ptr::null_mut(), ptr::null(), 0), |(data, strides)| {
            (data, strides.as_ptr(), NPY_ARRAY_WRITEABLE)
        }),
    );
    // SAFETY: NumPy takes over the reference to the dtype, and only reads the shape and strides.
    // A subclass is handed `like` in `__array_finalize__`, so it keeps its units and the like.
    let made = unsafe {
        let made = PY_ARRAY_API.PyArray_NewFromDescr(
            py,
            like.get_type().as_type_ptr(),
            like.dtype().into_dtype_ptr(),
            shape.len() as c_int,
            shape.as_ptr().cast_mut().cast(),
            strides.cast_mut(),
            data,
            flags,
            like.as_ptr(),
        );
        Bound::from_owned_ptr_or_err(py, made)?
    };
    // `__array_finalize__` may change anything, and NumPy widens new strings of length 0.
    let checked = array(&made)?;
    if checked.shape() != shape
        || checked.dtype().itemsize() != like.dtype().itemsize()
        || view.is_none() && !checked.is_c_contiguous()
    {
        let (class, dtype) = (like.get_type(), like.dtype());
        raise!(PyTypeError, "{class} of {dtype} cannot hold the result; pass a plain ndarray");
    }
    Ok(made)
}

// SAFETY: these are the array's own fields, and NumPy never moves one that is referred to.
unsafe impl Framework for NumPy {
    fn owns(&self, object: &Object) -> Result<bool> {
        Ok(object.is_instance_of::<PyUntypedArray>())
    }

    fn describe(&self, x: &Object) -> Result<Array> {
        let (array, py) = (array(x)?, x.py());
        let dtype = array.dtype();
        if dtype.has_object() {
            raise!(
                PyTypeError,
                "an array of {dtype} holds references to objects, which cannot move as bytes; \
                 convert it to a fixed-size dtype with astype()"
            );
        } else if !x.is_exact_instance_of::<PyUntypedArray>()
            && x.hasattr(pyo3::intern!(py, "_mask"))?
        {
            raise!(PyTypeError, "a masked array would lose its mask; pass .data and .mask in turn");
        }
        Ok(Array {
            address: fields(array).data.expose_provenance() as u64,
            shape: PerAxis::from_slice(array.shape()),
            strides_bytes: PerAxis::from_slice(array.strides()),
            item_bytes: dtype.itemsize(),
            place: Place::HOST,
        })
    }

    fn word(&self, x: &Object) -> Result<Option<Word>> {
        let dtype = array(x)?.dtype();
        let word = if dtype.byteorder() == b'>' { Word::BigEndian } else { Word::LittleEndian };
        Ok(matches!(dtype.kind(), b'i' | b'u').then_some(word))
    }

    fn empty<'py>(&self, like: &Object<'py>, shape: &[usize]) -> Result<(Object<'py>, u64)> {
        // SAFETY: it is no view.
        let made = unsafe { new_like(array(like)?, shape, None) }?;
        let address = fields(array(&made)?).data.expose_provenance() as u64;
        Ok((made, address))
    }

    fn reversed_view<'py>(&self, x: &Object<'py>) -> Result<Object<'py>> {
        Ok(x.getattr(pyo3::intern!(x.py(), "T"))?)
    }

    fn check_writable(&self, x: &Object, name: &str) -> Result<()> {
        if fields(array(x)?).flags & NPY_ARRAY_WRITEABLE == 0 {
            raise!(PyValueError, "{name} is read-only");
        }
        Ok(())
    }

    fn view<'py>(
        &self,
        x: &Object<'py>,
        shape: &[usize],
        strides_bytes: &[isize],
    ) -> Result<Object<'py>> {
        let (base, py) = (array(x)?, x.py());
        // SAFETY: a plan in place puts its result on the bytes of its source, which the view keeps
        // alive as its base. Setting that takes over a reference, even when it fails.
        unsafe {
            let view = new_like(base, shape, Some((fields(base).data.cast(), strides_bytes)))?;
            let raw = view.as_ptr().cast::<PyArrayObject>();
            if PY_ARRAY_API.PyArray_SetBaseObject(py, raw, x.clone().into_ptr()) != 0 {
                return Err(PyErr::fetch(py).into());
            }
            Ok(view)
        }
    }
}
