-- Every kind of operator that keeps state. Each result is a line of text, which makes one table enough for all.
CREATE TABLE t (id INT, k STRING, v INT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts - INTERVAL '5' SECOND)
WITH ('connector' = 'filesystem', 'path' = 'in', 'format' = 'csv', 'source.monitor-interval' = '20 ms');
CREATE TABLE keyed (id INT, k STRING, v INT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts - INTERVAL '5' SECOND, PRIMARY KEY (k) NOT ENFORCED)
WITH ('connector' = 'filesystem', 'path' = 'in', 'format' = 'csv', 'source.monitor-interval' = '20 ms');
CREATE TABLE changes (kind STRING, line STRING) WITH ('connector' = 'filesystem', 'path' = 'out/changes', 'format' = 'json', 'output-mode' = 'update');
CREATE TABLE latest (k STRING, n BIGINT, PRIMARY KEY (k) NOT ENFORCED)
WITH ('connector' = 'filesystem', 'path' = 'out/latest', 'format' = 'json', 'output-mode' = 'complete');

CREATE VIEW totals AS SELECT k, SUM(v) AS total, COUNT(*) AS n FROM t GROUP BY k;
CREATE VIEW minutes AS SELECT * FROM TABLE(TUMBLE(TABLE t, DESCRIPTOR(ts), INTERVAL '1' MINUTE));

EXECUTE STATEMENT SET BEGIN
INSERT INTO latest SELECT k, n FROM totals;
INSERT INTO changes
SELECT 'accumulators', JSON_ARRAY(k, COUNT(*), SUM(v), SUM(CAST(v AS DECIMAL(10, 2))), AVG(CAST(v AS DOUBLE)), MIN(v), MAX(CAST(v AS STRING)),
  MAX_BY(v, id), FIRST_VALUE(v), LAST_VALUE(v), ROUND(VAR_POP(CAST(v AS DOUBLE)), 3), COUNT(DISTINCT v), APPROX_COUNT_DISTINCT(v), MEDIAN(v),
  APPROX_PERCENTILE(v, 0.5), LISTAGG(CAST(v AS STRING)), ARRAY_AGG(v), CARDINALITY(COLLECT(v)), JSON_OBJECTAGG(CAST(id AS STRING) VALUE v))
  FROM t GROUP BY k
UNION ALL SELECT 'retracting', JSON_ARRAY(n, COUNT(*), SUM(total), MIN(total), COUNT(DISTINCT total)) FROM totals GROUP BY n
UNION ALL SELECT 'tumble', JSON_ARRAY(window_start, k, SUM(v)) FROM minutes GROUP BY window_start, window_end, k
UNION ALL SELECT 'hop', JSON_ARRAY(window_start, k, MAX(v))
  FROM TABLE(HOP(TABLE t, DESCRIPTOR(ts), INTERVAL '10' SECOND, INTERVAL '3' MINUTE)) GROUP BY window_start, window_end, k
UNION ALL SELECT 'cumulate', JSON_ARRAY(window_end, k, COUNT(*))
  FROM TABLE(CUMULATE(TABLE t, DESCRIPTOR(ts), INTERVAL '30' SECOND, INTERVAL '2' MINUTE)) GROUP BY window_start, window_end, k
UNION ALL SELECT 'session', JSON_ARRAY(window_start, window_end, k, SUM(v))
  FROM TABLE(SESSION(TABLE t PARTITION BY k, DESCRIPTOR(ts), INTERVAL '15' SECOND)) GROUP BY window_start, window_end, k
UNION ALL SELECT 'window top', JSON_ARRAY(window_start, id) FROM (
  SELECT *, ROW_NUMBER() OVER (PARTITION BY window_start, window_end ORDER BY v DESC, id) AS place FROM minutes) WHERE place <= 2
UNION ALL SELECT 'top', JSON_ARRAY(k, id, place) FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY k ORDER BY v DESC, id) AS place FROM t) WHERE place <= 2
UNION ALL SELECT 'top of changes', JSON_ARRAY(k, place) FROM (SELECT *, ROW_NUMBER() OVER (ORDER BY total DESC, k) AS place FROM totals) WHERE place <= 3
UNION ALL SELECT 'first', JSON_ARRAY(k, id) FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY k ORDER BY ts) AS place FROM t) WHERE place = 1
UNION ALL SELECT 'over', JSON_ARRAY(id, SUM(v) OVER (PARTITION BY k ORDER BY ts ROWS BETWEEN 3 PRECEDING AND CURRENT ROW)) FROM t
UNION ALL SELECT 'running', JSON_ARRAY(id, SUM(v) OVER (PARTITION BY k ORDER BY ts)) FROM t
UNION ALL SELECT 'join', JSON_ARRAY(a.id, b.id) FROM t a LEFT JOIN t b ON a.id = b.id + 40
UNION ALL SELECT 'interval join', JSON_ARRAY(a.id, b.id) FROM t a JOIN t b ON a.k = b.k AND b.ts BETWEEN a.ts AND a.ts + INTERVAL '20' SECOND
UNION ALL SELECT 'window join', JSON_ARRAY(a.id, b.id) FROM minutes a JOIN minutes b
  ON a.v = b.v AND a.window_start = b.window_start AND a.window_end = b.window_end
UNION ALL SELECT 'temporal join', JSON_ARRAY(t.id, keyed.id) FROM t JOIN keyed FOR SYSTEM_TIME AS OF t.ts ON CONCAT('k', CAST(MOD(t.id, 3) AS STRING)) = keyed.k
UNION ALL SELECT 'pattern', JSON_ARRAY(k, low, high) FROM t MATCH_RECOGNIZE (PARTITION BY k ORDER BY ts MEASURES A.id AS low, C.id AS high
  AFTER MATCH SKIP TO NEXT ROW PATTERN (A B C) DEFINE C AS C.v > A.v)
UNION ALL SELECT 'sort', JSON_ARRAY(id) FROM (SELECT * FROM t ORDER BY ts)
UNION ALL SELECT 'limit', JSON_ARRAY(id) FROM (SELECT id FROM t LIMIT 70)
UNION ALL SELECT 'recall', JSON_ARRAY(k, total) FROM totals WHERE RAND() < 2;
END;
