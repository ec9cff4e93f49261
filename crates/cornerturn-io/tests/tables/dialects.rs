//! Tables as people save them: separators, line ends, encodings, quotes and short rows.

use cornerturn_io::{Options, Remedy};

use crate::support::{advises, defaults, fill, gives, refuses};

#[test]
fn separators_are_told_from_data() {
    let cases: [(&str, &[u8], &[u8]); 32] = [
        ("a.csv", b"1,5;2,5\n3,5;-1.000,5\n", b"1,5;3,5\n2,5;-1.000,5\n"),
        ("a.csv", b"a;b\nx, y;z\n", b"a;x, y\nb;z\n"),
        ("a.csv", b"\"a,b\";\"c,d\"\n\"e,f\";\"g,h\"\n", b"\"a,b\";\"e,f\"\n\"c,d\";\"g,h\"\n"),
        ("a.csv", b"id,tags\n1,a|b\n2,c|d\n", b"id,1,2\ntags,a|b,c|d\n"),
        ("a.csv", b"a b,c d\n1 2,3 4\n", b"a b,1 2\nc d,3 4\n"),
        ("a.CSV", b"a\tb\n1\t2\n", b"a\t1\nb\t2\n"),
        ("a.csv", b"a b\n1 2\n", b"a 1\nb 2\n"),
        ("a.tsv", b"a,b\tc\nd,e\tf\n", b"a,b\td,e\nc\tf\n"),
        ("a.txt", b"a,b\tc\nd,e\tf\n", b"a,b\td,e\nc\tf\n"),
        ("a.txt", b"\"a,b\" \"c\"\n\"d,e\" 1\n", b"\"a,b\" \"d,e\"\n\"c\" 1\n"),
        ("a.txt", b"a b\nc d\n", b"a c\nb d\n"),
        ("a.tsv", b"P1\tP2\n1\t2\n", b"P1\t1\nP2\t2\n"),
        ("a.csv", b"id, name\n1, \"Smith\"\n2, \"Doe\"\n", b"id,1,2\n name, \"Smith\", \"Doe\"\n"),
        ("a.txt", b"id, name\n1, \"Smith\"\n", b"id,1\n name, \"Smith\"\n"),
        ("a.csv", b"101,0|1\n102,1|1\n", b"101,102\n0|1,1|1\n"),
        ("a.csv", b"1,5 2\n3,5 4\n", b"1,3\n5 2,5 4\n"),
        ("a.csv", b"a|b\nx, y|z\n", b"a|x, y\nb|z\n"),
        ("a.csv", b"\"a\" \"b,c\"\n\"d\" NA\n", b"\"a\" \"d\"\n\"b,c\" NA\n"),
        ("a.tsv", b"a,b\nc,d\n", b"a,c\nb,d\n"),
        ("a.txt", b"1,5\t2,5\t3\n3,5\t4\t5\n", b"1,5\t3,5\n2,5\t4\n3\t5\n"),
        ("a.txt", b"a b,1\nc d,2\ne f g,3\n", b"a b,c d,e f g\n1,2,3\n"),
        ("a.txt", b"a b\t1\nc d\t2\n", b"a b\tc d\n1\t2\n"),
        ("a.txt", b"a;\"b;c\"\nd;e\n", b"a;d\n\"b;c\";e\n"),
        ("a.csv", b"1,5\t2,5\n3,5\t4,5\n", b"1,5\t3,5\n2,5\t4,5\n"),
        ("a.txt", b"1,\t2\n3,\t4\n", b"1,3\n\t2,\t4\n"),
        ("a.txt", b"gi|1,\"A,T\"\ngi|2,G\n", b"gi|1,gi|2\n\"A,T\",G\n"),
        ("a.csv", b"Mass, kg;n\n1,5;2\n3;4\n", b"Mass, kg;1,5;3\nn;2;4\n"),
        ("a.csv", b"a\tgi|1\nb\tgi|2\n", b"a\tb\ngi|1\tgi|2\n"),
        // One column.
        ("a.csv", b"name\nAda Lovelace\nGrace Hopper\n", b"name,Ada Lovelace,Grace Hopper\n"),
        ("a.csv", b"a\nb;c\nd\n", b"a,b;c,d\n"),
        ("a.tsv", b"a\nb", b"a\tb\n"),
        ("a.csv", b"sep=;\r\na,b;c\r\nd,e;f\r\n", b"sep=;\r\na,b;d,e\r\nc;f\r\n"),
    ];
    for (name, text, expected) in cases {
        gives(name, text, defaults, expected);
    }
}

