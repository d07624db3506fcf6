//! The `main` and `test` attributes of `lagtrace-tokio`. Use them through that crate.

use proc_macro::{Delimiter, Group, TokenStream, TokenTree};

/// Replaces `#[tokio::main]` and takes the same arguments.
///
/// Tokio's own attribute does the work, and is told to take its runtime builder from
/// `lagtrace_tokio`. If you have renamed that crate, give its name as `crate = "name"`.
#[proc_macro_attribute]
pub fn main(arguments: TokenStream, function: TokenStream) -> TokenStream {
    with_tokios("main", arguments, function)
}

/// Replaces `#[tokio::test]` and takes the same arguments.
#[proc_macro_attribute]
pub fn test(arguments: TokenStream, function: TokenStream) -> TokenStream {
    with_tokios("test", arguments, function)
}

fn with_tokios(name: &str, arguments: TokenStream, function: TokenStream) -> TokenStream {
    let (path, arguments) = match named_crate(arguments.clone()) {
        Some(path) => (path, arguments),
        None => {
            let mut all = tokens(r#"crate = "::lagtrace_tokio","#);
            all.extend(arguments);
            ("::lagtrace_tokio".to_owned(), all)
        }
    };
    let mut attribute = tokens(&format!("{path}::__tokio_{name}"));
    attribute.extend([TokenTree::from(Group::new(Delimiter::Parenthesis, arguments))]);

    let mut output = tokens("#");
    output.extend([TokenTree::from(Group::new(Delimiter::Bracket, attribute))]);
    output.extend(function);
    output
}

/// The path in `crate = "path"`, if that is among the arguments.
fn named_crate(arguments: TokenStream) -> Option<String> {
    let is_key =
        |token: &TokenTree| matches!(token, TokenTree::Ident(key) if key.to_string() == "crate");
    let value = arguments.into_iter().skip_while(|token| !is_key(token)).nth(2)?;
    Some(value.to_string().trim_matches('"').to_owned())
}

fn tokens(source: &str) -> TokenStream {
    source.parse().expect("`crate` takes a path, such as \"lagtrace_tokio\"")
}
