//! An array that must be decoded before the engine can read it by position. It is kept in memory
//! if it takes no more than a quarter of the budget, and in a temporary file otherwise.

use std::io::Write;
use std::path::Path;

use crate::error::Error;
use crate::job::Job;
use crate::storage::input::Input;
use crate::storage::spool::Spool;

/// Up to this size it is one of the small buffers that the budget leaves out.
const SMALL_BYTES: u64 = 1 << 20;

pub(super) struct Decoded<'a> {
    /// The file that it comes from, for messages.
    path: &'a Path,
    store: Store,
}

enum Store {
    Memory(Vec<u8>),
    Disk(Spool),
}

impl<'a> Decoded<'a> {
    /// Room for `bytes` bytes from `input`. Memory is not touched until it is filled.
    pub(super) fn new(job: &Job, input: &'a Input, bytes: u64) -> Result<Decoded<'a>, Error> {
        let store = if bytes <= SMALL_BYTES.max(job.memory_bytes as u64 / 4) {
            let memory = cornerturn::backend::with_capacity(bytes as usize);
            Store::Memory(memory.map_err(|cause| input.refuse(cause))?)
        } else {
            let spool = Spool::new(job)?;
            spool.check_space(bytes)?;
            Store::Disk(spool)
        };
        Ok(Decoded { path: input.path(), store })
    }

    pub(super) fn append(&mut self, bytes: &[u8]) -> Result<(), Error> {
        match &mut self.store {
            Store::Memory(all) => all.extend_from_slice(bytes),
            Store::Disk(spool) => spool.write_all(bytes).map_err(Error::from_io)?,
        }
        Ok(())
    }

    /// Reads again what was appended, from `distance_bytes` before the end.
    pub(super) fn read_back(&mut self, distance_bytes: u64, bytes: &mut [u8]) -> Result<(), Error> {
        match &mut self.store {
            Store::Memory(all) => {
                bytes.copy_from_slice(&all[all.len() - distance_bytes as usize..][..bytes.len()]);
                Ok(())
            }
            Store::Disk(spool) => {
                let all = spool.snapshot()?;
                all.read_at(all.len() - distance_bytes, bytes)
            }
        }
    }

    pub(super) fn into_input(self) -> Result<Input, Error> {
        match self.store {
            Store::Memory(all) => Ok(Input::from_bytes(self.path, all)),
            Store::Disk(spool) => Ok(spool.into_input()?.named(self.path)),
        }
    }
}

/// `job`, less the memory that a decoded array holds.
pub(super) fn job_beside<'a>(job: &Job<'a>, decoded: &Input) -> Job<'a> {
    let is_counted = decoded.file().is_none() && decoded.len() > SMALL_BYTES;
    job.with_memory(job.memory_bytes - if is_counted { decoded.len() as usize } else { 0 })
}
