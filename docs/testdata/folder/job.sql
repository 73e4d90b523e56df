CREATE TABLE clicks (url STRING) WITH ('connector' = 'filesystem', 'path' = 'clicks.json', 'format' = 'json');
CREATE TABLE counts (url STRING, clicks BIGINT) WITH ('connector' = 'print');

INSERT INTO counts SELECT url, COUNT(*) FROM clicks GROUP BY url;
