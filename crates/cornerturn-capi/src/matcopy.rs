//! BLAS's scaled copies of a matrix, as layouts.

use std::ffi::{c_int, c_void};

use cornerturn::backend::with_capacity;
use cornerturn::{Conversion, Layout, NumberType, Plan, Scaling, Strides};

use crate::conversion::{Factor, Given};
use crate::memory::Site;
use crate::run;
use crate::status::{Result, cornerturn_status, invalid, report, require};

const ROW_MAJOR: c_int = 101;
const COL_MAJOR: c_int = 102;
const NO_TRANS: c_int = 111;
const TRANS: c_int = 112;
const CONJ_TRANS: c_int = 113;
const CONJ_NO_TRANS: c_int = 114;

/// Rows are scaled where they lie by way of a buffer of this size, which stays in the cache.
const BUFFER_BYTES: usize = 128 << 10;

pub(crate) enum Alpha {
    Real(f64),
    /// Points to a complex number of the matrix's type.
    At(*const c_void),
}

/// The type; `order`, `trans`, `rows`, `cols`, `lda` and `ldb`; and `alpha`.
pub(crate) struct Arguments(pub(crate) NumberType, pub(crate) [c_int; 6], pub(crate) Alpha);

/// A call that has been checked. A column-major matrix is taken as its row-major transpose.
#[derive(Clone)]
struct MatrixCopy {
    number: NumberType,
    /// The source's rows and columns.
    shape: [usize; 2],
    /// The elements from row to row in the source and in the destination.
    leading: [usize; 2],
    transposes: bool,
    conj: bool,
    /// The parts of `alpha`, or none if it is 1.
    scale: Vec<f64>,
}

impl Arguments {
    /// # Safety
    ///
    /// The arguments keep the crate's contract.
    pub(crate) unsafe fn out_of_place(
        self,
        site: Site,
        a: *const c_void,
        b: *mut c_void,
    ) -> cornerturn_status {
        // SAFETY: `alpha` is null or valid and the matrices have these sizes, by the contract.
        report(|| unsafe {
            let copy = self.check()?;
            let len = copy.shape[0].min(copy.shape[1]);
            require("a", a, len).and(require("b", b, len))?;
            copy.run(site, a, b)
        })
    }

    /// # Safety
    ///
    /// The arguments keep the crate's contract, and `a` also has room for the result.
    pub(crate) unsafe fn in_place(self, a: *mut c_void) -> cornerturn_status {
        // SAFETY: `alpha` is null or valid and the matrix has these sizes, by the contract.
        report(|| unsafe { self.check()?.run_in_place(a.cast()) })
    }

    /// # Safety
    ///
    /// A complex `alpha` is null or readable.
    unsafe fn check(self) -> Result<MatrixCopy> {
        let Arguments(number, [order, trans, rows, cols, lda, ldb], alpha) = self;
        let at_least = |name: &str, value: c_int, least: usize| {
            let fitting = usize::try_from(value).ok().filter(|&value| value >= least);
            fitting
                .ok_or_else(|| invalid(format!("{name} is {value}, and must be at least {least}")))
        };
        let shape = match (order, at_least("rows", rows, 0)?, at_least("cols", cols, 0)?) {
            (ROW_MAJOR, rows, cols) => [rows, cols],
            (COL_MAJOR, rows, cols) => [cols, rows],
            _ => {
                return Err(invalid(format!(
                    "order is {order}; it must be CblasRowMajor or CblasColMajor"
                )));
            }
        };
        if !matches!(trans, NO_TRANS | TRANS | CONJ_TRANS | CONJ_NO_TRANS) {
            return Err(invalid(format!("trans is {trans}, which is none of CBLAS_TRANSPOSE")));
        }
        let transposes = matches!(trans, TRANS | CONJ_TRANS);
        let leading = [
            at_least("lda", lda, shape[1])?,
            at_least("ldb", ldb, shape[usize::from(!transposes)])?,
        ];
        let mut scale = match alpha {
            Alpha::Real(value) => vec![value],
            // SAFETY: null is refused, and any other points to a number of this type.
            Alpha::At(parts) => require("alpha", parts, 1).map(|()| unsafe {
                match number {
                    NumberType::Complex64 => parts.cast::<[f32; 2]>().read().map(f64::from).into(),
                    _ => parts.cast::<[f64; 2]>().read().into(),
                }
            })?,
        };
        if scale == [1.0] || scale == [1.0, 0.0] {
            scale.clear();
        }
        let conj = number.is_complex() && matches!(trans, CONJ_TRANS | CONJ_NO_TRANS);
        Ok(MatrixCopy { number, shape, leading, transposes, conj, scale })
    }
}

impl MatrixCopy {
    fn result_shape(&self) -> [usize; 2] {
        let [rows, cols] = self.shape;
        if self.transposes { [cols, rows] } else { [rows, cols] }
    }

    /// The same, but leaving the numbers as they are.
    fn unscaled(&self) -> MatrixCopy {
        MatrixCopy { conj: false, scale: Vec::new(), ..*self }
    }