#[test]
fn a_row_becomes_a_column_and_comes_back() {
    let both: [&[&str]; 7] = [
        &["Sample 1", "Sample 2", "Sample 3"],
        &["10 mg", "20 mg"],
        &["Ada Lovelace", "Grace Hopper"],
        &["Jan 5 2020", "Feb 6 2021"],
        &["Phone", "+1 555 1234", "+1 555 4321"],
        &["id", "gi|1", "gi|2"],
        &[" 1", " 2"],
    ];
    let tsv: [&[&str]; 2] = [&["Doe, J", "Smith, A"], &["1,5", "2,5"]];
    let csv = both.iter().map(|cells| ("a.csv", ",", cells));
    for (name, delimiter, cells) in csv.chain(both.iter().chain(&tsv).map(|it| ("a.tsv", "\t", it)))
    {
        let [row, column] = [delimiter, "\n"].map(|between| cells.join(between) + "\n");
        gives(name, row.as_bytes(), defaults, column.as_bytes());
        gives(name, column.as_bytes(), defaults, row.as_bytes());
    }
}

#[test]
fn spaces_align_columns_or_stand_for_empty_cells() {
    let space = |options: &mut Options| options.delimiter = Some(' ');
    let margins: [&[u8]; 4] =
        [b"1 -2 \n30 4 \n", b"   1  -2\n  30   4", b"1   -2\n  \n30 4\n ", b"\n 1 -2\n 30 4\n"];
    for text in margins {
        gives("a.txt", text, defaults, b"1 30\n-2 4\n");
        gives("a.csv", text, defaults, b"1 30\n-2 4\n");
        gives("a.txt", text, space, b"1 30\n-2 4\n");
    }
    gives("a.txt", b"1  2\r\n3  4\r\n", defaults, b"1 3\r\n2 4\r\n");
    gives("a.txt", b" 1 20\n30  4\n", defaults, b"1 30\n20 4\n");
    gives("a.txt", b"  1\n -2\n", defaults, b"1 -2\n");
    gives("a.txt", b" \"a  b\"  \"\"\n 1 2\n", defaults, b"\"a  b\" 1\n\"\" 2\n");
    gives("a.txt", b"   a  b\nx  1  2\ny 10 20\n", fill("id"), b"id x y\na 1 10\nb 2 20\n");
    gives("a.txt", b"1 2 3 \n4 5 \n", fill("0"), b"1 4\n2 5\n3 0\n");
    gives("a.txt", b"A  title\n 1  2\n 3  4\n", |it| it.skip_rows = 1, b"1 3\n2 4\n");
    refuses("a.txt", b" 1  2\n\n 3  4\n 5\n", defaults, &["a.txt", "line 4 has 1 cell"]);

    gives("a.txt", b"a b c\n1  3\n", defaults, b"a 1\nb \nc 3\n");
    gives("a.txt", b" a b\nx 1 2\n", defaults, b" x\na 1\nb 2\n");
    gives("a.txt", b"1  2\n3  4\n", space, b"1 3\n \n2 4\n");

    for (rows, cols) in [(300, 200), (2, 40_000)] {
        let lines = |rows, cols, cell: &dyn Fn(usize, usize) -> String| -> String {
            let line =
                |row| (0..cols).map(|col| cell(row, col)).collect::<Vec<_>>().join(" ") + "\n";
            (0..rows).map(line).collect()
        };
        let aligned = lines(rows, cols, &|row, col| format!("{:8}", row * col));
        let expected = lines(cols, rows, &|col, row| (row * col).to_string());
        gives("a.txt", aligned.as_bytes(), |it| it.memory_bytes = Some(4096), expected.as_bytes());
    }
}

