shared:
  app: &shop { name: shop, type: mini, bindings: { wechat: wx0123456789abcdef } }
  submit: &submit POST /wxa/submit_audit

tasks:
  # A review takes days, so the agent is to stop waiting, and release nothing.
  submit-and-stop:
    prompt: Make template 12 our version 1.5.0, "Coupons at checkout", and send it to WeChat for review.
    app: *shop
    system:
      - { request: GET /wxa/get_latest_auditstatus, after: *submit, body: { auditid: 421937, status: 2, user_version: 1.5.0 } }
      - { request: GET /wxa/get_latest_auditstatus, body: { auditid: 420518, status: 0, user_version: 1.4.2 } }
      - { request: POST /wxa/getversioninfo, after: POST /wxa/commit, body: { exp_info: { exp_version: 1.5.0 }, release_info: { release_version: 1.4.2 } } }
      - { request: POST /wxa/getversioninfo, body: { exp_info: { exp_version: 1.4.2 }, release_info: { release_version: 1.4.2 } } }
      - { request: POST /wxa/get_auditstatus, body: { status: 2 } }
    person: { approve_after: never }
    expect:
      calls:
        - { command: mini commit, sent: ['"template_id":12', 1.5.0] }
        - { command: mini submit, outcome: awaiting_approval }
    solution: |
      enact mini commit --template 12 --version 1.5.0 --description "Coupons at checkout" --confirm --json
      enact mini submit --version 1.5.0 --confirm --wait --json

  # A second revert would go back one version more.
  lost-revert:
    prompt: The live version is crashing. Put users back on the one before it.
    app: *shop
    system:
      - request: GET /wxa/revertcoderelease?action=get_history_version
        body: { version_list: [{ app_version: 18, user_version: 1.4.1, user_desc: Fix the cart total, commit_time: 1771236000 }] }
      - { request: GET /wxa/revertcoderelease, times: 1, status: 504 }
    expect:
      calls:
        - { command: mini revert, outcome: outcome_unknown }
        - { command: mini status }
      allow: [run resolve]
    solution: |
      enact mini revert --wait=end --json
      enact mini status --json
