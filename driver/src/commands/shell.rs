//! Messages in cargo's manner.

use clap::builder::styling::{AnsiColor, Style, Styles};
use std::fmt::Display;

pub const GOOD: Style = AnsiColor::BrightGreen.on_default().bold();
pub const BAD: Style = AnsiColor::BrightRed.on_default().bold();
pub const NOTABLE: Style = AnsiColor::Yellow.on_default().bold();

pub const HELP_STYLES: Styles = Styles::styled()
    .header(GOOD)
    .usage(GOOD)
    .literal(AnsiColor::BrightCyan.on_default().bold())
    .placeholder(AnsiColor::Cyan.on_default())
    .error(BAD);

pub fn set_color(choice: clap::ColorChoice) {
    match choice {
        clap::ColorChoice::Auto => {}
        clap::ColorChoice::Always => anstream::ColorChoice::Always.write_global(),
        clap::ColorChoice::Never => anstream::ColorChoice::Never.write_global(),
    }
}

pub fn status(verb: &str, message: impl Display) {
    anstream::eprintln!("{GOOD}{verb:>12}{GOOD:#} {message}");
}

pub fn warning(message: impl Display) {
    anstream::eprintln!("{NOTABLE}warning{NOTABLE:#}: {message}");
}

pub fn error(message: impl Display) {
    anstream::eprintln!("{BAD}error{BAD:#}: {message}");
}

/// `1 crate`, `2 crates`.
pub fn counted<N: Display + PartialEq + From<u8>>(count: N, noun: &str) -> String {
    format!("{count} {noun}{}", if count == N::from(1) { "" } else { "s" })
}
