name: ab
version: 1.0.1
summary: Run experiments and feature flags on Unleash, one environment at a time
system: unleash
errors:
  - when: .body.name == "BadDataError" or .body.name == "ValidationError"
    message: ([.body.details[]?.message] | join("; "))

values:
  # Of a reply that is a flag: its part for the chosen environment.
  here: .args.environment as $chosen | .body.environments[] | select(.name == $chosen)
  was: '{ enabled: .steps.flag.here.enabled, percent: .steps.flag.percent }'

steps:
  flag:
    request: GET /projects/{project}/features/{flag}
    errors:
      - &no_flag
        when: .status == 404
        code: not_found
        message: project \(.args.project) has no flag \(.args.flag), or it is archived
        hint: "`enact ab list` lists the flags"
    output: >-
      { environments: [.body.environments[].name], here: $here, strategy: $here.strategies[0],
        percent: ($here.strategies[0].parameters.rollout | tonumber? // null) }
  add:
    if: .steps.flag.strategy == null
    require:
      - &known_environment
        that: .steps.flag.here != null
        code: not_found
        message: Unleash has no environment \(.args.environment) for this flag, only \(.steps.flag.environments | join(", "))
        hint: name the one that the user means with --environment
    request: POST /projects/{project}/features/{flag}/environments/{environment}/strategies
    body: '{ name: "flexibleRollout", parameters: { rollout: (.args.percent | tostring), stickiness: "default", groupId: .args.flag } }'
  change:
    if: .steps.flag.strategy != null
    require:
      # Any strategy can let a user in, so the percentage of one says nothing about the flag.
      - that: .steps.flag.here.strategies | length == 1 and .[0].name == "flexibleRollout" and .[0].disabled != true
        message: flag \(.args.flag) has strategies in \(.args.environment) other than one active gradual rollout, so no one percentage holds
        hint: "`enact ab show` lists them; ask the user to change them in Unleash itself"
    request: PATCH /projects/{project}/features/{flag}/environments/{environment}/strategies/{strategy}
    with: { strategy: .steps.flag.strategy.id }
    body: '[{ op: "add", path: "/parameters/rollout", value: (.args.percent | tostring) }]'

commands:
  list:
    summary: List an app's flags with their age, oldest first
    description: >-
      `stale` is true if someone marked the flag so, or if it is older than the lifetime that Unleash gives its type.
      `enabled` lists the environments where it is on. `last_seen_at` is when an application last reported using it.
    args:
      stale: { type: boolean, description: Only the stale flags }
      project: &project { type: string, description: The Unleash project; by default the app's binding `unleash`, from: .app.bindings.unleash }
    steps:
      # A project that does not exist would be listed as empty.
      - name: project
        request: GET /projects/{project}/overview
        errors: [{ when: .status == 404, code: not_found, message: Unleash has no project \(.args.project) }]
        output: .body.name
      - name: lifetimes
        request: GET /feature-types
        output: '.body.types | map({ key: .id, value: .lifetimeDays }) | from_entries'
      - name: flags
        request: GET /projects/{project}/features
    pages:
      items: >-
        .now as $now | .steps.lifetimes as $lifetimes
        | .body.features | sort_by(.createdAt) | map(
            (($now - (.createdAt[:19] + "Z" | fromdate)) / 86400 | [floor, 0] | max) as $age | $lifetimes[.type] as $lifetime
            | { name, type, enabled: [.environments[] | select(.enabled) | .name], age_days: $age, lifetime_days: $lifetime,
                stale: (.stale or (($lifetime // 0) > 0 and $age >= $lifetime)),
                last_seen_at: ([.lastSeenAt, .environments[].lastSeenAt] | max) })
      filter: .item.stale or .args.stale != true
    columns: [name, type, enabled, age_days, stale, last_seen_at]
    examples:
      - args: { project: shop }
        replies:
          project: { body: { name: Shop, health: 50 } }
          lifetimes:
            body: { types: [{ id: experiment, lifetimeDays: 40 }, { id: kill-switch, lifetimeDays: null }] }
          flags:
            body:
              features:
                - name: checkout
                  type: experiment
                  stale: false
                  createdAt: "2026-03-02T09:30:00.000Z"
                  environments:
                    - { name: development, enabled: true, lastSeenAt: "2026-03-03T14:05:00.000Z" }
                    - { name: production, enabled: false, lastSeenAt: null }
                - name: stop-payments
                  type: kill-switch
                  stale: false
                  createdAt: "2025-11-10T08:00:00.000Z"
                  environments: [{ name: development, enabled: false }, { name: production, enabled: false }]

  show:
    summary: Show a flag's switch, rollout and variants in every environment
    description: >-
      `percent` is the share of users who get the flag while it is enabled, among those whom its constraints and
      segments let in. Where the flag has anything but one gradual rollout, `strategies` stands in its place.
    args:
      flag: &flag { type: string, description: The flag's name, pattern: '^\w[\w.~-]*$', maxLength: 100, required: true, positional: true }
      project: *project
    request: GET /projects/{project}/features/{flag}
    errors: [*no_flag]
    output: >-
      .body | { flag: .name, type, description, created_at: .createdAt,
        environments: [.environments[]
          | [.strategies[] | { strategy: .name, disabled, constraints, segments, percent: (.parameters.rollout | tonumber? // null),
              variants: ([.variants[]? | { key: .name, value: (.weight / 10 | if . == floor then floor else . end) }] | from_entries) }
             | with_entries(select([.value] - [null, false, [], {}] != []))] as $all
          | { environment: .name, enabled }
            + if $all == [] then {}
              elif ($all | length) == 1 and $all[0].strategy == "flexibleRollout" then $all[0] | del(.strategy)
              else { strategies: $all } end] }
    examples:
      - args: { flag: checkout, project: shop }
        reply: &checkout
          body:
            name: checkout
            type: experiment
            description: Does a one-page checkout sell more?
            createdAt: "2026-03-02T09:30:00.000Z"
            environments:
              - name: development
                enabled: true
                strategies:
                  - id: 0965ca49-f80b-4dd6-bb64-5f785125101a
                    name: flexibleRollout
                    parameters: { rollout: "100", stickiness: default, groupId: checkout }
              - name: production
                enabled: false
                strategies: [&ten { id: 7d3e51b2-64c8-4f0a-9a17-c2b8e06f5d93, name: flexibleRollout, parameters: { rollout: "10", stickiness: default, groupId: checkout }, variants: [{ name: control, weight: 500 }, { name: one-page, weight: 500 }] }]

  create:
    summary: Create an experiment or another flag, off in every environment
    args:
      flag: *flag
      description: { type: string, description: "What it tests or guards, for whoever finds it later", minLength: 1, required: true }
      type: { type: string, description: Its kind, enum: [experiment, release, operational, kill-switch, permission], default: experiment }
      project: *project
    request: POST /projects/{project}/features
    body: '{ name: .args.flag, type: .args.type, description: .args.description }'
    errors:
      - when: .body.name == "NameExistsError"
        message: the name \(.args.flag) is taken
        hint: names are shared by all projects, and an archived flag keeps its name; see `enact ab list`, or choose another
    output: '{ flag: .body.name, type: .body.type, project: .args.project, enabled: false }'
    examples:
      - args: { flag: checkout, description: "Does a one-page checkout sell more?", project: shop }
        reply: { status: 201, body: { name: checkout, type: experiment, project: shop, createdAt: "2026-03-02T09:30:00.000Z" } }

  variants:
    summary: Split a flag's users among variants, in one environment
    description: >-
      It replaces the variants, and one that keeps its name keeps its payload. A flag with no rollout gets one of 0%.
      On a running experiment it moves users from one variant to another.
    args:
      flag: *flag
      variants:
        type: array
        items: { type: string, pattern: '^\w[\w.-]*(=\d{1,3})?$' }
        minItems: 1
        description: Names, for an even split, or each as NAME=PERCENT with a total of 100
        required: true
        positional: true
      project: *project
      environment: &environment
        type: string
        description: The Unleash environment; by default the one with the name of --env
        from: .env
    require:
      - that: '[.args.variants[] | split("=")[0]] | length == (unique | length)'
        code: invalid_argument
        message: two variants have one name
      - that: '[.args.variants[] | split("=")[1]] | all(. == null) or (all(. != null) and (map(tonumber) | add) == 100)'
        code: invalid_argument
        message: the variants' shares must total 100
        hint: give each a share, as in control=80 new=20, or give none for an even split
    risk: &by_environment
      - { when: '[.args.environment] - ["development", "dev", "test"] == []', risk: medium }
      - high
    steps:
      - use: flag
        # Unleash counts in thousandths, and gives what the fixed variants leave to the variable ones.
        output: >-
          { environments: [.body.environments[].name], here: $here, strategy: $here.strategies[0],
            variants: [.args.variants | to_entries[] | (.value | split("=")) as [$name, $share]
              | ([$here.strategies[0].variants[]? | select(.name == $name)][0] // {})
                + { name: $name, weight: (($share // "0" | tonumber) * 10),
                    weightType: (if $share == null or .key == 0 then "variable" else "fix" end),
                    stickiness: ($here.strategies[0].parameters.stickiness // "default") }] }
      - use: add
        body: '{ name: "flexibleRollout", parameters: { rollout: "0", stickiness: "default", groupId: .args.flag }, variants: .steps.flag.variants }'
      - use: change
        body: '[{ op: "add", path: "/variants", value: .steps.flag.variants }]'
    output: >-
      (.steps.add // .steps.change) as $now
      | { flag: .args.flag, environment: .args.environment, enabled: .steps.flag.here.enabled, percent: ($now.parameters.rollout | tonumber? // null),
          variants: ([$now.variants[] | { key: .name, value: (.weight / 10 | if . == floor then floor else . end) }] | from_entries) }
    examples:
      - summary: An even split
        args: { flag: checkout, variants: [control, one-page], project: shop, environment: production }
        replies: { flag: *checkout, add: { body: *ten }, change: { body: *ten } }

  rollout:
    summary: Set the share of users who get a flag, in one environment
    description: It leaves the switch, the variants and the constraints as they are. Widening keeps the users who were in.
    args:
      flag: *flag
      percent: &percent { type: integer, description: The share of users who get the flag, minimum: 0, maximum: 100, required: true }
      project: *project
      environment: *environment
    risk: *by_environment
    steps: [flag, add, change]
    output: >-
      { flag: .args.flag, environment: .args.environment, enabled: .steps.flag.here.enabled, percent: .args.percent, was: $was }
    next:
      - if: .steps.flag.here.enabled | not
        command: ab on
        args: '{ flag: .args.flag, percent: .args.percent, project: .args.project, environment: .args.environment }'
        why: The flag is off, so nobody gets it yet. Switch it on only if the user asks.
    examples:
      - args: { flag: checkout, percent: 10, project: shop, environment: production }
        replies: { flag: *checkout, add: { body: *ten }, change: { body: *ten } }

  on:
    summary: Switch a flag on for a stated share of users, in one environment
    description: Unleash gives a flag with no rollout to everyone, so this sets the rollout first, and has no default for it.
    args:
      flag: *flag
      percent: *percent
      project: *project
      environment: *environment
    risk: *by_environment
    steps:
      - flag
      - add
      - change
      # Someone may have added or disabled a strategy while this call awaited its confirmation.
      - name: ready
        request: GET /projects/{project}/features/{flag}/environments/{environment}
        deadline: 10s
        values:
          as_set: '[.body.strategies[] | select(.disabled != true) | .parameters.rollout] == [.args.percent | tostring]'
        state: if $as_set then "succeeded" else "failed" end
        reason: if $as_set then null else "Someone changed the flag's strategies in the meantime, so it was not switched on" end
      - name: switch
        request: POST /projects/{project}/features/{flag}/environments/{environment}/on
    output: >-
      { flag: .args.flag, environment: .args.environment, enabled: true, percent: .args.percent, was: $was }
    examples:
      - args: { flag: checkout, percent: 10, project: shop, environment: production }
        replies:
          flag: *checkout
          add: { body: *ten }
          change: { body: *ten }
          ready: { body: { name: checkout, environment: production, enabled: false, strategies: [*ten] } }
          switch: { status: 200 }

  off:
    summary: Switch a flag off for everyone, in one environment
    description: Its rollout and variants are kept. This is the way out of a bad experiment, so it waits for no confirmation page.
    args:
      flag: *flag
      project: *project
      environment: *environment
    steps:
      - flag
      - name: switch
        require: [*known_environment]
        request: POST /projects/{project}/features/{flag}/environments/{environment}/off
    output: >-
      { flag: .args.flag, environment: .args.environment, enabled: false, was: $was }
    examples:
      - args: { flag: checkout, project: shop, environment: development }
        replies: { flag: *checkout, switch: { status: 200 } }

  archive:
    summary: Retire a flag that is off in every environment
    description: Applications no longer see it, and its name stays taken. Unleash's own pages can revive it.
    args:
      flag: *flag
      project: *project
    steps:
      - use: flag
        output: '[.body.environments[] | select(.enabled) | .name]'
      - name: archive
        require:
          - that: .steps.flag == []
            message: flag \(.args.flag) is on in \(.steps.flag | join(", ")), and archiving would take it from those users
            hint: once no released code reads it, and if the user agrees, switch it off there first
        request: DELETE /projects/{project}/features/{flag}
    output: '{ flag: .args.flag, archived: true }'
    examples:
      - args: { flag: old-banner, project: shop }
        replies:
          flag: { body: { name: old-banner, environments: [{ name: development, enabled: false }, { name: production, enabled: false }] } }
          archive: { status: 202 }
