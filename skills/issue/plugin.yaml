name: issue
version: 1.0.1
summary: List, search, read and write the issues of a Gitea repository
system: gitea

commands:
  list:
    summary: List a repository's issues, newest first
    args:
      repo: &repo
        type: string
        description: The repository, as owner/name; by default this folder's
        pattern: '^[\w.-]+/[\w.-]+$'
        slash: keep
        from: .app.repo.path // .git.repo
      state: { type: string, description: Which issues, enum: [open, closed, all], default: open }
      author: { type: string, description: Only those that this user opened, as: created_by }
      assignee: { type: string, description: Only those assigned to this user, as: assigned_by }
    # Without `type`, Gitea lists pull requests too.
    request: GET /repos/{repo}/issues?type=issues
    pages: &pages
      link: true
      size: { param: limit, max: 50 }
      total: '.headers["x-total-count"]'
    output: &row >-
      .item | { number, title, state, author: .user.login, labels: [.labels[]?.name], comments, updated_at }
    columns: &columns [number, title, state, author, labels, updated_at]
    examples:
      - summary: The open issues
        args: { repo: alice/shop }
        reply:
          headers: { x-total-count: 2 }
          body:
            - number: 8
              title: Coupon field ignores spaces
              state: open
              body: A pasted code with a trailing space is refused.
              user: { login: bob }
              labels: []
              comments: 0
              html_url: https://git.example.com/alice/shop/issues/8
              created_at: "2026-03-03T14:05:00Z"
              updated_at: "2026-03-03T14:05:00Z"
            - &login
              number: 7
              title: Login fails on Safari
              state: open
              body: The page is blank after the password is sent.
              user: { login: alice }
              labels: [{ name: bug }]
              assignees: [{ login: bob }]
              comments: 1
              html_url: https://git.example.com/alice/shop/issues/7
              created_at: "2026-03-02T09:30:00Z"
              updated_at: "2026-03-02T11:12:00Z"

  search:
    summary: Find issues by a word or phrase in their title, text or comments
    description: >-
      Several words match as one phrase, and a part of a word matches nothing. Gitea indexes in the
      background, so an issue of the last few seconds may be missing.
    args:
      words:
        type: array
        items: { type: string }
        description: What to look for
        required: true
        positional: true
        as: q
        join: " "
      repo: *repo
      state: { type: string, description: Which issues, enum: [open, closed, all], default: all }
    request: GET /repos/{repo}/issues?type=issues
    pages: *pages
    output: *row
    columns: *columns
    examples:
      - summary: Has this been reported?
        args: { words: [safari], repo: alice/shop }
        reply:
          headers: { x-total-count: 1 }
          body: [*login]

  read:
    summary: Show an issue with its comments
    args:
      number: &number { type: integer, description: The issue's number, minimum: 1, required: true, positional: true }
      repo: *repo
    steps:
      - name: issue
        request: GET /repos/{repo}/issues/{number}
      - name: comments
        if: .steps.issue.comments > 0
        request: GET /repos/{repo}/issues/{number}/comments
    output: >-
      [.steps.comments[]? | { author: .user.login, created_at, body }] as $comments
      | .steps.issue
      | { number, title, state, author: .user.login, labels: [.labels[]?.name], assignees: [.assignees[]?.login],
          created_at, url: .html_url, body, comments: $comments }
        + if .pull_request then { pull_request: true } else {} end
    examples:
      - args: { number: 7, repo: alice/shop }
        replies:
          issue: { body: *login }
          comments:
            body:
              - { id: 31, user: { login: bob }, body: It began with the new cookie settings., created_at: "2026-03-02T11:12:00Z" }

  create:
    summary: Open an issue
    args:
      title: { type: string, description: One line that says what is wrong or wanted, minLength: 1, maxLength: 255, required: true }
      body: { type: string, description: "The text, in Markdown" }
      repo: *repo
    request: POST /repos/{repo}/issues
    output: &changed '.body | { number, title, state, url: .html_url }'
    examples:
      - args: { title: Cart total is wrong, body: Tax is added twice., repo: alice/shop }
        reply:
          status: 201
          body: { number: 9, title: Cart total is wrong, state: open, html_url: "https://git.example.com/alice/shop/issues/9" }

  comment:
    summary: Add a comment to an issue
    args:
      number: *number
      body: { type: string, description: "The comment, in Markdown", minLength: 1, required: true }
      repo: *repo
    request: POST /repos/{repo}/issues/{number}/comments
    output: '{ number: .args.number, comment: .body.id, url: .body.html_url }'
    examples:
      - args: { number: 7, body: Fixed in 1.4.2., repo: alice/shop }
        reply:
          status: 201
          body: { id: 32, body: Fixed in 1.4.2., html_url: "https://git.example.com/alice/shop/issues/7#issuecomment-32" }

  close:
    summary: Close an issue
    args:
      number: *number
      repo: *repo
    request: PATCH /repos/{repo}/issues/{number}
    body: '{ state: "closed" }'
    output: *changed
    examples:
      - args: { number: 7, repo: alice/shop }
        reply:
          status: 201
          body: { number: 7, title: Login fails on Safari, state: closed, html_url: "https://git.example.com/alice/shop/issues/7" }

  delete:
    summary: Delete an issue and its comments for good
    description: It cannot be undone, and needs admin rights in the repository. To mark an issue as done, close it.
    args:
      number: *number
      repo: *repo
    request: DELETE /repos/{repo}/issues/{number}
    output: '{ number: .args.number, deleted: true }'
    examples:
      - args: { number: 8, repo: alice/shop }
        reply: { status: 204 }
