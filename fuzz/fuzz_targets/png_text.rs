//! Any bytes as the metadata of a PNG file: an XMP packet, an Exif profile, or another text.
//!
//! The first byte chooses the keyword, the kind of chunk, and whether the rest is put in
//! hexadecimal.

#![no_main]

use std::io::Read;

use cornerturn_fuzz::options;
use cornerturn_io::Format;
use cornerturn_io::internal::transpose_bytes;
use flate2::Compression;
use flate2::read::ZlibEncoder;
use png::chunk::{iTXt, tEXt, zTXt};

const KEYWORDS: [&str; 4] =
    ["XML:com.adobe.xmp", "Raw profile type APP1", "exif:Orientation", "exif:ImageWidth"];
/// The signature, the header, and the length and name of the next chunk.
const DATA_OFFSET_BYTES: usize = 41;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [choice, text @ ..] = input else { return };
    let (keyword, mut text) = (KEYWORDS[usize::from(choice & 3)], text.to_vec());
    if choice & 16 != 0 {
        let digits: String = text.iter().map(|byte| format!("{byte:02x}")).collect();
        text = format!("\nAPP1\n{}\n{digits}\n", text.len()).into();
    }
    let mut data = [keyword.as_bytes(), b"\0"].concat();
    let kind = [tEXt, iTXt, zTXt, zTXt][usize::from(choice >> 2 & 3)];
    if choice >> 2 & 3 == 3 {
        data.push(0);
        ZlibEncoder::new(&text[..], Compression::fast()).read_to_end(&mut data).unwrap();
    } else {
        data.extend(&text);
    }

    let mut file = Vec::new();
    let mut writer = png::Encoder::new(&mut file, 1, 1).write_header().unwrap();
    writer.write_chunk(kind, &data).unwrap();
    writer.write_image_data(&[0]).unwrap();
    writer.finish().unwrap();

    let turn = |file: &[u8]| transpose_bytes("fuzz.png", file, &options(Format::Png)).unwrap();
    let once = turn(&file);
    let twice = turn(&once);
    if kind == tEXt && keyword != KEYWORDS[1] {
        assert!(data_of(&twice) == data, "two transposes give the text back");
        let is_xml = |data: &[u8]| {
            let text = str::from_utf8(&data[keyword.len() + 1..]);
            text.is_ok_and(|text| roxmltree::Document::parse(text).is_ok())
        };
        assert!(keyword != KEYWORDS[0] || is_xml(data_of(&once)) || !is_xml(&data));
    }
});

fn data_of(file: &[u8]) -> &[u8] {
    let length = file[DATA_OFFSET_BYTES - 8..].first_chunk().unwrap();
    &file[DATA_OFFSET_BYTES..][..u32::from_be_bytes(*length) as usize]
}
