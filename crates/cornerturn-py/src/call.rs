//! One call: its checks, its result's memory, and the release of the GIL.

use std::num::NonZeroUsize;

use cornerturn::backend::{ask_for_huge_pages, with_capacity};
use cornerturn::{Error as Invalid, Layout};
use cornerturn_device::{Error as DeviceError, Options};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::array::{Array, PerAxis, as_tuple};
use crate::error::{Result, raise};
use crate::framework::{Framework, Object};
use crate::operation::{Axes, Operation};
use crate::place::Place;
use crate::{arguments, xla};

/// Less than this is done in microseconds, while getting the GIL back can take milliseconds.
const LEAST_DETACHED_BYTES: usize = 32 << 10;

pub(crate) struct Call<'a, 'py> {
    framework: &'a dyn Framework,
    pub(crate) x: &'a Object<'py>,
    pub(crate) array: Array,
    threads: Option<NonZeroUsize>,
}

/// The caller's array for the result, once it has been checked.
struct Out<'a, 'py> {
    object: &'a Object<'py>,
    array: Array,
}

impl Out<'_, '_> {
    fn strides_bytes(&self) -> &[isize] {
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
        Ok(Call { framework, x, array: framework.describe(x)?, threads })
    }

    /// Transposes into `out`, or into a new array.
    pub(crate) fn apart(
        &self,
        operation: &Operation,
        out: Option<&Object<'py>>,
    ) -> Result<Object<'py>> {
        let shape = operation.result_shape(&self.array);
        let out = out.map(|object| self.check_out(object, &shape)).transpose()?;
        self.write(operation, &shape, out.as_ref())
    }

    /// The same, given the result's shape and an `out` that has it.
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
        if let Some(submit) = self.framework.submit() {
            let py = self.x.py();
            let request = xla::encode(operation, self.array.item_bytes, self.threads);
            let arguments = (self.x, PyTuple::new(py, shape)?, PyTuple::new(py, request)?);
            return Ok(submit.bind(py).call1(arguments)?);
        }

        let (result, address) = match out {
            Some(out) => (out.object.clone(), out.array.address),
            None => self.allocate(shape, layout.dst_bytes())?,
        };
        let (place, addresses) = (self.array.place, [self.array.address, address]);
        // SAFETY: the framework vouches for both arrays, and we hold them. As with its own
        // operations, it is for the caller to keep other threads and streams away.
        self.work(&layout, |threads| unsafe { place.transpose(&layout, addresses, threads) })?;
        if out.is_some() {
            self.framework.mark_written(&result)?;
        }
        Ok(result)
    }

    /// Gathers the words of a packed array, whose kernels need each row to be one run.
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
        let unchanged = Axes::new((0..shape.len()).collect(), shape.len())?;
        let copy = self.write(&Operation::Permute(unchanged), shape, None)?;
        array.address = self.framework.describe(&copy)?.address;
        let call = Call { framework: self.framework, x: &copy, array, threads: self.threads };
        call.write(operation, result_shape, out)
    }

    /// Transposes within the array, into the first of `choices` of strides that lies on its bytes.
    pub(crate) fn in_place(
        &self,
        operation: &Operation,
        choices: &[PerAxis<isize>],
    ) -> Result<Object<'py>> {
        self.framework.check_writable(self.x, "x")?;
        let (address, place) = (self.array.address, self.array.place);
        for strides in choices {
            let layout = match operation.layout(&self.array, Some(strides)) {
                Err(Invalid::NotContiguous | Invalid::SelfOverlap | Invalid::TangledStrides) => {
                    continue;
                }
                layout => layout?,
            };
            // SAFETY: the framework gave the stream as its current one, and keeps it alive.
            let queue = self.work(&layout, |_| unsafe { place.queue() })?;
            let plan = |threads| Ok(queue.plan_in_place(&layout, Options::threads(threads)));
            let plan = match self.work(&layout, plan)? {
                Err(DeviceError::Invalid(Invalid::NotContiguous)) => continue,
                plan => plan?,
            };
            // All that can fail comes before the first byte moves.
            let view =
                self.framework.view(self.x, &operation.result_shape(&self.array), strides)?;
            let (scratch_bytes, lowest) =
                (plan.scratch_bytes(), address - layout.src_origin_bytes() as u64);
            let (mut _on_host, _on_gpu): (Vec<u8>, _);
            let scratch = if place == Place::HOST || scratch_bytes == 0 {
                _on_host = with_capacity(scratch_bytes)?;
                _on_host.as_mut_ptr().expose_provenance() as u64
            } else {
                _on_gpu = self
                    .framework
                    .empty(self.x, &[scratch_bytes.div_ceil(self.array.item_bytes)])?;
                _on_gpu.1
            };
            // SAFETY: as in `write`. The framework reuses the scratch only later on this stream.
            self.work(&layout, |_| unsafe { plan.run(lowest, scratch, scratch_bytes) })?;
            self.framework.mark_written(self.x)?;
            return Ok(view);
        }
        Err(Invalid::NotContiguous.into())
    }

    pub(crate) fn explain(&self, operation: &Operation) -> Result<String> {
        let (layout, place) = (operation.layout(&self.array, None)?, self.array.place);
        self.work(&layout, |threads| {
            // SAFETY: the framework gave the stream as its current one, and keeps it alive.
            let queue = unsafe { place.queue() }?;
            Ok(queue.plan(&layout, Options::threads(threads))?.to_string())
        })
    }

    fn check_out<'o>(&self, out: &'o Object<'py>, shape: &[usize]) -> Result<Out<'o, 'py>> {
        if !self.framework.owns(out)? {
            let [x, out] = [self.x.get_type(), out.get_type()];
            raise!(PyTypeError, "out must be from the same library as x, which is {x}, not {out}");
        }
        self.framework.check_writable(out, "out")?;
        let array = self.framework.describe(out)?;
        let name = intern!(out.py(), "dtype");
        let (wanted, dtype) = (self.x.getattr(name)?, out.getattr(name)?);
        if !dtype.is(&wanted) && dtype.ne(&wanted)? {
            raise!(PyTypeError, "out has the dtype {dtype}, but x has {wanted}");
        } else if array.place != self.array.place {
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

    fn allocate(&self, shape: &[usize], bytes: usize) -> Result<(Object<'py>, u64)> {
        let (result, address) = self.framework.empty(self.x, shape)?;
        if self.array.place == Place::HOST {
            ask_for_huge_pages(address as usize, bytes);
        }
        Ok((result, address))
    }

    /// Calls `work` with the most threads that it may use, and without the GIL unless it is small.
    /// A GPU's driver may have a kernel to compile or a full queue, however small the work.
    fn work<T: Send>(
        &self,
        layout: &Layout,
        work: impl FnOnce(usize) -> std::result::Result<T, DeviceError> + Send,
    ) -> Result<T> {
        let py = self.x.py();
        let threads = match (self.array.place, self.threads) {
            (Place::HOST, _) if layout.dst_bytes() < LEAST_DETACHED_BYTES => return Ok(work(1)?),
            (Place::HOST, None) => self.framework.default_threads(py)?,
            (_, most) => most.map_or(0, NonZeroUsize::get),
        };
        Ok(py.detach(|| work(threads))?)
    }
}
