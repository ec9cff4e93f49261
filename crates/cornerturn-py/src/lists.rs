//! Calls on lists of arrays. Every array is checked before any result is made or written.

use cornerturn::backend::{Entry, Interleaving};
use cornerturn::{Error as Invalid, Side};
use cornerturn_device::{Error as DeviceError, Options};
use pyo3::prelude::*;

use crate::arguments;
use crate::array::{Array, PerAxis, as_tuple, contiguous_strides};
use crate::call::{Call, Out, dtype_of};
use crate::error::{Result, raise};
use crate::framework::{Framework, Object};
use crate::operation::{Axes, Operation};

/// The arguments that all three calls have.
pub(crate) struct Lists<'a, 'py> {
    pub(crate) framework: &'a dyn Framework,
    pub(crate) threads: Option<&'a Object<'py>>,
}

impl<'a, 'py> Lists<'a, 'py> {
    pub(crate) fn transpose_many(
        &self,
        xs: &'a [Object<'py>],
        axes: Option<&Object>,
        out: Option<&[Object<'py>]>,
    ) -> Result<Vec<Object<'py>>> {
        let axes = axes.map(arguments::signed_axes).transpose()?;
        let calls = self.describe(xs)?;
        check_count(out, xs.len())?;
        let Some(first) = calls.first() else { return Ok(Vec::new()) };
        self.check_writable(first, out)?;
        let operation = |call: &Call| {
            Axes::signed(axes.as_deref(), call.array.shape.len()).map(Operation::Permute)
        };
        let (mut layouts, mut dsts, mut shapes) = (Vec::with_capacity(xs.len()), vec![], vec![]);
        for (index, call) in calls.iter().enumerate() {
            let operation = about(call.x, "xs", index, operation(call))?;
            let shape = operation.result_shape(&call.array);
            let out = out.map(|out| call.check_fit(&out[index], &shape));
            let out = about(call.x, "out", index, out.transpose())?;
            let layout = operation.layout(&call.array, out.as_ref().map(Out::strides_bytes));
            layouts.push(about(call.x, if out.is_some() { "out" } else { "xs" }, index, layout)?);
            match out {
                Some(out) => dsts.push(out.array.address),
                None => shapes.push(shape),
            }
        }
        if self.scheduler().is_some() {
            return calls.iter().map(|call| call.out_of_place(&operation(call)?, None)).collect();
        }