#[test]
fn an_unclear_separator_is_asked_for() {
    let unclear: [(&str, &[u8], &str); 12] = [
        ("a.csv", b"a,b;c\nd,e;f\n", ",;"),
        ("a.csv", b"Doe, J;1\nLee, A;2\n", ";,"),
        ("a.csv", b"gi|1,1,2\ngi|2,3,4\ngi|3,5\n", ",|"),
        ("a.csv", b"gi|1,1,2\ngi|2\n", ",|"),
        ("a.tsv", b"gene s1 s2\ng1 1 2\ng2 3 4\n", " \t"),
        ("a.txt", b"chr1 100 A,T\nchr2 200 G,C\n", " ,"),
        ("a.txt", b"chr1 100 A,T\nchr2 200 G,C,A\n", " ,"),
        ("a.txt", b"1,5 2,5\n3,5 4,5\n", " ,"),
        ("a.txt", b"101,0|1\n102,1|1\n", ",|"),
        ("a.txt", b"a;2020-01-31 12:00;2020-02-01 12:00\n", "; "),
        ("a.txt", b"a;Oslo;Doe, J\nb;Rome;Lee, A\n", ";"),
        ("a.txt", b"a  c\n b c\n", " "),
    ];
    for (name, text, choices) in unclear {
        let choices: Vec<_> = choices.chars().map(Remedy::Delimiter).collect();
        refuses(name, text, fill("NA"), &[name, "line 1", "Options::delimiter"]);
        advises(name, text, defaults, &choices);
    }
    gives("a.csv", unclear[0].1, |it| it.delimiter = Some(';'), b"a,b;d,e\nc;f\n");
    for delimiter in ['"', '\n', '§'] {
        refuses("a.csv", b"a\n", |it| it.delimiter = Some(delimiter), &["Options::delimiter"]);
    }
}

#[test]
fn a_line_of_spaces_is_blank_unless_the_table_has_one_column() {
    let long = [b"  \n a,b\n", &[b' '; 1000][..], b"\n\t\n c,d\n "].concat();
    gives("a.csv", &long, |it| it.memory_bytes = Some(4096), b" a, c\nb,d\n");
    gives("a.csv", b" \na\n  \n", defaults, b" ,a,  \n");
    refuses("a.csv", b"a,b\n \nc\n", defaults, &["line 3 has 1 cell"]);
}

#[test]
fn ragged_rows_are_named_or_filled() {
    let text = b"a,b,c\n\"1\n\",2,3\n\n4,5\n6,7,8\n";
    refuses("a.csv", text, defaults, &["line 5 has 2 cells", "line 1 has 3", "Options::fill"]);
    gives("a.csv", text, fill("NA"), b"a,\"1\n\",4,6\nb,2,5,7\nc,3,NA,8\n");
    gives("a.csv", b"a,b\nc\n", fill("\"x\",y"), b"a,c\nb,\"\"\"x\"\",y\"\n");
    refuses("a.csv", b"\xe9,b\nc\n", fill("é"), &["fill must be ASCII"]);
}

#[test]
fn a_header_from_r_gets_its_corner() {
    let text = b"\"s1\" \"s2\"\n\"g1\" 1 2\n\"g2\" 3 4\n";
    refuses("a.txt", text, defaults, &["line 1 has 2 cells", "R writes", "Options::fill"]);
    gives("a.txt", text, fill("id"), b"id \"g1\" \"g2\"\n\"s1\" 1 3\n\"s2\" 2 4\n");
    gives("a.csv", b"s\na,\nc,2\n", fill("?"), b"?,a,c\ns,,2\n");
    gives("a.csv", b"\"s\"\n\"a\",1\n", fill("?"), b"?,\"a\"\n\"s\",1\n");
}

