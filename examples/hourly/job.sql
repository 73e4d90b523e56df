-- Clicks in the last hour, every five minutes.
CREATE TABLE clicks (
  ts TIMESTAMP(3),
  country STRING,
  url STRING,
  WATERMARK FOR ts AS ts - INTERVAL '1' MINUTE
) WITH ('connector' = 'filesystem', 'path' = 'examples/countries/clicks', 'format' = 'json');

SELECT window_start, window_end, COUNT(*) AS clicks, COUNT(DISTINCT country) AS countries
FROM TABLE(HOP(TABLE clicks, DESCRIPTOR(ts), INTERVAL '5' MINUTE, INTERVAL '1' HOUR))
GROUP BY window_start, window_end;
