//! Memory that readers pass on to each other, so that a file or a chunk costs no allocation.

use parking_lot::Mutex;

/// Buffers that are waiting to be used again.
#[derive(Default)]
pub(super) struct Buffers(Mutex<Vec<Vec<u8>>>);

impl Buffers {
    /// A buffer of any length, which still holds what its last user left in it.
    pub fn take(&self) -> Vec<u8> {
        self.0.lock().pop().unwrap_or_default()
    }

    pub fn give_back(&self, buffer: Vec<u8>) {
        self.0.lock().push(buffer);
    }
}
