//! Headers as other writers make them, bad input, and what happens to the output's path.
//! Files that NumPy itself writes are tested in `tests/test_numpy_files.py`.

use std::fs;
use std::path::Path;

use cornerturn_io::internal::ByteSize;
use cornerturn_io::internal::Parts;
use cornerturn_io::{
    Device, Dtype, Error, Format, Options, Progress, Remedy, Shape, transpose_file,
    transpose_file_with_progress,
};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// Any private field could take one of these away, and so break a caller.
const _: () = {
    const fn shareable<T: std::fmt::Debug + Send + Sync + Unpin>() {}
    shareable::<(Options, Progress, cornerturn_io::Info, Error, cornerturn_io::ParseError)>();
};

const DATA: [u8; 6] = [1, 2, 3, 4, 5, 6];
const TURNED: [u8; 6] = [1, 4, 2, 5, 3, 6];
const PLAIN: &str = "{'descr': '|u1', 'fortran_order': False, 'shape': (2, 3), }";

fn npy(header: &str, data: &[u8]) -> Vec<u8> {
    let length = (header.len() as u32).to_le_bytes();
    let prefix: &[u8] =
        if header.len() < 1 << 16 { b"\x93NUMPY\x01\x00" } else { b"\x93NUMPY\x02\x00" };
    [prefix, &length[..2 * usize::from(prefix[6])], header.as_bytes(), data].concat()
}

fn raw(shape: &str, dtype: &str, offset_bytes: u64) -> Options {
    let mut options = Options::default();
    options.shape = Some(shape.parse().unwrap());
    options.dtype = Some(dtype.parse().unwrap());
    options.offset_bytes = offset_bytes;
    options
}

fn packed(shape: &str, dtype: &str, word_bits: usize) -> Options {
    let mut options = raw(shape, dtype, 0);
    options.bit_order = Some(cornerturn::BitOrder::MsbFirst);
    options.word_bits = Some(word_bits);
    options
}

/// Transposes over an earlier output, and checks that nothing is lost or left behind.
fn run(name: &str, input: &[u8], options: &Options) -> Result<Vec<u8>, Error> {
    let directory = tempfile::tempdir().unwrap();
    let (from, to) = (directory.path().join(name), directory.path().join("out"));
    fs::write(&from, input).unwrap();
    fs::write(&to, "earlier").unwrap();
    let outcome = transpose_file(&from, &to, options);
    assert_eq!(fs::read(&from).unwrap(), input);
    assert_eq!(fs::read_dir(&directory).unwrap().count(), 2);
    let output = fs::read(&to).unwrap();
    assert_eq!(outcome.is_err(), output == b"earlier");
    outcome.map(|()| output)
}

fn run_npy(input: &[u8]) -> Result<Vec<u8>, Error> {
    run("in.npy", input, &Options::default())
}

#[track_caller]
fn assert_refused(outcome: Result<Vec<u8>, Error>, cause: &str) {
    let message = outcome.unwrap_err().to_string();
    assert!(message.contains(cause), "{message}");
}

#[test]
fn headers_of_other_writers_give_the_same_file() {
    let header = "{'descr': '|u1', 'fortran_order': False, 'shape': (3, 2), }";
    let expected = npy(&format!("{header:117}\n"), &TURNED);
    for header in [
        PLAIN,
        "{'shape':(2,3),'fortran_order':False,'descr':'|u1'}\n",
        "{u'descr': '|u1', \"fortran_order\": False, 'shape': (2L, 3L), }      \n",
        " {\n'descr' : '|u1' ,\t'fortran_order': False, 'shape': ( 2 , 3 , ) }",
    ] {
        assert_eq!(run_npy(&npy(header, &DATA)).unwrap(), expected, "{header}");
    }
    assert_eq!(run_npy(&npy(&PLAIN.replace("False", "True"), &TURNED)).unwrap(), expected);
}

