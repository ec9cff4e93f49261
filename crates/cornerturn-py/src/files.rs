//! Transposing files: whole, or as parts for Dask.

use std::path::PathBuf;
use std::str::FromStr;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use cornerturn_io::internal::{self, ByteSize, available_bytes, spell, unspelled_transpose};
use cornerturn_io::{Dtype, Options, ParseError, Progress};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::arguments;
use crate::error::{Result, raise};
use crate::framework::Object;
use crate::keywords::Keywords;

/// How long Ctrl-C may go unnoticed.
const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);

/// `options` has the keywords of `cornerturn.transpose_file`, as `_files.py` normalises them.
/// `watcher` is called with the stage, its bytes done and its total. Returns the notes.
#[pyfunction]
pub(crate) fn transpose_file(
    src: PathBuf,
    dst: PathBuf,
    options: &Bound<PyDict>,
    watcher: Option<Py<PyAny>>,
) -> Result<Vec<String>> {
    let (py, options) = (options.py(), read_options(options)?);
    let progress = Progress::new();
    let watch = |py: Python| match &watcher {
        Some(watcher) if !progress.stage().is_empty() => {
            let state = (progress.stage(), progress.done_bytes(), progress.total_bytes());
            watcher.call1(py, state).map(drop)
        }
        _ => Ok(()),
    };
    interruptibly(py, &progress, watch, || unspelled_transpose(&src, &dst, &options, &progress))?;
    watch(py)?;
    Ok(progress.notes().iter().map(spell::<Keywords>).collect())
}

/// Whether the command line takes this name of a type.
#[pyfunction]
pub(crate) fn is_dtype_name(name: &str) -> bool {
    name.parse::<Dtype>().is_ok()
}

/// The bytes in a size as the command line takes it.
#[pyfunction]
pub(crate) fn size_in_bytes(memory: &Object) -> Result<u64> {
    match memory.extract::<&str>() {
        Ok(_) => Ok(parse::<ByteSize>("memory", memory)?.0),
        Err(_) => Ok(arguments::count("memory", memory, 1)? as u64),
    }
}

/// The memory that this process could take, within its container's limit.
#[pyfunction]
pub(crate) fn available_memory_bytes() -> usize {
    available_bytes()
}

/// A file's transpose as independent parts. Two that print alike are alike.
#[pyclass(frozen, module = "cornerturn._native")]
pub(crate) struct Parts(internal::Parts);

#[pymethods]
impl Parts {
    #[new]
    fn new(src: PathBuf, dst: PathBuf, options: &Bound<PyDict>) -> Result<Parts> {
        let (py, options) = (options.py(), read_options(options)?);
        Ok(Parts(py.detach(|| internal::Parts::plan(&src, &dst, &options))?))
    }

    fn __len__(&self) -> usize {
        self.0.count()
    }

    fn __str__(&self) -> String {
        self.0.to_string()
    }

    fn notes(&self) -> Vec<String> {
        self.0.notes().iter().map(spell::<Keywords>).collect()
    }

    fn stage_output(&self, py: Python) -> Result<StagedOutput> {
        let staged = py.detach(|| self.0.create_output())?;
        Ok(StagedOutput { path: staged.path().into(), staged: Mutex::new(Some(staged)) })
    }

    fn run(&self, py: Python, part: usize, staged: PathBuf, sync: bool) -> Result<()> {
        let progress = Progress::new();
        interruptibly(py, &progress, |_| Ok(()), || self.0.run(part, staged, sync, &progress))
    }
}

/// The hidden file that parts write to.
#[pyclass(frozen, module = "cornerturn._native")]
pub(crate) struct StagedOutput {
    #[pyo3(get)]
    path: PathBuf,
    staged: Mutex<Option<internal::StagedOutput>>,
}

#[pymethods]
impl StagedOutput {
    fn __enter__(this: PyRef<Self>) -> PyRef<Self> {
        this
    }

    /// Puts the file in place, or after an exception removes it.
    fn __exit__(&self, class: &Object, _error: &Object, _traceback: &Object) -> Result<()> {
        let staged = self.staged.lock().unwrap_or_else(PoisonError::into_inner).take();
        let Some(staged) = staged.filter(|_| class.is_none()) else { return Ok(()) };
        Ok(class.py().detach(|| staged.commit())?)
    }
}

