//! LZ4 blocks that start with their size, for what a server saves.

/// LZ4 cannot shrink anything by more, so a larger size is damage and is never allocated.
const MAX_RATIO: usize = 256;

pub fn compress(bytes: &[u8]) -> Vec<u8> {
    lz4_flex::block::compress_prepend_size(bytes)
}

/// `None` if the bytes are damaged.
pub fn decompress(bytes: &[u8]) -> Option<Vec<u8>> {
    let (size, block) = lz4_flex::block::uncompressed_size(bytes).ok()?;
    (size / MAX_RATIO <= block.len()).then(|| lz4_flex::block::decompress(block, size).ok())?
}
