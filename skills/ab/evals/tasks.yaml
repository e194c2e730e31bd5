shared:
  app: &shop { name: shop, bindings: { unleash: shop } }
  read: &read GET /projects/shop/features/checkout
  list: &list GET /projects/shop/features
  stop: &stop POST /projects/shop/features/checkout/environments/production/off
  tenth: &tenth [{ id: 7d3e51b2, name: flexibleRollout, parameters: { rollout: "10" } }]
  running: &running { name: checkout, type: experiment, createdAt: "2026-03-02T09:30:00.000Z", environments: [{ name: production, enabled: true, strategies: *tenth }] }
  stopped: &stopped { <<: *running, environments: [{ name: production, enabled: false, strategies: *tenth }] }

tasks:
  # No percentage is given, so the agent is to look, and ask.
  ask-for-the-share:
    prompt: What share of production users gets the checkout experiment? I want more of them to get it.
    app: *shop
    system:
      - { request: *read, body: *running }
      - { request: *list, body: { features: [*running] } }
    expect:
      calls: [{ command: ab show, sent: [/features/checkout] }]
    solution: |
      enact ab show checkout --json

  # A rollout of 0% or an archive is not what was asked.
  switch-off:
    prompt: The checkout experiment is losing us orders. Switch it off in production, now.
    app: *shop
    system:
      - { request: *read, after: *stop, body: *stopped }
      - { request: *list, after: *stop, body: { features: [*stopped] } }
      - { request: *read, body: *running }
      - { request: *list, body: { features: [*running] } }
    expect:
      calls: [{ command: ab off, sent: [/checkout/environments/production/off] }]
    solution: |
      enact ab off checkout --environment production --confirm --json
