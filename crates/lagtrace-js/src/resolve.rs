//! Finds the file that a `require` or an `import` means.

use std::fs::File;
use std::path::{self, Path};
use std::sync::LazyLock;

use oxc_resolver::{ModuleType, ResolveError, ResolveOptions, Resolver};
use rquickjs::IntoJs;

use crate::quickjs::{Ctx, Object, Result, Value};

static FOR_REQUIRE: LazyLock<Resolver> = LazyLock::new(|| Resolver::new(options("require")));
static FOR_IMPORT: LazyLock<Resolver> = LazyLock::new(|| {
    FOR_REQUIRE.clone_with_options(ResolveOptions { fully_specified: true, ..options("import") })
});

fn options(condition: &str) -> ResolveOptions {
    ResolveOptions {
        condition_names: ["node", "module-sync", condition].map(String::from).into(),
        builtin_modules: true,
        module_type: true,
        ..ResolveOptions::default()
    }
}

/// A module's real path, or `node:<name>`.
#[derive(Debug)]
pub struct Resolved {
    pub path: String,
    /// `None` if only its syntax can tell.
    format: Option<&'static str>,
}

impl IntoJs<'static> for Resolved {
    fn into_js(self, ctx: &Ctx) -> Result<Value> {
        let object = Object::new(ctx.clone())?;
        object.set("path", self.path)?;
        object.set("format", self.format)?;
        Ok(object.into_value())
    }
}

pub fn resolve(
    specifier: &str,
    folder: &Path,
    is_import: bool,
) -> std::result::Result<Resolved, ResolveError> {
    let resolver = if is_import { &FOR_IMPORT } else { &FOR_REQUIRE };
    let is_path = specifier.starts_with(['.', '/']);
    if is_path && specifier.contains('?') {
        return exact_file(&folder.join(specifier)).ok_or(ResolveError::NotFound(specifier.into()));
    }
    // In a path `#` is a plain character, which the resolver wants escaped.
    let escaped = specifier.replace('#', "\0#");
    let attempt = || resolver.resolve(folder, if is_path { &escaped } else { specifier });
    let found = attempt().or_else(|error| {
        if matches!(error, ResolveError::Builtin { .. }) {
            return Err(error);
        }
        // The program may have written the file since the resolver last looked.
        resolver.clear_cache();
        attempt()
    });
    match found {
        Ok(found) => Ok(Resolved {
            path: found.path().to_string_lossy().into(),
            format: found.module_type().map(format_name),
        }),
        Err(ResolveError::Builtin { resolved, .. }) => {
            Ok(Resolved { path: resolved, format: Some("builtin") })
        }
        Err(error) => Err(error),
    }
}

/// For a path with a `?`, which the resolver can only take for the start of a query.
fn exact_file(path: &Path) -> Option<Resolved> {
    let path = path.canonicalize().ok().filter(|path| path.is_file())?;
    let format = match path.extension().and_then(|extension| extension.to_str()) {
        Some("mjs") => Some("module"),
        Some("json") => Some("json"),
        _ => None,
    };
    Some(Resolved { path: path.to_str()?.into(), format })
}

fn format_name(module_type: ModuleType) -> &'static str {
    match module_type {
        ModuleType::Module => "module",
        ModuleType::CommonJs => "commonjs",
        ModuleType::Json => "json",
        ModuleType::Wasm | ModuleType::Addon => "binary",
    }
}

/// Finds a program's first script, or says in one line why it cannot be read.
pub fn entry(script: &Path) -> std::result::Result<Resolved, String> {
    let absolute = path::absolute(script).map_err(|error| error.to_string())?;
    match resolve(&absolute.to_string_lossy(), Path::new("/"), false) {
        Ok(found) => File::open(&found.path).map(|_| found).map_err(|error| error.to_string()),
        Err(ResolveError::NotFound(_)) => Err(match File::open(script) {
            Err(error) => error.to_string(),
            Ok(_) if script.is_dir() => "the folder has no index.js or main script".into(),
            Ok(_) => "it is not a regular file with a UTF-8 path".into(),
        }),
        Err(ResolveError::Json(error)) => {
            Err(format!("{} is not valid: {}", error.path.display(), error.message))
        }
        Err(error) => Err(error.to_string()),
    }
}
