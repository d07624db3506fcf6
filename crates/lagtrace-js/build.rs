//! Compiles each built-in module in `js/` to bytecode and writes the table that `src/builtins.rs` includes.

use std::error::Error;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use rquickjs::{CatchResultExt, Context, Ctx, Module, Runtime, WriteOptions};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=js");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let context = Context::full(&Runtime::new()?)?;
    let mut table = String::new();
    for (index, path) in scripts_in(Path::new("js"))?.iter().enumerate() {
        let name = path.strip_prefix("js")?.with_extension("").display().to_string();
        let source = fs::read_to_string(path)?;
        let bytecode = out.join(format!("{index}.bytecode"));
        fs::write(&bytecode, context.with(|ctx| compile(&ctx, &name, &source))?)?;
        writeln!(table, "({name:?}, include_bytes!({bytecode:?})),")?;
    }
    Ok(fs::write(out.join("builtins.rs"), format!("&[{table}]"))?)
}

fn scripts_in(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut scripts = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            scripts.extend(scripts_in(&path)?);
        } else if path.extension().is_some_and(|extension| extension == "js") {
            scripts.push(path);
        }
    }
    scripts.sort();
    Ok(scripts)
}

/// rquickjs serialises only ES modules, so the CommonJS wrapper is exported from one.
fn compile(ctx: &Ctx<'_>, name: &str, source: &str) -> Result<Vec<u8>, String> {
    let parameters = "exports, require, module, binding, process";
    let wrapped = format!("export const load = function ({parameters}) {{{source}\n}};");
    Module::declare(ctx.clone(), format!("node:{name}"), wrapped)
        .and_then(|module| module.write(WriteOptions { strip_source: true, ..Default::default() }))
        .catch(ctx)
        .map_err(|error| error.to_string())
}
