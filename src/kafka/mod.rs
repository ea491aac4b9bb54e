//! Kafka's own protocol, as far as reading the state of a cluster needs it. It is handed its streams.

pub mod connection;
pub mod inquiry;
pub mod probe;
#[cfg(test)]
mod tests;
pub mod tls;