    fn layout(&self) -> Result<Layout> {
        let bytes = self.number.bytes() as isize;
        let [mut src, dst] = self.leading.map(|len| [(len as isize).saturating_mul(bytes), bytes]);
        let mut conversion = Conversion::new(self.number, self.number);
        (conversion.conj, conversion.scale) = (self.conj, !self.scale.is_empty());
        // A NaN times 0 is no zero, but any one byte of the source is.
        if self.scale == [0.0] {
            (conversion.from, src) = (NumberType::U8, [0, 0]);
        }
        let axes = if self.transposes { [1, 0] } else { [0, 1] };
        let strides = Strides { src_bytes: Some(&src), dst_bytes: Some(&dst) };
        Ok(Layout::converting(&self.shape, &axes, &[], conversion, strides)?)
    }

    /// The values of its layout's scale. An `alpha` of -0 gives plain zeros too.
    fn values(&self) -> &[f64] {
        if self.scale == [0.0] { &[0.0] } else { &self.scale }
    }

    /// # Safety
    ///
    /// The site and the matrices keep the crate's contract.
    unsafe fn run(&self, site: Site, a: *const c_void, b: *mut c_void) -> Result<()> {
        let factors = [Factor::of(self.values()), Factor::default()];
        // SAFETY: the layout describes both matrices, which are valid by this function's contract.
        unsafe {
            run::layout_out_of_place(
                site,
                &self.layout()?,
                None,
                [a, b],
                Some((&factors, Given::NONE)),
            )
        }
    }

    /// Writes only the elements of the result, and allocates before the first of them.
    ///
    /// # Safety
    ///
    /// `a` is null, or host memory that holds the source and has room for the result.
    unsafe fn run_in_place(&self, a: *mut u8) -> Result<()> {
        let ([rows, cols], [lda, ldb], bytes) = (self.shape, self.leading, self.number.bytes());
        require("a", a, self.layout()?.dst_bytes())?;
        if rows == 0 || cols == 0 {
            return Ok(());
        }
        let (host, no_scratch) = (Site::Host { threads: 0 }, (std::ptr::null_mut(), 0));
        let buffer = &mut with_capacity(BUFFER_BYTES.min(rows * cols * bytes))?;
        let scaling = MatrixCopy {
            shape: self.result_shape(),
            leading: [ldb; 2],
            transposes: false,
            ..self.clone()
        };
        // SAFETY: every step below is between parts of the source and of the result, or a buffer
        // that has room for them.
        unsafe {
            if !self.transposes {
                return self.shift_rows(a, buffer);
            } else if [lda, ldb] == [cols, rows] {
                run::layout_in_place(host, &self.unscaled().layout()?, None, a.cast(), no_scratch)?;
            } else if lda == ldb {
                // The largest square turns within itself. The rest goes from beside it to below it,
                // or the other way.
                let side = rows.min(cols);
                let square = MatrixCopy { shape: [side; 2], ..self.unscaled() };
                run::layout_in_place(host, &square.layout()?, None, a.cast(), no_scratch)?;
                let (beside, below) =
                    (a.wrapping_add(side * bytes), a.wrapping_add(side * lda * bytes));
                let (shape, from, to) = match rows < cols {
                    true => ([rows, cols - side], beside, below),
                    false => ([rows - side, cols], below, beside),
                };
                MatrixCopy { shape, ..self.unscaled() }.run(host, from.cast(), to.cast())?;
            } else {
                let mut copy = with_capacity::<u8>(rows * cols * bytes)?;
                let out = MatrixCopy { leading: [lda, cols], transposes: false, ..self.unscaled() };
                out.run(host, a.cast(), copy.as_mut_ptr().cast())?;
                let back = MatrixCopy { leading: [cols, ldb], ..self.clone() };
                return back.run(host, copy.as_ptr().cast(), a.cast());
            }
            scaling.shift_rows(a, buffer)
        }
    }

    /// Does a copy that transposes nothing within one matrix, a block at a time by way of `buffer`.
    /// Blocks go in the order in which none lands on one that is yet to be read.
    ///
    /// # Safety
    ///
    /// `a` holds the source and has room for the result. Neither is empty, and nor is the buffer.
    unsafe fn shift_rows(&self, a: *mut u8, buffer: &mut Vec<u8>) -> Result<()> {
        let ([rows, cols], [lda, ldb], bytes) = (self.shape, self.leading, self.number.bytes());
        if lda == ldb && self.scale.is_empty() && !self.conj {
            return Ok(());
        }
        let most = buffer.capacity() / bytes;
        let (height, width) = ((most / cols).max(1), cols.min(most));
        let (across, buffer) = (cols.div_ceil(width), buffer.as_mut_ptr());
        let blocks = rows.div_ceil(height) * across;
        for index in (0..blocks).map(|index| if ldb <= lda { index } else { blocks - 1 - index }) {
            let (row, col) = (index / across * height, index % across * width);
            let shape = [height.min(rows - row), width.min(cols - col)];
            let out = MatrixCopy { shape, leading: [lda, shape[1]], ..self.unscaled() };
            let back = MatrixCopy { shape, leading: [shape[1], ldb], ..self.clone() };
            let [from, to] = [lda, ldb].map(|len| a.wrapping_add((row * len + col) * bytes));
            let scaling = Scaling { scale: self.values(), offset: &[] };
            // SAFETY: the block is within the source and within the result, and fits the buffer.
            unsafe {
                Plan::new(&out.layout()?).run_raw(from, buffer)?;
                Plan::new(&back.layout()?).convert_raw(buffer, to, scaling)?;
            }
        }
        Ok(())
    }
}
