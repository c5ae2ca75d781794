//! A recursive-descent parser that evaluates an expression while it reads the tokens.

use super::syntax_error::{Flaw, SyntaxError};
use super::tokens::{self, Token};
use super::{AttributeLookup, EvalError, Value, operators};
use crate::htcondor::release::Release;

/// Keeps a deeply nested expression from overflowing the stack.
const MAX_DEPTH: usize = 100;
/// The binary operators by precedence, from the lowest to the highest.
const PRECEDENCE_LEVELS: [&[&str]; 10] = [
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!=", "=?=", "=!="],
    &["<", "<=", ">", ">="],
    &["<<", ">>", ">>>"],
    &["+", "-"],
    &["*", "/", "%"],
];
/// The names that HTCondor defines even for an empty ad.
const PREDEFINED_NAMES: [&str; 6] = ["currenttime", "my", "self", "parent", "root", "toplevel"];

/// The value of a part of an expression. It is `None` if only HTCondor can work it out, and parsing
/// then goes on.
type Parsed = Result<Option<Value>, EvalError>;

/// Parses and evaluates `text`, which must be exactly one expression.
pub fn evaluate(text: &str, release: Release, attribute: AttributeLookup) -> Parsed {
    let mut parser = Parser {
        tokens: tokens::split(text, release),
        position: 0,
        depth: 0,
        release,
        attribute,
    };
    let value = parser.binary(0)?;
    // HTCondor does not look at what follows an outermost `a ? b : c`.
    if parser.is_at("?") {
        return parser.branches(value.as_ref());
    }
    match parser.next_token() {
        Token::End => Ok(value),
        _ => Err(parser.error(Flaw::Leftover)),
    }
}

struct Parser<'a> {
    /// Each token with its offset. The last is never consumed.
    tokens: Vec<(usize, Token)>,
    /// The index of the next token.
    position: usize,
    /// How deeply the current expression is nested.
    depth: usize,
    release: Release,
    attribute: AttributeLookup<'a>,
}

