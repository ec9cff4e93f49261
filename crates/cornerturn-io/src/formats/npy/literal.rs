//! The Python literals that a `.npy` header is made of, parsed in one pass.
//!
//! Strings are not decoded: only ASCII keys and type names are looked at, and field names are
//! copied through.

use std::fmt;

/// Each level of a nested structured type takes two.
const MOST_DEPTH: usize = 128;
/// Each field takes three. So many fit in the memory that is allowed beside the budget.
const MOST_VALUES: usize = 100_000;

pub(super) struct Literal<'a> {
    pub(super) value: Value<'a>,
    /// The text that it was parsed from.
    pub(super) source: &'a [u8],
}

pub(super) enum Value<'a> {
    /// What is between the quotes.
    Text(&'a [u8]),
    Size(usize),
    Bool(bool),
    /// A field may have it for a title.
    None,
    Tuple(Vec<Literal<'a>>),
    List(Vec<Literal<'a>>),
    Dict(Vec<(Literal<'a>, Literal<'a>)>),
}

impl Literal<'_> {
    /// The numbers of a shape, which may also be one bare number.
    pub(super) fn sizes(&self) -> Option<Vec<usize>> {
        let size = |literal: &Literal| match literal.value {
            Value::Size(size) => Some(size),
            _ => None,
        };
        match &self.value {
            Value::Tuple(items) | Value::List(items) => items.iter().map(size).collect(),
            _ => Some(vec![size(self)?]),
        }
    }
}

impl fmt::Display for Literal<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&excerpt(self.source))
    }
}

/// The start of a text, fit for a message.
pub(super) fn excerpt(text: &[u8]) -> String {
    let printable = |&byte: &u8| if (b' '..=b'~').contains(&byte) { char::from(byte) } else { '?' };
    text.iter().take(40).map(printable).collect::<String>().trim_end().into()
}

/// Parses a text that is one literal.
pub(super) fn parse(text: &[u8]) -> Result<Literal<'_>, String> {
    let mut parser = Parser { rest: text, values: 0 };
    let literal = parser.literal(0)?;
    match parser.peek() {
        None => Ok(literal),
        Some(_) => Err(parser.expected("the end")),
    }
}

struct Parser<'a> {
    rest: &'a [u8],
    values: usize,
}

impl<'a> Parser<'a> {
    /// Skips white space and comments, and returns the next byte.
    fn peek(&mut self) -> Option<u8> {
        self.rest = self.rest.trim_ascii_start();
        while self.rest.starts_with(b"#") {
            let comment_bytes = memchr::memchr2(b'\n', b'\r', self.rest).unwrap_or(self.rest.len());
            self.rest = self.rest[comment_bytes..].trim_ascii_start();
        }
        self.rest.first().copied()
    }

    fn eat(&mut self, token: &str) -> bool {
        self.peek();
        let after = self.rest.strip_prefix(token.as_bytes());
        self.rest = after.unwrap_or(self.rest);
        after.is_some()
    }

    fn expected(&mut self, what: &str) -> String {
        match self.peek() {
            None => format!("it ends where {what} should be"),
            Some(_) => format!("expected {what} at `{}`", excerpt(self.rest)),
        }
    }

    fn literal(&mut self, depth: usize) -> Result<Literal<'a>, String> {
        if depth > MOST_DEPTH {
            return Err(format!("it is nested more than {MOST_DEPTH} deep"));
        }
        self.values += 1;
        if self.values > MOST_VALUES {
            return Err(format!("it has more than {MOST_VALUES} values"));
        }
        let first = self.peek();
        let start = self.rest;
        let item = |parser: &mut Self| parser.literal(depth + 1);
        let value = match first {
            Some(b'0'..=b'9') => self.size()?,
            Some(b'\'' | b'"' | b'u' | b'b' | b'r') => self.text()?,
            _ if self.eat("True") => Value::Bool(true),
            _ if self.eat("False") => Value::Bool(false),
            _ if self.eat("None") => Value::None,
            _ if self.eat("(") => Value::Tuple(self.items(")", item)?),
            _ if self.eat("[") => Value::List(self.items("]", item)?),
            _ if self.eat("{") => Value::Dict(self.items("}", |parser| {
                let key = item(parser)?;
                if !parser.eat(":") {
                    return Err(parser.expected("`:`"));
                }
                Ok((key, item(parser)?))
            })?),
            _ => return Err(self.expected("a value")),
        };
        Ok(Literal { value, source: &start[..start.len() - self.rest.len()] })
    }

    fn items<T>(
        &mut self,
        close: &str,
        item: impl Fn(&mut Self) -> Result<T, String>,
    ) -> Result<Vec<T>, String> {
        let mut items = Vec::new();
        while !self.eat(close) {
            items.push(item(self)?);
            if !self.eat(",") && self.peek() != close.bytes().next() {
                return Err(self.expected(&format!("`,` or `{close}`")));
            }
        }
        Ok(items)
    }

    fn size(&mut self) -> Result<Value<'a>, String> {
        let count = self.rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
        let (digits, rest) = self.rest.split_at(count);
        // Python 2 wrote its long integers as `3L`.
        self.rest = rest.strip_prefix(b"L").unwrap_or(rest);
        let size = std::str::from_utf8(digits).ok().and_then(|digits| digits.parse().ok());
        size.map(Value::Size).ok_or_else(|| format!("the size {} overflows", excerpt(digits)))
    }

    fn text(&mut self) -> Result<Value<'a>, String> {
        let ([b'u' | b'b' | b'r', quote @ (b'\'' | b'"'), body @ ..]
        | [quote @ (b'\'' | b'"'), body @ ..]) = self.rest
        else {
            return Err(self.expected("a value"));
        };
        let mut at = 0;
        while let Some(byte) = body.get(at) {
            if byte == quote {
                self.rest = &body[at + 1..];
                return Ok(Value::Text(&body[..at]));
            }
            at += if *byte == b'\\' { 2 } else { 1 };
        }
        Err("a string is not closed".into())
    }
}
