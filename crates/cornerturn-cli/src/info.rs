//! `cornerturn info`.

use std::io::Write;
use std::path::PathBuf;

use cornerturn_io::{Shape, inspect_file};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The file to describe, or - for standard input
    input: PathBuf,
    #[command(flatten)]
    options: crate::file_options::Arguments,
}

pub(crate) fn run(arguments: Arguments, out: &mut impl Write) -> anyhow::Result<()> {
    let info = inspect_file(arguments.input, &arguments.options.into())?;
    writeln!(out, "format   {}", info.format)?;
    writeln!(out, "shape    {}", Shape::new(&info.shape))?;
    writeln!(out, "element  {}", info.element)?;
    writeln!(out, "size     {} bytes", info.bytes)?;
    writeln!(out, "result   {}", Shape::new(&info.output_shape))?;
    Ok(writeln!(out, "plan     {}", info.plan)?)
}
