-- The 23 queries of the Nexmark benchmark, over one table of events.
CREATE TABLE events (
  kind INT,
  person ROW<id BIGINT, name STRING, city STRING, state STRING, at_time TIMESTAMP(3)>,
  auction ROW<id BIGINT, item STRING, reserve BIGINT, at_time TIMESTAMP(3), expires TIMESTAMP(3), seller BIGINT, category BIGINT>,
  bid ROW<auction BIGINT, bidder BIGINT, price BIGINT, channel STRING, url STRING, at_time TIMESTAMP(3), extra STRING>,
  ts AS CASE kind WHEN 0 THEN person.at_time WHEN 1 THEN auction.at_time ELSE bid.at_time END,
  WATERMARK FOR ts AS ts - INTERVAL '4' SECOND
) WITH ('connector' = 'filesystem', 'path' = '/events', 'format' = 'json');
CREATE VIEW person AS SELECT person.id, person.name, person.city, person.state, ts FROM events WHERE kind = 0;
CREATE VIEW auction AS SELECT auction.id, auction.item, auction.reserve, ts, auction.expires, auction.seller, auction.category
  FROM events WHERE kind = 1;
CREATE VIEW bid AS SELECT bid.auction, bid.bidder, bid.price, bid.channel, bid.url, ts, bid.extra FROM events WHERE kind = 2;
CREATE TABLE labels (id BIGINT, label STRING) WITH ('connector' = 'filesystem', 'path' = '/labels', 'format' = 'csv');
CREATE TABLE archive (auction BIGINT, price BIGINT, dt STRING, hm STRING) PARTITIONED BY (dt, hm)
  WITH ('connector' = 'filesystem', 'path' = '/archive', 'format' = 'csv');

SELECT auction, bidder, price, ts, extra FROM bid;
SELECT auction, bidder, 0.908 * price, ts FROM bid;
SELECT auction, price FROM bid WHERE MOD(auction, 123) = 0;
SELECT p.name, p.city, p.state, a.id FROM auction a JOIN person p ON a.seller = p.id
  WHERE a.category = 10 AND (p.state = 'OR' OR p.state = 'ID' OR p.state = 'CA');
SELECT category, AVG(final) FROM (
  SELECT MAX(b.price) AS final, a.category FROM auction a, bid b
  WHERE a.id = b.auction AND b.ts BETWEEN a.ts AND a.expires GROUP BY a.id, a.category) GROUP BY category;
SELECT counts.auction, counts.n FROM (
    SELECT auction, COUNT(*) AS n, window_start AS opened, window_end AS closed
    FROM TABLE(HOP(TABLE bid, DESCRIPTOR(ts), INTERVAL '2' SECOND, INTERVAL '10' SECOND)) GROUP BY auction, window_start, window_end) counts
  JOIN (
    SELECT MAX(n) AS most, opened, closed FROM (
      SELECT COUNT(*) AS n, window_start AS opened, window_end AS closed
      FROM TABLE(HOP(TABLE bid, DESCRIPTOR(ts), INTERVAL '2' SECOND, INTERVAL '10' SECOND)) GROUP BY auction, window_start, window_end)
    GROUP BY opened, closed) peaks
  ON counts.opened = peaks.opened AND counts.closed = peaks.closed AND counts.n >= peaks.most;
SELECT seller, AVG(price) OVER (PARTITION BY seller ORDER BY ts ROWS BETWEEN 10 PRECEDING AND CURRENT ROW) FROM (
  SELECT a.seller, b.price, b.ts, ROW_NUMBER() OVER (PARTITION BY a.id, a.seller ORDER BY b.price DESC) AS place
  FROM auction a, bid b WHERE a.id = b.auction AND b.ts BETWEEN a.ts AND a.expires) WHERE place <= 1;
SELECT b.auction, b.price, b.bidder, b.ts FROM bid b JOIN (
    SELECT MAX(price) AS top, window_end AS closed FROM TABLE(TUMBLE(TABLE bid, DESCRIPTOR(ts), INTERVAL '10' SECOND))
    GROUP BY window_start, window_end) best
  ON b.price = best.top WHERE b.ts BETWEEN best.closed - INTERVAL '10' SECOND AND best.closed;
