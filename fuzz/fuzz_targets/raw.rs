//! Six bytes that describe a raw file, and then the file.

#![no_main]

use cornerturn_fuzz::options;
use cornerturn_io::internal::transpose_bytes;
use cornerturn_io::{Dtype, Format, Shape};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    // Any text may be given for a shape or a type, and a type's name goes into an npy header.
    if let Ok(text) = str::from_utf8(data) {
        _ = text.parse::<Shape>();
        if let Ok(dtype @ Dtype::Bytes(_)) = text.parse() {
            let mut named = options(Format::Raw);
            (named.shape, named.to) = (Some(Shape::new(&[0, 2])), Some(Format::Npy));
            (named.dtype, named.dtype_name) = (Some(dtype), Some(text.into()));
            if let Ok(npy) = transpose_bytes("fuzz", &[], &named) {
                transpose_bytes("fuzz", &npy, &options(Format::Npy)).expect("our own output");
            }
        }
    }

    let Some((&[rows, cols, bytes, offset, pitch, switches], file)) = data.split_first_chunk()
    else {
        return;
    };
    let [rows, cols, bytes, offset] = [rows, cols % 16, bytes % 4 + 1, offset].map(usize::from);
    let rows_text = if switches & 1 == 1 && cols > 0 { "auto".into() } else { rows.to_string() };
    let mut options = options(Format::Raw);
    options.shape = Some(format!("{rows_text}x{cols}").parse().expect("it is a shape"));
    (options.dtype, options.offset_bytes) = (Some(Dtype::Bytes(bytes)), offset as u64);
    options.pitch_bytes = (switches & 2 == 2).then_some(pitch.into());
    options.ignore_trailing = switches & 4 == 4;

    let output = transpose_bytes("fuzz", file, &options).or_else(|error| {
        // A remedy with a value must work.
        let remedies = error.message().remedies();
        match remedies.iter().any(|remedy| remedy.apply(&mut options)) {
            true => Ok(transpose_bytes("fuzz", file, &options).expect("the advice was followed")),
            false => Err(error),
        }
    });
    let Ok(output) = output else { return };
    let pitch = options.pitch_bytes.map_or(cols * bytes, |pitch| pitch as usize);
    let rows = output.len().checked_div(cols * bytes).unwrap_or(0);
    for (index, element) in output.chunks(bytes).enumerate() {
        assert_eq!(element, &file[offset + index % rows * pitch + index / rows * bytes..][..bytes]);
    }
});
