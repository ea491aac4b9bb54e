mod checks;
mod failure;
mod history;
mod json;
mod manifests;
mod strimzi;
mod words;

fn main() {}
