-- Each person's last bid on each auction.
SELECT auction, bidder, price, channel, url, ts, extra
FROM (SELECT auction, bidder, price, channel, url, ts, extra, ROW_NUMBER() OVER (PARTITION BY bidder, auction ORDER BY ts DESC) AS age FROM bid)
WHERE age <= 1;
