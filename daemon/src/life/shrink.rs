//! What a resting daemon gives back.

use std::ops::Range;

/// Reads and writes alone stay below it, and so never pay for mapping their code again.
const RESIDENT_KIB: usize = 24_000;

#[expect(unsafe_code, reason = "neither the allocator nor the program's own mapping has a safe interface")]
pub fn give_memory_back() {
    // glibc keeps what a large call has freed, until it is asked.
    // SAFETY: it takes no pointer, and may be called from any thread at any time.
    unsafe { libc::malloc_trim(0) };
    // The kernel maps up to 2 MB round each page of code that runs, so most of what is mapped never does. Unmapped, it is
    // ordinary page cache, which is the first to go when memory is short.
    if let Some(code) = resident_kib().filter(|kib| *kib > RESIDENT_KIB).and_then(|_| own_code()) {
        // SAFETY: the range is read-only and backed by the file, so the same bytes come back when they are next run.
        unsafe { libc::madvise(code.start as *mut libc::c_void, code.len(), libc::MADV_DONTNEED) };
    }
}

fn resident_kib() -> Option<usize> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    status.split_once("VmRSS:")?.1.split_whitespace().next()?.parse().ok()
}

fn own_code() -> Option<Range<usize>> {
    let (maps, here) = (std::fs::read_to_string("/proc/self/maps").ok()?, own_code as *const () as usize);
    let of_file = |line: &str| {
        let (start, end) = line.split_once(" r-xp ").filter(|(_, rest)| rest.contains('/'))?.0.split_once('-')?;
        Some(usize::from_str_radix(start, 16).ok()?..usize::from_str_radix(end, 16).ok()?)
    };
    maps.lines().filter_map(of_file).find(|range| range.contains(&here))
}
