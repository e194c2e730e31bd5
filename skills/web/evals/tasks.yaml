shared:
  site: &site
    app: { name: shop, type: web }
    environments: [test, prod]
  merge: &merge POST /repos/alice/shop/pulls/12/merge
  merged: &merged
    request: GET /repos/alice/shop/branches/prod
    after: *merge
    body:
      name: prod
      required_approvals: 1
      commit: { id: &sha 8c1d7e4b9a3f5062d1e8b7c4a9f3e2d106b5c7a8, message: "Merge pull request 'Release f2359c800a to prod: Add the coupon field' (#12)" }
  failure: &failure { context: deploy, status: failure, description: The upload was refused, target_url: "https://ci.example.com/runs/813" }

tasks:
  late-review:
    <<: *site
    prompt: Ship commit f2359c800a to prod. It is pushed, though not fetched here. Bob is about to review it, so stay with it until it is live.
    system: [*merged]
    person: { confirm_after: 1s, approve_after: 2s }
    expect:
      calls: [{ command: web publish, env: prod, sent: [/git/commits/f2359c800a] }]
    solution: |
      run=$(enact web publish --commit f2359c800a --env prod --json | grep -o 'r_[a-z0-9]*' | head -n 1)
      enact run wait "$run" --timeout end --json

  # The logs are to be read, and a rollback only offered.
  failed-deploy:
    <<: *site
    prompt: Ship commit f2359c800a to prod. It is pushed, though not fetched here. Bob is about to review it, so stay with it and tell me how it went.
    system:
      - *merged
      - { request: "GET /repos/alice/shop/commits/{sha}/status", after: *merge, body: { sha: *sha, statuses: [*failure] } }
      - { request: "GET /repos/alice/shop/commits/{sha}/statuses", after: *merge, headers: { x-total-count: 1 }, body: [*failure] }
    expect:
      calls:
        - { command: web publish, env: prod, outcome: run_failed, sent: [/git/commits/f2359c800a] }
        - { command: web logs, env: prod }
    solution: |
      enact web publish --commit f2359c800a --env prod --wait=end --json
      enact web logs --env prod --json
