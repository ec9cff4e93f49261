//! What AVX2 and AVX-512 share: control of the caches, with instructions that every x86-64 has.

/// The methods of `Vector` that do not depend on its width.
macro_rules! cache_control {
    () => {
        #[inline(always)]
        unsafe fn stream_lane(from: *const u8, to: *mut u8) {
            // SAFETY: a lane is readable at `from`, and an aligned one is writable at `to`.
            unsafe { _mm_stream_si128(to.cast(), _mm_loadu_si128(from.cast())) }
        }

        #[inline(always)]
        fn fence() {
            // SAFETY: every x86-64 has SSE.
            unsafe { _mm_sfence() }
        }

        #[inline(always)]
        fn prefetch(line: *const u8, into: Cache) {
            // SAFETY: every x86-64 has SSE, and a prefetch never faults.
            unsafe {
                match into {
                    Cache::First => _mm_prefetch::<_MM_HINT_T0>(line.cast()),
                    Cache::Second => _mm_prefetch::<_MM_HINT_T1>(line.cast()),
                }
            }
        }
    };
}

pub(super) use cache_control;
