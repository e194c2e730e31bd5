name: mobile
version: 1.0.2
summary: Roll an Android release out in stages on Google Play
system: play
app_type: [mobile, android]

errors:
  - when: .status >= 400 and (.body | tojson | contains("CHANGES_ALREADY_IN_REVIEW"))
    message: &said .body.error.message
    hint: the track is unchanged; wait for Google's review, or add --cancel-review if the user wants that review restarted
  - when: .status >= 400 and (.body.error.message | test("edit has (been deleted|expired)"; "i"))
    message: *said
    hint: another edit, or a change in the Play Console, ended this edit before its commit, so it changed nothing
  - when: .status == 403 and (.body.error.message | test("quota"; "i"))
    code: rate_limited
    message: *said

values:
  codes: .args.version_code | map(tostring) | sort
  highest_code: .args.version_code | max
  fraction: .args.percent * 10000 | round / 1000000
  # Of a reply that is a track: the releases with just these codes, and all its releases for a message.
  matching: '[.body.releases[]? | select((.versionCodes // [] | sort) == $codes)]'
  releases_in_words: >-
    [.body.releases[]? | "\(.versionCodes // [] | join("+")) \(.status)"
      + if .userFraction then " at \(.userFraction * 1000000 | round / 10000)%" else "" end] | join(", ")

steps:
  # A check that needs no edit. The commit makes it again, so a refusal for quota is passed over.
  reviews:
    request: GET /applications/{package}/tracks/{track}/releases
    allow: [403, 429]
    output: '[.body | objects | .releases[]? | select(.releaseLifecycleState == "RELEASE_LIFECYCLE_STATE_IN_REVIEW") | .releaseName]'
  edit:
    require:
      - that: .args.cancel_review or .steps.reviews == []
        message: release \(.steps.reviews | join(", ")) is in review, and a change would cancel that review
        hint: wait for Google's verdict, or add --cancel-review if the user wants the review restarted
    request: POST /applications/{package}/edits
    body: '{}'
    risk: medium
    # An edit that is never committed leaves nothing behind.
    prepares: true
  # Each change reads the track inside its own edit, so the commit fails if anyone has changed it since.
  track:
    request: GET /applications/{package}/edits/{edit}/tracks/{track}
    with: &in_edit { edit: .steps.edit.id }
    allow: [400, 404]
    deadline: 1m
  # The release goes back whole, so that it keeps its name, its notes and whatever else it has.
  change:
    request: PUT /applications/{package}/edits/{edit}/tracks/{track}
    with: *in_edit
    body: '{ track: .args.track, releases: [.steps.track.release] }'
    risk: medium
    prepares: true
  # Left to itself, a commit cancels whatever Google is reviewing.
  commit:
    request: POST /applications/{package}/edits/{edit}:commit
    with: *in_edit
    query: '{ changesInReviewBehavior: (if .args.cancel_review then "CANCEL_IN_REVIEW_AND_SUBMIT" else "ERROR_IF_IN_REVIEW" end) }'
    risk: high

