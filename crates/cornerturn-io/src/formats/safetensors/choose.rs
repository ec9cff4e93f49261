//! The tensors that `--tensor` names.

use glob::Pattern;

use super::header::{Tensor, excerpt};
use crate::error::Error;
use crate::message::{Message, message};
use crate::options::OptionName;
use crate::remedy::Remedy;
use crate::storage::input::Input;

/// How many names a message shows.
const MOST_LISTED: usize = 8;

/// The tensors that match any of the globs, in their order. Each glob must match one.
pub(super) fn matching<'a>(
    input: &Input,
    tensors: &'a [Tensor<'a>],
    globs: &[String],
) -> Result<Vec<&'a Tensor<'a>>, Error> {
    let usage = |reason: Message| Error::usage(message!("{}: {}", input.path(), reason));
    if globs.is_empty() {
        let names = listing(tensors);
        return Err(usage(message!(
            "name the tensors to transpose with {}; it has {names}",
            Remedy::Choose(OptionName::Tensor)
        )));
    }
    let mut is_chosen = vec![false; tensors.len()];
    for glob in globs {
        // A whole name stands for itself, whatever brackets it has.
        if let Some(index) = tensors.iter().position(|tensor| tensor.name == *glob) {
            is_chosen[index] = true;
            continue;
        }
        let pattern = Pattern::new(glob).map_err(|error| {
            usage(message!("{} {glob:?} is not a glob: {}", OptionName::Tensor, error.msg))
        })?;
        let mut has_match = false;
        for (index, _) in tensors.iter().enumerate().filter(|(_, it)| pattern.matches(&it.name)) {
            (is_chosen[index], has_match) = (true, true);
        }
        if !has_match {
            let names = listing(tensors);
            return Err(usage(message!(
                "{} {glob:?} matches no tensor; it has {names}",
                OptionName::Tensor
            )));
        }
    }
    Ok(tensors.iter().zip(is_chosen).filter_map(|(tensor, is)| is.then_some(tensor)).collect())
}

fn listing(tensors: &[Tensor]) -> String {
    let quoted = |tensor: &Tensor| format!("{:?}", excerpt(&tensor.name, 200));
    let names = tensors.iter().take(MOST_LISTED).map(quoted).collect::<Vec<_>>().join(", ");
    match tensors.len() {
        0 => "none".into(),
        1..=MOST_LISTED => names,
        all => format!("{names} and {} more, which `cornerturn info` lists", all - MOST_LISTED),
    }
}
