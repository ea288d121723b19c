//! Refuses input that would exhaust the parser's stack or time, before it is parsed.

/// The deepest of 37,242 real files nests 283 brackets.
pub const DEEPEST_NESTING: usize = 2_000;
/// What the parser's stack takes. The count is rough, since it includes brackets in comments, so this is generous and
/// [`DEEPEST_NESTING`] is applied after parsing.
const MOST_OPEN_BRACKETS: usize = 5_000;
/// Operators and keywords nest without brackets, as in `a ? b : c ? d : …`. Any token may, apart from `+`.
const MOST_OPEN_TOKENS: usize = 60_000;
/// The parser tries each `<` of `a<a<a` as type arguments, at a cost that grows with the square of the run.
const LONGEST_ANGLE_RUN: usize = 200;

const IS_IN_WORD: [bool; 256] = {
    let (mut table, mut byte) = ([true; 256], 0u8);
    while byte.is_ascii() {
        table[byte as usize] = byte.is_ascii_alphanumeric();
        byte += 1;
    }
    table
};

/// What has been seen since the last separator, at one depth of brackets.
#[derive(Clone, Copy, Default)]
struct Level {
    tokens: usize,
    angles: usize,
}

/// The offset at which `source` passes a limit, and which limit.
pub fn check(source: &str) -> Option<(usize, String)> {
    let bytes = source.as_bytes();
    let is_small = bytes.len() <= MOST_OPEN_TOKENS
        && memchr::memchr_iter(b'<', bytes).count() <= LONGEST_ANGLE_RUN
        && b"([{".iter().map(|&open| memchr::memchr_iter(open, bytes).count()).sum::<usize>() <= MOST_OPEN_BRACKETS;
    if is_small {
        return None;
    }
    let (mut outer, mut level, mut outer_tokens, mut at) = (Vec::new(), Level::default(), 0, 0);
    while let Some(&byte) = bytes.get(at) {
        match byte {
            b' ' | b'\t' | b'\r' | b'+' => {}
            b'\n' => at += bytes[at + 1..].iter().take_while(|&&byte| byte == b' ').count(),
            b'"' | b'\'' => {
                // A quote in a regular expression only looks like the start of a string, and must not hide deep nesting.
                let inside = &bytes[at..at + string_length(&bytes[at..])];
                at += if inside.len() > MOST_OPEN_BRACKETS && deepest(inside) > MOST_OPEN_BRACKETS {
                    0
                } else {
                    inside.len()
                };
            }
            b'(' | b'[' | b'{' => {
                outer_tokens += level.tokens;
                outer.push(std::mem::take(&mut level));
                if outer.len() > MOST_OPEN_BRACKETS {
                    return Some((at, format!("code nests more than {DEEPEST_NESTING} deep")));
                }
            }
            b')' | b']' | b'}' => {
                level = outer.pop().unwrap_or_default();
                outer_tokens -= level.tokens;
            }
            b';' if source[at + 1..].trim_start().starts_with("else") => {}
            b';' => level = Level::default(),
            b',' => level.tokens = 0,
            _ => {
                match byte {
                    b'<' => level.angles += 1,
                    b'>' | b'=' | b'&' | b'?' => level.angles = 0,
                    _ => {
                        at += bytes[at..]
                            .iter()
                            .take_while(|byte| IS_IN_WORD[usize::from(**byte)])
                            .count()
                            .saturating_sub(1)
                    }
                }
                level.tokens += 1;
                if level.angles > LONGEST_ANGLE_RUN {
                    return Some((at, format!("more than {LONGEST_ANGLE_RUN} `<` follow one another")));
                }
                if outer_tokens + level.tokens > MOST_OPEN_TOKENS {
                    return Some((at, format!("one statement chains more than {MOST_OPEN_TOKENS} tokens")));
                }
            }
        }
        at += 1;
    }
    None
}

fn deepest(bytes: &[u8]) -> usize {
    let depths = bytes.iter().scan(0usize, |depth, byte| {
        *depth = (*depth + usize::from(b"([{".contains(byte))).saturating_sub(usize::from(b")]}".contains(byte)));
        Some(*depth)
    });
    depths.max().unwrap_or(0)
}

/// The distance to the closing quote, or 0 when the line has none and the quote is only an apostrophe.
pub fn string_length(bytes: &[u8]) -> usize {
    let mut at = 1;
    while let Some(found) = bytes.get(at..).and_then(|rest| memchr::memchr3(bytes[0], b'\\', b'\n', rest)) {
        at += found;
        match bytes[at] {
            b'\\' => at += 2,
            b'\n' => break,
            _ => return at,
        }
    }
    0
}
