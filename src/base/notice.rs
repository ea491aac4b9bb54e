//! What an operation says while it runs. The caller decides where that goes.

pub enum Notice {
    /// Worth knowing, but no part of the result.
    Remark(String),
    /// A request, for `--verbose`.
    Request(String),
    /// The latest state of something that is being waited for.
    Progress {
        subject: String,
        state: String,
    },
    ProgressEnded,
}

pub type Notify = fn(Notice);
