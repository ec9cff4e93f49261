//! Foreign pointers into virtual memory, as PyTorch's expandable segments give.

use cornerturn_cuda::{Buffer, Device, Error};

use crate::raw::{PAGE_BYTES, gpu, new_stream, reserve, take_turn};

#[test]
fn an_array_may_cross_mappings_but_not_leave_them() {
    let _turn = take_turn();
    let (device, start) = (gpu(), reserve(8, &[0, 1, 2, 4, 5], 5));
    let (first, room_bytes) = (start + 100, 3 * PAGE_BYTES - 100);
    for bytes in [1, PAGE_BYTES, room_bytes] {
        assert_eq!(Device::holding(first, bytes), Ok(device));
    }
    // Into the hole, across it to mapped memory, to the end of the range, and beyond.
    for bytes in [room_bytes + 1, 4 * PAGE_BYTES, 7 * PAGE_BYTES, 9 * PAGE_BYTES, usize::MAX] {
        assert_eq!(Device::holding(first, bytes), Err(Error::PastAllocation { bytes, room_bytes }));
    }
    assert_eq!(
        Device::holding(start + 4 * PAGE_BYTES as u64, PAGE_BYTES + 1),
        Err(Error::PastAllocation { bytes: PAGE_BYTES + 1, room_bytes: PAGE_BYTES })
    );
    let address = start + 3 * PAGE_BYTES as u64;
    assert_eq!(Device::holding(address, 1), Err(Error::NotDeviceMemory { address }));
}

#[test]
fn an_array_may_not_leave_an_allocation() {
    let _turn = take_turn();
    let stream = new_stream();
    let buffer = Buffer::<u8>::zeroed(&stream, 1000).unwrap();
    assert_eq!(Device::holding(buffer.address() + 1, 999), Ok(stream.device()));
    assert_eq!(
        Device::holding(buffer.address() + 1, 1000),
        Err(Error::PastAllocation { bytes: 1000, room_bytes: 999 })
    );
}
