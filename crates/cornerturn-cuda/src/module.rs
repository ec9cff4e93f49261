//! The PTX that the driver is given for a kernel.

use std::borrow::Cow;
use std::fmt;

use crate::catalog::Kernel;
use crate::hardware::{Hardware, OLDEST_MAJOR, WIDE_FETCH_MAJOR};

/// What the driver compiles at once. Each holds one kernel, so that it compiles only what is used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Module {
    /// What it holds.
    pub(crate) kernel: Kernel,
    /// Whether a load that misses fetches its whole span of 256 bytes into L2.
    pub(crate) wide_fetches: bool,
}

impl Module {
    /// The module that runs on every GPU.
    pub(crate) fn plain(kernel: Kernel) -> Module {
        Module { kernel, wide_fetches: false }
    }

    /// Every module that a GPU can run.
    pub(crate) fn all(hardware: &Hardware) -> impl Iterator<Item = Module> {
        let modules = Kernel::all()
            .into_iter()
            .flat_map(|kernel| [false, true].map(|wide_fetches| Module { kernel, wide_fetches }));
        modules.filter(|module| !module.wide_fetches || hardware.has_wide_fetches())
    }

    /// Its PTX. `kernels/memory.cuh` marks the loads that can take the hint for wide fetches, which
    /// saves embedding each kernel twice.
    pub(crate) fn ptx(self) -> Cow<'static, str> {
        const BY_NAME: &[(&str, &str)] = include!("../ptx/index.rs");
        let name = self.kernel.to_string();
        let found = BY_NAME.iter().find(|entry| entry.0 == name);
        let ptx = found.expect("`cargo xtask kernels` builds every kernel").1;
        if !self.wide_fetches {
            return ptx.into();
        }
        ptx.replace(
            &format!(".target sm_{OLDEST_MAJOR}0"),
            &format!(".target sm_{WIDE_FETCH_MAJOR}0"),
        )
        .replace("/*wide*/ld.global.nc", "ld.global.nc.L2::256B")
        .replace("/*wide*/ld.global", "ld.global.L2::256B")
        .into()
    }
}

impl fmt::Display for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.kernel, if self.wide_fetches { " with wide fetches" } else { "" })
    }
}
