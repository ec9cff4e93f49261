//! Doing arithmetic in IEEE 754's default mode, whatever the thread was left in.
//!
//! XLA's threads flush subnormal numbers to zero, as do those of a program that has called
//! `torch.set_flush_denormal` or loaded a library built with `-ffast-math`. New threads inherit
//! that, so each worker has to look for itself.

/// Calls `work` with subnormal numbers kept, rounding to nearest, and no traps.
pub(in crate::cpu) fn in_default_mode(work: &mut dyn FnMut()) {
    /// Restores the caller's mode, also after a panic.
    struct Restore(register::Mode);
    impl Drop for Restore {
        fn drop(&mut self) {
            register::set(self.0);
        }
    }
    /// The compiler does not know that arithmetic depends on the mode, so this keeps it from moving
    /// any out of `work`.
    #[inline(never)]
    fn call(work: &mut dyn FnMut()) {
        work();
    }

    let callers = register::get();
    let _restore = (callers & register::CONTROL != register::DEFAULT).then(|| {
        register::set(callers & !register::CONTROL | register::DEFAULT);
        Restore(callers)
    });
    call(work);
}

/// MXCSR. Its lowest six bits only record what has happened.
#[cfg(target_arch = "x86_64")]
mod register {
    use std::arch::asm;

    pub(super) type Mode = u32;
    pub(super) const CONTROL: Mode = 0xFFC0;
    pub(super) const DEFAULT: Mode = 0x1F80;
    #[cfg(test)]
    pub(super) const FLUSH: Mode = 0x8040;

    pub(super) fn get() -> Mode {
        let mut mode = 0;
        // SAFETY: this writes four bytes, to a local of that size.
        unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut mode, options(nostack, preserves_flags)) };
        mode
    }

    pub(super) fn set(mode: Mode) {
        // SAFETY: the mode is the one that Rust assumes, or one that this thread already had.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const mode, options(nostack)) };
    }
}

/// FPCR: the two bits that flush subnormals, the rounding mode, and the traps.
#[cfg(target_arch = "aarch64")]
mod register {
    use std::arch::asm;

    pub(super) type Mode = u64;
    pub(super) const CONTROL: Mode = 0x01C8_9F00;
    pub(super) const DEFAULT: Mode = 0;
    #[cfg(test)]
    pub(super) const FLUSH: Mode = 1 << 24;

    pub(super) fn get() -> Mode {
        let mode;
        // SAFETY: this only reads a register.
        unsafe { asm!("mrs {}, fpcr", out(reg) mode, options(nostack, preserves_flags)) };
        mode
    }

    pub(super) fn set(mode: Mode) {
        // SAFETY: the mode is the one that Rust assumes, or one that this thread already had.
        unsafe { asm!("msr fpcr, {}", in(reg) mode, options(nostack, preserves_flags)) };
    }
}

/// Other processors are taken to be in the default mode.
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
mod register {
    pub(super) type Mode = u8;
    pub(super) const CONTROL: Mode = 1;
    pub(super) const DEFAULT: Mode = 0;

    pub(super) fn get() -> Mode {
        DEFAULT
    }

    pub(super) fn set(_: Mode) {}
}

#[cfg(all(test, any(target_arch = "x86_64", target_arch = "aarch64")))]
#[test]
fn subnormals_survive_on_a_thread_that_flushes_them_and_it_goes_on_flushing() {
    use std::hint::black_box;

    let doubled = || black_box(black_box(f32::from_bits(3)) * 2.0).to_bits();
    let (before, mut within) = (register::get(), 0);
    register::set(before | register::FLUSH);
    in_default_mode(&mut || within = doubled());
    let after = doubled();
    register::set(before);
    assert_eq!((within, after), (6, 0));
}
