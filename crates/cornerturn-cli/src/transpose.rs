//! `cornerturn transpose`.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use cornerturn_io::Progress;
use cornerturn_io::internal::unspelled_transpose;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The file to read, or - for standard input
    input: PathBuf,
    /// The file to write, which may be INPUT, or - for standard output; .gz compresses
    output: PathBuf,
    #[command(flatten)]
    options: crate::file_options::Arguments,
}

pub(crate) fn run(arguments: Arguments) -> anyhow::Result<()> {
    let Arguments { input, output, options } = arguments;
    let progress = Progress::new();
    #[cfg(unix)]
    let _signals = crate::signals::Guard::new(&progress);
    let work = || unspelled_transpose(&input, &output, &options.into(), &progress);

    // The bar would be drawn over data that is typed or shown.
    let shares_terminal = (input == Path::new("-") && io::stdin().is_terminal())
        || (output == Path::new("-") && io::stdout().is_terminal());
    let has_bar = io::stderr().is_terminal() && !shares_terminal;
    if has_bar { crate::bar::show_during(&progress, work) } else { work() }?;
    crate::flags::print_notes(&progress.notes());
    Ok(())
}
