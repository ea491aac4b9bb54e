//! A real API server, a sandbox on it for each test, and stand-ins for the operator and for faults.

pub mod crds;
pub mod fixtures;
pub mod kafka;
pub mod listener;
pub mod operator;
pub mod playing;
pub mod port_forward;
pub mod proxy;
pub mod sandbox;
pub mod server;
pub mod shell;

pub use crds::Strimzi;
pub use sandbox::Sandbox;
pub use shell::{Run, Shell};
