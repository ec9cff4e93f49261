//! The engine against a naive reference, under tiny budgets too.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use crate::reference::Case;

fn case(text: impl Strategy<Value = Vec<u8>>) -> impl Strategy<Value = Case> {
    let fill = proptest::option::weighted(0.4, "(NA|x{300})?");
    let memory_bytes = select(&[4 << 10, 5000, 16 << 10, 100_000, 1 << 30]);
    let comments = prop_oneof![2 => Just(vec![]), 1 => vec("[a-c1]{1,2}", 1..3)];
    let skip_footer = prop_oneof![3 => Just(0), 1 => 1..4usize];
    (text, prop::bool::weighted(0.9), fill, comments, skip_footer, memory_bytes).prop_map(
        |(text, quotes, fill, comments, skip_footer, memory_bytes)| Case {
            quotes,
            fill,
            comments,
            skip_footer,
            ..Case::new(text, memory_bytes)
        },
    )
}

/// Rows of valid cells, of lengths about every limit in the engine. A few rows are short.
fn table() -> impl Strategy<Value = Vec<u8>> {
    let cell = prop_oneof![
        8 => "[0-9a-z ]{0,6}",
        2 => "[a-z][a-z\"]{1,4}",
        3 => " {0,2}\"([a-z,\r\n]|\"\"){0,9}\"",
        1 => "[a-z]{28,35}|[a-z]{250,260}|\"[a-z,\n]{100,3000}\"",
    ];
    let shape =
        prop_oneof![(1..6usize, 1..400usize), (1..400usize, 1..6usize), (1..40usize, 1..40usize)];
    let ends = vec(select(&["\n", "\r\n", "\r", "\n\n\r\n", "\n \t\r\n"]), 1..3);
    let short_rows = prop_oneof![3 => Just(vec![]), 1 => vec((0..8usize, 1..3usize), 1..3)];
    (vec(cell, 1..24), shape, ends, short_rows).prop_map(|(cells, (rows, cols), ends, short)| {
        let line = |row: usize| {
            let missing = short.iter().find(|short| short.0 == row).map_or(0, |short| short.1);
            let cell =
                |col: usize| &*cells[(row * 7919 + col * col + row * col) % 1009 % cells.len()];
            let line: Vec<_> = (missing..cols).map(cell).collect();
            line.join(",") + ends[row % ends.len()]
        };
        (0..rows).flat_map(|row| line(row).into_bytes()).collect()
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::with_cases(300)
    })]

    #[test]
    fn tables_match_the_reference(case in case(table())) {
        case.check();
    }

    #[test]
    fn any_bytes_match_the_reference_or_are_refused(
        case in case(vec(select(b"aaa11   ,,,\"\"\n\r\xe9"), 0..300))
    ) {
        case.check();
    }

    #[test]
    fn characters_match_the_reference(
        case in case("([01a \",é表😀]{9}(\n|\r\n|\n\n)){0,40}(0\n)?".prop_map(Vec::from))
    ) {
        let fill = case.fill.as_ref().map(|_| "?".into());
        Case { delimiter: None, fill, ..case }.check();
    }
}

/// Large enough for three passes of merging, for several threads, and for a thread that writes.
#[test]
fn large_tables_match_the_reference() {
    for (rows, cols) in [(200_000, 3), (800, 750), (3, 200_000)] {
        let cell =
            |k: usize| format!("{k}\"\t{}", if (k + 1).is_multiple_of(cols) { '\n' } else { ',' });
        let text: Vec<u8> = (0..rows * cols).flat_map(|k| cell(k).into_bytes()).collect();
        for memory_bytes in [4 << 10, 8 << 20, 1 << 30] {
            Case::new(text.clone(), memory_bytes).check();
        }
    }
}

/// Comments, characters and the footer lie across the ends of the buffers that are read.
#[test]
fn large_rewritten_tables_match_the_reference() {
    let long_comment = format!("##{}\n", "\",".repeat(100_000));
    let line = |k: usize| match k % 7 {
        _ if k == 20_000 => long_comment.clone(),
        0 => format!("## {k} \"\r\n"),
        1 => format!("#{k},\"x\n## kept\"\r\n"),
        _ => format!("{k},表\n"),
    };
    let text: String = (2..60_000).map(line).collect();
    let comments = vec!["##".to_string(), "!".to_string()];
    Case { comments: comments.clone(), ..Case::new(text.clone().into(), 1 << 20) }.check();
    let text = text + &"a footer\r\n".repeat(50_000);
    Case { comments, skip_footer: 50_000, ..Case::new(text.into(), 1 << 20) }.check();

    let line = |k: usize| format!("{:05}é表😀\n", k * 7919 % 100_000);
    let mut text = (0..40_000).map(line).collect::<String>().into_bytes();
    text.extend(b"Latin \xe9\xe8");
    for memory_bytes in [64 << 10, 1 << 30] {
        Case { delimiter: None, ..Case::new(text.clone(), memory_bytes) }.check();
    }
}
