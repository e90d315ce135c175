//! NVRTC's C interface. It is loaded by full path, so the compiler that runs is the one that is reported.

use std::ffi::{CString, c_char, c_int, c_void};
use std::path::Path;
use std::ptr::{null, null_mut};

use libloading::Library;

use super::{Version, c_string};
use crate::{Error, Result};

pub(super) type Handle = *mut c_void;
type Strings = *const *const c_char;

pub struct Nvrtc {
    /// The version, with the build number where the compiler tells it, such as `13.0.88`.
    pub version: String,
    pub release: Version,
    /// The numbers of the architectures that it compiles for, rising.
    pub architectures: Vec<u32>,
    knows_no_cache: bool,
    create: unsafe extern "C" fn(*mut Handle, *const c_char, *const c_char, c_int, Strings, Strings) -> c_int,
    compile: unsafe extern "C" fn(Handle, c_int, Strings) -> c_int,
    destroy: unsafe extern "C" fn(*mut Handle) -> c_int,
    log: Getter,
    cubin: Getter,
    ptx: Getter,
}

/// Loads one of NVIDIA's libraries for the life of the process.
pub(super) fn open(path: &Path) -> Result<&'static Library> {
    // SAFETY: NVIDIA's libraries have no initialisers with preconditions, and this one is never unloaded.
    let library = unsafe { libloading::os::unix::Library::open(Some(path), libc::RTLD_LAZY | libc::RTLD_LOCAL) };
    let library = library.map_err(|cause| Error::Unavailable(format!("cannot load {}: {cause:?}", path.display())))?;
    Ok(Box::leak(Box::new(library.into())))
}

/// # Safety
/// `F` must be the function's C signature.
pub(super) unsafe fn symbol<F: Copy>(library: &'static Library, name: &str) -> Result<F> {
    // SAFETY: the caller vouches for the type, and the library stays loaded.
    let found = unsafe { library.get::<F>(name) };
    found
        .map(|symbol| *symbol)
        .map_err(|_| Error::Unavailable(format!("the CUDA toolkit is too old: it has no {name}")))
}

/// The pair of calls that gives the size of an output, and then the output.
pub(super) struct Getter {
    size: unsafe extern "C" fn(Handle, *mut usize) -> c_int,
    data: unsafe extern "C" fn(Handle, *mut u8) -> c_int,
}

impl Getter {
    /// Looks up `name`, and `name` followed by `Size`.
    ///
    /// # Safety
    /// The two functions must have the signatures of the fields.
    pub unsafe fn named(library: &'static Library, name: &str) -> Result<Self> {
        // SAFETY: the caller vouches for both signatures.
        unsafe { Ok(Self { size: symbol(library, &format!("{name}Size"))?, data: symbol(library, name)? }) }
    }

    /// Gives the whole output, or nothing if the library fails to write it.
    ///
    /// # Safety
    /// `handle` must be a live handle of the library that the getter came from.
    pub unsafe fn fetch(&self, handle: Handle) -> Vec<u8> {
        let mut len = 0;
        // SAFETY: the handle is live, and the buffer has the size that the library asked for.
        unsafe {
            (self.size)(handle, &mut len);
            let mut bytes = vec![0; len];
            if len > 0 && (self.data)(handle, bytes.as_mut_ptr()) != 0 {
                bytes.clear();
            }
            bytes
        }
    }
}

pub(super) fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).trim_end_matches(['\0', '\n']).to_owned()
}

