//! The schedd's queue log, `job_queue.log`.

pub mod jobs;
pub mod scan;
