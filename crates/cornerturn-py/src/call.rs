//! One call: its checks, its result's memory, and the release of the GIL.

use std::num::NonZeroUsize;

use cornerturn::Error as Invalid;
use cornerturn::backend::{ask_for_huge_pages, value_orders};
use cornerturn_device::Options;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::array::{Array, LEAST_BYTES_WITHOUT_GIL, PerAxis, as_tuple, size_bytes};
use crate::conversion::{Arguments, Converting};
use crate::error::{Result, raise};
use crate::framework::{Framework, Made, Object};
use crate::operation::Operation;
use crate::place::Place;
use crate::{arguments, xla};

pub(crate) struct Call<'a, 'py> {
    pub(crate) framework: &'a dyn Framework,
    pub(crate) x: &'a Object<'py>,
    pub(crate) array: Array,
    threads: Option<NonZeroUsize>,
    conversion: Option<Box<Converting<'py>>>,
}

/// The caller's array for the result, once it has been checked.
pub(crate) struct Out<'a, 'py> {
    pub(crate) object: &'a Object<'py>,
    pub(crate) array: Array,
}

impl Out<'_, '_> {
    pub(crate) fn strides_bytes(&self) -> &[isize] {
        &self.array.strides_bytes
    }
}

impl<'a, 'py> Call<'a, 'py> {
    pub(crate) fn new(
        framework: &'a dyn Framework,
        x: &'a Object<'py>,
        threads: Option<&Object>,
    ) -> Result<Self> {
        let threads = arguments::threads(threads)?;
        Ok(Call { framework, x, array: framework.describe(x)?, threads, conversion: None })
    }

    /// Adds to a permutation any conversion that the arguments ask for, and keeps its values.
    pub(crate) fn converting(
        &mut self,
        operation: Operation,
        numbers: Arguments<'py>,
    ) -> Result<Operation> {
        let (x, shape) = ((self.x, self.array.place), operation.result_shape(&self.array));
        self.conversion = Converting::read(self.framework, x, &shape, numbers)?.map(Box::new);
        Ok(match (operation, &self.conversion) {
            (Operation::Permute(axes), Some(conversion)) => {
                Operation::Convert(axes, conversion.kind)
            }
            (operation, _) => operation,
        })
    }

