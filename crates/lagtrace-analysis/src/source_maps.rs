//! Moves sites in compiled JavaScript to the lines they were compiled from.

use std::collections::{BTreeMap, HashMap};
use std::io::{BufReader, Read};
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use lagtrace_format::source_maps::{HAS_MAPS, INLINE_MAP, inline_map_name};
use lagtrace_format::{Error, FileStamp, Folder, Names, Origin, Reader, Site};
use percent_encoding::percent_decode_str;

/// The kept file with the results, which lets a trace show them on another machine.
const KEPT: &str = "source-maps";
/// A larger script or map is left alone.
const MAX_FILE_BYTES: u64 = 512 << 20;
const SCRIPT_ENDINGS: [&str; 8] = ["js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx"];

/// The source maps of one trace. Clones share what has been read.
#[derive(Clone)]
pub struct SourceMaps(Arc<Mutex<State>>);

struct State {
    folder: Folder,
    results: BTreeMap<Site, Site>,
    maps: HashMap<(Arc<str>, FileStamp), Option<Map>>,
}

impl SourceMaps {
    /// Starts from the results that the trace has kept.
    pub fn of(folder: &Folder) -> Self {
        let kept = folder.kept(KEPT).map(|file| BufReader::new(file.take(MAX_FILE_BYTES)));
        let results: Option<Vec<_>> = kept.and_then(|file| serde_json::from_reader(file).ok());
        let results = results.into_iter().flatten().collect();
        Self(Arc::new(Mutex::new(State { folder: folder.clone(), results, maps: HashMap::new() })))
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Names that move each site as it is read.
    pub fn names(&self) -> Names {
        let maps = self.clone();
        Names::renaming(move |site| maps.original(site))
    }

    /// Where `site` was compiled from, or else `site` itself.
    fn original(&self, site: &Site) -> Site {
        let mut state = self.lock();
        state
            .results
            .get(site)
            .cloned()
            .or_else(|| state.look_up(site))
            .unwrap_or_else(|| site.clone())
    }

    /// Moves all sites of a finished trace and keeps the results in it, in place of the probe's files.
    pub fn keep(&self) -> Result<(), Error> {
        let folder = self.lock().folder.clone();
        if folder.kept(HAS_MAPS).is_none() {
            return Ok(());
        }
        let mut names = self.names();
        for mut reader in Reader::open(folder.clone())?.loops {
            reader.read_until(u64::MAX, &mut names, |_, _| {});
        }
        let results = serde_json::to_vec(&Vec::from_iter(&self.lock().results));
        folder.keep(KEPT, &results.expect("sites are plain data"))?;
        // A map holds source code, which does not belong in a trace.
        folder.discard_kept(INLINE_MAP)
    }
}

impl State {
    fn look_up(&mut self, site: &Site) -> Option<Site> {
        let (file, stamp) =
            site.file.clone().zip(site.stamp).filter(|_| site.origin == Origin::User)?;
        let map = self
            .maps
            .entry((file.clone(), stamp))
            .or_insert_with(|| Map::of(&file, stamp, &self.folder));
        let original = Site {
            function: site.function.clone(),
            ..map.as_ref()?.find(site.line?, site.column)?
        };
        self.results.insert(site.clone(), original.clone());
        Some(original)
    }
}

struct Map {
    /// In order of their compiled places. Lines and columns count from 0.
    tokens: Vec<oxc_sourcemap::Token>,
    sources: Vec<Option<Site>>,
}

impl Map {
    fn of(file: &str, stamp: FileStamp, folder: &Folder) -> Option<Self> {
        let path = Path::new(file);
        let is_script =
            SCRIPT_ENDINGS.contains(&path.extension().map_or(Some("js"), |it| it.to_str())?);
        // The stamp shows that this is the very file that ran, on this machine.
        if !is_script || FileStamp::of(path) != Some(stamp) {
            return None;
        }
        let url = match folder.kept(&inline_map_name(file)) {
            Some(kept) => std::io::read_to_string(kept.take(MAX_FILE_BYTES)).ok()?,
            None => map_url(&read(path)?)?.to_owned(),
        };
        let (json, home) = match data_url::DataUrl::process(&url) {
            Ok(url) => (String::from_utf8(url.decode_to_vec().ok()?.0).ok()?, path.to_owned()),
            Err(_) => {
                let home = resolve(path, &percent_decode_str(&url).decode_utf8_lossy());
                (read(&home)?, home)
            }
        };
        let map =
            oxc_sourcemap::SourceMap::from_json_string(json.trim_start_matches('\u{feff}')).ok()?;
        let root = map.get_source_root().filter(|root| !root.is_empty());
        let source = |name: &str| {
            let name = root
                .map_or(name.to_owned(), |root| format!("{}/{name}", root.trim_end_matches('/')));
            source_site(&resolve(&home, &name), path)
        };
        let mut tokens: Vec<_> = map.get_tokens().collect();
        tokens.sort_by_key(|token| (token.get_dst_line(), token.get_dst_col()));
        Some(Self { tokens, sources: map.get_sources().map(|name| name.map(source)).collect() })
    }