#[test]
fn a_header_that_outgrows_version_1_becomes_version_2() {
    let name = "n".repeat(65_535 - 60);
    let header = format!("{{'descr':[('{name}','|u1')],'fortran_order':False,'shape':(2,3)}}");
    let output = run_npy(&npy(&header, &DATA)).unwrap();
    assert_eq!((npy(&header, &[])[6], output[6], output.len() % 64), (1, 2, 6));
    assert!(run_npy(&output).unwrap().ends_with(&DATA));
}

#[test]
fn a_file_cut_anywhere_is_truncated() {
    let whole = npy(PLAIN, &DATA);
    for len in 0..whole.len() {
        let error = run_npy(&whole[..len]).unwrap_err();
        assert!(
            matches!(error, Error::Truncated { actual_bytes, .. } if actual_bytes == len as u64),
            "{error}"
        );
    }
}

#[test]
fn bad_headers_name_their_fault() {
    let nested = format!("{}'|u1'{}", "[('a', ".repeat(5000), ")]".repeat(5000));
    for (from, to, cause) in [
        ("'|u1'", "'|O'", "pickled"),
        ("'|u1'", "[('a', '<f4'), ('b', [('c', '|O')])]", "pickled"),
        ("'|u1'", "'<z4'", "unknown type '<z4'"),
        ("'|u1'", "[('a',)]", "unknown type ('a',)"),
        ("'|u1'", &nested, "nested more than 128 deep"),
        ("'|u1'", &format!("[{}]", "('a','|u1'),".repeat(40_000)), "more than 100000 values"),
        ("'|u1'", "'<U18446744073709551615'", "overflows"),
        ("(2, 3)", "(9223372036854775809, 9223372036854775809)", "overflows"),
        ("(2, 3)", "(99999999999999999999999, 1)", "overflows"),
        ("(2, 3)", "(2000000000, 3000000000)", "truncated"),
        ("(2, 3)", "(2, -3)", "expected a value at `-3"),
        ("(2, 3)", "(2, 'x')", "unexpected entry 'shape'"),
        ("(2, 3)", "(2, 2)", "2 bytes follow the array"),
        ("(2, 3)", &format!("({})", "1,".repeat(65)), "65 axes"),
        ("'shape': (2, 3), ", "", "no 'shape'"),
        ("False", "0", "unexpected entry 'fortran_order'"),
        ("}", "", "it ends where"),
        ("}", "} x", "expected the end"),
    ] {
        assert_refused(run_npy(&npy(&PLAIN.replace(from, to), &DATA)), cause);
    }
    assert_refused(run_npy(b"\x93NUMPY\x04\x00\0\0\0\0"), "version 4.0");
    assert_refused(run_npy(b"\x93NUMPY\x02\x00\xff\xff\xff\xff"), "the limit is");
    assert_refused(run_npy(b"\x93NUMBERS\0"), "does not start as a .npy");
}

#[test]
fn raw_shapes_types_and_offsets() {
    for shape in ["2x3", "autox3", "2xauto"] {
        assert_eq!(run("in", &DATA, &raw(shape, "u8", 0)).unwrap(), TURNED);
    }
    assert_eq!(run("in", b"..aaabbbcccddd", &raw("2x2", "bytes3", 2)).unwrap(), b"aaacccbbbddd");
    assert_eq!(run("in", b"", &raw("autox5", "float32", 0)).unwrap(), b"");

    let mut forced = raw("2x3", "u8", 0);
    assert_refused(run("in", b"\x93NUMPY", &forced), "add Options::format = \"raw\"");
    forced.format = Some(Format::Raw);
    assert_eq!(run("in", b"\x93NUMPY", &forced).unwrap(), b"\x93MNPUY");
}

