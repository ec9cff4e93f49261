//! The buffer that a merge writes to, and the thread that lets it go on while a sink takes the
//! last.

use std::sync::mpsc::sync_channel;
use std::{mem, panic, thread};

use super::budget::{BufferSizes, WRITE_BUFFERS};
use crate::error::Error;

/// Where merged bytes go: the output or a temporary file.
pub(super) type ByteSink<'a> = dyn FnMut(&[u8]) -> Result<(), Error> + 'a;

/// Passes on so many bytes of a buffer, and returns a free buffer.
type Flush<'a, 'b> = dyn FnMut(&'b mut [u8], usize) -> Result<&'b mut [u8], Error> + 'a;

/// It is flushed only to make room, so the last byte that was put in can always be taken back.
pub(super) struct MergeWriter<'a, 'b> {
    pub(super) buffer: &'b mut [u8],
    pub(super) at: usize,
    flush: &'a mut Flush<'a, 'b>,
}

impl MergeWriter<'_, '_> {
    #[inline(always)]
    pub(super) fn put(&mut self, bytes: &[u8]) -> Result<(), Error> {
        let Some(room) = self.buffer[self.at..].get_mut(..bytes.len()) else {
            return self.put_across(bytes);
        };
        room.copy_from_slice(bytes);
        self.at += bytes.len();
        Ok(())
    }

    #[cold]
    fn put_across(&mut self, bytes: &[u8]) -> Result<(), Error> {
        let (fitting, rest) = bytes.split_at(self.buffer.len() - self.at);
        self.put(fitting)?;
        rest.chunks(self.buffer.len()).try_for_each(|bytes| {
            self.buffer = (self.flush)(mem::take(&mut self.buffer), mem::take(&mut self.at))?;
            self.put(bytes)
        })
    }
}

/// Gives `sink` all that `merge` writes, a whole buffer at a time until the last. The buffers are
/// parts of `memory`, which every merge of a table uses again.
pub(super) fn write_through<'b>(
    sizes: &BufferSizes,
    memory: &'b mut [u8],
    sink: &mut ByteSink,
    mut merge: impl FnMut(&mut MergeWriter) -> Result<(), Error> + Send,
) -> Result<(), Error> {
    let mut buffers = memory.chunks_mut(sizes.write_bytes);
    let mut merge_into = |buffer, flush: &mut Flush<'_, 'b>| {
        let mut writer = MergeWriter { buffer, at: 0, flush };
        merge(&mut writer)?;
        (writer.flush)(writer.buffer, writer.at).map(drop)
    };
    let overlapped = thread::scope(|scope| {
        let (to_sink, full) = sync_channel(WRITE_BUFFERS);
        let (to_merge, free) = sync_channel(WRITE_BUFFERS);
        let merge_into = &mut merge_into;
        let merger = sizes.overlap.then_some(move || {
            // The sink hangs up only when it fails, and then its error is the one returned.
            let next = || free.recv().map_err(|_| Error::Cancelled);
            merge_into(next()?, &mut |buffer, len| {
                _ = to_sink.send((buffer, len));
                next()
            })
        })?;
        let merger = thread::Builder::new().spawn_scoped(scope, merger).ok()?;
        buffers.by_ref().for_each(|buffer| _ = to_merge.send(buffer));
        let written = full.into_iter().try_for_each(|(buffer, len): (&'b mut [u8], usize)| {
            sink(&buffer[..len]).map(|()| _ = to_merge.send(buffer))
        });
        drop(to_merge);
        Some(written.and(merger.join().unwrap_or_else(|payload| panic::resume_unwind(payload))))
    });
    // A small table is not worth a thread, and the system may have none.
    overlapped.unwrap_or_else(|| {
        let buffer = buffers.next().expect("there are several");
        merge_into(buffer, &mut |buffer, len| sink(&buffer[..len]).map(|()| buffer))
    })
}
