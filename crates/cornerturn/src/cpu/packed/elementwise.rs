//! The simplest packed kernel, which needs no vectors and no staging buffer.
//!
//! It builds each byte of the destination from one element of each of a few source rows. For 2-bit
//! elements:
//!
//! ```text
//!  .. a1 .. ..
//!  .. b1 .. ..   -->   a1 b1 c1 d1
//!  .. c1 .. ..
//!  .. d1 .. ..
//! ```

use super::matrix::{PackedBatch, PackedMatrix};
use crate::cpu::valid::Valid;

pub(super) fn transpose(batch: &Valid<PackedBatch>) {
    batch.matrices(&batch.matrices).for_each(|matrix| transpose_one(&matrix));
}

fn transpose_one(matrix: &Valid<PackedMatrix>) {
    let PackedMatrix { src, dst, rows, cols, packing } = **matrix;
    let (bits, position_mask) = (packing.bits(), packing.position_mask());
    let per_byte = 8 / bits;
    for col in 0..cols {
        let position = col ^ position_mask;
        let (src_byte, src_shift) = (position / per_byte, position % per_byte * bits);
        for dst_byte in 0..packing.row_bytes(rows) {
            let fields =
                (0..per_byte).map(|field| (field, (dst_byte * per_byte + field) ^ position_mask));
            // Fields whose rows lie beyond the matrix are padding, and stay zero.
            let value = fields.filter(|&(_, row)| row < rows).fold(0, |value, (field, row)| {
                // SAFETY: the mask keeps a position within its word, and so within the padded row.
                let byte = unsafe { *src.at(row).add(src_byte) };
                value | (byte >> src_shift & ((1 << bits) - 1)) << (field * bits)
            });
            // SAFETY: the loops stay within the padded rows of the valid matrix's destination.
            unsafe { *dst.at(col).add(dst_byte) = value };
        }
    }
}
