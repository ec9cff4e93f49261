//! What the standard library does not offer for files and pipes.
//!
//! Beyond positioned reads and writes, all of it is optional: a system without a call is slower, or
//! finds a fault later, but gives the same output.

#[cfg(unix)]
mod access;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(not(target_os = "linux"))]
mod portable;
#[cfg(unix)]
mod unix;
mod wait;
#[cfg(windows)]
mod windows;

#[cfg(unix)]
pub(crate) use access::*;
#[cfg(target_os = "linux")]
pub(crate) use linux::*;
#[cfg(not(target_os = "linux"))]
pub(crate) use portable::*;
#[cfg(unix)]
pub(crate) use unix::*;
pub(crate) use wait::*;
#[cfg(windows)]
pub(crate) use windows::*;
