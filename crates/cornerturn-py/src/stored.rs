//! The plan for a stored array, and its temporary file. `cornerturn._stored` runs the plan.

use std::io::IoSlice;
use std::num::NonZeroUsize;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::available_parallelism;

use cornerturn::Side;
use cornerturn::backend::{Permutation, thread_limit};
use cornerturn_io::internal::{self, Place, Step, Store, StoredTranspose, default_budget_bytes};
use numpy::{PyReadonlyArrayDyn, PyReadwriteArray1};
use pyo3::prelude::*;
use pyo3::types::{PySlice, PyTuple};

use crate::arguments;
use crate::error::{Result, raise};
use crate::files::size_in_bytes;
use crate::framework::Object;

/// The order of the result's axes and those that are flipped, checked and counted from the start.
#[pyfunction]
pub(crate) fn result_axes(
    axes: Option<&Object>,
    flip: &Object,
    rank: usize,
) -> Result<(Vec<usize>, Vec<usize>)> {
    let axes = arguments::flipped_axes(axes, flip, rank)?;
    Ok((axes.to_vec(), axes.flip().to_vec()))
}

/// The most threads that read and write in this process, given the argument `threads`.
#[pyfunction]
pub(crate) fn stored_threads(threads: Option<&Object>) -> Result<NonZeroUsize> {
    // A thread is often waiting for a lock or a disk, so each core gets a reader and a writer.
    let cores = available_parallelism().unwrap_or(NonZeroUsize::MIN);
    let threads = arguments::threads(threads)?.unwrap_or(cores.saturating_add(cores.get()));
    Ok(thread_limit().map_or(threads, |limit| limit.min(threads)))
}

/// A `cornerturn._stored.store.Chunking`, which has the fields of a [`Store`].
#[derive(FromPyObject)]
struct Chunking {
    item_bytes: NonZeroUsize,
    chunk: Option<Vec<NonZeroUsize>>,
    shard: Option<Vec<NonZeroUsize>>,
    is_in_memory: bool,
    is_serial: bool,
}

impl From<Chunking> for Store {
    fn from(chunking: Chunking) -> Store {
        let Chunking { item_bytes, chunk, shard, is_in_memory, is_serial } = chunking;
        Store { item_bytes, chunk, shard, is_in_memory, is_serial }
    }
}

/// It prints as `explain` shows it.
#[pyclass(frozen, module = "cornerturn._native")]
pub(crate) struct StoredPlan(internal::StoredPlan);

#[pymethods]
impl StoredPlan {
    #[new]
    fn new(
        shape: Vec<usize>,
        axes: Vec<usize>,
        flip: Vec<usize>,
        src: Chunking,
        dst: Chunking,
        memory: Option<&Object>,
        threads: NonZeroUsize,
    ) -> Result<StoredPlan> {
        let transpose = StoredTranspose {
            axes: Permutation::new(axes, shape.len())?.with_flip(flip)?,
            shape,
            src: src.into(),
            dst: dst.into(),
            memory_bytes: match memory {
                Some(memory) => size_in_bytes(memory)?.try_into().unwrap_or(usize::MAX),
                None => default_budget_bytes(),
            },
            threads,
        };
        Ok(StoredPlan(internal::StoredPlan::new(&transpose)?))
    }

    fn __str__(&self) -> String {
        self.0.to_string()
    }

    #[getter]
    fn passes(&self) -> Vec<StoredPass> {
        self.0.passes.iter().cloned().map(StoredPass).collect()
    }

    #[getter]
    fn temporary_bytes(&self) -> usize {
        self.0.temporary_bytes
    }
}

#[pyclass(frozen, module = "cornerturn._native")]
pub(crate) struct StoredPass(internal::StoredPass);

#[pymethods]
impl StoredPass {
    #[getter]
    fn slab_count(&self) -> usize {
        self.0.slab_count()
    }

    #[getter]
    fn slab_bytes(&self) -> usize {
        self.0.slab_bytes()
    }

    #[getter]
    fn slabs_held(&self) -> usize {
        self.0.slabs_held()
    }

    #[getter]
    fn workers(&self) -> (usize, usize) {
        self.0.workers().into()
    }

    fn slab_shape(&self, slab: usize) -> Vec<usize> {
        self.0.slab_shape(slab)
    }

    fn temporary_range(&self, slab: usize) -> Option<(usize, usize)> {
        self.0.temporary_range(slab).map(|range| (range.start, range.end))
    }

    fn filling(&self, slab: usize) -> Steps {
        Steps(Mutex::new(self.0.steps(slab, Side::Source)))
    }

