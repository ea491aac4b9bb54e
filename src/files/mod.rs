//! Manifests on disk: finding them, rendering them, reading them with positions, and fixing them.

pub mod as_kubectl;
pub mod crds;
pub mod deployers;
pub mod documents;
pub mod git;
pub mod input;
pub mod manifests;
pub mod paths;
mod placeholders;
pub mod render;
pub mod replace;
pub mod repository;
pub mod request;
pub mod rewrite;
mod scalar;
pub mod settings;
pub mod signs;
mod splice;
mod syntax;
pub mod tree;
mod typed;
pub mod walk;
mod yaml;
