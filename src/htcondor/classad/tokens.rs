//! Splitting the text of a ClassAd expression into tokens.

use super::{EvalError, Value};

/// The supported operators and punctuation. The longest come first, so that `<=` is not read as
/// `<`.
const SYMBOLS: [&str; 23] = [
    "=?=", "=!=", "==", "!=", "<=", ">=", "&&", "||", "<", ">", "+", "-", "*", "/", "%", "!", "?",
    ":", ",", "(", ")", "{", "}",
];
/// Symbols that are valid in a ClassAd, but that only HTCondor can evaluate.
const UNSUPPORTED_SYMBOLS: [&str; 9] = ["<<", ">>", "//", "/*", "[", "'", "~", "^", "."];

/// The smallest unit of an expression.
pub enum Token {
    Literal(Value),
    /// The name of an attribute or a function, in lower case.
    Name(String),
    Symbol(&'static str),
}

/// Splits `text` into tokens, and skips the white space between them.
pub fn split(text: &str) -> Result<Vec<Token>, EvalError> {
    let mut tokens = Vec::new();
    let mut rest = text.trim_ascii_start();
    while !rest.is_empty() {
        let (token, after) = read_token(rest)?;
        tokens.push(token);
        rest = after.trim_ascii_start();
    }
    Ok(tokens)
}

/// Reads the token at the start of `text`, and returns it with the text that follows it.
fn read_token(text: &str) -> Result<(Token, &str), EvalError> {
    match text.as_bytes() {
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => read_number(text),
        [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => Ok(read_word(text)),
        [b'"', ..] => read_string(text),
        _ => read_symbol(text),
    }
}

/// Reads a string in double quotes. Escapes are not supported.
fn read_string(text: &str) -> Result<(Token, &str), EvalError> {
    let (content, rest) = text[1..].split_once('"').ok_or(EvalError::Syntax)?;
    if content.contains('\\') {
        return Err(EvalError::Unsupported);
    }
    Ok((Token::Literal(Value::Text(content.to_owned())), rest))
}

/// Reads an operator or a punctuation mark.
fn read_symbol(text: &str) -> Result<(Token, &str), EvalError> {
    for symbol in UNSUPPORTED_SYMBOLS {
        if text.starts_with(symbol) {
            return Err(EvalError::Unsupported);
        }
    }
    for symbol in SYMBOLS {
        if let Some(rest) = text.strip_prefix(symbol) {
            return Ok((Token::Symbol(symbol), rest));
        }
    }

    // The bitwise operators are checked last, because `&&` and `||` start like them.
    if text.starts_with(['&', '|']) {
        Err(EvalError::Unsupported)
    } else {
        Err(EvalError::Syntax)
    }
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
        "true" => Token::Literal(Value::Bool(true)),
        "false" => Token::Literal(Value::Bool(false)),
        "error" => Token::Literal(Value::Error),
        "is" => Token::Symbol("=?="),
        "isnt" => Token::Symbol("=!="),
        _ => Token::Name(name),
    };
    (token, rest)
}

/// Reads an integer or a real number.
fn read_number(text: &str) -> Result<(Token, &str), EvalError> {
    let (number, rest) = text.split_at(number_length(text));

    let value = if number.bytes().all(|byte| byte.is_ascii_digit()) {
        // Releases differ on leading zeros and on overflow.
        let has_leading_zero = number.len() > 1 && number.starts_with('0');
        if has_leading_zero && !rest.starts_with('x') {
            return Err(EvalError::Unsupported);
        }
        Value::Int(number.parse().map_err(|_| EvalError::Unsupported)?)
    } else {
        if number.ends_with('.') {
            return Err(EvalError::Syntax);
        }
        Value::Real(number.parse().map_err(|_| EvalError::Syntax)?)
    };
    Ok((Token::Literal(value), rest))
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
