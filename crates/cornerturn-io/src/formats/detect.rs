//! Telling which format an input has.

use super::handler::{Evidence, Probe};
use super::registry::handler_of;
use crate::error::Error;
use crate::format::Format;
use crate::options::Options;
use crate::storage::input::Input;

/// The format that the options give, or else the one with the strongest evidence. An input that
/// looks like none is raw.
pub(super) fn format_of(input: &Input, options: &Options) -> Result<Format, Error> {
    match options.format {
        Some(format) => Ok(format),
        None => Ok(strongest(input, options)?.0),
    }
}

/// Whether an input that starts with gzip's magic bytes does so only by chance.
pub(crate) fn only_resembles_gzip(input: &Input, options: &Options) -> Result<bool, Error> {
    Ok(strongest(input, options)?.1 == Evidence::Structure)
}

/// The first of these formats that the input's contents look like at all, whatever the options say.
pub(super) fn resembled(input: &Input, formats: &[Format]) -> Result<Option<Format>, Error> {
    let probe = Probe { input, head: &input.head()?, options: &Options::default() };
    for &format in formats {
        if (handler_of(format).evidence)(&probe)? > Evidence::None {
            return Ok(Some(format));
        }
    }
    Ok(None)
}

fn strongest(input: &Input, options: &Options) -> Result<(Format, Evidence), Error> {
    let probe = Probe { input, head: &input.head()?, options };
    // A name in .raw says little: PLINK gives it to a text table.
    let named = Format::by_extension(input.path()).filter(|&named| named != Format::Raw);
    let mut best = (Format::Raw, Evidence::None);
    for &format in Format::ALL {
        let by_name = Evidence::Name.when(named == Some(format));
        let evidence = (handler_of(format).evidence)(&probe)?.max(by_name);
        if evidence > best.1 {
            best = (format, evidence);
        }
    }
    Ok(best)
}
