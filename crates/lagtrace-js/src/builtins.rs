//! Loads the built-in modules of `js/` on first use.

use rquickjs::Exception;
use rquickjs::function::Func;

use crate::engine::{Engine, Js};
use crate::quickjs::{Function, Object, Result, Value};

/// The name and bytecode of each file.
static BUILTINS: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/builtins.rs"));

/// The built-ins that programs may require.
pub(crate) fn public_names() -> Vec<&'static str> {
    BUILTINS.iter().map(|&(name, _)| name).filter(|name| !name.starts_with("internal/")).collect()
}

impl Engine {
    /// The exports of `js/<name>.js`.
    pub fn builtin(self: Js, name: &str) -> Result<Value> {
        let loaded = self.loaded.modules.borrow().get(name).cloned();
        loaded.map_or_else(|| self.load(name), Ok)?.get("exports")
    }

    /// The function that `js/<name>.js` exports as `function`.
    pub fn builtin_function(self: Js, name: &str, function: &str) -> Result<Function> {
        self.builtin(name)?.get::<Object>()?.get(function)
    }

    fn load(self: Js, name: &str) -> Result<Object> {
        let Some(&(name, bytecode)) = BUILTINS.iter().find(|builtin| builtin.0 == name) else {
            return Err(Exception::throw_internal(self.ctx(), &format!("no built-in {name}")));
        };
        let (module, exports) = (self.object()?, self.object()?);
        module.set("exports", exports.clone())?;
        let load: Function = self.evaluate_precompiled(bytecode)?.get("load")?;
        let require = Func::from(move |path: String| self.builtin(&relative_to(name, &path)));
        let binding = Func::from(move |name: String| self.binding(name));
        let blank = self.object()?;
        let process = self.loaded.process.get_or_init(|| blank).clone();
        self.loaded.modules.borrow_mut().insert(name, module.clone());
        // A first use may come so deep in a recursion that loading overflows the stack.
        load.call::<_, ()>((exports, require, module.clone(), binding, process))
            .inspect_err(|_| drop(self.loaded.modules.borrow_mut().remove(name)))?;
        Ok(module)
    }

    fn binding(self: Js, name: String) -> Result<Object> {
        if let Some(exports) = self.loaded.bindings.borrow().get(&name) {
            return Ok(exports.clone());
        }
        let exports = self.object()?;
        (self.define_binding)(self, &name, &exports)?;
        self.loaded.bindings.borrow_mut().insert(name, exports.clone());
        Ok(exports)
    }
}

/// The built-in that `path` means when the built-in `from` requires it.
fn relative_to(from: &str, path: &str) -> String {
    let mut parts: Vec<_> = from.split('/').collect();
    parts.pop();
    for part in path.trim_end_matches(".js").split('/') {
        match part {
            "." => {}
            ".." => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}