    fn find(&self, line: u32, column: Option<u32>) -> Option<Site> {
        // A site without a column stands for its whole script.
        let Some(column) = column else {
            let [Some(only)] = &self.sources[..] else { return None };
            return (line == 1).then(|| Site { line: Some(1), ..only.clone() });
        };
        let place = (line.checked_sub(1)?, column.saturating_sub(1));
        let after =
            self.tokens.partition_point(|it| (it.get_dst_line(), it.get_dst_col()) <= place);
        let nearby = self.tokens[after.saturating_sub(1)..].iter().take(2);
        let token = nearby.into_iter().find(|token| token.get_dst_line() == place.0)?;
        let source = self.sources.get(token.get_source_id()? as usize)?.clone()?;
        let (line, column) =
            (token.get_src_line().checked_add(1), token.get_src_col().checked_add(1));
        Some(Site { line, column, ..source })
    }
}

fn read(path: &Path) -> Option<String> {
    path.metadata().ok().filter(|it| it.is_file() && it.len() <= MAX_FILE_BYTES)?;
    Some(String::from_utf8_lossy(&std::fs::read(path).ok()?).into_owned())
}

/// The URL in the script's last `//# sourceMappingURL=` comment.
fn map_url(script: &str) -> Option<&str> {
    let (_, rest) = script.rsplit_once("//# sourceMappingURL=")?;
    rest.lines().next().map(str::trim)
}

/// A source that was edited after it was compiled gets no stamp, so that no report quotes it.
fn source_site(source: &Path, compiled: &Path) -> Site {
    let modified = |path: &Path| path.metadata().and_then(|it| it.modified()).ok();
    let stamp = FileStamp::of(source).filter(|_| modified(source) <= modified(compiled));
    Site { stamp, ..Site::at(&source.to_string_lossy(), 0) }
}

/// The path that `reference` means in the file `home`.
fn resolve(home: &Path, reference: &str) -> PathBuf {
    let path = match reference.split_once("://") {
        Some(("file", path)) => PathBuf::from(&*percent_decode_str(path).decode_utf8_lossy()),
        // As in `webpack://shop/./src/cart.ts`, which is relative to a project's root.
        Some((_, rest)) => {
            let path = Path::new(rest.split_once('/').map_or(rest, |(_, path)| path));
            let mut candidates = home.ancestors().skip(1).map(|root| root.join(path));
            candidates.find(|it| it.is_file()).unwrap_or_else(|| path.to_owned())
        }
        None => home.with_file_name("").join(reference),
    };
    path.components().fold(PathBuf::new(), |mut plain, part| {
        match part {
            Component::CurDir => {}
            Component::ParentDir if plain.pop() => {}
            part => plain.push(part),
        }
        plain
    })
}
