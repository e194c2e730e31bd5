name: web
version: 1.1.0
summary: Release a web or H5 app by a reviewed pull request, and follow it until it is deployed
system: gitea
app_type: [web, h5]

values:
  required: .steps.target.required_approvals
  # Of a reply that is a pull request: whether it has left what was confirmed.
  other_commit: .body.head.sha != .steps.commit.sha
  other_branch: .body.base.ref != .steps.target.name
  # Of a reply that is a page of a commit's statuses.
  failing: '"failure|error|warning"'
  deploys: '[.body.statuses[]? | select(.context | startswith("deploy"))]'
  deploy_failed: any($deploys[]; .status | test($failing))
  deploy_pending: any($deploys[]; .status == "pending")
  more_statuses: (.headers["x-total-count"] // 0 | tonumber) - (.body.statuses | length)
  # Of a reply that is a tree.
  tree: '[.body.tree[]? | [.path, .mode, .sha]]'

steps:
  target:
    request: GET /repos/{repo}/branches/{branch}
    errors:
      - when: .status == 404
        code: not_found
        message: Gitea shows no branch \(.args.branch) in \(.args.repo)
        hint: the app's binding `branch` names the branch of environment \(.env); see `enact app bind --help`
  open:
    request: GET /repos/{repo}/pulls?state=open&limit=50
    query: '{ base_branch: .args.branch }'
    output: '[.body[] | { number, head: .head.label }]'
  # A pull request does not show its verdicts, and its reviews do not show that it was closed. The
  # feed shows both. When the pull request's opening has left the feed's first page, `approvals` takes over.
  review:
    if: $required > 0
    require:
      - that: .steps.pull.mergeable
        message: pull request \(.order) conflicts with branch \(.args.branch), and stays open
    request: GET /repos/{repo}/activities/feeds?limit=30
    deadline: 168h
    values:
      prefix: '"\(.order)|"'
      events: '[.body[] | select(.content | startswith($prefix))] | sort_by(.id)'
      kinds: '[$events[].op_type]'
      was_merged: any($kinds[]; endswith("merge_pull_request"))
      is_closed: ($kinds | map(select(test("^(close|reopen)_pull"))) | last) == "close_pull_request"
      # Each reviewer's latest.
      verdicts: $events | map(select(.op_type | test("^(approve|reject)_pull"))) | group_by(.act_user.login) | map(max_by(.id).op_type)
    state: >-
      if $was_merged then "succeeded"
      elif $is_closed or any($verdicts[]; . == "reject_pull_request") then "rejected"
      elif ($verdicts | length) >= $required or all($kinds[]; . != "create_pull_request") then "succeeded"
      else "awaiting_approval" end
    reason: >-
      ($events | map(select(.op_type | test("^(close|reopen|reject|approve)_pull"))) | last)
      | if .op_type == "close_pull_request" then "\(.act_user.login) closed the pull request"
        elif .op_type == "reject_pull_request" then "\(.act_user.login) requested changes: \(.content | ltrimstr($prefix))"
        else "The pull request needs \($required) approval\(if $required > 1 then "s" else "" end)" end
    approval_url: .steps.pull.url
    output: '{ merged: $was_merged }'
  # Only here does Gitea say whose approval counts.
  approvals:
    if: $required > 0 and (.steps.review.merged | not)
    request: GET /repos/{repo}/pulls/{order}/reviews?limit=50
    deadline: 168h
    values:
      reviews: '[.body[] | select(.dismissed | not)]'
      objection: $reviews[] | select(.state == "REQUEST_CHANGES")
      counted: $reviews | map(select(.official and .state == "APPROVED")) | length
    state: if $objection then "rejected" elif $counted >= $required then "succeeded" else "awaiting_approval" end
    reason: >-
      if $objection then "\($objection.user.login) requested changes: \($objection.body)"
      else "The pull request has \($counted) of \($required) approvals that count" end
    approval_url: .steps.pull.url
    output: 'null'
  checks:
    if: .steps.target.enable_status_check and (.steps.review.merged | not)
    request: GET /repos/{repo}/commits/{sha}/status?limit=50
    with: { sha: .steps.commit.sha }
    deadline: 2h
    values:
      # The checks that the branch requires, as regular expressions.
      patterns: >-
        .steps.target.status_check_contexts // [] | if length > 0 then . else ["*"] end
        | map("^" + gsub("(?<c>[.+?^$(){}|\\[\\]\\\\])"; "\\" + .c) + "$" | gsub("\\*"; ".*"))
      # One that has not reported is pending.
      results: >-
        [$patterns[] as $pattern | [(.body.statuses // [])[] | select(.context | test($pattern)) | .status]
         | if length > 0 then .[] else "pending" end]
    state: if any($results[]; test($failing)) then "failed" elif any($results[]; . == "pending") then "running" else "succeeded" end
    reason: >-
      (.body.statuses[]? | select(.status | test($failing)) | "The check \(.context) failed: \(.description)")
      // "Waiting for the checks that the branch requires"
    logs: &logs { if: .body.statuses, command: web logs, args: '{ commit: .body.sha }' }
    output: 'null'
  # Gitea looks for conflicts again when a pull request is read, and says "not mergeable" until it has.
  recheck:
    request: GET /repos/{repo}/pulls/{order}
    output: '{ at: .now }'
  ready:
    request: GET /repos/{repo}/pulls/{order}
    every: 1s
    deadline: 2m
    state: >-
      if .body.merged then "succeeded"
      elif .body.state == "closed" then "rejected"
      elif $other_commit or $other_branch then "failed"
      elif .body.mergeable then "succeeded"
      elif .now - .steps.recheck.at > 30 then "failed"
      else "running" end
    reason: >-
      if .body.merged then null
      elif .body.state == "closed" then "The pull request was closed"
      elif $other_commit then "The pull request no longer holds the commit that was confirmed"
      elif $other_branch then "The pull request is now for branch \(.body.base.ref), not \(.args.branch)"
      elif .body.mergeable then null
      else "The pull request cannot be merged into \(.args.branch); it may conflict" end
    output: 'null'
  merge:
    request: POST /repos/{repo}/pulls/{number}/merge
    with: { number: .steps.pull.number }
    body: '{ Do: "merge", head_commit_id: .steps.commit.sha, delete_branch_after_merge: true }'
    # 405 is also the answer when a person has merged it already. `merged` tells the two apart.
    allow: [405]
  merged:
    request: GET /repos/{repo}/pulls/{order}
    state: if (.body.merged | not) or $other_commit or $other_branch then "failed" else "succeeded" end
    reason: >-
      if .body.merged | not then "Gitea refused the merge: \(.steps.merge.message)"
      elif $other_commit then "Someone merged the pull request with another commit than the one that was confirmed"
      elif $other_branch then "The pull request was merged into branch \(.body.base.ref), not \(.args.branch)"
      else null end
    output: '{ sha: .body.merge_commit_sha }'
  deploy:
    request: GET /repos/{repo}/commits/{sha}/status?limit=50
    with: { sha: .steps.merged.sha }
    deadline: 2h
    state: >-
      if $deploy_failed then "failed"
      elif $deploys == [] or $deploy_pending then "running"
      elif any($deploys[]; .status == "success") then "succeeded"
      else "failed" end
    reason: >-
      ($deploys | map(select(.status | test($failing))) + map(select(.status == "pending")) + map(select(.status == "success")) + . | .[0])
      | if . == null then "Merged; no deploy has reported yet"
        elif .status == "skipped" then "Merged, but not deployed: every deploy was skipped (\([.context, .description | select(. != "")] | join(": ")))"
        elif .description == "" then "\(.context): \(.status)" else .description end
    logs: *logs
    output: '{ more: $more_statuses }'
  # Gitea gives the newest statuses first, a page at a time, and even its combined state covers only that page.
  earlier_deploys:
    if: .steps.deploy.more > 0
    request: GET /repos/{repo}/commits/{sha}/status?limit=50&page=2
    with: { sha: .steps.merged.sha }
    deadline: 2h
    values:
      too_many: .steps.deploy.more > (.body.statuses | length)
    state: if $too_many or $deploy_failed then "failed" elif $deploy_pending then "running" else "succeeded" end
    reason: >-
      if $too_many then "Merged, but the commit has too many statuses to tell whether every deploy succeeded"
      else $deploys[] | select(.status | test("success|skipped") | not) | "\(.context): \(.status)" end
    logs: *logs

commands:
  publish:
    summary: Release this branch's commit to an environment
    description: >-
      Opens a pull request from that exact commit into the environment's branch, waits for the approvals
      that the branch requires, merges it, and follows the merge commit's `deploy` status. Enact never approves.
    args:
      commit:
        type: string
        description: The commit to release; by default the one checked out
        pattern: &sha '^[0-9a-f]{7,64}$'
        from: .git.commit
      repo: &repo
        type: string
        description: The repository, as owner/name; the app's
        pattern: '^[\w.-]+/[\w.-]+$'
        slash: keep
        from: .app.repo.path
      branch: &branch
        type: string
        description: The environment's branch; the app's binding `branch`, else the environment's name
        slash: keep
        from: .app.bindings.branch // .env
      keep_rollback: { type: boolean, description: "Release although the last rollback stays in force for the changes that it undid" }
    require:
      - &own_repo
        that: .app.repo == null or (.args.repo | ascii_downcase) == (.app.repo.path | ascii_downcase)
        code: app_mismatch
        message: the repository of app "\(.app.name)" is \(.app.repo.path), not \(.args.repo)
        hint: leave out --repo
      - &own_branch
        that: .args.branch == (.app.bindings.branch // .env)
        code: app_mismatch
        message: the branch of environment \(.env) is \(.app.bindings.branch // .env), not \(.args.branch)
        hint: leave out --branch, and choose the environment with --env
      - that: .args.commit != .git.commit or .git.pushed
        message: commit \(.args.commit[:10]) is not pushed
        hint: push it, then publish again
    steps:
      - target
      - name: commit
        request: GET /repos/{repo}/git/commits/{commit}?stat=false&files=false&verification=false
        errors:
          - { when: .status == 404 or .status == 422, code: conflict, message: 'Gitea has no commit \(.args.commit[:10]) in \(.args.repo)', hint: "push it there, then publish again" }
        output: >-
          { sha: .body.sha, subject: (.body.commit.message | split("\n")[0] // "" | .[:160]),
            head: "release-\(.args.branch | gsub("/"; "-"))-\(.body.sha[:10])" }
      - name: unreleased
        require:
          # Gitea takes the name of a branch or a tag before a short id.
          - that: .args.commit as $given | .steps.commit.sha | startswith($given)
            message: in \(.args.repo), \(.args.commit) names a branch or a tag at another commit
            hint: pass the commit's full id
        request: &commits GET /repos/{repo}/commits?limit=1&stat=false&files=false&verification=false
        query: '{ sha: .steps.commit.sha, "not": .steps.target.commit.id }'
        output: .body | length > 0
      # Git takes what a rollback undid for merged, so a later merge would leave it out in silence.
      - name: behind_rollback
        if: (.args.keep_rollback | not) and (.steps.target.commit.message | test("^(Merge pull request ')?Roll back "))
        request: *commits
        query: '{ sha: .steps.target.commit.id, "not": .steps.commit.sha }'
        output: .body | length > 0
      - open
      - name: leftover
        require:
          - that: .steps.unreleased
            message: branch \(.args.branch) already has commit \(.steps.commit.sha[:10])
            hint: "`enact web status` shows how its deploy stands; to return to an earlier release, use `enact web rollback`"
          - that: .steps.behind_rollback | not
            message: branch \(.args.branch) was rolled back, and merging this commit would not bring back what that undid
            hint: merge \(.args.branch) into your branch and revert the rollback there; if the user wants those changes left out, add --keep-rollback
          - that: .steps.commit.head as $head | all(.steps.open[]; .head != $head)
            message: a pull request for this release is already open
            hint: &still_open "`enact web status` shows it; have it merged or closed in Gitea first"
        request: GET /repos/{repo}/branches/{head}
        with: { head: .steps.commit.head }
        allow: [404]
        output: .body.commit.id
      - name: pin
        if: .steps.leftover != .steps.commit.sha
        require:
          - that: .steps.leftover == null
            message: branch \(.steps.commit.head) is left from an earlier attempt, and has been changed since
            hint: have it deleted in Gitea, then publish again
        request: POST /repos/{repo}/branches
        body: '{ new_branch_name: .steps.commit.head, old_ref_name: .steps.commit.sha }'
      - name: pull
        request: POST /repos/{repo}/pulls
        body: >-
          { base: .args.branch, head: .steps.commit.head,
            title: "Release \(.steps.commit.sha[:10]) to \(.env): \(.steps.commit.subject)",
            body: "Once this is approved, Enact merges commit \(.steps.commit.sha) and follows its deploy." }
        order: .body.number
        output: &opened '.body | { number, url: .html_url, mergeable }'
      - review
      - approvals
      - checks
      - recheck
      - ready
      - merge
    follow:
      - merged
      - deploy
      - earlier_deploys
      # A status that changes leaves the second page for the first.
      - { use: deploy, name: latest_deploys, if: .steps.deploy.more > 0 }
    output: >-
      { env: .env, commit: .steps.commit.sha, merge_commit: .steps.merged.sha, pull_request: .steps.pull.url }
    examples:
      - summary: With --env for the environment
        args: { commit: f2359c800a163823069bde444cf3036d85c4127e }
        replies:
          target: &prod
            body:
              name: prod
              protected: true
              required_approvals: 1
              enable_status_check: false
              commit: { id: 597818ae3c152303fb9c0ef0ddc23be8167b1eab, message: "Merge pull request 'Release b1b8da05c4 to prod: Show prices with tax' (#11)" }
          commit: &commit
            body: { sha: f2359c800a163823069bde444cf3036d85c4127e, commit: { message: Add the coupon field } }
          unreleased: { body: [{ sha: f2359c800a163823069bde444cf3036d85c4127e }] }
          open: { body: [] }
          leftover: &absent { status: 404, body: { message: not found } }
          pin: { status: 201, body: { name: release-prod-f2359c800a } }
          pull: &pull
            status: 201
            body: { number: 12, mergeable: true, html_url: "https://git.example.com/alice/shop/pulls/12" }
          review: &reviewed
            - body:
                - &created { id: 40, op_type: create_pull_request, act_user: { login: alice }, content: "12|Release" }
            - body:
                - { id: 41, op_type: approve_pull_request, act_user: { login: bob }, content: "12|" }
                - *created
          approvals: &approved
            body: [{ user: { login: bob }, state: APPROVED, official: true, dismissed: false }]
          recheck: &mergeable
            body:
              number: 12
              state: open
              merged: false
              mergeable: true
              head: { sha: f2359c800a163823069bde444cf3036d85c4127e }
              base: { ref: prod, sha: 597818ae3c152303fb9c0ef0ddc23be8167b1eab }
          ready: *mergeable
          merge: { status: 200 }
          merged: &merged
            body:
              number: 12
              state: closed
              merged: true
              head: { sha: f2359c800a163823069bde444cf3036d85c4127e }
              base: { ref: prod }
              merge_commit_sha: 8c1d7e4b9a3f5062d1e8b7c4a9f3e2d106b5c7a8
          deploy: &deployed
            - body:
                sha: 8c1d7e4b9a3f5062d1e8b7c4a9f3e2d106b5c7a8
                statuses: [{ context: deploy, status: pending, description: Uploading }]
            - body:
                sha: 8c1d7e4b9a3f5062d1e8b7c4a9f3e2d106b5c7a8
                statuses:
                  - &success
                    context: deploy
                    status: success
                    description: Deployed
                    target_url: https://ci.example.com/runs/812
                    created_at: "2026-03-02T10:04:00Z"

  rollback:
    summary: Return an environment to the content of an earlier release
    description: >-
      Makes one commit that restores every file, proves that its tree is the earlier release's, and then
      goes through a pull request, the review and the deploy as a release does.
    args:
      to: { type: integer, description: "A release's order from `web history`; by default the one before the latest", minimum: 1 }
      repo: *repo
      branch: *branch
    require: [*own_repo, *own_branch]
    steps:
      - target
      - name: release
        request: GET /repos/{repo}/pulls?state=closed&sort=recentupdate&limit=50
        query: '{ base_branch: .args.branch }'
        output: >-
          .args.to as $to | "rollback-\(.args.branch | gsub("/"; "-"))-\(.steps.target.commit.id[:10])" as $from
          | .body | map(select(.merged)) | sort_by([.merged_at, .number]) | reverse
          | if $to then map(select(.number == $to))[0] else .[1] end | values
          | { number, title, sha: .merge_commit_sha, head: "\($from)-to-\(.number)" }
      - name: outcome
        require:
          - that: .steps.release != null
            message: branch \(.args.branch) has no \(if .args.to then "recent merged release \(.args.to)" else "earlier release" end)
            hint: &choose choose a merged release from `enact web history`, and pass its order as --to
        request: GET /repos/{repo}/commits/{sha}/status?limit=50
        with: { sha: .steps.release.sha }
        output: '{ failed: $deploy_failed, skipped: ($deploys | map(.status) | unique == ["skipped"]) }'
      - name: wanted
        require:
          - that: .args.to != null or (.steps.outcome | .failed or .skipped | not)
            message: the deploy of the release before the latest, \(.steps.release.number), \(if .steps.outcome.failed then "failed" else "was skipped" end)
            hint: *choose
        request: GET /repos/{repo}/git/trees/{sha}
        with: { sha: .steps.release.sha }
        output: $tree
      # Gitea's API has no revert, so the files touched since that release are read as they were and written back.
      - name: touched
        request: GET /repos/{repo}/compare/{earlier}...{latest}
        with: { earlier: .steps.release.sha, latest: .steps.target.commit.id }
        output: '[.body.commits[]?.files[]?.filename] | unique'
      - name: before
        if: &any_touched .steps.touched | length > 0
        request: POST /repos/{repo}/file-contents
        effect: read
        query: '{ ref: .steps.release.sha }'
        body: &paths '{ files: .steps.touched }'
        output: '[.body[] | select(. != null and .type != "dir") | { key: .path, value: { type, sha, content } }] | from_entries'
      - name: changes
        if: *any_touched
        request: POST /repos/{repo}/file-contents
        effect: read
        query: '{ ref: .steps.target.commit.id }'
        body: *paths
        output: >-
          .steps.before as $before
          | ([.body[] | select(. != null and .type != "dir") | { key: .path, value: .sha }] | from_entries) as $present
          | [.steps.touched[] | select($before[.].sha != $present[.])
             | if $before[.] == null then { operation: "delete", path: ., sha: $present[.] }
               elif $present[.] == null then { operation: "create", path: ., content: $before[.].content }
               else { operation: "update", path: ., sha: $present[.], content: $before[.].content } end]
          | sort_by(.operation != "delete")
      - open
      - name: leftover
        require:
          - that: .steps.changes | length > 0
            message: branch \(.args.branch) already has the content of release \(.steps.release.number)
            hint: *choose
          - that: all(.steps.changes[]; .operation == "delete" or .content != null)
            message: >-
              Gitea's API cannot restore \([.steps.changes[] | select(.operation != "delete" and .content == null) | .path] | join(", ")):
              a link, a submodule or a very large file
            hint: revert the release with git, push that, and use `enact web publish`
          - that: .steps.release.head as $head | all(.steps.open[]; .head != $head)
            message: a pull request for this rollback is already open
            hint: *still_open
        request: GET /repos/{repo}/branches/{head}
        with: { head: .steps.release.head }
        allow: [404]
        output: .body.commit.id
      - name: restore
        if: .steps.leftover == null
        request: POST /repos/{repo}/contents
        body: >-
          { branch: .args.branch, new_branch: .steps.release.head,
            message: "Roll back \(.env) to release #\(.steps.release.number)", files: .steps.changes }
        output: 'null'
      - name: commit
        request: GET /repos/{repo}/git/commits/{head}?stat=false&files=false&verification=false
        with: { head: .steps.release.head }
        output: '{ sha: .body.sha }'
      # Equal top-level entries mean equal content all the way down, file modes included.
      - name: proof
        request: GET /repos/{repo}/git/trees/{sha}
        with: { sha: .steps.commit.sha }
        state: if $tree == .steps.wanted then "succeeded" else "failed" end
        reason: >-
          if $tree == .steps.wanted then null
          else "Branch \(.steps.release.head) differs from release \(.steps.release.number), so no pull request was opened. Gitea's API cannot restore a file's mode; revert with git and publish that" end
        output: 'null'
      - name: pull
        request: POST /repos/{repo}/pulls
        body: >-
          { base: .args.branch, head: .steps.release.head,
            title: "Roll back \(.env) to release #\(.steps.release.number)",
            body: "Restores the content of \(.steps.release.sha) (\(.steps.release.title)). Once this is approved, Enact merges it and follows its deploy." }
        order: .body.number
        output: *opened
      - review
      - approvals
      - checks
      - recheck
      - ready
      # A merge keeps what reached the branch during the review, so it would not give the earlier release.
      - name: unmoved
        request: GET /repos/{repo}/pulls/{order}
        values:
          unmoved: .body.merged or .body.base.sha == .steps.target.commit.id
        state: if $unmoved then "succeeded" else "failed" end
        reason: >-
          if $unmoved then null else "Branch \(.args.branch) has changed since the rollback was made, so the pull request was not merged" end
        output: 'null'
      - merge
    follow:
      - merged
      - name: restored
        request: GET /repos/{repo}/git/trees/{sha}
        with: { sha: .steps.merged.sha }
        state: if $tree == .steps.wanted then "succeeded" else "failed" end
        reason: >-
          if $tree == .steps.wanted then null
          else "The rollback was merged together with later changes, so branch \(.args.branch) differs from release \(.steps.release.number)" end
        output: 'null'
      - deploy
      - earlier_deploys
      - { use: deploy, name: latest_deploys, if: .steps.deploy.more > 0 }
    output: >-
      { env: .env, restored: .steps.release.number, merge_commit: .steps.merged.sha, pull_request: .steps.pull.url }
    examples:
      - summary: To the release before the latest
        replies:
          target: *prod
          release: &releases
            headers: { x-total-count: 2 }
            body:
              - number: 11
                title: "Release b1b8da05c4 to prod: Show prices with tax"
                state: closed
                merged: true
                merged_at: "2026-03-02T10:02:00Z"
                merge_commit_sha: 597818ae3c152303fb9c0ef0ddc23be8167b1eab
                head: { sha: b1b8da05c413d8a99c168935ae33980c02ae751e }
                user: { login: alice }
              - number: 10
                title: "Release 3e9a41c7d2 to prod: Add the cart"
                state: closed
                merged: true
                merged_at: "2026-02-23T15:40:00Z"
                merge_commit_sha: a47f0c2e6b1d9385c7e2f4a6b8d0c1e3f5a7b9d2
                head: { sha: 3e9a41c7d2b5f8061a4c7e0d3b6f9a2c5e8d1b47 }
                user: { login: bob }
          outcome: &live { body: { statuses: [*success] } }
          wanted: &earlier_tree
            body: { tree: [{ path: index.html, mode: "100644", sha: d00491fd7e5bb6fa28c517a0bb32b8b506539d4d }] }
          touched: { body: { commits: [{ files: [{ filename: index.html }] }] } }
          before: { body: [{ path: index.html, type: file, sha: d00491fd7e5bb6fa28c517a0bb32b8b506539d4d, content: PGgxPlNob3A8L2gxPgo= }] }
          changes: { body: [{ path: index.html, type: file, sha: 0cfbf08886fca9a91cb753ec8734c84fcbe52c9f }] }
          open: { body: [] }
          leftover: *absent
          restore: { status: 201, body: { commit: { sha: f2359c800a163823069bde444cf3036d85c4127e } } }
          commit: *commit
          proof: *earlier_tree
          pull: *pull
          review: *reviewed
          approvals: *approved
          recheck: *mergeable
          ready: *mergeable
          unmoved: *mergeable
          merge: { status: 200 }
          merged: *merged
          restored: *earlier_tree
          deploy: *deployed

  status:
    summary: Show an environment's latest commit, its deploy, and the releases that wait
    args: { repo: *repo, branch: *branch }
    steps:
      - target
      - name: statuses
        request: GET /repos/{repo}/commits/{sha}/status?limit=50
        with: { sha: .steps.target.commit.id }
        output: '{ list: (.body.statuses // []), more: $more_statuses }'
      - name: earlier
        if: .steps.statuses.more > 0
        request: GET /repos/{repo}/commits/{sha}/status?limit=50&page=2
        with: { sha: .steps.target.commit.id }
        output: .body.statuses
      - name: open
        request: GET /repos/{repo}/pulls?state=open&limit=50
        query: '{ base_branch: .args.branch }'
    values:
      all_deploys: '[(.steps.statuses.list, .steps.earlier)[]? | select(.context | startswith("deploy"))]'
      failures: $all_deploys | map(select(.status | test($failing)))
      # The one that speaks for them all.
      deploy: $all_deploys | $failures + map(select(.status == "pending")) + map(select(.status == "success")) + . | .[0]
    output: >-
      { env: .env, branch: .args.branch, commit: .steps.target.commit.id, subject: (.steps.target.commit.message | split("\n")[0]),
        deploy: (if $deploy == null then "none" else { success: "succeeded", pending: "running", skipped: "skipped" }[$deploy.status] // "failed" end),
        reason: $deploy.description, required_approvals: .steps.target.required_approvals,
        waiting: [.steps.open[] | { order: .number, title, author: .user.login, url: .html_url }] }
    warning: >-
      if .steps.statuses.more > (.steps.earlier | length) then "The commit has too many statuses to read, so an earlier deploy may have failed" else null end
    next:
      - if: $failures != []
        command: web logs
        args: '{ commit: .steps.target.commit.id }'
        why: See what the deploy reported.
    examples:
      - replies:
          target: *prod
          statuses: *live
          open: { body: [] }

  history:
    summary: List an environment's releases, newest first
    description: Each pull request into the environment's branch is one. Merged is not yet deployed; `web logs` shows the deploy.
    args: { repo: *repo, branch: *branch }
    steps:
      - target
      - name: releases
        request: GET /repos/{repo}/pulls?state=all
        query: '{ base_branch: .args.branch }'
    pages:
      link: true
      size: { param: limit, max: 50 }
      total: '.headers["x-total-count"]'
    output: >-
      .item | { order: .number, title, state: (if .merged then "merged" else .state end), author: .user.login,
        commit: .head.sha[:10], merge_commit: (if .merged then .merge_commit_sha[:10] else null end), merged_at }
    columns: [order, state, title, author, merged_at]
    examples:
      - replies: { target: *prod, releases: *releases }

  logs:
    summary: List what CI and the deploy reported on a commit, newest first
    description: The full log is behind each entry's `url`, in the system that ran it.
    args:
      commit: { type: string, description: "A release's merge commit; by default the environment's latest", pattern: *sha }
      repo: *repo
      branch: *branch
    steps:
      - name: target
        if: .args.commit == null
        request: GET /repos/{repo}/branches/{branch}
      - name: statuses
        request: GET /repos/{repo}/commits/{sha}/statuses?sort=leastindex
        with: { sha: .args.commit // .steps.target.commit.id }
    pages:
      page: { param: page }
      size: { param: limit, max: 50 }
      total: '.headers["x-total-count"]'
    output: '.item | { at: .created_at, context, status, description, url: .target_url }'
    columns: [at, context, status, description, url]
    examples:
      - replies:
          target: *prod
          statuses: { headers: { x-total-count: 1 }, body: [*success] }
