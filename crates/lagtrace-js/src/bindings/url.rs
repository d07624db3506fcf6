//! `binding('url')`: the URL standard's parser and setters, and its form encoding.

use rquickjs::convert::List;
use rquickjs::function::Func;
use url::{Url, form_urlencoded, quirks};

use crate::engine::Js;
use crate::quickjs::{Object, Result};

pub fn define(_: Js, exports: &Object) -> Result<()> {
    let parse_query = |query: String| -> Vec<_> {
        form_urlencoded::parse(query.as_bytes()).into_owned().map(List).collect()
    };
    let format_query = |pairs: Vec<List<(String, String)>>| {
        form_urlencoded::Serializer::new(String::new())
            .extend_pairs(pairs.iter().map(|pair| &pair.0))
            .finish()
    };
    exports.set("parse", Func::from(parse))?;
    exports.set("set", Func::from(set))?;
    exports.set("parseQuery", Func::from(parse_query))?;
    exports.set("formatQuery", Func::from(format_query))
}

fn parse(input: String, base: Option<String>) -> Option<Vec<String>> {
    let base = base.as_deref().map(Url::parse).transpose().ok()?;
    Some(parts(&Url::options().base_url(base.as_ref()).parse(&input).ok()?))
}

/// `None` if the part cannot take that value.
fn set(href: String, part: String, value: String) -> Option<Vec<String>> {
    let mut url = Url::parse(&href).ok()?;
    match part.as_str() {
        "protocol" => quirks::set_protocol(&mut url, &value).ok()?,
        "username" => quirks::set_username(&mut url, &value).ok()?,
        "password" => quirks::set_password(&mut url, &value).ok()?,
        "host" => quirks::set_host(&mut url, &value).ok()?,
        "hostname" => quirks::set_hostname(&mut url, &value).ok()?,
        "port" => quirks::set_port(&mut url, &value).ok()?,
        "pathname" => quirks::set_pathname(&mut url, &value),
        "search" => quirks::set_search(&mut url, &value),
        "hash" => quirks::set_hash(&mut url, &value),
        _ => return None,
    }
    Some(parts(&url))
}

/// In the order of `PARTS` in `js/internal/url.js`.
fn parts(url: &Url) -> Vec<String> {
    use quirks::*;
    let origin = origin(url);
    let rest = [protocol, username, password, host, hostname, port, pathname, search, hash]
        .map(|part| part(url));
    [href(url), &origin].into_iter().chain(rest).map(String::from).collect()
}
