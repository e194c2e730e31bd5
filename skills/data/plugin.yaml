name: data
version: 1.0.2
summary: Answer questions from an app's data with bounded, read-only SQL on ClickHouse
system: clickhouse
errors:
  # Newer servers can report a query that fails midway inside HTTP 200, after the rows so far.
  - { when: .status == 200 and .body.exception != null, message: .body.exception }

# ClickHouse enforces the fixed queries below: with readonly=1 it refuses writes, table functions and any
# change of a setting.
commands:
  tables:
    summary: List the database's tables, each with its columns
    args:
      match: { type: string, description: Only tables whose name holds this text, positional: true }
      database: &database { type: string, description: The database, minLength: 1, from: .app.bindings.clickhouse }
    request: GET /
    operation: tables_with_columns
    query: >-
      { database: .args.database,
        query: "SELECT table, groupArray(concat(name, ' ', type)) AS columns FROM system.columns
          WHERE database = currentDatabase() GROUP BY table ORDER BY table FORMAT JSON" }
    pages:
      items: .body.data
      filter: (.args.match // "") as $match | .item.table | contains($match)
    columns: [table, columns]
    examples:
      - args: { database: shop }
        reply:
          body:
            data:
              - { table: orders, columns: [id UInt64, status String, total UInt32, created_at DateTime] }

  sample:
    summary: Show a few rows of a table, in no particular order
    args:
      table: { type: string, description: "The table, from `data tables`", minLength: 1, required: true, positional: true }
      rows: { type: integer, description: How many rows, minimum: 1, maximum: 100, default: 5 }
      database: *database
    request: &bounded POST /?readonly=1&max_execution_time=20&max_memory_usage=2000000000&max_result_bytes=10000000&wait_end_of_query=1&output_format_json_quote_64bit_integers=0
    operation: sample
    effect: read
    query: &in_database '{ database: .args.database }'
    encoding: raw
    content_type: text/plain
    body: >-
      "SELECT * FROM `" + (.args.table | gsub("(?<c>[\\\\`])"; "\\" + .c)) + "` LIMIT \(.args.rows) FORMAT JSON"
    output: '{ items: (.body.data) }'
    examples:
      - args: { table: orders, rows: 2, database: shop }
        reply:
          body:
            data:
              - { id: 1001, status: paid, total: 2590, created_at: "2026-03-02 09:30:00" }
              - { id: 1002, status: refunded, total: 990, created_at: "2026-03-02 09:31:12" }

  query:
    summary: Run one SELECT
    description: >-
      ClickHouse stops it at 20 seconds, 2 GB of memory or 10 MB of result, and refuses writes, table functions and
      SETTINGS. Leave out FORMAT. `truncated` in the answer says that there were more rows than were asked for.
    args:
      sql: { type: string, description: The SELECT; a table without a database is the app's, minLength: 1, maxLength: 100000, required: true, positional: true }
      param:
        type: array
        items: { type: string, pattern: '^[a-zA-Z_][a-zA-Z0-9_]*=' }
        description: A string that the SQL reads as $NAME, given as NAME=VALUE
      rows: { type: integer, description: The most rows to return, minimum: 1, maximum: 1000, default: 100 }
      database: *database
    require:
      # For a clear message only: the enclosing SELECT is what keeps other statements out.
      - that: .args.sql | test("^(\\s|\\(|--[^\\n]*\\n|/\\*[\\s\\S]*?\\*/)*(?i:select|with)\\b")
        code: invalid_argument
        message: this runs one SELECT and nothing else
        hint: data cannot be changed from here; for tables and columns, use `enact data tables`
    request: *bounded
    operation: select
    effect: read
    query: *in_database
    encoding: raw
    content_type: text/plain
    # readonly=1 still allows KILL QUERY, so the caller's SQL is only ever a subquery. The pattern passes over
    # strings, quoted names and comments, so that a parameter's quotes cannot end one of them.
    body: >-
      ([.args.param[]? | split("=") | { key: ("$" + .[0]), value: ("'" + (.[1:] | join("=") | gsub("(?<c>[\\\\'])"; "\\" + .c) | gsub("\n"; "\\n")) + "'") }] | from_entries) as $values
      | (.args.sql | sub("[;\\s]+$"; "")
         | gsub("(?<word>'(?:[^'\\\\]|\\\\[\\s\\S])*'|\"(?:[^\"\\\\]|\\\\[\\s\\S])*\"|`(?:[^`\\\\]|\\\\[\\s\\S])*`|--[^\\n]*|/\\*[\\s\\S]*?\\*/|\\$\\w+)";
             if $values[.word] then " " + $values[.word] + " " else .word end)) as $sql
      | "SELECT * FROM (\n\($sql)\n) LIMIT \(.args.rows + 1) FORMAT JSON"
    output: '.args.rows as $most | .body | { truncated: ((.data | length) > $most), items: .data[:$most] }'
    examples:
      - summary: Orders by status, with a value that needs no quoting
        args:
          sql: SELECT status, count() AS n FROM orders WHERE created_at >= toDateTime($since) GROUP BY status
          param: ["since=2026-03-01 00:00:00"]
          database: shop
        reply: { body: { data: [{ status: paid, n: 3702 }, { status: refunded, n: 58 }] } }