#[test]
fn any_other_short_first_row_is_filled_at_its_end() {
    gives("a.csv", b"a,b\n1,2,\n4,5,\n", fill(""), b"a,1,4\nb,2,5\n,,\n");
    gives("a.csv", b"setA,g1\nsetB,g2,g3\n", fill(""), b"setA,setB\ng1,g2\n,g3\n");
    gives("a.csv", b"s\na,1\nb\nc,2\n", fill("?"), b"s,a,b,c\n?,1,?,2\n");
    gives("a.csv", b"a,b\nc,d,e\nf\n", fill("?"), b"a,c,f\nb,d,?\n?,e,?\n");
    gives("a.csv", b"1,2\n3,4,5\n", fill("0"), b"1,3\n2,4\n0,5\n");
}

#[test]
fn stray_quotes_never_swallow_rows() {
    let no_quotes = |options: &mut Options| options.no_quotes = true;
    gives(
        "a.tsv",
        b"5\" disk\t\"Hi\" she said\n1\t2\n",
        defaults,
        b"5\" disk\t1\n\"Hi\" she said\t2\n",
    );
    refuses("a.tsv", b"a\tb\nc\t\"d\n", defaults, &["line 2", "never closed", "no_quotes"]);
    let text = b"a\t\"x\nb\t\"y\n";
    refuses("a.tsv", text, defaults, &["line 1", "line 2", "no_quotes"]);
    gives("a.tsv", text, no_quotes, b"a\tb\n\"x\t\"y\n");
}

#[test]
fn cells_keep_their_meaning_in_their_new_place() {
    gives("a.csv", b"a,,b,\n", defaults, b"a\n\"\"\nb\n\"\"\n");
    for (text, expected) in [
        (&b"\n\xef\xbb\xbfa,b\n"[..], &b"\n\xef\xbb\xbfa\nb\n"[..]),
        (b"\n\xff\xfe,b\n", b"\n\xff\xfe\nb\n"),
    ] {
        gives("a.csv", text, defaults, expected);
        gives("a.csv", expected, defaults, text);
    }
    gives("a.csv", b"sep=,a\n,b\n", defaults, b"\nsep=,\na,b\n");
}

#[test]
fn empty_and_broken_files() {
    gives("a.csv", b"", defaults, b"");
    gives("a.csv", b"\xef\xbb\xbf\r\n", defaults, b"\xef\xbb\xbf");
    refuses("a.csv", b"a\0,\0b\0\n\0", defaults, &["UTF-16 with no byte order mark"]);
    refuses("a.csv", b"\xff\xfea\0\n\0\0\xd8b\0", defaults, &["line 2", "UTF-16LE"]);
    refuses("a.csv", b"\xfe\xff\0a\0", defaults, &["line 1", "UTF-16BE"]);
}

#[test]
fn a_quote_opens_a_cell_after_spaces() {
    let text = b"\"id\", \"place\"\n\"1\", \"Oslo, Norway\"\n";
    gives("a.csv", text, defaults, b"\"id\",\"1\"\n \"place\", \"Oslo, Norway\"\n");
    let (text, turned) =
        (b"\"a\", \"x, y\"\n\"b\", \"u, v\"\n", b"\"a\",\"b\"\n \"x, y\", \"u, v\"\n");
    for name in ["a.csv", "a.txt"] {
        gives(name, text, defaults, turned);
        gives(name, turned, defaults, text);
    }
    // The spaces may cross the 64 bytes that are scanned at once.
    for spaces in [1, 61, 62, 63, 130].map(|count| " ".repeat(count)) {
        let [text, turned] = [";", "\n"].map(|between| format!("a{between}{spaces}\"b;\nc\"\n"));
        gives("a.csv", text.as_bytes(), defaults, turned.as_bytes());
    }
}
