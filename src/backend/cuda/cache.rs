//! Keeps slow compiles on disk. An entry is only ever a saving: any trouble with it means compiling again.

use std::io::Write;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::{env, fs};

use super::Toolkit;
use crate::{Result, hash};

/// The output of `build`, from the cache if it has `key`. The key must cover all that the build reads,
/// apart from the toolkit, which is added here.
pub fn cached(toolkit: &Toolkit, key: &str, build: impl FnOnce() -> Result<Vec<u8>>) -> Result<Vec<u8>> {
    let Some(folder) = folder() else { return build() };
    let key = hash::of([key, toolkit_hash(toolkit)]);
    let seal = |code: &[u8]| hash::of([key.as_bytes(), code]);
    let path = folder.join(&key);
    if let Ok(entry) = fs::read(&path)
        && let Some((stored_seal, code)) = entry.split_at_checked(key.len())
        && stored_seal == seal(code).as_bytes()
    {
        return Ok(code.to_vec());
    }
    let code = build()?;
    let store = || -> std::io::Result<()> {
        fs::create_dir_all(&folder)?;
        let mut file = tempfile::NamedTempFile::new_in(&folder)?;
        file.write_all(&[seal(&code).as_bytes(), &code].concat())?;
        Ok(file.persist(&path).map(drop)?)
    };
    store().ok();
    Ok(code)
}

fn folder() -> Option<PathBuf> {
    let named = env::var_os("XDG_CACHE_HOME").filter(|path| !path.is_empty()).map(PathBuf::from);
    Some(named.or_else(|| Some(env::home_dir()?.join(".cache")))?.join("ulpsweep"))
}

/// Changes when the compiler, the linker or any header is added, removed, replaced or edited.
fn toolkit_hash(toolkit: &Toolkit) -> &'static str {
    use std::os::unix::fs::MetadataExt;
    static HASH: OnceLock<String> = OnceLock::new();
    HASH.get_or_init(|| {
        let roots = toolkit
            .include
            .iter()
            .cloned()
            .chain([toolkit.nvrtc_path.clone()])
            .chain(toolkit.device_runtime().into_iter().flatten());
        let files = roots.flat_map(|root| walkdir::WalkDir::new(root).follow_links(true).sort_by_file_name()).flatten();
        // The change time, unlike the modification time, cannot be set back by a package manager.
        let stamps = files.filter_map(|file| {
            let stat = file.metadata().ok()?;
            Some(format!("{} {} {} {}", file.path().display(), stat.size(), stat.ctime(), stat.ctime_nsec()))
        });
        hash::of(stamps.chain([toolkit.nvrtc_version().to_owned()]))
    })
}
