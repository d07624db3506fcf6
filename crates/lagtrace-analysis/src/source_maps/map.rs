//! One script's source map.

use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use lagtrace_format::source_maps::inline_map_name;
use lagtrace_format::{FileStamp, Folder, Origin, Site};
use oxc_sourcemap::{SourceMap, Token};
use rustc_hash::FxHashMap;

use super::references::resolve;

/// A larger script or map is left alone.
pub const MAX_FILE_BYTES: u64 = 512 << 20;
const SCRIPT_ENDINGS: [&str; 8] = ["js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx"];
/// A function's name of up to this many characters is taken for a minifier's.
const MINIFIED_NAME: usize = 2;

pub struct Map {
    /// In order of their compiled places. Lines and columns count from 0.
    tokens: Vec<Token>,
    sources: Vec<Option<Site>>,
    names: Vec<Arc<str>>,
    /// By file, the text of the user's sources that cannot be read from their files.
    pub contents: FxHashMap<Arc<str>, Arc<str>>,
}

impl Map {
    pub fn of(file: &str, stamp: FileStamp, folder: &Folder) -> Option<Self> {
        let path = Path::new(file);
        let ending = path.extension().map_or(Some("js"), |ending| ending.to_str())?;
        // The stamp shows that this is the very file that ran, on this machine.
        if !SCRIPT_ENDINGS.contains(&ending) || FileStamp::of(path) != Some(stamp) {
            return None;
        }
        let url = match folder.kept(&inline_map_name(file)) {
            Some(kept) => std::io::read_to_string(kept.take(MAX_FILE_BYTES)).ok()?,
            None => map_url(&read(path)?)?.to_owned(),
        };
        let (json, home) = match data_url::DataUrl::process(&url) {
            Ok(url) => (String::from_utf8(url.decode_to_vec().ok()?.0).ok()?, path.to_owned()),
            Err(_) => {
                let home = resolve(path, &url)?;
                (read(&home)?, home)
            }
        };
        let map = SourceMap::from_json_string(json.trim_start_matches('\u{feff}')).ok()?;
        let source = |name: Option<&str>| {
            let reference = match map.get_source_root() {
                None | Some("") => name?.to_owned(),
                Some(root) => format!("{}/{}", root.trim_end_matches('/'), name?),
            };
            Some(source_site(&resolve(&home, &reference)?, path))
        };
        let mut tokens: Vec<_> = map.get_tokens().collect();
        tokens.sort_by_key(compiled_place);
        let names = map.get_names().map(Into::into).collect();
        let sources: Vec<_> = map.get_sources().map(source).collect();
        let content = |(source, content): (&Option<Site>, Option<&str>)| {
            let source = source
                .as_ref()
                .filter(|site| site.stamp.is_none() && site.origin == Origin::User)?;
            Some((source.file.clone()?, content?.into()))
        };
        let contents = sources.iter().zip(map.get_source_contents()).filter_map(content).collect();
        Some(Self { tokens, sources, names, contents })
    }

    /// Where a site in the compiled script comes from.
    pub fn original(&self, site: &Site) -> Option<Site> {
        let mut original = match site.column {
            Some(column) => self.site_of(self.token_at(site.line?, column)?)?,
            // A site without a column stands for its whole script.
            None => match (&self.sources[..], site.line?) {
                ([Some(only)], 1) => Site { line: Some(1), ..only.clone() },
                _ => return None,
            },
        };
        let start = site.defined.and_then(|(line, column)| self.token_at(line, column));
        // A minifier may have inlined the line into a function from another file.
        let definition =
            start.and_then(|start| self.site_of(start)).filter(|start| start.file == original.file);
        original.defined = definition.and_then(|start| start.line.zip(start.column));
        let is_inlined = start.is_some() && original.defined.is_none();
        original.function = match &site.function {
            _ if is_inlined => None,
            Some(name) if name.len() <= MINIFIED_NAME => {
                let start = site.defined.or(site.line.zip(site.column));
                start.and_then(|start| self.name_before(start, name)).or(Some(name.clone()))
            }
            name => name.clone(),
        };
        Some(original)
    }

    fn token_at(&self, line: u32, column: u32) -> Option<&Token> {
        let place = (line.checked_sub(1)?, column.saturating_sub(1));
        let after = self.tokens.partition_point(|token| compiled_place(token) <= place);
        let mut nearby = self.tokens[after.saturating_sub(1)..].iter().take(2);
        nearby.find(|token| token.get_dst_line() == place.0)
    }

    fn site_of(&self, token: &Token) -> Option<Site> {
        let source = self.sources.get(token.get_source_id()? as usize)?.clone()?;
        let (line, column) =
            (token.get_src_line().checked_add(1), token.get_src_col().checked_add(1));
        Some(Site { line, column, ..source })
    }

    /// A function begins at its parameters, and its name stands right before them.
    fn name_before(&self, (line, column): (u32, u32), minified: &str) -> Option<Arc<str>> {
        let column = column.checked_sub(minified.len() as u32)?;
        let token =
            self.token_at(line, column).filter(|token| token.get_dst_col() + 1 == column)?;
        self.names.get(token.get_name_id()? as usize).cloned()
    }
}

fn compiled_place(token: &Token) -> (u32, u32) {
    (token.get_dst_line(), token.get_dst_col())
}

fn read(path: &Path) -> Option<String> {
    path.metadata().ok().filter(|file| file.is_file() && file.len() <= MAX_FILE_BYTES)?;
    Some(String::from_utf8_lossy(&std::fs::read(path).ok()?).into_owned())
}

/// The URL in the script's last `//# sourceMappingURL=` comment.
fn map_url(script: &str) -> Option<&str> {
    let (_, rest) = script.rsplit_once("//# sourceMappingURL=")?;
    rest.lines().next().map(str::trim)
}

/// A source that was edited after it was compiled gets no stamp, so that no report quotes it.
fn source_site(source: &Path, compiled: &Path) -> Site {
    let modified = |path: &Path| path.metadata().and_then(|file| file.modified()).ok();
    let stamp = FileStamp::of(source).filter(|_| modified(source) <= modified(compiled));
    Site { stamp, ..Site::at(&source.to_string_lossy(), 0) }
}
