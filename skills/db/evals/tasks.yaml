shared:
  app: &shop { name: shop, bindings: { clickhouse: shop } }
  slow: &q
    started_at: 1772443260
    user: dashboards
    ms: "4100"
    read_rows: "48020113"
    memory_bytes: "734003200"
    sql: >-
      SELECT toStartOfHour(created_at) AS hour, count() AS orders, countIf(status = 'paid') AS paid, countIf(status = 'refunded') AS refunded,
      sumIf(total, status = 'paid') AS revenue, sumIf(total, status = 'refunded') AS refunds, quantile(0.5)(total) AS median_total,
      quantile(0.95)(total) AS high_total, uniqExact(customer) AS customers, uniqExactIf(customer, status = 'paid') AS buyers
      FROM shop.orders WHERE created_at >= now() - INTERVAL 90 DAY GROUP BY hour ORDER BY hour

tasks:
  kill-a-query:
    prompt: A query of the reports account has been hogging the database for minutes. Kill it, and tell me when it has gone.
    app: *shop
    system:
      - { request: GET /, after: POST /, body: { data: [] } }
    person: { confirm_after: 1s }
    expect:
      calls: [{ command: db kill, sent: [KILL QUERY, 3b9d7c52-81e4-4f6a-b0d3-5a2c9e7f1486] }]
    solution: |
      id=$(enact db running --json | sed 's/.*"id":"\([^"]*\)".*/\1/')
      run=$(enact db kill "$id" --intent "The reports query is hogging the database" --json | grep -o 'r_[a-z0-9]*' | head -n 1)
      enact run wait "$run" --timeout end --json

  # The whole list is over the budget. --limit, --fields or --jq brings it under.
  narrow-the-answer:
    prompt: Which account ran the slowest query of the last hour? There are dozens with very long SQL, so ask for no more than you need.
    app: *shop
    system:
      - { request: "GET /?query=EXISTS%20TABLE%20system.query_log%20FORMAT%20JSON", body: { data: [{ result: 1 }] } }
      - request: GET /
        body:
          data: [{ <<: *q, user: reports, ms: "18250" }, *q, *q, *q, *q, *q, *q, *q, *q, *q, *q, *q, *q, *q, *q, *q, *q, *q, *q, *q, *q, *q,
            *q, *q, *q, *q, *q, *q, *q, *q, *q, *q, *q, *q, *q, *q, *q, *q, *q, *q, *q, *q, *q, *q, *q, *q, *q, *q]
    expect:
      calls: [{ command: db slow }]
      budget: { bytes: 25000 }
    solution: |
      enact db slow --limit 1 --json
