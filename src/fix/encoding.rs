//! Turns fixed text back into bytes, as the file had them.

use encoding_rs::{Encoding, UTF_8, UTF_16BE};

/// What decoding puts in place of bytes that are not valid, such as the accented letters of Latin-1.
pub const REPLACEMENT: char = char::REPLACEMENT_CHARACTER;

/// The bytes of `new`, which is `old` after edits that neither add, remove nor move a [`REPLACEMENT`].
pub fn encode(original: &[u8], old: &str, new: &str) -> Result<Vec<u8>, &'static str> {
    let (text, encoding, is_lossy) = UTF_8.decode(original);
    if text != old {
        return Err("it changed meanwhile");
    }
    let (mark, body) = original.split_at(Encoding::for_bom(original).map_or(0, |(_, length)| length));
    let mut bytes = mark.to_vec();
    if encoding == UTF_8 {
        let mut replaced = body
            .utf8_chunks()
            .flat_map(|chunk| chunk.valid().matches(REPLACEMENT).map(str::as_bytes).chain([chunk.invalid()]));
        for part in new.split(REPLACEMENT) {
            bytes.extend([part.as_bytes(), replaced.next().unwrap_or_default()].concat());
        }
    } else if is_lossy {
        return Err("it is not valid UTF-16");
    } else {
        let to_bytes = if encoding == UTF_16BE { u16::to_be_bytes } else { u16::to_le_bytes };
        bytes.extend(new.encode_utf16().flat_map(to_bytes));
    }
    Ok(bytes)
}
