//! Any bytes as the index of a checkpoint, beside the shards `a`, `b` and `sub/b`.

#![no_main]

use std::fs;
use std::path::Path;

use cornerturn_fuzz::options;
use cornerturn_io::{Format, transpose_file};

libfuzzer_sys::fuzz_target!(|index: &[u8]| {
    let root = tempfile::tempdir().unwrap();
    let at = |name: &str| root.path().join(name);
    ["in/sub", "once", "twice"].iter().for_each(|name| fs::create_dir_all(at(name)).unwrap());
    let (w, x) = (shard("w"), shard("x"));
    let inputs = [("in/a", &w[..]), ("in/b", &x), ("in/sub/b", &x), ("in/1.json", index)];
    inputs.iter().for_each(|(name, bytes)| fs::write(at(name), bytes).unwrap());

    let mut options = options(Format::SafetensorsIndex);
    options.tensors = vec!["w".into()];
    let outcome = transpose_file(at("in/1.json"), at("once/2.json"), &options);
    inputs.iter().for_each(|(name, bytes)| assert_eq!(fs::read(at(name)).unwrap(), *bytes));
    if outcome.is_err() {
        return assert!(shards_in(&at("once")).is_empty() && !at("once/2.json").exists());
    }
    assert!(!shards_in(&at("once")).contains(&w));
    transpose_file(at("once/2.json"), at("twice/2.json"), &options).expect("our own output");
    let twice = shards_in(&at("twice"));
    assert!(twice.contains(&w) && twice.iter().all(|shard| [&w, &x].contains(&shard)));
});

fn shard(tensor: &str) -> Vec<u8> {
    let header = format!(r#"{{"{tensor}":{{"dtype":"U8","shape":[2,3],"data_offsets":[0,6]}}}}"#);
    [&(header.len() as u64).to_le_bytes(), header.as_bytes(), b"abcdef"].concat()
}

/// The contents of every file but the index.
fn shards_in(directory: &Path) -> Vec<Vec<u8>> {
    let paths = fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| !path.ends_with("2.json")).map(|path| fs::read(path).unwrap()).collect()
}