impl Nvrtc {
    pub fn load(path: &Path, builtins: Option<&Path>) -> Result<Self> {
        // NVRTC opens its builtins by bare name, which finds them only if they are loaded already.
        builtins.map(open).transpose()?;
        let library = open(path)?;
        // SAFETY: each field's type is the signature in nvrtc.h.
        let mut nvrtc = unsafe {
            Self {
                version: String::new(),
                release: release(library)?,
                architectures: architectures(library)?,
                knows_no_cache: true,
                create: symbol(library, "nvrtcCreateProgram")?,
                compile: symbol(library, "nvrtcCompileProgram")?,
                destroy: symbol(library, "nvrtcDestroyProgram")?,
                log: Getter::named(library, "nvrtcGetProgramLog")?,
                cubin: Getter::named(library, "nvrtcGetCUBIN")?,
                ptx: Getter::named(library, "nvrtcGetPTX")?,
            }
        };
        let empty = |nvrtc: &Self| nvrtc.compile("an empty program", "", &[], &["--dopt=on".to_owned()], true);
        let ptx = empty(&nvrtc).or_else(|_| {
            nvrtc.knows_no_cache = false;
            empty(&nvrtc)
        });
        let ptx = text(&ptx.map_err(|cause| Error::Unavailable(format!("{} is broken: {cause}", path.display())))?);
        // The banner reads "Cuda compilation tools, release 13.0, V13.0.88".
        nvrtc.version = ptx.lines().find_map(|line| line.split_once(", V")).map_or("unknown", |(_, v)| v).to_owned();
        Ok(nvrtc)
    }

    /// Compiles `source` to a cubin, or to PTX. `headers` are (name, text) pairs that it can include.
    pub fn compile(
        &self,
        name: &str,
        source: &str,
        headers: &[(&str, &str)],
        options: &[String],
        ptx: bool,
    ) -> Result<Vec<u8>> {
        // NVRTC 13.0's own cache ignores --use_fast_math and -ftz, and would hand back the wrong code.
        let no_cache = self.knows_no_cache.then_some("--no-cache");
        let options = options.iter().map(String::as_str).chain(no_cache).map(c_string).collect::<Result<Vec<_>>>()?;
        let header_names = headers.iter().map(|header| c_string(header.0)).collect::<Result<Vec<_>>>()?;
        let header_texts = headers.iter().map(|header| c_string(header.1)).collect::<Result<Vec<_>>>()?;
        let pointers = |strings: &[CString]| strings.iter().map(|s| s.as_ptr()).chain([null()]).collect::<Vec<_>>();
        let source = c_string(source)?;
        let count = headers.len() as c_int;
        let output = if ptx { &self.ptx } else { &self.cubin };
        let mut program = null_mut();
        // SAFETY: every string outlives the calls, each count is that of its array, and the program is used
        // only between its creation and its destruction.
        let (log, code) = unsafe {
            let texts = pointers(&header_texts);
            let names = pointers(&header_names);
            let file = c"kernel.cu".as_ptr();
            let status = (self.create)(&mut program, source.as_ptr(), file, count, texts.as_ptr(), names.as_ptr());
            if status != 0 {
                return Err(Error::Cuda { call: "nvrtcCreateProgram".into(), cause: format!("status {status}") });
            }
            let status = (self.compile)(program, options.len() as c_int, pointers(&options).as_ptr());
            let code = (status == 0).then(|| output.fetch(program));
            let log = self.log.fetch(program);
            (self.destroy)(&mut program);
            (text(&log), code)
        };
        match code {
            Some(code) if !code.is_empty() => Ok(code),
            Some(_) => {
                Err(Error::Compile { what: name.into(), log: "these flags make NVRTC produce no machine code".into() })
            }
            None => Err(Error::Compile { what: name.into(), log }),
        }
    }
}

fn release(nvrtc: &'static Library) -> Result<Version> {
    let mut release = Version::default();
    // SAFETY: the signature is that in nvrtc.h, whose ints have the size of these fields and are not negative.
    unsafe {
        let get: unsafe extern "C" fn(*mut u32, *mut u32) -> c_int = symbol(nvrtc, "nvrtcVersion")?;
        get(&mut release.major, &mut release.minor);
    }
    Ok(release)
}

fn architectures(nvrtc: &'static Library) -> Result<Vec<u32>> {
    // SAFETY: the signatures are those in nvrtc.h, and the array has the length that the library asked for.
    unsafe {
        let count: unsafe extern "C" fn(*mut c_int) -> c_int = symbol(nvrtc, "nvrtcGetNumSupportedArchs")?;
        let list: unsafe extern "C" fn(*mut u32) -> c_int = symbol(nvrtc, "nvrtcGetSupportedArchs")?;
        let mut len = 0;
        count(&mut len);
        let mut numbers = vec![0; len as usize];
        list(numbers.as_mut_ptr());
        Ok(numbers)
    }
}
