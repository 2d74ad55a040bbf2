//! Messages to the thread that supervises a run.

use nix::sys::signal::Signal;

use crate::control::Call;

pub(crate) enum Message {
    ChildChanged,
    Ending(Signal),
    WriteFailed,
    Control(Call),
}
