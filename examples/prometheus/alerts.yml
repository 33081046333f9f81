# Alert rules for the gauges of `shiftgauge run`. The times suit a run every hour, and windows of a day.
groups:
  - name: shiftgauge
    rules:
      - alert: ShiftgaugeModelHarmful
        expr: shiftgauge_verdict{verdict="harmful"} == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.model }} is worse than its tolerance allows"
      - alert: ShiftgaugeIncidentOpen
        expr: shiftgauge_open_incidents > 0 unless ignoring (kind, verdict) shiftgauge_verdict{verdict="harmful"} == 1
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.model }} has an open incident of the kind {{ $labels.kind }}"
      - alert: ShiftgaugeModelFailing
        expr: shiftgauge_model_up == 0
        for: 90m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.model }} is not being watched, as its runs fail"
      - alert: ShiftgaugeRunsMissed
        expr: time() - shiftgauge_run_timestamp_seconds > 2.5 * 3600 or absent(shiftgauge_run_timestamp_seconds)
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "shiftgauge has missed two runs, or its metrics are not being scraped"
      - alert: ShiftgaugeLogLate
        expr: time() - shiftgauge_newest_row_timestamp_seconds > 2 * 86400
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.model }} has no row from the last two days"
      - alert: ShiftgaugeMessagesUndelivered
        expr: shiftgauge_messages_waiting > 0
        for: 90m
        labels: {severity: warning}
        annotations:
          summary: "Messages about {{ $labels.model }} do not reach their channel"
