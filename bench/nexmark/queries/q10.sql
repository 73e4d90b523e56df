-- Every bid, with its day and minute, written to files.
-- The usual query has a folder for each minute. This writes to one.
SELECT auction, bidder, price, ts, extra, DATE_FORMAT(ts, 'yyyy-MM-dd') AS bid_day, DATE_FORMAT(ts, 'HH:mm') AS bid_minute FROM bid;
