# The configuration of all four services in docker-compose.yml. Put secrets in .env, and name them here.
listen: ${STALLWATCH_LISTEN}
externalUrl: http://localhost:9470
tokens:
  ingest: ${STALLWATCH_INGEST_TOKEN}
  read: ${STALLWATCH_READ_TOKEN}
  admin: ${STALLWATCH_ADMIN_TOKEN}
kafka:
  brokers: ['${KAFKA_BROKER}']
clickhouse:
  url: ${CLICKHOUSE_URL}
  username: stallwatch
  password: ${CLICKHOUSE_PASSWORD}

sources:
  # - { name: metal, type: maas, url: 'http://maas.example:5240/MAAS', apiKey: '${MAAS_API_KEY}' }
receivers:
  # - { name: ops, type: slack, url: '${SLACK_WEBHOOK_URL}', except: { site: demo } }

# The rest is for the demo profile, whose simulated fleet gets deadlines short enough to watch.
sites: [default, demo]
rules:
  provider-failed: &atOnce
    overrides: [{ match: { site: demo }, after: 3s }]
  provisioning-failed: *atOnce
  placement-blocked: *atOnce
  host-down: *atOnce
  allocated-not-deployed: &soon
    overrides: [{ match: { site: demo }, after: 16s }]
  agent-lost: *soon
  deployment-stalled: *soon
  provisioning-stalled: *soon
  removal-stalled: *soon
