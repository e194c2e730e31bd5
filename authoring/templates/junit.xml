<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="enact eval" tests="{{ overall.tally.trials }}" failures="{{ overall.tally.trials - overall.tally.passed }}">
{%- for task in tasks %}
  <testsuite name="{{ task.task }}" tests="{{ task.score.tally.trials }}" failures="{{ task.score.tally.trials - task.score.tally.passed }}">
  {%- for trial in task.trials %}
    <testcase classname="{{ task.task }}" name="trial {{ loop.index }}" time="{{ "{:.3}"|format(trial.took.as_secs_f64()) }}">
    {%- if !trial.reasons.is_empty() %}
      <failure message="{{ self::lines(trial.reasons.join("; ").as_str()) }}">{{ self::lines(trial.commands.join("\n").as_str()) }}</failure>
    {%- endif %}
      <system-out>{{ self::lines(trial.transcript.as_str()) }}</system-out>
    </testcase>
  {%- endfor %}
  </testsuite>
{%- endfor %}
</testsuites>
