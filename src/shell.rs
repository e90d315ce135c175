//! Commands as text that a shell reads back unchanged.

/// Whether a shell reads the word as it stands. `shlex` alone would also quote every `=` and `,`, which most options
/// have, and which mean nothing to a shell in an argument.
pub fn is_plain(word: &str) -> bool {
    !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_=.,/:+@".contains(c))
}

/// Quotes each word that needs it.
pub fn join<S: AsRef<str>>(words: impl IntoIterator<Item = S>) -> String {
    let quoter = shlex::Quoter::new().allow_nul(true);
    let quote = |word: S| match word.as_ref() {
        word if is_plain(word) => word.to_owned(),
        word => quoter.quote(word).expect("only a NUL is ever refused").into_owned(),
    };
    words.into_iter().map(quote).collect::<Vec<_>>().join(" ")
}

/// An `ulpsweep` command line, with these [`options`].
pub fn command(subcommand: &str, given: impl IntoIterator<Item = String>) -> String {
    format!("ulpsweep {subcommand} {}", options(given))
}

/// Options are given as `--name=value`, and shown with a space where that is safe.
pub fn options(given: impl IntoIterator<Item = String>) -> String {
    let words = given.into_iter().flat_map(|option| match option.split_once('=') {
        Some((name, value)) if !value.starts_with('-') => vec![name.to_owned(), value.to_owned()],
        _ => vec![option],
    });
    join(words)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_shell_reads_the_words_back() {
        let words = ["plain", "", "it's $(x) `y` \"z\"\n*", "--flag=-D A=1;", "a ^ b \\ !c"];
        let script = format!("printf '%s|' {}", super::join(words));
        let output = std::process::Command::new("sh").args(["-c", &script]).output().unwrap();
        assert_eq!(String::from_utf8(output.stdout).unwrap(), words.join("|") + "|");
    }
}
