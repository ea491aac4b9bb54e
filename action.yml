name: Strimzi plan
description: Says what the Strimzi operator will do with a pull request, in the job's summary and in one comment.

inputs:
  arguments:
    description: The flags of `kubectl strimzi plan`. Unless they name files, the whole repository is planned.
    default: ""
  base:
    description: The Git revision to compare with. The default is where the pull request's branch began.
    default: ""
  token:
    description: The token with which to comment. Leave it empty for no comment.
    default: ${{ github.token }}

runs:
  using: composite
  steps:
    - shell: bash
      run: bash "$GITHUB_ACTION_PATH/action/plan.sh"
      # No expression goes into the script's text, where the shell would run what a branch's name holds.
      env:
        RELEASES_URL: ${{ github.server_url }}/${{ github.action_repository }}/releases/download
        RELEASE_TAG: ${{ github.action_ref }}
        PLAN_ARGUMENTS: ${{ inputs.arguments }}
        PLAN_BASE: ${{ inputs.base }}
        COMMENT_TOKEN: ${{ inputs.token }}
        PULL_REQUEST: ${{ github.event.pull_request.number }}
