//! Any text as a Postgres column, which holds no NUL and indexes no more than 2,700 bytes.
//!
//! U+0000 is written as U+0001 twice, and U+0001 as U+0001 U+0002, which keeps the order of ids. JSON gets the same in its
//! own escapes, since one `\u0000` in a value would make every query that looks into values fail.

use std::borrow::Cow;

use ring::digest::{SHA256, digest};

use crate::random::hex;

/// Two keys fit in an entry of an index.
const LONGEST_KEY: usize = 1000;

pub(super) fn escape(text: &str) -> Cow<'_, str> {
    match text.bytes().any(|byte| byte < 2) {
        true => text.replace('\u{1}', "\u{1}\u{2}").replace('\0', "\u{1}\u{1}").into(),
        false => text.into(),
    }
}

pub(super) fn unescape(column: &str) -> String {
    column.replace("\u{1}\u{1}", "\0").replace("\u{1}\u{2}", "\u{1}")
}

/// What an id is indexed by. For a long one that is its start and its hash, and [`long_id`] is kept beside it.
pub(super) fn key(id: &str) -> Cow<'_, str> {
    let escaped = escape(id);
    if escaped.len() <= LONGEST_KEY {
        return escaped;
    }
    let start = &escaped[..escaped.floor_char_boundary(LONGEST_KEY)];
    format!("{start}\u{1}\u{3}{}", hex(digest(&SHA256, id.as_bytes()).as_ref())).into()
}

pub(super) fn long_id(id: &str) -> Option<Cow<'_, str>> {
    Some(escape(id)).filter(|escaped| escaped.len() > LONGEST_KEY)
}

/// Replaces escapes in JSON, and nothing that only looks like one because it follows an escaped backslash.
fn replace_escapes<'a>(json: &'a str, pairs: [(&str, &str); 2]) -> Cow<'a, str> {
    if !json.contains(r"\u000") {
        return json.into();
    }
    let (mut replaced, mut rest) = (String::new(), json);
    while let Some(start) = rest.find('\\') {
        let mut known = pairs.into_iter().chain([(r"\\", r"\\")]);
        let (from, to) = known.find(|(from, _)| rest[start..].starts_with(from)).unwrap_or((r"\", r"\"));
        replaced.extend([&rest[..start], to]);
        rest = &rest[start + from.len()..];
    }
    (replaced + rest).into()
}

const JSON_ESCAPES: [(&str, &str); 2] = [(r"\u0000", r"\u0001\u0001"), (r"\u0001", r"\u0001\u0002")];

pub(super) fn escape_json(json: &str) -> Cow<'_, str> {
    replace_escapes(json, JSON_ESCAPES)
}

pub(super) fn unescape_json(column: &str) -> Cow<'_, str> {
    replace_escapes(column, JSON_ESCAPES.map(|(plain, escaped)| (escaped, plain)))
}
