//! Measurements that do something, and so are made only on request.

pub mod disk;
pub mod spool;
pub mod submit;
