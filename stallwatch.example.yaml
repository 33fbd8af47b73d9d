# yaml-language-server: $schema=./stallwatch.schema.json
##
## Copy this to stallwatch.yaml, with the schema beside it for your editor. Then `stallwatch doctor`
## tries it, and `stallwatch run` starts. As it stands, it watches a Nomad on this machine.
##
## Every top-level key is optional. Any text may hold ${NAME} or ${NAME:-fallback}, which is read
## from the environment. Durations have a unit: 30s, 5m, 1h30m, 2d.
## Lines with two hashes explain. Lines with one are settings: remove the "# " to use them.
## docs/reference/configuration.md has every key.

## What to watch. Without this key, stallwatch looks where the vendors' own clients do.
## docs/sources has a page for each type.
sources:
  - name: nomad
    type: nomad
    url: ${NOMAD_ADDR:-http://127.0.0.1:4646}
    # token: ${NOMAD_TOKEN}
    # exclude: [scratch-*] # namespaces
  # - name: k8s
  #   type: kubernetes
  #   context: prod # from KUBECONFIG or ~/.kube/config
  # - name: juju
  #   type: juju
  #   controller: prod # as `juju controllers` lists it
  # - name: metal
  #   type: maas
  #   url: http://maas.example:5240/MAAS
  #   apiKey: ${MAAS_API_KEY}
  # - name: cloud
  #   type: openstack
  #   cloud: prod # an entry in clouds.yaml
  #   proxy: http://squid.example:3128 # without it, a source is reached directly

## Whom to tell. The other types are mattermost, teams, discord, googlechat, alertmanager and
## webhook. docs/receivers has a page for each.
receivers:
  # - name: ops
  #   type: slack
  #   url: ${SLACK_WEBHOOK_URL}
  #   except: { model: dev-* }
  #   proxy: http://squid.example:3128 # or false. Without it, HTTPS_PROXY applies
  # - name: pager
  #   type: pagerduty
  #   routingKey: ${PAGERDUTY_ROUTING_KEY}
  #   match: { severity: critical }

## Every rule is on, with a deadline of its own. docs/runbook.md lists them.
rules:
  # provisioning-stalled:
  #   after: 45m
  #   overrides:
  #     - match: { model: ci-* }
  #       after: 10m
  #       severity: warning
  # instance-orphaned:
  #   enabled: false

## What is to get no alert at all.
# ignore:
#   - { model: staging-* }

## Recurring silences. This one holds back warnings at night, and tells those still open at 07:00.
# maintenance:
#   - { match: { severity: warning }, cron: '0 22 * * *', for: 9h, timeZone: Europe/Berlin }

## How long trouble must stay away before its alert resolves.
resolveAfter: 2m

## How long without a heartbeat makes a machine silent. See docs/sources/heartbeats.md.
heartbeats:
  silentAfter: 2m
  ## Drops a silent machine that no source lists, and retires its alert.
  # forgetAfter: 7d

## The page, the API and heartbeats. Any address but loopback needs `tokens`.
listen: 127.0.0.1:9470
## The address that links in notifications use.
# externalUrl: https://stallwatch.example:9470
# tls: { cert: /etc/stallwatch/cert.pem, key: /etc/stallwatch/key.pem }
## `openssl rand -hex 24` makes a token.
# tokens:
#   ingest: ${STALLWATCH_INGEST_TOKEN}
#   read: ${STALLWATCH_READ_TOKEN}
#   admin: ${STALLWATCH_ADMIN_TOKEN}

## Where the embedded database is kept, relative to this file, and how much history it holds.
dataDir: stallwatch-data
retention: 400d
logLevel: info

## A URL to ping while stallwatch is healthy, so that another monitor notices when it is not.
# watchdog:
#   url: ${WATCHDOG_URL}

## A ClickHouse server takes the place of the embedded database.
# clickhouse:
#   url: http://clickhouse.example:8123
#   username: stallwatch
#   password: ${CLICKHOUSE_PASSWORD}

## With Kafka as well, the services can run as separate processes.
# kafka:
#   brokers: ['kafka.example:9092']
