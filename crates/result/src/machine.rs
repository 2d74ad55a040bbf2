//! The machine that a part was recorded on.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Machine {
    pub host: String,
    pub boot_id: String,
    pub kernel: String,
    pub arch: String,
    pub cpu_name: String,
    /// Of the CPU's widest vectors. Absent for an import.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub vector_bits: Option<u32>,
    /// The CPUs that were online.
    pub cpus: Vec<Cpu>,
}

/// A logical CPU and its place in the topology, where the kernel tells it.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Cpu {
    pub id: u32,
    pub core: Option<u32>,
    pub socket: Option<u32>,
    pub node: Option<u32>,
}
