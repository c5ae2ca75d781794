//! Expressions such as `TotalLocalJobsRunning < 200`, which say when the schedd may start a job.

use crate::htcondor::classad::{self, Value};

/// An expression that is still not false at this number of jobs sets no limit.
const MAX_JOBS: i64 = 1 << 20;

/// An expression, and the attribute in it that counts the running jobs.
#[derive(Clone, Copy)]
pub struct StartCondition<'a> {
    pub expression: &'a str,
    pub counter: &'a str,
}

impl StartCondition<'_> {
    /// Tells whether a job may start while `running` others run. It returns `None` if that also
    /// depends on something else, such as the job.
    pub fn allows_start(self, running: i64) -> Option<bool> {
        let value_of = |name: &str| {
            let is_counter = name.eq_ignore_ascii_case(self.counter);
            is_counter.then_some(Value::Int(running))
        };
        classad::evaluate_with(self.expression, &value_of)
            .ok()?
            .as_bool()
    }

    /// Finds the number of running jobs from which no further job starts, whatever the job.
    pub fn max_running(self) -> Option<i64> {
        let is_refused = |running| self.allows_start(running) == Some(false);
        if !is_refused(MAX_JOBS) {
            return None;
        }

        let mut lowest = 0;
        let mut highest = MAX_JOBS;
        while lowest < highest {
            let middle = i64::midpoint(lowest, highest);
            if is_refused(middle) {
                highest = middle;
            } else {
                lowest = middle + 1;
            }
        }
        Some(lowest)
    }

    /// Tells whether the expression does nothing but limit the number of jobs, so that a new
    /// expression of that kind drops none of the site's other conditions.
    pub fn is_only_a_count(self) -> bool {
        let counter = self.counter.to_ascii_lowercase();
        let expression = self.expression.to_ascii_lowercase();
        let rest = expression.replacen(&counter, "", 1);
        expression.contains(&counter) && !rest.contains(char::is_alphabetic)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn condition(expression: &str) -> StartCondition<'_> {
        StartCondition {
            expression,
            counter: "Running",
        }
    }

    #[test]
    fn the_limit_is_where_the_expression_becomes_false() {
        for (expression, expected) in [
            ("Running < 200", Some(200)),
            ("(running <= 2 * 5)", Some(11)),
            ("500 > Running && Owner == \"ada\"", Some(500)),
            ("false", Some(0)),
            ("true", None),
            ("Running < 5 || Owner == \"ada\"", None),
            ("Running <", None),
        ] {
            assert_eq!(
                condition(expression).max_running(),
                expected,
                "{expression}"
            );
        }
    }

    #[test]
    fn an_expression_with_another_condition_is_more_than_a_count() {
        assert!(condition("(RUNNING <= 2 * 5)").is_only_a_count());
        assert!(!condition("Running < 5 && Owner == \"ada\"").is_only_a_count());
        assert!(!condition("false").is_only_a_count());
    }
}