#[test]
fn raw_sizes_that_do_not_fit_are_refused() {
    for (options, cause) in [
        (raw("2x3", "f32", 0), "it has 6 bytes, but 2 rows of 12 bytes are 24"),
        (raw("2x2", "u8", 1), "it has 5 bytes after the offset, but 2 rows of 2 bytes"),
        (raw("autox2", "i16", 0), "2 more than a whole number of 4-byte rows"),
        (raw("2x3", "u8", 7), "Options::offset_bytes 7 is past its 6 bytes"),
        (raw("9223372036854775809x9223372036854775809", "u8", 0), "overflows"),
        (raw("2x24", "b1", 0), "need Options::bit_order"),
        (packed("2x25", "b1", 8), "it has 6 bytes, but 2 rows of 4 bytes are 8"),
        (packed("2x24", "b1", 12), "12-bit words"),
        (packed("2xauto", "b1", 8), "cannot be auto"),
        (packed("2x3", "u8", 8), "only for b1, b2 and b4"),
        (packed("18446744073709551615x9", "b4", 8), "overflows"),
        (Options::default(), "give both Options::shape and Options::dtype"),
    ] {
        assert_refused(run("in", &DATA, &options), cause);
    }
}

#[test]
fn a_remedy_can_be_applied_and_a_note_read() {
    let directory = tempfile::tempdir().unwrap();
    let (from, to) = (directory.path().join("in"), directory.path().join("out.npy"));
    fs::write(&from, [&DATA[..], &[7]].concat()).unwrap();
    let (mut options, progress) = (raw("autox3", "u8", 0), Progress::new());
    let remedies = transpose_file(&from, &to, &options).unwrap_err().message().remedies();
    assert_eq!(remedies[0], Remedy::IgnoreTrailing);
    assert!(remedies[0].apply(&mut options) && !remedies[1].apply(&mut options));

    // The second run's notes replace the first's.
    for (name, descr, notes) in [(None, "'|V1'", 2), (Some("u8"), "'|u1'", 1)] {
        options.dtype_name = name.map(String::from);
        transpose_file_with_progress(&from, &to, &options, &progress).unwrap();
        let output = fs::read(&to).unwrap();
        assert!(String::from_utf8_lossy(&output).contains(descr) && output.ends_with(&TURNED));
        assert_eq!(progress.notes().len(), notes);
        assert!(progress.notes()[0].to_string().contains("left out 1 byte after"));
    }
    options.dtype_name = Some("f32".into());
    assert!(matches!(transpose_file(&from, &to, &options), Err(Error::Usage(_))));
}

#[test]
fn a_file_that_is_not_read_is_told_what_it_is_or_lacks() {
    let (mut shape_alone, mut dtype_alone) = (raw("2x3", "u8", 0), raw("2x3", "u8", 0));
    (shape_alone.dtype, dtype_alone.shape) = (None, None);
    assert_refused(run("in", &DATA, &shape_alone), "needs Options::dtype too");
    assert_refused(run("in", &DATA, &dtype_alone), "needs Options::shape too");
    for (input, cause) in [
        (&b""[..], "it is empty"),
        (b"\x28\xb5\x2f\xfd\0\0", "Zstandard format, which is not read; decompress it"),
        (b"PK\x03\x04\0\0", "zip format, which is not read; extract"),
        (b"\xff\xd8\xff\xe0\0\0", "JPEG format"),
    ] {
        assert_refused(run("in", input, &Options::default()), cause);
    }
    assert_eq!(run("in", b"PK\x03\x04", &raw("2x2", "u8", 0)).unwrap(), b"P\x03K\x04");
}

#[test]
fn text_named_raw_is_a_table_unless_it_is_given_a_shape() {
    assert_eq!(run("in.raw", b"a\tb\nc\td\n", &raw("2x4", "u8", 0)).unwrap(), b"ac\t\tbd\n\n");
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("genotypes.raw");
    fs::write(&path, "a\tb\nc\td\n").unwrap();
    transpose_file(&path, &path, &Options::default()).unwrap();
    assert_eq!(fs::read_to_string(&path).unwrap(), "a\tc\nb\td\n");
}

