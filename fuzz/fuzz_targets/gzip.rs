//! Any bytes as a gzip file, compared with `flate2`'s reading; and as the contents of a BGZF file.

#![no_main]

use std::io::Read;

use cornerturn_fuzz::options;
use cornerturn_io::Format;
use cornerturn_io::internal::transpose_bytes;
use flate2::read::MultiGzDecoder;
use flate2::{Compression, GzBuilder};

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    check_file(file);
    if let [member_bytes, cut, contents @ ..] = file
        && (1..1000).contains(&contents.len())
    {
        check_bgzf(contents, usize::from(*member_bytes) + 100, usize::from(*cut));
    }
});

/// One column of bytes is its own transpose.
fn unpacked(file: &[u8]) -> Result<Vec<u8>, String> {
    let mut options = options(Format::Raw);
    (options.shape, options.dtype) = ("autox1".parse().ok(), "u8".parse().ok());
    transpose_bytes("fuzz.gz", file, &options).map_err(|error| error.to_string())
}

fn check_file(file: &[u8]) {
    let mut contents = Vec::new();
    let is_whole = MultiGzDecoder::new(file).read_to_end(&mut contents).is_ok();
    match unpacked(file) {
        // It was not taken for gzip.
        Ok(ours) if ours == file => assert!(!is_whole),
        Ok(ours) => assert!(ours == contents && (is_whole || file.ends_with(&[0]))),
        Err(error) => {
            assert!(error.contains("fuzz.gz"), "{error}");
            assert!(!is_whole || contents.is_empty() || error.contains("BGZF"), "{error}");
        }
    }
}

/// The whole file is read, with or without padding, and one that lacks its last bytes is refused.
fn check_bgzf(contents: &[u8], member_bytes: usize, cut_bytes: usize) {
    let mut file = Vec::new();
    for data in contents.chunks(member_bytes).chain([&[][..]]) {
        let member = GzBuilder::new().extra(*b"BC\x02\0\0\0");
        member.read(data, Compression::fast()).read_to_end(&mut file).unwrap();
    }
    assert_eq!(unpacked(&[&file[..], &vec![0; cut_bytes]].concat()).unwrap(), contents);
    let error = unpacked(&file[..file.len().saturating_sub(cut_bytes + 1)]).unwrap_err();
    assert!(error.contains("truncated"), "{error}");
}
