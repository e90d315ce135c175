//! The machine that a run used, and how the setups of two runs differ.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The machine. What a run did not use is empty.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Environment {
    pub tool_version: String,
    pub cpu: String,
    pub cpu_features: String,
    pub gpu: String,
    pub gpu_arch: String,
    pub driver: String,
    pub nvrtc: String,
    pub headers: String,
    pub cccl: String,
}

/// One thing about how a run or a sweep was set up.
#[derive(Clone, Copy, Debug, PartialEq, strum::Display, serde_with::SerializeDisplay)]
#[strum(serialize_all = "lowercase")]
pub enum Setting {
    #[strum(to_string = "ulpsweep")]
    ToolVersion,
    #[strum(to_string = "CPU")]
    Cpu,
    #[strum(to_string = "CPU features")]
    CpuFeatures,
    #[strum(to_string = "GPU")]
    Gpu,
    #[strum(to_string = "GPU architecture")]
    GpuArch,
    Driver,
    #[strum(to_string = "NVRTC")]
    Nvrtc,
    #[strum(to_string = "CUDA headers")]
    Headers,
    #[strum(to_string = "CCCL")]
    Cccl,
    #[strum(to_string = "PyTorch")]
    PyTorch,
    #[strum(to_string = "Triton")]
    Triton,
    #[strum(to_string = "JAX")]
    Jax,
    #[strum(to_string = "NumPy")]
    NumPy,
    Subject,
    Reference,
    Flags,
    Launch,
    Tolerance,
    Rule,
    Inputs,
    #[strum(to_string = "set of inputs")]
    InputSet,
    #[strum(to_string = "code hash")]
    CodeHash,
    Accumulation,
}

/// A setting that is not as it was.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct SettingChange {
    #[serde(rename = "what")]
    pub setting: Setting,
    pub old: String,
    pub new: String,
}

impl SettingChange {
    /// Compares two lists of the same settings in the same order.
    pub fn between<const N: usize>(old: [(Setting, String); N], new: [(Setting, String); N]) -> Vec<Self> {
        let changed = old.into_iter().zip(new).filter(|(old, new)| old != new);
        changed.map(|((setting, old), (_, new))| Self { setting, old, new }).collect()
    }
}

impl fmt::Display for SettingChange {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let shown = |text: &str| if text.is_empty() { "(none)".to_owned() } else { text.to_owned() };
        write!(f, "{}: {} -> {}", self.setting, shown(&self.old), shown(&self.new))
    }
}

impl Environment {
    /// Lists each setting with its value, in the order in which they are shown.
    pub fn settings(&self) -> [(Setting, String); 9] {
        let Self { tool_version, cpu, cpu_features, gpu, gpu_arch, driver, nvrtc, headers, cccl } = self.clone();
        [
            (Setting::ToolVersion, tool_version),
            (Setting::Cpu, cpu),
            (Setting::CpuFeatures, cpu_features),
            (Setting::Gpu, gpu),
            (Setting::GpuArch, gpu_arch),
            (Setting::Driver, driver),
            (Setting::Nvrtc, nvrtc),
            (Setting::Headers, headers),
            (Setting::Cccl, cccl),
        ]
    }

    pub fn changes(&self, new: &Self) -> Vec<SettingChange> {
        SettingChange::between(self.settings(), new.settings())
    }

    /// Finds a change that keeps parts of a run from being one run. A cluster's nodes may differ in their
    /// CPUs, since the reference does not depend on the CPU.
    pub fn conflict(&self, new: &Self) -> Option<SettingChange> {
        self.changes(new).into_iter().find(|change| !matches!(change.setting, Setting::Cpu | Setting::CpuFeatures))
    }
}
