//! The rule that takes a culprit and a place from a sampled stack.
//!
//! Both are in the stack's innermost run of the program's own frames: the culprit at its outer end,
//! the place at its inner end. So a shared helper does not hide its callers.

use std::ops::RangeInclusive;

use lagtrace_format::{LoopInfo, Origin, Site};

/// What frameworks call the function that a middleware hands a request on with.
const HAND_OVERS: [&str; 3] = ["next", "dispatch", "done"];

/// How Rust's web frameworks read a handler's arguments and write its reply, while it is not on the stack.
const CONVERSIONS: [&str; 3] = ["::from_request", "::into_response", "::respond_to"];

/// How the functions of lagtrace's probes begin. They are loaded like a package, but are nobody's to change.
const PROBE: &str = "lagtrace_";

/// Tells a program's own code from that of its packages.
#[derive(Clone, Debug, Default)]
pub struct OwnCode {
    /// The package that the program is, if it is an installed one.
    package: Option<String>,
}

impl OwnCode {
    /// For the program that ran this loop.
    pub fn of(info: &LoopInfo) -> Self {
        let package = match package_of(&info.program) {
            Some(".bin") => info.program.rsplit('/').next(),
            package => package,
        };
        Self { package: package.map(str::to_owned) }
    }

    /// Whether a site is the user's, or belongs to the installed program that they ran.
    pub fn has(&self, site: &Site) -> bool {
        site.origin == Origin::User || self.is_in_program(site)
    }

    /// From the place to the culprit, in a stack that is given innermost first.
    ///
    /// Without a frame of the user's, those of an installed program serve, and then any package's.
    pub fn run(&self, stack: &[&Site]) -> Option<RangeInclusive<usize>> {
        let users = innermost_run(stack, |site| site.origin == Origin::User);
        let own = users.or_else(|| innermost_run(stack, |site| self.is_in_program(site)));
        let handed_on_at = match own {
            Some(run) if !hands_on(stack, &run) => return Some(run),
            Some(run) => *run.start(),
            None => stack.len(),
        };
        let inner = &stack[..handed_on_at];
        if let Some(depth) = inner.iter().position(|site| converts(site)) {
            return Some(depth..=depth);
        }
        let package = package_at(inner.iter().find(|site| site.origin == Origin::Library)?);
        let run = innermost_run(inner, |site| {
            site.origin == Origin::Library && package_at(site) == package
        })?;
        let is_probe =
            |site: &&Site| site.function.as_deref().is_some_and(|name| name.starts_with(PROBE));
        (!inner[run.clone()].iter().any(is_probe)).then_some(run)
    }

    /// `@shop/cart` and `shop-login` are parts of `shop`.
    fn is_in_program(&self, site: &Site) -> bool {
        let (Some(program), Some(package)) = (self.package.as_deref(), package_at(site)) else {
            return false;
        };
        let scope = package.strip_prefix('@').and_then(|scoped| scoped.split('/').next());
        let suffix = package.strip_prefix(program);
        scope == Some(program)
            || suffix.is_some_and(|suffix| suffix.is_empty() || suffix.starts_with('-'))
    }
}

fn innermost_run(
    stack: &[&Site],
    belongs: impl Fn(&Site) -> bool,
) -> Option<RangeInclusive<usize>> {
    let inner = stack.iter().position(|site| belongs(site))?;
    let mut outer = inner;
    for (depth, site) in stack.iter().enumerate().skip(inner) {
        if belongs(site) {
            outer = depth;
        } else if !is_of_the_language(site) {
            break;
        }
    }
    Some(inner..=outer)
}

/// It says what the work was, which a frame deep inside a serialiser does not.
fn converts(site: &Site) -> bool {
    site.function.as_deref().is_some_and(|name| CONVERSIONS.iter().any(|end| name.ends_with(end)))
}

/// Such as `Array.map` or `Iterator::fold`, which only pass a function's own work along.
fn is_of_the_language(site: &Site) -> bool {
    site.origin == Origin::Runtime
        && site.file.as_deref().is_none_or(|file| !file.starts_with("node:"))
}

/// Whether the run is a middleware that has only called back into the framework which called it.
fn hands_on(stack: &[&Site], run: &RangeInclusive<usize>) -> bool {
    let callee = run.start().checked_sub(1).map(|depth| stack[depth]);
    let (Some(callee), Some(caller)) = (callee, stack.get(run.end() + 1)) else { return false };
    let name = callee.function.as_deref().and_then(|name| name.rsplit('.').next());
    name.is_some_and(|name| HAND_OVERS.contains(&name))
        && package_at(callee).is_some_and(|package| package_at(caller) == Some(package))
}

/// The npm package or crate that a site is in.
pub fn package_at(site: &Site) -> Option<&str> {
    package_of(site.file.as_deref()?)
}

fn package_of(file: &str) -> Option<&str> {
    if let Some((_, path)) = file.rsplit_once("node_modules/") {
        let folders = if path.starts_with('@') { 2 } else { 1 };
        return Some(&path[..path.match_indices('/').nth(folders - 1)?.0]);
    }
    file.rsplit_once("/registry/src/")?.1.split('/').nth(1)
}

/// Where a sampled frame's function is defined, or the frame itself if that was not recorded.
pub fn definition(frame: &Site) -> Site {
    match frame.defined {
        Some((line, column)) => Site { line: Some(line), column: Some(column), ..frame.clone() },
        None => Site { column: None, ..frame.clone() },
    }
}
