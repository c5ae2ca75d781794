//! Splitting the text of a ClassAd expression into tokens.

use super::Value;
use super::syntax_error::Flaw;
use crate::htcondor::release::Release;

/// The operators and the punctuation. The longest come first, so that `<=` is not read as `<`.
const SYMBOLS: [&str; 35] = [
    "=?=", "=!=", ">>>", "==", "!=", "<=", ">=", "&&", "||", "<<", ">>", "<", ">", "+", "-", "*",
    "/", "%", "!", "~", "^", "&", "|", "?", ":", ",", ";", ".", "=", "(", ")", "{", "}", "[", "]",
];
/// The units that old releases allow after a number. Each is 1024 times the one before.
const UNITS: [char; 5] = ['B', 'K', 'M', 'G', 'T'];

/// The smallest unit of an expression.
#[derive(Clone)]
pub enum Token {
    /// A value. It is `None` for a whole number that is too large, on which releases differ.
    Literal(Option<Value>),
    /// The name of an attribute or a function, in lower case.
    Name(String),
    Symbol(&'static str),
    /// The text from here on cannot be read. That is an error only if the parser comes this far.
    Invalid(Flaw),
    End,
}

/// The token at the start of a text, and the text that follows it.
type Read<'a> = Result<(Token, &'a str), Flaw>;

/// Splits `text` into tokens, each with its offset in bytes. The last is `End` or `Invalid`.
pub fn split(text: &str, release: Release) -> Vec<(usize, Token)> {
    let mut tokens = Vec::new();
    let mut rest = skip_blanks(text);
    loop {
        let offset = text.len() - rest.len();
        if rest.is_empty() {
            tokens.push((offset, Token::End));
            return tokens;
        }
        match read_token(rest, release) {
            Ok((token, after)) => {
                tokens.push((offset, token));
                rest = skip_blanks(after);
            }
            Err(flaw) => {
                tokens.push((offset, Token::Invalid(flaw)));
                return tokens;
            }
        }
    }
}

/// Skips white space, and comments in the style of C++.
fn skip_blanks(mut text: &str) -> &str {
    loop {
        text = text.trim_ascii_start();
        if text.starts_with("//") {
            text = text.split_once('\n').map_or("", |(_, rest)| rest);
        } else if let Some(comment) = text.strip_prefix("/*")
            && let Some((_, rest)) = comment.split_once("*/")
        {
            text = rest;
        } else {
            return text;
        }
    }
}

fn read_token(text: &str, release: Release) -> Read<'_> {
    match text.as_bytes() {
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => read_number(text, release),
        [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => Ok(read_word(text)),
        [b'/', b'*', ..] => Err(Flaw::UnclosedComment),
        [b'"', ..] => {
            let (content, rest) = read_quoted(text, '"')?;
            Ok((Token::Literal(Some(Value::Text(content))), rest))
        }
        [b'\'', ..] => {
            let (name, rest) = read_quoted(text, '\'')?;
            Ok((Token::Name(name.to_ascii_lowercase()), rest))
        }
        _ => read_symbol(text),
    }
}

/// Reads the text between two quotes. A backslash escapes only a quote, and not even that at the end
/// of a line.
fn read_quoted(text: &str, quote: char) -> Result<(String, &str), Flaw> {
    let mut content = String::new();
    let mut rest = &text[1..];
    loop {
        let (part, after) = rest.split_once(quote).ok_or(Flaw::UnclosedQuote)?;
        rest = after;
        let ends_the_line = after.is_empty() || after.starts_with('\n');
        match part.strip_suffix('\\') {
            Some(before_the_backslash) if !ends_the_line => {
                content.push_str(before_the_backslash);
                content.push(quote);
            }
            _ => return Ok((content + part, rest)),
        }
    }
}

fn read_symbol(text: &str) -> Read<'_> {
    for symbol in SYMBOLS {
        if let Some(rest) = text.strip_prefix(symbol) {
            return Ok((Token::Symbol(symbol), rest));
        }
    }
    Err(Flaw::InvalidCharacter)
}

/// Reads a keyword or a name.
fn read_word(text: &str) -> (Token, &str) {
    let length = text
        .bytes()
        .take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_')
        .count();
    let (word, rest) = text.split_at(length);

    let name = word.to_ascii_lowercase();
    let token = match name.as_str() {
        "true" => Token::Literal(Some(Value::Bool(true))),
        "false" => Token::Literal(Some(Value::Bool(false))),
        "error" => Token::Literal(Some(Value::Error)),
        "undefined" => Token::Literal(Some(Value::Undefined)),
        "is" => Token::Symbol("=?="),
        "isnt" => Token::Symbol("=!="),
        _ => Token::Name(name),
    };
    (token, rest)
}

/// Reads an integer or a real number, with its unit if the release allows one.
fn read_number(text: &str, release: Release) -> Read<'_> {
    let (number, rest) = text.split_at(number_length(text));
    let is_whole = number.bytes().all(|byte| byte.is_ascii_digit());
    let is_octal_or_hex = is_whole && number.len() > 1 && number.starts_with('0');
    let lacks_a_fraction = number.ends_with('.') || number.to_ascii_lowercase().contains(".e");
    if is_octal_or_hex || lacks_a_fraction {
        return Err(Flaw::InvalidNumber);
    }
    let real: f64 = number.parse().map_err(|_| Flaw::InvalidNumber)?;

    if release < Release::NO_UNITS_IN_NUMBERS {
        for (power, unit) in (0..).zip(UNITS) {
            if let Some(rest) = rest.strip_prefix([unit, unit.to_ascii_lowercase()]) {
                let scaled = Value::Real(real * 1024_f64.powi(power));
                return Ok((Token::Literal(Some(scaled)), rest));
            }
        }
    }

    if is_whole {
        Ok((Token::Literal(number.parse().ok().map(Value::Int)), rest))
    } else {
        Ok((Token::Literal(Some(Value::Real(real))), rest))
    }
}

/// Counts the bytes at the start of `text` that can be part of a number such as `1.5e-3`.
fn number_length(text: &str) -> usize {
    let mut follows_exponent = false;
    for (position, byte) in text.bytes().enumerate() {
        let is_digit_or_point = matches!(byte, b'0'..=b'9' | b'.');
        let is_exponent = matches!(byte, b'e' | b'E');
        let is_sign_of_exponent = follows_exponent && matches!(byte, b'+' | b'-');
        if !(is_digit_or_point || is_exponent || is_sign_of_exponent) {
            return position;
        }
        follows_exponent = is_exponent;
    }
    text.len()
}
