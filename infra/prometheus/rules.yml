groups:
  # stallwatch tells its receivers of the fleet. These watch stallwatch itself.
  - name: stallwatch
    rules:
      - alert: StallwatchDown
        expr: up{job="stallwatch"} == 0 or absent(up{job="stallwatch"})
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: stallwatch cannot be scraped, and may be telling nobody of trouble.
          description: Check that it runs, and that the scrape has the read token.

      - alert: StallwatchNotAlerting
        expr: absent(stallwatch_open_incidents) and on () max(up{job="stallwatch"}) == 1
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: No alerter follows any site.
          description: Check that an alerter runs and is scraped, and run `stallwatch doctor`.

      - alert: StallwatchLagging
        expr: stallwatch_lag_seconds > 120
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: The {{ $labels.service }} is {{ $value | humanizeDuration }} behind on site {{ $labels.site }}.
          description: Run `stallwatch doctor`.

      - alert: StallwatchImpaired
        expr: stallwatch_problems{kind=~"fault|outage"} > 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: stallwatch has a problem with its {{ $labels.subject }}.
          description: Run `stallwatch doctor`.

      - alert: StallwatchReceiverFailing
        expr: time() - stallwatch_receiver_failing_since_timestamp_seconds > 300
        labels: { severity: critical }
        annotations:
          summary: The receiver {{ $labels.receiver }} has taken nothing for {{ $value | humanizeDuration }} ({{ $labels.reason }}).
          description: Its alerts are kept for seven days. Run `stallwatch doctor --notify`.

      - alert: StallwatchNeedsAttention
        expr: stallwatch_problems{kind=~"warning|mishap"} > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: stallwatch has a lesser problem with its {{ $labels.subject }}.
          description: A reload or a message was refused, or events were lost or set aside. Run `stallwatch doctor`.

  # A backstop for a page that went unseen. Drop it if Alertmanager is one of your receivers.
  - name: stallwatch-fleet
    rules:
      - alert: StallwatchCriticalUnattended
        expr: sum by (site, scope) (stallwatch_scope_alerts{severity="critical",state="active"}) > 0
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: Nobody has acknowledged the critical alerts in {{ $labels.scope }} for 30 minutes.
          description: Run `stallwatch report --brief`.