SELECT p.id, p.name, p.opened FROM (
    SELECT id, name, window_start AS opened, window_end AS closed FROM TABLE(TUMBLE(TABLE person, DESCRIPTOR(ts), INTERVAL '10' SECOND))
    GROUP BY id, name, window_start, window_end) p
  JOIN (
    SELECT seller, window_start AS opened, window_end AS closed FROM TABLE(TUMBLE(TABLE auction, DESCRIPTOR(ts), INTERVAL '10' SECOND))
    GROUP BY seller, window_start, window_end) a
  ON p.id = a.seller AND p.opened = a.opened AND p.closed = a.closed;
SELECT id, item, bidder, price, bid_ts FROM (
  SELECT a.*, b.bidder, b.price, b.ts AS bid_ts, ROW_NUMBER() OVER (PARTITION BY a.id ORDER BY b.price DESC, b.ts ASC) AS place
  FROM auction a, bid b WHERE a.id = b.auction AND b.ts BETWEEN a.ts AND a.expires) WHERE place <= 1;
INSERT INTO archive SELECT auction, price, DATE_FORMAT(ts, 'yyyy-MM-dd'), DATE_FORMAT(ts, 'HH:mm') FROM bid;
SELECT bidder, COUNT(*), SESSION_START(ts, INTERVAL '10' SECOND), SESSION_END(ts, INTERVAL '10' SECOND) FROM bid
  GROUP BY bidder, SESSION(ts, INTERVAL '10' SECOND);
WITH timed AS (SELECT *, PROCTIME() AS arrived FROM bid)
  SELECT bidder, COUNT(*), window_start, window_end FROM TABLE(TUMBLE(TABLE timed, DESCRIPTOR(arrived), INTERVAL '10' SECOND))
  GROUP BY bidder, window_start, window_end;
SELECT b.auction, b.price, l.label FROM (SELECT *, PROCTIME() AS arrived FROM bid) b
  JOIN labels FOR SYSTEM_TIME AS OF b.arrived AS l ON MOD(b.auction, 10000) = l.id;
SELECT auction, 0.908 * price, CASE WHEN HOUR(ts) BETWEEN 8 AND 18 THEN 'day' WHEN HOUR(ts) <= 6 OR HOUR(ts) >= 20 THEN 'night' ELSE 'other' END,
  CHAR_LENGTH(extra) - CHAR_LENGTH(REPLACE(extra, 'c', '')) FROM bid WHERE 0.908 * price > 1000000 AND 0.908 * price < 50000000;
SELECT DATE_FORMAT(ts, 'yyyy-MM-dd'), COUNT(*) FILTER (WHERE price < 10000), COUNT(DISTINCT bidder),
  COUNT(DISTINCT auction) FILTER (WHERE price >= 1000000) FROM bid GROUP BY DATE_FORMAT(ts, 'yyyy-MM-dd');
SELECT channel, DATE_FORMAT(ts, 'yyyy-MM-dd'), MAX(DATE_FORMAT(ts, 'HH:mm')), COUNT(DISTINCT bidder) FILTER (WHERE price < 10000) FROM bid
  GROUP BY channel, DATE_FORMAT(ts, 'yyyy-MM-dd');
SELECT auction, DATE_FORMAT(ts, 'yyyy-MM-dd'), COUNT(*) FILTER (WHERE price < 10000), MIN(price), MAX(price), AVG(price), SUM(price) FROM bid
  GROUP BY auction, DATE_FORMAT(ts, 'yyyy-MM-dd');
SELECT auction, bidder, price, ts FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY bidder, auction ORDER BY ts DESC) AS place FROM bid)
  WHERE place <= 1;
SELECT * FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY auction ORDER BY price DESC) AS place FROM bid) WHERE place <= 10;
SELECT auction, bidder, price, b.ts, item, a.ts, expires FROM bid b JOIN auction a ON b.auction = a.id WHERE a.category = 10;
SELECT auction, CASE WHEN LOWER(channel) = 'apple' THEN '0' ELSE REGEXP_EXTRACT(url, '(&|^)channel_id=([^&]*)', 2) END FROM bid
  WHERE REGEXP_EXTRACT(url, '(&|^)channel_id=([^&]*)', 2) IS NOT NULL OR LOWER(channel) IN ('apple', 'google');
SELECT auction, SPLIT_INDEX(url, '/', 3), SPLIT_INDEX(url, '/', 4), SPLIT_INDEX(url, '/', 5) FROM bid;
