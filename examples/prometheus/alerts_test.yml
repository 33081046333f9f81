# promtool test rules alerts_test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - {series: 'shiftgauge_run_timestamp_seconds', values: '0x3000'}
      - {series: 'shiftgauge_verdict{model="a",verdict="harmful"}', values: '1x200'}
      - {series: 'shiftgauge_verdict{model="b",verdict="harmful"}', values: '0x200'}
      - {series: 'shiftgauge_open_incidents{model="a",kind="harmful"}', values: '1x200'}
      - {series: 'shiftgauge_open_incidents{model="b",kind="fault"}', values: '1x200'}
      - {series: 'shiftgauge_open_incidents{model="b",kind="rows"}', values: '0x200'}
      - {series: 'shiftgauge_model_up{model="a"}', values: '0x60 1x140'}
      - {series: 'shiftgauge_model_up{model="b"}', values: '0x200'}
      - {series: 'shiftgauge_messages_waiting{model="a"}', values: '2x200'}
      - {series: 'shiftgauge_newest_row_timestamp_seconds{model="a"}', values: '0x3000'}
    alert_rule_test:
      - alertname: ShiftgaugeModelHarmful
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, model: a, verdict: harmful}
            exp_annotations: {summary: "a is worse than its tolerance allows"}
      - alertname: ShiftgaugeIncidentOpen
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, model: b, kind: fault}
            exp_annotations: {summary: "b has an open incident of the kind fault"}
      - alertname: ShiftgaugeModelFailing
        eval_time: 100m
        exp_alerts:
          - exp_labels: {severity: critical, model: b}
            exp_annotations: {summary: "b is not being watched, as its runs fail"}
      - {alertname: ShiftgaugeRunsMissed, eval_time: 140m, exp_alerts: []}
      - alertname: ShiftgaugeRunsMissed
        eval_time: 170m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "shiftgauge has missed two runs, or its metrics are not being scraped"}
      - {alertname: ShiftgaugeLogLate, eval_time: 47h, exp_alerts: []}
      - alertname: ShiftgaugeLogLate
        eval_time: 49h
        exp_alerts:
          - exp_labels: {severity: warning, model: a}
            exp_annotations: {summary: "a has no row from the last two days"}
      - alertname: ShiftgaugeMessagesUndelivered
        eval_time: 100m
        exp_alerts:
          - exp_labels: {severity: warning, model: a}
            exp_annotations: {summary: "Messages about a do not reach their channel"}
