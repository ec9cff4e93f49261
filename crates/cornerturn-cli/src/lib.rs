//! The `cornerturn` command, as a library so that the Python package can include it.

mod bar;
mod bench;
mod devices;
mod file_options;
mod flags;
mod info;
mod packing;
mod selftest;
#[cfg(unix)]
mod signals;
mod transpose;

use std::ffi::OsString;
use std::io::{self, Write};

use clap::{CommandFactory, Parser};
use cornerturn_io::internal::spell;

/// Transpose matrices at the speed of a copy, on a CPU or an NVIDIA GPU.
#[derive(Parser)]
#[command(name = "cornerturn", version)]
enum Command {
    /// Transpose a file of any size: an array, an image, a table, genotypes or tensors
    Transpose(transpose::Arguments),
    /// Show a file's format, shape and element, and the plan that transpose would use
    Info(info::Arguments),
    /// Show the CPU's level and threads, and each GPU or why there is none
    Devices,
    /// Time transposes against a plain copy of the same bytes
    Bench(bench::Arguments),
    /// Check every kernel against the reference
    Selftest(selftest::Arguments),
    /// Print a shell's script for completing these commands
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

/// Runs a command line, whose first word is the program's name, and returns the exit status.
///
/// A transpose that signal `n` has cancelled gives `128 + n`.
#[doc(hidden)]
pub fn run(words: impl IntoIterator<Item = OsString>) -> u8 {
    cornerturn::backend::use_own_pool();
    let command = match Command::try_parse_from(words) {
        Ok(command) => command,
        Err(help_or_error) => {
            _ = help_or_error.print();
            return if help_or_error.use_stderr() { 2 } else { 0 };
        }
    };
    let out = &mut io::stdout();
    let outcome = match command {
        Command::Transpose(arguments) => transpose::run(arguments),
        Command::Info(arguments) => info::run(arguments, out),
        Command::Devices => devices::run(out),
        Command::Bench(arguments) => bench::run(&arguments, out),
        Command::Selftest(arguments) => selftest::run(&arguments, out),
        Command::Completions { shell } => {
            // The generator would panic on a closed pipe.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Command::command(), "cornerturn", &mut script);
            out.write_all(&script).map_err(Into::into)
        }
    };
    let Err(error) = outcome else {
        return 0;
    };
    let (io_error, status) = match error.downcast_ref() {
        Some(cornerturn_io::Error::Write { cause, .. }) => (Some(cause), 1),
        #[cfg(unix)]
        Some(cornerturn_io::Error::Cancelled) => return signals::status(),
        Some(cornerturn_io::Error::Usage(_) | cornerturn_io::Error::UnspelledUsage(_)) => (None, 2),
        _ => (error.downcast_ref::<io::Error>(), 1),
    };
    // A reader that has gone needs no message, but the work was not finished.
    if io_error.is_none_or(|error| error.kind() != io::ErrorKind::BrokenPipe) {
        let text = match error.downcast_ref::<cornerturn_io::Error>() {
            Some(error) => spell::<flags::Flags>(&error.message()),
            None => format!("{error:#}"),
        };
        _ = writeln!(io::stderr(), "cornerturn: {text}");
    }
    status
}
