//! The one line that lists the chosen tensors, so that a glob that matched too much is noticed.

use std::collections::BTreeMap;
use std::fmt;

use crate::formats::choose::quoted;

/// Up to so many tensors are listed by name. More are listed by kind, with `*` for each number.
const MOST_LISTED: usize = 32;

#[derive(Default)]
pub(super) struct Summary {
    tensors: usize,
    shards: usize,
    changed_shards: usize,
    first_names: Vec<String>,
    /// How many tensors there are of each of the first kinds.
    kinds: BTreeMap<String, usize>,
}

impl Summary {
    pub(super) fn add_shard<'a>(&mut self, chosen: impl ExactSizeIterator<Item = &'a str>) {
        self.tensors += chosen.len();
        self.shards += 1;
        self.changed_shards += usize::from(chosen.len() > 0);
        for name in chosen {
            if self.first_names.len() < MOST_LISTED {
                self.first_names.push(quoted(name));
            }
            let is_number = |part: &str| part.parse::<u64>().is_ok();
            let parts = name.split('.').map(|part| if is_number(part) { "*" } else { part });
            let kind = quoted(&parts.collect::<Vec<_>>().join("."));
            if self.kinds.len() < MOST_LISTED || self.kinds.contains_key(&kind) {
                *self.kinds.entry(kind).or_default() += 1;
            }
        }
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Summary { tensors, shards, changed_shards, .. } = self;
        let plural = if *tensors == 1 { "" } else { "s" };
        write!(f, "transposed {tensors} tensor{plural} in {changed_shards} of {shards} shards: ")?;
        if *tensors <= MOST_LISTED {
            return f.write_str(&self.first_names.join(", "));
        }
        let kinds: Vec<_> =
            self.kinds.iter().map(|(kind, count)| format!("{kind} ({count})")).collect();
        f.write_str(&kinds.join(", "))?;
        match tensors - self.kinds.values().sum::<usize>() {
            0 => Ok(()),
            more => write!(f, " and {more} more, which `cornerturn info` lists"),
        }
    }
}
