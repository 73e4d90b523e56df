-- Each seller's mean winning price over their last ten auctions.
-- The usual query is a moving average over rows that update, which Flink cannot run. This gives its latest value.
WITH sales AS (
  SELECT a.id, a.seller, MAX(b.price) AS winning
  FROM auction a JOIN bid b ON b.auction = a.id AND b.ts BETWEEN a.ts AND a.expires
  GROUP BY a.id, a.seller)
SELECT seller, AVG(winning) AS mean_price
FROM (SELECT seller, winning, ROW_NUMBER() OVER (PARTITION BY seller ORDER BY id DESC) AS age FROM sales)
WHERE age <= 10
GROUP BY seller;
