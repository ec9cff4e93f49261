//! Telling a sparse matrix by the names of its arrays, so that it can be refused. Those arrays are
//! vectors, which would come through unchanged and make it look transposed.

/// The names that, beside `data`, mark a sparse matrix.
const COMPANIONS: [&[&str]; 4] = [
    // Any kind, as SciPy saves it.
    &["format", "shape"],
    // The compressed and the coordinate kind, as people save them by hand.
    &["indices", "indptr"],
    &["row", "col", "shape"],
    // As pydata/sparse saves it.
    &["coords", "fill_value", "shape"],
];

/// The arrays that hold a sparse matrix's values and their coordinates, as against its description.
const PARTS: [&str; 7] = ["data", "indices", "indptr", "row", "col", "coords", "offsets"];

/// The keys that are parts of sparse matrices. An archive that holds more than one matrix gives
/// each a prefix, as in `adj_data`, `adj_indices` and `adj_indptr`.
pub(super) fn parts<'a>(keys: impl Iterator<Item = &'a str>) -> impl Iterator<Item = String> {
    let mut keys: Vec<&str> = keys.collect();
    keys.sort_unstable();
    let has = |key: &String| keys.binary_search(&key.as_str()).is_ok();
    let is_sparse = |prefix: &&str| {
        COMPANIONS.iter().any(|all| all.iter().all(|name| has(&format!("{prefix}{name}"))))
    };
    let prefixes = keys.iter().filter_map(|key| key.strip_suffix("data")).filter(is_sparse);
    let parts = prefixes.flat_map(|prefix| PARTS.map(|name| format!("{prefix}{name}")));
    parts.filter(has).collect::<Vec<_>>().into_iter()
}
