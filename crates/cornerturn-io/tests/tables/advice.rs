//! Advice is a promise: following the first remedy of each message gives the right table.

use cornerturn_io::internal::transpose_bytes;
use cornerturn_io::{Options, Remedy};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use crate::support::{advises, defaults, fill, gives, notes, refuses};

/// The result, once the first remedy of each error has been applied in turn.
fn advised(name: &str, text: &str) -> String {
    let mut options = Options::default();
    for _ in 0..6 {
        match transpose_bytes(name, text.as_bytes(), &options) {
            Ok(bytes) => return String::from_utf8(bytes).unwrap(),
            Err(error) => assert!(error.message().remedies()[0].apply(&mut options), "{error}"),
        }
    }
    panic!("the advice does not end: {options:?}");
}

/// Lines around and among the rows. `~` stands for the separator.
const PREAMBLES: &[&[&str]] = &[
    &[],
    &["Annual report"],
    &["Results", ""],
    &["Sales, by region; all \"units\"", "", "Second line"],
    &["\"Unclosed title"],
    &["Exported~2024-01-01", "Author~Ada"],
    &["#1.2", "20~2"],
    &["# Constructed from biom file"],
    &["##fileformat=VCFv4.2", "##INFO=<ID=DP,Number=1,Description=\"Depth, total\">"],
    &["!Series_title~\"A study\"", "", "!series_matrix_table_begin"],
];
const FOOTERS: &[&[&str]] = &[
    &[],
    &[],
    &["END"],
    &["", "(5 rows)", ""],
    &["Source: ACME, Inc.", "Page 1 of 1"],
    &["!table_end"],
];
const COMMENTS: &[&str] = &["# checked by hand", "#todo", "// see \"notes"];
const VALUES: &[&str] = &["7", "-0.25", "1e5", "2020-01-31", "0/1"];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Flaw {
    None,
    /// The header has no cell above the row names.
    NoCorner,
    ShortRecord,
    SeparatorAfterRecord,
    SeparatorAfterHeader,
    PaddedPreamble,
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::with_cases(1000)
    })]

    #[test]
    fn the_first_remedy_leads_to_the_right_table(
        (name, separator) in select(&[
            ("a.csv", ","), ("a.csv", ";"), ("a.tsv", "\t"), ("a.txt", "\t"), ("a.txt", ","),
            ("a", "|"),
        ]),
        (records, cols, values) in (3..30usize, 4..9usize, vec(select(VALUES), 9)),
        corner in select(&["id", "#CHROM", "\"Gene, ID\"", ""]),
        end in select(&["\n", "\r\n", "\r"]),
        (preamble, footer) in (select(PREAMBLES), select(FOOTERS)),
        comment in proptest::option::weighted(0.3, (select(COMMENTS), 1..30usize)),
        (flaw, flawed) in (
            select(&[
                Flaw::None, Flaw::NoCorner, Flaw::ShortRecord, Flaw::SeparatorAfterRecord,
                Flaw::SeparatorAfterHeader, Flaw::PaddedPreamble,
            ]),
            0..30usize,
        ),
    ) {
        let cell = |row: usize, col: usize| match (row, col) {
            (0, 0) => corner.to_string(),
            (0, _) => format!("Sample {col}"),
            (_, 0) => ["TP53", "BRCA1", "egfr", "Myc"][row % 4].to_string(),
            _ => values[(row + col) % 9].to_string(),
        };
        let row = |row| (0..cols).map(|col| cell(row, col)).collect::<Vec<_>>();
        let mut rows: Vec<_> = (0..=records).map(row).collect();
        match flaw {
            Flaw::NoCorner => rows[0][0].clear(),
            Flaw::ShortRecord => rows[1 + flawed % records].truncate(2 + flawed % 2),
            Flaw::SeparatorAfterRecord => rows[1 + flawed % records].push(String::new()),
            Flaw::SeparatorAfterHeader => rows[0].push(String::new()),
            Flaw::None | Flaw::PaddedPreamble => {}
        }
        let column = |col: usize| {
            let cells = rows.iter().map(|row| row.get(col).map_or("", String::as_str));
            cells.collect::<Vec<_>>().join(separator) + end
        };
        let expected: String = (0..rows.iter().map(Vec::len).max().unwrap()).map(column).collect();

        let mut lines: Vec<_> = rows.iter().map(|row| row.join(separator)).collect();
        if flaw == Flaw::NoCorner {
            lines[0].remove(0);
        }
        if let Some((comment, at)) = comment {
            lines.insert(1 + at % records, comment.into());
        }
        let above = preamble.iter().map(|line| {
            let line = line.replace('~', separator);
            let missing = (cols - 1).saturating_sub(line.matches(separator).count());
            line + &separator.repeat(if flaw == Flaw::PaddedPreamble { missing } else { 0 })
        });
        let below = footer.iter().map(ToString::to_string);
        let text: String = above.chain(lines).chain(below).map(|line| line + end).collect();
        prop_assert_eq!(advised(name, &text), expected, "{:?}", text);
    }
}

