//! Finding, reading and compiling the program's modules. What to load is decided in JavaScript.

use std::fs;
use std::path::Path;

use lagtrace_recorder::Origin;
use oxc_resolver::ResolveError;
use rquickjs::function::Func;
use rquickjs::loader::{ImportAttributes, Loader, Resolver};
use rquickjs::{Exception, Module};

use crate::engine::Js;
use crate::quickjs::{Object, Result, Value};
use crate::{builtins, resolve};

pub fn define(js: Js, exports: &Object) -> Result<()> {
    js.runtime.set_loader(Imports(js), Imports(js));
    exports.set("builtinNames", builtins::public_names())?;
    exports.set("builtin", Func::from(|name: String| js.builtin(&name)))?;
    let resolve = move |specifier: String, folder: String, is_import| {
        resolve::resolve(&specifier, Path::new(&folder), is_import)
            .map(Some)
            .or_else(|error| refusal(js, &error).map_or(Ok(None), Err))
    };
    exports.set("resolve", Func::from(resolve))?;
    let read = |path: String| {
        if Origin::of_file(&path) == Origin::User {
            js.routes.borrow_mut().unread_files.push(path.clone());
        }
        let bytes = fs::read(&path).map_err(|error| {
            Exception::throw_message(js.ctx(), &format!("Cannot read {path}: {error}"))
        });
        bytes.map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
    };
    exports.set("read", Func::from(read))?;
    let evaluate = |source, file: String, first_line| js.evaluate(source, &file, first_line);
    exports.set("evaluate", Func::from(evaluate))?;
    exports
        .set("checkSyntax", Func::from(|source, file: String| js.check_syntax(source, &file)))?;
    let evaluate_module = |name: String, source: String| -> Result<Vec<Value>> {
        let (module, done) = Module::declare(js.ctx().clone(), name, source)?.eval()?;
        Ok(vec![module.namespace()?.into_value(), done.into_value()])
    };
    exports.set("evaluateModule", Func::from(evaluate_module))?;
    let outcome = |promise: rquickjs::Promise<'static>| {
        promise.result::<Value>().transpose().map(|outcome| outcome.is_some())
    };
    exports.set("isFulfilled", Func::from(outcome))
}

/// Throws Node's error for a module that is there but may not be loaded. `None` if it is not there.
fn refusal(js: Js, error: &ResolveError) -> Option<rquickjs::Error> {
    let code = match error {
        ResolveError::NotFound(_) | ResolveError::Specifier(_) => return None,
        ResolveError::PackagePathNotExported { .. } => "ERR_PACKAGE_PATH_NOT_EXPORTED",
        ResolveError::PackageImportNotDefined(..) => "ERR_PACKAGE_IMPORT_NOT_DEFINED",
        ResolveError::InvalidPackageTarget(..) => "ERR_INVALID_PACKAGE_TARGET",
        ResolveError::InvalidModuleSpecifier(..) => "ERR_INVALID_MODULE_SPECIFIER",
        _ => "ERR_INVALID_PACKAGE_CONFIG",
    };
    Some(js.throw_coded("Error", code, error.to_string()))
}

/// Answers the engine's questions about `import` from `js/internal/modules/imports.js`.
struct Imports(Js);

impl Imports {
    /// The engine asks under a lifetime of its own, so the hooks are passed as JavaScript values.
    fn hook<'js>(&self, ctx: &rquickjs::Ctx<'js>, name: &str) -> Result<rquickjs::Function<'js>> {
        let hook = self.0.builtin_function("internal/modules/imports", name)?;
        rquickjs::Persistent::save(self.0.ctx(), hook).restore(ctx)
    }
}

impl Resolver for Imports {
    fn resolve<'js>(
        &mut self,
        ctx: &rquickjs::Ctx<'js>,
        importer: &str,
        specifier: &str,
        _: Option<ImportAttributes<'js>>,
    ) -> Result<String> {
        self.hook(ctx, "resolve")?.call((specifier, importer))
    }
}

impl Loader for Imports {
    fn load<'js>(
        &mut self,
        ctx: &rquickjs::Ctx<'js>,
        name: &str,
        _: Option<ImportAttributes<'js>>,
    ) -> Result<Module<'js>> {
        let source: String = self.hook(ctx, "sourceOf")?.call((name,))?;
        let module = Module::declare(ctx.clone(), name, source)?;
        self.hook(ctx, "fillMeta")?.call::<_, ()>((name, module.meta()?))?;
        Ok(module)
    }
}