/// Stepping through the tokens.
impl Parser<'_> {
    fn next_token(&self) -> &Token {
        &self.tokens[self.position].1
    }

    fn offset(&self) -> usize {
        self.tokens[self.position].0
    }

    /// Makes an error at the next token. A token that cannot be read has its own flaw.
    fn error(&self, flaw: Flaw) -> EvalError {
        let flaw = match self.next_token() {
            Token::Invalid(own_flaw) => *own_flaw,
            _ => flaw,
        };
        let offset = self.offset();
        EvalError::Syntax(SyntaxError { flaw, offset })
    }

    fn is_at(&self, symbol: &str) -> bool {
        matches!(self.next_token(), Token::Symbol(next) if *next == symbol)
    }

    /// Consumes the next token if it is `symbol`, and says whether it was.
    fn take(&mut self, symbol: &str) -> bool {
        let is_there = self.is_at(symbol);
        if is_there {
            self.position += 1;
        }
        is_there
    }

    /// Consumes and returns the next token if it is one of `symbols`.
    fn take_any(&mut self, symbols: &[&'static str]) -> Option<&'static str> {
        symbols.iter().copied().find(|symbol| self.take(symbol))
    }

    /// Consumes `?:` if that comes next, and says whether it did.
    fn take_fallback_operator(&mut self) -> bool {
        let start = self.position;
        if self.take("?") && self.take(":") {
            return true;
        }
        self.position = start;
        false
    }

    fn expect_name(&mut self) -> Result<(), EvalError> {
        if !matches!(self.next_token(), Token::Name(_)) {
            return Err(self.error(Flaw::MissingName));
        }
        self.position += 1;
        Ok(())
    }

    /// Runs `parse` one level of nesting deeper.
    fn nested<T>(
        &mut self,
        parse: impl FnOnce(&mut Self) -> Result<T, EvalError>,
    ) -> Result<T, EvalError> {
        if self.depth >= MAX_DEPTH {
            return Err(EvalError::Unsupported);
        }
        self.depth += 1;
        let result = parse(self);
        self.depth -= 1;
        result
    }

    /// Reads `open`, which is the next token, then what `parse` reads, and then `close`.
    fn between<T>(
        &mut self,
        open: &'static str,
        close: &'static str,
        parse: impl FnOnce(&mut Self) -> Result<T, EvalError>,
    ) -> Result<T, EvalError> {
        let offset = self.offset();
        self.take(open);
        let inside = self.nested(parse)?;
        if self.take(close) {
            return Ok(inside);
        }

        match self.next_token() {
            Token::End | Token::Symbol(")" | "]" | "}") => {
                let flaw = Flaw::Unclosed { open, close };
                Err(EvalError::Syntax(SyntaxError { flaw, offset }))
            }
            _ => Err(self.error(Flaw::Leftover)),
        }
    }
}

/// The grammar.
impl Parser<'_> {
    /// Reads a whole expression, which may be of the form `condition ? a : b`.
    fn expression(&mut self) -> Parsed {
        let value = self.binary(0)?;
        if self.is_at("?") {
            return self.branches(value.as_ref());
        }
        Ok(value)
    }

    /// Reads the `? a : b` after a condition.
    fn branches(&mut self, condition: Option<&Value>) -> Parsed {
        // Newer releases have read this operator already, with its operand.
        if self.take_fallback_operator() {
            self.nested(Self::expression)?;
            return Ok(None);
        }

        let if_true = self.between("?", ":", Self::expression)?;
        let if_false = self.nested(Self::expression)?;
        match (condition, if_true, if_false) {
            (Some(condition), Some(if_true), Some(if_false)) => {
                Ok(Some(operators::choose(condition, if_true, if_false)))
            }
            _ => Ok(None),
        }
    }

    /// Reads operands that are joined by the operators of precedence `level` or higher.
    fn binary(&mut self, level: usize) -> Parsed {
        let Some(symbols) = PRECEDENCE_LEVELS.get(level) else {
            return self.unary();
        };
        let mut left = self.binary(level + 1)?;
        while let Some(symbol) = self.take_any(symbols) {
            let right = self.binary(level + 1)?;
            left = match (left, right) {
                (Some(left), Some(right)) => operators::binary(symbol, &left, &right),
                _ => None,
            };
        }
        Ok(left)
    }

    fn unary(&mut self) -> Parsed {
        let Some(symbol) = self.take_any(&["-", "+", "!", "~"]) else {
            return self.postfix();
        };
        let operand = self.nested(Self::unary)?;
        Ok(operand.and_then(|operand| operators::unary(symbol, operand)))
    }

    /// Reads an operand with any `[index]`, `.name` or `?: fallback` after it.
    fn postfix(&mut self) -> Parsed {
        let mut value = self.operand()?;
        loop {
            if self.is_at("[") {
                self.between("[", "]", Self::expression)?;
                value = None;
            } else if self.take(".") {
                self.expect_name()?;
                // Only an ad has attributes, and the value of an ad is never known here.
                value = value.map(|_| Value::Undefined);
            } else if self.release >= Release::TIGHT_FALLBACK && self.take_fallback_operator() {
                self.fallback()?;
                value = None;
            } else {
                return Ok(value);
            }
        }
    }

    /// Reads what follows `?:`. No operator can start that, but a negative number can.
    fn fallback(&mut self) -> Parsed {
        let after_a_minus = self.tokens.get(self.position + 1);
        if let Some((offset, Token::Literal(Some(Value::Int(_) | Value::Real(_))))) = after_a_minus
            && *offset == self.offset() + 1
        {
            self.take("-");
        }
        self.nested(Self::postfix)
    }

    /// Reads a literal, a name, a call, a list, an ad or a group in parentheses.
    fn operand(&mut self) -> Parsed {
        match self.next_token().clone() {
            Token::Literal(value) => {
                self.position += 1;
                Ok(value)
            }
            Token::Name(name) => {
                self.position += 1;
                self.call_or_attribute(&name)
            }
            Token::Symbol(".") => {
                self.position += 1;
                self.expect_name()?;
                Ok(None)
            }
            Token::Symbol("(") => self.between("(", ")", Self::expression),
            Token::Symbol("[") => self.between("[", "]", Self::attributes),
            Token::Symbol("{") => {
                let items = self.between("{", "}", |parser| parser.items(&[","], "}"))?;
                Ok(items.map(Value::List))
            }
            _ => Err(self.error(Flaw::MissingValue)),
        }
    }

    /// Evaluates `name` as a function if arguments follow, and otherwise as an attribute.
    fn call_or_attribute(&mut self, name: &str) -> Parsed {
        if self.is_at("(") {
            let arguments = self.between("(", ")", |parser| parser.items(&[",", ";"], ")"))?;
            return Ok(arguments.and_then(|arguments| operators::call(name, &arguments)));
        }
        if PREDEFINED_NAMES.contains(&name) {
            return Ok(None);
        }
        Ok(Some((self.attribute)(name).unwrap_or(Value::Undefined)))
    }

    /// Reads expressions with separators between them, up to `close`. A separator may follow the
    /// last. The values are known only if all of them are.
    fn items(
        &mut self,
        separators: &[&'static str],
        close: &str,
    ) -> Result<Option<Vec<Value>>, EvalError> {
        let mut items = Vec::new();
        while !self.is_at(close) {
            items.push(self.expression()?);
            if self.take_any(separators).is_none() {
                break;
            }
        }
        Ok(items.into_iter().collect())
    }

    /// Reads the `name = value; ...` inside an ad.
    fn attributes(&mut self) -> Parsed {
        while !self.is_at("]") {
            if self.take(";") {
                continue;
            }
            self.expect_name()?;
            if !self.take("=") {
                return Err(self.error(Flaw::Leftover));
            }
            self.expression()?;
            if !self.is_at(";") {
                break;
            }
        }
        Ok(None)
    }
}
