-- Clicks per country, from a folder of JSON files into one Parquet file that is replaced as the counts change.
-- batch.sql and stream.sql differ only in the source's options.
CREATE TABLE clicks (ts TIMESTAMP(3), country STRING, url STRING) WITH (
  'connector' = 'filesystem',
  'path' = 'examples/countries/clicks',
  'source.monitor-interval' = '1 s',
  'format' = 'json'
);

CREATE TABLE totals (country STRING, clicks BIGINT) WITH (
  'connector' = 'filesystem',
  'path' = 'out/countries',
  'format' = 'parquet',
  'output-mode' = 'complete'
);

INSERT INTO totals SELECT country, COUNT(*) FROM clicks GROUP BY country;
