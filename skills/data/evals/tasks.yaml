tasks:
  count-in-sql:
    prompt: How many orders does the outlet app have in each status?
    app: { name: shop, bindings: { clickhouse: shop } }
    other_apps: [{ name: outlet, bindings: { clickhouse: outlet_eu } }]
    expect:
      calls: [{ command: data query, app: outlet, sent: [database=outlet_eu, orders, group by] }]
    solution: |
      enact data tables --app outlet --json
      enact data query 'SELECT status, count() AS n FROM orders GROUP BY status' --app outlet --json
