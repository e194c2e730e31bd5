name: db
version: 1.0.3
summary: See a ClickHouse database's tables and its slow and running queries, and kill a query
system: clickhouse
errors:
  # Newer servers can report a query that fails midway inside HTTP 200, after the rows so far.
  - { when: .status == 200 and .body.exception != null, message: .body.exception }

# A value stays a value: `@uri "…"` percent-encodes every \(…), which leaves no quote or backslash, and
# decodeURLComponent restores it inside ClickHouse. Reads use GET, for which ClickHouse refuses writes.
# It sends 64-bit integers as strings.
commands:
  tables:
    summary: List the database's tables, largest first
    description: Only MergeTree tables have rows, bytes and parts.
    args:
      database: &database { type: string, description: The database, minLength: 1, from: .app.bindings.clickhouse }
    request: GET /
    operation: tables
    # ClickHouse 24.8 refuses a joined subquery that has no alias.
    query: >-
      { database: .args.database,
        query: "SELECT name, engine, rows, bytes, parts
          FROM (SELECT name, engine FROM system.tables WHERE database = currentDatabase()) AS listed ANY LEFT JOIN
          (SELECT table AS name, sum(rows) AS rows, sum(bytes_on_disk) AS bytes, count() AS parts
          FROM system.parts WHERE database = currentDatabase() AND active GROUP BY table) AS sizes USING name
          ORDER BY bytes DESC, name FORMAT JSON" }
    pages: &rows { items: .body.data }
    output: >-
      .item | (.engine | contains("MergeTree")) as $sized
      | { name, engine } + ({ rows, bytes, parts } | map_values(if $sized then tonumber else null end))
    columns: [name, engine, rows, bytes, parts]
    examples:
      - args: { database: shop }
        reply:
          body:
            data:
              - { name: orders, engine: MergeTree, rows: "1204410", bytes: "48211934", parts: "7" }
              - { name: paid_orders, engine: View, rows: "0", bytes: "0", parts: "0" }

  schema:
    summary: Show a table's columns, keys and engine
    args:
      table: { type: string, description: "The table, from `db tables`", minLength: 1, required: true, positional: true }
      database: *database
    steps:
      - name: table
        request: GET /
        operation: table
        query: >-
          { database: .args.database,
            query: @uri "SELECT name, engine, partition_key, sorting_key FROM system.tables
              WHERE database = currentDatabase() AND name = decodeURLComponent('\(.args.table)') FORMAT JSON" }
        output: .body.data[0]
      - name: columns
        require:
          - that: .steps.table != null
            code: not_found
            message: database \(.args.database) has no table \(.args.table)
            hint: "`enact db tables` lists them"
        request: GET /
        operation: columns
        query: >-
          { database: .args.database,
            query: @uri "SELECT name, type, default_kind, default_expression, comment FROM system.columns
              WHERE database = currentDatabase() AND table = decodeURLComponent('\(.args.table)') FORMAT JSON" }
        output: .body.data
    output: '.steps.table + { columns: (.steps.columns | map(with_entries(select(.value != "")))) } | with_entries(select(.value != ""))'
    examples:
      - args: { table: orders, database: shop }
        replies:
          table: { body: { data: [{ name: orders, engine: MergeTree, partition_key: toYYYYMM(created_at), sorting_key: id }] } }
          columns:
            body:
              data:
                - { name: id, type: UInt64, default_kind: "", default_expression: "", comment: "" }
                - { name: total, type: UInt32, default_kind: "", default_expression: "", comment: In cents }
                - { name: created_at, type: DateTime, default_kind: DEFAULT, default_expression: now(), comment: "" }

  running:
    summary: List the queries that are running on the server, longest first
    description: They are every database's, not only the app's. A query's text is cut at 500 characters.
    args:
      match: &match { type: string, description: "Only queries whose text holds this, such as a table's name" }
    request: GET /
    operation: running
    # The marker keeps this query out of its own answer. The space matches every query when there is no --match.
    query: >-
      { query: @uri "/* enact db */ SELECT query_id AS id, user, round(elapsed, 1) AS seconds, read_rows, memory_usage AS memory_bytes,
          is_cancelled AS killed, substringUTF8(query, 1, 500) AS sql FROM system.processes
          WHERE query NOT LIKE '/* enact db */%' AND position(concat(' ', query), decodeURLComponent('\(.args.match // " ")')) > 0
          ORDER BY elapsed DESC LIMIT 1000 FORMAT JSON" }
    pages: *rows
    output: '.item | (.read_rows, .memory_bytes) |= tonumber | .killed |= . == 1'
    columns: [id, user, seconds, read_rows, memory_bytes, sql]
    examples:
      - args: { match: orders }
        reply:
          body:
            data:
              - id: 3b9d7c52-81e4-4f6a-b0d3-5a2c9e7f1486
                user: reports
                seconds: 412.6
                read_rows: "918004120"
                memory_bytes: "2147483648"
                killed: 0
                sql: &sql SELECT customer, count() FROM shop.orders GROUP BY customer

  slow:
    summary: List the slowest queries that have ended on the server
    description: >-
      They are every database's, from ClickHouse's query log, which is some seconds behind and holds only the
      queries of accounts with `log_queries`. A query's text is cut at 500 characters.
    args:
      minutes: { type: integer, description: How far back to look, minimum: 1, maximum: 10080, default: 60 }
      min_ms: { type: integer, description: Only queries that took at least this many milliseconds, minimum: 0, default: 1000 }
      match: *match
    steps:
      - name: log
        request: GET /
        operation: has_query_log
        query: '{ query: "EXISTS TABLE system.query_log FORMAT JSON" }'
        output: .body.data[0].result == 1
      - name: slow
        require:
          - that: .steps.log
            code: not_found
            message: this server keeps no query log, so its slow queries are unknown
            hint: its administrator can set log_queries = 1 in the accounts' profiles
        request: GET /
        operation: slow
        # Type 1 is a query's start; the others are its ends.
        query: >-
          { query: @uri "/* enact db */ SELECT toUnixTimestamp(query_start_time) AS started_at, user, query_duration_ms AS ms, read_rows,
              memory_usage AS memory_bytes, substringUTF8(query, 1, 500) AS sql, substringUTF8(exception, 1, 200) AS error FROM system.query_log
              WHERE event_date >= toDate(now() - \(60 * .args.minutes)) AND event_time >= now() - \(60 * .args.minutes)
              AND toUInt8(type) > 1 AND query_duration_ms >= \(.args.min_ms) AND query NOT LIKE '/* enact db */%'
              AND position(concat(' ', query), decodeURLComponent('\(.args.match // " ")')) > 0
              ORDER BY query_duration_ms DESC LIMIT 1000 FORMAT JSON" }
    pages: *rows
    output: '.item | (.ms, .read_rows, .memory_bytes) |= tonumber | .started_at |= todate | with_entries(select(.value != ""))'
    columns: [started_at, user, ms, read_rows, sql, error]
    examples:
      - args: { minutes: 30 }
        replies:
          log: { body: { data: [{ result: 1 }] } }
          slow:
            body:
              data:
                - { started_at: 1772443260, user: reports, ms: "18250", read_rows: "48020113", memory_bytes: "734003200", sql: *sql, error: "" }

  kill:
    summary: Stop a running query, and wait until it has gone
    description: The query may be anyone's, and an INSERT keeps the rows that it has already written.
    args:
      id: { type: string, description: "The query's id, from `db running`", minLength: 1, required: true, positional: true }
      user: { type: string, description: "Whose query, where several accounts use that id" }
    risk: high
    steps:
      - name: found
        request: GET /
        operation: process
        query: &process >-
          { query: @uri "/* enact db */ SELECT user, substringUTF8(query, 1, 500) AS sql FROM system.processes
              WHERE query_id = decodeURLComponent('\(.args.id)') FORMAT JSON" }
        output: .args.user as $user | .body.data | map(select($user == null or .user == $user))
      - name: kill
        require:
          - that: .steps.found | length > 0
            code: not_found
            message: no query with the id \(.args.id) is running; it may have ended
            hint: "`enact db running` lists those that are"
          - that: .steps.found | length == 1
            code: invalid_argument
            message: several accounts are running a query with the id \(.args.id)
            hint: pass --user with one of \(.steps.found | map(.user) | join(", "))
        request: POST /
        operation: kill
        encoding: raw
        content_type: text/plain
        body: >-
          @uri "KILL QUERY WHERE query_id = decodeURLComponent('\(.args.id)')
          AND user = decodeURLComponent('\(.steps.found[0].user)') ASYNC FORMAT JSON"
        # The reply is empty if the query ended while the kill awaited confirmation.
        output: .body.data | length > 0
    follow:
      request: GET /
      operation: process
      query: *process
      every: 500ms
      deadline: 10m
      state: .steps.found[0].user as $user | if any(.body.data[]; .user == $user) then "running" else "succeeded" end
    output: '{ id: .args.id, killed: .steps.kill } + .steps.found[0]'
    examples:
      - args: { id: 3b9d7c52-81e4-4f6a-b0d3-5a2c9e7f1486 }
        replies:
          found: &found { body: { data: [{ user: reports, sql: *sql }] } }
          kill: { body: { data: [{ kill_status: waiting, query_id: 3b9d7c52-81e4-4f6a-b0d3-5a2c9e7f1486, user: reports, query: *sql }] } }
          follow: [*found, { body: { data: [] } }]
