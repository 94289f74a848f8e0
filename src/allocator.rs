//! The global allocator. Records are parsed on one thread and dropped on another, which the system allocator
//! handles slowly.

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Returns freed memory to the system. mimalloc otherwise does that only during later allocations, so an idle engine
/// would keep it.
pub fn release_unused() {
    // Each thread has a heap of its own, and rayon's threads have read the stores.
    rayon::spawn_broadcast(|_| release_on_this_thread());
    release_on_this_thread();
}

fn release_on_this_thread() {
    // SAFETY: `mi_collect` has no preconditions, and any thread may call it.
    #[expect(unsafe_code)]
    unsafe {
        libmimalloc_sys::mi_collect(true);
    }
}
