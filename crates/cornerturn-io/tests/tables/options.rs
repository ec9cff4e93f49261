//! Leaving out comments and footers, and tables of single characters.

use cornerturn_io::Options;

use crate::support::{gives, refuses};

fn comments(prefixes: &[&str]) -> impl Fn(&mut Options) {
    move |options| options.comments = prefixes.iter().map(|&prefix| prefix.into()).collect()
}

fn characters(options: &mut Options) {
    options.split_characters = true;
}

fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect()
}

#[test]
fn comments_go_wherever_they_are_but_not_from_quoted_cells() {
    let text = b"# a; b\r\n//\r\na,b\r\n# it's \"\r\n#\r\n1,\"x\n#y\"\r\n// end";
    gives("a.txt", text, comments(&["#", "//"]), b"a,1\r\nb,\"x\n#y\"\r\n");
    gives("a.csv", b"\xef\xbb\xbf#\na,#b\n", comments(&["#"]), b"\xef\xbb\xbfa\n#b\n");
    gives("a.txt", b"#\n 1  2\n# x\n30  4\n", comments(&["#"]), b"1 30\n2 4\n");
    gives("a.txt", &utf16("a\tb\n§ c\n1\t2\n"), comments(&["§"]), &utf16("a\t1\nb\t2\n"));
}

#[test]
fn lines_keep_their_numbers_when_others_are_left_out() {
    let set = |options: &mut Options| (options.skip_rows, options.comments) = (1, vec!["#".into()]);
    refuses("a.csv", b"title\n#\na,b,c\n#\n1,2\n3,4,5\n", set, &["line 5 has 2", "line 3 has 3"]);
}

#[test]
fn a_footer_is_counted_in_lines_as_an_editor_shows_them() {
    for (footer, lines) in [("end", 1), ("end\r\n", 1), ("\r\n\"end\r\n\r\n", 3), ("a\rb\r", 2)] {
        let text = format!("a,b\r\n1,2\r\n{footer}");
        gives("a.csv", text.as_bytes(), |it| it.skip_footer = lines, b"a,1\r\nb,2\r\n");
        gives("a.csv", &utf16(&text), |it| it.skip_footer = lines, &utf16("a,1\r\nb,2\r\n"));
    }
}

#[test]
fn options_that_leave_nothing_or_cannot_match_are_refused() {
    for lines in [2, 3, usize::MAX] {
        refuses("a.csv", b"a\nb\n", |it| it.skip_footer = lines, &["skip_footer leaves no rows"]);
        refuses("a.csv", b"a\nb\n", |it| it.skip_rows = lines, &["skip_rows leaves no rows"]);
    }
    refuses("a.csv", b"#a\n", comments(&["#"]), &["comments leaves no rows"]);
    for prefix in ["", "a\nb", &"#".repeat(5000)] {
        refuses("a.csv", b"a\n", comments(&[prefix]), &["1 to 4096 bytes"]);
    }
}

#[test]
fn every_character_may_be_a_cell() {
    gives("x.geno", b"0129\n2210\n9001\n", characters, b"029\n120\n210\n901\n");
    gives(
        "a.txt",
        "é,\"\r\n   \r\n表😀x".as_bytes(),
        characters,
        "é 表\r\n, 😀\r\n\" x\r\n".as_bytes(),
    );
    gives("a.txt", b"\xe9a\n\xff\xe8\n", characters, b"\xe9\xff\na\xe8\n");
    gives("a.txt", &utf16("a😀\n表b\n"), characters, &utf16("a表\n😀b\n"));
    refuses("a.txt", b"ab\nc\x1f\n", characters, &["line 2", "0x1f"]);

    let pad = |cell: &'static str| {
        move |it: &mut Options| (it.split_characters, it.fill) = (true, Some(cell.into()))
    };
    gives("a.txt", b"AC\nGTA\nTTT\n", pad("-"), b"AGT\nCTT\n-AT\n");
    refuses("a.txt", b"AC\nG\n", pad("NA"), &["one character"]);
}
