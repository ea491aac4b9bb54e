//! Talking to the API server: connecting, reading, writing, waiting.

mod api;
pub mod causes;
mod credentials;
mod error;
pub mod facts;
pub mod kubeconfig;
pub mod kubeconfig_files;
pub mod kubectl_apply;
mod listing;
mod no_proxy;
pub mod options;
pub mod read;
pub mod session;
pub mod surroundings;
mod transport;

mod watch;
pub mod write;

pub use api::DEFAULT_DEADLINE;
pub use error::ApiError;
pub use kubeconfig::Connection;
pub use options::ConnectionOptions;
pub use session::Session;
pub use watch::Watcher;
