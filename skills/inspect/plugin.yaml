name: inspect
version: 1.0.1
summary: See an app's risks in one report
needs: [apm, server, web, ab]

commands:
  risks:
    summary: Check an app for a missing owner, firing alerts, a stuck release and forgotten flags
    description: >-
      Each check's `status` is `risk`, `ok` or `not checked`, and `detail` says what was found or why it could not
      run. It exits 0 whatever it finds. It only reads.
    script: scripts/risks.py
    effect: read
    args:
      stuck_after: { type: integer, description: After how many minutes an open run counts as stuck, minimum: 0, default: 60 }
    require:
      - that: .app != null
        code: app_unknown
        message: no app is known here
        hint: run it in the app's repository, or pass --app NAME
    columns: [check, status, detail]
    examples:
      - args: {}
      - summary: Where a review may take a day
        args: { stuck_after: 1440 }
