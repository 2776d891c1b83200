//! Job definitions for schedulers, and the variables through which they tell a job its shard.

mod github;
mod gitlab;
mod job;
mod kubernetes;
mod parallel;
mod quote;
mod scheduler;
mod slurm;

pub use job::Job;
pub use scheduler::Scheduler;
