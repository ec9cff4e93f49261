//! The options that say how packed elements lie in a row.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use cornerturn::BitOrder;

#[derive(clap::Args)]
#[group(skip)]
#[command(next_help_heading = "Packed elements (b1, b2, b4)")]
pub(crate) struct Arguments {
    /// Whether the first element is in the highest or the lowest bits of each word
    #[arg(long, value_parser = PossibleValuesParser::new(["msb", "lsb"]).map(order))]
    pub(crate) bit_order: Option<BitOrder>,
    /// Rows are padded to whole little-endian words of this width [default: 8]
    #[arg(long, value_parser = PossibleValuesParser::new(["8", "16", "32", "64"]).try_map(|text| text.parse::<usize>()))]
    pub(crate) word_bits: Option<usize>,
}

fn order(name: String) -> BitOrder {
    if name == "msb" { BitOrder::MsbFirst } else { BitOrder::LsbFirst }
}
