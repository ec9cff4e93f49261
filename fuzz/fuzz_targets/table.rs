//! Text tables. The first two bytes choose the options, and how often the rest is repeated.
//!
//! With a given separator, the result within the least budget must be the naive reference's. With
//! a detected one, the result or the message must not depend on the budget, and following the first
//! remedy of each message must come to an end.

#![no_main]

#[path = "../../crates/cornerturn-io/tests/tables/reference.rs"]
mod reference;

use cornerturn_io::Options;
use cornerturn_io::internal::transpose_bytes;
use reference::Case;

const LEAST_BUDGET_BYTES: u64 = 4 << 10;
/// Padding can square the size of a table.
const MOST_FILLED_BYTES: usize = 2000;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Some((&choices, text)) = data.split_first_chunk() else { return };
    let choices = u16::from_le_bytes(choices);
    let bits = |first: u8, count: u8| usize::from(choices >> first & ((1 << count) - 1));
    let text = text.repeat([1, 1, 5, 40][bits(0, 2)]);
    let may_fill = text.len() <= MOST_FILLED_BYTES;
    let fill =
        [None, None, Some(""), Some("NA")][bits(2, 2)].filter(|_| may_fill).map(String::from);
    let quotes = bits(4, 1) == 0;
    let comments = ["#", "//", "a"][..bits(8, 2)].iter().map(ToString::to_string).collect();
    let skip_footer = [0, 0, 1, 3][bits(10, 2)];

    if bits(5, 1) == 0 {
        let delimiter = (bits(12, 2) < 3).then_some(b",;\t "[bits(6, 2)]);
        let fill = if delimiter.is_some() { fill } else { fill.map(|_| "?".into()) };
        let plain = Case::new(text, LEAST_BUDGET_BYTES);
        Case { delimiter, quotes, fill, comments, skip_footer, ..plain }.check();
        return;
    }
    let mut options = Options::default();
    (options.fill, options.no_quotes, options.skip_rows) = (fill, !quotes, bits(6, 1));
    (options.comments, options.skip_footer) = (comments, skip_footer);
    let name = ["table.csv", "table.tsv", "table.txt", "table"][bits(12, 2)];
    // Each remedy sets an option for good, or leaves out at least one more line.
    for _ in 0..if may_fill { text.len() + 5 } else { 1 } {
        let [tiny, ample] = [LEAST_BUDGET_BYTES, 1 << 30].map(|bytes| {
            options.memory_bytes = Some(bytes);
            transpose_bytes(name, &text, &options).map_err(|error| error.message())
        });
        assert_eq!(tiny, ample);
        let Err(message) = tiny else { return };
        let words = message.to_string();
        assert!(words.contains(name) && !words.contains("changed while"), "{words}");
        if !message.remedies().first().is_some_and(|remedy| remedy.apply(&mut options)) {
            return;
        }
    }
    assert!(!may_fill, "the advice does not end: {options:?}");
});
