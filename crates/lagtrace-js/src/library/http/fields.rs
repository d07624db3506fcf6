//! A message's headers or trailers, by name in any case.

/// When one of these is repeated, the first counts.
const SINGLE_VALUED: &str = "age authorization content-length content-type etag expires from host \
    if-modified-since if-unmodified-since last-modified location max-forwards proxy-authorization referer \
    retry-after server user-agent";

/// A value in the form in which the program gave it, or is to get it.
#[derive(Clone)]
pub enum FieldValue {
    Number(f64),
    One(String),
    Many(Vec<String>),
}

#[derive(Default)]
pub struct Fields(pub Vec<(String, FieldValue)>);

pub fn is_token(text: &str) -> bool {
    !text.is_empty()
        && text
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"-_!#$%&'*+.^`|~".contains(&byte))
}

/// Whether `text` is Latin-1 and cannot break out of its line.
pub fn is_field_text(text: &str) -> bool {
    text.chars().all(|char| matches!(char, '\t' | ' '..='~' | '\u{80}'..='\u{FF}'))
}

/// Names and values, which have a line each.
pub fn field_pairs(lines: &str) -> impl Iterator<Item = (&str, &str)> {
    let mut lines = lines.split('\n');
    std::iter::from_fn(move || lines.next().zip(lines.next()))
}

impl Fields {
    /// Node's `message.headers`, from names and values in turn, one to a line.
    pub fn merged(lines: &str) -> Self {
        let mut merged = Self::default();
        for (name, value) in field_pairs(lines) {
            let name = name.to_ascii_lowercase();
            match merged.0.iter_mut().find(|field| field.0 == name) {
                None if name == "set-cookie" => {
                    merged.0.push((name, FieldValue::Many(vec![value.into()])))
                }
                None => merged.0.push((name, FieldValue::One(value.into()))),
                Some((_, FieldValue::Many(values))) => values.push(value.into()),
                Some((_, FieldValue::One(joined)))
                    if !SINGLE_VALUED.split(' ').any(|single| single == name) =>
                {
                    joined.extend([if name == "cookie" { "; " } else { ", " }, value]);
                }
                Some(_) => {}
            }
        }
        merged
    }

    pub fn get(&self, name: &str) -> Option<&FieldValue> {
        self.position(name).map(|at| &self.0[at].1)
    }

    /// A name keeps the place that it first had.
    pub fn set(&mut self, name: String, value: FieldValue) {
        match self.position(&name) {
            Some(at) => self.0[at] = (name, value),
            None => self.0.push((name, value)),
        }
    }

    pub fn remove(&mut self, name: &str) {
        self.0.retain(|field| !field.0.eq_ignore_ascii_case(name));
    }

    fn position(&self, name: &str) -> Option<usize> {
        self.0.iter().position(|field| field.0.eq_ignore_ascii_case(name))
    }

    pub(super) fn write_to(&self, out: &mut Vec<u8>) {
        for (name, value) in &self.0 {
            match value {
                FieldValue::Number(number) => write_line(out, name, &number.to_string()),
                FieldValue::Many(values) if name.eq_ignore_ascii_case("cookie") => {
                    write_line(out, name, &values.join("; "));
                }
                _ => value.texts().iter().for_each(|text| write_line(out, name, text)),
            }
        }
    }
}

impl FieldValue {
    pub fn texts(&self) -> &[String] {
        match self {
            Self::Number(_) => &[],
            Self::One(text) => std::slice::from_ref(text),
            Self::Many(texts) => texts,
        }
    }

    pub(super) fn lists(&self, token: &str) -> bool {
        self.texts()
            .iter()
            .flat_map(|text| text.split(','))
            .any(|listed| listed.trim().eq_ignore_ascii_case(token))
    }
}

pub(super) fn write_line(out: &mut Vec<u8>, name: &str, value: &str) {
    out.extend_from_slice(name.as_bytes());
    out.extend_from_slice(b": ");
    write_latin1(out, value);
    out.extend_from_slice(b"\r\n");
}

pub(super) fn write_latin1(out: &mut Vec<u8>, text: &str) {
    if text.is_ascii() {
        out.extend_from_slice(text.as_bytes())
    } else {
        out.extend(text.chars().map(|char| char as u8))
    }
}
