//! The GPU's own matrix instructions, as the subjects `cuda` and `cuda-mma` of a matrix product.

use bytemuck::{Pod, Zeroable};

use super::copies::DeviceRoom;
use crate::backend::cuda::{Build, Cuda, Feature, Grid, Kernel};
use crate::backend::{DeviceCode, Needs};
use crate::float::{BF16, F16, F32, row};
use crate::gpu_judge::{ResidentProduct, ResidentResult};
use crate::reference::{ComputeType, Function, ShapedFunction};
use crate::subject::{Kind, MatrixInstruction, OpenedShaped, Opening, OptionGroup, Usage};
use crate::sweep::Source;
use crate::sweep::arrays::Arguments;
use crate::sweep::shaped::{Shape, ShapedSubject};
use crate::{Error, Result};

/// TF32 has 10 fraction bits.
const TF32: Option<ComputeType> = Some(ComputeType::Bits(11));
/// The fp8 instructions of Ada and Hopper add with 13 fraction bits.
const IN_FP8: Option<ComputeType> = Some(ComputeType::Bits(14));

pub const INSTRUCTIONS: &[MatrixInstruction] = &[
    MatrixInstruction { format: F16, to: F32, compute_type: None, type_name: "f16" },
    MatrixInstruction { format: BF16, to: F32, compute_type: None, type_name: "bf16" },
    MatrixInstruction { format: F32, to: F32, compute_type: TF32, type_name: "tf32" },
    MatrixInstruction { format: row("e4m3"), to: F32, compute_type: IN_FP8, type_name: "e4m3" },
    MatrixInstruction { format: row("e5m2"), to: F32, compute_type: IN_FP8, type_name: "e5m2" },
    MatrixInstruction { format: row("i8"), to: row("i32"), compute_type: None, type_name: "s8" },
];

/// The only target that has `wgmma` ends with this.
const HOPPER: &str = "_90a";
/// A block of `kernels/tensor_cores.cu` has so many threads, for so many rows and columns.
const BLOCK_THREADS: u32 = 128;
const BLOCK_ROWS: usize = 64;
const BLOCK_COLUMNS: usize = 8;
/// One instruction takes this many bytes of each row.
const STEP_BYTES: u32 = 32;

#[derive(Clone, Copy, PartialEq)]
pub enum Instructions {
    /// `wgmma` where the target has it, and otherwise `mma.sync`.
    Newest,
    Mma,
}

impl Instructions {
    pub fn build(self, opening: Opening<&ShapedFunction>) -> Result<Build> {
        let Opening { function, options, backend, .. } = opening;
        let signature = function.signature;
        let is_it = |own: &&MatrixInstruction| [own.format, own.to] == [signature.operand, signature.result];
        let missing =
            || Error::Usage(format!("there is no {} with a result in {}", opening.name(), signature.result.name));
        let &MatrixInstruction { format, to, type_name, .. } = INSTRUCTIONS.iter().find(is_it).ok_or_else(missing)?;
        let arch = backend.cuda.arch_or_specific(options.gpu.arch.as_deref())?;
        let has_wgmma = self == Self::Newest && arch.ends_with(HOPPER);
        let features = match () {
            _ if has_wgmma => Vec::new(),
            _ if format.is_float() && format.bits == 8 => vec![Feature::Fp8TensorCores, Feature::Fp8Mma],
            _ => vec![Feature::TensorCores],
        };
        let definitions = [
            format!("TYPE={type_name}"),
            format!("BYTES={}", format.bits / 8),
            format!("STEP={}", STEP_BYTES * 8 / format.bits),
            format!("IS_FLOAT={}", u8::from(to.is_float())),
            format!("WGMMA={}", u8::from(has_wgmma)),
        ];
        Ok(Build {
            name: opening.name(),
            source: include_str!("../../../kernels/tensor_cores.cu").into(),
            options: definitions.map(|own| format!("-DULPSWEEP_{own}")).into(),
            flags: options.compiler.arguments(),
            arch,
            built_in: true,
            features,
            ..Build::default()
        })
    }

    pub fn open(self, opening: Opening<&ShapedFunction>) -> Result<OpenedShaped> {
        let cuda = &opening.backend.cuda;
        let image = cuda.compile_cached(&self.build(opening)?)?;
        let kernel = cuda.gpu()?.load(&image)?.kernel("ulpsweep_product")?;
        Ok(OpenedShaped::OnGpu(Box::new(TensorCores {
            cuda,
            kernel,
            code_hash: image.hash(),
            room: DeviceRoom::default(),
        })))
    }
}

/// `Product` in `kernels/tensor_cores.cu`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Params {
    addresses: [u64; 3],
    counts: [usize; 3],
}

struct TensorCores {
    cuda: &'static Cuda,
    kernel: Kernel,
    code_hash: String,
    room: DeviceRoom,
}

impl TensorCores {
    fn launch(&self, arguments: &mut Arguments, shape: &Shape, resident: Option<&ResidentResult>) -> Result<()> {
        let counts @ [rows, columns, _] = std::array::from_fn(|place| shape.counts[place]);
        let blocks = (rows.div_ceil(BLOCK_ROWS) * columns.div_ceil(BLOCK_COLUMNS)) as u32;
        self.room.with_copies(self.cuda.gpu()?, arguments, resident, |copies| {
            let params = Params { addresses: std::array::from_fn(|place| copies.addresses[place]), counts };
            // SAFETY: `Params` mirrors the kernel's struct, and the copies last until the GPU has been waited for.
            unsafe { copies.stream.launch(&self.kernel, Grid { blocks, threads: BLOCK_THREADS }, &params) }
        })
    }
}

impl ShapedSubject for TensorCores {
    fn call(&self, arguments: &mut Arguments, shape: &Shape) -> Result<()> {
        self.launch(arguments, shape, None)
    }

    fn code_hash(&self) -> String {
        self.code_hash.clone()
    }
}

impl ResidentProduct for TensorCores {
    fn call_resident(&self, arguments: &mut Arguments, shape: &Shape, result: &ResidentResult) -> Result<()> {
        self.launch(arguments, shape, Some(result))
    }
}

pub struct CudaMma;

impl Kind for CudaMma {
    fn usage(&self) -> Usage {
        Usage {
            name: "cuda-mma",
            argument: None,
            about: "for matmul, the instruction mma.sync, even on a GPU that has wgmma",
        }
    }

    fn reads(&self, _: &str) -> &'static [OptionGroup] {
        &[OptionGroup::Flags, OptionGroup::Preprocessor, OptionGroup::Arch]
    }

    fn needs(&self) -> Needs {
        Needs::CUDA_GPU
    }

    fn implements(&self, _: Function) -> bool {
        false
    }

    fn open(&self, opening: Opening) -> Result<Box<dyn Source>> {
        Err(Error::Usage(format!("there is no {}", opening.name())))
    }

    fn matrix_instructions(&self) -> &'static [MatrixInstruction] {
        INSTRUCTIONS
    }

    fn open_shaped(&self, opening: Opening<&ShapedFunction>) -> Result<OpenedShaped> {
        Instructions::Mma.open(opening)
    }

    fn build_shaped(&self, opening: Opening<&ShapedFunction>) -> Result<Option<DeviceCode>> {
        Ok(Some(DeviceCode::Cuda(Instructions::Mma.build(opening)?)))
    }
}
