//! The back ends that answer agent calls, and the supervisor of their processes.
