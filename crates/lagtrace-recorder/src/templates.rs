//! Names the route of a request that no router has named, with none of the client's text.

use rustc_hash::FxHashSet;

/// A scanner can combine the program's words without end, so there are only this many templates.
const MAX_TEMPLATES: usize = 200;
/// A longer path ends in `/…`.
const MAX_SEGMENTS: usize = 6;
const MAX_WORDS: usize = 20_000;
/// In HTTP/2 the method is any text that the client likes.
const METHODS: [&str; 19] = [
    "GET",
    "POST",
    "PUT",
    "DELETE",
    "PATCH",
    "HEAD",
    "OPTIONS",
    "CONNECT",
    "TRACE",
    "QUERY",
    "SEARCH",
    "PURGE",
    "PROPFIND",
    "PROPPATCH",
    "MKCOL",
    "COPY",
    "MOVE",
    "LOCK",
    "UNLOCK",
];

/// A method as a route may show it.
pub fn known_method(method: &str) -> &'static str {
    METHODS.into_iter().find(|known| *known == method).unwrap_or("OTHER")
}

/// Turns paths into templates such as `GET /users/*`. A segment stays only if the program's own
/// source has that word, so `/reset/TOKEN` and `/users/NAME` give nothing away.
#[derive(Default)]
pub struct Templates {
    /// Words that the source has after a slash, or compares with.
    path_words: FxHashSet<Box<str>>,
    /// Its other words. Data may be among them, so they count only as a path's first segment.
    other_words: FxHashSet<Box<str>>,
    routes: FxHashSet<Box<str>>,
}

impl Templates {
    /// Takes in the words of one of the program's own files.
    pub fn learn(&mut self, source: &str) {
        let is_in_word = |letter: char| letter.is_ascii_alphanumeric() || "_-.".contains(letter);
        let mut rest = source;
        while let Some(start) = rest.find(is_in_word) {
            let (before, from_word) = rest.split_at(start);
            let (word, after) = from_word
                .split_at(from_word.find(|letter| !is_in_word(letter)).unwrap_or(from_word.len()));
            let read = &source[..source.len() - from_word.len()];
            let is_in_path = before.ends_with('/') || is_compared(read);
            let words = if is_in_path { &mut self.path_words } else { &mut self.other_words };
            // A number is an id far more often than a part of a route.
            let word = word.trim_end_matches('.');
            if words.len() < MAX_WORDS && word.starts_with(|letter: char| !letter.is_ascii_digit())
            {
                words.insert(word.into());
            }
            rest = after;
        }
    }

    /// Whether the program has this word in a path.
    pub fn has_path_word(&self, word: &str) -> bool {
        self.path_words.contains(word)
    }

    /// Writes the route of a request to `route`. A path that the server did not find makes no new one.
    pub fn name(&mut self, method: &str, url: &str, status: u16, route: &mut String) {
        route.clear();
        route.push_str(known_method(method));
        route.push(' ');
        let method_length = route.len();
        self.push_path(url, route);
        if self.routes.contains(route.as_str()) {
            return;
        }
        if self.routes.len() < MAX_TEMPLATES && !matches!(status, 404 | 405) {
            self.routes.insert(route.as_str().into());
        } else {
            route.truncate(method_length);
            route.push('*');
        }
    }

    fn push_path(&self, url: &str, route: &mut String) {
        let end = url.bytes().position(|byte| matches!(byte, b'?' | b'#')).unwrap_or(url.len());
        // A proxy is asked for a whole URL, or for a host.
        let Some(path) = url[..end].strip_prefix('/') else { return route.push('*') };
        for (index, segment) in path.strip_suffix('/').unwrap_or(path).split('/').enumerate() {
            if index == MAX_SEGMENTS {
                return route.push_str("/…");
            }
            let is_known = (index == 0 && segment.is_empty())
                || self.path_words.contains(segment)
                || (index == 0 && self.other_words.contains(segment));
            route.push('/');
            route.push_str(if is_known { segment } else { "*" });
        }
    }
}

/// Whether a word after this code is a text that it compares with, as in `part === 'orders'`.
fn is_compared(code: &str) -> bool {
    let Some(code) = code.strip_suffix(['\'', '"', '`']) else { return false };
    ["==", "case"].iter().any(|operator| code.trim_end().ends_with(operator))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn route(templates: &mut Templates, method: &str, url: &str, status: u16) -> String {
        let mut route = String::new();
        templates.name(method, url, status, &mut route);
        route
    }

    #[test]
    fn only_the_programs_words_stay() {
        let mut templates = Templates::default();
        templates.learn("url.startsWith('/users/') || '/-/_next' && part === 'orders'; é({ health, name: 'alice', id: '/42' })");
        for (method, url, expected) in [
            ("GET", "/users/alice/orders?token=users", "GET /users/*/orders"),
            ("GET", "/users/42/", "GET /users/*"),
            ("POST", "/health", "POST /health"),
            ("GET", "/", "GET /"),
            ("GET", "/-/_next", "GET /-/_next"),
            ("secret", "/secret", "OTHER /*"),
            ("GET", "http://users/users", "GET *"),
            ("GET", "/a/b/c/d/e/f/g/h", "GET /*/*/*/*/*/*/…"),
        ] {
            assert_eq!(route(&mut templates, method, url, 200), expected);
        }
        assert_eq!(route(&mut templates, "GET", "/users/7", 404), "GET /users/*");
        assert_eq!(route(&mut templates, "GET", "/orders/users", 404), "GET *");
    }

    #[test]
    fn a_million_paths_of_known_words_make_few_routes() {
        let mut templates = Templates::default();
        (0..1_000).for_each(|word| templates.learn(&format!("/w{word}")));
        let path = |number: u32| format!("/w{}/w{}", number / 1_000, number % 1_000);
        let routes: FxHashSet<_> =
            (0..1_000_000).map(|number| route(&mut templates, "GET", &path(number), 200)).collect();
        assert_eq!(routes.len(), MAX_TEMPLATES + 1);
    }
}
