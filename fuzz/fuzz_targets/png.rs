//! Any bytes as a PNG file, compared with the `png` crate's reading.
//!
//! Few mutations get past two checksums, so each input is also tried [repaired].

#![no_main]

use std::io::{Cursor, Read};

use cornerturn_fuzz::{options, turns};
use cornerturn_io::Format;
use flate2::read::ZlibEncoder;
use flate2::{Compression, Crc};

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    check(file);
    check(&repaired(file));
});

fn check(file: &[u8]) {
    let Some(turns) = turns("fuzz.png", file, &options(Format::Png)) else { return };
    let Some(sources) = Image::frames(file) else { return };
    let results = Image::frames(&turns.once).expect("it read the input");
    assert!(results.len() >= sources.len());
    for (source, result) in sources.iter().zip(results) {
        assert_eq!((result.width, result.height), (source.height, source.width));
        for (x, y) in (0..source.width).flat_map(|x| (0..source.height).map(move |y| (x, y))) {
            assert_eq!(source.pixel(x, y), result.pixel(y, x));
        }
    }
}

/// The file with the right CRCs, and with each chunk named `rows` compressed into an IDAT.
fn repaired(file: &[u8]) -> Vec<u8> {
    let (signature, mut rest) = file.split_at(file.len().min(8));
    let mut repaired = signature.to_vec();
    while let Some((&length, body)) = rest.split_first_chunk()
        && let Some((chunk, next)) = body.split_at_checked(u32::from_be_bytes(length) as usize + 8)
    {
        let mut body = chunk[..chunk.len() - 4].to_vec();
        if let Some(rows) = chunk[..body.len()].strip_prefix(b"rows") {
            body = b"IDAT".into();
            ZlibEncoder::new(rows, Compression::none()).read_to_end(&mut body).unwrap();
        }
        let mut crc = Crc::new();
        crc.update(&body);
        let length = (body.len() as u32 - 4).to_be_bytes();
        repaired.extend([&length[..], &body, &crc.sum().to_be_bytes()].concat());
        rest = next;
    }
    [&repaired, rest].concat()
}

struct Image {
    width: usize,
    height: usize,
    pixel_bits: usize,
    pitch_bytes: usize,
    rows: Vec<u8>,
}

impl Image {
    fn frames(file: &[u8]) -> Option<Vec<Image>> {
        let mut reader = png::Decoder::new(Cursor::new(file)).read_info().ok()?;
        let (canvas_bytes, pixel_bits) =
            (reader.output_buffer_size()?, reader.info().bits_per_pixel());
        let next_frame = || {
            let mut rows = vec![0; canvas_bytes];
            let png::OutputInfo { width, height, .. } = reader.next_frame(&mut rows).ok()?;
            // The crate spreads an interlaced frame over rows as long as those of the canvas.
            let row_pixels = if reader.info().interlaced { reader.info().width } else { width };
            let pitch_bytes = (row_pixels as usize * pixel_bits).div_ceil(8);
            Some(Image {
                width: width as usize,
                height: height as usize,
                pixel_bits,
                pitch_bytes,
                rows,
            })
        };
        Some(std::iter::from_fn(next_frame).collect()).filter(|frames: &Vec<_>| !frames.is_empty())
    }

    fn pixel(&self, x: usize, y: usize) -> u64 {
        let row = &self.rows[y * self.pitch_bytes..];
        let bits = (x * self.pixel_bits..).take(self.pixel_bits);
        bits.fold(0, |all, bit| all << 1 | u64::from(row[bit / 8] >> (7 - bit % 8) & 1))
    }
}
