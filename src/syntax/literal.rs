//! Lines up a string's value with its spelling, so that a part of the value can be underlined.

use smallvec::{SmallVec, smallvec};

/// How a spelling writes the characters that it cannot hold directly.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Escapes {
    Backslash,
    Entity,
}

/// Pairs of an offset in `value` and the offset in `spelling` that it comes from: the start, and after each escape.
pub fn align(value: &str, spelling: &str, escapes: Escapes) -> SmallVec<[(usize, usize); 4]> {
    let mut anchors = smallvec![(0, 0)];
    if value.len() == spelling.len() {
        return anchors;
    }
    let (mut at, mut spelt) = (0, 0);
    while let (Some(wanted), Some(rest)) = (value[at..].chars().next(), spelling.get(spelt..)) {
        let Some(written) = rest.chars().next() else { break };
        let is_plain = |(a, b): &(u8, u8)| a == b && a.is_ascii() && !matches!(a, b'\\' | b'&');
        if let plain @ 1.. = rest.bytes().zip(value[at..].bytes()).take_while(is_plain).count() {
            (at, spelt) = (at + plain, spelt + plain);
            continue;
        }
        let (used, produced) = match (written, escapes) {
            ('\\', Escapes::Backslash) => backslash_escape(rest, wanted),
            ('&', Escapes::Entity) => (entity_length(rest, &value[at..]), wanted.len_utf8()),
            _ if written == wanted => (written.len_utf8(), written.len_utf8()),
            // A carriage return, or white space that JSX drops.
            _ => (written.len_utf8(), 0),
        };
        at += produced;
        spelt += used;
        if used != produced {
            anchors.push((at, spelt));
        }
    }
    anchors
}

/// The length of the escape that starts `rest`, and of what it stands for.
fn backslash_escape(rest: &str, wanted: char) -> (usize, usize) {
    let length = match rest.as_bytes()[1..] {
        [b'\r', b'\n', ..] => return (3, 0),
        [b'\n' | b'\r', ..] => return (2, 0),
        [b'u', b'{', ..] => rest.find('}').map_or(2, |end| end + 1),
        [b'u', ..] => 6 * wanted.len_utf16(),
        [b'x', ..] => 4,
        [b'0'..=b'7', ..] => 1 + rest.bytes().skip(1).take(3).take_while(|digit| (b'0'..=b'7').contains(digit)).count(),
        _ => 1 + rest[1..].chars().next().map_or(0, char::len_utf8),
    };
    (length, wanted.len_utf8())
}

fn entity_length(rest: &str, value: &str) -> usize {
    let name = rest.bytes().skip(1).take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'#').count();
    let length = 1 + name + usize::from(rest[1 + name..].starts_with(';'));
    if value.starts_with(&rest[..length]) { 1 } else { length }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spelling_from<'s>(value: &str, spelling: &'s str, escapes: Escapes) -> &'s str {
        let offset = value.find("end").expect("the value has the marker");
        let (at, spelt) = *align(value, spelling, escapes).iter().rfind(|(at, _)| *at <= offset).expect("an anchor");
        &spelling[spelt + offset - at..]
    }

    #[test]
    fn escapes_do_not_shift_later_text() {
        assert_eq!(spelling_from("a\n📚é end", r"a\n\uD83D\uDCDA\xe9 end", Escapes::Backslash), "end");
        assert_eq!(spelling_from("a\nb end", "a\r\nb\\\r\n end", Escapes::Backslash), "end");
        assert_eq!(spelling_from("a & b &x; © end", "a &amp; b &x; &#169; end", Escapes::Entity), "end");
    }
}
