//! Telling a sparse matrix by the names of its arrays.

/// The arrays that stand beside `data`: as SciPy saves any kind of sparse matrix, as people save
/// the compressed and coordinate kinds by hand, and as pydata/sparse saves its own.
const COMPANIONS: [&[&str]; 4] = [
    &["format", "shape"],
    &["indices", "indptr"],
    &["row", "col", "shape"],
    &["coords", "fill_value", "shape"],
];

/// Every array that can be part of one.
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
