//! The small blocks, which are nearly all of them.
//!
//! Lua's collector frees blocks in no useful order, so a list of free blocks would miss the cache at
//! each step. Here a free block is a bit, and blocks are handed out in the order of their addresses.
//! A page holds blocks of one size, until all of them are free.

use std::ptr::null_mut;

use super::chunks::{CHUNK, Chunks};

/// Sizes and addresses are multiples of this.
pub const GRAIN: usize = 16;
pub const MAX_SMALL: usize = 512;

const PAGE: usize = 16 << 10;

/// The bytes that one word of bits stands for.
const WORD_SPAN: usize = 64 * GRAIN;
/// A chunk's first page has a bit for each grain of the chunk, which is set where a free block starts.
const _: () = assert!(CHUNK / WORD_SPAN * size_of::<u64>() <= PAGE);

/// The word that has the bit for `place`.
fn word_of(place: *mut u8) -> *mut u64 {
    let offset = place.addr() % CHUNK;
    place.wrapping_sub(offset).cast::<u64>().wrapping_add(offset / WORD_SPAN)
}

fn bit_of(place: *mut u8) -> u64 {
    1 << (place.addr() / GRAIN % 64)
}

fn spans_of(page: *mut u8) -> impl DoubleEndedIterator<Item = *mut u8> {
    (0..PAGE / WORD_SPAN).map(move |index| page.wrapping_add(index * WORD_SPAN))
}

/// The free blocks of one size.
struct Supply {
    /// Those that are next, from `span` on. They have been taken out of their word.
    bits: u64,
    span: *mut u8,
    /// Where there are more, the last first.
    spans: Vec<*mut u8>,
}

pub struct SmallBlocks {
    /// By their size in grains.
    supplies: [Supply; MAX_SMALL / GRAIN + 1],
    /// Those in use, each with the size of its blocks in grains.
    pages: Vec<(*mut u8, usize)>,
    empty_pages: Vec<*mut u8>,
    chunks: Chunks,
    freed_since_survey: usize,
}

impl SmallBlocks {
    pub fn new() -> Self {
        let empty = |_| Supply { bits: 0, span: null_mut(), spans: Vec::new() };
        Self {
            supplies: std::array::from_fn(empty),
            pages: Vec::new(),
            empty_pages: Vec::new(),
            chunks: Chunks::default(),
            freed_since_survey: 0,
        }
    }

    #[inline(always)]
    pub fn take(&mut self, size: usize) -> *mut u8 {
        let grains = size.div_ceil(GRAIN);
        if self.supplies[grains].bits == 0 {
            self.refill(grains);
        }
        let supply = &mut self.supplies[grains];
        let block = supply.span.wrapping_add(supply.bits.trailing_zeros() as usize * GRAIN);
        supply.bits &= supply.bits - 1;
        block
    }

    /// # Safety
    /// `block` must have come from `take`, and not be used again.
    #[inline(always)]
    pub unsafe fn give_back(&mut self, block: *mut u8, size: usize) {
        unsafe { *word_of(block) |= bit_of(block) };
        self.freed_since_survey += size;
    }

    #[inline(never)]
    fn refill(&mut self, grains: usize) {
        // A survey looks at every page, so it waits until it will find enough.
        if self.freed_since_survey > self.pages.len() * PAGE / 16 {
            self.survey();
        }
        let supply = &mut self.supplies[grains];
        let Some(span) = supply.spans.pop() else {
            self.add_page(grains);
            return self.refill(grains);
        };
        (supply.span, supply.bits) = (span, unsafe { word_of(span).replace(0) });
    }

    /// Finds the blocks that have been given back.
    fn survey(&mut self) {
        self.freed_since_survey = 0;
        self.supplies.iter_mut().for_each(|supply| supply.spans.clear());
        self.pages.retain(|&(page, grains)| {
            let free_in = |span| unsafe { *word_of(span) }.count_ones() as usize;
            let is_empty = spans_of(page).map(free_in).sum::<usize>() == PAGE / GRAIN / grains;
            if is_empty {
                self.empty_pages.push(page);
            } else {
                let spans = spans_of(page).rev().filter(|&span| free_in(span) > 0);
                self.supplies[grains].spans.extend(spans);
            }
            !is_empty
        });
    }

    fn add_page(&mut self, grains: usize) {
        let page = self.empty_pages.pop().unwrap_or_else(|| self.add_chunk());
        // A word's blocks are those of the first word, shifted.
        let pattern = (0..64).step_by(grains).fold(0_u64, |bits, grain| bits | 1 << grain);
        let mut first = 0;
        for span in spans_of(page) {
            let bits = pattern << first;
            unsafe { *word_of(span) = bits };
            first = grains - 1 - bits.leading_zeros() as usize;
        }
        if first > 0 {
            // The last block would reach beyond the page.
            let last = page.wrapping_add(PAGE - (grains - first) * GRAIN);
            unsafe { *word_of(last) &= !bit_of(last) };
        }
        let spans = spans_of(page).rev().filter(|&span| unsafe { *word_of(span) } != 0);
        self.supplies[grains].spans.extend(spans);
        self.pages.push((page, grains));
    }

    /// Gives one of its pages.
    fn add_chunk(&mut self) -> *mut u8 {
        let chunk = self.chunks.add();
        let page = |index| chunk.wrapping_add(index * PAGE);
        self.empty_pages.extend((2..CHUNK / PAGE).rev().map(page));
        page(1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_never_overlap_and_room_is_used_again_for_other_sizes() {
        let (mut random, mut blocks) = (fastrand::Rng::with_seed(1), SmallBlocks::new());
        let mut held = Vec::new();
        for round in 0..40 {
            for _ in 0..10_000 {
                let (size, mark) = (random.usize(1..=32) + 12 * round, random.u8(..));
                let block = blocks.take(size);
                unsafe { block.write_bytes(mark, size) };
                held.push((block, size, mark));
            }
            random.shuffle(&mut held);
            for (block, size, mark) in held.drain(20..) {
                assert_eq!(unsafe { std::slice::from_raw_parts(block, size) }, vec![mark; size]);
                unsafe { blocks.give_back(block, size) };
            }
        }
        assert!(blocks.chunks.count <= 3, "{} chunks", blocks.chunks.count);
    }
}
