-- Each auction's ten highest bids.
-- The usual query leaves ties to chance. This ranks the earlier bid first, so that answers can be compared.
SELECT *
FROM (SELECT auction, bidder, price, channel, url, ts, extra, ROW_NUMBER() OVER (PARTITION BY auction ORDER BY price DESC, ts) AS place FROM bid)
WHERE place <= 10;
