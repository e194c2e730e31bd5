name: mini
version: 1.0.1
summary: Take a WeChat mini-program through commit, review and release, and revert it
system: wechat
app_type: [mini, miniprogram]

# WeChat answers HTTP 200 whatever happens.
errors:
  - when: .body.errcode as $code | any(40001, 40014, 41001, 42001; . == $code)
    code: login_required
    message: &said \(.body.errmsg) (errcode \(.body.errcode))
    hint: the authorizer token is missing or has expired; ask whoever set up the system `wechat` to renew it
  - when: .body.errcode as $code | any(48001, 61007, 86000; . == $code)
    code: forbidden
    message: *said
    hint: the token must be a third-party platform's authorizer token, with the permissions for code and basic information
  - { when: .body.errcode == -1, code: unavailable, message: *said }
  - { when: .body.errcode == 45011, code: rate_limited, message: *said }
  # 85058 and 86001 are how the latest review says that there is none. Writes treat them as failures.
  - when: (.body.errcode // 0) as $code | all(0, 85058, 86001; . != $code)
    message: *said

values:
  in_review: .steps.latest.state | . == "in_review" or . == "delayed"

steps:
  # No request names the mini-program: the token does. So every command first asks whose token it is.
  account:
    request: GET /cgi-bin/account/getaccountbasicinfo
    errors:
      - when: (.body.errcode // 0) == 0 and .body.appid != .args.appid
        code: app_mismatch
        message: the system's token is for the mini-program \(.body.appid), not \(.args.appid)
        hint: each mini-program needs an environment of the system `wechat` with its own token; ask the user which --env
  versions:
    request: POST /wxa/getversioninfo
    effect: read
    body: '{}'
  latest:
    request: GET /wxa/get_latest_auditstatus
    output: >-
      .body | select(.auditid)
      | { id: .auditid, version: .user_version,
          state: (["approved", "rejected", "in_review", "withdrawn", "delayed"][.status] // "unknown"),
          reason: (.reason | select(. != "") // null) }
  staged:
    request: GET /wxa/getgrayreleaseplan
    # 1 is running and 2 is paused.
    output: .body.gray_release_plan | select(.status == 1 or .status == 2) | .gray_percentage

commands:
  status:
    summary: Show the trial version, the latest review and the live version
    args:
      appid: &appid
        type: string
        description: The mini-program's AppID; by default the app's binding `wechat`
        from: .app.bindings.wechat
    steps: [account, versions, latest, staged]
    output: >-
      { appid: .args.appid, trial: .steps.versions.exp_info.exp_version, review: .steps.latest,
        live: .steps.versions.release_info.release_version, staged_percent: .steps.staged }
    examples:
      - args: { appid: wx0123456789abcdef }
        replies:
          account: &is_shop { body: { errcode: 0, errmsg: ok, appid: wx0123456789abcdef, account_type: 3, nickname: Shop } }
          versions: &on_trial
            body:
              errcode: 0
              errmsg: ok
              exp_info: { exp_time: 1772445600, exp_version: 1.5.0, exp_desc: Coupons at checkout }
              release_info: { release_time: 1771840800, release_version: 1.4.2, release_desc: Faster search }
          latest: &in_review
            body: { errcode: 0, errmsg: ok, auditid: 421937, status: 2, user_version: 1.5.0, submit_audit_time: 1772449200 }
          staged: &not_staged
            body: { errcode: 0, errmsg: ok, gray_release_plan: { status: 0, create_timestamp: 0, gray_percentage: 0 } }

  commit:
    summary: Make a code template the trial version
    description: >-
      It replaces the trial version and its whole ext.json, so pass --ext if the mini-program has settings there.
      Users see nothing until the version is reviewed and released.
    args:
      template: { type: integer, description: The template's id in the platform's library, minimum: 0, required: true }
      version: &version { type: string, description: "The version's name, as in 1.5.0", minLength: 1, maxLength: 64, required: true }
      description: { type: string, description: What has changed, minLength: 1, required: true }
      ext: { type: object, description: The content of ext.json; extAppid is filled in, shape: "{ext, extPages, window, tabBar}" }
      appid: *appid
    require:
      - that: (.args.ext.extAppid // .args.appid) == .args.appid
        code: app_mismatch
        message: --ext is for the mini-program \(.args.ext.extAppid), not \(.args.appid)
    steps:
      - account
      - name: commit
        request: POST /wxa/commit
        body: >-
          .args | { template_id: .template, user_version: .version, user_desc: .description,
                    ext_json: ((.ext // {}) + { extAppid: .appid } | tojson) }
        errors: &write_errors
          - when: .body.errcode == -1
            code: outcome_unknown
            message: *said
            hint: WeChat does not say whether it took effect; look with `enact mini status`
          - when: .body.errcode == 61039
            code: unavailable
            message: WeChat is still checking the committed code (errcode 61039)
            hint: submit again in a minute; do not commit again, which restarts the check
          - { when: .body.errcode == 85058 or .body.errcode == 86001, message: *said }
    output: '{ appid: .args.appid, trial: .args.version }'
    next:
      - { command: mini submit, args: '{ version: .args.version }', why: "Send it for review, if the user wants that." }
    examples:
      - args: { template: 12, version: 1.5.0, description: Coupons at checkout, appid: wx0123456789abcdef }
        replies: { account: *is_shop, commit: &ok { body: { errcode: 0, errmsg: ok } } }

  submit:
    summary: Send the trial version for review, and follow the review
    description: The run awaits approval until WeChat decides, which can take days. Approval releases nothing.
    args:
      version: *version
      note: { type: string, description: What the reviewer should know about this version }
      appid: *appid
    steps:
      - account
      - versions
      - latest
      - name: submit
        require:
          - that: .steps.versions.exp_info.exp_version == .args.version
            message: the trial version is \(.steps.versions.exp_info.exp_version // "missing"), not \(.args.version)
            hint: only the version last committed can be submitted
          - that: $in_review | not
            message: version \(.steps.latest.version) is still in review
            hint: wait for its verdict; withdraw it only if the user says so
        request: POST /wxa/submit_audit
        body: 'if .args.note then { version_desc: .args.note } else {} end'
        errors: *write_errors
        order: .body.auditid
    follow:
      name: review
      request: POST /wxa/get_auditstatus
      effect: read
      body: '{ auditid: .steps.submit.auditid }'
      every: 1m
      deadline: 336h
      state: { of: .body.status | tostring, succeeded: "0", rejected: "1", awaiting_approval: ["2", "4"], failed: "3" }
      reason: >-
        .body | (.reason | select(. != ""))
        // { "2": "WeChat is reviewing it", "3": "The review was withdrawn", "4": "WeChat has delayed the review" }[.status | tostring]
    output: '{ appid: .args.appid, version: .args.version, review: "approved", released: false }'
    next:
      - { command: mini release, args: '{ version: .args.version }', why: "Release it, if the user wants that." }
    examples:
      - args: { version: 1.5.0, appid: wx0123456789abcdef }
        replies:
          account: *is_shop
          versions: *on_trial
          latest: { body: { errcode: 0, errmsg: ok, auditid: 420518, status: 0, user_version: 1.4.2, submit_audit_time: 1771754400 } }
          submit: { body: { errcode: 0, errmsg: ok, auditid: 421937 } }
          review: { body: { errcode: 0, errmsg: ok, status: 0 } }

  withdraw:
    summary: Take a version back from review
    description: It loses its place in the queue, and WeChat limits how often this may be done.
    args: { version: *version, appid: *appid }
    steps:
      - account
      - latest
      - name: withdraw
        require:
          - that: .steps.latest.version == .args.version and $in_review
            message: version \(.args.version) is not in review
            hint: &see_status "`enact mini status` shows how it stands"
        request: GET /wxa/undocodeaudit
        effect: write
        risk: medium
        errors: *write_errors
    output: '{ appid: .args.appid, version: .args.version, review: "withdrawn" }'
    examples:
      - args: { version: 1.5.0, appid: wx0123456789abcdef }
        replies: { account: *is_shop, latest: *in_review, withdraw: *ok }

  release:
    summary: Release the approved version, to everyone or to a share of users
    description: Run it again with a higher --percent to widen a staged release, or with none to finish it.
    args:
      version: *version
      percent: { type: integer, description: The share of users; by default all, minimum: 1, maximum: 100 }
      appid: *appid
    risk: high
    values:
      percent: .args.percent // 100
    steps:
      - account
      - latest
      - staged
      # WeChat releases whatever it last approved, so the version is checked here.
      - name: everyone
        if: $percent == 100 and .steps.staged == null
        require:
          - &is_approved
            that: .steps.latest.version == .args.version and .steps.latest.state == "approved"
            message: >-
              version \(.args.version) is not the approved one:
              \(.steps.latest | if . then "the latest review, of \(.version), is \(.state)" else "nothing has been submitted" end)
            hint: *see_status
        request: POST /wxa/release
        body: '{}'
        errors: *write_errors
      - name: share
        if: $percent < 100 or .steps.staged != null
        require:
          - *is_approved
          - that: $percent > (.steps.staged // 0)
            message: the staged release is already at \(.steps.staged)%, and can only widen
            hint: "`enact mini revert` cancels it"
        request: POST /wxa/grayrelease
        body: '{ gray_percentage: $percent }'
        errors: *write_errors
    output: '{ appid: .args.appid, version: .args.version, percent: $percent }'
    examples:
      - summary: To everyone
        args: { version: 1.5.0, appid: wx0123456789abcdef }
        replies:
          account: *is_shop
          latest: &approved
            body: { errcode: 0, errmsg: ok, auditid: 421937, status: 0, user_version: 1.5.0, submit_audit_time: 1772449200 }
          staged: *not_staged
          everyone: *ok
      - summary: To a tenth of users
        args: { version: 1.5.0, percent: 10, appid: wx0123456789abcdef }
        replies: { account: *is_shop, latest: *approved, staged: *not_staged, share: *ok }

  history:
    summary: List the versions that a revert can return to, newest first
    args: { appid: *appid }
    steps:
      - account
      # Without its action, this request is the revert itself.
      - name: history
        request: GET /wxa/revertcoderelease?action=get_history_version
        operation: history
    pages: { items: '.body.version_list // [] | sort_by(.commit_time) | reverse' }
    output: '.item | { app_version, version: .user_version, description: .user_desc, committed_at: (.commit_time | todate) }'
    columns: [app_version, version, description, committed_at]
    examples:
      - args: { appid: wx0123456789abcdef }
        replies:
          account: *is_shop
          history:
            body:
              errcode: 0
              errmsg: ok
              version_list:
                - { app_version: 17, user_version: 1.4.0, user_desc: Saved addresses, commit_time: 1770631200 }
                - { app_version: 18, user_version: 1.4.1, user_desc: Fix the cart total, commit_time: 1771236000 }

  revert:
    summary: Return users to the previous version, or cancel a staged release
    description: During a staged release it cancels that release, and the version that was live before stays live.
    args:
      to: { type: integer, description: "An app_version from `mini history`; by default the previous version", minimum: 0 }
      appid: *appid
    risk: high
    steps:
      - account
      - staged
      - name: cancel
        if: .steps.staged != null
        require:
          - that: .args.to == null
            message: a staged release is at \(.steps.staged)%, and WeChat reverts to no other version during one
            hint: revert without --to cancels the staged release
        request: GET /wxa/revertgrayrelease
        effect: write
        errors: *write_errors
      - name: revert
        if: .steps.staged == null
        request: GET /wxa/revertcoderelease
        effect: write
        query: '{ app_version: .args.to }'
        errors: *write_errors
    output: '{ appid: .args.appid, reverted: (if .steps.staged != null then "staged_release" else "live_version" end) }'
    next:
      - { command: mini status, why: See which version is live now. }
    examples:
      - args: { appid: wx0123456789abcdef }
        replies: { account: *is_shop, staged: *not_staged, revert: *ok }