        let (results, dsts) = match out {
            Some(out) => (self.mark_written(first, out)?, dsts),
            None => allocate_each(&calls, &shapes)?,
        };
        let entries: Vec<Entry> = (calls.iter().zip(&layouts).zip(dsts))
            .map(|((call, layout), dst)| Entry {
                layout,
                src: call.array.address - layout.src_origin_bytes() as u64,
                dst: dst - layout.dst_origin_bytes() as u64,
            })
            .collect();
        let bytes = calls.iter().map(|call| call.array.bytes()).fold(0, usize::saturating_add);
        let place = first.array.place;
        // SAFETY: the layouts were made from what the framework reports of arrays that we hold, all
        // at this place, and each `out` is writable. As with the framework's own operations, it is
        // for the user to keep other threads and streams away.
        let outcome = first.workers(bytes)?.run(|threads| unsafe {
            place.queue()?.run_entries(&entries, Options::threads(threads))
        });
        name_overlap(outcome, None).map(|()| results)
    }

    pub(crate) fn interleave(
        &self,
        xs: &'a [Object<'py>],
        out: Option<&Object<'py>>,
    ) -> Result<Object<'py>> {
        let calls = self.describe(xs)?;
        let Some(first) = calls.first() else {
            raise!(PyValueError, "xs is empty, so the result would have no shape or dtype");
        };
        let (py, Array { shape, item_bytes, .. }) = (first.x.py(), &first.array);
        for (index, Call { x, array, .. }) in calls.iter().enumerate() {
            if !first.shares_dtype(x, array)? || array.item_bytes != *item_bytes {
                let (dtype, wanted) = (dtype_of(x)?, dtype_of(first.x)?);
                raise!(PyTypeError, "xs[{index}] has the dtype {dtype}, but xs[0] has {wanted}");
            } else if array.shape != *shape {
                let [own, first] = [&array.shape[..], shape].map(as_tuple);
                raise!(PyValueError, "xs[{index}] has the shape {own}, but xs[0] has {first}");
            }
        }
        let joined_shape: PerAxis<usize> = shape.iter().copied().chain([xs.len()]).collect();
        let out = out.map(|out| first.check_out(out, &joined_shape)).transpose()?;
        if let Some(adapter) = self.scheduler() {
            return Ok(adapter.bind(py).call_method1("interleave", (xs,))?);
        }

        let contiguous = contiguous_strides(&joined_shape, *item_bytes);
        let joined = out.as_ref().map_or(&contiguous[..], Out::strides_bytes);
        let listed = calls.iter().map(|call| &call.array.strides_bytes[..]);
        let interleaving = Interleaving::new(Side::Source, shape, *item_bytes, joined, listed)?;
        let (result, address) = match out {
            Some(Out { object, array }) => {
                self.framework.mark_written(py, std::slice::from_ref(object))?;
                (object.clone(), array.address)
            }
            None => first.allocate(&joined_shape, interleaving.bytes())?,
        };
        let listed: Vec<u64> = calls.iter().map(|call| call.array.address).collect();
        // SAFETY: these are the addresses of the arrays that were described, all at one place.
        unsafe { run(first, &interleaving, address, &listed) }.map(|()| result)
    }

    pub(crate) fn deinterleave(
        &self,
        x: &'a Object<'py>,
        out: Option<&[Object<'py>]>,
    ) -> Result<Vec<Object<'py>>> {
        let call = Call::new(self.framework, x, self.threads)?;
        let Array { address, ref strides_bytes, item_bytes, .. } = call.array;
        let Some((&count, shape)) = call.array.shape.split_last() else {
            raise!(PyValueError, "x has no axes, and so no last one to take apart");
        };
        check_count(out, count)?;
        self.check_writable(&call, out)?;
        let check = |(index, out)| about(x, "out", index, call.check_fit(out, shape));
        let outs: Vec<Out> =
            out.into_iter().flatten().enumerate().map(check).collect::<Result<_>>()?;
        if let Some(adapter) = self.scheduler() {
            return Ok(adapter.bind(x.py()).call_method1("deinterleave", (x,))?.extract()?);
        }

        // The list may be longer than memory allows, if `x` is empty or broadcast.
        let mut shapes = cornerturn::backend::with_capacity(count)?;
        let contiguous = contiguous_strides(shape, item_bytes);
        let strides = (0..count).map(|at| outs.get(at).map_or(&contiguous[..], Out::strides_bytes));
        let interleaving =
            Interleaving::new(Side::Destination, shape, item_bytes, strides_bytes, strides);
        let interleaving = name_overlap(interleaving.map_err(Into::into), Some(Side::Destination))?;
        let (results, listed): (_, Vec<u64>) = match out {
            Some(out) => {
                (self.mark_written(&call, out)?, outs.iter().map(|it| it.array.address).collect())
            }
            None => {
                shapes.resize(count, shape.into());
                call.allocate_each(&shapes)?.into_iter().unzip()
            }
        };
        // SAFETY: these are the addresses of the arrays that were described, all at one place.
        unsafe { run(&call, &interleaving, address, &listed) }.map(|()| results)
    }

    /// Describes each array, and checks that all are on one device.
    fn describe(&self, xs: &'a [Object<'py>]) -> Result<Vec<Call<'a, 'py>>> {
        // A bad limit is not the fault of any array.
        arguments::threads(self.threads)?;
        let mut calls: Vec<Call> = Vec::with_capacity(xs.len());
        for (index, x) in xs.iter().enumerate() {
            calls.push(about(x, "xs", index, Call::new(self.framework, x, self.threads))?);
            let [own, first] = [index, 0].map(|at| calls[at].array.place);
            if own != first && self.scheduler().is_none() {
                let (own, first) = (own.device, first.device);
                raise!(PyValueError, "xs[{index}] is on the device {own}, but xs[0] is on {first}");
            }
        }
        if let Some((adapter, first)) = self.scheduler().zip(xs.first()) {
            adapter.call_method1(first.py(), "check_one_device", (xs,))?;
        }
        Ok(calls)
    }

    /// The adapter of a framework that schedules its own work.
    fn scheduler(&self) -> Option<&Py<PyAny>> {
        self.framework.submit().and(self.framework.adapter())
    }

    /// Checks that each `out` is a writable array of the framework.
    fn check_writable(&self, call: &Call<'_, 'py>, out: Option<&[Object<'py>]>) -> Result<()> {
        let Some(out) = out else { return Ok(()) };
        let check_each = |check: &dyn Fn(&Object) -> Result<()>| {
            (0..out.len()).try_for_each(|index| about(call.x, "out", index, check(&out[index])))
        };
        check_each(&|one| call.check_owner(one))?;
        if !self.framework.are_plainly_writable(call.x.py(), out)? {
            check_each(&|one| self.framework.check_writable(one, "out"))?;
        }
        Ok(())
    }

    /// Tells the framework that `out` is about to be written, and returns it as the results.
    fn mark_written(&self, call: &Call, out: &[Object<'py>]) -> Result<Vec<Object<'py>>> {
        self.framework.mark_written(call.x.py(), out).map(|()| out.to_vec())
    }
}

/// New arrays of these shapes, each otherwise like that of its call, and their addresses.
/// Neighbours of one class and dtype are made together, which is quicker.
fn allocate_each<'py>(
    calls: &[Call<'_, 'py>],
    mut shapes: &[PerAxis<usize>],
) -> Result<(Vec<Object<'py>>, Vec<u64>)> {
    let are_alike = |one: &Call, next: &Call| {
        // Dtypes that are only equal may differ in their metadata, which each result keeps.
        one.x.get_type_ptr() == next.x.get_type_ptr()
            && (one.array.surely_has_dtype_of(&next.array)
                || dtype_of(one.x)
                    .is_ok_and(|one| dtype_of(next.x).is_ok_and(|next| one.is(&next))))
    };
    let mut made = Vec::with_capacity(calls.len());
    for alike in calls.chunk_by(are_alike) {
        let own;
        (own, shapes) = shapes.split_at(alike.len());
        made.extend(alike[0].allocate_each(own)?);
    }
    Ok(made.into_iter().unzip())
}

/// # Safety
///
/// The interleaving was made from what the framework reports of the arrays at these addresses. They
/// are at the place of `call` and are held by the caller, and its destinations are writable.
unsafe fn run(call: &Call, interleaving: &Interleaving, joined: u64, listed: &[u64]) -> Result<()> {
    let place = call.array.place;
    // SAFETY: the arrays are valid by this function's contract. As with the framework's own
    // operations, it is for the user to keep other threads and streams away.
    let outcome = call.workers(interleaving.bytes())?.run(|threads| unsafe {
        place.queue()?.run_interleaving(interleaving, joined, listed, Options::threads(threads))
    });
    name_overlap(outcome, Some(interleaving.listed()))
}

fn check_count(out: Option<&[Object]>, results: usize) -> Result<()> {
    match out.map(<[_]>::len) {
        Some(given) if given != results => {
            raise!(PyValueError, "out has {given} arrays, but there are {results} results")
        }
        _ => Ok(()),
    }
}

/// Has an error name the item of a list that it is about.
fn about<T>(
    any: &Object,
    list: &str,
    index: usize,
    outcome: std::result::Result<T, impl Into<crate::error::Error>>,
) -> Result<T> {
    outcome.map_err(|error| error.into().about(any.py(), &format!("{list}[{index}]")))
}

/// Words an overlap by the names of the arguments, of which one side or else both are lists.
fn name_overlap<T>(
    outcome: std::result::Result<T, DeviceError>,
    listed: Option<Side>,
) -> Result<T> {
    let Err(DeviceError::Invalid(Invalid::ListOverlap { index, other_side, other_index })) =
        outcome
    else {
        return Ok(outcome?);
    };
    let name = |side, index| match (side, listed.is_none_or(|listed| listed == side)) {
        (Side::Source, true) => format!("xs[{index}]"),
        (Side::Source, false) => "x".into(),
        (Side::Destination, true) => format!("out[{index}]"),
        (Side::Destination, false) => "out".into(),
    };
    let (out, other) = (name(Side::Destination, index), name(other_side, other_index));
    let other = if other == out { "itself" } else { &other };
    raise!(PyValueError, "{out} overlaps {other}; give it memory of its own")
}
