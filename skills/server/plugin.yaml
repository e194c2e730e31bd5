name: server
version: 1.1.0
summary: Release a service on Nomad through a canary, and follow it to the end
system: nomad
app_type: [service, server]

values:
  in_namespace: '{ namespace: .args.namespace }'
  in_progress: .steps.latest.Status as $status | all(null, "successful", "failed", "cancelled"; . != $status)
  deployed: '.body | { job: .JobID, job_version: .JobVersion, deployment: .ID }'

steps:
  # Nomad answers for the deployment of a job that is not there as for a job that has none.
  current:
    request: GET /job/{job}
    query: $in_namespace
    allow: [404]
    output: select(.status != 404) | .body
  latest:
    require: &job_exists
      that: .steps.current != null
      code: not_found
      message: &no_job Nomad has no job \(.args.job) in namespace \(.args.namespace // "default")
      hint: &bind_namespace ask the user for its namespace, then run `enact app bind nomad_namespace NAME --confirm`; never guess one
    request: GET /job/{job}/deployment
    query: $in_namespace
  versions:
    require: *job_exists
    request: GET /job/{job}/versions
    query: $in_namespace
  evaluation:
    request: GET /evaluation/{evaluation}
    query: $in_namespace
    with: { evaluation: .steps.submit.EvalID }
    every: 500ms
    deadline: 10m
    state: >-
      .body | if .Status == "failed" then "failed"
      elif .Status == "canceled" then "succeeded"
      elif .Status != "complete" then "running"
      elif (.DeploymentID // "") == "" then "failed"
      else "succeeded" end
    reason: >-
      .body | if .Status == "complete" and (.DeploymentID // "") == "" then "Nomad took the job, but started no deployment"
      else .StatusDescription // "The evaluation is \(.Status)" end
  # Of a job's waiting evaluations Nomad keeps one and cancels the rest. The verdict is then that of the first
  # to end having seen this change.
  successor:
    if: .steps.evaluation.Status == "canceled"
    request: GET /job/{job}/evaluations
    query: $in_namespace
    every: 500ms
    deadline: 10m
    values:
      verdict: >-
        .steps.submit.JobModifyIndex as $submitted
        | [.body[] | select((.Status == "complete" or .Status == "failed") and ([.CreateIndex, .SnapshotIndex] | max) >= $submitted)]
        | min_by(.ModifyIndex)
    state: $verdict | if . == null then "running" elif .Status == "failed" or (.DeploymentID // "") == "" then "failed" else "succeeded" end
    reason: >-
      if $verdict == null then "Nomad left the change to another evaluation of the job, which has not ended"
      elif $verdict.Status == "complete" and ($verdict.DeploymentID // "") == "" then "Nomad took the job, but started no deployment"
      else $verdict.StatusDescription // "The evaluation is \($verdict.Status)" end
    output: $verdict
  deployment:
    order: (.steps.successor // .steps.evaluation).DeploymentID
    request: GET /deployment/{order}
    query: $in_namespace
    every: 1s
    values:
      for_another_change: .body.JobSpecModifyIndex != .steps.submit.JobModifyIndex
      canaries: '[.body.TaskGroups[] | select(.DesiredCanaries > 0 and (.Promoted | not))]'
      # Nomad asks for promotion before the canaries are healthy, and would refuse it then.
      promotable: any($canaries[]; .AutoPromote | not) and all($canaries[]; .HealthyAllocs >= .DesiredCanaries)
    state: >-
      .body | if $for_another_change then "failed"
      elif .Status == "successful" then "succeeded"
      elif .Status == "failed" and (.StatusDescription | startswith("Deployment marked as failed")) then "rejected"
      elif .Status == "failed" or .Status == "cancelled" then "failed"
      elif .Status == "running" and $promotable then "awaiting_approval"
      else "running" end
    reason: if $for_another_change then "This deployment is for another change of the job" else .body.StatusDescription end
    approval_url: /ui/jobs/\(.body.JobID | @uri)\(if .args.namespace then "@" + .args.namespace else "" end)/deployments
    result: $deployed
    logs: &logs
      if: .body.JobVersion and (.body.StatusDescription | startswith("Failed"))
      command: server logs
      args: '{ job_version: .body.JobVersion, job: .args.job, namespace: .args.namespace }'
  log:
    request: GET /client/fs/logs/{allocation}?type=stdout&origin=end&plain=true
    with: { allocation: .steps.instance.allocation }
    query: '{ task: .steps.instance.task, offset: .args.bytes, namespace: .args.namespace }'
    reply: text
    # A task that never started has no log, and its events say why.
    allow: [404]
    output: if .status == 200 then .body else null end

commands:
  publish:
    summary: Release a version, canary first
    description: >-
      Sets VERSION in the job's tasks and leaves the rest of the job as it is. Once the canaries are
      healthy the run awaits approval, which `server promote` or `server reject` answers. If that
      version is already deployed, nothing is sent and the answer has `changed: false`.
    args:
      version: { type: string, description: The version to run, pattern: '^\w[\w.+-]*$', maxLength: 128, required: true }
      image: { type: string, description: Also set the task's container image, pattern: '^\w[\w./:@-]*$' }
      task: { type: string, description: "The task to change; by default those that have VERSION, or the only one" }
      job: &job { type: string, description: The Nomad job; by default the app's binding `nomad`, from: .app.bindings.nomad }
      namespace: &namespace
        type: string
        description: The job's namespace; by default the app's binding `nomad_namespace`, else Nomad's `default`
        pattern: '^[A-Za-z0-9-]{1,128}$'
        from: .app.bindings.nomad_namespace
        required: false
    steps:
      - use: current
        values:
          tasks: select(.status != 404) | [.body.TaskGroups[].Tasks[]]
          # The names of the tasks to change, and the job once they are changed.
          chosen: >-
            .args.task as $named | $tasks | values
            | if $named then map(select(.Name == $named)) elif length == 1 then . else map(select(.Env.VERSION)) end
            | map(.Name) | unique
          wanted: >-
            select(.status != 404) | .args as $given | .body
            | .TaskGroups[].Tasks[] |= if .Name as $name | any($chosen[]; . == $name)
                then .Env = (.Env // {}) + { VERSION: $given.version } | if $given.image then .Config.image = $given.image else . end
                else . end
        output: >-
          select(.status != 404)
          | { job: .body, wanted: $wanted, changed: ($wanted != .body), chosen: $chosen, tasks: ($tasks | map(.Name) | unique) }
      - use: latest
        require:
          - *job_exists
          - that: .steps.current.chosen | length > 0
            code: invalid_argument
            message: which task of job \(.args.job) runs the version?
            hint: pass --task with one of \(.steps.current.tasks | join(", "))
          - that: .args.image == null or (.steps.current.chosen | length) == 1
            code: invalid_argument
            message: several tasks have VERSION, and an image is for one
            hint: pass --task with one of \(.steps.current.chosen | join(", "))
          - that: .steps.current.job.Stop | not
            message: job \(.args.job) is stopped, so a new version would not run
            hint: ask the app's owner to start it in Nomad
          # A deployment succeeds without the groups that it does not watch.
          - that: >-
              .steps.current | .chosen as $names | .job
              | .Type == "service" and all(.TaskGroups[] | select([.Tasks[].Name] | . - $names != .); (.Update.MaxParallel // 0) > 0)
            message: job \(.args.job) makes no deployments of \(.steps.current.chosen | join(", ")), so a release cannot be followed
            hint: it must be a service, with an `update` block whose max_parallel is above 0 for each group that changes
      - name: submit
        # A version that Nomad reverts to by itself is marked stable before its deployment has ended.
        if: >-
          .steps.current.changed or (.steps.current.job.Stable | not)
          or (.steps.latest.JobVersion == .steps.current.job.Version and .steps.latest.Status != "successful")
        require: &none_in_progress
          - that: $in_progress | not
            message: deployment \(.steps.latest.ID) of job \(.args.job) is still in progress, and this would cancel it
            hint: wait for it to end; `enact server status` shows how it stands
        request: POST /job/{job}
        query: $in_namespace
        # Nomad answers an unchanged job with the previous deployment, so a second attempt is marked to get its own.
        body: >-
          .steps.current
          | { Job: (if .changed then .wanted else .wanted | .Meta = (.Meta // {}) + { retry_of_version: (.Version | tostring) } end),
              EnforceIndex: true, JobModifyIndex: .job.JobModifyIndex }
    follow: [evaluation, successor, deployment]
    output: >-
      { job: .args.job, version: .args.version, changed: (.steps.submit != null),
        job_version: (.steps.deployment.JobVersion // .steps.current.job.Version), deployment: .steps.deployment.ID }
    examples:
      - args: { version: 1.5.0, job: api, namespace: default }
        replies:
          current:
            body: &job_now
              ID: api
              Type: service
              Status: running
              Version: 4
              Stable: true
              JobModifyIndex: 120
              SubmitTime: 1772445600000000000
              TaskGroups:
                - Name: app
                  Count: 2
                  Update: { Canary: 1, MaxParallel: 2 }
                  Tasks: [{ Name: run, Driver: docker, Config: { image: "example.com/api:stable" }, Env: { VERSION: 1.4.2 } }]
          latest:
            body: &last_deployment
              ID: 1919c580-52d1-7c0e-94b3-6f1a2d8e7c45
              JobID: api
              JobVersion: 4
              Status: successful
              StatusDescription: Deployment completed successfully
              TaskGroups: { app: { DesiredCanaries: 1, DesiredTotal: 2, HealthyAllocs: 2, UnhealthyAllocs: 0, Promoted: true } }
          submit: &submitted
            body: { EvalID: 519f21b6-d423-f5f8-ff55-a693a6599563, JobModifyIndex: 131 }
          evaluation:
            body: { Status: complete, DeploymentID: 79aabf6d-b8a1-eb61-7f91-4be8328b037f }
          deployment:
            - &waiting
              body:
                ID: 79aabf6d-b8a1-eb61-7f91-4be8328b037f
                JobID: api
                JobVersion: 5
                JobSpecModifyIndex: 131
                Status: running
                StatusDescription: Deployment is running but requires manual promotion
                TaskGroups: { app: { DesiredCanaries: 1, DesiredTotal: 2, HealthyAllocs: 1, UnhealthyAllocs: 0, Promoted: false } }
            - &done
              body:
                ID: 79aabf6d-b8a1-eb61-7f91-4be8328b037f
                JobID: api
                JobVersion: 5
                JobSpecModifyIndex: 131
                Status: successful
                StatusDescription: Deployment completed successfully
                TaskGroups: { app: { DesiredCanaries: 1, DesiredTotal: 2, HealthyAllocs: 2, UnhealthyAllocs: 0, Promoted: true } }

  promote:
    summary: Approve the waiting canary, and roll its version out everywhere
    description: This answers the release's approval. Run it only when the person who may approve says so.
    args: { job: *job, namespace: *namespace }
    risk: high
    steps:
      - current
      - latest
      - name: promote
        require:
          - that: .steps.latest | .Status == "running" and any(.TaskGroups[]; .DesiredCanaries > 0 and (.Promoted | not))
            message: no canary of job \(.args.job) is waiting for approval
            hint: &see_status "`enact server status` shows how it stands"
          - that: all(.steps.latest.TaskGroups[]; .HealthyAllocs >= .DesiredCanaries)
            message: the canaries of job \(.args.job) are not healthy yet
            hint: wait until the release's run is awaiting_approval
        request: POST /deployment/promote/{deployment}
        query: $in_namespace
        with: { deployment: .steps.latest.ID }
        body: '{ DeploymentID: .steps.latest.ID, All: true }'
        order: .steps.latest.ID
    follow:
      name: deployment
      request: GET /deployment/{order}
      query: $in_namespace
      every: 1s
      state: { of: .body.Status, succeeded: successful, failed: [failed, cancelled] }
      reason: .body.StatusDescription
      result: $deployed
      logs: *logs
    examples:
      - args: { job: api, namespace: default }
        replies: { current: { body: *job_now }, latest: *waiting, promote: *submitted, deployment: *done }

  reject:
    summary: Refuse the release in progress
    description: >-
      This answers the release's approval. The old version goes on serving, but the job keeps the refused
      version, and its canaries may go on running, until a rollback or the next release.
    args: { job: *job, namespace: *namespace }
    risk: high
    steps:
      - current
      - latest
      - name: reject
        require:
          - that: $in_progress
            message: job \(.args.job) has no release in progress
            hint: to undo one that has ended, use `enact server rollback`
        request: POST /deployment/fail/{deployment}
        query: $in_namespace
        with: { deployment: .steps.latest.ID }
        body: '{ DeploymentID: .steps.latest.ID }'
        order: .steps.latest.ID
    output: '{ job: .args.job, deployment: .steps.latest.ID, rejected: true, reverted_to: .steps.reject.RevertedJobVersion }'
    next:
      - if: .steps.reject.RevertedJobVersion == null
        command: server rollback
        args: '{ job: .args.job, namespace: .args.namespace }'
        why: If the user agrees, stop the refused canaries by returning to the last stable version.
    examples:
      - args: { job: api, namespace: default }
        replies:
          current: { body: *job_now }
          latest: *waiting
          reject: { body: { EvalID: 4c7984ab-3c46-fa5f-6c4f-3022a505eda1, RevertedJobVersion: null } }

  rollback:
    summary: Return to an earlier version of the job
    description: The whole job returns, not only VERSION. Where that replaces tasks, it goes through a canary and an approval as a release does.
    args:
      to: { type: integer, description: "A job_version from `server history`; by default the last stable one before the current", minimum: 0 }
      job: *job
      namespace: *namespace
    steps:
      - current
      - use: versions
        # Stopping a job makes a version too, which stays marked stable. Returning to it would stop the job.
        output: >-
          .args.to as $to | (.body.Versions | sort_by(.Version) | reverse) as $all
          | { current: $all[0].Version,
              target: ($all[1:] | map(select(if $to == null then .Stable and (.Stop | not) else .Version == $to end)) | .[0]) }
      - use: latest
        require:
          - that: .steps.versions.target != null
            message: >-
              job \(.args.job) has no earlier \(if .args.to == null then "stable version" else "job_version \(.args.to)" end)
            hint: &choose choose a job_version from `enact server history`, and pass it as --to
          - that: .steps.versions.target.Stop | not
            message: job_version \(.args.to) of job \(.args.job) is a stop, so returning to it would stop the job
            hint: *choose
      - name: submit
        require: *none_in_progress
        request: POST /job/{job}/revert
        query: $in_namespace
        body: '{ JobID: .args.job, JobVersion: .steps.versions.target.Version, EnforcePriorVersion: .steps.versions.current }'
    follow: [evaluation, successor, deployment]
    output: >-
      { job: .args.job, version: ([.steps.versions.target.TaskGroups[].Tasks[].Env.VERSION | values] | unique | join(", ")),
        job_version: .steps.deployment.JobVersion, deployment: .steps.deployment.ID }
    examples:
      - args: { job: api, namespace: default }
        replies:
          current: { body: *job_now }
          versions: &versions
            body:
              Versions:
                - *job_now
                - ID: api
                  Version: 3
                  Stable: true
                  SubmitTime: 1771840800000000000
                  TaskGroups: [{ Name: app, Tasks: [{ Name: run, Env: { VERSION: 1.4.1 } }] }]
          latest: { body: *last_deployment }
          submit: *submitted
          evaluation: { body: { Status: canceled, StatusDescription: canceled after more recent eval was processed } }
          successor:
            - body:
                - { Status: pending, CreateIndex: 132, ModifyIndex: 132 }
                - &earlier { Status: complete, CreateIndex: 130, SnapshotIndex: 130, ModifyIndex: 133, DeploymentID: 1919c580-52d1-7c0e-94b3-6f1a2d8e7c45 }
            - body:
                - { Status: complete, CreateIndex: 132, SnapshotIndex: 134, ModifyIndex: 136, DeploymentID: 79aabf6d-b8a1-eb61-7f91-4be8328b037f }
                - *earlier
          deployment: [*waiting, *done]

  status:
    summary: Show the job's version and how its latest release stands
    description: "`version` is the one last submitted. It serves everywhere only if `release` is `succeeded`."
    args: { job: *job, namespace: *namespace }
    steps:
      - current
      - use: latest
        # Nomad clears ended deployments away, so the latest that it has may be an older version's.
        output: .steps.current.Version as $version | .body | select(.JobVersion == $version)
    values:
      job: .steps.current
      canaries: '[.steps.latest | .TaskGroups[]? | select(.DesiredCanaries > 0 and (.Promoted | not))]'
      promotable: any($canaries[]; .AutoPromote | not) and all($canaries[]; .HealthyAllocs >= .DesiredCanaries)
      release: >-
        .steps.latest | if $job.Stop then "stopped"
        elif .Status == "successful" then "succeeded"
        elif .Status == "failed" and (.StatusDescription | startswith("Deployment marked as failed")) then "rejected"
        elif .Status == "running" and $promotable then "awaiting_approval"
        else .Status // (if $job.Stable then "succeeded" else "unknown" end) end
    output: >-
      .steps.latest
      | { job: $job.ID, status: $job.Status, job_version: $job.Version,
          version: ([$job.TaskGroups[].Tasks[].Env.VERSION | values] | unique | join(", ")), release: $release,
          reason: (if $job.Stop then "The job is stopped" else .StatusDescription end), deployment: .ID,
          groups: (.TaskGroups // {} | map_values({ wanted: .DesiredTotal, canaries: .DesiredCanaries, healthy: .HealthyAllocs, unhealthy: .UnhealthyAllocs })) }
    next:
      - if: .steps.latest.Status == "failed"
        command: server logs
        args: '{ job_version: .steps.latest.JobVersion, job: .args.job, namespace: .args.namespace }'
        why: See what the failed version printed.
    examples:
      - args: { job: api, namespace: default }
        replies:
          current: { body: *job_now }
          latest: { body: *last_deployment }

  history:
    summary: List the job's versions, newest first
    description: A stable version is one that was deployed in full. Nomad keeps only the last few.
    args: { job: *job, namespace: *namespace }
    steps: [current, versions]
    pages: { items: .body.Versions }
    output: >-
      .item | { job_version: .Version, version: ([.TaskGroups[].Tasks[].Env.VERSION | values] | unique | join(", ")),
        stable: (.Stable and (.Stop | not)), submitted_at: (.SubmitTime / 1000000000 | floor | todate) }
    columns: [job_version, version, stable, submitted_at]
    examples:
      - args: { job: api, namespace: default }
        replies: { current: { body: *job_now }, versions: *versions }

  logs:
    summary: Show the events and the last output of one instance
    description: It takes the newest job_version that has instances, and of those an unhealthy one if there is one.
    args:
      job_version: { type: integer, description: "A job_version from `server history`", minimum: 0 }
      task: { type: string, description: "The task; by default one that failed, else the first" }
      bytes: { type: integer, description: How much of the end of each stream, minimum: 1, maximum: 1000000, default: 4000 }
      job: *job
      namespace: *namespace
    steps:
      - name: instance
        request: GET /job/{job}/allocations
        query: $in_namespace
        output: >-
          .args as $given
          | [.body[] | select($given.job_version == null or .JobVersion == $given.job_version)
             | select($given.task == null or .TaskStates[$given.task] != null)]
          | sort_by([.JobVersion, .ClientStatus == "failed" or .DeploymentStatus.Healthy == false, .CreateIndex]) | last | values
          | (.TaskStates // {} | to_entries) as $tasks
          | ($given.task // ($tasks | map(select(.value.Failed)) + $tasks | .[0].key)) as $task
          | { allocation: .ID, job_version: .JobVersion, status: .ClientStatus, task: $task,
              events: [$tasks[] | select(.key == $task) | .value.Events[]?.DisplayMessage] }
      - use: current
        if: .steps.instance == null
        output: '{ missing: (.status == 404) }'
      - use: log
        name: stdout
        require:
          - that: .steps.current.missing | not
            code: not_found
            message: *no_job
            hint: *bind_namespace
          - that: .steps.instance.task != null
            code: not_found
            message: job \(.args.job) has no such instance; Nomad never started one, or has cleared it away
            hint: *see_status
      - use: log
        name: stderr
        request: GET /client/fs/logs/{allocation}?type=stderr&origin=end&plain=true
    output: '.steps.instance + { stdout: .steps.stdout, stderr: .steps.stderr }'
    warning: >-
      if .steps.stdout == null and .steps.stderr == null then "Nomad has no output of this task. It never started, or its
      node has deleted it, which a node does at once when its disk is nearly full" else null end
    examples:
      - args: { job: api, namespace: default }
        replies:
          instance:
            body:
              - ID: bf95a3db-cf79-eb64-1a02-327cbac8ec7f
                JobVersion: 4
                CreateIndex: 122
                ClientStatus: running
                TaskStates: { run: { Failed: false, Events: [{ DisplayMessage: Task started by client }] } }
          stdout: { body: "api 1.4.2 is listening\n" }
          stderr: { body: "warning: the cache is cold\n" }
