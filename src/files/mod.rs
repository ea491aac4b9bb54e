//! Manifests on disk: finding them, rendering them, reading them with positions, and fixing them.

pub mod both_sides;
pub mod crds;
pub mod deployers;
pub mod discovery;
pub mod documents;
pub mod gather;
pub mod git;
pub mod input;
pub mod kustomize;
pub mod manifests;
mod origins;
mod placeholders;
pub mod process;
pub mod replace;
pub mod rewrite;
mod scalar;
pub mod settings;
mod splice;
mod syntax;
pub mod walk;
mod yaml;
