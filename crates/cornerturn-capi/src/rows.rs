//! A packed matrix whose rows are allocated separately.

use std::ffi::c_void;

use cornerturn::backend::{run_listed, with_capacity};
use cornerturn::{Layout, Options, Plan};

use crate::descriptions::{cornerturn_packed, read};
use crate::memory;
use crate::status::{Result, invalid};

/// # Safety
///
/// The arguments, and the pointers in both lists, keep the crate's contract.
pub(crate) unsafe fn transpose(
    src_rows: *const c_void,
    dst_rows: *const c_void,
    packed: *const cornerturn_packed,
    threads: usize,
) -> Result<()> {
    // SAFETY: by the contract, the description is null or valid.
    let packed @ &cornerturn_packed { rows, cols, .. } = unsafe { read(packed) }?;
    let packing = packed.packing()?;
    let layout = Layout::packed(rows, cols, packing)?;
    let plan = Plan::with_options(&layout, Options::new().threads(threads))?;
    if rows > 0 && cols > 0 {
        // SAFETY: by the contract, each list is null or has a pointer for each row.
        let (src, dst) =
            unsafe { (list("src_rows", src_rows, rows)?, list("dst_rows", dst_rows, cols)?) };
        check_disjoint([(src, packing.row_bytes(cols)), (dst, packing.row_bytes(rows))])?;
        // SAFETY: no row is null or overlaps one that is written, and by the contract each is
        // whole.
        unsafe { run_listed(&plan, src, dst) };
    }
    Ok(())
}

/// An array of `count` pointers, none of which is null.
///
/// # Safety
///
/// `rows` is null, or points to that many, which stay as they are while the result is used.
unsafe fn list<'a>(name: &str, rows: *const c_void, count: usize) -> Result<&'a [*mut u8]> {
    // SAFETY: the conditions are the same.
    let rows = unsafe { memory::list(name, rows.cast::<*mut u8>(), count) }?;
    match rows.iter().position(|row| row.is_null()) {
        Some(row) => Err(invalid(format!("{name}[{row}] is a null pointer"))),
        None => Ok(rows),
    }
}

/// Checks that no row of the second list shares a byte with any other row, given each list's length
/// of a row. Rows that were allocated in turn are mostly in order, which this sort is quick on.
fn check_disjoint([src, dst]: [(&[*mut u8], usize); 2]) -> Result<()> {
    let mut starts = with_capacity(src.0.len() + dst.0.len())?;
    starts.extend(src.0.iter().enumerate().map(|(index, row)| (row.addr(), false, index)));
    starts.extend(dst.0.iter().enumerate().map(|(index, row)| (row.addr(), true, index)));
    starts.sort();
    let (mut read_end, mut written_end) = (0, 0);
    for (start, is_written, index) in starts {
        if start < written_end || is_written && start < read_end {
            let list = if is_written { "dst_rows" } else { "src_rows" };
            return Err(invalid(format!(
                "{list}[{index}] overlaps another row; each row of dst_rows needs its own memory"
            )));
        } else if is_written {
            written_end = start.saturating_add(dst.1);
        } else {
            read_end = start.saturating_add(src.1);
        }
    }
    Ok(())
}