commands:
  status:
    summary: List a track's releases, and how their review stands
    description: >-
      It opens no edit, and so cannot tell a release's share of users: `published` may be staged, halted or
      complete. `mobile rollout` tells which.
    args:
      track: &track { type: string, description: The track, default: production }
      package: &package
        type: string
        description: The package name; by default the app's binding `play`
        pattern: '^[A-Za-z]\w*(\.[A-Za-z]\w*)+$'
        from: .app.bindings.play
    request: GET /applications/{package}/tracks/{track}/releases
    pages: { items: '.body.releases // []' }
    output: >-
      .item | { name: .releaseName, version_codes: [.activeArtifacts[]?.versionCode],
        state: (.releaseLifecycleState // "unspecified" | ltrimstr("RELEASE_LIFECYCLE_STATE_") | ascii_downcase) }
    columns: [name, version_codes, state]
    examples:
      - args: { package: com.example.shop }
        reply: &published
          body:
            releases:
              - { releaseName: 1.5.0, track: production, activeArtifacts: [{ versionCode: 42 }], releaseLifecycleState: RELEASE_LIFECYCLE_STATE_PUBLISHED }
              - &listed_before
                { releaseName: 1.4.2, track: production, activeArtifacts: [{ versionCode: 41 }], releaseLifecycleState: RELEASE_LIFECYCLE_STATE_PUBLISHED }

  rollout:
    summary: Show each release's share of users; this opens an edit
    description: >-
      Play tells the share only inside an edit, and opening one ends any other that the same account has open, such
      as an upload from CI. So this counts as a write, although it commits nothing.
    args: { track: *track, package: *package }
    steps:
      # Finds a misspelt track before an edit is opened.
      - name: known
        if: .args.track != "production"
        request: GET /applications/{package}/tracks/{track}/releases
        allow: [403, 429]
      - name: edit
        request: POST /applications/{package}/edits
        body: '{}'
        risk: medium
      - name: track
        request: GET /applications/{package}/edits/{edit}/tracks/{track}
        with: *in_edit
    output: >-
      { package: .args.package, track: .args.track,
        releases: [.steps.track.releases[]? | { name, version_codes: [.versionCodes[]? | tonumber], status,
          percent: (if .status == "completed" then 100 else (.userFraction // 0) * 1000000 | round / 10000 end) }] }
    examples:
      - args: { package: com.example.shop }
        replies:
          edit: &opened { body: { id: "08412963570214785390", expiryTimeSeconds: "1772452800" } }
          track: &at_a_tenth
            body:
              track: production
              releases:
                - { name: 1.5.0, versionCodes: ["42"], status: inProgress, userFraction: 0.1, releaseNotes: &notes [{ language: en-US, text: Coupons at checkout. }] }
                - &before { name: 1.4.2, versionCodes: ["41"], status: completed }

  start:
    summary: Start a staged rollout of an uploaded build, and follow Google's review
    description: >-
      The build must be uploaded already. A draft of it on the track keeps its name and notes. It takes the place
      of a halted rollout, but never of one in progress.
    args:
      version_code: &codes
        type: array
        items: { type: integer, minimum: 1 }
        minItems: 1
        description: The release's version code; repeat it if the release has several
        required: true
      percent: &percent { type: number, description: "The share of users, as in 10 or 0.5", minimum: 0.01, maximum: 99.99, required: true }
      notes: { type: string, description: What is new; it replaces a draft's notes in every language, minLength: 1, maxLength: 500 }
      language: { type: string, description: The language of the notes, default: en-US }
      cancel_review: &cancel_review
        { type: boolean, description: Cancel any review in progress and send everything for review again }
      track: *track
      package: *package
    steps:
      - reviews
      - edit
      - use: track
        state: >-
          if .status >= 400
            or any(.body.releases[]?; .status == "inProgress" or (.status != "draft" and any(.versionCodes[]?; tonumber >= $highest_code)))
          then "rejected" else "succeeded" end
        reason: >-
          "nothing was changed: " + (.body.error.message
          // "a rollout needs a version code above those released, and no other rollout in progress; the track has " + $releases_in_words)
        output: >-
          .args as $given | ($matching[0] // { versionCodes: $codes }) + { status: "inProgress", userFraction: $fraction }
          | { release: (if $given.notes then .releaseNotes = [{ language: $given.language, text: $given.notes }] else . end) }
      - change
      - commit
    follow:
      name: review
      request: GET /applications/{package}/tracks/{track}/releases
      every: 10m
      deadline: 336h
      values:
        lifecycle: >-
          first(.body.releases[]? | select(any(.activeArtifacts[]?; .versionCode == $highest_code)) | .releaseLifecycleState) // ""
          | ltrimstr("RELEASE_LIFECYCLE_STATE_")
      state: >-
        { PUBLISHED: "succeeded", NOT_APPROVED: "rejected", IN_REVIEW: "awaiting_approval",
          NOT_SENT_FOR_REVIEW: "awaiting_approval", APPROVED_NOT_PUBLISHED: "awaiting_approval" }[$lifecycle]
        // if $lifecycle == "" and any(.body.releases[]?.activeArtifacts[]?; .versionCode > $highest_code) then "failed" else "running" end
      reason: >-
        ({ IN_REVIEW: "Google is reviewing it", NOT_APPROVED: "Google did not approve it; the Play Console says why",
           NOT_SENT_FOR_REVIEW: "It is not in review yet; if that lasts, someone must send it from the Play Console",
           APPROVED_NOT_PUBLISHED: "It is approved, and someone must publish it in the Play Console",
           "": "The track does not list it; a newer release may have taken its place" }[$lifecycle])
    output: &rolling '.args | { package, track, version_codes: .version_code, status: "inProgress", percent }'
    examples:
      - args: { version_code: [42], percent: 10, notes: Coupons at checkout., package: com.example.shop }
        replies:
          reviews: { body: { releases: [*listed_before] } }
          edit: *opened
          track: { body: { track: production, releases: [*before] } }
          change: *at_a_tenth
          commit: *opened
          review: *published

  widen:
    summary: Raise a rollout's share of users, or resume a halted one
    args:
      version_code: *codes
      percent: *percent
      resume: { type: boolean, description: "Allow a halted rollout to go on, at its old share or a higher one" }
      cancel_review: *cancel_review
      track: *track
      package: *package
    steps:
      - reviews
      - edit
      - use: track
        state: >-
          .args as $given
          | if any($matching[]; (.status == "inProgress" or (.status == "halted" and $given.resume))
              and ((.userFraction // 1) * 1000000 | round) <= ($given.percent * 10000 | round))
            then "succeeded" else "rejected" end
        reason: >-
          "nothing was changed: " + (.body.error.message
          // "the release must be in progress, or halted with --resume, and its share cannot fall; the track has " + $releases_in_words)
        output: '$matching[] | { release: (. + { status: "inProgress", userFraction: $fraction }) }'
      - change
      - commit
    output: *rolling
    examples:
      - args: { version_code: [42], percent: 50, package: com.example.shop }
        replies:
          reviews: *published
          edit: *opened
          track: *at_a_tenth
          change: { body: { track: production, releases: [{ name: 1.5.0, versionCodes: ["42"], status: inProgress, userFraction: 0.5, releaseNotes: *notes }] } }
          commit: *opened

  halt:
    summary: Stop a rollout from reaching more users
    description: Those who have the release keep it. To undo its harm, start a rollout of a fixed build with a higher version code.
    args: { version_code: *codes, cancel_review: *cancel_review, track: *track, package: *package }
    steps:
      - reviews
      - edit
      - use: track
        state: &if_in_progress if any($matching[]; .status == "inProgress") then "succeeded" else "rejected" end
        reason: &not_in_progress >-
          "nothing was changed: " + (.body.error.message
          // "that release is not a rollout in progress; the track has " + $releases_in_words)
        # Only a release in progress may name countries.
        output: '$matching[] | { release: (del(.countryTargeting) + { status: "halted" }), countries: .countryTargeting }'
      - change
      - commit
    output: >-
      { package: .args.package, track: .args.track, version_codes: .args.version_code, status: "halted",
        percent: (.steps.track.release.userFraction * 1000000 | round / 10000) }
      + if .steps.track.countries then { was_limited_to: .steps.track.countries } else {} end
    examples:
      - args: { version_code: [42], package: com.example.shop }
        replies:
          reviews: *published
          edit: *opened
          track: *at_a_tenth
          change: { body: { track: production, releases: [{ name: 1.5.0, versionCodes: ["42"], status: halted, userFraction: 0.1, releaseNotes: *notes }] } }
          commit: *opened

  complete:
    summary: Give a rollout's release to all users
    description: It also lifts any limit to certain countries that the rollout had. A halted rollout must be resumed first.
    args: { version_code: *codes, cancel_review: *cancel_review, track: *track, package: *package }
    steps:
      - reviews
      - edit
      - use: track
        state: *if_in_progress
        reason: *not_in_progress
        output: '$matching[] | { release: (del(.countryTargeting, .userFraction) + { status: "completed" }) }'
      - change
      - commit
    output: '.args | { package, track, version_codes: .version_code, status: "completed", percent: 100 }'
    examples:
      - args: { version_code: [42], package: com.example.shop }
        replies:
          reviews: *published
          edit: *opened
          track: *at_a_tenth
          change: { body: { track: production, releases: [{ name: 1.5.0, versionCodes: ["42"], status: completed, releaseNotes: *notes }] } }
          commit: *opened