    /// Transposes into `out`, or into a new array.
    pub(crate) fn out_of_place(
        &self,
        operation: &Operation,
        out: Option<&Object<'py>>,
    ) -> Result<Object<'py>> {
        let shape = operation.result_shape(&self.array);
        let out = out.map(|object| self.check_out(object, &shape)).transpose()?;
        self.write(operation, &shape, out.as_ref())
    }

    /// Transposes into an `out` that has been checked against `shape`, or into a new array.
    fn write(
        &self,
        operation: &Operation,
        shape: &[usize],
        out: Option<&Out<'_, 'py>>,
    ) -> Result<Object<'py>> {
        let layout = match operation.layout(&self.array, out.map(Out::strides_bytes)) {
            Err(Invalid::NotContiguous) => return self.by_way_of_a_copy(operation, shape, out),
            layout => layout?,
        };
        let values = self.conversion.as_deref().map(Converting::values);
        if let Some(values) = values {
            value_orders(&layout, values.map(|values| values.count()))?;
        }
        if let Some(submit) = self.framework.submit() {
            return self.submit(submit, operation, shape);
        }

        let workers = self.workers(layout.dst_bytes())?;
        let (result, address) = match out {
            Some(out) => {
                if let Some(conversion) = &self.conversion {
                    conversion.check_apart(&layout, &out.array)?;
                }
                // Ctrl-C could skip this if it came after the write.
                self.framework.mark_written(self.x.py(), std::slice::from_ref(out.object))?;
                (out.object.clone(), out.array.address)
            }
            None => self.allocate(shape, layout.dst_bytes())?,
        };
        let (place, addresses) = (self.array.place, [self.array.address, address]);
        // SAFETY: the layout was made from what the framework reports of both arrays, which we
        // hold, as we do the values. `check_out` has found an `out` writable. As with the
        // framework's own operations, it is for the user to keep other threads and streams away.
        workers.run(|threads| unsafe { place.transpose(&layout, addresses, values, threads) })?;
        Ok(result)
    }

    /// Hands the work to a framework that schedules its own.
    fn submit(
        &self,
        submit: &Py<PyAny>,
        operation: &Operation,
        shape: &[usize],
    ) -> Result<Object<'py>> {
        let py = self.x.py();
        let request = xla::encode(operation, self.array.item_bytes, self.threads);
        let (order, flip): (&[usize], &[usize]) = match operation {
            Operation::Permute(axes) | Operation::Convert(axes, _) => (axes, axes.flip()),
            Operation::Packed { .. } => (&[], &[]),
        };
        let [shape, request, order, flip] =
            [shape, &request, order, flip].map(|list| PyTuple::new(py, list));
        let conversion = self.conversion.as_ref().map(|conversion| &conversion.described);
        Ok(submit.bind(py).call1((self.x, shape?, request?, order?, flip?, conversion))?)
    }

    /// Transposes a contiguous copy of a packed array, as the kernels need each row to be one run.
    fn by_way_of_a_copy(
        &self,
        operation: &Operation,
        result_shape: &[usize],
        out: Option<&Out<'_, 'py>>,
    ) -> Result<Object<'py>> {
        let Array { shape, item_bytes, place, .. } = &self.array;
        let mut array = Array::contiguous(0, shape.clone(), *item_bytes, *place);
        if out.is_some_and(|out| operation.layout(&array, Some(out.strides_bytes())).is_err()) {
            raise!(
                PyValueError,
                "the words of a packed out must be next to each other, with rows in order"
            );
        }
        let copy = self.write(&Operation::copy(shape.len())?, shape, None)?;
        array.address = self.framework.describe(&copy)?.address;
        let call = Call { x: &copy, array, conversion: None, ..*self };
        call.write(operation, result_shape, out)
    }

    pub(crate) fn explain(&self, operation: &Operation) -> Result<String> {
        let (layout, place) = (operation.layout(&self.array, None)?, self.array.place);
        // SAFETY: `Framework::describe` gave the stream, which it promises is alive.
        let queue = unsafe { place.queue() }?;
        let workers = self.workers(layout.dst_bytes())?;
        Ok(workers.run(|threads| queue.plan(&layout, Options::threads(threads)))?.to_string())
    }

    pub(crate) fn check_out<'o>(
        &self,
        out: &'o Object<'py>,
        shape: &[usize],
    ) -> Result<Out<'o, 'py>> {
        self.check_owner(out)?;
        self.framework.check_writable(out, "out")?;
        self.check_fit(out, shape)
    }

    pub(crate) fn check_owner(&self, out: &Object) -> Result<()> {
        if !self.framework.owns(out)? {
            let [x, out] = [self.x.get_type(), out.get_type()];
            raise!(PyTypeError, "out must be from the same library as x, which is {x}, not {out}");
        }
        Ok(())
    }

    /// The last checks of an `out`, which is known to be the framework's and writable.
    pub(crate) fn check_fit<'o>(
        &self,
        out: &'o Object<'py>,
        shape: &[usize],
    ) -> Result<Out<'o, 'py>> {
        let array = self.framework.describe(out)?;
        self.check_dtype(out, &array)?;
        if array.place != self.array.place {
            raise!(
                PyValueError,
                "out is on the device {}, but x is on {}",
                array.place.device,
                self.array.place.device
            );
        } else if array.shape[..] != *shape {
            let [given, wanted] = [&array.shape, shape].map(as_tuple);
            raise!(PyValueError, "out has the shape {given}, but the result has {wanted}");
        }
        Ok(Out { object: out, array })
    }

    /// Whether another array has the dtype of this call's own.
    pub(crate) fn shares_dtype(&self, other: &Object, array: &Array) -> Result<bool> {
        Ok(array.surely_has_dtype_of(&self.array) || has_dtype(other, &dtype_of(self.x)?)?)
    }

    fn check_dtype(&self, out: &Object, array: &Array) -> Result<()> {
        let is_right = match &self.conversion {
            Some(conversion) => has_dtype(out, &conversion.dtype)?,
            None => self.shares_dtype(out, array)?,
        };
        if !is_right {
            let (whose, wanted) = match &self.conversion {
                Some(conversion) => ("the result", conversion.dtype.clone()),
                None => ("x", dtype_of(self.x)?),
            };
            let dtype = dtype_of(out)?;
            raise!(
                PyTypeError,
                "out has the dtype {dtype}, but {whose} has {wanted}; only dtype= asks for another"
            );
        }
        Ok(())
    }

    pub(crate) fn allocate(&self, shape: &[usize], bytes: usize) -> Result<Made<'py>> {
        let dtype = self.conversion.as_ref().map(|conversion| &conversion.dtype);
        let (result, address) = self.framework.empty(self.x, shape, dtype)?;
        if self.array.place == Place::HOST {
            ask_for_huge_pages(address as usize, bytes);
        }
        Ok((result, address))
    }

    /// New arrays like this one, but for their shapes.
    pub(crate) fn allocate_each(&self, shapes: &[PerAxis<usize>]) -> Result<Vec<Made<'py>>> {
        let made = self.framework.empty_each(self.x, shapes)?;
        if self.array.place == Place::HOST {
            for (&(_, address), shape) in made.iter().zip(shapes) {
                ask_for_huge_pages(address as usize, size_bytes(shape, self.array.item_bytes));
            }
        }
        Ok(made)
    }

    /// Decides how work on this many bytes of the array is run.
    pub(crate) fn workers(&self, bytes: usize) -> Result<Workers<'py>> {
        let py = self.x.py();
        let (threads, releases_gil) = match (self.array.place, self.threads) {
            (Place::HOST, _) if bytes < LEAST_BYTES_WITHOUT_GIL => (1, false),
            (Place::HOST, None) => (self.framework.default_threads(py)?, true),
            // A GPU's driver may have a kernel to compile or a full queue, however small the work.
            (_, most) => (most.map_or(0, NonZeroUsize::get), true),
        };
        Ok(Workers { py, threads, releases_gil })
    }
}

/// The threads that do a call's work. Using them runs no Python code, and so no signal handler.
#[derive(Clone, Copy)]
pub(crate) struct Workers<'py> {
    py: Python<'py>,
    /// The most that may be used; 0 for no limit.
    threads: usize,
    releases_gil: bool,
}

impl Workers<'_> {
    pub(crate) fn releases_gil(self) -> bool {
        self.releases_gil
    }

    /// Calls `work` with the most threads that it may use.
    pub(crate) fn run<T: Send>(self, work: impl FnOnce(usize) -> T + Send) -> T {
        let Workers { py, threads, releases_gil } = self;
        if releases_gil { py.detach(|| work(threads)) } else { work(threads) }
    }
}

pub(crate) fn dtype_of<'py>(array: &Object<'py>) -> PyResult<Object<'py>> {
    array.getattr(intern!(array.py(), "dtype"))
}

fn has_dtype(array: &Object, wanted: &Object) -> PyResult<bool> {
    let dtype = dtype_of(array)?;
    Ok(dtype.is(wanted) || dtype.eq(wanted)?)
}
