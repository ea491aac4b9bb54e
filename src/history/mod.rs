//! The local database of scaling records.

mod database;

pub use database::Database;
