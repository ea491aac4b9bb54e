- id: kubectl-strimzi
  name: Check Strimzi resources
  description: Finds what the Strimzi operator would refuse, discard or ignore.
  language: rust
  entry: kubectl-strimzi warnings --local -R -f .
  files: \.(ya?ml|json)$
  # Many rules span files, so the whole repository is checked.
  pass_filenames: false
