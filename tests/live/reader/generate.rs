//! Generates config files that assign to the knobs K0 to K7 in every way that the language has.

use proptest::prelude::*;
use proptest::sample::select;

pub const KNOB_COUNT: usize = 8;

/// The root config, with the two macros that the generated values refer to.
pub const ROOT_CONFIG: &str = "N = 6 * 7\n\
                               P = /top/dir/name.ext\n\
                               LOCAL_CONFIG_DIR = $(CONFIG_ROOT)/config.d\n\
                               LOCAL_CONFIG_FILE = $(CONFIG_ROOT)/local\n";

const LITERALS: &[&str] = &[
    "a",
    "b c",
    "12",
    "0",
    "true",
    "/p/q.tar.gz",
    "x # y",
    "\"q\"",
    "=",
    ":",
    "$",
    "$$(M)",
    "$(DOLLAR)",
    "(",
    ")",
    "é",
    "\t",
];

const MACROS: &[&str] = &[
    "$ENV(GREETING)",
    "$ENV(UNSET:d)",
    "$ENV(UNSET)",
    "$INT(N)",
    "$INT(N,%04d)",
    "$REAL(N)",
    "$CHOICE(1,a, b,c)",
    "$Fnx(P)",
    "$Fpb(P)",
    "$Fdq(P)",
    "$Fn(P)",
    "$Fxb(P)",
    "$DIRNAME(P)",
    "$BASENAME(P)",
    "$STRING(P)",
    "$EVAL(N)",
    "$(MAX_HISTORY_LOG)",
    "$(CONDOR_FSYNC:unset)",
    "$(LOCALNAME)",
    "$(IsSchedd)",
];

const DEFAULTS: &[&str] = &["", "d e", "a-b", "$(P)"];

const PREFIXES: &[&str] = &["", "", "", "", "SCHEDD.", "schedd.", "LOCAL.", "SHADOW."];

const OTHER_LINES: &[&str] = &[
    "",
    "# a comment \\",
    "[section]",
    "use ROLE : Submit",
    "include ifexist : /nonexistent",
];

const INCLUDE_LINE: &str = "include : $(CONFIG_ROOT)/included";

const FAULTY_LINES: &[&str] = &[
    "no operator",
    "endif",
    "if 1 > 0\nendif",
    "error : stop",
    "include : /nonexistent",
    "use ROLE : Nobody",
    "K-1 = x",
];

const CONDITIONS: &[&str] = &[
    "true",
    "no",
    "0",
    "defined K1",
    "! defined K2",
    "defined SPOOL",
    "version >= 24.0",
    "version < 23.9.7",
    "$(NOTHING)",
    "$(IsSchedd)",
    "$INT(N)",
];

/// Generates the text of a file that may include the file `included`.
pub fn config_file() -> impl Strategy<Value = String> {
    statements([OTHER_LINES, &[INCLUDE_LINE]].concat())
}

/// Generates the text of the file `included`, which includes nothing.
pub fn included_file() -> impl Strategy<Value = String> {
    statements(OTHER_LINES.to_vec())
}

fn statements(other_lines: Vec<&'static str>) -> impl Strategy<Value = String> {
    let line = prop_oneof![
        200 => assignment(),
        30 => select(other_lines).prop_map(str::to_owned),
        1 => select(FAULTY_LINES).prop_map(str::to_owned),
    ];
    let lines = prop::collection::vec(line, 0..4).prop_map(|lines| lines.join("\n"));
    lines.prop_recursive(2, 8, 3, |block| {
        let parts = (
            block.clone(),
            select(CONDITIONS),
            block.clone(),
            select(CONDITIONS),
            block.clone(),
            block,
        );
        parts.prop_map(|(before, first, then, second, elif, otherwise)| {
            format!(
                "{before}\n\
                 if {first}\n\
                 {then}\n\
                 elif {second}\n\
                 {elif}\n\
                 ELSE\n\
                 {otherwise}\n\
                 endif"
            )
        })
    })
}

fn assignment() -> impl Strategy<Value = String> {
    (0..KNOB_COUNT).prop_flat_map(|index| {
        let parts = (select(PREFIXES), 0..12, value(index), value(index));
        parts.prop_map(move |(prefix, form, one, other)| match form {
            0 => format!("{prefix}K{index} = $({prefix}K{index}) {one}"),
            1 => format!("  {prefix}k{index}\t=\t{one} \\\n    {other}"),
            2 => format!("{prefix}K{index} = {one} \\\n# gone \\\n{other}"),
            3 => format!("{prefix}K{index} @=end\n  a{one}\n\n  # gone\n  b{other}\n@end"),
            4 => format!("{prefix}K{index} += {one}"),
            5 => format!("{prefix}K{index} +,= {one}"),
            6 => format!("{prefix}K{index}={one}\r"),
            7 => format!("K{index} = $(K{index}:first) {one}"),
            _ => format!("{prefix}K{index} = {one}"),
        })
    })
}

/// Generates a value for the knob with this index.
fn value(index: usize) -> impl Strategy<Value = String> {
    let reference = earlier_knob(index).prop_map(|name| format!("$({name})"));
    let with_default = (earlier_knob(index), select(DEFAULTS))
        .prop_map(|(name, default)| format!("$({}:{default})", name.to_lowercase()));
    let substring =
        (-4..5, -4..5).prop_map(|(start, length)| format!("$SUBSTR(P,{start},{length})"));
    let part = prop_oneof![
        4 => select(LITERALS).prop_map(str::to_owned),
        3 => reference,
        2 => with_default,
        1 => substring,
        2 => select(MACROS).prop_map(str::to_owned),
    ];
    let parts = prop::collection::vec(part, 0..4);
    (parts, select(vec!["", " "])).prop_map(|(parts, gap)| parts.join(gap))
}

/// Generates the name of a knob with a lower index. Any other could make a cycle, on which HTCondor
/// hangs.
fn earlier_knob(index: usize) -> impl Strategy<Value = String> {
    (0..index.max(1)).prop_map(move |other| {
        if index == 0 {
            "NOTHING".to_owned()
        } else {
            format!("K{other}")
        }
    })
}
