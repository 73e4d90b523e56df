-- Counts words in five-second windows of processing time, so that counts are printed even when typing stops.
-- Start `nc -lk 9999` in another terminal first, and type there.
CREATE TABLE lines (
  line STRING,
  arrived AS PROCTIME()
) WITH ('connector' = 'socket', 'hostname' = '127.0.0.1', 'port' = '9999', 'format' = 'raw');

CREATE VIEW words AS
SELECT word, arrived
FROM lines CROSS JOIN UNNEST(SPLIT(LOWER(line), ' ')) AS w (word)
WHERE word <> '';

SELECT window_end, word, COUNT(*) AS n
FROM TABLE(TUMBLE(TABLE words, DESCRIPTOR(arrived), INTERVAL '5' SECOND))
GROUP BY window_start, window_end, word;
