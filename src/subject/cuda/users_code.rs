//! Lets NVRTC compile files that were written for nvcc. `kernels/standard/` stands in for the standard library.

use crate::Result;
use crate::backend::cuda::Build;
use crate::subject::CompilerOptions;
pub use crate::subject::expression::returning;

macro_rules! stand_ins {
    ($($file:literal: $names:literal,)+) => {
        [$(StandIn {
            path: concat!("ulpsweep/standard/", $file),
            text: include_str!(concat!("../../../kernels/standard/", $file)),
            names: $names,
        }),+]
    };
}

/// NVRTC's option that takes every unmarked function to be the device's.
pub(super) const ALL_ON_DEVICE: &str = "--device-as-default-execution-space";

struct StandIn {
    path: &'static str,
    text: &'static str,
    /// The headers that it stands for.
    names: &'static str,
}

/// The prelude also answers to headers of which device code can use nothing, since files often include those.
const STAND_INS: [StandIn; 7] = stand_ins! {
    "prelude.h": "assert.h cassert stddef.h cstddef stdlib.h cstdlib string.h cstring stdbool.h initializer_list \
                  iostream memory stdexcept string vector",
    "host.h": "cuda_runtime.h cuda_runtime_api.h device_launch_parameters.h stdio.h cstdio",
    "integers.h": "stdint.h cstdint inttypes.h cinttypes limits.h climits",
    "math.h": "math.h cmath float.h cfloat",
    "type_traits.h": "type_traits",
    "limits.h": "limits",
    "utility.h": "algorithm array bit utility",
};

/// The lines that include the user's files, after what nvcc would have declared for them.
pub fn include_lines(compiler: &CompilerOptions) -> Result<String> {
    Ok(format!("#include \"{}\"\n{}", STAND_INS[0].path, compiler.include_lines()?))
}

/// Gives a build what [`include_lines`] needs.
pub fn with_standard_headers(mut build: Build) -> Build {
    for StandIn { path, text, names } in STAND_INS {
        build.headers.push((path.into(), text.into()));
        build.headers.extend(names.split_whitespace().map(|name| (name.into(), format!("#include \"{path}\"\n"))));
    }
    // NVRTC 12.1 refuses an option that is given twice.
    build.flags.retain(|flag| flag != ALL_ON_DEVICE && flag != "-default-device");
    build.options.push(ALL_ON_DEVICE.into());
    build
}
