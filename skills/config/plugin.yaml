name: config
version: 1.1.0
summary: Read, compare and change an app's live settings, never over someone else's change
description: The settings are the items of the Nomad variable nomad/jobs/JOB in the job's namespace, which the job's tasks can read.
system: nomad

steps:
  # Nomad has the same answer for a job without settings as for no job. A token may be for variables alone.
  job:
    request: GET /job/{job}
    query: &in_namespace '{ namespace: .args.namespace }'
    allow: [403, 404]
    output: '{ missing: (.status == 404 and (.body | tostring | contains("job not found"))), unchecked: (.status == 403) }'
  live:
    require:
      - that: .steps.job.missing | not
        code: not_found
        message: Nomad has no job \(.args.job) in namespace \(.args.namespace // "default")
        hint: ask the user for its namespace, then run `enact app bind nomad_namespace NAME --confirm`; never guess one
    request: GET /var/nomad/jobs/{job}
    query: *in_namespace
    allow: [404]
    values:
      # Any other 404 is a wrong address, which must not pass for an app without settings.
      variable: >-
        if .status != 404 then .body elif .body | tostring | contains("variable not found") then {}
        else error("this is not Nomad's API; the address of the system `nomad` must end in /v1") end
      items: $variable.Items // {}
      # Not every command has these arguments, and `.args.pairs` would be refused where there is none.
      given: .args
      pairs: '[$given.pairs[]? | capture("^(?<key>[^=]+)=(?<value>[\\s\\S]*)$")] | from_entries'
      wanted: >-
        $given.settings // {} | if (.data | type) == "object" then .data else . end | (.settings | objects) // .
        | map_values(if type == "string" then . else tojson end) + $pairs
    output: >-
      { revision: ($variable.ModifyIndex // 0), items: $items, wanted: $wanted,
        changed_at: ($variable.ModifyTime | if . then . / 1000000000 | floor | todate else null end),
        secrets: [($items, $wanted) | to_entries[] | select($given.reveal != true and is_secret) | .key] | unique }

commands:
  get:
    summary: Show the live settings, and the revision that a change must name
    description: >-
      A setting that looks like a secret, by its name or by its value, is only named, under `hidden`.
      Revision 0 means that the job has no settings yet.
    args:
      keys: { type: array, items: { type: string }, description: Only these settings, positional: true }
      reveal: &reveal { type: boolean, description: "Also show the values that look like secrets, once the user has confirmed it on the page" }
      job: &job { type: string, description: The Nomad job; by default the app's binding `nomad`, from: .app.bindings.nomad }
      namespace: &namespace
        type: string
        description: The job's namespace; by default the app's binding `nomad_namespace`, else Nomad's `default`
        pattern: '^[A-Za-z0-9-]{1,128}$'
        from: .app.bindings.nomad_namespace
        required: false
    steps: [job, live]
    conceal: '.args.keys as $keys | .steps.live | [.items[.secrets[] | select($keys == null or [.] - $keys == [])]]'
    output: >-
      .args.keys as $keys | .args.job as $job | .steps.live | .secrets as $secrets
      | (.items | with_entries(select($keys == null or [.key] - $keys == []))) as $chosen
      | { job: $job, revision, changed_at, settings: ($chosen | with_entries(select([.key] - $secrets != []))) }
        + ({ hidden: [$chosen | keys[] | select([.] - $secrets == [])], missing: (($keys // []) - ($chosen | keys)) }
           | with_entries(select(.value != [])))
    warning: &unchecked >-
      if .steps.job.unchecked and .steps.live.revision == 0
      then "This token may not read jobs, so Enact cannot tell whether namespace \(.args.namespace // "default") has a job \(.args.job)"
      else null end
    examples:
      - args: { job: api, namespace: default }
        replies:
          job: &found { body: { ID: api } }
          live: &now
            body:
              Path: nomad/jobs/api
              ModifyIndex: 41
              ModifyTime: 1772443800000000000
              Items: { LOG_LEVEL: info, POOL_SIZE: "10", DB_PASSWORD: example-only }

  diff:
    summary: Compare the live settings with a file, or with another environment's
    description: >-
      It lists the settings that differ, where null means not set. The other side is a JSON object, or what
      `config get` saved with --output or printed with --json, whose hidden settings are then listed under `not_compared`.
    args:
      settings: { type: object, description: The other side, shape: "{KEY: value}", required: true }
      reveal: *reveal
      job: *job
      namespace: *namespace
    require:
      - that: .args.settings | .ok != false and (.ok != true or (.data.settings | type) == "object")
        code: invalid_argument
        message: the other side is an answer of Enact's that holds no settings
        hint: run that `enact config get` alone, and see what it says
    steps: [job, live]
    output: >-
      .args.job as $job | (.args.settings | if .ok == true then .data else . end
        | if (.settings | type) == "object" then .hidden // [] else [] end) as $unknown
      | .steps.live as $live | ($live.items | keys) as $here
      | { job: $job, revision: $live.revision,
          differences: [($here + ($live.wanted | keys) - $unknown + ($unknown - $here) | unique)[] | . as $key
            | { key: $key, live: $live.items[$key], other: (if [$key] - $unknown == [] then "(hidden)" else $live.wanted[$key] end) }
            | select(.live != .other)
            | if [$key] - $live.secrets == [] then (.live, .other) |= (if . then "(hidden)" else null end) else . end],
          not_compared: ($unknown - ($unknown - $here)) }
    warning: *unchecked
    examples:
      - args: { settings: { LOG_LEVEL: debug, POOL_SIZE: "10" }, job: api, namespace: default }
        replies: { job: *found, live: *now }

  set:
    summary: Change or add settings, if nobody has changed any since you read them
    description: >-
      The other settings stay. Tasks whose templates read the variable get the change at once, and by default restart.
      If the settings already have these values, nothing is sent and `changes` is empty.
    args:
      pairs: { type: array, items: { type: string, pattern: '^[\w.-]+=' }, description: Settings as KEY=VALUE, positional: true }
      settings: { type: object, description: "Settings as a JSON object, in place of pairs or beside them", shape: "{KEY: value}" }
      revision: &revision { type: integer, description: "The `revision` that `config get` or `config diff` gave", minimum: 0, required: true }
      job: *job
      namespace: *namespace
    require:
      - that: (.args.pairs // [] | length) + (.args.settings // {} | length) > 0
        code: invalid_argument
        message: no setting is given
        hint: give KEY=VALUE, or a JSON object with --settings-file
      - that: all(.args.settings // {} | .[]; type == "string" or type == "number" or type == "boolean")
        code: invalid_argument
        message: each setting must be a string, a number or a boolean
        hint: put JSON inside a string; to remove a setting, use `enact config unset`
    risk: &by_environment { development: medium, dev: medium, test: medium, default: high }
    # Nomad takes only the whole variable, so a change carries the secrets that it leaves as they are.
    conceal: &kept_secrets '.steps.live | [(.items, .wanted)[.secrets[]] | values]'
    steps:
      - job
      - live
      - name: write
        if: .steps.live | .items + .wanted != .items
        require:
          - &as_read
            that: .steps.live.revision == .args.revision
            message: the settings of job \(.args.job) are at revision \(.steps.live.revision), not \(.args.revision), so they are not what you read
            hint: &read_again read them again with `enact config get`, and tell the user what changed before you try again
        request: PUT /var/nomad/jobs/{job}
        query: &check_and_set '{ cas: .args.revision, namespace: .args.namespace }'
        body: '{ Items: (.steps.live | .items + .wanted) }'
        # Nomad answers a conflict with the whole variable, secrets included, and no message.
        errors: &overtaken
          - when: .status == 409
            message: someone else changed or locked the settings of job \(.args.job) first, so nothing was written
            hint: *read_again
    output: >-
      .steps.live as $live
      | { job: .args.job, revision: (.steps.write.ModifyIndex // $live.revision),
          changes: [$live.wanted | to_entries[] | { key, was: $live.items[.key], now: .value } | select(.was != .now)
            | if [.key] - $live.secrets == [] then (.was, .now) |= (if . then "(hidden)" else null end) else . end] }
    warning: *unchecked
    examples:
      - args: { pairs: [LOG_LEVEL=debug], revision: 41, job: api, namespace: default }
        replies:
          job: *found
          live: *now
          write:
            body: { Path: nomad/jobs/api, ModifyIndex: 57, Items: { LOG_LEVEL: debug, POOL_SIZE: "10", DB_PASSWORD: example-only } }

  unset:
    summary: Remove settings, if nobody has changed any since you read them
    description: >-
      Nomad keeps no history, so the answer's `was` is the only way back, and a hidden value has none.
      Removing the last setting deletes the variable, and the revision is then 0.
    args:
      keys: { type: array, items: { type: string }, minItems: 1, description: The settings to remove, required: true, positional: true }
      revision: *revision
      job: *job
      namespace: *namespace
    risk: *by_environment
    conceal: *kept_secrets
    values:
      remaining: (.steps.live.items | keys) - .args.keys
      unknown: .args.keys - (.steps.live.items | keys)
    steps:
      - job
      - live
      - name: write
        if: $remaining != []
        require: &all_set
          - *as_read
          - that: $unknown == []
            code: not_found
            message: job \(.args.job) has no setting \($unknown | join(", "))
            hint: "`enact config get` lists them"
        request: PUT /var/nomad/jobs/{job}
        query: *check_and_set
        body: '.args.keys as $keys | { Items: (.steps.live.items | with_entries(select([.key] - $keys != []))) }'
        errors: *overtaken
      # Nomad keeps no empty variable.
      - name: remove
        if: $remaining == []
        require: *all_set
        request: DELETE /var/nomad/jobs/{job}
        query: *check_and_set
        errors: *overtaken
    output: >-
      .steps.live as $live
      | { job: .args.job, revision: (.steps.write.ModifyIndex // 0),
          changes: [.args.keys | unique[] | { key: ., was: (if [.] - $live.secrets == [] then "(hidden)" else $live.items[.] end), now: null }] }
    examples:
      - args: { keys: [POOL_SIZE], revision: 41, job: api, namespace: default }
        replies:
          job: *found
          live: *now
          write: { body: { Path: nomad/jobs/api, ModifyIndex: 57, Items: { LOG_LEVEL: info, DB_PASSWORD: example-only } } }
      - summary: The last setting
        args: { keys: [LOG_LEVEL], revision: 12, job: worker, namespace: default }
        replies:
          job: { body: { ID: worker } }
          live: { body: { Path: nomad/jobs/worker, ModifyIndex: 12, Items: { LOG_LEVEL: info } } }
          remove: { status: 204 }
