name: apidoc
version: 1.0.1
summary: Search and read a project's API docs in YApi
system: yapi

# YApi answers HTTP 200 whatever happens.
errors:
  - when: .body.errcode == 40011 or .body.errcode == 42014
    code: login_required
    message: YApi does not accept the system's credentials (errcode \(.body.errcode))
    hint: ask whoever set up the system `yapi` to renew them
  - when: .body.errcode == 406 or (.body.errcode == 400 and .body.errmsg == "token有误")
    code: forbidden
    message: &said \(.body.errmsg) (errcode \(.body.errcode))
    hint: &one_project a project token opens only its own project; ask the user which --env has this one
  - when: (.body.errcode // 0) != 0
    message: *said

steps:
  project:
    request: GET /api/project/get
    query: '{ id: .args.project }'
    errors:
      - when: .body.errcode == 400
        code: not_found
        message: 'YApi has no project \(.args.project): \(.body.errmsg)'
    output: '.body.data | { name, basepath: (.basepath // ""), env: [.env[]? | { name, domain }] }'
  # YApi has no search that a token may call, but the menu holds every API in one reply.
  menu:
    request: GET /api/interface/list_menu
    query: '{ project_id: .args.project }'
    # With a token, YApi ignores project_id and answers for the token's project.
    errors:
      - when: .args.project as $wanted | any(.body.data[]?.project_id | values; tostring != $wanted)
        code: app_mismatch
        message: the system's token is for project \(.body.data[0].project_id), not \(.args.project)
        hint: *one_project

commands:
  search:
    summary: Find APIs by words in their title, path, category or tags, or by a request's path
    description: >-
      An API matches if it holds every word; the case of ASCII letters is ignored. A word that is a whole path, as in
      /v1/orders/812, also matches /v1/orders/{id}. Descriptions and field names are not searched.
    args:
      words: { type: array, items: { type: string }, description: What to look for, required: true, positional: true }
      project: &project
        type: string
        description: The YApi project's id; by default the app's binding `yapi`
        pattern: '^\d+$'
        from: .app.bindings.yapi
    steps: [project, menu]
    pages:
      items: &apis >-
        .steps.project.basepath as $base
        | [.body.data[] | .name as $category | .list[]?
           | { id: ._id, method, path: ($base + .path), title, category: $category, status, tags: (.tag // []) }]
      filter: >-
        (.item | [.method, .path, .title, .category, .tags[]] | join(" ") | ascii_downcase) as $text
        | (.item.path | ascii_downcase | split("?")[0] | split("/")) as $template
        | all(.args.words[] | ascii_downcase | split(" ")[] | select(. != "");
            inside($text) or (split("?")[0] | split("/") as $parts
              | ($parts | length) == ($template | length)
                and all($parts | keys[]; $parts[.] == $template[.] or ($template[.] | test("^[:{]")))))
    output: &row .item | del(.tags)
    columns: &columns [id, method, path, title, category, status]
    examples:
      - args: { words: [order], project: "11" }
        replies: &shop
          project: &shop_project
            body:
              errcode: 0
              errmsg: 成功！
              data: { _id: 11, name: Shop, basepath: /v1, project_type: private, env: [{ name: test, domain: shop-test, header: [] }] }
          menu:
            body:
              errcode: 0
              errmsg: 成功！
              data:
                - _id: 21
                  name: Orders
                  project_id: 11
                  list:
                    - { _id: 301, project_id: 11, catid: 21, method: POST, path: /orders, title: Place an order, status: done, tag: [checkout] }
                    - { _id: 302, project_id: 11, catid: 21, method: GET, path: "/orders/{id}", title: Read an order, status: done, tag: [] }
                - _id: 22
                  name: 优惠券
                  project_id: 11
                  list:
                    - { _id: 310, project_id: 11, catid: 22, method: GET, path: /coupons, title: 优惠券列表, status: undone, tag: [] }

  list:
    summary: List a project's APIs, or one category's
    args:
      category: { type: string, description: "A category's exact name, from `apidoc project`" }
      project: *project
    steps: [project, menu]
    pages:
      items: *apis
      filter: .args.category == null or .item.category == .args.category
    output: *row
    columns: *columns
    examples:
      - args: { category: Orders, project: "11" }
        replies: *shop

  project:
    summary: Show a project's base path, environments and categories
    args: { project: *project }
    steps: [project, menu]
    output: >-
      { id: .args.project, name: .steps.project.name, base_path: .steps.project.basepath, environments: .steps.project.env,
        categories: [.steps.menu.data[] | { name, apis: (.list | length) }] }
    examples:
      - args: { project: "11" }
        replies: *shop

  read:
    summary: Show one API's parameters, request body and response
    description: >-
      A body is a JSON `schema`, an `example`, or a form's `fields`. One that is not strict JSON, such as an example
      with comments, is given as its text. Parts that the docs leave empty are left out.
    args:
      id: { type: integer, description: "The API's id, from search or list", minimum: 1, required: true, positional: true }
    steps:
      - name: api
        request: GET /api/interface/get
        query: '{ id: .args.id }'
        # With a token, YApi trips over a missing API before it can answer 490.
        errors:
          - when: .body.errcode == 490 or (.body.errcode == 402 and (.body.errmsg | contains("project_id")))
            code: not_found
            message: YApi has no API \(.args.id)
            hint: find its id with `enact apidoc search WORDS`
        output: .body.data
      - name: project
        request: GET /api/project/get
        query: '{ id: .steps.api.project_id }'
        output: '{ basepath: (.body.data.basepath // "") }'
    # `required` is the string "1" or "0", and both bodies are strings. YApi keeps the body of a type no longer chosen.
    output: >-
      .steps.project.basepath as $base | .steps.api
      | ([.req_params, .req_query, .req_headers, .req_body_form]
         | map([.[]? | { name, type, required: (if has("required") then .required | tostring == "1" else null end),
                         value, example, description: .desc }
                | with_entries(select(.value != null and .value != ""))])) as $lists
      | ([[.req_body_type, .req_body_is_json_schema, .req_body_other], [.res_body_type, .res_body_is_json_schema, .res_body]]
         | map(.[0] as $type | ($type == "json-schema" or ($type == "json" and .[1])) as $is_schema
               | .[2] // "" | trim | if . == "" then null
                 else ((if $type == "json" or $is_schema then [fromjson]? // [] else [] end) as $parsed
                       | if ($parsed | length) == 1 then $parsed[0] else . end)
                   | if $is_schema then { type: "json", schema: (if type == "object" then del(.["$schema"]) else . end) }
                     else { type: $type, example: . } end end)) as $bodies
      | { id: ._id, title, method, path: ($base + .path), status, tags: .tag,
          description: (if (.markdown // "") != "" then .markdown else .desc end),
          path_params: $lists[0], query: $lists[1], headers: $lists[2],
          body: (if .method == "GET" or .method == "HEAD" then null
                 elif .req_body_type == "form" then (if $lists[3] == [] then null else { type: "form", fields: $lists[3] } end)
                 elif .req_body_type == "file" then { type: "file" } else $bodies[0] end),
          response: $bodies[1], updated_at: (.up_time | if . then todate else null end) }
      | with_entries(select(.value != null and .value != "" and .value != []))
    examples:
      - args: { id: 301 }
        replies:
          api:
            body:
              errcode: 0
              errmsg: 成功！
              data:
                _id: 301
                project_id: 11
                catid: 21
                title: Place an order
                method: POST
                path: /orders
                status: done
                tag: [checkout]
                desc: <p>Prices are in cents.</p>
                markdown: Prices are in cents.
                req_params: []
                req_query: [{ name: preview, required: "0", example: "true", desc: Only work out the price }]
                req_headers: [{ name: Content-Type, value: application/json, required: "1" }]
                req_body_type: json
                req_body_form: []
                req_body_is_json_schema: true
                req_body_other: '{"type":"object","properties":{"sku":{"type":"string"},"count":{"type":"integer"}},"required":["sku"]}'
                res_body_type: json
                res_body_is_json_schema: false
                res_body: '{"id": 812, "total": 4900}'
                up_time: 1772445600
          project: *shop_project
