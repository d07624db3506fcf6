//! A package hashed in JavaScript, which no `await` takes off the loop.

use super::{Case, Verdict};

const PACKAGES: [&str; 9] = [
    "bcryptjs",
    "bcrypt-nodejs",
    "bcrypt-ts",
    "scrypt-js",
    "crypto-js",
    "js-sha256",
    "js-sha512",
    "node-forge",
    "@noble/hashes",
];

pub fn judge(case: &Case) -> Option<Verdict> {
    let package = case.package_among(&PACKAGES)?;
    let native =
        if package.starts_with("bcrypt") { "the native `bcrypt` package" } else { "`node:crypto`" };
    let remedy = format!(
        "`{package}` hashes in JavaScript, on the loop, even in its asynchronous form. Use the asynchronous functions of {native}, which run on the worker pool."
    );
    Some(Verdict::held(case, "javascript-hashing", &format!("hashing with {package}"), &remedy))
}