fn comments(prefix: &str) -> Remedy {
    Remedy::Comments(vec![prefix.into()])
}

#[test]
fn a_title_is_named_with_the_option_that_skips_it() {
    let text = b"Sales, \"2024\r\n\r\n# note\r\na;b;c\r\n1;2;3\r\n4;5;6\r\n";
    refuses("a.csv", text, defaults, &["line 1 has 1 cell,", "line 4 has 3", "skip_rows = 3"]);
    gives("a.csv", text, |it| it.skip_rows = 3, b"a;1;4\r\nb;2;5\r\nc;3;6\r\n");
    assert_eq!(
        advised("a.txt", "Staff\nAuthor,Ada\nname,city,job,car\nBo,Oslo,cook,no\n"),
        "name,Bo\ncity,Oslo\njob,cook\ncar,no\n"
    );
    assert_eq!(advised("a.txt", "A long title\n  x  y\n  1 20\n 30  4\n"), "x 1 30\ny 20 4\n");
    assert_eq!(advised("a.csv", "Sales, 2024\nid,n\na,1\n"), "id,a\nn,1\n");
}

#[test]
fn a_preamble_that_a_spreadsheet_padded_is_no_data() {
    let gct = b"#1.2\t\t\t\n2\t2\t\t\nName\tDescription\tA\tB\ng1\tna\t1\t2\ng2\tna\t3\t4\n";
    advises("a.gct", gct, defaults, &[Remedy::SkipRows(2)]);
    advises("a.csv", b"Sales,,,\nid,a,b,c\nx,1,2,3\n", defaults, &[Remedy::SkipRows(1)]);
    advises(
        "a.csv",
        b"Annual sales,,,\nid,2019,2020,2021\nx,1,2,3\n",
        defaults,
        &[Remedy::SkipRows(1)],
    );
    let padded = b"Sales,,\n,,\na,b,c\n1,2,3\n";
    advises("a.csv", padded, defaults, &[Remedy::SkipRows(2), Remedy::Fill(String::new())]);
    gives("a.csv", padded, fill(""), b"Sales,,a,1\n,,b,2\n,,c,3\n");
}

#[test]
fn a_padded_row_that_may_be_data_is_kept_with_a_note() {
    let text = b"name,,\na,b,c\n1,2,3\n";
    gives("a.csv", text, defaults, b"name,a,1\n,b,2\n,c,3\n");
    assert_eq!(notes("a.csv", text, defaults)[0].remedies()[0], Remedy::SkipRows(1));
    let text = b"a,b,c\n1,2,3\n,,\nSource: a survey,,\n";
    assert_eq!(notes("a.csv", text, defaults)[0].remedies(), [Remedy::SkipFooter(2)]);

    let text = b"Staff,,\nname,city,job\nBo,Oslo,cook\n";
    assert_eq!(notes("a.csv", text, defaults)[0].remedies()[0], Remedy::SkipRows(1));
    assert_eq!(notes("a.txt", b"# by hand\n1 2 3\n", defaults)[0].remedies(), [comments("#")]);

    let sparse: [&[u8]; 4] = [
        b"g1,,,\ng2,1,2,3\ng3,,,\n",
        b",Group A,,\nid,x,y,z\na,1,2,3\n",
        b"city,x,y,\nOslo,1,2,\nSan Jose,3,,\nNew York,,,\n",
        b",,\na,b,c\n1,2,3\n",
    ];
    for text in sparse {
        assert_eq!(notes("a.csv", text, defaults), []);
    }
}

