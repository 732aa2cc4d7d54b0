//! Where source code reaches outside its arguments. It reads tokens, so comments and strings do not count.

use std::fmt;

use anyhow::{Result, anyhow};
use proc_macro2::{Delimiter, TokenStream, TokenTree};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Power {
    Print,
    Process,
    Environment,
    Files,
}

impl fmt::Display for Power {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Print => "print",
            Self::Process => "exit or start programs",
            Self::Environment => "read the environment",
            Self::Files => "touch files",
        })
    }
}

/// Each use of a power, with its line.
pub(super) fn powers_used(source: &str) -> Result<Vec<(usize, Power)>> {
    let mut found = Vec::new();
    scan(source.parse().map_err(|error| anyhow!("{error}"))?, false, &mut found);
    Ok(found)
}

/// `under_std` holds between the braces of `use std::{..}`.
fn scan(tokens: TokenStream, under_std: bool, found: &mut Vec<(usize, Power)>) {
    let is_mark = |token: &TokenTree, mark| matches!(token, TokenTree::Punct(punct) if punct.as_char() == mark);
    let (mut tokens, mut after_std) = (tokens.into_iter().peekable(), false);
    while let Some(token) = tokens.next() {
        match &token {
            TokenTree::Group(group) => scan(group.stream(), after_std && group.delimiter() == Delimiter::Brace, found),
            TokenTree::Ident(name) => {
                let is_macro = tokens.peek().is_some_and(|next| is_mark(next, '!'));
                let power = match name.to_string().as_str() {
                    "print" | "println" | "eprint" | "eprintln" | "dbg" if is_macro => Some(Power::Print),
                    "stdout" | "stderr" => Some(Power::Print),
                    _ if !(under_std || after_std) => None,
                    "process" => Some(Power::Process),
                    "env" => Some(Power::Environment),
                    "fs" => Some(Power::Files),
                    _ => None,
                };
                found.extend(power.map(|power| (name.span().start().line, power)));
            }
            _ => {}
        }
        after_std = matches!(&token, TokenTree::Ident(name) if name == "std") || after_std && is_mark(&token, ':');
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_power_is_found_on_its_line() {
        let source = r#"use std::{fmt, fs::File};
            fn nested() { if true { eprintln!("{}", 1); } }
            fn leave() { std::process::exit(1) }
            fn tune() { std::env::var("A"); }
            fn write() { io::stdout().lock(); }"#;
        let expected = [Power::Files, Power::Print, Power::Process, Power::Environment, Power::Print];
        assert_eq!(powers_used(source).unwrap(), (1..).zip(expected).collect::<Vec<_>>());
    }

    #[test]
    fn comments_strings_and_like_names_are_not_uses() {
        let source = r#"/// println!("in an example");
            // std::process::exit(1);
            fn process(fs: std::ops::Range<u8>) { let print = "std::fs"; env!("CARGO_PKG_VERSION"); }"#;
        assert_eq!(powers_used(source).unwrap(), []);
    }
}
