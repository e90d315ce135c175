//! What a report or a diff has to tell, before it is laid out as plain text or as Markdown.

/// GitHub takes a comment of up to 65,536 characters.
const MARKDOWN_BYTES: usize = 60_000;
/// One item may not crowd out all others.
const ITEM_CHARACTERS: usize = 3000;

pub struct Listing {
    /// The verdict. It holds no text of the user's.
    pub headline: String,
    /// The worst comes first.
    pub items: Vec<Item>,
}

pub struct Item {
    /// A word of ours, such as `fail`.
    pub tag: String,
    /// What it is about. It is empty for an item that sums up many sweeps.
    pub name: String,
    pub lines: Vec<String>,
}

impl Listing {
    /// Each item under its tag, and then the headline, where a terminal leaves it in sight.
    pub fn text(&self, tag_width: usize) -> String {
        let mut lines = Vec::new();
        for Item { tag, name, lines: own } in &self.items {
            let name = if name.is_empty() { String::new() } else { format!("{name}: ") };
            let text = own.join("\n").replace('\n', &format!("\n{:tag_width$} ", ""));
            lines.push(format!("{tag:<tag_width$} {name}{text}"));
        }
        lines.extend((!lines.is_empty()).then(String::new));
        lines.push(self.headline.clone());
        lines.join("\n")
    }

    /// The user's text is only ever in code, where Markdown reads no markup, link or mention.
    pub fn markdown(&self) -> String {
        let mut page = format!("### ulpsweep: {}\n", self.headline);
        for (shown, item) in self.items.iter().enumerate() {
            let section = item.markdown();
            if page.len() + section.len() > MARKDOWN_BYTES {
                return format!("{page}\n{} more are left out for lack of room.\n", self.items.len() - shown);
            }
            page += &section;
        }
        page
    }
}

impl Item {
    fn markdown(&self) -> String {
        let name = shortened(&super::junit::spelled(&self.name).replace('\n', " "));
        let span = if name.is_empty() { name } else { format!(" {0} {name} {0}", fence_around(&name, 1)) };
        let text = shortened(&super::junit::spelled(&self.lines.join("\n")));
        format!("\n**{}**{span}\n{1}text\n{text}\n{1}\n", self.tag, fence_around(&text, 3))
    }
}

fn shortened(text: &str) -> String {
    match text.char_indices().nth(ITEM_CHARACTERS) {
        Some((end, _)) => format!("{} ...", &text[..end]),
        None => text.into(),
    }
}

/// A run of backticks that is longer than any in the text, so that the text cannot end it.
fn fence_around(text: &str, least: usize) -> String {
    let longest = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest + 1))
}
