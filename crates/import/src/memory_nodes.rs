//! The NUMA node of each block of physical memory.

use pitot_ingest::Fields;

const VERSION: u64 = 1;
const MAX_NODES: u64 = 1024;

#[derive(Clone, Default)]
pub(crate) struct MemoryNodes {
    block_bytes: u64,
    /// Each with a bit for each of its blocks.
    nodes: Vec<(u32, Vec<u8>)>,
}

impl MemoryNodes {
    pub fn parse(fields: &mut Fields) -> Option<Self> {
        fields.u64().filter(|&version| version == VERSION)?;
        let (block_bytes, count) = (fields.u64()?, fields.u64()?);
        let node = |_| {
            let (id, _size, bits) = (fields.u64()?, fields.u64()?, fields.u64()?);
            Some((id.try_into().ok()?, fields.words(bits.div_ceil(64))?.into()))
        };
        let nodes = (0..count.min(MAX_NODES)).map(node).collect::<Option<_>>()?;
        Some(Self { block_bytes, nodes })
    }

    /// A sample without a physical address has 0. A block may span two nodes, and then tells nothing.
    pub fn node_of(&self, address: u64) -> Option<u32> {
        let block = address
            .checked_div(self.block_bytes)
            .filter(|_| address != 0)?;
        let has_block = |(_, bits): &&(u32, Vec<u8>)| {
            (bits.get((block / 8) as usize)).is_some_and(|byte| byte >> (block % 8) & 1 == 1)
        };
        let mut owners = self.nodes.iter().filter(has_block);
        Some(owners.next()?.0).filter(|_| owners.next().is_none())
    }
}
