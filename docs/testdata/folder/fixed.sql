SET 'execution.checkpointing.interval' = '1 s';

CREATE TABLE orders (
  ts TIMESTAMP(3),
  shop STRING,
  cents BIGINT,
  WATERMARK FOR ts AS ts - INTERVAL '10' SECOND
) WITH ('connector' = 'filesystem', 'path' = 'orders', 'format' = 'json', 'source.monitor-interval' = '1 s');

CREATE TABLE minutes (shop STRING, minute_start TIMESTAMP(0), cents BIGINT)
WITH ('connector' = 'filesystem', 'path' = 'minutes', 'format' = 'csv');

INSERT INTO minutes
SELECT shop, window_start, SUM(cents)
FROM TUMBLE(TABLE orders, DESCRIPTOR(ts), INTERVAL '1' MINUTE)
WHERE cents >= 0
GROUP BY shop, window_start, window_end;
