//! What the options ask to be done to the numbers of an array.

use cornerturn::backend::CONVERTIBLE;
use cornerturn::{Conversion, Scaling};

use crate::dtype::NumberFormat;
use crate::error::Error;
use crate::message::{Message, message};
use crate::options::{OptionName, Options};

/// A conversion that changes something, with its values.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Converted {
    pub(crate) kind: Conversion,
    /// Its real and its imaginary part.
    scale: [f64; 2],
    add: [f64; 1],
}

impl Converted {
    /// The options that ask for a conversion.
    pub(crate) const OPTIONS: &[OptionName] =
        &[OptionName::ToDtype, OptionName::Scale, OptionName::Add];

    pub(crate) fn is_asked(options: &Options) -> bool {
        Self::OPTIONS.iter().any(|name| name.is_given(options))
    }

    /// The conversion of `subject`, an array whose type is called `type_name`. `numbers` is `None`
    /// if that type cannot be converted. There is no conversion if the bytes stay as they are.
    pub(crate) fn of(
        options: &Options,
        subject: impl Into<Message>,
        type_name: &str,
        numbers: Option<NumberFormat>,
    ) -> Result<Option<Converted>, Error> {
        if !Self::is_asked(options) {
            return Ok(None);
        }
        let refuse = |why: Message| Err(Error::usage(message!("{}: {}", subject, why)));
        let Some(NumberFormat { number: from, big_endian }) = numbers else {
            return refuse(message!("cannot convert {type_name}: {CONVERTIBLE}"));
        };
        let mut kind = Conversion::new(from, options.to_dtype.unwrap_or(from));
        if from.is_complex() != kind.to.is_complex() {
            let cause = cornerturn::Error::UnsupportedConversion { from, to: kind.to };
            return refuse(cause.to_string().into());
        } else if from.is_complex() && options.add.is_some() {
            return refuse(message!("{} is only for real numbers, not {from}", OptionName::Add));
        }
        kind.big_endian = big_endian && from.bytes() > 1;
        (kind.scale, kind.offset) = (options.scale.is_some(), options.add.is_some());
        let [scale, add] = [options.scale, options.add].map(|it| it.map_or(0.0, f64::from));
        let converted = Converted { kind, scale: [scale, 0.0], add: [add] };
        Ok((kind != Conversion::new(from, from)).then_some(converted))
    }

    pub(crate) fn scaling(&self) -> Scaling<'_> {
        let parts = 1 + usize::from(self.kind.from.is_complex());
        Scaling {
            scale: &self.scale[..parts * usize::from(self.kind.scale)],
            offset: &self.add[..usize::from(self.kind.offset)],
        }
    }
}
