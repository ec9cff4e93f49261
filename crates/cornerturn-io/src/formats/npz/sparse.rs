//! Telling a sparse matrix by the names of its arrays, so that it can be refused. Those arrays are
//! vectors, which would come through unchanged and make it look transposed.

use std::collections::HashSet;

use super::member::Member;
use crate::error::Error;

/// The names that, beside `data`, mark a sparse matrix: the compressed kinds, and SciPy's diagonal
/// one.
const COMPANIONS: [&[&str]; 2] = [&["indices", "indptr"], &["offsets", "format", "shape"]];
/// These might as well describe a dense array, so they count only if `data` is a vector. They mark
/// the coordinate kind, as SciPy, people and pydata/sparse save it.
const VECTOR_COMPANIONS: [&[&str]; 3] =
    [&["format", "shape"], &["row", "col", "shape"], &["coords", "fill_value", "shape"]];

/// The arrays that hold a sparse matrix's values and their coordinates, as against its description.
const PARTS: [&str; 7] = ["data", "indices", "indptr", "row", "col", "coords", "offsets"];

/// The keys of the sparse matrix whose values are in `member`, or none. An archive that holds more
/// than one matrix gives each a prefix, as in `adj_data`, `adj_indices` and `adj_indptr`.
pub(super) fn parts<'a>(member: &Member, keys: &HashSet<&'a str>) -> Result<Vec<&'a str>, Error> {
    let Some(prefix) = member.key().strip_suffix("data").filter(|_| member.holds_array) else {
        return Ok(Vec::new());
    };
    let key_of = |name: &&str| keys.get(&*format!("{prefix}{name}")).copied();
    let has_all = |names: &&[&str]| names.iter().all(|name| key_of(name).is_some());
    let is_sparse = COMPANIONS.iter().any(has_all)
        || VECTOR_COMPANIONS.iter().any(has_all) && member.declared()?.shape.len() == 1;
    Ok(PARTS.iter().filter(|_| is_sparse).filter_map(key_of).collect())
}