#[test]
fn comments_are_offered_by_a_prefix_that_spares_the_header() {
    let contigs = "##contig=<ID=scaffold,length=1000>\n".repeat(10_000);
    let vcf = format!("##fileformat=VCFv4.2\n{contigs}#CHROM\tPOS\tALT\n1\t5\tA,T\n");
    advises("a.vcf", vcf.as_bytes(), defaults, &[Remedy::SkipRows(10_001), comments("##")]);

    let geo =
        "!Series_title\t\"x\"\n\n!Sample_title\ta\tb\n!begin\nID\tGSM1\tGSM2\np1\t1\t2\n!end\n";
    advises("a.txt", geo.as_bytes(), defaults, &[comments("!")]);
    advises("a.txt", geo.trim_end().as_bytes(), defaults, &[comments("!")]);
    assert_eq!(advised("a.txt", geo), "ID\tp1\nGSM1\t1\nGSM2\t2\n");

    let mapping = "#SampleID\tsite\n#Example file\nA\tgut\nB\tskin\n";
    assert_eq!(advised("a.txt", mapping), "#SampleID\tA\tB\nsite\tgut\tskin\n");
}

#[test]
fn short_records_are_padded_and_never_skipped() {
    assert_eq!(advised("a.csv", "id,a,b\ng1,1,2\ng2,3,4\ng3\n"), "id,g1,g2,g3\na,1,3,\nb,2,4,\n");
    assert_eq!(advised("a.csv", "1\n2,3,4\n5,6,7\n"), "1,2,5\n,3,6\n,4,7\n");
    assert_eq!(
        advised("a.csv", "name,values\na,1,2,3\nb,4,5,6\n"),
        "name,a,b\nvalues,1,4\n,2,5\n,3,6\n"
    );
    let mostly_short = format!("id,a,b\ng,x,y\n{}g,x,y\ng,x\n", "g,x\n".repeat(9));
    assert!(advised("a.csv", &mostly_short).starts_with("id,g,g,g,g,g,g,g,g,g,g,g,g\n"));
    assert_eq!(
        advised("a.csv", "Results,,,\na,b,c\ng,1,2,3\nh,4,5,6\n"),
        ",g,h\na,1,4\nb,2,5\nc,3,6\n"
    );
    let lists = "tea\nham,egg,jam\noil,rye\nham,tea,jam\nfig,oat,nut\nrye\n";
    assert!(advised("a.csv", lists).starts_with("tea,ham,oil,ham,fig,rye\n"));
    refuses(
        "a.csv",
        b"id,city\n1,Oslo, Norway\n2,Rome\n",
        defaults,
        &["line 2", "put it in quotes"],
    );
}

#[test]
fn no_advice_leads_to_a_matrix_market_file_being_turned() {
    let text = b"%%MatrixMarket matrix coordinate integer general\n3 2 2\n1 1 5\n3 2 7\n";
    let mut options = Options::default();
    (options.skip_rows, options.delimiter) = (1, Some(' '));
    for name in ["a.mtx", "a.txt", "a.csv"] {
        let message = transpose_bytes(name, text, &options).unwrap_err().message();
        assert!(message.to_string().contains("Matrix Market") && message.remedies().is_empty());
    }
    options.format = Some(cornerturn_io::Format::Csv);
    assert_eq!(transpose_bytes("a.txt", text, &options).unwrap(), b"3 1 3\n2 1 2\n2 5 7\n");
}

#[test]
fn a_header_may_be_numbers() {
    let years = "Annual report\nid 2001 2002\ng0 58 203\ng1 819 395\n";
    assert_eq!(advised("a.txt", years), "id g0 g1\n2001 58 819\n2002 203 395\n");
    let pandas = "Run,7\n,0,1\n0,5,8\n1,6,4\n";
    assert_eq!(advised("a.csv", pandas), ",0,1\n0,5,6\n1,8,4\n");
}

#[test]
fn settings_above_two_columns_are_no_records() {
    let text = "Instrument,X200\r\nDate,2024-01-01\r\n\r\nnm,abs\r\n400,0.1\r\n410,0.2\r\n";
    assert_eq!(advised("a.csv", text), "nm,400,410\r\nabs,0.1,0.2\r\n");
    // Blank lines among records, or between two tables, lose nothing.
    gives("a.csv", b"id,n\na,1\n\nb,none\nc,3\nd,4\n", defaults, b"id,a,b,c,d\nn,1,none,3,4\n");
    gives("a.csv", b"id,n\na,1\n\nid,m\nc,3\nd,4\n", defaults, b"id,a,id,c,d\nn,1,m,3,4\n");
}

