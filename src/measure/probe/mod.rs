//! Probes: measurements that put load on the host or the schedd, and so run only on request.

pub mod disk;
pub mod spool;
pub mod submit;
