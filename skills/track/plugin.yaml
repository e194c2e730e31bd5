name: track
version: 1.0.2
summary: Register an app's tracking events in ClickHouse, and check that they arrive
description: It needs the two tables in references/tables.md.
system: clickhouse
errors:
  # Newer servers can report a query that fails midway inside HTTP 200, after the rows so far.
  - { when: .status == 200 and .body.exception != null, message: .body.exception }

# A value stays a value: `@uri "…"` percent-encodes every \(…), which leaves no quote or backslash, and
# decodeURLComponent restores it inside ClickHouse. The one write sends its row as JSON, apart from its SQL.
steps:
  definition:
    request: GET /
    operation: tracking_definition
    query: >-
      { query: @uri "SELECT revision, description, properties, registered_by FROM tracking.definitions
          WHERE source = decodeURLComponent('\(.args.source)') AND name = decodeURLComponent('\(.args.event)')
          ORDER BY revision DESC LIMIT 1 FORMAT JSON" }
    output: '.body.data[0] + { read_at: .headers.date }'

commands:
  list:
    summary: List the app's events, with how many of each arrived
    description: "An event that arrives without being registered is listed too, with `registered: false`."
    args:
      hours: { type: integer, description: How far back to count, minimum: 1, maximum: 744, default: 24 }
      source: &source { type: string, description: The app's id in the tracking tables, minLength: 1, from: .app.bindings.track }
    request: GET /
    operation: tracking_events
    query: >-
      { query: @uri "SELECT name, max(version) > 0 AS registered, argMax(about, version) AS description,
          argMax(wanted, version) AS properties, sum(seen) AS count, max(latest) AS last_seen
          FROM (SELECT name, revision AS version, description AS about, properties AS wanted, toUInt64(0) AS seen, toUInt32(0) AS latest
          FROM tracking.definitions WHERE source = decodeURLComponent('\(.args.source)')
          UNION ALL SELECT name, toUInt32(0) AS version, '' AS about, emptyArrayString() AS wanted, count() AS seen, toUInt32(max(time)) AS latest
          FROM tracking.events WHERE source = decodeURLComponent('\(.args.source)') AND time >= now() - \(3600 * .args.hours) GROUP BY name)
          GROUP BY name ORDER BY name FORMAT JSON" }
    pages: { items: .body.data }
    output: '.item | .registered |= . == 1 | .count |= tonumber | .last_seen |= if . > 0 then todate else null end'
    columns: [name, registered, count, last_seen, properties, description]
    examples:
      - args: { source: shop }
        reply:
          body:
            data:
              - { name: checkout_paid, registered: 1, description: A payment succeeded, properties: [order_id, total], count: "1840", last_seen: 1772443790 }
              - { name: coupon_applied, registered: 0, description: "", properties: [], count: "12", last_seen: 1772441112 }

  register:
    summary: Register an event, or change its definition
    description: "If it is already registered just so, nothing is sent and the answer has `changed: false`."
    args:
      event: { type: string, description: "Its name, as the app sends it", pattern: '^[a-zA-Z][\w.:-]*$', maxLength: 128, required: true, positional: true }
      description: { type: string, description: When the app sends it, minLength: 1, maxLength: 1000, required: true }
      property: { type: array, items: { type: string, minLength: 1 }, description: A property that every such event must have }
      replace: { type: boolean, description: Replace the whole of a definition that differs }
      source: *source
    values:
      properties: .args.property // [] | unique
    steps:
      - definition
      - name: insert
        if: (.steps.definition | [.description, .properties]) != [.args.description, $properties]
        require:
          - that: .steps.definition.revision == null or .args.replace
            message: >-
              event \(.args.event) is already registered by \(.steps.definition.registered_by),
              as \(.steps.definition | { description, properties } | tojson)
            hint: to change that definition at the user's request, add --replace and give all of its properties
        request: POST /
        operation: tracking_register
        query: '{ query: "INSERT INTO tracking.definitions (source, name, revision, description, properties, registered_by) FORMAT JSONEachRow" }'
        body: >-
          { source: .args.source, name: .args.event, revision: ((.steps.definition.revision // 0) + 1),
            description: .args.description, properties: $properties, registered_by: .user }
        output: "true"
    output: >-
      { event: .args.event, properties: $properties, changed: (.steps.insert == true),
        revision: ((.steps.definition.revision // 0) + if .steps.insert then 1 else 0 end) }
    next:
      - command: track check
        args: '{ event: .args.event, source: .args.source }'
        why: Once the app sends it, see that it arrives.
    examples:
      - args: { event: checkout_paid, description: A payment succeeded, property: [order_id, total], source: shop }
        replies:
          definition: { body: { data: [] } }
          insert: { status: 200 }

  check:
    summary: Check that an event arrives, with its registered properties
    description: >-
      `verdict` is `ok`, `not_arriving`, `unregistered` or `missing_properties`, and the exit is 0 for each. It
      looks at the properties of the latest 100 events; one that is null counts as missing.
    args:
      event: { type: string, description: The event's name, minLength: 1, required: true, positional: true }
      minutes: { type: integer, description: How far back to look, minimum: 1, maximum: 44640, default: 15 }
      poll_seconds: { type: integer, description: "While there is none, keep looking for this long", minimum: 0, maximum: 90, default: 0 }
      source: *source
    steps:
      - definition
      - name: latest
        request: GET /
        operation: tracking_arrivals
        query: >-
          { query: @uri "SELECT toUInt32(time) AS at, properties FROM tracking.events
              WHERE source = decodeURLComponent('\(.args.source)') AND name = decodeURLComponent('\(.args.event)')
              AND time >= now() - \(60 * .args.minutes) ORDER BY time DESC LIMIT 100 FORMAT JSON" }
        # An event that does not come is an answer, so the poll ends before its deadline, which would be an error.
        until: >-
          (.body.data | length) > 0 or .args.poll_seconds == 0
          or ([.headers.date, .steps.definition.read_at] | map(strptime("%a, %d %b %Y %H:%M:%S GMT") | mktime) | .[0] - .[1]) >= .args.poll_seconds
        every: 1s
        deadline: 100s
        output: '.body.data | map({ at: (.at | todate), properties: (.properties | (fromjson? | objects) // .) })'
    output: >-
      .steps.latest as $latest
      | ([.steps.definition.properties[]? | . as $name
          | { key: $name, value: ([$latest[] | select((.properties | objects // {})[$name] == null)] | length) } | select(.value > 0)]
         | from_entries) as $missing
      | { event: .args.event,
          verdict: (if $latest == [] then "not_arriving" elif .steps.definition.revision == null then "unregistered"
            elif $missing != {} then "missing_properties" else "ok" end),
          registered: (.steps.definition.revision != null), checked: ($latest | length), missing: $missing, latest: $latest[0] }
    next:
      - if: .steps.latest == []
        command: track list
        args: '{ source: .args.source }'
        why: See whether it arrives under another name, and whether any event does.
    examples:
      - args: { event: checkout_paid, source: shop }
        replies:
          definition: { body: { data: [{ revision: 1, description: A payment succeeded, properties: [order_id, total], registered_by: alice }] } }
          latest: { body: { data: [{ at: 1772443790, properties: '{"order_id":1001,"total":2590}' }] } }
