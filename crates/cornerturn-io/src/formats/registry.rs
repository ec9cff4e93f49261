//! The handler of each row in the table of formats.

use super::handler::Handler;
use crate::format::{Format, format_table};

macro_rules! define_handler_of {
    ($($(#[$doc:meta])* $variant:ident $name:literal $extensions:tt $module:ident::$item:ident;)*) => {
        pub(super) fn handler_of(format: Format) -> &'static Handler {
            match format {
                $(Format::$variant => &super::$module::$item,)*
            }
        }
    };
}
format_table!(define_handler_of);
