//! Refuses input that would exhaust the parser's stack, time or memory, before it is parsed.

/// Files above this size are not parsed.
pub const LARGEST_FILE: usize = 32 << 20;
/// Each may take 300 bytes once it is parsed. A real bundle of 13 MB has 2.7 million.
const MOST_TOKENS: usize = 6_000_000;
/// The deepest of 37,242 real files nests 283 brackets.
pub const DEEPEST_NESTING: usize = 2_000;
/// What the parser's stack takes. The count is rough, since it includes brackets in comments, so this is generous and
/// [`DEEPEST_NESTING`] is applied after parsing.
const MOST_OPEN_BRACKETS: usize = 5_000;
/// Operators and keywords nest without brackets, as in `a ? b : c ? d : …`. Any token may, apart from `+`.
const MOST_OPEN_TOKENS: usize = 60_000;
/// The parser tries each `<` of `a<a<a` as type arguments, at a cost that grows with the square of the run.
const LONGEST_ANGLE_RUN: usize = 200;
/// It also tries `(a = …)` as parameters. After a wrong guess it reads the tokens again, with the guesses among them.
/// The most in 46,000 real files is under a quarter of this.
const MOST_REREAD_TOKENS: usize = 8_000_000;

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
    /// The guesses that are open at this depth, other than those about `<`.
    guesses: usize,
    /// The same for the brackets around it, with those about `<`.
    outer_guesses: usize,
    may_be_parameters: bool,
    choice: Choice,
}

/// How much has been seen of `a ? (b) : c =>`, in which `c` may or may not be a function's return type.
#[derive(Clone, Copy, Default, PartialEq)]
enum Choice {
    #[default]
    Nothing,
    Question,
    Colon,
}

impl Level {
    fn open_guesses(&self) -> usize {
        self.outer_guesses + self.guesses + self.angles
    }

    fn note_sign(&mut self, sign: u8, before: u8, next: Option<u8>) {
        self.angles = match (sign, next) {
            (b'<', _) => self.angles + 1,
            (b'&', next) if next != Some(b'&') => self.angles,
            _ => 0,
        };
        match (sign, next) {
            (b'?', next) if before != b'?' && !matches!(next, Some(b'?' | b'.' | b':')) => {
                self.choice = Choice::Question
            }
            (b':', _) if before == b')' && self.choice == Choice::Question => self.choice = Choice::Colon,
            (b':', _) => self.choice = Choice::Nothing,
            (b'=', Some(b'>')) if self.choice == Choice::Colon => {
                (self.guesses, self.choice) = (self.guesses + 1, Choice::Nothing)
            }
            (b'=', next) if !matches!(next, Some(b'=' | b'>')) && !b"=!<>".contains(&before) => {
                (self.guesses, self.choice) = (self.guesses.max(usize::from(self.may_be_parameters)), Choice::Nothing);
            }
            _ => {}
        }
    }

    /// The inside of a bracket that follows the byte `before`.
    fn inner(&self, bracket: u8, before: u8) -> Self {
        let is_pattern = self.may_be_parameters && b"([{,:.".contains(&before);
        let is_computed_key = is_pattern && bracket == b'[' && matches!(before, b'{' | b',');
        let outer_guesses = self.open_guesses() + usize::from(is_computed_key || before == b'@');
        Self { outer_guesses, may_be_parameters: bracket == b'(' || is_pattern, ..Self::default() }
    }
}

/// Why a file of any language is too large.
pub fn check_size(text: &str) -> Option<String> {
    let starts_token = |pair: &&[u8]| {
        !(pair[1].is_ascii_whitespace() || IS_IN_WORD[usize::from(pair[0])] && IS_IN_WORD[usize::from(pair[1])])
    };
    if text.len() > LARGEST_FILE {
        return Some(format!("the file is larger than {} MiB", LARGEST_FILE >> 20));
    }
    let is_too_dense =
        text.len() > MOST_TOKENS && text.as_bytes().windows(2).filter(starts_token).count() > MOST_TOKENS;
    is_too_dense.then(|| format!("the file has more than {} million tokens", MOST_TOKENS / 1_000_000))
}

/// Counting a few bytes clears most scripts.
fn is_small(bytes: &[u8]) -> bool {
    let count = |byte| memchr::memchr_iter(byte, bytes).count();
    bytes.len() <= MOST_OPEN_TOKENS && {
        let (angles, parentheses) = (count(b'<'), count(b'('));
        angles <= LONGEST_ANGLE_RUN
            && parentheses + count(b'[') + count(b'{') <= MOST_OPEN_BRACKETS
            && parentheses * bytes.len() <= 3 * MOST_REREAD_TOKENS
    }
}

/// The offset at which a script passes a limit, and which limit.
pub fn check(source: &str) -> Option<(usize, String)> {
    let bytes = Some(source.as_bytes()).filter(|bytes| !is_small(bytes))?;
    let (mut outer, mut level, mut outer_tokens, mut reread, mut at) = (Vec::new(), Level::default(), 0, 0, 0);
    let before = |at: usize| bytes[..at].trim_ascii_end().last().copied().unwrap_or_default();
    while let Some(&byte) = bytes.get(at) {
        match byte {
            b' ' | b'\t' | b'\r' | b'+' => {}
            b'\n' => at += bytes[at + 1..].iter().take_while(|&&byte| byte == b' ').count(),
            b'"' | b'\'' => at += likely_string_length(&bytes[at..]),
            b'(' | b'[' | b'{' => {
                outer_tokens += level.tokens;
                outer.push(level);
                level = level.inner(byte, before(at));
                if outer.len() > MOST_OPEN_BRACKETS {
                    return Some((at, format!("code nests more than {DEEPEST_NESTING} deep")));
                }
            }
            b')' | b']' | b'}' => {
                level = outer.pop().unwrap_or_default();
                outer_tokens -= level.tokens;
            }
            b';' if source[at + 1..].trim_start().starts_with("else") => {}
            b';' => level = Level { outer_guesses: level.outer_guesses, ..Level::default() },
            b',' => (level.tokens, level.guesses) = (0, 0),
            _ => {
                match (byte, bytes.get(at + 1)) {
                    (b'<', Some(b'<')) => at += 1,
                    (b'<' | b'>' | b'&' | b'?' | b':' | b'=', next) => level.note_sign(byte, before(at), next.copied()),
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
        reread += level.open_guesses();
        if reread > MOST_REREAD_TOKENS {
            return Some((at, "code that could be parameters or type arguments nests too deeply".to_owned()));
        }
        at += 1;
    }
    None
}

/// A quote in a regular expression only looks like the start of a string. It must not hide deep nesting, or swap code
/// and strings for the rest of a minified line.
fn likely_string_length(bytes: &[u8]) -> usize {
    let (inside, rest) = bytes.split_at(string_length(bytes));
    let runs_into_word = match rest {
        [_, b'i', b'n', ..] | [_, b'a', b's', ..] => false,
        _ => rest.get(1).is_some_and(|&byte| IS_IN_WORD[usize::from(byte)]),
    };
    let hides_nesting = inside.len() > MOST_OPEN_BRACKETS && deepest(inside) > MOST_OPEN_BRACKETS;
    if runs_into_word || hides_nesting { 0 } else { inside.len() }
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