    fn draining(&self, slab: usize) -> Steps {
        Steps(Mutex::new(self.0.steps(slab, Side::Destination)))
    }
}

/// An iterator that several threads may share. Each step is an index into the slab, and either an
/// index into a store or an offset in the temporary file.
#[pyclass(frozen, module = "cornerturn._native")]
pub(crate) struct Steps(Mutex<Box<dyn Iterator<Item = Step> + Send>>);

#[pymethods]
impl Steps {
    fn __iter__(this: PyRef<Self>) -> PyRef<Self> {
        this
    }

    fn __next__<'py>(&self, py: Python<'py>) -> PyResult<Option<(Object<'py>, Object<'py>)>> {
        let step = self.0.lock().unwrap_or_else(PoisonError::into_inner).next();
        let Some(Step { in_slab, place }) = step else { return Ok(None) };
        let place = match place {
            Place::Store(ranges) => slices(py, ranges)?,
            Place::Temporary(offset) => offset.into_pyobject(py)?.into_any(),
        };
        Ok(Some((slices(py, in_slab)?, place)))
    }
}

fn slices(py: Python, ranges: Vec<Range<usize>>) -> PyResult<Object> {
    // `PySlice::new` would give a step of 1, which not every library's slicing takes.
    let slice = |range: Range<usize>| py.get_type::<PySlice>().call1((range.start, range.end));
    let slices = ranges.into_iter().map(slice).collect::<PyResult<Vec<_>>>()?;
    Ok(PyTuple::new(py, slices)?.into_any())
}

/// The temporary file. Leaving its `with` block closes it, and removes it if it was made here.
#[pyclass(frozen, module = "cornerturn._native")]
pub(crate) struct FragmentFile(Mutex<Option<Arc<internal::FragmentFile>>>);

#[pymethods]
impl FragmentFile {
    #[new]
    fn new(
        py: Python,
        temp_dir: Option<PathBuf>,
        output_dir: Option<PathBuf>,
        len_bytes: u64,
        is_shared: bool,
    ) -> Result<FragmentFile> {
        let (given, output) = (temp_dir.as_deref(), output_dir.as_deref());
        let file =
            py.detach(|| internal::FragmentFile::create(given, output, len_bytes, is_shared));
        Ok(FragmentFile(Mutex::new(Some(Arc::new(file?)))))
    }

    #[staticmethod]
    fn open(path: PathBuf) -> Result<FragmentFile> {
        Ok(FragmentFile(Mutex::new(Some(Arc::new(internal::FragmentFile::open(&path)?)))))
    }

    fn __enter__(this: PyRef<Self>) -> PyRef<Self> {
        this
    }

    fn __exit__(&self, class: &Object, _error: &Object, _traceback: &Object) {
        let file = self.0.lock().unwrap_or_else(PoisonError::into_inner).take();
        class.py().detach(|| drop(file));
    }

    #[getter]
    fn path(&self) -> Result<Option<PathBuf>> {
        Ok(self.file()?.path())
    }

    fn read_at(&self, offset: u64, mut bytes: PyReadwriteArray1<u8>) -> Result<()> {
        let (py, file) = (bytes.py(), self.file()?);
        let bytes = bytes.as_slice_mut().map_err(PyErr::from)?;
        Ok(py.detach(|| file.read_at(offset, bytes))?)
    }

    /// Each row of `runs` must be contiguous.
    fn write_at(&self, offset: u64, runs: PyReadonlyArrayDyn<u8>) -> Result<()> {
        let (py, file, runs) = (runs.py(), self.file()?, runs.as_array());
        let rows = runs.rows().into_iter().map(|row| row.to_slice().map(IoSlice::new));
        let Some(mut rows) = rows.collect::<Option<Vec<_>>>() else {
            raise!(PyValueError, "a run has gaps");
        };
        Ok(py.detach(|| file.write_at(offset, &mut rows))?)
    }

    fn discard(&self, py: Python, start: u64, end: u64) -> Result<()> {
        let file = self.file()?;
        py.detach(|| file.discard(start..end));
        Ok(())
    }

    fn sync(&self, py: Python) -> Result<()> {
        let file = self.file()?;
        Ok(py.detach(|| file.sync())?)
    }
}

impl FragmentFile {
    fn file(&self) -> Result<Arc<internal::FragmentFile>> {
        let Some(file) = self.0.lock().unwrap_or_else(PoisonError::into_inner).clone() else {
            raise!(PyValueError, "the temporary file is closed");
        };
        Ok(file)
    }
}