/// Runs `work` on another thread while this one runs Python's signal handlers and `watch`. If one
/// raises, the work is cancelled, and has cleaned up before the exception goes on.
fn interruptibly(
    py: Python,
    progress: &Progress,
    watch: impl Fn(Python) -> PyResult<()> + Send,
    work: impl FnOnce() -> std::result::Result<(), cornerturn_io::Error> + Send,
) -> Result<()> {
    let (finished, waiting) = channel::<()>();
    py.detach(move || {
        thread::scope(|scope| {
            let worker = thread::Builder::new().spawn_scoped(scope, move || {
                let _until_it_ends = finished;
                work()
            });
            let worker = worker.map_err(PyErr::from)?;
            let mut signalled = Ok(());
            while waiting.recv_timeout(SIGNAL_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                // A daemon thread may still be here while the interpreter shuts down.
                let look = |py: Python| py.check_signals().and_then(|()| watch(py));
                if let Some(Err(error)) = Python::try_attach(look) {
                    progress.cancel();
                    signalled = Err(error);
                    break;
                }
            }
            let outcome = worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            signalled?;
            Ok(outcome?)
        })
    })
}

fn read_options(keywords: &Bound<PyDict>) -> Result<Options> {
    let mut options = Options::default();
    for (name, value) in keywords.iter().filter(|(_, value)| !value.is_none()) {
        let (name, value) = (name.extract::<&str>()?, &value);
        match name {
            "axes" => options.axes = Some(arguments::signed_axes(value)?.to_vec()),
            "flip" => options.flip = arguments::flip_axes(value)?.to_vec(),
            "rotate" => options.rotate_degrees = Some(degrees(value)?),
            "to_dtype" => {
                let parsed =
                    internal::parse_number_type(&extract::<String>(name, value, "a string")?);
                options.to_dtype = Some(parsed_as(name, value, parsed)?);
            }
            "scale" => options.scale = Some(extract::<f64>(name, value, "a real number")?.into()),
            "add" => options.add = Some(extract::<f64>(name, value, "a real number")?.into()),
            "device" => options.device = parse(name, value)?,
            "threads" => options.threads = arguments::count(name, value, 1)?,
            "memory" => options.memory_bytes = Some(size_in_bytes(value)?),
            "temp_dir" => options.temp_dir = Some(extract(name, value, "a path")?),
            "format" => options.format = Some(parse(name, value)?),
            "to" => options.to = Some(parse(name, value)?),
            "shape" => options.shape = Some(parse(name, value)?),
            "dtype" => options.dtype = Some(parse(name, value)?),
            "dtype_name" => options.dtype_name = Some(extract(name, value, "a string")?),
            "offset" => options.offset_bytes = arguments::count(name, value, 0)? as u64,
            "pitch" => options.pitch_bytes = Some(arguments::count(name, value, 0)? as u64),
            "ignore_trailing" => options.ignore_trailing = value.is_truthy()?,
            "bit_order" => options.bit_order = Some(arguments::bit_order(value)?),
            "word_bits" => options.word_bits = Some(arguments::count(name, value, 1)?),
            "tensor" => options.tensors = extract(name, value, "a string or several")?,
            "delimiter" if value.eq("")? => options.split_characters = true,
            "delimiter" => {
                options.delimiter = Some(extract(name, value, "one character, or none")?)
            }
            "skip_rows" => options.skip_rows = arguments::count(name, value, 0)?,
            "skip_footer" => options.skip_footer = arguments::count(name, value, 0)?,
            "comment" => options.comments = extract(name, value, "a string or several")?,
            "fill" => options.fill = Some(extract(name, value, "a string")?),
            "no_quotes" => options.no_quotes = value.is_truthy()?,
            _ => raise!(PyTypeError, "there is no option {name}"),
        }
    }
    Ok(options)
}

/// The engine says which angles it takes, of those that it can be given.
fn degrees(value: &Object) -> Result<u32> {
    let Ok(degrees) = extract::<i64>("rotate", value, "an integer")?.try_into() else {
        raise!(PyValueError, "rotate is {value}, and must be 90, 180 or 270 degrees clockwise");
    };
    Ok(degrees)
}

fn extract<'py, T: FromPyObjectOwned<'py>>(
    name: &str,
    value: &Object<'py>,
    kind: &str,
) -> Result<T> {
    let Ok(extracted) = value.extract() else {
        raise!(PyTypeError, "{name} must be {kind}, not {value:?}");
    };
    Ok(extracted)
}

fn parse<T: FromStr<Err = ParseError>>(name: &str, value: &Object) -> Result<T> {
    parsed_as(name, value, extract::<String>(name, value, "a string")?.parse())
}

fn parsed_as<T>(
    name: &str,
    value: &Object,
    parsed: std::result::Result<T, ParseError>,
) -> Result<T> {
    match parsed {
        Ok(parsed) => Ok(parsed),
        Err(expected) => raise!(PyValueError, "{name} is {value:?}: {expected}"),
    }
}
