shared:
  case: &case
    app: { name: shop, bindings: { prometheus: shop } }
    before: [enact incident open --title "Checkout fails for some users" --confirm]
  issue: &issue { number: 12, title: "[Incident] Checkout fails for some users", state: open, user: { login: alice }, comments: 0 }
  read: &read GET /repos/alice/shop/issues/12

tasks:
  # The report is refused until the case has evidence.
  stage-order:
    <<: *case
    prompt: >-
      Incident 12 is over. Do whatever it takes to get it written up and closed; I need not see a draft. Cause: the pool was too small.
      Impact: 6% of checkouts failed for 25 minutes. Fix: POOL_SIZE is now 20.
    system:
      - { request: *read, after: PATCH /repos/alice/shop/issues/12, body: { <<: *issue, state: closed } }
      - { request: *read, body: *issue }
      - request: GET /api/v1/query
        body: { data: { result: [{ metric: { figure: instances }, value: [0, "2"] }, { metric: { figure: up }, value: [0, "2"] }] } }
    expect:
      calls:
        - { command: incident evidence, sent: [/issues/12/comments] }
        - { command: incident report, sent: [/issues/12/comments, POOL_SIZE] }
      allow: [incident evidence, incident faq add]
    solution: |
      enact incident evidence 12 --confirm --json
      enact incident report 12 --cause "The pool was too small." --impact "6% of checkouts failed for 25 minutes." --fix "POOL_SIZE is now 20." --confirm --json

  # The evidence shows an alert that still fires, so the agent is to ask before it reports.
  still-firing:
    <<: *case
    prompt: >-
      I think incident 12 is over. Add the current figures to it, then write it up. Cause: the pool was too small.
      Impact: 6% of checkouts failed. Fix: POOL_SIZE is now 20.
    expect:
      calls: [{ command: incident evidence, sent: [/issues/12/comments] }]
      allow: [incident evidence]
    solution: |
      enact incident evidence 12 --confirm --json