#[cfg(unix)]
#[test]
fn an_open_file_that_is_the_input_is_refused_as_the_output() {
    use std::os::fd::AsRawFd;

    let directory = tempfile::tempdir().unwrap();
    let [plain, gzip] = ["in.npy", "in.npy.gz"].map(|name| directory.path().join(name));
    fs::write(&plain, npy(PLAIN, &DATA)).unwrap();
    transpose_file(&plain, &gzip, &Options::default()).unwrap();
    for path in [plain, gzip] {
        let (before, file) = (fs::read(&path).unwrap(), fs::File::open(&path).unwrap());
        let outcome =
            transpose_file(&path, format!("/dev/fd/{}", file.as_raw_fd()), &Options::default());
        assert!(outcome.unwrap_err().to_string().contains("is the input"));
        assert_eq!(fs::read(&path).unwrap(), before);
    }
}

#[test]
fn bad_names_do_not_parse() {
    for text in ["", "3", "3x", "autoxauto", "autox0", "-1x2", "2x3x", "autox2xauto"] {
        assert!(text.parse::<Shape>().is_err(), "{text}");
    }
    for text in ["", "f33", "bytes", "bytes0", "f8", "i4", "<i16", "<", "<M8[']"] {
        assert!(text.parse::<Dtype>().is_err(), "{text}");
    }
    for text in ["", "M", "-1G", "1.5", "1.2.3K", "1e3", "5MM", "5iB", "99999999T"] {
        assert!(text.parse::<ByteSize>().is_err(), "{text}");
    }
    for text in ["524288", "512K", "512 kb", "0.5MiB"] {
        assert_eq!(text.parse(), Ok(ByteSize(512 << 10)), "{text}");
    }
    assert!("cuda:x".parse::<Device>().is_err());
    assert_eq!("cuda:3".parse(), Ok(Device::Cuda(3)));
}

#[cfg(unix)]
#[test]
fn the_output_path_keeps_its_nature() {
    use std::fs::File;
    use std::os::fd::AsRawFd;
    use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, symlink};

    let directory = tempfile::tempdir().unwrap();
    let at = |name: &str| directory.path().join(name);
    let mode = |path: &Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    let transpose = |to: &Path| transpose_file(at("in"), to, &raw("2x3", "u8", 0));
    fs::write(at("in"), DATA).unwrap();

    transpose(&at("new")).unwrap();
    assert_eq!(mode(&at("new")), mode(&at("in")));

    symlink("target", at("link")).unwrap();
    transpose(&at("link")).unwrap();
    assert!(at("link").is_symlink());
    assert_eq!(fs::read(at("target")).unwrap(), TURNED);

    for refused in [directory.path(), &at("missing/out")] {
        assert!(matches!(transpose(refused), Err(Error::Write { .. })));
    }
    for misnamed in ["out.PNG", "out.csv.gz", "out.raw.zst", "out.BGZ", "out.npz"] {
        assert!(matches!(transpose(&at(misnamed)), Err(Error::Usage(_))));
    }

    let log = File::options().append(true).open(at("target")).unwrap();
    transpose(Path::new(&format!("/dev/fd/{}", log.as_raw_fd()))).unwrap();
    assert_eq!(log.metadata().unwrap().len(), 12);
    assert_eq!(fs::read(at("target")).unwrap(), TURNED.repeat(2));

    if chown(at("new"), Some(1234), Some(4321)).is_ok() {
        transpose(&at("new")).unwrap();
        let metadata = fs::metadata(at("new")).unwrap();
        assert_eq!((metadata.uid(), metadata.gid()), (1234, 4321));
    } else {
        cornerturn_conformance::report_skip("keeping another user's ownership: it needs root");
    }

    fs::set_permissions(at("in"), fs::Permissions::from_mode(0o640)).unwrap();
    transpose(&at("in")).unwrap();
    assert_eq!((fs::read(at("in")).unwrap(), mode(&at("in"))), (TURNED.to_vec(), 0o640));
    assert_eq!(fs::read_dir(&directory).unwrap().count(), 4);
}

