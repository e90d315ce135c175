//! Asks the dynamic loader which objects it has loaded, and which of them link to which.

use std::collections::BTreeSet;
use std::ffi::{CStr, OsStr, c_char, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// Tags of an ELF dynamic section.
const DT_NULL: isize = 0;
const DT_NEEDED: isize = 1;
const DT_STRTAB: isize = 5;
const DT_SONAME: isize = 14;

/// `ElfW(Dyn)` in <link.h>.
#[repr(C)]
struct DynamicEntry {
    tag: isize,
    value: usize,
}

/// The public part of `struct link_map` in <link.h>.
#[repr(C)]
struct LinkMap {
    base: usize,
    name: *const c_char,
    dynamic: *const DynamicEntry,
    next: *const LinkMap,
    previous: *const LinkMap,
}

/// The address of the loader's entry for an object that is never unloaded.
#[derive(Clone, Copy, PartialEq)]
pub struct Handle(usize);

/// A program or a library in memory.
pub struct Object {
    handle: Handle,
    /// As the loader found it, with no symbolic link resolved.
    path: PathBuf,
    soname: Option<PathBuf>,
    /// The names of the libraries that it links to.
    needed: Vec<PathBuf>,
}

impl Handle {
    /// # Safety
    ///
    /// `library` must come from `dlopen` or `dlmopen`, and must never be closed.
    pub unsafe fn of(library: *mut c_void) -> Self {
        let mut map: *const LinkMap = std::ptr::null();
        // SAFETY: the caller vouches for the handle, and this request writes one pointer.
        unsafe { libc::dlinfo(library, libc::RTLD_DI_LINKMAP, (&raw mut map).cast()) };
        Self(map as usize)
    }

    pub fn of_program() -> Self {
        // SAFETY: a null name opens the program itself, which cannot fail and is never unloaded.
        unsafe { Self::of(libc::dlopen(std::ptr::null(), libc::RTLD_LAZY)) }
    }

    /// Every object in this one's namespace, in the order of loading.
    pub fn namespace(self) -> Vec<Object> {
        let mut objects = Vec::new();
        // SAFETY: our own entry is never freed, and under the loader's lock no other is added or removed.
        with_loader_locked(&mut |_| unsafe {
            let mut map = self.0 as *const LinkMap;
            while let Some(entry) = map.as_ref().filter(|entry| !entry.previous.is_null()) {
                map = entry.previous;
            }
            while let Some(entry) = map.as_ref() {
                objects.push(Object::read(entry));
                map = entry.next;
            }
        });
        objects
    }

    /// The files of all that this object links to, directly or not.
    pub fn dependencies(self) -> Vec<PathBuf> {
        let objects = self.namespace();
        let linked = self.linked_among(&objects).into_iter().map(|place| &objects[place]);
        linked.filter(|object| object.handle != self).filter_map(Object::file).collect()
    }

    /// For the program: the files that were loaded as it started. Unlike its dependencies, they include those of
    /// `LD_PRELOAD`, which the loader puts first.
    pub fn loaded_at_start(self) -> Vec<PathBuf> {
        let objects = self.namespace();
        let count = self.linked_among(&objects).last().map_or(0, |last| last + 1);
        objects[..count].iter().filter_map(Object::file).collect()
    }

    /// The places in `objects` of this one and its dependencies. Like the loader, it takes the first of each name.
    fn linked_among(self, objects: &[Object]) -> BTreeSet<usize> {
        let mut found = BTreeSet::new();
        let mut waiting = Vec::from_iter(objects.iter().position(|object| object.handle == self));
        while let Some(place) = waiting.pop() {
            if found.insert(place) {
                let named = |name: &PathBuf| objects.iter().position(|object| object.answers_to(name));
                waiting.extend(objects[place].needed.iter().filter_map(named));
            }
        }
        found
    }
}

impl Object {
    /// # Safety
    ///
    /// The entry must be the loader's, and must stay loaded during the call.
    unsafe fn read(map: &LinkMap) -> Self {
        // SAFETY: the loader's names are C strings. A dynamic section ends with DT_NULL, and the names in it are
        // offsets of C strings in its string table.
        unsafe {
            let text = |start: *const c_char| PathBuf::from(OsStr::from_bytes(CStr::from_ptr(start).to_bytes()));
            let mut entries = Vec::new();
            let mut next = map.dynamic;
            while let Some(entry) = next.as_ref().filter(|entry| entry.tag != DT_NULL) {
                entries.push(entry);
                next = next.add(1);
            }
            let values = |tag| entries.iter().filter(move |entry| entry.tag == tag).map(|entry| entry.value);
            // The loader turns this offset into an address, except where the section is read-only.
            let strings = values(DT_STRTAB).next().map(|at| if at < map.base { map.base + at } else { at });
            let names = |tag| values(tag).filter_map(move |offset| Some(text((strings? + offset) as *const c_char)));
            Self {
                handle: Handle(std::ptr::from_ref(map) as usize),
                path: text(map.name),
                soname: names(DT_SONAME).next(),
                needed: names(DT_NEEDED).collect(),
            }
        }
    }

    fn answers_to(&self, name: &Path) -> bool {
        // The loader has expanded a name such as `$ORIGIN/libm.so`, so only its last part is left to go by.
        let by_last_part = name.components().count() == 1 || name.as_os_str().as_bytes().contains(&b'$');
        self.path == name
            || self.soname.as_deref() == Some(name)
            || by_last_part && self.path.file_name() == name.file_name()
    }

    /// The program, the kernel's vDSO and code that was loaded from memory have no file to name.
    pub fn file(&self) -> Option<PathBuf> {
        let in_memory = self.path.starts_with("/proc/self/fd") || self.path.as_os_str().is_empty();
        let vdso = ["linux-vdso", "linux-gate"].iter().any(|name| self.path.to_string_lossy().starts_with(name));
        (!in_memory && !vdso).then(|| self.path.clone())
    }
}

/// How many objects this process has ever loaded, in all namespaces.
pub fn loads() -> u64 {
    let mut loads = 0;
    with_loader_locked(&mut |info| loads = info.dlpi_adds);
    loads
}

type Visitor<'a> = &'a mut dyn FnMut(&libc::dl_phdr_info);

/// Calls `visit` once, while `dl_iterate_phdr` holds the lock that guards the lists of all namespaces.
fn with_loader_locked(mut visit: Visitor) {
    unsafe extern "C" fn first_only(info: *mut libc::dl_phdr_info, _: usize, visit: *mut c_void) -> c_int {
        // SAFETY: the loader passes a valid description, and the pointer that it was given below.
        unsafe { (*visit.cast::<Visitor>())(&*info) };
        1
    }
    // SAFETY: the callback has the signature in <link.h>, and `visit` outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(first_only), (&raw mut visit).cast()) };
}
