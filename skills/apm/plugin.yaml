name: apm
version: 1.1.0
summary: See an app's error rate, latency and alerts, query Prometheus, and silence an alert
system: prometheus
errors:
  # Prometheus answers this with 503, but trying again would only time out again.
  - { when: .body.errorType == "timeout", message: .body.error, hint: ask for a shorter time or fewer series }
  - when: .body.errorType == "bad_data"
    code: invalid_argument
    message: .body.error
    hint: correct the query; `enact apm metrics` lists the app's metric names

commands:
  health:
    summary: Show the app's request rate, error rate and latency
    description: >-
      An error is a request whose status starts with 5. A figure that Prometheus has no samples for is
      null, which is not zero.
    args:
      minutes: { type: integer, description: How far back to look, minimum: 1, maximum: 10080, default: 5 }
      counter: { type: string, description: "The counter of requests, or a native histogram of them", pattern: &metric '^[a-zA-Z_:][a-zA-Z0-9_:]*$', default: http_requests_total }
      status_label: { type: string, description: The counter's label for the HTTP status, pattern: '^[a-zA-Z_][a-zA-Z0-9_]*$', default: code }
      histogram: { type: string, description: "The histogram of durations in seconds, classic or native, without `_bucket`", pattern: *metric, default: http_request_duration_seconds }
      job: &job
        type: string
        description: The value of the app's `job` label
        minLength: 1
        from: .app.bindings.prometheus
    request: GET /api/v1/query
    operation: health
    # As when a remote store did not answer: the figures are then of a part of the data.
    warning: &partial '.body.warnings | values | "Prometheus warns: \(join("; "))"'
    # A JSON string is a PromQL string, and `=` takes it literally. Names cannot be quoted, so they have patterns.
    # A native histogram has no `_bucket` series, and `quantile=""` keeps out a summary of the same name.
    # The rates of requests get no `figure`, since label_replace turns a native histogram into 0 in Prometheus 2.42.
    query: >-
      .args | "job=\(.job | tojson)" as $job | "[\(.minutes)m]" as $window
      | "sum by (le) (rate(\(.histogram)_bucket{\($job)}\($window)))" as $classic
      | "sum(rate(\(.histogram){\($job),quantile=\"\"}\($window)))" as $native
      | "sum by (\(.status_label)) (rate(\(.counter){\($job)}\($window)))" as $requests
      | { instances: "count(up{\($job)})", up: "sum(up{\($job)})",
          p50: "histogram_quantile(0.5, \($classic)) or histogram_quantile(0.5, \($native))",
          p95: "histogram_quantile(0.95, \($classic)) or histogram_quantile(0.95, \($native))",
          p99: "histogram_quantile(0.99, \($classic)) or histogram_quantile(0.99, \($native))" }
      | { query: (to_entries | map("label_replace(\(.value), \"figure\", \"\(.key)\", \"\", \"\")") + [$requests] | join(" or ")) }
    values:
      # Requests a second, by status. Those of a native histogram are its count.
      rates: >-
        .args.status_label as $label_name
        | [.body.data.result[] | select(.metric.figure == null)
           | { status: .metric[$label_name], rate: (.histogram[1].count // .value[1] | select(test("NaN|Inf") | not) | tonumber) }]
    output: >-
      (.body.data.result | map(select(.metric.figure and (.value[1] | test("NaN|Inf") | not)) | { key: .metric.figure, value: (.value[1] | tonumber) }) | from_entries) as $is
      | ($rates | map(.rate) | add) as $total
      | ($rates | map(select(.status // "" | test("^5..$")) | .rate) | add // 0) as $errors
      | { job: .args.job, minutes: .args.minutes, instances: ($is.instances // 0), instances_up: ($is.up // 0) }
        + ({ requests_per_second: $total,
             error_percent: (if any($rates[]; .status) and $total > 0 then 100 * $errors / $total else null end) }
           + ({ p50_ms: $is.p50, p95_ms: $is.p95, p99_ms: $is.p99 } | map_values(if . then . * 1000 else null end))
           | map_values(if . then (. * 1000 | round) / 1000 else null end))
    next:
      - if: all($rates[]; .status == null) or all(.body.data.result[]; .metric.figure != "p50")
        command: apm metrics
        args: '{ job: .args.job }'
        why: Some figures have no samples. Find the app's own names for --counter, --status-label and --histogram.
    examples:
      - args: { job: shop }
        reply:
          body:
            status: success
            data:
              resultType: vector
              result:
                - { metric: { figure: instances }, value: [1772443800, "2"] }
                - { metric: { figure: up }, value: [1772443800, "2"] }
                - { metric: { code: "200" }, value: [1772443800, "45.1"] }
                - { metric: { code: "500" }, value: [1772443800, "3.1"] }
                - { metric: { figure: p50 }, value: [1772443800, "0.042"] }
                - { metric: { figure: p95 }, value: [1772443800, "0.31"] }
                - { metric: { figure: p99 }, value: [1772443800, "0.87"] }

  metrics:
    summary: List the app's metrics, with their labels
    args:
      match: { type: string, description: Only names that hold this text, positional: true }
      job: *job
    request: GET /api/v1/series
    warning: *partial
    query: '{ "match[]": "{job=\(.args.job | tojson)}", start: (.now - 3600 | floor) }'
    pages:
      items: >-
        (.args.match // "") as $match | .body.data | map(select(.__name__ | contains($match))) | group_by(.__name__)
        | map({ name: .[0].__name__, series: length, labels: (map(keys[]) | unique - ["__name__", "job"]) })
    columns: [name, series, labels]
    examples:
      - args: { match: http, job: shop }
        reply:
          body:
            status: success
            data:
              - { __name__: http_requests_total, job: shop, instance: shop-1, code: "200" }
              - { __name__: http_requests_total, job: shop, instance: shop-1, code: "500" }
              - { __name__: http_request_duration_seconds_bucket, job: shop, instance: shop-1, le: "0.1" }

  query:
    summary: Evaluate PromQL at one moment
    description: >-
      It sees every job. `$job` stands for the app's job as a quoted string, as in `up{job=$job}`. The value of a
      native histogram is its `count`, `sum` and `buckets`.
    args:
      promql: &promql { type: string, description: The expression, minLength: 1, maxLength: 4000, required: true, positional: true }
      minutes_ago: { type: integer, description: Evaluate it this long ago, minimum: 0, default: 0 }
      job: &any_job
        type: string
        description: What `$job` stands for
        minLength: 1
        from: .app.bindings.prometheus
        required: false
    require: &has_job
      - that: .args.job != null or (.args.promql | contains("$job") | not)
        code: app_unknown
        message: the query holds $job, and no app with the binding `prometheus` is known here
        hint: run it in the app's repository, or pass --app NAME
      # Inside a string of the caller's, the job's quotes would end that string.
      - that: >-
          .args.promql | all(scan("#[^\\r\\n]*|\"(?:[^\"\\\\]|\\\\.)*\"|'(?:[^'\\\\]|\\\\.)*'|`[^`]*`"); contains("$job") | not)
        code: invalid_argument
        message: $job is inside a string or a comment
        hint: it brings its own quotes, so write job=$job
    request: GET /api/v1/query
    operation: query
    warning: *partial
    query: >-
      (.args.job | tojson) as $job
      | { query: (.args.promql | split("$job") | join($job)), timeout: "20s",
          time: (if .args.minutes_ago > 0 then .now - 60 * .args.minutes_ago | floor else null end) }
    errors:
      - when: .body.data.resultType == "matrix"
        code: invalid_argument
        message: the expression gives a range of samples, not one value for each series
        hint: wrap it in a function such as rate(), or drop its […] and use `enact apm trend`
    pages:
      items: '.body.data | if .resultType == "vector" then .result else [{ metric: {}, value: .result }] end'
    # A sample is a string. NaN and the infinities stay so, since JSON has no such numbers.
    output: >-
      .item
      | { labels: .metric,
          value: (if .histogram then .histogram[1] | { count, sum, buckets: [.buckets[]? | { from: .[1], to: .[2], count: .[3] }] }
                  else .value[1] end) }
      | (.value | (strings, (objects | (.count, .sum, .buckets[][])))) |= (if test("^-?[0-9.]+(e[+-]?[0-9]+)?$") then tonumber else . end)
    columns: [value, labels]
    examples:
      - summary: Requests a second, by status
        args: { promql: "sum by (code) (rate(http_requests_total{job=$job}[5m]))", job: shop }
        reply:
          body:
            status: success
            data:
              resultType: vector
              result:
                - { metric: { code: "200" }, value: [1772443800, "45.1"] }
                - { metric: { code: "500" }, value: [1772443800, "3.1"] }

  trend:
    summary: Evaluate PromQL over time, to see when something changed
    description: >-
      It sees every job. `$job` stands for the app's job as a quoted string. A time with no sample is left out.
      The value of a native histogram is its `count` and `sum`.
    args:
      promql: *promql
      minutes: { type: integer, description: How far back to look, minimum: 1, maximum: 44640, default: 60 }
      points: { type: integer, description: How many points for each series, minimum: 2, maximum: 200, default: 13 }
      job: *any_job
    require: *has_job
    request: GET /api/v1/query_range
    warning: *partial
    query: >-
      (.args.job | tojson) as $job | (.now | floor) as $now | (60 * .args.minutes / (.args.points - 1) | ceil) as $step
      | { query: (.args.promql | split("$job") | join($job)), timeout: "20s",
          start: ($now - $step * (.args.points - 1)), end: $now, step: $step }
    pages: { items: .body.data.result }
    # A series that became a native histogram has both `values` and `histograms`.
    output: >-
      .item | { labels: .metric,
        values: ([.values[]?, (.histograms[]? | [.[0], (.[1] | { count, sum })])] | sort_by(.[0])
          | map({ key: (.[0] | floor | todate), value: .[1] }) | from_entries) }
      | (.values[] | (strings, (objects | .[]))) |= (if test("NaN|Inf") then . else tonumber end)
    columns: [labels, values]
    examples:
      - summary: When did the errors begin?
        args: { promql: 'sum(rate(http_requests_total{job=$job,code="500"}[5m]))', minutes: 30, points: 4, job: shop }
        reply:
          body:
            status: success
            data:
              resultType: matrix
              result:
                - metric: {}
                  values: [[1772442000, "0"], [1772442600, "0"], [1772443200, "2.8"], [1772443800, "3.1"]]

  alerts:
    summary: List the app's firing alerts, silenced ones too
    description: An alert is the app's if it has the app's `job` label.
    system: alertmanager
    args: { job: *job }
    request: GET /api/v2/alerts
    # Alertmanager's matchers are not PromQL: of JSON's escapes they know only \\, \" and \n.
    query: &of_job >-
      { filter: ("job=\"" + (.args.job | gsub("(?<c>[\\\\\"])"; "\\" + .c) | gsub("\n"; "\\n")) + "\"") }
    pages: { items: .body | sort_by(.startsAt) | reverse }
    output: >-
      .item | { alert: .labels.alertname, severity: .labels.severity,
        state: (.status | if (.silencedBy | length) > 0 then "silenced" elif (.inhibitedBy | length) > 0 then "inhibited" else "firing" end),
        since: .startsAt, summary: (.annotations.summary // .annotations.description),
        labels: (.labels | del(.alertname, .severity, .job)), silences: .status.silencedBy }
    columns: [alert, severity, state, since, summary, labels]
    examples:
      - args: { job: shop }
        reply: &firing
          body:
            - labels: { alertname: HighErrorRate, job: shop, severity: page, instance: shop-1 }
              annotations: { summary: More than 5% of requests fail }
              startsAt: "2026-03-02T09:21:00.000Z"
              status: { state: active, silencedBy: [], inhibitedBy: [] }

  silences:
    summary: List the app's silences that have not ended
    description: These are the ones that name the app's job. `apm alerts` also shows a wider silence that covers an alert.
    system: alertmanager
    args: { job: *job }
    request: GET /api/v2/silences
    query: *of_job
    pages: { filter: .item.status.state != "expired" }
    output: >-
      .item | { id, state: .status.state, ends_at: .endsAt, by: .createdBy, reason: .comment,
        matchers: [.matchers[] | .name + (if .isEqual == false then (if .isRegex then "!~" else "!=" end) elif .isRegex then "=~" else "=" end) + .value] }
    columns: [id, state, matchers, ends_at, by, reason]
    examples:
      - args: { job: shop }
        reply:
          body:
            - &silence
              id: 6f1c2a9e-4b7d-4e0a-9c35-8d2f7b1e5a40
              status: { state: active }
              matchers:
                - { name: job, value: shop, isRegex: false, isEqual: true }
                - { name: alertname, value: HighErrorRate, isRegex: false, isEqual: true }
              startsAt: "2026-03-02T09:30:00.000Z"
              endsAt: "2026-03-02T10:00:00.000Z"
              createdBy: alice
              comment: A rollback is under way

  silence:
    summary: Stop the notifications of one of the app's alerts for a while
    description: >-
      Names and values match exactly, and only in the app's job. The answer's `alerts` counts those that it
      covers now. More than 4 hours is high risk.
    system: alertmanager
    args:
      alert: { type: string, description: "The alert's name, from `apm alerts`", minLength: 1, required: true, positional: true }
      reason: { type: string, description: "Why, for whoever is on call", minLength: 1, required: true }
      minutes: { type: integer, description: For how long, minimum: 1, maximum: 10080, default: 60 }
      label: { type: array, items: { type: string, pattern: '^[a-zA-Z_][a-zA-Z0-9_]*=[\s\S]' }, description: "Only where a label has this value, as NAME=VALUE" }
      job: *job
    risk: [{ when: .args.minutes > 240, risk: high }, medium]
    steps:
      - name: covered
        request: GET /api/v2/alerts
        query: *of_job
        output: >-
          ([{ name: "job", value: .args.job }, { name: "alertname", value: .args.alert }]
           + [.args.label[]? | split("=") | { name: .[0], value: (.[1:] | join("=")) }]) as $matchers
          | { matchers: $matchers, ends_at: (.now + 60 * .args.minutes | floor | todate),
              alerts: ([.body[].labels | select(. as $labels | all($matchers[]; $labels[.name] == .value))] | length) }
      - name: silence
        request: POST /api/v2/silences
        body: >-
          { matchers: (.steps.covered.matchers | map(. + { isRegex: false, isEqual: true })),
            startsAt: (.now | floor | todate), endsAt: .steps.covered.ends_at, createdBy: .user, comment: .args.reason }
    output: '{ id: .steps.silence.silenceID, alert: .args.alert, alerts: .steps.covered.alerts, ends_at: .steps.covered.ends_at }'
    next:
      - if: .steps.covered.alerts == 0
        command: apm alerts
        args: '{ job: .args.job }'
        why: The silence covers no alert that is firing now. If it should, compare the name and labels.
    examples:
      - args: { alert: HighErrorRate, reason: A rollback is under way, minutes: 30, job: shop }
        replies:
          covered: *firing
          silence: { body: { silenceID: 6f1c2a9e-4b7d-4e0a-9c35-8d2f7b1e5a40 } }

  unsilence:
    summary: End one of the app's silences now
    description: "If it has already ended, nothing is sent and the answer has `changed: false`."
    system: alertmanager
    args:
      id: { type: string, description: "The silence's id, from `apm silences`", pattern: '^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$', required: true, positional: true }
      job: *job
    # This DELETE only expires the silence: it stays readable, and can be made again.
    risk: medium
    steps:
      - name: silence
        request: GET /api/v2/silence/{id}
        allow: [404]
      - name: expire
        if: .status == 404 or .steps.silence.status.state != "expired"
        require:
          - that: .status != 404
            code: not_found
            message: there is no silence \(.args.id)
            hint: "`enact apm silences` lists the app's"
          - that: .args.job as $job | any(.steps.silence.matchers[]; .name == "job" and .value == $job and .isEqual != false and (.isRegex | not))
            code: app_mismatch
            message: silence \(.args.id) is not for job \(.args.job) alone
            hint: ask its author, \(.steps.silence.createdBy), to end it
        request: DELETE /api/v2/silence/{id}
    output: '{ id: .args.id, state: "expired", changed: (.steps.silence.status.state != "expired") }'
    examples:
      - args: { id: 6f1c2a9e-4b7d-4e0a-9c35-8d2f7b1e5a40, job: shop }
        replies:
          silence: { body: *silence }
          expire: { status: 200 }
