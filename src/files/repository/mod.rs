//! What a repository deploys, and what a change does to that.
//!
//! ```text
//! tree -> roots -> render -> the deployers in the result -> render ... -> deployments
//! two sides' deployments, and the changed paths -> environments to judge, and the ledger
//! ```

mod candidates;
pub mod change;
pub mod environment;
mod expansion;
mod foreign;
pub mod foundations;
mod guesses;
pub mod ledger;
mod mending;
mod roots;
pub mod side;
pub mod two_sides;
mod unseen_uses;
mod workshop;
