//! `cornerturn transpose`.

use std::path::PathBuf;

use cornerturn_io::transpose_file;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The file to read, or - for standard input
    input: PathBuf,
    /// The file to write, which may be INPUT, or - for standard output
    output: PathBuf,
    #[command(flatten)]
    options: crate::file_options::Arguments,
}

pub(crate) fn run(arguments: Arguments) -> anyhow::Result<()> {
    Ok(transpose_file(arguments.input, arguments.output, &arguments.options.into())?)
}
