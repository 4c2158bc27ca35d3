//! The large pieces of memory that small blocks are cut from.

use std::alloc::{GlobalAlloc, Layout};

use mimalloc::MiMalloc;

use super::expect_memory;

/// The size of a huge page. A chunk's address is a multiple of it.
pub const CHUNK: usize = 2 << 20;
/// A heap with so few chunks is not worth rounding up to huge pages.
const PLAIN_CHUNKS: usize = 1;

const PER_REGION: usize = 15;
/// It takes up memory only as it is used. One chunk's worth goes to aligning the rest, since an
/// allocator writes to the start of what it gives, and that would rule out a huge page there.
const REGION: Layout = Layout::new::<[u8; (PER_REGION + 1) * CHUNK]>();

#[derive(Default)]
pub struct Chunks {
    regions: Vec<*mut u8>,
    pub count: usize,
}

impl Chunks {
    pub fn add(&mut self) -> *mut u8 {
        let (region, place) = (self.count / PER_REGION, self.count % PER_REGION);
        if place == 0 {
            self.regions.push(expect_memory(unsafe { MiMalloc.alloc(REGION) }));
        }
        let chunk = self.regions[region].map_addr(|start| (start / CHUNK + 1 + place) * CHUNK);
        self.count += 1;
        if self.count > PLAIN_CHUNKS {
            ask_for_huge_page(chunk);
        }
        chunk
    }
}

impl Drop for Chunks {
    fn drop(&mut self) {
        self.regions.iter().for_each(|&region| unsafe { MiMalloc.dealloc(region, REGION) });
    }
}

/// The collector and the table of strings reach all over the heap. With small pages, nearly every
/// reach would miss the processor's cache of addresses.
#[cfg(target_os = "linux")]
fn ask_for_huge_page(chunk: *mut u8) {
    use std::ffi::{c_int, c_void};

    const MADV_HUGEPAGE: c_int = 14;
    unsafe extern "C" {
        fn madvise(start: *mut c_void, size: usize, advice: c_int) -> c_int;
    }
    unsafe { madvise(chunk.cast(), CHUNK, MADV_HUGEPAGE) };
}

#[cfg(not(target_os = "linux"))]
fn ask_for_huge_page(_chunk: *mut u8) {}
