use super::{Failure, Value};

/// Longest first, so that `<=` is not read as `<`.
const SYMBOLS: [&str; 23] = [
    "=?=", "=!=", "==", "!=", "<=", ">=", "&&", "||", "<", ">", "+", "-", "*", "/", "%", "!", "?",
    ":", ",", "(", ")", "{", "}",
];
const BEYOND_US: [&str; 9] = ["<<", ">>", "//", "/*", "[", "'", "~", "^", "."];

pub enum Token {
    Literal(Value),
    /// In lower case.
    Name(String),
    Symbol(&'static str),
}

pub fn split(text: &str) -> Result<Vec<Token>, Failure> {
    let mut tokens = Vec::new();
    let mut rest = text.trim_ascii_start();
    while !rest.is_empty() {
        let (token, length) = first(rest)?;
        tokens.push(token);
        rest = rest[length..].trim_ascii_start();
    }
    Ok(tokens)
}

fn first(text: &str) -> Result<(Token, usize), Failure> {
    match text.as_bytes() {
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => number(text),
        [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => Ok(word(text)),
        [b'"', ..] => match text[1..].split_once('"') {
            Some((inside, _)) if inside.contains('\\') => Err(Failure::Unsupported),
            Some((inside, _)) => Ok((
                Token::Literal(Value::Text(inside.to_owned())),
                inside.len() + 2,
            )),
            None => Err(Failure::Syntax),
        },
        _ if BEYOND_US.iter().any(|symbol| text.starts_with(symbol)) => Err(Failure::Unsupported),
        _ => match SYMBOLS.iter().find(|symbol| text.starts_with(**symbol)) {
            Some(symbol) => Ok((Token::Symbol(symbol), symbol.len())),
            None if text.starts_with(['&', '|']) => Err(Failure::Unsupported),
            None => Err(Failure::Syntax),
        },
    }
}

fn word(text: &str) -> (Token, usize) {
    let length = text
        .bytes()
        .take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_')
        .count();
    let name = text[..length].to_ascii_lowercase();
    let token = match name.as_str() {
        "true" => Token::Literal(Value::Bool(true)),
        "false" => Token::Literal(Value::Bool(false)),
        "error" => Token::Literal(Value::Error),
        "is" => Token::Symbol("=?="),
        "isnt" => Token::Symbol("=!="),
        _ => Token::Name(name),
    };
    (token, length)
}

fn number(text: &str) -> Result<(Token, usize), Failure> {
    let mut after_exponent = false;
    let belongs = |byte: &u8| {
        let sign = after_exponent && matches!(byte, b'+' | b'-');
        after_exponent = matches!(byte, b'e' | b'E');
        sign || after_exponent || matches!(byte, b'0'..=b'9' | b'.')
    };
    let digits = &text[..text.bytes().take_while(belongs).count()];
    let value = if digits.bytes().all(|byte| byte.is_ascii_digit()) {
        // Releases differ on leading zeros and on overflow.
        let plain =
            digits.len() == 1 || !digits.starts_with('0') || text[digits.len()..].starts_with('x');
        Value::Int(
            digits
                .parse()
                .ok()
                .filter(|_| plain)
                .ok_or(Failure::Unsupported)?,
        )
    } else {
        Value::Real(
            digits
                .parse()
                .ok()
                .filter(|_| !digits.ends_with('.'))
                .ok_or(Failure::Syntax)?,
        )
    };
    Ok((Token::Literal(value), digits.len()))
}
