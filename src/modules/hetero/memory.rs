//! The kinds of memory that an object can live in, and what each needs of the device.

use crate::backend::cuda::Attribute;
use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Memory {
    Heap,
    Pinned,
    Managed,
    /// A `__managed__` variable.
    Variable,
}

impl Memory {
    /// Fails if the device cannot use this memory. `contended` is whether both sides use the object at once, and
    /// `has` asks the device for an attribute.
    pub fn check_support(self, contended: bool, has: impl Fn(Attribute) -> Result<bool>) -> Result<()> {
        use Attribute::*;
        let require = |attribute, name: &str, what: &str| {
            let lack = || Error::Unsupported(format!("host and device cannot use {what}: {name} is 0"));
            if has(attribute)? { Ok(()) } else { Err(lack()) }
        };
        match self {
            Self::Heap => {}
            Self::Pinned => {
                require(CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY, "canMapHostMemory", "pinned memory")?;
                if contended {
                    let attribute = CU_DEVICE_ATTRIBUTE_HOST_NATIVE_ATOMIC_SUPPORTED;
                    require(attribute, "hostNativeAtomicSupported", "pinned memory at once")?;
                }
            }
            Self::Managed | Self::Variable => {
                require(CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY, "managedMemory", "managed memory")?;
                if contended {
                    let attribute = CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS;
                    require(attribute, "concurrentManagedAccess", "managed memory at once")?;
                }
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_the_device_lacks_is_skipped() {
        use Attribute::*;
        let reason = |memory: Memory, contended, lacking| {
            memory.check_support(contended, |attribute| Ok(attribute != lacking)).err().map(|error| error.to_string())
        };
        let native = CU_DEVICE_ATTRIBUTE_HOST_NATIVE_ATOMIC_SUPPORTED;
        let concurrent = CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS;
        assert!(reason(Memory::Pinned, true, native).unwrap().ends_with("hostNativeAtomicSupported is 0"));
        assert_eq!([reason(Memory::Pinned, false, native), reason(Memory::Pinned, true, concurrent)], [None, None]);
        for memory in [Memory::Managed, Memory::Variable] {
            assert!(reason(memory, true, concurrent).unwrap().ends_with("concurrentManagedAccess is 0"));
            assert!(reason(memory, false, CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY).is_some());
            assert_eq!([reason(memory, false, concurrent), reason(memory, true, native)], [None, None]);
        }
    }
}
