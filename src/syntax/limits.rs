//! Refuses input that would exhaust the parser's stack or time, before it is parsed.

/// The deepest of 37,242 real files nests 283 brackets.
pub const DEEPEST_NESTING: usize = 1000;
/// The parser tries each `<` of `a<a<a` as type arguments, at a cost that grows with the square of the run.
const LONGEST_ANGLE_RUN: usize = 200;

/// The offset at which `source` passes a limit, and which limit.
pub fn check(source: &str) -> Option<(usize, String)> {
    let bytes = source.as_bytes();
    let (mut depth, mut angles, mut at) = (0usize, 0usize, 0);
    while let Some(&byte) = bytes.get(at) {
        match byte {
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' => depth = depth.saturating_sub(1),
            b'<' => angles += 1,
            b'>' | b';' | b'=' | b'&' | b'?' => angles = 0,
            b'"' | b'\'' => at += string_length(&bytes[at..]),
            _ => {}
        }
        if depth > DEEPEST_NESTING {
            return Some((at, format!("brackets nest more than {DEEPEST_NESTING} deep")));
        }
        if angles > LONGEST_ANGLE_RUN {
            return Some((at, format!("more than {LONGEST_ANGLE_RUN} `<` follow one another")));
        }
        at += 1;
    }
    None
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
