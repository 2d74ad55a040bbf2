//! What the code at a pc shows about its frame.

use crate::rule::GeneralRule;

pub(crate) enum Derived {
    /// The first code of a process or thread.
    Root,
    /// Where the first function of a fiber returns to, though no call precedes it.
    FiberRoot,
    /// A signal trampoline.
    Signal(GeneralRule),
    /// Just after the system call of `clone`: a root in the child, with these rules in the parent.
    AfterClone(Vec<GeneralRule>),
    /// Rules to try, the likeliest first; none if the code is unreadable or never returns.
    Returns(Vec<GeneralRule>),
}
