//! Transposing a text, and asserting on its result, message or notes.

use cornerturn_io::internal::transpose_bytes;
use cornerturn_io::{Error, Message, Options, Progress, Remedy, transpose_file_with_progress};

pub(crate) fn defaults(_: &mut Options) {}

pub(crate) fn fill(text: &str) -> impl Fn(&mut Options) {
    move |options| options.fill = Some(text.into())
}

fn options(set: impl Fn(&mut Options)) -> Options {
    let mut options = Options::default();
    set(&mut options);
    options
}

fn transposed(name: &str, text: &[u8], set: impl Fn(&mut Options)) -> Result<String, Error> {
    transpose_bytes(name, text, &options(set)).map(|bytes| bytes.escape_ascii().to_string())
}

#[track_caller]
pub(crate) fn gives(name: &str, text: &[u8], set: impl Fn(&mut Options), expected: &[u8]) {
    assert_eq!(transposed(name, text, set).unwrap(), expected.escape_ascii().to_string());
}

#[track_caller]
pub(crate) fn refuses(name: &str, text: &[u8], set: impl Fn(&mut Options), words: &[&str]) {
    let message = transposed(name, text, set).unwrap_err().to_string();
    assert!(words.iter().all(|word| message.contains(word)), "{message}");
}

/// Asserts that the text is refused, with these remedies first.
#[track_caller]
pub(crate) fn advises(name: &str, text: &[u8], set: impl Fn(&mut Options), remedies: &[Remedy]) {
    let message = transposed(name, text, set).unwrap_err().message();
    assert!(message.remedies().starts_with(remedies), "{}: {message}", text.escape_ascii());
}

pub(crate) fn notes(name: &str, text: &[u8], set: impl Fn(&mut Options)) -> Vec<Message> {
    let (directory, progress) = (tempfile::tempdir().unwrap(), Progress::new());
    let path = directory.path().join(name);
    std::fs::write(&path, text).unwrap();
    transpose_file_with_progress(&path, &path, &options(set), &progress).unwrap();
    progress.notes()
}
