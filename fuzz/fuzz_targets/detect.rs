//! Any bytes as a file whose format is not given. The first byte says whether a shape is.

#![no_main]

use cornerturn_fuzz::options;
use cornerturn_io::internal::transpose_bytes;
use cornerturn_io::{Dtype, Format, Remedy};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Some((switch, file)) = data.split_first() else { return };
    let (mut options, is_described) = (options(Format::Raw), switch % 2 == 1);
    options.format = None;
    if is_described {
        (options.shape, options.dtype) = ("autox1".parse().ok(), Some(Dtype::Bytes(1)));
    }
    match transpose_bytes("fuzz", file, &options) {
        Ok(result) => assert!(!is_described || result == file),
        Err(error) if error.to_string().contains("format, which is not read") => {
            let remedies = error.message().remedies();
            assert_eq!(
                remedies,
                Vec::from_iter(is_described.then_some(Remedy::Format(Format::Raw)))
            );
            if let Some(remedy) = remedies.first() {
                remedy.apply(&mut options);
                assert_eq!(transpose_bytes("fuzz", file, &options).unwrap(), file);
            }
        }
        Err(_) => {}
    }
});
