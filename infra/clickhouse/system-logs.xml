<!-- For ClickHouse's config.d. By default the server keeps most of its own logs in tables for ever,
     and they grow by tens of gigabytes even while it is idle. stallwatch reads none of them. -->
<clickhouse>
  <!-- These explain a slow or failed query, insert or merge. -->
  <query_log><ttl>event_date + INTERVAL 7 DAY DELETE</ttl></query_log>
  <part_log><ttl>event_date + INTERVAL 7 DAY DELETE</ttl></part_log>
  <error_log><ttl>event_date + INTERVAL 7 DAY DELETE</ttl></error_log>

  <!-- crash_log stays as it is, since only a crash adds to it. -->
  <aggregated_zookeeper_log remove="1"/>
  <asynchronous_insert_log remove="1"/>
  <asynchronous_metric_log remove="1"/>
  <background_schedule_pool_log remove="1"/>
  <histogram_metric_log remove="1"/>
  <instrumentation_trace_log remove="1"/>
  <latency_log remove="1"/>
  <metric_log remove="1"/>
  <opentelemetry_span_log remove="1"/>
  <processors_profile_log remove="1"/>
  <query_metric_log remove="1"/>
  <query_thread_log remove="1"/>
  <query_views_log remove="1"/>
  <text_log remove="1"/>
  <trace_log remove="1"/>
  <zookeeper_connection_log remove="1"/>

  <!-- By default it also logs every `trace` line, to as many as ten files of 1000 MB. -->
  <logger>
    <level>information</level>
    <size>100M</size>
    <count>3</count>
  </logger>
</clickhouse>