#[test]
fn a_footer_with_the_width_of_the_table_is_noted() {
    let text = b"id,n\na,1\nb,2\n\nSource: ACME, Inc\n";
    assert_eq!(notes("a.csv", text, defaults)[0].remedies(), [Remedy::SkipFooter(1)]);
    assert_eq!(notes("a.csv", b"id, n\na, 1\nb, 2\n", defaults), []);
}

#[test]
fn a_line_that_gives_the_size_is_no_record() {
    assert_eq!(advised("a.txt", "2 4\n1 2 3 4\n5 6 7 8\n"), "1 5\n2 6\n3 7\n4 8\n");
    assert_eq!(advised("a.csv", "3,2\n1,2,3\n4,5,6\n"), "1,4\n2,5\n3,6\n");
    assert_eq!(advised("a.csv", "2\n1,2\n3,4\n"), "1,3\n2,4\n");
    // word2vec counts no column for the words.
    assert_eq!(advised("a.txt", "3 2\nthe 1 2\nof 3 4\nand 5 6\n"), "the of and\n1 3 5\n2 4 6\n");
    assert_eq!(advised("a.csv", "2019,2020\na,1,2\nb,3,4\n"), ",a,b\n2019,1,3\n2020,2,4\n");
}

#[test]
fn records_that_end_with_a_separator_leave_the_header_in_its_place() {
    let text = "a,b\n1,2,\n3,4,\n";
    refuses("a.csv", text.as_bytes(), defaults, &["The other rows end with a comma"]);
    assert_eq!(advised("a.csv", text), "a,1,3\nb,2,4\n,,\n");
}

#[test]
fn ditto_marks_never_join_rows() {
    let late = format!("{}2\t\"\t5\n3\t\"\t6\n", "1\tx\t4\n".repeat(60_000));
    let texts = [
        "id\tmark\tn\n1\t\"\t5\n2\t\"\t6\n3\tx\t7\n",
        "a\tb\n1\t\"\n2\tx\n3\t\"\n",
        "a\tb\tc\n1\t\"\t\"\n2\tx\ty\n",
        &late,
    ];
    for text in texts {
        advises("a.tsv", text.as_bytes(), defaults, &[Remedy::NoQuotes]);
        advises("a.csv", text.replace('\t', ",").as_bytes(), defaults, &[Remedy::NoQuotes]);
    }
    advises("a.tsv", b"1\t\"Hello\n2\tshe said\"\n", defaults, &[Remedy::NoQuotes]);
    gives("a.tsv", b"1\t\"a\n2\tb\"\n", fill(""), b"1\n\"a\n2\tb\"\n");
    // An address is even without its quotes too, by chance.
    gives("a.csv", b"1,\"Main St\nOslo, Norway\"\n", defaults, b"1\n\"Main St\nOslo, Norway\"\n");
}

#[test]
fn one_column_gets_a_note_if_it_may_be_more() {
    let remedies = |name, text| {
        notes(name, text, defaults).iter().flat_map(|it| it.remedies()).collect::<Vec<_>>()
    };
    assert_eq!(remedies("x.geno", b"0129\n2210\n9001\n"), [Remedy::SplitCharacters]);
    assert_eq!(remedies("a.csv", b"Title\na|b\nc|d\n"), [Remedy::Delimiter('|')]);
    assert_eq!(remedies("a.csv", b"2019\n2020\n"), []);
    assert_eq!(remedies("a.txt", b"red\ngreen\n"), []);
}

#[test]
fn blank_lines_between_the_values_of_one_column_are_counted() {
    let note = |text: &str| {
        let notes = notes("a.csv", text.as_bytes(), |it| it.comments = vec!["#".into()]);
        notes.iter().map(ToString::to_string).collect::<String>()
    };
    for end in ["\n", "\r\n", "\r"] {
        let note = |text: &str| note(&text.replace('\n', end));
        assert!(note("1\n\n2\n").contains(": 1 blank line was"));
        assert!(note(&"10\n\n#\n\n".repeat(100)).contains(": 198 blank lines were"));
        assert_eq!(note("\n1\n#\n\"2\n\n\"\n\n#\n"), "");
        assert_eq!(note("1,2\n\n3,4\n"), "");
    }
}
