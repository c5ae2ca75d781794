//! The part of the ClassAd expression language that numbers and booleans in a config use.
//!
//! Anything beyond that part is [`Failure::Unsupported`], never a guess.

mod operators;
mod tokens;

use tokens::Token;

const DEEPEST: usize = 100;
const BINARY_LOOSEST_FIRST: [&[&str]; 6] = [
    &["||"],
    &["&&"],
    &["==", "!=", "=?=", "=!="],
    &["<", "<=", ">", ">="],
    &["+", "-"],
    &["*", "/", "%"],
];

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Bool(bool),
    Int(i64),
    Real(f64),
    Text(String),
    List(Vec<Value>),
    Undefined,
    Error,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Failure {
    /// HTCondor cannot parse it either.
    Syntax,
    Unsupported,
}

impl Value {
    pub fn real(&self) -> Option<f64> {
        match *self {
            Self::Bool(truth) => Some(truth.into()),
            Self::Int(number) => Some(number as f64),
            Self::Real(number) => Some(number),
            _ => None,
        }
    }

    pub fn int(&self) -> Option<i64> {
        match *self {
            Self::Int(number) => Some(number),
            _ => self.real().map(|number| number as i64),
        }
    }

    pub fn truth(&self) -> Option<bool> {
        self.real().map(|number| number != 0.0)
    }
}

/// Evaluates against an empty ad, as HTCondor does for a knob.
pub fn evaluate(text: &str) -> Result<Value, Failure> {
    let mut parser = Parser {
        tokens: tokens::split(text)?.into_iter().peekable(),
        depth: 0,
    };
    let value = parser.conditional()?;
    parser
        .tokens
        .next()
        .map_or(Ok(value), |_| Err(Failure::Syntax))
}

struct Parser {
    tokens: std::iter::Peekable<std::vec::IntoIter<Token>>,
    depth: usize,
}

impl Parser {
    fn take(&mut self, symbols: &[&str]) -> Option<&'static str> {
        match self
            .tokens
            .next_if(|token| matches!(token, Token::Symbol(symbol) if symbols.contains(symbol)))
        {
            Some(Token::Symbol(symbol)) => Some(symbol),
            _ => None,
        }
    }

    fn expect(&mut self, symbol: &str) -> Result<(), Failure> {
        self.take(&[symbol]).map(drop).ok_or(Failure::Syntax)
    }

    fn nested(
        &mut self,
        parse: impl FnOnce(&mut Self) -> Result<Value, Failure>,
    ) -> Result<Value, Failure> {
        if self.depth >= DEEPEST {
            return Err(Failure::Unsupported);
        }
        self.depth += 1;
        let value = parse(self);
        self.depth -= 1;
        value
    }

    fn conditional(&mut self) -> Result<Value, Failure> {
        let condition = self.binary(0)?;
        if self.take(&["?"]).is_none() {
            return Ok(condition);
        }
        if self.take(&[":"]).is_some() {
            return Err(Failure::Unsupported);
        }
        let if_true = self.nested(Self::conditional)?;
        self.expect(":")?;
        Ok(operators::choose(
            &condition,
            if_true,
            self.nested(Self::conditional)?,
        ))
    }

    fn binary(&mut self, level: usize) -> Result<Value, Failure> {
        let Some(symbols) = BINARY_LOOSEST_FIRST.get(level) else {
            return self.operand();
        };
        let mut left = self.binary(level + 1)?;
        while let Some(symbol) = self.take(symbols) {
            left = operators::binary(symbol, &left, &self.binary(level + 1)?)?;
        }
        Ok(left)
    }

    fn operand(&mut self) -> Result<Value, Failure> {
        match self.tokens.next().ok_or(Failure::Syntax)? {
            Token::Literal(value) => Ok(value),
            Token::Name(name) if self.take(&["("]).is_some() => {
                operators::call(&name, self.items(")")?)
            }
            // HTCondor supplies these two itself.
            Token::Name(name) if name == "currenttime" || name == "my" => Err(Failure::Unsupported),
            Token::Name(_) => Ok(Value::Undefined),
            Token::Symbol(symbol @ ("-" | "+" | "!")) => {
                operators::unary(symbol, self.nested(Self::operand)?)
            }
            Token::Symbol("{") => self.items("}").map(Value::List),
            Token::Symbol("(") => {
                let value = self.nested(Self::conditional)?;
                self.expect(")").map(|()| value)
            }
            Token::Symbol(_) => Err(Failure::Syntax),
        }
    }

    fn items(&mut self, close: &str) -> Result<Vec<Value>, Failure> {
        let mut items = Vec::new();
        while self.take(&[close]).is_none() {
            if !items.is_empty() {
                self.expect(",")?;
            }
            items.push(self.nested(Self::conditional)?);
        }
        Ok(items)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn evaluates_what_configs_use() {
        for (text, expected) in [
            ("MIN({24102, 10000})", Value::Int(10_000)),
            ("20 * 1024 * 1024 + 7/2", Value::Int(20_971_523)),
            ("ifThenElse(2 > 1 && !false, 1e3, 0)", Value::Real(1000.0)),
            ("false && nosuch", Value::Bool(false)),
            (r#""a" == "A" ? ceiling(1.2) : 0"#, Value::Int(2)),
            ("yes", Value::Undefined),
            ("1/0", Value::Error),
        ] {
            assert_eq!(evaluate(text), Ok(expected), "{text}");
        }
    }

    #[test]
    fn tells_nonsense_from_what_it_does_not_know() {
        for text in [
            "10K", "10 M", "5 # note", "5;", "1?2", "", "(1", "0x10", "5.",
        ] {
            assert_eq!(evaluate(text), Err(Failure::Syntax), "{text}");
        }
        for text in ["1 << 4", "time()", "a.b", "x ?: 1", &"(".repeat(10_000)] {
            assert_eq!(evaluate(text), Err(Failure::Unsupported), "{text}");
        }
    }
}
