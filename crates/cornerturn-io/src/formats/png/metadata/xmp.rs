//! Brings an XMP packet into line with the new pixels.
//!
//! A packet is XML, in which a property is an attribute or an element, under any prefix:
//!
//! ```xml
//! <rdf:Description xmlns:t="http://ns.adobe.com/tiff/1.0/" t:Orientation="6">
//!   <t:ImageWidth>640</t:ImageWidth>
//! </rdf:Description>
//! ```
//!
//! An orientation gets a new digit, and if the axes swap, a property for x gets the name of that
//! for y. Every other byte stays.

use quick_xml::NsReader;
use quick_xml::events::Event;
use quick_xml::name::{LocalName, Namespace, ResolveResult};

use super::tags::{self, ORIENTATION_NAME};
use crate::formats::png::orientation::Orientation;

/// The namespaces of Exif's tags, each with its usual prefix.
const NAMESPACES: [(&str, &str); 2] =
    [("tiff", "http://ns.adobe.com/tiff/1.0/"), ("exif", "http://ns.adobe.com/exif/1.0/")];

/// Gives `None` if the XML breaks off before what could be an orientation.
pub(super) fn reoriented(packet: &[u8], orientation: Orientation) -> Option<Vec<u8>> {
    // The parser takes only UTF-8, so a stray byte is masked, which keeps every offset.
    let mut xml = String::with_capacity(packet.len());
    for part in packet.utf8_chunks() {
        xml.push_str(part.valid());
        xml.extend(part.invalid().iter().map(|_| '?'));
    }
    let mut reader = NsReader::from_str(&xml);
    // Many viewers only search the text, and so obey a packet that is not well-formed.
    let config = reader.config_mut();
    (config.check_end_names, config.allow_unmatched_ends) = (false, true);
    config.allow_dangling_amp = true;

    let mut editor = Editor { packet, xml: &xml, orientation, result: Vec::new(), done_bytes: 0 };
    let mut is_in_orientation = false;
    loop {
        let parsed_bytes = reader.buffer_position() as usize;
        match &reader.read_event() {
            // The pantry describes other files, of which this one was made.
            Ok(Event::Start(tag)) if tag.local_name().as_ref() == "Pantry" => {
                reader.read_to_end(tag.name()).ok()?;
            }
            Ok(event @ (Event::Start(tag) | Event::Empty(tag))) => {
                let name = tag_name(reader.resolver().resolve_element(tag.name()));
                editor.rename(name);
                let is_within = is_in_orientation || name == Some(ORIENTATION_NAME);
                for attribute in tag.attributes().with_checks(false).flatten() {
                    let name = tag_name(reader.resolver().resolve_attribute(attribute.key));
                    editor.rename(name);
                    // A property that has qualifiers keeps its own value in rdf:value.
                    let is_value = is_within && attribute.key.local_name().as_ref() == "value";
                    if is_value || name == Some(ORIENTATION_NAME) {
                        editor.reorient(&attribute.value);
                    }
                }
                is_in_orientation |= is_within && matches!(event, Event::Start(_));
            }
            Ok(Event::End(tag)) => {
                let name = tag_name(reader.resolver().resolve_element(tag.name()));
                editor.rename(name);
                is_in_orientation &= name != Some(ORIENTATION_NAME);
            }
            Ok(Event::Text(text)) if is_in_orientation => editor.reorient(text),
            Ok(Event::CData(text)) if is_in_orientation => editor.reorient(text),
            Err(_) if xml.get(parsed_bytes..)?.contains(ORIENTATION_NAME) => return None,
            Ok(Event::Eof) | Err(_) => return Some(editor.finish()),
            Ok(_) => {}
        }
    }
}

/// The name without its prefix, if it is that of an Exif tag. A usual prefix need not be declared.
fn tag_name<'a>((namespace, name): (ResolveResult, LocalName<'a>)) -> Option<&'a str> {
    let is_its = |&(prefix, uri): &(&str, &str)| match &namespace {
        ResolveResult::Bound(Namespace(bound)) => *bound == uri,
        ResolveResult::Unknown(undeclared) => undeclared == prefix,
        ResolveResult::Unbound => false,
    };
    NAMESPACES.iter().any(is_its).then(|| name.into_inner())
}

/// Copies a packet with some parts replaced. Each part is a slice of `xml`, and they come in order.
struct Editor<'a> {
    packet: &'a [u8],
    xml: &'a str,
    orientation: Orientation,
    result: Vec<u8>,
    /// How much of the packet the result stands for.
    done_bytes: usize,
}

impl Editor<'_> {
    fn rename(&mut self, name: Option<&str>) {
        let new_name = name.and_then(|name| tags::new_name(name, self.orientation));
        if let Some((name, new_name)) = name.zip(new_name) {
            self.replace(name, new_name.as_bytes());
        }
    }

    fn reorient(&mut self, value: &str) {
        if let Some((index, digit)) = tags::new_digit(value, self.orientation) {
            self.replace(&value[index..=index], &[digit]);
        }
    }

    fn replace(&mut self, part: &str, new: &[u8]) {
        let start = part.as_ptr().addr() - self.xml.as_ptr().addr();
        self.result.extend_from_slice(&self.packet[self.done_bytes..start]);
        self.result.extend_from_slice(new);
        self.done_bytes = start + part.len();
    }

    fn finish(mut self) -> Vec<u8> {
        self.result.extend_from_slice(&self.packet[self.done_bytes..]);
        self.result
    }
}
