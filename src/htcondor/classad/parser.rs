//! A recursive-descent parser that evaluates an expression while it reads the tokens.

use std::iter::Peekable;
use std::vec;

use super::tokens::Token;
use super::{AttributeLookup, EvalError, Value, operators};

/// Keeps a deeply nested expression from overflowing the stack.
const MAX_DEPTH: usize = 100;
/// The binary operators by precedence, from the lowest to the highest.
const PRECEDENCE_LEVELS: [&[&str]; 6] = [
    &["||"],
    &["&&"],
    &["==", "!=", "=?=", "=!="],
    &["<", "<=", ">", ">="],
    &["+", "-"],
    &["*", "/", "%"],
];
/// The names that HTCondor defines even for an empty ad.
const PREDEFINED_NAMES: [&str; 2] = ["currenttime", "my"];

/// Evaluates `tokens`, which must form exactly one expression.
pub fn evaluate(tokens: Vec<Token>, attribute: AttributeLookup) -> Result<Value, EvalError> {
    let mut parser = Parser {
        tokens: tokens.into_iter().peekable(),
        depth: 0,
        attribute,
    };
    let value = parser.expression()?;
    if parser.tokens.next().is_some() {
        return Err(EvalError::Syntax);
    }
    Ok(value)
}

/// The tokens that are still to be read, and how deeply the current expression is nested.
struct Parser<'a> {
    tokens: Peekable<vec::IntoIter<Token>>,
    depth: usize,
    attribute: AttributeLookup<'a>,
}

impl Parser<'_> {
    /// Consumes and returns the next token if it is one of `symbols`.
    fn take_any(&mut self, symbols: &[&str]) -> Option<&'static str> {
        let &Token::Symbol(symbol) = self.tokens.peek()? else {
            return None;
        };
        if !symbols.contains(&symbol) {
            return None;
        }
        self.tokens.next();
        Some(symbol)
    }

    /// Consumes the next token if it is `symbol`, and says whether it was.
    fn take(&mut self, symbol: &str) -> bool {
        self.take_any(&[symbol]).is_some()
    }

    /// Consumes the next token, which must be `symbol`.
    fn expect(&mut self, symbol: &str) -> Result<(), EvalError> {
        if self.take(symbol) {
            Ok(())
        } else {
            Err(EvalError::Syntax)
        }
    }

    /// Runs `parse` one level of nesting deeper.
    fn nested(
        &mut self,
        parse: impl FnOnce(&mut Self) -> Result<Value, EvalError>,
    ) -> Result<Value, EvalError> {
        if self.depth >= MAX_DEPTH {
            return Err(EvalError::Unsupported);
        }
        self.depth += 1;
        let value = parse(self);
        self.depth -= 1;
        value
    }

    /// Reads a whole expression, which may be of the form `condition ? a : b`.
    fn expression(&mut self) -> Result<Value, EvalError> {
        let condition = self.binary(0)?;
        if !self.take("?") {
            return Ok(condition);
        }
        // `a ?: b` is an operator of its own.
        if self.take(":") {
            return Err(EvalError::Unsupported);
        }

        let if_true = self.nested(Self::expression)?;
        self.expect(":")?;
        let if_false = self.nested(Self::expression)?;
        Ok(operators::choose(&condition, if_true, if_false))
    }

    /// Reads operands that are joined by the operators of precedence `level` or higher.
    fn binary(&mut self, level: usize) -> Result<Value, EvalError> {
        let Some(symbols) = PRECEDENCE_LEVELS.get(level) else {
            return self.operand();
        };
        let mut left = self.binary(level + 1)?;
        while let Some(symbol) = self.take_any(symbols) {
            let right = self.binary(level + 1)?;
            left = operators::binary(symbol, &left, &right)?;
        }
        Ok(left)
    }

    /// Reads a literal, a name, a call, a list, a unary operation or a group in parentheses.
    fn operand(&mut self) -> Result<Value, EvalError> {
        match self.tokens.next().ok_or(EvalError::Syntax)? {
            Token::Literal(value) => Ok(value),
            Token::Name(name) => self.call_or_attribute(&name),
            Token::Symbol(symbol @ ("-" | "+" | "!")) => {
                let operand = self.nested(Self::operand)?;
                operators::unary(symbol, operand)
            }
            Token::Symbol("{") => self.items_until("}").map(Value::List),
            Token::Symbol("(") => {
                let value = self.nested(Self::expression)?;
                self.expect(")")?;
                Ok(value)
            }
            Token::Symbol(_) => Err(EvalError::Syntax),
        }
    }

    /// Evaluates `name` as a function if arguments follow, and otherwise as an attribute.
    fn call_or_attribute(&mut self, name: &str) -> Result<Value, EvalError> {
        if self.take("(") {
            let arguments = self.items_until(")")?;
            return operators::call(name, &arguments);
        }
        if PREDEFINED_NAMES.contains(&name) {
            return Err(EvalError::Unsupported);
        }
        Ok((self.attribute)(name).unwrap_or(Value::Undefined))
    }

    /// Reads expressions that are separated by commas, up to and including the symbol `close`.
    fn items_until(&mut self, close: &str) -> Result<Vec<Value>, EvalError> {
        let mut items = Vec::new();
        while !self.take(close) {
            if !items.is_empty() {
                self.expect(",")?;
            }
            items.push(self.nested(Self::expression)?);
        }
        Ok(items)
    }
}
