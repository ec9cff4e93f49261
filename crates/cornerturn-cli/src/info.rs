//! `cornerturn info`.

use std::io::Write;
use std::path::PathBuf;

use cornerturn_io::Shape;
use cornerturn_io::internal::unspelled_inspect;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The file to describe, or - for standard input
    input: PathBuf,
    #[command(flatten)]
    options: crate::file_options::Arguments,
}

pub(crate) fn run(arguments: Arguments, out: &mut impl Write) -> anyhow::Result<()> {
    let info = unspelled_inspect(&arguments.input, &arguments.options.into())?;
    writeln!(out, "format   {}", info.format)?;
    for array in &info.arrays {
        if let Some(name) = &array.name {
            writeln!(out, "\nname     {name}")?;
        }
        writeln!(out, "shape    {}", Shape::new(&array.shape))?;
        writeln!(out, "element  {}", array.element)?;
        writeln!(out, "size     {} bytes", array.bytes)?;
        writeln!(out, "result   {}", Shape::new(&array.output_shape))?;
        writeln!(out, "plan     {}", array.plan.replace('\n', "\n         "))?;
    }
    crate::flags::print_notes(&info.notes);
    Ok(())
}
