//! The allocator. A fit makes many short-lived arrays, which mimalloc serves faster than the system's does. And where
//! Rust would abort for want of memory, this ends with a message and the usual status.

use std::alloc::{GlobalAlloc, Layout};
use std::{fmt, process};

use mimalloc::MiMalloc;

use crate::{Status, console};

const MEGABYTE: u64 = 1 << 20;

/// mimalloc, but ending the process with a message where Rust would abort for want of memory.
pub struct Allocator;

#[expect(unsafe_code, reason = "an allocator cannot be written without it")]
// SAFETY: every call goes to `MiMalloc` unchanged, and `granted` neither unwinds nor allocates.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        granted(unsafe { MiMalloc.alloc(layout) }, layout.size())
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        granted(unsafe { MiMalloc.alloc_zeroed(layout) }, layout.size())
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        granted(unsafe { MiMalloc.realloc(block, layout, size) }, size)
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { MiMalloc.dealloc(block, layout) }
    }
}

fn granted(block: *mut u8, size: usize) -> *mut u8 {
    if block.is_null() { refuse(size) } else { block }
}

/// Outputs are atomic, so ending here harms none of them.
#[cold]
fn refuse(size: usize) -> ! {
    let needed = (size as u64).div_ceil(MEGABYTE);
    let say = |limit: fmt::Arguments<'_>| {
        console::to_stderr(format_args!(
            "error: out of memory: another {needed} MB would pass {limit}. \
             Use less data, fewer --chains or a lower --max-dimensions"
        ));
    };
    match process_limit() {
        Some(limit) => say(format_args!("this process's limit of {} MB", limit / MEGABYTE)),
        None => say(format_args!("the system's limit")),
    }
    process::exit(Status::Failed as i32)
}

#[cfg(target_os = "linux")]
fn process_limit() -> Option<u64> {
    rustix::process::getrlimit(rustix::process::Resource::As).current
}

#[cfg(not(target_os = "linux"))]
fn process_limit() -> Option<u64> {
    None
}
