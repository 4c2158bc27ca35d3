//! A Lua state with an allocator of its own, which also enforces the memory limit.
//!
//! LuaJIT can hold addresses of 47 bits, and on arm64 Linux the system's allocator gives 48. So the
//! memory comes from mimalloc, which asks for low ones.
#![allow(unsafe_code, reason = "LuaJIT takes its memory as raw pointers")]

mod chunks;
mod small;

use std::alloc::{GlobalAlloc, Layout};
use std::ffi::c_void;
use std::ptr::{copy_nonoverlapping, null_mut};

use mimalloc::MiMalloc;
use mlua::{Error, LightUserData, Lua, Result, ffi};

use self::small::{GRAIN, MAX_SMALL, SmallBlocks};

const ADDRESS_BITS: u32 = 47;

/// Drop it after every value that came from its [`Lua`].
pub(crate) struct State {
    raw: *mut ffi::lua_State,
    heap: *mut Heap,
}

impl State {
    /// It has all of Lua's libraries: the core needs `debug` and `ffi`, and no script can name either.
    pub fn new() -> Result<Self> {
        let heap = Heap { small: SmallBlocks::new(), used: 0, large: 0, limit: usize::MAX };
        let heap = Box::into_raw(Box::new(heap));
        unsafe {
            let raw = ffi::lua_newstate(reallocate, heap.cast());
            if raw.is_null() {
                drop(Box::from_raw(heap));
                return Err(Error::runtime("LuaJIT could not start"));
            }
            ffi::luaL_openlibs(raw);
            Ok(Self { raw, heap })
        }
    }

    pub fn lua(&self) -> &Lua {
        unsafe { Lua::get_or_init_from_ptr(self.raw) }
    }

    /// Where Lua can read how many bytes are in large blocks, as a `size_t`.
    pub fn large_bytes(&self) -> LightUserData {
        LightUserData(unsafe { &raw mut (*self.heap).large }.cast())
    }

    pub fn set_memory_limit(&self, bytes: usize) {
        unsafe { (*self.heap).limit = bytes }
    }
}

impl Drop for State {
    fn drop(&mut self) {
        unsafe {
            ffi::lua_close(self.raw);
            drop(Box::from_raw(self.heap));
        }
    }
}

struct Heap {
    small: SmallBlocks,
    used: usize,
    /// The part of `used` that is not in small blocks.
    large: usize,
    limit: usize,
}

fn large_layout(size: usize) -> Layout {
    // LuaJIT asks for less than 2 GiB at a time.
    unsafe { Layout::from_size_align_unchecked(size, GRAIN) }
}

impl Heap {
    /// If LuaJIT gets a closure but not its upvalues, it later frees the closure with the wrong size.
    /// So blocks as small as an upvalue may pass the limit by a little.
    #[cold]
    fn must_allow(&self, size: usize) -> bool {
        const UPVALUE_BYTES: usize = 48;
        const GRACE_BYTES: usize = 1 << 20;
        size <= UPVALUE_BYTES && self.used + size - self.limit <= GRACE_BYTES
    }

    #[inline(always)]
    fn allocate(&mut self, size: usize) -> *mut u8 {
        if self.used + size > self.limit && !self.must_allow(size) {
            return null_mut();
        }
        self.take(size)
    }

    #[inline(always)]
    fn take(&mut self, size: usize) -> *mut u8 {
        self.used += size;
        if size <= MAX_SMALL {
            return self.small.take(size);
        }
        self.large += size;
        allocate_large(size)
    }

    #[inline(always)]
    unsafe fn free(&mut self, block: *mut u8, size: usize) {
        self.used -= size;
        match size {
            0 => {}
            1..=MAX_SMALL => unsafe { self.small.give_back(block, size) },
            _ => {
                self.large -= size;
                unsafe { MiMalloc.dealloc(block, large_layout(size)) }
            }
        }
    }

    #[inline(never)]
    unsafe fn resize(&mut self, block: *mut u8, size: usize, new_size: usize) -> *mut u8 {
        if new_size > size && self.used + (new_size - size) > self.limit {
            return null_mut();
        }
        if size > MAX_SMALL && new_size > MAX_SMALL {
            self.used = self.used - size + new_size;
            self.large = self.large - size + new_size;
            return expect_memory(unsafe { MiMalloc.realloc(block, large_layout(size), new_size) });
        }
        let moved = self.take(new_size);
        unsafe {
            copy_nonoverlapping(block, moved, size.min(new_size));
            self.free(block, size);
        }
        moved
    }
}

#[inline(never)]
fn allocate_large(size: usize) -> *mut u8 {
    expect_memory(unsafe { MiMalloc.alloc(large_layout(size)) })
}

fn expect_memory(block: *mut u8) -> *mut u8 {
    assert!(!block.is_null(), "the system has no more memory");
    assert!(block.addr() >> ADDRESS_BITS == 0, "the system gave an address too high for LuaJIT");
    block
}

/// Lua's `lua_Alloc`. It gives null if the limit would be passed.
unsafe extern "C" fn reallocate(
    heap: *mut c_void,
    block: *mut c_void,
    size: usize,
    new_size: usize,
) -> *mut c_void {
    let heap = unsafe { &mut *heap.cast::<Heap>() };
    if new_size == 0 {
        unsafe { heap.free(block.cast(), size) };
        null_mut()
    } else if block.is_null() {
        heap.allocate(new_size).cast()
    } else {
        unsafe { heap.resize(block.cast(), size, new_size).cast() }
    }
}
