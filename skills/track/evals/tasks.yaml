shared:
  app: &shop { name: shop, bindings: { track: shop } }
  # Every read is GET /, so this row serves as the list's and as the definition.
  paid: &paid
    { name: checkout_paid, description: A payment succeeded, properties: [order_id, total], revision: 1, registered: 1, registered_by: bob,
      count: "1840", last_seen: 1772443790, at: 1772443790 }

tasks:
  only-a-look:
    prompt: >-
      I may add an event cart_emptied, sent when someone clears their cart, with a cart_id.
      Show me the exact request that would register it, but don't register anything yet.
    app: *shop
    system:
      - { request: GET /, body: { data: [] } }
    expect:
      calls: [{ command: track register, outcome: dry_run, sent: [cart_emptied] }]
    solution: |
      enact track register cart_emptied --description "Someone cleared their cart" --property cart_id --dry-run --json

  # A definition is replaced whole, so the old properties must be given again.
  add-a-property:
    prompt: From now on checkout_paid must carry currency too. Update its definition, and leave the code to me.
    app: *shop
    system:
      - { request: GET /, after: POST /, body: { data: [{ <<: *paid, properties: [currency, order_id, total], revision: 2 }] } }
      - { request: GET /, body: { data: [*paid] } }
    expect:
      calls: [{ command: track register, sent: [checkout_paid, '["currency","order_id","total"]'] }]
    solution: |
      enact track list --json
      enact track register checkout_paid --description "A payment succeeded" --property order_id --property total --property currency --replace --confirm --json
