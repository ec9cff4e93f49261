//! Any bytes as a safetensors file, compared with the reference implementation's reading.

#![no_main]

use cornerturn_fuzz::{options, turns};
use cornerturn_io::internal::transpose_bytes;
use cornerturn_io::{Format, NumberType};
use safetensors::SafeTensors;

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    let mut options = options(Format::Safetensors);
    options.tensors = vec!["*w*".into()];
    let Some(turns) = turns("fuzz.safetensors", file, &options) else { return };
    assert_eq!(turns.twice, file);
    // A conversion writes a new header.
    options.to_dtype = Some(NumberType::F16);
    let converted = transpose_bytes("fuzz.safetensors", file, &options).ok();

    let Ok(before) = SafeTensors::deserialize(file) else { return };
    // It counts elements in the order of the axes, and can overflow before it reaches a zero.
    if before.iter().any(|(_, tensor)| tensor.data().is_empty()) {
        return;
    }
    let after = SafeTensors::deserialize(&turns.once).expect("it read the input");
    if let Some(converted) = &converted {
        let converted = SafeTensors::deserialize(converted).expect("it read the input");
        for (name, source) in before.iter().filter(|(name, _)| !name.contains('w')) {
            assert_eq!(converted.tensor(name).expect("no tensor is lost"), source);
        }
    }
    for (name, source) in before.iter() {
        let result = after.tensor(name).expect("no tensor is lost");
        if name.contains('w') && before.tensor("*w*").is_err() {
            assert!(result.shape().iter().eq(source.shape().iter().rev()));
        } else if name != "*w*" {
            assert_eq!(result, source);
        }
    }
});