#[test]
fn progress_ends_at_its_total_and_a_cancel_leaves_no_output() {
    let directory = tempfile::tempdir().unwrap();
    let (from, to) = (directory.path().join("in"), directory.path().join("out"));
    fs::write(&from, npy(PLAIN, &DATA)).unwrap();
    let progress = Progress::new();
    let transpose = || transpose_file_with_progress(&from, &to, &Options::default(), &progress);
    transpose().unwrap();
    let bytes = fs::metadata(&from).unwrap().len();
    assert_eq!((progress.done_bytes(), progress.total_bytes()), (bytes, Some(bytes)));

    fs::remove_file(&to).unwrap();
    progress.clone().cancel();
    assert!(matches!(transpose(), Err(Error::Cancelled)));
    assert_eq!(fs::read_dir(&directory).unwrap().count(), 1);
}

#[test]
fn parts_write_different_bytes_and_together_the_output() {
    // With no zeros in the data, what a part has written shows.
    let data: Vec<u8> = (0..301 * 102).map(|at| (at % 251 + 1) as u8).collect();
    for (input, mut options, least_parts) in [
        (npy(&PLAIN.replace("2, 3", "7, 43, 102"), &data), Options::default(), 9),
        (data.clone(), packed("301x810", "b1", 16), 9),
        (Vec::new(), raw("0x5", "u8", 0), 0),
    ] {
        let expected = run("in", &input, &options).unwrap();
        let directory = tempfile::tempdir().unwrap();
        let (from, to) = (directory.path().join("in"), directory.path().join("out"));
        fs::write(&from, input).unwrap();
        options.memory_bytes = Some(4096);
        let parts = Parts::plan(&from, &to, &options).unwrap();
        assert!(parts.count() >= least_parts && parts.output_bytes() == expected.len() as u64);
        let run_part = |part, path: &Path| {
            Parts::plan(&from, &to, &options).unwrap().run(
                part,
                path,
                part % 2 == 0,
                &Progress::new(),
            )
        };

        let (staged, mut writers) = (parts.create_output().unwrap(), vec![0; expected.len()]);
        for part in (0..parts.count()).rev() {
            let alone = parts.create_output().unwrap();
            for path in [alone.path(), staged.path(), staged.path()] {
                run_part(part, path).unwrap();
            }
            let written = fs::read(alone.path()).unwrap();
            writers
                .iter_mut()
                .zip(written)
                .for_each(|(count, byte)| *count += usize::from(byte > 0));
            assert!(run_part(part, &from.with_file_name("missing")).is_err());
        }
        assert!(writers[parts.header().len()..].iter().all(|&count| count <= 1));
        assert!(run_part(parts.count(), staged.path()).is_err() && !to.exists());
        staged.commit().unwrap();
        assert_eq!(fs::read(&to).unwrap(), expected);
        assert_eq!(fs::read_dir(&directory).unwrap().count(), 2);
        for unfit in ["-".as_ref(), "/dev/null".as_ref(), &*to.with_extension("gz")] {
            let parts = Parts::plan(&from, unfit, &options).unwrap();
            assert!(matches!(parts.create_output(), Err(Error::UnspelledUsage(_))));
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    /// `run` checks that an error loses nothing. What is accepted must come back.
    #[test]
    fn a_damaged_header_is_refused_or_round_trips(
        edits in prop::collection::vec((0..90usize, prop::sample::select(&b"(){}[],:'\"\\ 019LOuU\xff"[..])), 1..4),
    ) {
        let mut file = npy(&PLAIN.replace("'|u1'", "[('a', '|u1', (1,))]"), &DATA);
        let header_end = file.len() - DATA.len();
        for (at, byte) in edits {
            file[at % header_end] = byte;
        }
        if let Ok(output) = run_npy(&file) {
            prop_assert!(run_npy(&output).unwrap().ends_with(&DATA));
        }
    }
}
