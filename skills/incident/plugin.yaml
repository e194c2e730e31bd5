name: incident
version: 1.1.0
summary: Take an incident from an open case through evidence and a report to the FAQ, in that order
description: A case is a Gitea issue of the app's repository. Its evidence is read from Prometheus.
system: gitea

steps:
  # Never sent. Stages are recorded by environment, and a command has the environments of its systems. Without
  # this, a lone Gitea beside a Prometheus for each environment would put `evidence` apart from the other stages.
  same_environment:
    if: "false"
    system: prometheus
    request: GET /api/v1/status/buildinfo

commands:
  open:
    summary: Open a case (stage 1 of 4)
    args:
      title: { type: string, description: One line that says what users see, minLength: 1, maxLength: 240, required: true }
      body: { type: string, description: "What is known so far, in Markdown" }
      repo: &repo
        type: string
        description: The repository, as owner/name; by default this folder's
        pattern: '^[\w.-]+/[\w.-]+$'
        slash: keep
        from: .app.repo.path // .git.repo
    # Gitea ignores case in a repository's name.
    stage: { key: '"\(.args.repo | ascii_downcase)#\(.steps.issue.number)"' }
    steps:
      - same_environment
      - name: issue
        request: POST /repos/{repo}/issues
        body: '{ title: "[Incident] \(.args.title)", body: (.args.body // "") }'
    output: '.steps.issue | { number, state, url: .html_url }'
    next:
      - command: incident evidence
        args: '{ number: .steps.issue.number, repo: .args.repo }'
        why: Record the figures while the incident lasts. It writes, so it needs --confirm.
    examples:
      - args: { title: Checkout fails for some users, body: Payments time out since 09:20., repo: alice/shop }
        replies:
          issue:
            status: 201
            body: &case
              number: 12
              title: "[Incident] Checkout fails for some users"
              state: open
              body: Payments time out since 09:20.
              user: { login: alice }
              comments: 1
              html_url: https://git.example.com/alice/shop/issues/12
              created_at: "2026-03-02T09:28:00Z"

  evidence:
    summary: Add the app's error rate, latency and firing alerts to a case (stage 2 of 4)
    description: >-
      It may be repeated, and each time adds a comment. An error is a request whose status starts with 5. A figure
      that Prometheus has no samples for is null, which is not zero.
    args:
      number: &number { type: integer, description: The case's number, minimum: 1, required: true, positional: true }
      note: { type: string, description: "What else was found, in Markdown", minLength: 1 }
      minutes: { type: integer, description: How long a time the figures cover, minimum: 1, maximum: 10080, default: 15 }
      minutes_ago: { type: integer, description: "When that time ended, for an incident that is over", minimum: 0, maximum: 525600, default: 0 }
      counter: { type: string, description: "The counter of requests, or a native histogram of them", pattern: &metric '^[a-zA-Z_:][a-zA-Z0-9_:]*$', default: http_requests_total }
      status_label: { type: string, description: The counter's label for the HTTP status, pattern: '^[a-zA-Z_][a-zA-Z0-9_]*$', default: code }
      histogram: { type: string, description: "The histogram of durations in seconds, classic or native, without `_bucket`", pattern: *metric, default: http_request_duration_seconds }
      job: { type: string, description: The value of the app's `job` label, minLength: 1, from: .app.bindings.prometheus }
      repo: *repo
    stage: { key: &key '"\(.args.repo | ascii_downcase)#\(.args.number)"', after: open }
    steps:
      - name: seen
        system: prometheus
        request: GET /api/v1/query
        operation: evidence
        # A JSON string is a PromQL string, and `=` takes it literally. Names cannot be quoted, so they have patterns.
        # A native histogram has no `_bucket` series, and `quantile=""` keeps out a summary of the same name.
        # The rates of requests get no `figure`, since label_replace turns a native histogram into 0 in Prometheus 2.42.
        query: >-
          (.now - 60 * .args.minutes_ago) as $time
          | .args | "job=\(.job | tojson)" as $job | "[\(.minutes)m]" as $window
          | "sum by (le) (rate(\(.histogram)_bucket{\($job)}\($window)))" as $classic
          | "sum(rate(\(.histogram){\($job),quantile=\"\"}\($window)))" as $native
          | "sum by (\(.status_label)) (rate(\(.counter){\($job)}\($window)))" as $requests
          | (if .minutes_ago > 0 then $time | floor else null end) as $time
          | { instances: "count(up{\($job)})", up: "sum(up{\($job)})",
              p50: "histogram_quantile(0.5, \($classic)) or histogram_quantile(0.5, \($native))",
              p95: "histogram_quantile(0.95, \($classic)) or histogram_quantile(0.95, \($native))",
              p99: "histogram_quantile(0.99, \($classic)) or histogram_quantile(0.99, \($native))",
              alert: "count by (alertname, severity) (ALERTS{\($job),alertstate=\"firing\"})" }
          | { query: (to_entries | map("label_replace(\(.value), \"figure\", \"\(.key)\", \"\", \"\")") + [$requests] | join(" or ")),
              time: $time, timeout: "20s" }
        errors:
          # Prometheus answers this with 503, but trying again would only time out again.
          - { when: .body.errorType == "timeout", message: .body.error, hint: ask for fewer --minutes }
        values:
          # Requests a second, by status. Those of a native histogram are its count.
          rates: >-
            .args.status_label as $label_name
            | [.body.data.result[] | select(.metric.figure == null)
               | { status: .metric[$label_name], rate: (.histogram[1].count // .value[1] | select(test("NaN|Inf") | not) | tonumber) }]
        output: >-
          .body.data.result as $all
          | ($all | map(select(.metric.figure and (.value[1] | test("NaN|Inf") | not)) | { key: .metric.figure, value: (.value[1] | tonumber) }) | from_entries) as $is
          | ($rates | map(.rate) | add) as $total
          | ($rates | map(select(.status // "" | test("^5..$")) | .rate) | add // 0) as $errors
          | { at: (.now - 60 * .args.minutes_ago | floor | todate), minutes: .args.minutes,
              instances: ($is.instances // 0), instances_up: ($is.up // 0) }
            + ({ requests_per_second: $total,
                 error_percent: (if any($rates[]; .status) and $total > 0 then 100 * $errors / $total else null end) }
               + ({ p50_ms: $is.p50, p95_ms: $is.p95, p99_ms: $is.p99 } | map_values(if . then . * 1000 else null end))
               | map_values(if . then (. * 1000 | round) / 1000 else null end))
            + { alerts: ([$all[].metric | select(.figure == "alert") | .alertname + (if .severity then " (\(.severity))" else "" end)] | sort) }
            + (.body.warnings | if . then { warnings: . } else {} end)
      - name: comment
        require:
          - that: .args.note != null or (.steps.seen | .instances > 0 or .requests_per_second != null or .p50_ms != null or .alerts != [])
            message: Prometheus has nothing for job \(.args.job | tojson) at that time, so there is no evidence to add
            hint: check the app's binding `prometheus` and --minutes-ago; or give what the user found in --note
        request: &comment POST /repos/{repo}/issues/{number}/comments
        body: >-
          .args as $given | .steps.seen
          | { body: ([
              "## Evidence", "", "Job `\($given.job | tojson)`, over the \(.minutes) minutes up to \(.at).", "",
              "| Figure | Value |", "|---|---|", "| Instances up | \(.instances_up) of \(.instances) |",
              (["Requests a second", .requests_per_second, ""], ["Error rate", .error_percent, "%"],
               ["Latency, p50", .p50_ms, " ms"], ["Latency, p95", .p95_ms, " ms"], ["Latency, p99", .p99_ms, " ms"]
               | "| \(.[0]) | \(if .[1] == null then "no data" else (.[1] | if . == floor then floor else . end | tostring) + .[2] end) |"),
              "", "Firing alerts: \(if .alerts == [] then "none" else .alerts | join(", ") end)",
              (.warnings | values | "", "Prometheus warns, so these figures may be partial: \(join("; "))"),
              ($given.note | values | "", .)] | join("\n")) }
    output: '{ number: .args.number } + .steps.seen + { url: .steps.comment.html_url }'
    examples:
      - args: { number: 12, job: shop, repo: alice/shop }
        replies:
          seen:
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
                  - { metric: { figure: alert, alertname: HighErrorRate, severity: page }, value: [1772443800, "1"] }
          comment: { status: 201, body: { id: 51, html_url: "https://git.example.com/alice/shop/issues/12#issuecomment-51" } }

  report:
    summary: Write a case's cause, impact and fix, and close it (stage 3 of 4)
    args:
      number: *number
      cause: { type: string, description: Why it happened, pattern: &words '\S', required: true }
      impact: { type: string, description: "Who was affected, how, and for how long", pattern: *words, required: true }
      fix: { type: string, description: "What ended it, and what keeps it from coming back", pattern: *words, required: true }
      repo: *repo
    stage: { key: *key, after: evidence }
    steps:
      - same_environment
      - name: comment
        request: *comment
        body: '.args | { body: "## Report\n\n### Cause\n\n\(.cause)\n\n### Impact\n\n\(.impact)\n\n### Fix\n\n\(.fix)" }'
      - name: close
        request: PATCH /repos/{repo}/issues/{number}
        body: '{ state: "closed" }'
    output: '{ number: .args.number, state: .steps.close.state, url: .steps.comment.html_url }'
    examples:
      - args:
          number: 12
          cause: The pool of database connections was too small.
          impact: 6% of requests failed for 25 minutes.
          fix: POOL_SIZE is now 20.
          repo: alice/shop
        replies:
          comment: { status: 201, body: { id: 52, html_url: "https://git.example.com/alice/shop/issues/12#issuecomment-52" } }
          close: { status: 201, body: { number: 12, state: closed } }

  faq add:
    summary: Add what a reported case taught to the FAQ (stage 4 of 4)
    description: Each entry is a closed issue of its own, so entries that are added at the same time never overwrite each other.
    args:
      number: *number
      question: { type: string, description: "The symptom, as the next person would ask about it", pattern: *words, maxLength: 240, required: true }
      answer: { type: string, description: "What to check and what to do, in Markdown", pattern: *words, required: true }
      repo: *repo
    stage: { key: *key, after: report }
    steps:
      - same_environment
      - name: entry
        request: POST /repos/{repo}/issues
        body: '.args | { title: "[FAQ] \(.question)", body: "\(.answer)\n\nFrom incident #\(.number).", closed: true }'
    output: '{ entry: .steps.entry.number, case: .args.number, url: .steps.entry.html_url }'
    examples:
      - args: { number: 12, question: "Why do payments time out?", answer: The pool may be full. Raise POOL_SIZE., repo: alice/shop }
        replies:
          entry:
            status: 201
            body: &entry
              number: 13
              title: "[FAQ] Why do payments time out?"
              state: closed
              body: "The pool may be full. Raise POOL_SIZE.\n\nFrom incident #12."
              html_url: https://git.example.com/alice/shop/issues/13

  faq search:
    summary: Find what earlier incidents taught
    description: >-
      An entry matches if its question or answer holds every word, in any order, whole or in part. Gitea indexes in
      the background, so an entry of the last few seconds may be missing.
    args:
      words: { type: array, items: { type: string }, description: What to look for; with none it lists every entry, positional: true, in: none }
      repo: *repo
    # Gitea matches only whole phrases, so it finds the entries and `filter` looks for the words.
    request: GET /repos/{repo}/issues?type=issues&state=all&q=FAQ
    pages:
      link: true
      size: &size { param: limit, max: 50 }
      filter: >-
        ("\(.item.title) \(.item.body)" | ascii_downcase) as $text
        | (.item.title | startswith("[FAQ] ")) and all(.args.words[]? | ascii_downcase | splits("\\s+"); inside($text))
    output: >-
      .item | "\\s*From incident #(?<case>[0-9]+)\\.\\s*$" as $source
      | { entry: .number, question: (.title | ltrimstr("[FAQ] ")), answer: (.body | sub($source; "")),
          case: (first(.body | capture($source) | .case | tonumber) // null) }
    columns: [entry, question, answer, case]
    examples:
      - args: { words: [payments, pool], repo: alice/shop }
        reply: { body: [*entry] }

  list:
    summary: List a repository's cases, newest first
    args:
      state: { type: string, description: Which cases, enum: [open, closed, all], default: open }
      repo: *repo
    # Not a search, whose index would miss the case that someone has just opened.
    request: GET /repos/{repo}/issues?type=issues
    pages:
      link: true
      size: *size
      filter: .item.title | startswith("[Incident] ")
    output: '.item | { number, title: (.title | ltrimstr("[Incident] ")), state, author: .user.login, created_at }'
    columns: [number, title, state, author, created_at]
    examples:
      - args: { repo: alice/shop }
        reply: { body: [*case] }

  show:
    summary: Show a case with its evidence, its report and other comments
    args: { number: *number, repo: *repo }
    steps:
      - name: issue
        request: GET /repos/{repo}/issues/{number}
      - name: comments
        if: .steps.issue.comments > 0
        request: GET /repos/{repo}/issues/{number}/comments
    output: >-
      [.steps.comments[]? | { author: .user.login, created_at, body }] as $comments
      | .steps.issue
      | { number, title: (.title | ltrimstr("[Incident] ")), state, author: .user.login, created_at, url: .html_url, body, comments: $comments }
    examples:
      - args: { number: 12, repo: alice/shop }
        replies:
          issue: { body: *case }
          comments:
            body:
              - { id: 51, user: { login: alice }, body: "## Evidence\n\nFiring alerts: HighErrorRate (page)", created_at: "2026-03-02T09:30:00Z" }
